#include "debugger/process/thread.h"

#include "debugger/process/core.h"
#include "debugger/process/process.h"

#include <errno.h>
#include <sys/ptrace.h>

static struct error *check_live(const struct thread *thread)
{
    if (thread->process->kind != PROCESS_LIVE)
        return error_format("the registers of a core file cannot be changed");
    return NULL;
}

struct error *thread_registers(struct thread *thread, const struct registers **result)
{
    *result = &thread->registers;
    if (thread->registers_valid)
        return NULL;
    struct user_regs_struct kernel;
    if (ptrace(PTRACE_GETREGS, thread->tid, NULL, &kernel) < 0)
        return error_system(errno, "cannot read the registers of t@%d", thread->number);
    registers_from_kernel(&thread->registers, &kernel);
    thread->registers_valid = true;
    return NULL;
}

uint64_t thread_register(struct thread *thread, enum register_number number)
{
    const struct registers *registers;
    AUTO_ERROR struct error *error = thread_registers(thread, &registers);
    return error ? 0 : registers->value[number];
}

struct error *thread_set_register(struct thread *thread, enum register_number number,
                                  uint64_t value)
{
    const struct registers *registers;
    TRY(check_live(thread));
    TRY(thread_registers(thread, &registers));
    /* Otherwise the kernel would restart an interrupted system call, just before the new pc. */
    if (number == REGISTER_PC && value != registers->value[REGISTER_PC])
        thread->registers.value[REGISTER_SYSCALL] = UINT64_MAX;
    thread->registers.value[number] = value;
    thread->registers_changed = true;
    thread_flush_registers(thread);
    thread->registers_valid = false; /* the kernel keeps some bits to itself */
    process_touch(thread->process);
    thread->process->write_count++;
    return NULL;
}

void thread_flush_registers(struct thread *thread)
{
    if (thread->registers_changed) {
        struct user_regs_struct kernel;
        registers_to_kernel(&thread->registers, &kernel);
        ptrace(PTRACE_SETREGS, thread->tid, NULL, &kernel);
    } else if (thread->pc_changed) {
        ptrace(PTRACE_POKEUSER, thread->tid, registers_kernel_offset(REGISTER_PC),
               thread->registers.value[REGISTER_PC]);
    }
    thread->registers_changed = thread->pc_changed = false;
}

struct error *thread_float_registers(struct thread *thread, struct float_registers *result)
{
    if (thread->process->kind == PROCESS_CORE)
        return core_float_registers(thread, result);
    if (ptrace(PTRACE_GETFPREGS, thread->tid, NULL, &result->area) < 0)
        return error_system(errno, "cannot read the registers of t@%d", thread->number);
    return NULL;
}

struct error *thread_set_float_registers(struct thread *thread,
                                         const struct float_registers *registers)
{
    TRY(check_live(thread));
    if (ptrace(PTRACE_SETFPREGS, thread->tid, NULL, &registers->area) < 0)
        return error_system(errno, "cannot write the registers of t@%d", thread->number);
    process_touch(thread->process);
    thread->process->write_count++;
    return NULL;
}
