/* `collector ktrace`: tracepoints for an experiment's timeline. */
#include "collector/sources/kernel/kernel_reader.h"
#include "collector/sources/kernel/tracepoints.h"
#include "common/clock.h"
#include "common/units.h"

struct ktrace {
    struct kernel_reader *reader;
    string_array names;
    struct tracepoints tracepoints;
};

static void declare(void *context, const struct tracepoint *tracepoint)
{
    struct ktrace *ktrace = context;
    STREAM_WRITE(kernel_reader_stream(ktrace->reader), tracepoint, clock_now_ns(),
                 .id = tracepoint->id, .group = tracepoint->group, .name = tracepoint->name,
                 .format = tracepoint->format.bytes, .format_size = tracepoint->format.size);
}

static void write_hit(void *context, const struct tracepoint_hit *hit)
{
    struct kernel_reader *reader = ((struct ktrace *)context)->reader;
    if (reader->paused)
        return;
    const struct task_thread *thread = tasks_find_thread(&reader->tasks, hit->tid);
    struct stream *stream =
        thread ? tasks_stream(&reader->tasks, thread) : kernel_reader_stream(reader);
    STREAM_WRITE(stream, tracepoint_hit, hit->time_ns, .id = hit->tracepoint->id,
                 .cpu = (uint64_t)hit->cpu, .data = hit->data, .data_size = hit->size);
}

static const char *thread_name(void *context, pid_t tid)
{
    const struct ktrace *ktrace = context;
    const struct task_thread *thread = tasks_find_thread(&ktrace->reader->tasks, tid);
    return thread ? thread->name : "";
}

static struct error *plan(struct data_source *source)
{
    struct kernel_reader *reader = source->kernel;
    struct ktrace *ktrace = source->state;
    kernel_needs_lane(&reader->needs, RING_LANE_EVENTS, 8 * MEGABYTE);
    reader->needs.rings_are_essential = true;
    for (size_t i = 0; i < reader->settings->ktrace_count; i++)
        TRY(tracepoints_expand(reader->settings->ktrace[i], false, &ktrace->names));
    ARRAY_FOREACH(name, &ktrace->names)
        if (strcmp(*name, TRACEPOINT_SWITCH) != 0)
            return kernel_event_check(*name); /* the others need the same rights */
    return NULL;
}

static struct error *start(struct data_source *source)
{
    struct kernel_reader *reader = source->kernel;
    struct ktrace *ktrace = source->state;
    ktrace->reader = reader;
    ktrace->tracepoints = (struct tracepoints){
        .rings = reader->rings, .consumer = {declare, write_hit, thread_name, ktrace}};
    ARRAY_FOREACH(name, &ktrace->names)
        TRY(tracepoints_add(&ktrace->tracepoints, *name));
    return NULL;
}

static void set_state(void *state, bool paused UNUSED, bool stopped UNUSED)
{
    struct ktrace *ktrace = state;
    tracepoints_enable(&ktrace->tracepoints,
                       kernel_reader_listens(ktrace->reader) && !ktrace->reader->stopped);
}

static void stop(void *state)
{
    string_array_deinit(&((struct ktrace *)state)->names);
    tracepoints_deinit(&((struct ktrace *)state)->tracepoints);
}

const struct data_source_type ktrace_source = {.kinds = DATA_TRACEPOINTS,
                                               .state_size = sizeof(struct ktrace),
                                               .plan = plan,
                                               .start = start,
                                               .set_state = set_state,
                                               .stop = stop};
