#include "debugger/process/forced_call.h"

#include "debugger/process/address_space.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/soft_watch.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <elf.h>
#include <errno.h>
#include <unistd.h>

enum { VDSO_SEARCH_BYTES = 8192 };

uint64_t forced_calls_find_instruction(struct process *process)
{
    uint8_t code[VDSO_SEARCH_BYTES];
    uint64_t vdso = process_auxiliary_value(process, AT_SYSINFO_EHDR);
    size_t size = vdso ? address_space_read_raw(process, vdso, code, sizeof code) : 0;
    const uint8_t *found = memmem(code, size, soft_watch_call_code, SYSCALL_INSTRUCTION_SIZE);
    return found ? vdso + (uint64_t)(found - code) : 0;
}

bool forced_calls_begin(struct forced_calls *calls, struct thread *thread, uint64_t address)
{
    const struct registers *present;
    *calls = (struct forced_calls){thread, address, .pending = thread->pending};
    thread->soft.run = SOFT_RUN_FREE;
    thread_leave_kernel(thread);
    if (thread_is_ending(thread) || error_occurred(thread_registers(thread, &present)) ||
        !thread_get_signal_mask(thread, &calls->mask))
        return false;
    calls->registers = *present;
    thread_set_signal_mask(thread, ~THREAD_SIGNAL_BIT(SIGTRAP));
    return true;
}

long forced_calls_make(struct forced_calls *calls, long number,
                       const uint64_t arguments[FORCED_CALL_ARGUMENTS])
{
    struct thread *thread = calls->thread;
    if (thread_is_ending(thread))
        return -ESRCH;
    soft_watch_set_up_call(thread, calls->address, number);
    for (unsigned index = 0; index < FORCED_CALL_ARGUMENTS; index++)
        thread_cache_register(thread, registers_syscall_argument(index), arguments[index]);
    thread_flush_registers(thread);
    do {
        ptrace_or_warn(thread->process, PTRACE_SINGLESTEP, thread->tid, 0, 0);
        thread->state = THREAD_STEPPING;
        while (thread_is_running(thread))
            wait_collect(thread->process, true);
        if (thread_is_ending(thread))
            return -ESRCH;
        if (thread->pending.event.kind == WAIT_SIGNAL)
            calls->signal = thread->pending.event.signal.si_signo;
    } while (thread_register(thread, REGISTER_PC) == calls->address && calls->signal != SIGSEGV);
    return syscall_result(thread);
}

void forced_calls_end(struct forced_calls *calls)
{
    struct thread *thread = calls->thread;
    if (thread_is_ending(thread))
        return;
    thread_set_signal_mask(thread, calls->mask);
    thread->pending = calls->pending;
    thread->kernel_has_signal = false;
    thread->registers = calls->registers;
    thread->registers_valid = thread->registers_changed = true;
    thread_flush_registers(thread);
    if (calls->signal && tgkill(thread->process->pid, thread->tid, calls->signal) != 0)
        thread_warn(thread, "send a signal to");
}
