#include "debugger/process/candidates.h"

#include "common/file.h"
#include "common/units.h"
#include "debugger/process/attach.h"

#include <dirent.h>
#include <unistd.h>

static void consider(pid_t pid, const char *name, candidate_array *found)
{
    AUTO_FREE char *path = string_format("/proc/%d/cmdline", pid);
    AUTO_BUFFER struct buffer words = {0};
    error_destroy(file_read(path, 16 * MEGABYTE, &words));
    AUTO_FREE char *known_as = attach_status_field(pid, "Name");
    if (!known_as ||
        (strcmp(basename(buffer_string(&words)), name) != 0 && strcmp(known_as, name) != 0))
        return;
    if (!words.size) { /* a zombie, a thread of the kernel, or a leader that others outlive */
        AUTO_FREE char *threads = attach_status_field(pid, "Threads");
        if (!threads || strcmp(threads, "1") == 0)
            return;
        buffer_append_string(&words, known_as);
    }
    for (size_t index = 0; index + 1 < words.size; index++)
        if (!words.bytes[index])
            words.bytes[index] = ' ';
    ARRAY_PUSH(found, (struct candidate){pid, buffer_take(&words)});
}

void candidates_find(const char *name, candidate_array *found)
{
    DIR *folder = opendir("/proc");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != getpid())
            consider(pid, basename(name), found);
    }
    closedir(folder);
}

void candidates_deinit(candidate_array *found)
{
    ARRAY_FOREACH(candidate, found)
        free(candidate->command_line);
    ARRAY_DEINIT(found);
}
