#include "collector/usage.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
};

enum { LARGEST_FILE_BYTES = 1 << 20 };

/* `tid` is 0 for the file of the whole process. */
static bool read_proc(pid_t pid, pid_t tid, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = tid ? string_format("/proc/%d/task/%d/%s", pid, tid, name)
                               : string_format("/proc/%d/%s", pid, name);
    AUTO_ERROR struct error *error = file_read(path, LARGEST_FILE_BYTES, text);
    return !error && text->size;
}

/* The second field is the program's name, which may hold blanks and brackets. */
static const char *stat_field(const struct buffer *stat, int number)
{
    const char *place = strrchr(stat->bytes, ')');
    for (int field = STAT_STATE; place && field <= number; field++)
        place = strchr(place + 1, ' ');
    return place ? place + 1 : "";
}

static uint64_t stat_number(const struct buffer *stat, int number)
{
    return strtoull(stat_field(stat, number), NULL, 10);
}

static uint64_t number_after(const struct buffer *text, const char *label)
{
    const char *place = strstr(text->bytes, label);
    return place ? strtoull(place + strlen(label), NULL, 10) : 0;
}

/* The process's clock is exact, whereas the split into user and system time is in ticks. */
static void update_cpu(struct record_sample *sample, pid_t pid, const struct buffer *stat)
{
    uint64_t total_ns;
    if (!usage_process_cpu(pid, &total_ns) || total_ns < sample->user_ns + sample->system_ns)
        return;
    double user = (double)stat_number(stat, STAT_USER_TICKS);
    double system = (double)stat_number(stat, STAT_SYSTEM_TICKS);
    uint64_t system_ns = system > 0 ? (uint64_t)((double)total_ns * system / (user + system)) : 0;
    sample->system_ns = MIN(MAX(system_ns, sample->system_ns), total_ns - sample->user_ns);
    sample->user_ns = total_ns - sample->system_ns;
}

static void add_switches(uint64_t *total, struct table *by_thread, pid_t tid, uint64_t count)
{
    uint64_t *last = table_insert(by_thread, (uint64_t)tid);
    *total += count >= *last ? count - *last : count;
    *last = count;
}

static void update_switches(struct usage *usage, pid_t pid)
{
    AUTO_FREE char *path = string_format("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        AUTO_BUFFER struct buffer status = {0};
        if (!tid || !read_proc(pid, tid, "status", &status))
            continue;
        add_switches(&usage->sample.voluntary_switches, &usage->voluntary_switches, tid,
                     number_after(&status, "\nvoluntary_ctxt_switches:"));
        add_switches(&usage->sample.involuntary_switches, &usage->involuntary_switches, tid,
                     number_after(&status, "\nnonvoluntary_ctxt_switches:"));
    }
    closedir(threads);
}

void usage_update(struct usage *usage, pid_t pid)
{
    AUTO_BUFFER struct buffer stat = {0};
    usage->sample.resident_bytes = usage_resident_bytes(pid);
    if (!read_proc(pid, 0, "stat", &stat))
        return;
    update_cpu(&usage->sample, pid, &stat);
    usage->sample.minor_faults = stat_number(&stat, STAT_MINOR_FAULTS);
    usage->sample.major_faults = stat_number(&stat, STAT_MAJOR_FAULTS);
    update_switches(usage, pid);
}

void usage_deinit(struct usage *usage)
{
    table_deinit(&usage->voluntary_switches);
    table_deinit(&usage->involuntary_switches);
}

uint64_t usage_resident_bytes(pid_t pid)
{
    AUTO_BUFFER struct buffer pages = {0};
    if (!read_proc(pid, 0, "statm", &pages))
        return 0;
    return number_after(&pages, " ") * (uint64_t)getpagesize();
}

bool usage_process_cpu(pid_t pid, uint64_t *cpu_ns)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        return false;
    *cpu_ns = clock_read_ns(clock);
    return true;
}

bool usage_thread_cpu(pid_t pid, pid_t tid, uint64_t *cpu_ns)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!read_proc(pid, tid, "schedstat", &text))
        return false;
    *cpu_ns = strtoull(text.bytes, NULL, 10);
    return true;
}

bool usage_thread_lives(pid_t pid, pid_t tid)
{
    AUTO_BUFFER struct buffer stat = {0};
    return read_proc(pid, tid, "stat", &stat) && !strchr("ZX", *stat_field(&stat, STAT_STATE));
}

bool usage_cpus_are_contended(void)
{
    AUTO_BUFFER struct buffer text = {0};
    error_destroy(file_read("/proc/loadavg", LARGEST_FILE_BYTES, &text));
    /* "0.20 0.18 0.12 1/80 11206": the number before the slash. */
    const char *start = buffer_string(&text), *slash = strchr(start, '/');
    const char *runnable = slash ? memrchr(start, ' ', (size_t)(slash - start)) : NULL;
    return runnable && strtol(runnable, NULL, 10) > sysconf(_SC_NPROCESSORS_ONLN);
}

uint32_t usage_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0;
}
