#include "debugger/process/syscall.h"

#include "common/clock.h"
#include "common/suggestion.h"
#include "common/units.h"
#include "debugger/process/address_space.h"
#include "debugger/process/context.h"
#include "debugger/process/thread_filters.h"

#include <ctype.h>
#include <errno.h>
#include <sys/syscall.h>

static const char *const names[] = {
#include "debugger/process/syscall_names.h"
};

const char *syscall_name(long number)
{
    return (size_t)number < COUNT_OF(names) ? names[number] : NULL;
}

long syscall_name_count(void)
{
    return COUNT_OF(names);
}

struct error *syscall_parse(const char *text, long *number)
{
    if (isdigit((unsigned char)*text)) {
        uint64_t parsed;
        TRY(units_parse_count(text, 0, INT_MAX, &parsed));
        *number = (long)parsed;
        return NULL;
    }
    struct suggestion suggestion = {.typed = text};
    for (*number = 0; *number < syscall_name_count(); ++*number) {
        if (!names[*number])
            continue;
        if (strcmp(names[*number], text) == 0)
            return NULL;
        suggestion_consider(&suggestion, names[*number]);
    }
    if (suggestion.best)
        return error_of_kind(ERROR_NOT_FOUND, "\"%s\" is not a system call; did you mean %s?", text,
                             suggestion.best);
    return error_of_kind(ERROR_NOT_FOUND,
                         "\"%s\" is not a system call; give a name from syscalls(2), or a number",
                         text);
}

long syscall_original_number(struct thread *thread)
{
    long number = syscall_number(thread), original = thread->pending.restart.syscall - 1;
    return number == SYS_restart_syscall && original >= 0 ? original : number;
}

/* See "Interruption of system calls and library functions by stop signals" in signal(7). Each of
 * these has had no effect when it fails with EINTR, or like connect() can be taken up again. */
static bool fails_on_any_stop(long number)
{
    static const long numbers[] = {
        SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,    SYS_semtimedop,
        SYS_accept,       SYS_accept4,        SYS_connect,         SYS_recvfrom, SYS_recvmsg,
        SYS_recvmmsg,     SYS_sendto,         SYS_sendmsg,         SYS_sendmmsg, SYS_read,
        SYS_readv,        SYS_write,          SYS_writev,          SYS_sendfile, SYS_splice,
        SYS_io_getevents, SYS_io_uring_enter,
    };
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        if (numbers[index] == number)
            return true;
    return false;
}

/* A call that has a time limit, which begins anew at each restart. */
struct timed_syscall {
    long number;
    unsigned limit_index; /* which argument is the limit, counted from 0 */
    bool is_timespec;     /* the limit points to a timespec; otherwise it is in milliseconds */
    long timed_out;       /* what the call returns when the limit has passed */
};

static const struct timed_syscall *find_timed_call(struct thread *thread)
{
    static const struct timed_syscall calls[] = {
        {SYS_epoll_pwait, 3, false, 0},
        {SYS_epoll_pwait2, 3, true, 0},
        {SYS_semtimedop, 3, true, -EAGAIN},
        {SYS_rt_sigtimedwait, 2, true, -EAGAIN},
    };
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        if (calls[index].number == syscall_portable_number(syscall_number(thread)))
            return &calls[index];
    return NULL;
}

/* 0 if the call waits without limit. */
static uint64_t time_limit_ns(struct thread *thread, const struct timed_syscall *call)
{
    uint64_t limit = thread_register(thread, registers_syscall_argument(call->limit_index));
    if (!call->is_timespec)
        return (uint64_t)MAX((int)limit, 0) * NS_PER_MS;
    uint64_t seconds = MIN(address_space_word(thread->process, limit), UINT32_MAX);
    return seconds * NS_PER_S + address_space_word(thread->process, limit + sizeof seconds);
}

/* The call of `thread->timed_wait`, or NULL if the thread is not in that wait. */
static const struct timed_syscall *find_timed_wait(struct thread *thread)
{
    bool is_in_wait = thread->timed_wait.pc &&
                      thread->timed_wait.pc == thread_register(thread, REGISTER_PC) &&
                      thread->timed_wait.stack_pointer == thread_register(thread, REGISTER_SP);
    return is_in_wait ? find_timed_call(thread) : NULL;
}

/* After a detach the argument cannot be restored. The C library's wrappers never read it again,
 * but other code may keep it in the register for its next call, so such code is left alone. */
void syscall_shorten_timed_wait(struct thread *thread)
{
    const struct timed_syscall *call = find_timed_wait(thread);
    const struct module *module = process_module_at(thread->process, thread->timed_wait.pc);
    if (!call || !syscall_will_restart(thread) || !module_is_c_library(module))
        return;
    uint64_t now_ns = clock_now_ns(),
             left_ns = MAX(thread->timed_wait.deadline_ns, now_ns) - now_ns;
    struct timespec left = clock_timespec(left_ns);
    uint64_t address = context_free_stack(thread, sizeof left);
    enum register_number limit = registers_syscall_argument(call->limit_index);
    if (!call->is_timespec)
        thread_cache_register(thread, limit, (left_ns + NS_PER_MS - 1) / NS_PER_MS);
    else if (address_space_write_raw(thread->process, address, &left, sizeof left))
        thread_cache_register(thread, limit, address);
    else
        thread_warn(thread, "shorten the wait of");
}

void syscall_end_timed_wait(struct thread *thread)
{
    if (thread->timed_wait.pc)
        site_release(thread->process, thread->timed_wait.pc);
    thread->timed_wait.pc = 0;
}

void syscall_check_timed_wait(struct thread *thread)
{
    if (thread->timed_wait.pc - thread_register(thread, REGISTER_PC) > SYSCALL_INSTRUCTION_SIZE)
        syscall_end_timed_wait(thread);
}

void syscall_begin_timed_wait(struct thread *thread)
{
    const struct timed_syscall *call = find_timed_call(thread);
    uint64_t limit_ns = call ? time_limit_ns(thread, call) : 0;
    if (!limit_ns || !syscall_will_restart(thread) || thread->process->memory < 0)
        return;
    syscall_end_timed_wait(thread);
    uint64_t pc = thread_register(thread, REGISTER_PC);
    struct error *error = site_acquire(thread->process, pc);
    if (error) {
        process_warn(
            thread->process,
            error_prefix(error, "the wait of t@%d may outlast its time limit", thread->number));
        return;
    }
    thread->timed_wait.pc = pc;
    thread->timed_wait.stack_pointer = thread_register(thread, REGISTER_SP);
    thread->timed_wait.deadline_ns = clock_now_ns() + limit_ns;
}

/* Each restart begins the time limit anew, so frequent stops would keep it from ever passing. */
static void restart_or_time_out(struct thread *thread)
{
    const struct timed_syscall *call = find_timed_wait(thread);
    bool is_overdue =
        call && time_limit_ns(thread, call) && clock_now_ns() >= thread->timed_wait.deadline_ns;
    if (is_overdue)
        syscall_set_result(thread, call->timed_out);
    else
        syscall_restart_unless_handled(thread, syscall_number(thread));
    thread_flush_registers(thread); /* now, as the debugger may be killed before it resumes */
    if (!call)
        syscall_begin_timed_wait(thread);
}

static bool has_failed_for_stop(struct thread *thread)
{
    return syscall_result(thread) == -EINTR &&
           fails_on_any_stop(syscall_portable_number(syscall_number(thread)));
}

bool syscall_was_interrupted(struct thread *thread)
{
    return has_failed_for_stop(thread) || syscall_will_restart(thread);
}

bool syscall_is_sleep(struct thread *thread)
{
    return syscall_number(thread) == SYS_nanosleep || syscall_number(thread) == SYS_clock_nanosleep;
}

void syscall_undo_interruption(struct thread *thread)
{
    if (has_failed_for_stop(thread))
        restart_or_time_out(thread);
    if (syscall_has_remainder(thread) && syscall_number(thread) != SYS_restart_syscall) {
        thread->pending.restart.syscall = syscall_number(thread) + 1;
        thread->pending.restart.may_be_lost = true;
        /* The kernel goes on with a sleep by a call of its own, which a filter may not allow. */
        if (!thread_filters_permit(thread, CALL_RESTART)) {
            syscall_drop_remainder(thread);
            thread_flush_registers(thread);
        }
    }
}

static bool can_leave_remainder(long number)
{
    return number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_futex ||
           syscall_portable_number(number) == SYS_ppoll;
}

void syscall_drop_remainder(struct thread *thread)
{
    if (!syscall_has_remainder(thread))
        return;
    long number = syscall_original_number(thread);
    if (number == SYS_restart_syscall) { /* it was first interrupted before the attach */
        number = syscall_number_in_code(thread);
        if (!can_leave_remainder(number))
            return;
    }
    syscall_restart_unless_handled(thread, number);
}

bool syscall_next_clones(struct thread *thread)
{
    long number = syscall_portable_number(syscall_next_number(thread));
    return number == SYS_clone || number == SYS_clone3;
}
