#include "libcollector/triggers.h"

LIBRARY_EXPORT void cdbx_collector_trigger(enum control_trigger trigger, uint64_t bytes,
                                           void *block)
{
    __asm__ volatile("" : : "r"(trigger), "r"(bytes), "r"(block) : "memory");
}

void triggers_fire(void *block, size_t size)
{
    struct control_triggers *triggers = &library.control.triggers;
    if (!library_is_debugged() || !library_is_recording())
        return;
    if (triggers_want_size(size))
        cdbx_collector_trigger(CONTROL_TRIGGER_ALLOCATION, size, block);
    int64_t limit = (int64_t)triggers->heap_bytes, live_bytes = triggers->live_bytes;
    int64_t floor = (int64_t)triggers->heap_floor_bytes;
    if (limit && (live_bytes > limit || (floor && library_thread->live_bytes_before <= floor)))
        cdbx_collector_trigger(CONTROL_TRIGGER_HEAP_SIZE, (uint64_t)live_bytes, block);
}
