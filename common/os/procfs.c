#include "common/os/procfs.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

#include <dirent.h>
#include <limits.h>
#include <unistd.h>

bool procfs_read_text(struct buffer *text, const char *path_format, ...)
{
    AUTO_FREE char *path = STRING_FORMAT_ARGUMENTS(path_format);
    buffer_truncate(text, 0);
    AUTO_ERROR struct error *error = file_read(path, 64 * MEGABYTE, text);
    if (text->size > 0 && text->bytes[text->size - 1] == '\n')
        buffer_truncate(text, text->size - 1);
    return !error && text->size > 0;
}

bool procfs_read_number(uint64_t *number, const char *path_format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *path = STRING_FORMAT_ARGUMENTS(path_format);
    return procfs_read_text(&text, "%s", path) && procfs_find_number(text.bytes, "", number);
}

/* What follows `key` on the line that starts with it, or NULL. */
static const char *find_value(const char *text, const char *key)
{
    while (!text_starts_with(text, key)) {
        text = strchr(text, '\n');
        if (!text)
            return NULL;
        text++;
    }
    return text + strlen(key);
}

bool procfs_find_number(const char *text, const char *key, uint64_t *number)
{
    const char *value = find_value(text, key);
    if (!value)
        return false;
    char *end;
    *number = strtoull(value, &end, 10);
    return end != value;
}

static void list_numbers(const char *path, pid_array *ids)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        long id = strtol(entry->d_name, NULL, 10);
        if (id > 0)
            ARRAY_PUSH(ids, (pid_t)id);
    }
    closedir(folder);
}

void procfs_list_processes(pid_array *ids)
{
    list_numbers("/proc", ids);
}

pid_t procfs_newest_id(void)
{
    AUTO_BUFFER struct buffer load = {0};
    const char *last = procfs_read_text(&load, "/proc/loadavg") ? strrchr(load.bytes, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

void procfs_list_threads(pid_t pid, pid_array *ids)
{
    AUTO_FREE char *path = string_format("/proc/%d/task", pid);
    list_numbers(path, ids);
}

void procfs_list_descriptors(pid_array *ids)
{
    list_numbers("/proc/self/fd", ids);
}

char *procfs_command_line(pid_t pid)
{
    struct buffer words = {0};
    procfs_read_text(&words, "/proc/%d/cmdline", pid);
    for (size_t i = 0; i + 1 < words.size; i++)
        words.bytes[i] = words.bytes[i] ?: ' ';
    return buffer_take(&words);
}

char *procfs_title(pid_t pid)
{
    char *title = procfs_command_line(pid);
    if (!*title) {
        free(title);
        title = procfs_command_line(procfs_live_thread(pid));
    }
    for (size_t length = strlen(title); length > 0 && title[length - 1] == ' '; length--)
        title[length - 1] = '\0';
    return title;
}

char *procfs_executable(pid_t pid)
{
    AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
    char path[PATH_MAX];
    ssize_t length = readlink(link, path, sizeof path);
    return length > 0 ? string_copy_part(path, (size_t)length) : NULL;
}

char *procfs_status_field(pid_t tid, const char *field)
{
    AUTO_FREE char *key = string_format("%s:\t", field);
    AUTO_BUFFER struct buffer text = {0};
    const char *value =
        procfs_read_text(&text, "/proc/%d/status", tid) ? find_value(text.bytes, key) : NULL;
    return value ? string_copy_part(value, strcspn(value, "\t\n")) : NULL;
}

bool procfs_thread_lives(pid_t pid, pid_t tid)
{
    struct procfs_stat stat;
    return procfs_read_stat(pid, tid, &stat) && !strchr("ZX", stat.state);
}

pid_t procfs_live_thread(pid_t pid)
{
    if (procfs_thread_lives(pid, pid))
        return pid;
    AUTO_ARRAY pid_array threads = {0};
    procfs_list_threads(pid, &threads);
    ARRAY_FOREACH(tid, &threads)
        if (procfs_thread_lives(pid, *tid))
            return *tid;
    return 0;
}

/* The fields are numbered as in proc(5). The second, the name, may hold blanks and brackets. */
bool procfs_read_stat(pid_t pid, pid_t tid, struct procfs_stat *stat)
{
    enum { STATE = 3, PARENT, MINOR_FAULTS = 10, MAJOR_FAULTS = 12 };
    enum { USER_TICKS = 14, SYSTEM_TICKS, START_TICKS = 22 };
    AUTO_BUFFER struct buffer text = {0};
    bool is_read = tid ? procfs_read_text(&text, "/proc/%d/task/%d/stat", pid, tid)
                       : procfs_read_text(&text, "/proc/%d/stat", pid);
    char *state = is_read ? strrchr(text.bytes, ')') : NULL;
    if (!state || strlen(state) < strlen(") R"))
        return false;
    state += strlen(") ");
    uint64_t fields[START_TICKS + 1], tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    char *rest = state + 1;
    for (size_t field = STATE + 1; field < COUNT_OF(fields); field++)
        fields[field] = strtoull(rest, &rest, 10);
    *stat = (struct procfs_stat){*state,
                                 fields[MINOR_FAULTS],
                                 fields[MAJOR_FAULTS],
                                 fields[USER_TICKS] * tick_ns,
                                 fields[SYSTEM_TICKS] * tick_ns,
                                 (pid_t)fields[PARENT],
                                 fields[START_TICKS]};
    return true;
}

bool procfs_read_schedule(pid_t pid, pid_t tid, struct procfs_schedule *schedule)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!procfs_read_text(&text, "/proc/%d/task/%d/schedstat", pid, tid))
        return false;
    char *rest = text.bytes;
    schedule->cpu_ns = strtoull(rest, &rest, 10);
    schedule->delay_ns = strtoull(rest, &rest, 10);
    schedule->slices = strtoull(rest, &rest, 10);
    return true;
}

/* The line is "running", "-1 SP PC" or "NUMBER SIX-ARGUMENTS SP PC". */
bool procfs_read_call(pid_t pid, pid_t tid, struct procfs_call *call)
{
    AUTO_BUFFER struct buffer text = {0};
    if (!procfs_read_text(&text, "/proc/%d/task/%d/syscall", pid, tid))
        return false;
    *call = (struct procfs_call){.number = PROCFS_RUNNING};
    if (text_starts_with(text.bytes, "running"))
        return true;
    char *rest;
    long number = strtol(text.bytes, &rest, 10);
    call->number = MAX(number, PROCFS_NO_CALL);
    for (size_t i = 0; number >= 0 && i < PROCFS_CALL_ARGUMENTS; i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->stack_pointer = strtoull(rest, &rest, 16);
    call->pc = strtoull(rest, &rest, 16);
    return true;
}
