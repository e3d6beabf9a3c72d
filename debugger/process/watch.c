#include "debugger/process/watch.h"

#include "common/log.h"
#include "debugger/process/process.h"
#include "debugger/process/ptrace.h"

#include <errno.h>
#include <inttypes.h>

/* Returns false, with errno, if the kernel refuses. */
static bool write_slots(struct thread *thread)
{
    const struct watches *watches = &thread->process->watches;
    thread->watch_generation = watches->generation;
    return watch_write_registers(thread->tid, watches->slots) || errno == ESRCH;
}

void watch_load(struct thread *thread)
{
    if (thread->watch_generation != thread->process->watches.generation && !write_slots(thread))
        thread_warn(thread, "set the watchpoints of");
}

void watch_unload(struct thread *thread)
{
    static const struct watch_slot none[WATCH_SLOTS];
    if (thread->watch_generation && !watch_write_registers(thread->tid, none))
        thread_warn(thread, "remove the watchpoints of");
    thread->watch_generation = 0;
}

void watch_release(struct process *process, unsigned mask)
{
    for (int number = 0; number < WATCH_SLOTS; number++) {
        struct watch_slot *slot = &process->watches.slots[number];
        if (!(mask & 1U << number) || !slot->size)
            continue;
        log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "watchpoint removed from 0x%" PRIx64,
                    slot->address);
        slot->size = 0;
    }
    process->watches.generation++;
}

/* Each slot takes an aligned piece whose size is a power of two. Returns the bytes left over. */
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
        log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "watchpoint set on %u bytes at 0x%" PRIx64, piece,
                    address);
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
        watchdog_note_watchpoint(process);
    if (fill_slots(&process->watches, address, size, reads, &taken))
        error = error_format("cannot watch %" PRIu64 " bytes at 0x%" PRIx64 ": the processor "
                             "watches %d aligned pieces of up to %d bytes in all; watch a smaller "
                             "part, or delete another watchpoint",
                             size, address, WATCH_SLOTS, WATCH_SLOT_BYTES);
    for (size_t index = 0; !error && index < process->thread_count; index++) {
        if (!write_slots(process->threads[index]))
            error = error_system(errno, "the kernel refuses a watchpoint at 0x%" PRIx64, address);
        watch_unload(process->threads[index]); /* until it resumes */
    }
    if (error)
        watch_release(process, taken);
    else
        *mask = taken;
    return error;
}
