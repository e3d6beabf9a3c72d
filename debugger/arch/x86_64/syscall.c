#include "debugger/process/syscall.h"

#include "debugger/process/address_space.h"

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

long syscall_result(struct thread *thread)
{
    return (long)thread_register(thread, REGISTER_RAX);
}

static void set_register(struct thread *thread, enum register_number number, long value)
{
    thread_cache_register(thread, number, (uint64_t)value);
}

long syscall_portable_number(long number)
{
    switch (number) {
    case SYS_poll:
        return SYS_ppoll;
    case SYS_select:
        return SYS_pselect6;
    case SYS_epoll_wait:
        return SYS_epoll_pwait;
    case SYS_pause:
        return SYS_rt_sigsuspend;
    case SYS_fork:
    case SYS_vfork:
        return SYS_clone;
    default:
        return number;
    }
}

void syscall_set_result(struct thread *thread, long result)
{
    set_register(thread, REGISTER_RAX, result);
}

void syscall_restart_unless_handled(struct thread *thread, long number)
{
    set_register(thread, REGISTER_ORIG_RAX, number);
    set_register(thread, REGISTER_RAX, RESTART_WITHOUT_HANDLER);
}

long syscall_substitute(struct thread *thread, long substitute)
{
    long number = syscall_number(thread);
    set_register(thread, REGISTER_ORIG_RAX, substitute);
    return number;
}

void syscall_make_again(struct thread *thread, long number)
{
    if (syscall_number(thread) < 0)
        return;
    set_register(thread, REGISTER_ORIG_RAX, number);
    set_register(thread, REGISTER_RAX, RESTART_ALWAYS);
}

uint64_t syscall_clone_flags(struct thread *thread)
{
    switch (syscall_number(thread)) {
    case SYS_clone:
        return thread_register(thread, REGISTER_RDI);
    case SYS_clone3:
        return address_space_word(thread->process, thread_register(thread, REGISTER_RDI));
    case SYS_vfork:
        return CLONE_VM | CLONE_VFORK;
    default:
        return 0;
    }
}

bool syscall_has_remainder(struct thread *thread)
{
    return syscall_number(thread) >= 0 && syscall_result(thread) == RESTART_REMAINDER;
}

bool syscall_will_restart(struct thread *thread)
{
    long result = syscall_result(thread);
    return syscall_number(thread) >= 0 &&
           (result == RESTART_IF_ALLOWED || result == RESTART_ALWAYS ||
            result == RESTART_WITHOUT_HANDLER || result == RESTART_REMAINDER);
}

void syscall_restart(struct thread *thread)
{
    set_register(thread, REGISTER_RAX,
                 syscall_has_remainder(thread) ? SYS_restart_syscall : syscall_number(thread));
    set_register(thread, REGISTER_ORIG_RAX, -1);
    thread->registers.value[REGISTER_PC] -= SYSCALL_INSTRUCTION_SIZE;
}

/* C libraries put `mov $NUMBER, %eax` just before the instruction that makes the call. */
long syscall_number_in_code(struct thread *thread)
{
    struct __attribute__((packed)) {
        uint8_t opcode;
        uint32_t number;
    } move;
    uint64_t address =
        thread_register(thread, REGISTER_PC) - SYSCALL_INSTRUCTION_SIZE - sizeof move;
    bool found =
        process_try_read(thread->process, address, &move, sizeof move) && move.opcode == 0xb8;
    return found ? (long)move.number : -1;
}

long syscall_next_number(struct thread *thread)
{
    return (long)thread_register(thread, REGISTER_RAX);
}
