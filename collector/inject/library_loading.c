/* dlopen takes only a path, and a container may have no /proc through which to name a descriptor,
 * and no folder to write in. So the target is sent the open file, and when its loader fails to open
 * the path, the result of that system call is replaced by the descriptor. Nothing is created in the
 * container, and it gets no way to any other file of ours. */
#include "collector/inject/library_loading.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "collector/inject/running_threads.h"
#include "common/file.h"
#include "common/os/namespaces.h"
#include "debugger/control/observer.h"
#include "debugger/process/syscall.h"

enum { LONGEST_LOADER_MESSAGE = 1024 };

struct lent_file {
    pid_t tid;
    const char *path;
    int descriptor; /* the target's; -1 once its loader has it */
    bool is_being_opened;
};

static struct error *call_dlopen(const struct remote *remote, const char *library)
{
    AUTO_FREE char *path = string_copy(library);
    struct call call = remote_call_with_text(remote, path, RTLD_NOW | RTLD_GLOBAL);
    uint64_t handle, address;
    TRY(remote_call_libc(remote, "dlopen", &call, &handle));
    if (handle)
        return NULL;
    TRY(remote_call_libc(remote, "dlerror", &(struct call){0}, &address));
    char message[LONGEST_LOADER_MESSAGE + 1] = "";
    process_read_some(debugger_process(remote->debugger), address, message, LONGEST_LOADER_MESSAGE);
    return error_of_kind(ERROR_UNAVAILABLE,
                         "its loader says `%s` (its user must be able to read the library, and its "
                         "glibc must be as new as the one that cdbx was built with)",
                         message);
}

static bool is_opening(struct thread *thread, const char *path)
{
    size_t size = strlen(path) + 1;
    AUTO_FREE char *named = memory_allocate(size);
    uint64_t address = thread_register(thread, registers_syscall_argument(1));
    return syscall_number(thread) == SYS_openat &&
           process_try_read(thread->process, address, named, size) && !memcmp(named, path, size);
}

static bool wants_syscalls(void *data)
{
    return ((struct lent_file *)data)->descriptor >= 0;
}

static void on_syscall(void *data, struct thread *thread, bool is_entry)
{
    struct lent_file *file = data;
    if (thread->tid != file->tid || file->descriptor < 0)
        return;
    if (!is_entry && file->is_being_opened && syscall_result(thread) < 0) {
        syscall_set_result(thread, file->descriptor);
        file->descriptor = -1;
    }
    file->is_being_opened = is_entry && is_opening(thread, file->path);
}

static struct error *lend_and_load(const struct remote *remote, const char *library)
{
    static const struct observer observer = {.wants_syscalls = wants_syscalls,
                                             .syscall = on_syscall};
    AUTO_CLOSE int own = open(library, O_RDONLY | O_CLOEXEC);
    if (own < 0)
        return error_system(errno, "cannot read %s", library);
    struct lent_file file = {.tid = remote->tid, .path = library};
    TRY(error_prefix(running_threads_check_filters(remote->debugger, USE_HANDOVER),
                     "it cannot open the library, nor be sent it"));
    TRY(remote_pass_descriptor(remote, own, &file.descriptor));
    debugger_subscribe(remote->debugger, &observer, &file);
    struct error *error = call_dlopen(remote, library);
    debugger_unsubscribe(remote->debugger, &observer, &file);
    if (file.descriptor >= 0)
        remote_close(remote, file.descriptor);
    return error;
}

/* A library that only its owner may read is not lent to a user who was refused it. */
struct error *library_load(const struct remote *remote, const char *library)
{
    AUTO_FREE char *theirs = string_format("/proc/%d/root%s", remote->tid, library);
    struct stat status;
    if (namespace_has_other_files(remote->tid) && stat(theirs, &status) != 0)
        return lend_and_load(remote, library);
    struct error *error = call_dlopen(remote, library);
    if (!error || error->kind != ERROR_UNAVAILABLE || !path_is_same_file(theirs, library) ||
        stat(library, &status) != 0 || !(status.st_mode & S_IROTH))
        return error;
    error_destroy(error);
    return lend_and_load(remote, library);
}
