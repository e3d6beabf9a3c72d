/* linux.sys_stats: the machine's memory, CPU, frequency and pressure counters, polled. */
#include "collector/trace/source.h"
#include "common/clock.h"
#include "common/text.h"

#include <ctype.h>
#include <unistd.h>

enum { SHORTEST_PERIOD_MS = 10 };

/* Owns its messages. */
typedef ARRAY(Perfetto__KeyedValue *) keyed_values;

static void keyed_values_deinit(keyed_values *values)
{
    ARRAY_FOREACH(value, values)
        free(*value);
    ARRAY_DEINIT(values);
}

#define AUTO_VALUES CLEANUP(keyed_values_deinit)

static void add_value(keyed_values *values, uint32_t key, uint64_t value)
{
    ARRAY_PUSH(values, memory_copy(PERFETTO(KeyedValue, keyed_value, .key = key, .value = value),
                                   sizeof(Perfetto__KeyedValue)));
}

static void write_stats(struct trace_source *source, Perfetto__SysStats *stats)
{
    source->time_ns = clock_now_ns();
    PERFETTO_WRITE(&source->writer, .timestamp = source->time_ns, .sys_stats = stats);
}

/* The counters that the configuration lists; none means all. Enums are the size of an int. */
struct choice {
    const void *keys;
    size_t count;
};

static bool is_chosen(struct choice choice, int key)
{
    for (size_t i = 0; i < choice.count; i++)
        if (((const int *)choice.keys)[i] == key)
            return true;
    return choice.count == 0;
}

/* "Active(anon)" is ACTIVE_ANON: only letters and digits count. */
static bool spells(const char *key, const char *name)
{
    for (;; key++, name++) {
        key += strspn(key, "_()");
        name += strspn(name, "_");
        if (toupper((unsigned char)*key) != *name || !*name)
            return !*key && !*name;
    }
}

static void read_counters(const char *path, const ProtobufCEnumDescriptor *names,
                          struct choice choice, keyed_values *values)
{
    AUTO_BUFFER struct buffer text = {0};
    char *rest = procfs_read_text(&text, "%s", path) ? text.bytes : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *key = strsep(&line, ": ");
        if (strcmp(key, "Committed_AS") == 0)
            key = "Commited_AS"; /* as Perfetto spells it */
        for (unsigned i = 0; line && i < names->n_values; i++) {
            const ProtobufCEnumValue *known = &names->values[i];
            if (spells(key, strchr(known->name, '_')) && is_chosen(choice, known->value))
                add_value(values, (uint32_t)known->value, strtoull(line, NULL, 10));
        }
    }
}

static void poll_meminfo(void *context)
{
    struct trace_source *source = context;
    const Perfetto__Config__SysStatsConfig *config = source->config->sys_stats_config;
    AUTO_VALUES keyed_values values = {0};
    read_counters("/proc/meminfo", &perfetto__config__meminfo_counters__descriptor,
                  (struct choice){config->meminfo_counters, config->n_meminfo_counters}, &values);
    write_stats(source,
                PERFETTO(SysStats, sys_stats, .n_meminfo = values.count, .meminfo = values.items));
}

static void poll_vmstat(void *context)
{
    struct trace_source *source = context;
    const Perfetto__Config__SysStatsConfig *config = source->config->sys_stats_config;
    AUTO_VALUES keyed_values values = {0};
    read_counters("/proc/vmstat", &perfetto__config__vmstat_counters__descriptor,
                  (struct choice){config->vmstat_counters, config->n_vmstat_counters}, &values);
    write_stats(source,
                PERFETTO(SysStats, sys_stats, .n_vmstat = values.count, .vmstat = values.items));
}

/* `line` is "N USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ ...". */
static void write_cpu_times(struct trace_source *source, char *line)
{
    Perfetto__CpuTimes *times =
        PERFETTO(CpuTimes, cpu_times, .cpu_id = (uint32_t)strtoul(line, &line, 10));
    uint64_t *fields[] = {&times->user_ns,   &times->user_nice_ns, &times->system_mode_ns,
                          &times->idle_ns,   &times->io_wait_ns,   &times->irq_ns,
                          &times->softirq_ns};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = strtoull(line, &line, 10) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    write_stats(source, PERFETTO(SysStats, sys_stats, .n_cpu_stat = 1, .cpu_stat = &times));
}

/* `line` is a total and then a count for each number. Returns the total. */
static uint64_t read_interrupts(char *line, keyed_values *values)
{
    uint64_t total = strtoull(line, &line, 10);
    for (uint32_t number = 0; *line == ' ' && isdigit((unsigned char)line[1]); number++) {
        uint64_t count = strtoull(line, &line, 10);
        if (count > 0)
            add_value(values, number, count);
    }
    return total;
}

#define STAT(name) PERFETTO__CONFIG__SYS_STATS_CONFIG__STAT_COUNTERS__STAT_##name

static void poll_stat(void *context)
{
    struct trace_source *source = context;
    const Perfetto__Config__SysStatsConfig *config = source->config->sys_stats_config;
    struct choice choice = {config->stat_counters, config->n_stat_counters};
    Perfetto__SysStats stats = PERFETTO__SYS_STATS__INIT;
    AUTO_VALUES keyed_values hard = {0};
    AUTO_VALUES keyed_values soft = {0};
    AUTO_BUFFER struct buffer text = {0};
    char *rest = procfs_read_text(&text, "/proc/stat") ? text.bytes : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (text_starts_with(line, "cpu") && line[3] != ' ' && is_chosen(choice, STAT(CPU_TIMES))) {
            write_cpu_times(source, line + strlen("cpu"));
        } else if (text_starts_with(line, "intr ") && is_chosen(choice, STAT(IRQ_COUNTS))) {
            stats.num_irq_total = read_interrupts(strchr(line, ' '), &hard);
            stats.has_num_irq_total = true;
        } else if (text_starts_with(line, "softirq ") && is_chosen(choice, STAT(SOFTIRQ_COUNTS))) {
            stats.num_softirq_total = read_interrupts(strchr(line, ' '), &soft);
            stats.has_num_softirq_total = true;
        } else if (text_starts_with(line, "processes ") && is_chosen(choice, STAT(FORK_COUNT))) {
            stats.has_num_forks = procfs_find_number(line, "processes", &stats.num_forks);
        }
    }
    stats.n_num_irq = hard.count;
    stats.num_irq = hard.items;
    stats.n_num_softirq = soft.count;
    stats.num_softirq = soft.items;
    write_stats(source, &stats);
}

static void poll_frequencies(void *context)
{
    AUTO_ARRAY ARRAY(uint32_t) frequencies = {0};
    for (long cpu = 0, count = sysconf(_SC_NPROCESSORS_CONF); cpu < count; cpu++) {
        uint64_t kilohertz;
        if (!procfs_read_number(&kilohertz,
                                "/sys/devices/system/cpu/cpu%ld/cpufreq/scaling_cur_freq", cpu))
            continue;
        ARRAY_RESIZE(&frequencies, (size_t)cpu);
        ARRAY_PUSH(&frequencies, (uint32_t)kilohertz);
    }
    write_stats(context, PERFETTO(SysStats, sys_stats, .n_cpufreq_khz = frequencies.count,
                                  .cpufreq_khz = frequencies.items));
}

/* Each file has a line for "some" and one for "full". Perfetto numbers them in order, from 1. */
static void poll_pressure(void *context)
{
    static const char *const resources[] = {"cpu", "io", "memory"};
    AUTO_VALUES keyed_values values = {0};
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t i = 0; i < COUNT_OF(resources); i++) {
        procfs_read_text(&text, "/proc/pressure/%s", resources[i]);
        const char *total = buffer_string(&text);
        for (uint32_t line = 1; line <= 2 && (total = strstr(total, "total=")); line++) {
            total += strlen("total=");
            add_value(&values, 2 * i + line, strtoull(total, NULL, 10) * NS_PER_US);
        }
    }
    write_stats(context, PERFETTO(SysStats, sys_stats, .n_psi = values.count, .psi = values.items));
}

static struct error *start(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    const Perfetto__Config__SysStatsConfig *config = source->config->sys_stats_config;
    if (!config)
        return error_format("it has no sys_stats_config");
    const struct {
        uint32_t period_ms;
        loop_callback *poll;
    } polls[] = {
        {config->meminfo_period_ms, poll_meminfo}, {config->vmstat_period_ms, poll_vmstat},
        {config->stat_period_ms, poll_stat},       {config->cpufreq_period_ms, poll_frequencies},
        {config->psi_period_ms, poll_pressure},
    };
    bool polls_any = false;
    for (size_t i = 0; i < COUNT_OF(polls); i++) {
        if (polls[i].period_ms == 0)
            continue;
        polls_any = true;
        polls[i].poll(source);
        loop_add_timer(source->trace->loop, MAX(polls[i].period_ms, SHORTEST_PERIOD_MS) * NS_PER_MS,
                       polls[i].poll, source);
    }
    return polls_any ? NULL : error_format("it sets no period, such as meminfo_period_ms");
}

const struct data_source_type trace_system_stats_source = {.name = "linux.sys_stats",
                                                           .start = start};
