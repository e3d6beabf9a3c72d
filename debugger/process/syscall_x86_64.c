#include "debugger/process/syscall_x86_64.h"

#include "common/clock.h"
#include "debugger/process/memory.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

/* The kernel's own results for an interrupted call, which only a tracer sees. */
enum {
    RESTART_IF_ALLOWED = -512,
    RESTART_ALWAYS = -513,
    RESTART_WITHOUT_HANDLER = -514,
    RESTART_REMAINDER = -516,
};

long syscall_number(struct thread *thread)
{
    return (long)thread_register(thread, REGISTER_ORIG_RAX);
}

static long result_of(struct thread *thread)
{
    return (long)thread_register(thread, REGISTER_RAX);
}

static void set_register(struct thread *thread, enum register_number number, long value)
{
    thread->registers.value[number] = (uint64_t)value;
    thread->registers_changed = true;
}

uint64_t syscall_clone_flags(struct thread *thread)
{
    switch (syscall_number(thread)) {
    case SYS_clone:
        return thread_register(thread, REGISTER_RDI);
    case SYS_clone3:
        return memory_word(thread->process, thread_register(thread, REGISTER_RDI));
    case SYS_vfork:
        return CLONE_VM | CLONE_VFORK;
    default:
        return 0;
    }
}

/* See "Interruption of system calls and library functions by stop signals" in signal(7). Each of
 * these has had no effect when it fails with EINTR, or like connect() can be taken up again. */
static bool fails_on_any_stop(long number)
{
    static const long numbers[] = {
        SYS_epoll_wait, SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,
        SYS_semtimedop, SYS_accept,       SYS_accept4,        SYS_connect,         SYS_recvfrom,
        SYS_recvmsg,    SYS_recvmmsg,     SYS_sendto,         SYS_sendmsg,         SYS_sendmmsg,
        SYS_read,       SYS_readv,        SYS_write,          SYS_writev,          SYS_sendfile,
        SYS_splice,     SYS_io_getevents, SYS_io_uring_enter,
    };
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        if (numbers[index] == number)
            return true;
    return false;
}

static uint64_t read_duration_ns(struct thread *thread, enum register_number pointer)
{
    uint64_t address = thread_register(thread, pointer);
    uint64_t seconds = MIN(memory_word(thread->process, address), UINT32_MAX);
    return seconds * NS_PER_S + memory_word(thread->process, address + sizeof seconds);
}

/* The call's time limit, or 0; and what it returns when that has passed. */
static uint64_t time_limit_ns(struct thread *thread, long *result)
{
    long number = syscall_number(thread);
    *result = number == SYS_rt_sigtimedwait || number == SYS_semtimedop ? -EAGAIN : 0;
    if (number == SYS_epoll_wait || number == SYS_epoll_pwait)
        return (uint64_t)MAX((int)thread_register(thread, REGISTER_R10), 0) * NS_PER_MS;
    if (number == SYS_epoll_pwait2 || number == SYS_semtimedop)
        return read_duration_ns(thread, REGISTER_R10);
    return number == SYS_rt_sigtimedwait ? read_duration_ns(thread, REGISTER_RDX) : 0;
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

/* Each restart begins the time limit anew, so frequent stops would keep it from ever passing. */
static long result_after_interruption(struct thread *thread)
{
    long timed_out;
    uint64_t limit_ns = time_limit_ns(thread, &timed_out), now_ns = clock_now_ns();
    uint64_t pc = thread_register(thread, REGISTER_PC), sp = thread_register(thread, REGISTER_SP);
    if (thread->timed_wait.pc == pc && thread->timed_wait.stack_pointer == sp)
        return now_ns >= thread->timed_wait.deadline_ns ? timed_out : RESTART_WITHOUT_HANDLER;
    syscall_end_timed_wait(thread);
    AUTO_ERROR struct error *error = limit_ns ? site_acquire(thread->process, pc) : NULL;
    if (limit_ns && !error) {
        thread->timed_wait.pc = pc;
        thread->timed_wait.stack_pointer = sp;
        thread->timed_wait.deadline_ns = now_ns + limit_ns;
    }
    return RESTART_WITHOUT_HANDLER;
}

void syscall_undo_interruption(struct thread *thread)
{
    long number = syscall_number(thread), result = result_of(thread);
    if (result == -EINTR && fails_on_any_stop(number))
        set_register(thread, REGISTER_RAX, result_after_interruption(thread));
    if (result == RESTART_REMAINDER && number >= 0 && number != SYS_restart_syscall)
        thread->restarted_call = number + 1;
}

bool syscall_will_restart(struct thread *thread)
{
    long result = result_of(thread);
    return syscall_number(thread) >= 0 &&
           (result == RESTART_IF_ALLOWED || result == RESTART_ALWAYS ||
            result == RESTART_WITHOUT_HANDLER || result == RESTART_REMAINDER);
}

void syscall_restart(struct thread *thread)
{
    bool has_remainder = result_of(thread) == RESTART_REMAINDER;
    set_register(thread, REGISTER_RAX,
                 has_remainder ? SYS_restart_syscall : syscall_number(thread));
    set_register(thread, REGISTER_ORIG_RAX, -1);
    thread->registers.value[REGISTER_PC] -= SYSCALL_INSTRUCTION_SIZE;
}

/* The call that an earlier tracer or a stop turned into restart_syscall, judged by the
 * `mov $NUMBER, %eax` that C libraries put just before it; -1 if there is none. */
static long number_in_code(struct thread *thread)
{
    struct __attribute__((packed)) {
        uint8_t opcode;
        uint32_t number;
    } move;
    uint64_t address =
        thread_register(thread, REGISTER_PC) - SYSCALL_INSTRUCTION_SIZE - sizeof move;
    bool found = process_read_some(thread->process, address, &move, sizeof move) == sizeof move &&
                 move.opcode == 0xb8 &&
                 (move.number == SYS_nanosleep || move.number == SYS_clock_nanosleep ||
                  move.number == SYS_poll || move.number == SYS_futex);
    return found ? (long)move.number : -1;
}

void syscall_drop_remainder(struct thread *thread)
{
    long number = syscall_number(thread);
    if (number < 0 || result_of(thread) != RESTART_REMAINDER)
        return;
    if (number == SYS_restart_syscall)
        number = thread->restarted_call ? thread->restarted_call - 1 : number_in_code(thread);
    if (number < 0)
        return;
    set_register(thread, REGISTER_ORIG_RAX, number);
    set_register(thread, REGISTER_RAX, RESTART_WITHOUT_HANDLER);
}

bool syscall_next_clones(struct thread *thread)
{
    long number = result_of(thread);
    return number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork;
}
