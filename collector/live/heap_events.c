/* The events `heapsize` and `alloc`. The library compares each allocation with the limits in its
 * process, and calls a function that has a breakpoint only when one is reached. */
#include "collector/live/debugging_state.h"
#include "collector/live/live.h"
#include "common/clock.h"
#include "common/format/control_block.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"

struct heap_limit {
    uint64_t bytes;
    /* For heapsize, which fires again only after the heap has come back down: the time at which it
     * fired, by the ID of each process that is still above the limit. */
    struct table passed_ns;
};

#define FOREACH_ENABLED(handler, live, wanted_kind)                                                \
    ARRAY_FOREACH(each_event, &(live)->traced_events)                                              \
        for (struct handler *handler = each_event->handler;                                        \
             handler && handler_is_enabled(handler) && handler->kind == (wanted_kind);             \
             handler = NULL)

static struct heap_limit *limit_of(const struct handler *handler)
{
    return handler->state;
}

static uint64_t current_key(const struct live *live)
{
    return (uint64_t)debugger_process(live->debugger)->pid;
}

static void write_limits(const struct live *live, struct control_triggers *triggers)
{
    uint64_t allocation = 0, ceiling = 0, floor = 0;

    FOREACH_ENABLED(handler, live, &alloc_event)
        allocation = MIN(allocation ?: UINT64_MAX, limit_of(handler)->bytes);
    FOREACH_ENABLED(handler, live, &heapsize_event) {
        const struct heap_limit *limit = limit_of(handler);
        bool is_passed = table_find(&limit->passed_ns, current_key(live));

        ceiling = MIN(ceiling ?: INT64_MAX, is_passed ? INT64_MAX : limit->bytes);
        if (is_passed)
            floor = MAX(floor, limit->bytes);
    }
    triggers->allocation_bytes = allocation;
    triggers->heap_bytes = ceiling ?: triggers->heap_bytes ? INT64_MAX : 0;
    triggers->heap_floor_bytes = floor;
}

struct heap_reading {
    double bytes; /* of the blocks and traced mappings that are not released */
    struct block
        block; /* The caller sets its address. Its size and time stay 0 if it is not live. */
};

static void add_block(void *context, const struct block *block, UNUSED bool is_mapping,
                      double scale)
{
    struct heap_reading *reading = context;

    reading->bytes += (double)block->size * scale;
    if (block->address == reading->block.address)
        reading->block = *block;
}

/* The library only estimates the live heap; this replaces its figure with the exact one, and
 * returns that. */
static uint64_t correct_live_bytes(struct live *live, struct control_triggers *triggers,
                                   struct heap_reading *reading, bool *is_view_current)
{
    struct error *error = *is_view_current ? NULL : live_update_view(live);

    *is_view_current = !error;
    if (error) {
        debugger_warn(live->debugger, error_prefix(error, "heapsize goes by an estimate"));
    } else {
        uint32_t process = analysis_find_process(live->view.analysis, live_current_pid(live));

        if (process != ANY_PROCESS)
            analysis_each_block(live->view.analysis, process, add_block, reading);
        triggers->live_bytes = (int64_t)reading->bytes;
        triggers->unsized_bytes = 0;
    }
    triggers->corrections++;
    return MAX(triggers->live_bytes, 0);
}

/* Threads that allocate together all reach the trigger. A size from before the handler last fired
 * must not rearm it. */
static void note_heap_size(const struct live *live, uint64_t bytes, uint64_t time_ns)
{
    FOREACH_ENABLED(handler, live, &heapsize_event) {
        struct heap_limit *limit = limit_of(handler);
        const uint64_t *passed_ns = table_find(&limit->passed_ns, current_key(live));

        if (passed_ns && bytes <= limit->bytes && time_ns > *passed_ns)
            table_remove(&limit->passed_ns, current_key(live), NULL);
    }
}

static void check_heap_size(struct live *live, pid_t tid, uint64_t block)
{
    debugger_hold(live->debugger);

    struct thread *thread = process_thread_by_tid(debugger_process(live->debugger), tid);
    struct debugging_state state;
    if (!thread || !live_recording_with(live, DATA_HEAP) ||
        !debugging_state_read(thread->process, &state))
        return;

    struct control_triggers *triggers = &state.wanted.triggers;
    struct heap_reading reading = {.block.address = block};
    uint64_t bytes = correct_live_bytes(live, triggers, &reading, &(bool){false});
    note_heap_size(live, bytes - MIN(reading.block.size, bytes), reading.block.time_ns);
    FOREACH_ENABLED(handler, live, &heapsize_event) {
        struct heap_limit *limit = limit_of(handler);

        if (table_find(&limit->passed_ns, current_key(live)) || bytes <= limit->bytes)
            continue;

        *table_insert(&limit->passed_ns, current_key(live)) = clock_now_ns();
        handler_trigger(handler, thread,
                        &(struct stop_cause){.is_inside_library = true,
                                             .fields = {CAUSE_NUMBER("limit_bytes", limit->bytes),
                                                        CAUSE_NUMBER("live_bytes", bytes)}});
    }
    write_limits(live, triggers);
    debugging_state_write(debugger_process(live->debugger), &state);
}

static void check_allocation(const struct live *live, struct thread *thread, uint64_t bytes,
                             uint64_t block)
{
    struct stop_cause cause = {
        .is_inside_library = true,
        .fields = {CAUSE_NUMBER("bytes", bytes), CAUSE_ADDRESS("address", block)}};

    FOREACH_ENABLED(handler, live, &alloc_event) {
        if (bytes >= limit_of(handler)->bytes)
            handler_trigger(handler, thread, &cause);
    }
}

static void on_trigger(void *data, struct thread *thread)
{
    struct live *live = data;
    struct recording *recording = live_recording_with(live, DATA_HEAP);
    uint32_t kind = thread_register(thread, registers_argument(0));
    uint64_t bytes = thread_register(thread, registers_argument(1));
    uint64_t block = thread_register(thread, registers_argument(2));

    if (recording && kind == CONTROL_TRIGGER_ALLOCATION)
        check_allocation(live, thread, bytes, block);
    else if (recording)
        check_heap_size(live, thread->tid, block);
}

/* By address, since a search by name would open the debug information of every library. */
static void plant_trigger(struct live *live)
{
    struct place place = {.kind = PLACE_ADDRESS};
    const struct module *module = debugging_state_find_export(
        debugger_process(live->debugger), CONTROL_TRIGGER_SYMBOL, &place.address);

    if (!module)
        return;
    place.name = module->name;
    debugger_warn(live->debugger,
                  breakpoint_create(live->debugger, &place, on_trigger, live, &live->heap_trigger));
}

void heap_events_forget_process(struct live *live, const struct process *process)
{
    ARRAY_FOREACH(event, &live->traced_events)
        if (event->handler->kind == &heapsize_event)
            table_remove(&limit_of(event->handler)->passed_ns, (uint64_t)process->pid, NULL);
}

void heap_events_start_process(struct live *live, struct control_triggers *triggers)
{
    heap_events_forget_process(live, debugger_process(live->debugger));
    triggers->live_bytes = triggers->unsized_bytes = 0;
    triggers->corrections++;
    if (live_recording_with(live, DATA_HEAP))
        write_limits(live, triggers);
}

/* The library's count stays good while its limits do, so most resumptions read no events. */
void heap_events_arm(struct live *live, struct control_triggers *triggers, bool *is_view_current)
{
    uint64_t old_limit = triggers->heap_bytes, old_floor = triggers->heap_floor_bytes;
    bool watches_size = false;

    if (!live_recording_with(live, DATA_HEAP))
        return;
    FOREACH_ENABLED(handler, live, &heapsize_event)
        watches_size = true;
    write_limits(live, triggers);
    if (watches_size &&
        (triggers->heap_bytes != old_limit || old_floor || triggers->heap_floor_bytes)) {
        uint64_t bytes =
            correct_live_bytes(live, triggers, &(struct heap_reading){0}, is_view_current);

        note_heap_size(live, bytes, clock_now_ns());
        write_limits(live, triggers);
    }
    if (!live->heap_trigger && (triggers->allocation_bytes || triggers->heap_bytes))
        plant_trigger(live);
}

static struct error *create(struct handler *handler)
{
    struct heap_limit limit = {.bytes = handler->request.event.bytes};

    handler->state = memory_copy(&limit, sizeof limit);
    return live_add_traced_event(handler, DATA_HEAP);
}

static void destroy(struct handler *handler)
{
    live_remove_traced_event(handler);
    table_deinit(&limit_of(handler)->passed_ns);
}

/* Both take `bytes`. The cause of `heapsize` has limit_bytes and live_bytes, and that of `alloc`
 * has bytes and address. */
const struct event_kind heapsize_event = {"heapsize", EVENT_NEEDS_BYTES, create,
                                          .destroy = destroy};
const struct event_kind alloc_event = {"alloc", EVENT_NEEDS_BYTES, create, .destroy = destroy};
