/* linux.process_stats: memory and CPU time of each process, polled. Names are always recorded. */
#include "collector/trace/source.h"
#include "common/clock.h"

enum { SHORTEST_PERIOD_MS = 10 };

static void read_runtime(pid_t pid, Perfetto__ProcessCounters *counters)
{
    struct procfs_stat stat;
    if (!procfs_read_stat(pid, 0, &stat))
        return;
    counters->runtime_user_mode = stat.user_ns;
    counters->runtime_kernel_mode = stat.system_ns;
    counters->has_runtime_user_mode = counters->has_runtime_kernel_mode = true;
}

static void write_process(struct trace_source *source, pid_t pid)
{
    const Perfetto__Config__ProcessStatsConfig *config = source->config->process_stats_config;
    Perfetto__ProcessCounters *counters = PERFETTO(ProcessCounters, process_counters, .pid = pid);
    const struct {
        const char *key;
        uint64_t *value;
    } lines[] = {
        {"VmSize:", &counters->vm_size_kb},     {"VmRSS:", &counters->vm_rss_kb},
        {"RssAnon:", &counters->rss_anon_kb},   {"RssFile:", &counters->rss_file_kb},
        {"RssShmem:", &counters->rss_shmem_kb}, {"VmSwap:", &counters->vm_swap_kb},
        {"VmLck:", &counters->vm_locked_kb},    {"VmHWM:", &counters->vm_hwm_kb},
    };
    AUTO_BUFFER struct buffer text = {0};
    procfs_read_text(&text, "/proc/%d/status", pid);
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        procfs_find_number(buffer_string(&text), lines[i].key, lines[i].value);
    if (counters->vm_size_kb == 0) /* a kernel thread, or it has ended */
        return;
    uint64_t adjustment = 0;
    procfs_read_number(&adjustment, "/proc/%d/oom_score_adj", pid);
    counters->oom_score_adj = (int64_t)adjustment;
    if (config->scan_smaps_rollup && procfs_read_text(&text, "/proc/%d/smaps_rollup", pid)) {
        counters->has_smr_rss_kb = procfs_find_number(text.bytes, "Rss:", &counters->smr_rss_kb);
        counters->has_smr_pss_kb = procfs_find_number(text.bytes, "Pss:", &counters->smr_pss_kb);
    }
    if (config->record_process_runtime)
        read_runtime(pid, counters);
    PERFETTO_WRITE(&source->writer, .timestamp = source->time_ns,
                   .process_stats = PERFETTO(ProcessStats, process_stats, .n_processes = 1,
                                             .processes = &counters));
}

static void poll_processes(void *context)
{
    struct trace_source *source = context;
    struct trace *trace = source->trace;
    if (trace->rings)
        rings_drain(trace->rings, clock_now_ns());
    else
        trace_names_scan(&trace->output.names, trace->target.pid);
    AUTO_ARRAY pid_array pids = {0};
    trace_names_list_living(&trace->output.names, &pids);
    source->time_ns = clock_now_ns();
    ARRAY_FOREACH(pid, &pids)
        write_process(source, *pid);
}

static struct error *start(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    const Perfetto__Config__ProcessStatsConfig *config = source->config->process_stats_config;
    if (!config || config->proc_stats_poll_ms == 0)
        return NULL;
    loop_add_timer(source->trace->loop,
                   MAX(config->proc_stats_poll_ms, SHORTEST_PERIOD_MS) * NS_PER_MS, poll_processes,
                   source);
    if (!source->trace->target.from_exec)
        poll_processes(source);
    return NULL;
}

const struct data_source_type trace_process_stats_source = {.name = "linux.process_stats",
                                                            .start = start};
