/* Events at every line. While there is a handler for one, the debugger steps in place of running:
 * from main on, or with `within` only while that function is active. */
#include "debugger/control/breakpoint.h"
#include "debugger/control/observer.h"
#include "debugger/control/step.h"
#include "debugger/events/handler.h"

static enum line_interest wants_lines(void *data, struct thread *thread)
{
    const struct handler *handler = data;
    if (!handler_is_enabled(handler) || !handler_covers(handler, thread))
        return LINES_UNWANTED;
    return strcmp(handler->kind->name, "next") == 0 ? LINES_OF_FRAME : LINES_OF_CALLEES;
}

static void on_line(void *handler, struct thread *thread, unsigned unentered)
{
    if (handler_accepts(handler, thread, unentered))
        handler_fire(handler, (struct pending_stop){thread, .unentered_inlines = unentered});
}

static void on_first_line(void *data, struct thread *thread)
{
    const struct handler *handler = data;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    step_from_line(handler->debugger, thread,
                   breakpoint_location_at(handler->breakpoint, pc)->unentered_inlines);
}

static struct error *create(struct handler *handler)
{
    handler->fires_at_each_line = handler->fires_elsewhere = true;
    struct place start = {.kind = PLACE_FUNCTION, .name = handler->request.within ?: "main"};
    return breakpoint_create(handler->debugger, &start, on_first_line, handler,
                             &handler->breakpoint);
}

static const struct observer observer = {.wants_lines = wants_lines, .line_reached = on_line};

/* `step` enters calls and `next` does not. They take no arguments, and have no fields. */
const struct event_kind line_events[] = {
    {"step", .create = create, .observer = &observer},
    {"next", .create = create, .observer = &observer},
    {0},
};
