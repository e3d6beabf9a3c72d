#include "debugger/events/watch_cover.h"

#include "debugger/process/soft_watch.h"

void watch_cover_release(struct watch_cover *cover, struct process *process)
{
    if (cover->slots)
        watch_release(process, cover->slots);
    ARRAY_FOREACH(range, &cover->soft)
        soft_watch_remove(process, *range);
    ARRAY_DEINIT(&cover->ranges);
    ARRAY_DEINIT(&cover->soft);
    cover->slots = cover->first_slots = 0;
}

static bool are_same(const memory_range_array *left, const memory_range_array *right)
{
    for (size_t index = 0; left->count == right->count && index < left->count; index++)
        if (left->items[index].address != right->items[index].address ||
            left->items[index].size != right->items[index].size)
            return false;
    return left->count == right->count;
}

void watch_cover_set(struct watch_cover *cover, struct debugger *debugger,
                     memory_range_array *wanted, bool uses_registers)
{
    struct process *process = debugger_process(debugger);
    if (are_same(&cover->ranges, wanted)) {
        ARRAY_DEINIT(wanted);
        return;
    }
    debugger_hold(debugger);
    watch_cover_release(cover, process);
    cover->ranges = *wanted;
    *wanted = (memory_range_array){0};
    ARRAY_FOREACH(range, &cover->ranges) {
        unsigned slots = 0;
        if (!uses_registers || range->size > (uint64_t)WATCH_SLOTS * WATCH_SLOT_BYTES ||
            error_occurred(
                watch_acquire(process, range->address, range->size, range->reads, &slots)))
            soft_watch_add(process, *ARRAY_PUSH(&cover->soft, *range));
        cover->slots |= slots;
        if (range == cover->ranges.items)
            cover->first_slots = slots;
    }
}

const struct memory_range *watch_cover_access(const struct thread *thread, unsigned slots,
                                              const struct memory_range *range)
{
    const struct memory_range *found = NULL;
    for (unsigned index = 0; slots & WATCH_STEPPED && index < thread->soft.access_count; index++) {
        const struct memory_range *access = &thread->soft.accesses[index];
        if ((access->writes || (range->reads && !found)) &&
            memory_range_overlaps(range, access->address, access->size))
            found = access;
    }
    return found;
}

bool watch_cover_is_hit(const struct watch_cover *cover, const struct thread *thread,
                        unsigned slots)
{
    ARRAY_FOREACH(range, &cover->soft)
        if (watch_cover_access(thread, slots, range))
            return true;
    return cover->slots & slots;
}

bool watch_cover_has_waiting_hit(const struct watch_cover *cover, const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        const struct thread *thread = process->threads[index];
        if (!thread_is_running(thread) && thread->pending.event.kind == WAIT_TRAP &&
            watch_cover_is_hit(cover, thread, thread->pending.event.watches))
            return true;
    }
    return false;
}
