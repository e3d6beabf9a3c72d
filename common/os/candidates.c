#include "common/os/candidates.h"

#include "common/os/procfs.h"

#include <unistd.h>

static void consider(pid_t pid, const char *name, candidate_array *found)
{
    AUTO_BUFFER struct buffer words = {0};
    bool has_words = procfs_read_text(&words, "/proc/%d/cmdline", pid);
    AUTO_FREE char *known_as = procfs_status_field(pid, "Name");
    if (!known_as ||
        (strcmp(basename(buffer_string(&words)), name) != 0 && strcmp(known_as, name) != 0))
        return;
    if (!has_words) { /* a zombie, a thread of the kernel, or a leader that others outlive */
        AUTO_FREE char *threads = procfs_status_field(pid, "Threads");
        if (!threads || strcmp(threads, "1") == 0)
            return;
    }
    char *command_line = has_words ? procfs_command_line(pid) : TAKE(known_as);
    ARRAY_PUSH(found, (struct candidate){pid, command_line});
}

void candidates_find(const char *name, candidate_array *found)
{
    AUTO_ARRAY pid_array pids = {0};
    procfs_list_processes(&pids);
    ARRAY_FOREACH(pid, &pids)
        if (*pid != getpid())
            consider(*pid, basename(name), found);
}

void candidates_deinit(candidate_array *found)
{
    ARRAY_FOREACH(candidate, found)
        free(candidate->command_line);
    ARRAY_DEINIT(found);
}
