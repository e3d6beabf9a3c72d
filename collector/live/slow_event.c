/* The event `slow`: a call that took too long has just returned. It needs no experiment. */
#include "collector/live/call_probe.h"
#include "debugger/values/format.h"

#include <inttypes.h>

static char *describe_registers(struct thread *thread)
{
    struct buffer text = {0};

    for (unsigned i = 0; i < REGISTER_INTEGER_ARGUMENTS; i++)
        buffer_format(&text, "%s$arg%u = %#" PRIx64, i ? ", " : "", i + 1,
                      thread_register(thread, registers_argument(i)));
    return buffer_take(&text);
}

/* The arguments are gone by the time of the return, so they are described at the start of every
 * call. */
static char *describe_arguments(UNUSED void *context, const struct frame *frame)
{
    return frame->source.has_die ? format_arguments(frame) : describe_registers(frame->thread);
}

static void on_call_ended(void *context, const struct timed_call *call, struct thread *thread)
{
    struct handler *handler = context;
    const struct event_request *event = &handler->request.event;
    uint64_t wall_ns = moment_wall_ns(&call->start, &call->end);

    if (!thread || wall_ns <= event->time_ns)
        return;
    handler_trigger(
        handler, thread,
        &(struct stop_cause){
            .is_inside_library = true,
            .fields = {
                CAUSE_TEXT("function", event->name), CAUSE_TEXT("arguments", call->description),
                CAUSE_NUMBER("start_ns", call->start.time_ns), CAUSE_NUMBER("wall_ns", wall_ns),
                CAUSE_NUMBER("cpu_ns", MIN(moment_cpu_ns(&call->start, &call->end), wall_ns))}});
}

static struct handler_means find_means(const struct handler *handler)
{
    const char *obstacle = call_probe_obstacle(handler->state);
    if (!handler_is_enabled(handler))
        return (struct handler_means){0};
    return (struct handler_means){!obstacle, obstacle != NULL, .reason = obstacle};
}

static struct error *create(struct handler *handler)
{
    struct live *live = handler->context;
    struct call_probe *probe = handler->state = memory_allocate(sizeof *probe);
    struct call_plan plan = {.function = handler->request.event.name,
                             .context = handler,
                             .describe = describe_arguments,
                             .ended = on_call_ended};

    TRY(call_probe_init(probe, live, &plan,
                        &(struct probed_span){.request.function = plan.function,
                                              .is_watched = true,
                                              .slow_ns = handler->request.event.time_ns}));
    call_probe_set_enabled(probe, true);
    handler->breakpoint = call_follower_breakpoint(probe->follower);
    handler->fires_elsewhere = true;
    handler->find_means = find_means;
    return NULL;
}

static void set_enabled(struct handler *handler, bool enabled)
{
    call_probe_set_enabled(handler->state, enabled);
}

static void destroy(struct handler *handler)
{
    handler->breakpoint = NULL; /* It is the follower's. */
    if (handler->state)
        call_probe_deinit(handler->state);
}

/* It takes `name` and `time_ns`. Its cause has function, arguments, start_ns, wall_ns and cpu_ns.
 */
const struct event_kind slow_event = {"slow", EVENT_NEEDS_NAME, create, set_enabled, destroy, NULL};
