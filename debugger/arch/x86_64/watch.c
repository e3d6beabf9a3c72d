#include "debugger/process/watch.h"

#include "debugger/process/process.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ptrace.h>

enum { STATUS_REGISTER = 6, CONTROL_REGISTER = 7 };

static size_t register_offset(int number)
{
    return offsetof(struct user, u_debugreg) + (size_t)number * sizeof(uint64_t);
}

static bool write_register(const struct thread *thread, int number, uint64_t value)
{
    return ptrace(PTRACE_POKEUSER, thread->tid, register_offset(number), value) == 0 ||
           errno == ESRCH;
}

static uint64_t control_bits(const struct watch_slot *slot, int number)
{
    static const uint64_t length_code[] = {[1] = 0, [2] = 1, [4] = 3, [8] = 2};
    uint64_t condition = (slot->reads ? 3 : 1) | length_code[slot->size] << 2;
    return UINT64_C(1) << 2 * number | condition << (16 + 4 * number);
}

bool watch_load(struct thread *thread)
{
    const struct watches *watches = &thread->process->watches;
    if (thread->watch_generation == watches->generation)
        return true;
    thread->watch_generation = watches->generation;
    /* The kernel checks each address against the length that is set at that moment. */
    bool accepted = write_register(thread, CONTROL_REGISTER, 0);
    uint64_t control = 0;
    for (int number = 0; number < WATCH_SLOTS; number++) {
        const struct watch_slot *slot = &watches->slots[number];
        if (!slot->size)
            continue;
        accepted = accepted && write_register(thread, number, 0) &&
                   write_register(thread, CONTROL_REGISTER, control | control_bits(slot, number)) &&
                   write_register(thread, number, slot->address);
        control |= control_bits(slot, number);
    }
    return accepted;
}

void watch_unload(struct thread *thread)
{
    if (thread->watch_generation)
        write_register(thread, CONTROL_REGISTER, 0);
    thread->watch_generation = 0;
}

void watch_release(struct process *process, unsigned mask)
{
    for (int number = 0; number < WATCH_SLOTS; number++)
        if (mask & 1U << number)
            process->watches.slots[number].size = 0;
    process->watches.generation++;
}

/* Each slot takes an aligned piece of 1, 2, 4 or 8 bytes. Returns the bytes left uncovered. */
static uint64_t fill_slots(struct watches *watches, uint64_t address, uint64_t size, bool reads,
                           unsigned *mask)
{
    for (int number = 0; number < WATCH_SLOTS && size; number++) {
        if (watches->slots[number].size)
            continue;
        unsigned piece = WATCH_SLOT_BYTES;
        while (piece > size || address % piece)
            piece /= 2;
        watches->slots[number] = (struct watch_slot){address, piece, reads};
        *mask |= 1U << number;
        address += piece;
        size -= piece;
    }
    watches->generation++;
    return size;
}

struct error *watch_acquire(struct process *process, uint64_t address, uint64_t size, bool reads,
                            unsigned *mask)
{
    unsigned taken = 0;
    struct error *error = NULL;
    if (!process->watches.generation)
        watchdog_note_watchpoint(&process->watchdog);
    if (fill_slots(&process->watches, address, size, reads, &taken))
        error = error_format("cannot watch %" PRIu64 " bytes at 0x%" PRIx64 ": the processor "
                             "watches %d aligned pieces of up to %d bytes in all; watch a smaller "
                             "part, or delete another watchpoint",
                             size, address, WATCH_SLOTS, WATCH_SLOT_BYTES);
    for (size_t index = 0; !error && index < process->thread_count; index++) {
        if (!watch_load(process->threads[index]))
            error = error_system(errno, "the kernel refuses a watchpoint at 0x%" PRIx64, address);
        watch_unload(process->threads[index]); /* until it resumes */
    }
    if (error)
        watch_release(process, taken);
    else
        *mask = taken;
    return error;
}

unsigned watch_hits(struct thread *thread)
{
    if (!thread->watch_generation)
        return 0;
    long status = ptrace(PTRACE_PEEKUSER, thread->tid, register_offset(STATUS_REGISTER), NULL);
    write_register(thread, STATUS_REGISTER, 0);
    return status == -1 ? 0 : (unsigned)status & ((1U << WATCH_SLOTS) - 1);
}
