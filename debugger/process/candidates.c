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
    if (!words.size) /* a zombie, or a thread of the kernel */
        return;
    AUTO_FREE char *known_as = attach_status_field(pid, "Name");
    if (strcmp(basename(words.bytes), name) != 0 && (!known_as || strcmp(known_as, name) != 0))
        return;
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
