#include "commands/print/staging.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 /* as in the kernel */ };

static const int ending_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                     SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGABRT};

static const char *_Atomic removed_at_signal;

/* Unlike folder_remove(), this is safe in a signal handler. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno != EISDIR)
        return;
    AUTO_CLOSE int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    _Alignas(struct dirent64) char entries[4096];
    for (ssize_t size; (size = getdents64(folder, entries, sizeof entries)) > 0;) {
        const struct dirent64 *entry;
        for (ssize_t offset = 0; offset < size; offset += entry->d_reclen) {
            entry = (const void *)(entries + offset);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_tree(folder, entry->d_name);
        }
    }
    unlinkat(parent, name, AT_REMOVEDIR);
}

static void remove_and_end(int number)
{
    remove_tree(AT_FDCWD, removed_at_signal);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that the program handles or ignores does not end it, so it is left alone. */
static void name_temporary(struct staging *staging)
{
    AUTO_FREE char *folder = path_folder(staging->path);
    /* Processes in containers that share a folder may have the same ID. */
    staging->temporary =
        string_format("%s/.cdbx.%d.%" PRIu64 ".part", folder, getpid(), clock_now_ns());
    removed_at_signal = staging->temporary;
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction action;
        if (sigaction(ending_signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            sigaction(ending_signals[i], &(struct sigaction){.sa_handler = remove_and_end}, NULL);
            sigaddset(&staging->caught, ending_signals[i]);
        }
    }
}

/* The file that `name` leads to, which need not exist. NULL if that is not a regular file, or is
 * named by a descriptor, as /dev/stdout is. */
static char *find_replaced_file(const char *name)
{
    AUTO_FREE char *path = string_copy(name);
    for (int links = 0; links < MOST_LINKS; links++) {
        struct stat status;
        if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
            return TAKE(path);
        char target[PATH_MAX] = "";
        AUTO_FREE char *folder = path_folder(path), *real_folder = realpath(folder, NULL);
        if (!real_folder || text_starts_with(real_folder, "/proc/") ||
            readlink(path, target, sizeof target - 1) < 0)
            return NULL;
        free(path);
        path = path_join(folder, target);
    }
    return NULL;
}

/* Some file systems have no nameless files, and naming one later needs /proc. */
static int create_temporary(struct staging *staging)
{
    AUTO_FREE char *folder = path_folder(staging->path);
    int descriptor = access("/proc/self/fd", X_OK) == 0
                         ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                         : -1;
    staging->is_nameless = descriptor >= 0;
    if (descriptor < 0)
        descriptor = open(staging->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct stat earlier;
    if (descriptor >= 0 && stat(staging->path, &earlier) == 0)
        fchmod(descriptor, earlier.st_mode & ACCESSPERMS);
    return descriptor;
}

struct error *staging_open_file(struct staging *staging, const char *name)
{
    staging->name = name;
    staging->path = find_replaced_file(name);
    if (staging->path) {
        name_temporary(staging);
        int descriptor = create_temporary(staging);
        staging->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    } else {
        staging->file = fopen(name, "we");
    }
    return staging->file ? NULL : error_system(errno, "cannot write %s", name);
}

struct error *staging_open_folder(struct staging *staging, const char *name)
{
    staging->name = name;
    if (lstat(name, &(struct stat){0}) == 0)
        return error_system(EEXIST, "cannot create %s", name);
    staging->path = string_copy(name);
    name_temporary(staging);
    return mkdir(staging->temporary, 0777) ? error_system(errno, "cannot create %s", name) : NULL;
}

struct error *staging_commit(struct staging *staging)
{
    if (staging->is_nameless) {
        AUTO_FREE char *link = string_format("/proc/self/fd/%d", fileno(staging->file));
        if (fflush(staging->file) != 0 ||
            linkat(AT_FDCWD, link, AT_FDCWD, staging->temporary, AT_SYMLINK_FOLLOW) != 0)
            return error_system(errno, "cannot write %s", staging->name);
    }
    if (staging->file)
        TRY(file_close_written(TAKE(staging->file), staging->name));
    if (staging->temporary && rename(staging->temporary, staging->path) != 0)
        return error_system(errno, "cannot write %s", staging->name);
    return NULL;
}

void staging_deinit(struct staging *staging)
{
    file_cleanup(&staging->file);
    if (staging->temporary)
        remove_tree(AT_FDCWD, staging->temporary);
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (sigismember(&staging->caught, ending_signals[i]))
            signal(ending_signals[i], SIG_DFL);
    removed_at_signal = NULL;
    free(staging->temporary);
    free(staging->path);
}
