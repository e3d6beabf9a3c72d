#include "libcollector/core/filter_wrappers.h"

#include "libcollector/core/global_lock.h"
#include "libcollector/core/handover.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/core/own_stack.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>

/* About a second. */
enum { MOST_YIELDS = 2000000 };

static bool is_readable(const void *bytes, size_t size)
{
    for (uintptr_t page = (uintptr_t)bytes & -(uintptr_t)ARCH_SMALLEST_PAGE;
         page < (uintptr_t)bytes + size; page += ARCH_SMALLEST_PAGE)
        if (!signals_can_read_page(page))
            return false;
    return true;
}

/* What the library cannot go on without. To survive a full disk it needs two more calls. */
static call_set vital_calls(void)
{
    call_set for_faults = CALL_BIT(CALL_SIGNAL_ACTION) | CALL_BIT(CALL_REPLACE);
    return calls_used_for(USE_ESSENTIAL) | (signals_guard_faults() ? for_faults : 0);
}

/* Ends the recording of this process, while the calls that this takes are still allowed. */
static void leave_experiment(call_set causes)
{
    struct library_thread *thread = thread_enter();
    if (thread) {
        HOOKS_CALL(flush, thread);
        thread_leave(thread);
    }
    GLOBAL_LOCK_SCOPE();
    if (connection_is_open()) {
        library.control.losses.processes_filtered++;
        library.control.losses.vital_calls |= causes;
    }
    handover_request(true);
    connection_close();
}

static bool is_any_other_inside(void)
{
    for (struct library_thread *each = library.threads; each; each = each->next)
        if (each != library_thread && each->tid > 0 && (each->busy || each->in_handler))
            return true;
    return library.process.global_lock != 0;
}

/* A filter can be put on every thread at once, so none may be between finding a call allowed and
 * making it. `in_force` is what the filters forbid so far. */
static void await_other_threads(call_set in_force)
{
    for (unsigned yields = 0; yields < MOST_YIELDS && is_any_other_inside(); yields++)
        if (!(in_force & CALL_BIT(CALL_YIELD)))
            machine_call(SYS_sched_yield, 0, 0, 0, 0);
}

static void prepare_for(call_set forbidden)
{
    call_set in_force = library.sandbox.forbidden, causes = forbidden & vital_calls();
    bool is_stricter = (forbidden & ~in_force) && library_owns_memory();
    if (is_stricter && causes) {
        leave_experiment(causes);
        await_other_threads(in_force);
        signals_return_faults();
    }
    sandbox_restrict((struct filter_verdict){.forbidden = forbidden});
    if (is_stricter)
        await_other_threads(in_force);
}

struct filter_request {
    const struct sock_fprog *program;
    call_set forbidden;
};

/* Programs pass a null or bad filter on purpose, to learn what the kernel supports. */
static void judge(void *context)
{
    struct filter_request *request = context;
    const struct sock_fprog *program = request->program;
    if (is_readable(program, sizeof *program) && program->len > 0 && program->len <= BPF_MAXINSNS &&
        is_readable(program->filter, program->len * sizeof *program->filter))
        request->forbidden = calls_forbidden_by(program->filter, program->len);
}

bool filter_is_installed_by(long number, long first)
{
    return number == SYS_seccomp ? (unsigned)first <= SECCOMP_SET_MODE_FILTER
                                 : number == SYS_prctl && (int)first == PR_SET_SECCOMP;
}

long filter_install(long number, long first, long second, long third, long fourth, long fifth)
{
    bool is_strict = number == SYS_prctl ? second == SECCOMP_MODE_STRICT
                                         : (unsigned)first == SECCOMP_SET_MODE_STRICT &&
                                               !(unsigned)second && !third;
    int saved_errno = errno;
    call_set before = library.sandbox.forbidden;
    struct filter_request request = {(const struct sock_fprog *)third, is_strict ? CALLS_ALL : 0};
    if (before & vital_calls()) /* the library has left, and may be unable to check the filter */
        request.forbidden = CALLS_ALL;
    else if (!is_strict)
        own_stack_run(judge, &request);
    prepare_for(request.forbidden);
    errno = saved_errno;
    long result = library.real.syscall(number, first, second, third, fourth, fifth);
    if (result >= 0)
        library.sandbox.filter_count++;
    else /* unless another thread has added a filter meanwhile */
        atomic_compare_exchange_strong(&library.sandbox.forbidden,
                                       &(call_set){before | request.forbidden}, before);
    return result;
}

int wrap_prctl(int option, ...)
{
    va_list more;
    va_start(more, option);
    long second = va_arg(more, long), third = va_arg(more, long), fourth = va_arg(more, long),
         fifth = va_arg(more, long);
    va_end(more);
    library_mode();
    if (filter_is_installed_by(SYS_prctl, option))
        return (int)filter_install(SYS_prctl, option, second, third, fourth, fifth);
    int result = library.real.prctl(option, second, third, fourth, fifth);
    if (option == PR_SET_NAME && result == 0)
        names_note_renaming();
    return result;
}

WRAPPED_EXPORT(prctl)
