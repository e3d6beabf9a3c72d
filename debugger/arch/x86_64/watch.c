#include "debugger/process/watch.h"

#include "debugger/process/process.h"
#include "debugger/process/ptrace.h"

enum { STATUS_REGISTER = 6, CONTROL_REGISTER = 7 };

static size_t register_offset(int number)
{
    return offsetof(struct user, u_debugreg) + (size_t)number * sizeof(uint64_t);
}

static bool write_register(pid_t tid, int number, uint64_t value)
{
    return ptrace_call(PTRACE_POKEUSER, tid, register_offset(number), value) == 0;
}

static uint64_t control_bits(const struct watch_slot *slot, int number)
{
    static const uint64_t length_code[] = {[1] = 0, [2] = 1, [4] = 3, [8] = 2};
    uint64_t condition = (slot->reads ? 3 : 1) | length_code[slot->size] << 2;
    return UINT64_C(1) << 2 * number | condition << (16 + 4 * number);
}

bool watch_write_registers(pid_t tid, const struct watch_slot slots[WATCH_SLOTS])
{
    /* The kernel checks each address against the length that is set at that moment. */
    bool accepted = write_register(tid, CONTROL_REGISTER, 0);
    uint64_t control = 0;
    for (int number = 0; accepted && number < WATCH_SLOTS; number++) {
        if (!slots[number].size)
            continue;
        control |= control_bits(&slots[number], number);
        accepted = write_register(tid, number, 0) &&
                   write_register(tid, CONTROL_REGISTER, control) &&
                   write_register(tid, number, slots[number].address);
    }
    return accepted;
}

unsigned watch_take_hits(struct thread *thread)
{
    size_t offset = register_offset(STATUS_REGISTER);
    long status = ptrace_or_warn(thread->process, PTRACE_PEEKUSER, thread->tid, offset, 0);
    ptrace_or_warn(thread->process, PTRACE_POKEUSER, thread->tid, offset, 0);
    return status == -1 ? 0 : (unsigned)status & ((1U << WATCH_SLOTS) - 1);
}
