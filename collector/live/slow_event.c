/* The event `slow`: a call that took too long has just returned. It needs no experiment. */
#include "collector/live/calls.h"
#include "collector/live/live.h"
#include "common/units.h"
#include "debugger/values/format.h"

#include <inttypes.h>

struct slow_watch {
    char *function;
    uint64_t limit_ns;
    struct call_follower *follower;
    ARRAY(struct slow_call) fired; /* the last in each thread */
};

static char *describe_registers(struct thread *thread)
{
    struct buffer text = {0};

    for (unsigned i = 0; i < REGISTER_INTEGER_ARGUMENTS; i++)
        buffer_format(&text, "%s$arg%u = %#" PRIx64, i ? ", " : "", i + 1,
                      thread_register(thread, registers_argument(i)));
    return buffer_take(&text);
}

/* By its return a call has lost its arguments, so every call's are kept. */
static char *describe_arguments(UNUSED void *context, const struct frame *frame)
{
    return frame->source.has_die ? format_arguments(frame) : describe_registers(frame->thread);
}

static void on_call_ended(void *context, const struct timed_call *call, struct thread *thread)
{
    struct handler *handler = context;
    struct slow_watch *watch = handler->state;
    uint64_t wall_ns = moment_wall_ns(&call->start, &call->end);

    if (!thread || wall_ns <= watch->limit_ns)
        return;

    AUTO_FREE char *message = string_format(
        "%s(%s) took %s, of which %s on the CPU", watch->function, call->description ?: "",
        units_format_time(wall_ns).text,
        units_format_time(MIN(moment_cpu_ns(&call->start, &call->end), wall_ns)).text);
    if (!handler_trigger(handler, thread, message))
        return;
    for (size_t i = watch->fired.count; i-- > 0;) {
        pid_t tid = watch->fired.items[i].tid;

        if (tid == call->tid || !process_thread_by_tid(thread->process, tid))
            ARRAY_REMOVE(&watch->fired, i);
    }
    ARRAY_PUSH(&watch->fired, (struct slow_call){call->tid, call->start.time_ns, wall_ns});
}

struct slow_call slow_event_call(const struct handler *handler, pid_t tid)
{
    ARRAY_FOREACH(call, &((const struct slow_watch *)handler->state)->fired) {
        if (call->tid == tid)
            return *call;
    }
    return (struct slow_call){0};
}

static void destroy(struct handler *handler)
{
    struct slow_watch *watch = handler->state;

    call_follower_destroy(watch->follower);
    ARRAY_DEINIT(&watch->fired);
    free(watch->function);
    free(watch);
}

static struct error *create(struct handler *handler, size_t count, char *const *words)
{
    struct live *live = handler->context;
    uint64_t limit_ns;

    TRY(live_parse_time(handler, count ? count - 1 : 0, words + 1, &limit_ns));

    struct slow_watch *watch = handler->state = memory_allocate(sizeof *watch);
    watch->function = string_copy(words[0]);
    watch->limit_ns = limit_ns;

    struct call_plan plan = {.function = watch->function,
                             .context = handler,
                             .describe = describe_arguments,
                             .ended = on_call_ended};
    struct error *error = call_follower_create(&live->stopwatch, &plan, &watch->follower);
    if (error) {
        destroy(handler);
        return error;
    }
    handler->breakpoint = call_follower_breakpoint(watch->follower);
    handler->fires_elsewhere = true;
    return NULL;
}

static void set_enabled(struct handler *handler, bool enabled)
{
    call_follower_set_enabled(((struct slow_watch *)handler->state)->follower, enabled);
}

const struct event_kind slow_event = {
    .name = "slow",
    .usage = "FUNCTION TIME",
    .create = create,
    .set_enabled = set_enabled,
    .destroy = destroy,
};
