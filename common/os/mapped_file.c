#include "common/os/mapped_file.h"

#include "common/file.h"
#include "common/os/namespaces.h"
#include "common/text.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool leads_to(const char *path, const struct process_mapping *mapping)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == mapping->inode;
}

/* Inode numbers repeat between file systems, so the name that a link of /proc shows counts too. */
static bool links_to(const char *link, const struct process_mapping *mapping)
{
    char target[PATH_MAX] = "";
    return readlink(link, target, sizeof target - 1) > 0 &&
           text_starts_with(target, mapping->path) && leads_to(link, mapping);
}

static char *find_descriptor(pid_t pid, const struct process_mapping *mapping)
{
    AUTO_FREE char *path = string_format("/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    char *found = NULL;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        AUTO_FREE char *link = path_join(path, entry->d_name);
        if (links_to(link, mapping))
            found = TAKE(link);
    }
    if (folder)
        closedir(folder);
    return found;
}

static bool is_deleted_by_now(pid_t pid, const struct process_mapping *mapping)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    error_destroy(process_mappings_read(pid, &mappings));
    const struct process_mapping *now = process_mappings_find(&mappings, mapping->start);
    return now && now->deleted && now->inode == mapping->inode;
}

char *mapped_file_find(pid_t pid, const struct process_mapping *mapping)
{
    /* This way comes first, since it also leads to the file's debug files under another root. */
    AUTO_FREE char *rooted =
        string_format("/proc/%d/root%s", pid, namespace_local_path(pid, mapping->path));
    if (leads_to(rooted, mapping))
        return TAKE(rooted);
    if (leads_to(mapping->path, mapping))
        return string_copy(mapping->path);
    AUTO_FREE char *mapped =
        string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end);
    if (leads_to(mapped, mapping))
        return TAKE(mapped);
    AUTO_FREE char *program = string_format("/proc/%d/exe", pid);
    if (links_to(program, mapping))
        return TAKE(program);
    if (mapping->deleted || is_deleted_by_now(pid, mapping))
        return find_descriptor(pid, mapping);
    /* On some stacked file systems, the memory map and stat give different inode numbers. */
    if (access(rooted, R_OK) == 0)
        return TAKE(rooted);
    bool is_ours = !namespace_has_other_files(pid) && access(mapping->path, R_OK) == 0;
    return is_ours ? string_copy(mapping->path) : NULL;
}
