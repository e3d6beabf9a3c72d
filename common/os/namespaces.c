#include "common/os/namespaces.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/os/procfs.h"
#include "common/text.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* A line such as "NSpid:\t4711\t1" ends with the ID in the innermost namespace. */
static pid_t last_number(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    if (!line)
        return 0;
    const char *last = memrchr(line, '\t', 1 + strcspn(line + 1, "\n"));
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

bool namespace_read_ids(pid_t tid, struct namespace_ids *ids)
{
    AUTO_BUFFER struct buffer status = {0};
    if (!procfs_read_text(&status, "/proc/%d/status", tid))
        return false;
    ids->pid = last_number(status.bytes, "\nTgid:");
    ids->parent = last_number(status.bytes, "\nPPid:");
    /* A kernel that is built without PID namespaces lacks these two lines. */
    ids->local_tid = last_number(status.bytes, "\nNSpid:") ?: tid;
    ids->local_pid = last_number(status.bytes, "\nNStgid:") ?: ids->pid;
    return true;
}

pid_t namespace_find_thread(pid_t pid, pid_t local_tid)
{
    if (local_tid <= 0 ||
        namespace_inode(procfs_live_thread(pid), "pid") == namespace_inode(getpid(), "pid"))
        return MAX(local_tid, 0);
    AUTO_ARRAY pid_array threads = {0};
    struct namespace_ids ids;
    procfs_list_threads(pid, &threads);
    ARRAY_FOREACH(tid, &threads)
        if (namespace_read_ids(*tid, &ids) && ids.local_tid == local_tid)
            return *tid;
    return 0;
}

uint32_t namespace_inode(pid_t tid, const char *kind)
{
    AUTO_FREE char *path = string_format("/proc/%d/ns/%s", tid, kind);
    struct stat status;
    return stat(path, &status) == 0 ? (uint32_t)status.st_ino : 0;
}

int64_t namespace_clock_ahead_ns(void)
{
    AUTO_BUFFER struct buffer text = {0};
    procfs_read_text(&text, "/proc/self/timens_offsets");
    if (!text_starts_with(buffer_string(&text), "monotonic"))
        return 0;
    char *rest;
    int64_t seconds = strtoll(text.bytes + strlen("monotonic"), &rest, 10);
    return seconds * (int64_t)NS_PER_S + strtoll(rest, NULL, 10);
}

bool namespace_has_other_files(pid_t tid)
{
    AUTO_FREE char *root = string_format("/proc/%d/root", tid);
    uint32_t mounts = namespace_inode(tid, "mnt");
    return mounts && (mounts != namespace_inode(getpid(), "mnt") || !path_is_same_file(root, "/"));
}

const char *namespace_local_path(pid_t tid, const char *path)
{
    AUTO_FREE char *link = string_format("/proc/%d/root", tid);
    char root[PATH_MAX];
    ssize_t length = readlink(link, root, sizeof root);
    return length > 1 && strncmp(path, root, (size_t)length) == 0 && path[length] == '/'
               ? path + length
               : path;
}
