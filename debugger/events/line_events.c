/* Events at every line: `step`, `next` and `cond`. While there is a handler for one, the debugger
 * steps in place of running: from main on, or with `-in` only while that function is active. */
#include "debugger/events/breakpoint.h"
#include "debugger/events/condition.h"
#include "debugger/events/hooks.h"

static bool wants_lines(const struct handler *handler, struct thread *thread)
{
    return handler->fires_at_each_line && handler->enabled && handler_covers(handler, thread);
}

bool line_events_wanted(const struct debugger *debugger, struct thread *thread, bool *enters_calls)
{
    bool wanted = *enters_calls = false;
    ARRAY_FOREACH(handler, &debugger->handlers) {
        if (wants_lines(*handler, thread)) {
            wanted = true;
            *enters_calls |= strcmp((*handler)->kind->name, "next") != 0;
        }
    }
    return wanted;
}

void line_events_dispatch(struct debugger *debugger, struct thread *thread, unsigned hidden)
{
    struct handler *handler;
    for (int id = 0; (handler = handler_after(debugger, id));) {
        id = handler->id;
        if (handler->fires_at_each_line && handler_accepts(handler, thread, hidden))
            handler_fire(handler,
                         (struct report){.thread = thread, .hidden_inline_frames = hidden});
    }
}

static void on_first_line(void *data, struct thread *thread)
{
    struct handler *handler = data;
    struct debugger *debugger = handler->debugger;
    if (debugger->step || call_in_thread(debugger, thread))
        return;
    unsigned hidden =
        breakpoint_location_at(handler->breakpoint, thread_register(thread, REGISTER_PC))
            ->hidden_inline_frames;
    line_events_dispatch(debugger, thread, hidden);
    step_automatically(debugger, thread, hidden);
}

static struct error *create_step(struct handler *handler, size_t count, UNUSED char *const *words)
{
    if (count)
        return handler_usage_error(handler);
    handler->fires_at_each_line = handler->fires_elsewhere = true;
    struct place start = {.kind = PLACE_FUNCTION,
                          .name = handler->within ? handler->within : "main"};
    return breakpoint_create(handler->debugger, &start, on_first_line, handler,
                             &handler->breakpoint);
}

/* `cond E` is `step -if E`. */
static struct error *create_cond(struct handler *handler, size_t count, char *const *words)
{
    if (!count || handler->condition)
        return handler_usage_error(handler);
    TRY(condition_create(handler->arguments, &handler->condition));
    handler->arguments[0] = '\0';
    handler->kind = &line_events[0];
    return create_step(handler, 0, words);
}

const struct event_kind line_events[] = {
    {"step", "", create_step, place_events_set_enabled, place_events_destroy},
    {"next", "", create_step, place_events_set_enabled, place_events_destroy},
    {"cond", "CONDITION", create_cond, place_events_set_enabled, place_events_destroy},
    {0},
};
