#include "collector/recording/usage.h"

#include "common/clock.h"
#include "common/os/procfs.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

/* The process's clock is exact, whereas the split into user and system time is in ticks. */
static void update_cpu(struct record_sample *sample, pid_t pid, const struct procfs_stat *stat)
{
    uint64_t total_ns;
    if (!usage_process_cpu(pid, &total_ns) || total_ns < sample->user_ns + sample->system_ns)
        return;
    double user = (double)stat->user_ns, system = (double)stat->system_ns;
    uint64_t system_ns = system > 0 ? (uint64_t)((double)total_ns * system / (user + system)) : 0;
    sample->system_ns = MIN(MAX(system_ns, sample->system_ns), total_ns - sample->user_ns);
    sample->user_ns = total_ns - sample->system_ns;
}

static void add_switches(uint64_t *total, struct table *by_thread, pid_t tid,
                         const struct buffer *status, const char *key)
{
    uint64_t count;
    if (!procfs_find_number(status->bytes, key, &count))
        return;
    uint64_t *last = table_insert(by_thread, (uint64_t)tid);
    *total += count >= *last ? count - *last : count;
    *last = count;
}

static void update_switches(struct usage *usage, pid_t pid)
{
    AUTO_ARRAY pid_array threads = {0};
    AUTO_BUFFER struct buffer status = {0};
    procfs_list_threads(pid, &threads);
    ARRAY_FOREACH(tid, &threads) {
        if (!procfs_read_text(&status, "/proc/%d/task/%d/status", pid, *tid))
            continue;
        add_switches(&usage->sample.voluntary_switches, &usage->voluntary_switches, *tid, &status,
                     "voluntary_ctxt_switches:");
        add_switches(&usage->sample.involuntary_switches, &usage->involuntary_switches, *tid,
                     &status, "nonvoluntary_ctxt_switches:");
    }
}

void usage_update(struct usage *usage, pid_t pid)
{
    struct procfs_stat stat;
    usage->sample.resident_bytes = usage_resident_bytes(pid);
    if (!procfs_read_stat(pid, 0, &stat))
        return;
    update_cpu(&usage->sample, pid, &stat);
    usage->sample.minor_faults = stat.minor_faults;
    usage->sample.major_faults = stat.major_faults;
    update_switches(usage, pid);
}

void usage_deinit(struct usage *usage)
{
    table_deinit(&usage->voluntary_switches);
    table_deinit(&usage->involuntary_switches);
}

static uint64_t resident_pages(pid_t pid, pid_t tid)
{
    AUTO_BUFFER struct buffer sizes = {0};
    const char *second = procfs_read_text(&sizes, "/proc/%d/task/%d/statm", pid, tid)
                             ? strchr(sizes.bytes, ' ')
                             : NULL;
    return second ? strtoull(second, NULL, 10) : 0;
}

/* A first thread that has ended has no memory, though the others run on. */
uint64_t usage_resident_bytes(pid_t pid)
{
    AUTO_ARRAY pid_array threads = {0};
    uint64_t pages = resident_pages(pid, pid);
    if (!pages)
        procfs_list_threads(pid, &threads);
    for (size_t i = 0; !pages && i < threads.count; i++)
        pages = resident_pages(pid, threads.items[i]);
    return pages * (uint64_t)getpagesize();
}

bool usage_process_cpu(pid_t pid, uint64_t *cpu_ns)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        return false;
    *cpu_ns = clock_read_ns(clock);
    return true;
}

unsigned usage_count_cpus(void)
{
    cpu_set_t cpus;
    return (unsigned)(sched_getaffinity(0, sizeof cpus, &cpus) == 0
                          ? CPU_COUNT(&cpus)
                          : sysconf(_SC_NPROCESSORS_ONLN));
}

bool usage_cpus_are_contended(void)
{
    AUTO_BUFFER struct buffer text = {0};
    procfs_read_text(&text, "/proc/loadavg");
    /* "0.20 0.18 0.12 1/80 11206": the number before the slash. */
    const char *start = buffer_string(&text), *slash = strchr(start, '/');
    const char *runnable = slash ? memrchr(start, ' ', (size_t)(slash - start)) : NULL;
    return runnable && strtol(runnable, NULL, 10) > usage_count_cpus();
}

/* The tick is the resolution of the coarse clocks. */
uint64_t usage_tick_ns(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec;
}

uint32_t usage_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0;
}
