/* How the library starts in a process, and what it does when the process forks or ends. */
#include "common/clock.h"
#include "libcollector/core/descendants.h"
#include "libcollector/core/disk_fault.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/exec_environment.h"
#include "libcollector/probes/probe_images.h"
#include "libcollector/stacks/code_copies.h"
#include "libcollector/stacks/loaded_objects.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>

/* The collector must wait for the child even if the parent ends at once, as a daemon's does. */
static void before_fork(void)
{
    library_mode();
    descendants_expect_fork();
}

/* A child needs its timer at once, and not only when it first reaches a wrapper. It still has its
 * parent's mode if a sandbox has refused MADV_WIPEONFORK. */
static void wake_child(void)
{
    if (library_peek_mode() && !library_owns_memory())
        memset(&library.process, 0, sizeof library.process);
    library_mode();
}

static void after_fork(void)
{
    wake_child();
    descendants_end_fork();
}

static int start(const char *events_path, int descriptor, bool is_late)
{
    if (sandbox_forbidden_for(USE_ESSENTIAL | USE_START)) {
        if (descriptor >= 0)
            sandbox_call(SYS_close, descriptor, 0, 0, 0);
        return EPERM;
    }
    /* If this fails, wake_child clears the page. */
    madvise(&library.process, sizeof library.process, MADV_WIPEONFORK);
    if (descriptor < 0)
        descriptor =
            (int)sandbox_call(SYS_openat, AT_FDCWD, (long)events_path, O_RDWR | O_CLOEXEC, 0);
    if (descriptor < 0)
        return -descriptor;
    int error = library_thread && library_thread->busy ? EAGAIN : binding_install();
    if (!error)
        error = connection_open(events_path, descriptor, is_late);
    sandbox_call(SYS_close, descriptor, 0, 0, 0);
    if (error)
        return error;
    objects_announce_all();
    HOOKS_CALL(load);
    if (is_late) {
        code_copies_announce();
        thread_enrol_others();
    }
    return 0;
}

LIBRARY_EXPORT int cdbx_collector_start(const char *events_path, int descriptor, call_set forbidden,
                                        uint32_t filter_count)
{
    library_mode();
    int saved_errno = errno;
    sandbox_restrict((struct filter_verdict){forbidden, filter_count});
    int error = start(events_path, descriptor, true);
    errno = saved_errno;
    return error;
}

/* As the first exit handler it runs last, after every destructor has released its memory. */
static void record_end(int status, UNUSED void *argument)
{
    library_mode();
    struct library_thread *thread = library_owns_memory() ? thread_enter() : NULL;
    if (!thread)
        return;
    if (library.identity.pid != library.control.settings.founder_pid)
        STREAM_WRITE(&thread->stream, process_end, clock_now_ns(),
                     .wait_status = W_EXITCODE(status & 0xff, 0));
    else
        library.control.founder_exit = (status & 0xff) + 1;
    thread_leave(thread);
}

/* Runs before every other constructor, libc's included, so `environ` is not set yet. */
__attribute__((constructor)) static void construct(int count, char **arguments, char **variables)
{
    library_mode();
    int saved_errno = errno;
    pthread_atfork(before_fork, NULL, after_fork);
    on_exit(record_end, NULL);
    thread_prepare();
    names_find_title(count, arguments);
    const char *events_path = environment_get(variables, CONTROL_EVENTS_VARIABLE);
    library.inherited_path = events_path;
    if (library.binding.preloaded && events_path)
        sandbox_inherit(environment_get(variables, CONTROL_FILTERS_VARIABLE));
    if (library.binding.preloaded && library.binding.executable_has_libraries && events_path &&
        start(events_path, -1, false) == 0 && library_thread) {
        signals_adopt_thread(library_thread);
        thread_introduce();
        probes_start();
    }
    errno = saved_errno;
}

/* Recording goes on, for the destructors that run later. */
__attribute__((destructor)) static void prepare_to_exit(void)
{
    library_mode();
    disk_fault_report();
    struct library_thread *thread = library_owns_memory() ? thread_enter() : NULL;
    if (!thread)
        return;
    names_record_all(thread);
    HOOKS_CALL(flush, thread);
    thread_flag_all(CONTROL_THREAD_EXITING);
    thread_leave(thread);
}

void wrap__exit(int status)
{
    prepare_to_exit();
    record_end(status, NULL);
    library.real._exit(status);
    __builtin_unreachable();
}

void wrap__Exit(int status)
{
    wrap__exit(status);
}

pid_t wrap_fork(void)
{
    library_mode();
    pid_t child = library.real.fork();
    if (child < 0)
        descendants_end_fork();
    return child;
}

pid_t wrap__Fork(void)
{
    library_mode();
    pid_t child = library.real._Fork();
    if (child == 0)
        wake_child();
    return child;
}

struct clone_start {
    int (*function)(void *);
    void *argument;
};

static int run_cloned_process(void *context)
{
    const struct clone_start *start = context;
    wake_child();
    int status = start->function(start->argument);
    prepare_to_exit();
    return status;
}

int wrap_clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    va_list more;
    va_start(more, argument);
    pid_t *parent_tid = va_arg(more, pid_t *);
    void *tls = va_arg(more, void *);
    pid_t *child_tid = va_arg(more, pid_t *);
    va_end(more);
    library_mode();
    struct clone_start start = {function, argument}; /* the child has a copy of this frame */
    library.has_raw_threads |= (flags & CLONE_VM) && !(flags & CLONE_VFORK);
    if (function && !(flags & (CLONE_VM | CLONE_SETTLS))) {
        function = run_cloned_process;
        argument = &start;
    }
    return library.real.clone(function, stack, flags, argument, parent_tid, tls, child_tid);
}

WRAPPED_EXITS(WRAPPED_EXPORT)

/* AddressSanitizer otherwise refuses to run behind a preloaded library. */
LIBRARY_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
