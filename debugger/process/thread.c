#include "debugger/process/thread.h"

#include "common/log.h"
#include "debugger/process/core.h"
#include "debugger/process/process.h"
#include "debugger/process/ptrace.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>

static struct error *failure(const struct thread *thread, const char *action)
{
    return error_system(errno, "cannot %s t@%d", action, thread->number);
}

void thread_warn(const struct thread *thread, const char *action)
{
    if (errno != ESRCH)
        process_warn(thread->process, failure(thread, action));
}

static struct error *check_live(const struct thread *thread)
{
    if (thread->process->kind != PROCESS_LIVE)
        return error_of_kind(ERROR_STATE, "the registers of a core file cannot be changed");
    return NULL;
}

static bool fill_cache(struct thread *thread)
{
    if (!thread->registers_valid)
        thread->registers_valid = registers_read(thread->tid, &thread->registers);
    return thread->registers_valid;
}

struct error *thread_registers(struct thread *thread, const struct registers **result)
{
    *result = &thread->registers;
    return fill_cache(thread) ? NULL : failure(thread, "read the registers of");
}

uint64_t thread_register(struct thread *thread, enum register_number number)
{
    if (fill_cache(thread))
        return thread->registers.value[number];
    thread_warn(thread, "read the registers of");
    return 0;
}

struct error *thread_set_register(struct thread *thread, enum register_number number,
                                  uint64_t value)
{
    const struct registers *present;
    TRY(check_live(thread));
    TRY(thread_registers(thread, &present));
    thread_flush_registers(thread); /* earlier changes must survive a refusal of this one */
    struct registers wanted = *present;
    /* Otherwise the kernel would restart an interrupted system call, just before the new pc. */
    if (number == REGISTER_PC && value != wanted.value[REGISTER_PC])
        wanted.value[REGISTER_SYSCALL] = UINT64_MAX;
    wanted.value[number] = value;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "writing 0x%" PRIx64 " to register %d of t@%d", value,
                number, thread->number);
    if (!registers_write(thread->tid, &wanted))
        return errno == EIO || errno == EINVAL
                   ? error_format("the kernel does not allow 0x%" PRIx64 " in that register", value)
                   : failure(thread, "write the registers of");
    thread->registers_valid = false;
    process_touch(thread->process);
    thread->process->write_count++;
    return NULL;
}

void thread_flush_registers(struct thread *thread)
{
    bool is_written = true;
    if (thread->registers_changed)
        is_written = registers_write(thread->tid, &thread->registers);
    else if (thread->pc_changed)
        is_written = registers_write_pc(thread->tid, &thread->registers);
    thread->registers_changed = thread->pc_changed = false;
    if (!is_written)
        thread_warn(thread, "write the registers of");
}

struct error *thread_float_registers(struct thread *thread, struct float_registers *result)
{
    if (thread->process->kind == PROCESS_CORE)
        return core_float_registers(thread, result);
    struct iovec area = {result, sizeof *result};
    if (ptrace_call(PTRACE_GETREGSET, thread->tid, NT_PRFPREG, (uintptr_t)&area) != 0)
        return failure(thread, "read the registers of");
    return NULL;
}

struct error *thread_set_float_registers(struct thread *thread,
                                         const struct float_registers *registers)
{
    TRY(check_live(thread));
    struct iovec area = {(void *)registers, sizeof *registers};
    if (ptrace_call(PTRACE_SETREGSET, thread->tid, NT_PRFPREG, (uintptr_t)&area) != 0)
        return failure(thread, "write the registers of");
    process_touch(thread->process);
    thread->process->write_count++;
    return NULL;
}
