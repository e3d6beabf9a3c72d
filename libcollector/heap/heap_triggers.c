#include "libcollector/heap/heap_triggers.h"

enum {
    LARGEST_CREDIT = 256 * 1024,
    CREDITS_PER_ROOM = 256, /* this many threads can hold credit without reaching the limit */
};

LIBRARY_EXPORT void cdbx_collector_trigger(enum control_trigger trigger, uint64_t bytes,
                                           void *block)
{
    __asm__ volatile("" : : "r"(trigger), "r"(bytes), "r"(block) : "memory");
}

/* No credit is taken while a floor is set: it makes the count too high, which would hide a dip. */
void triggers_renew_credit(struct library_thread *thread, int64_t change)
{
    struct control_triggers *triggers = &library_debugging.triggers;
    struct heap_credit *credit = &heap_of(thread)->credit;
    int64_t limit = (int64_t)triggers->heap_bytes, floor = (int64_t)triggers->heap_floor_bytes;
    int64_t room = limit - MAX(triggers->live_bytes + change, 0);
    int64_t fresh = floor || room < 0 ? 0 : MIN(room / CREDITS_PER_ROOM, LARGEST_CREDIT);
    uint32_t corrections = triggers->corrections;
    int64_t unused = credit->corrections == corrections ? (int64_t)credit->bytes : 0;
    int64_t added = change + fresh - unused;
    int64_t before = atomic_fetch_add_explicit(&triggers->live_bytes, added, memory_order_relaxed);
    bool was_at_floor = floor && before - triggers->unsized_bytes <= floor;
    *credit = (struct heap_credit){
        .bytes = (uint64_t)fresh,
        .bound_bytes = 2 * (uint64_t)fresh,
        .corrections = corrections,
        .has_reached_limit = change > 0 && (before + added > limit || was_at_floor),
    };
}

void triggers_fire(void *block, size_t size)
{
    bool has_reached_limit = heap_of(library_thread)->credit.has_reached_limit;
    heap_of(library_thread)->credit.has_reached_limit = false;
    if (!library_is_debugged() || !library_is_recording())
        return;
    if (triggers_want_size(size))
        cdbx_collector_trigger(CONTROL_TRIGGER_ALLOCATION, size, block);
    if (has_reached_limit)
        cdbx_collector_trigger(CONTROL_TRIGGER_HEAP_SIZE, size, block);
}
