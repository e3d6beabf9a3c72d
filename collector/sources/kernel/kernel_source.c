/* Makes the kernel reader one data source of a recording. */
#include "collector/sources/kernel/kernel_reader.h"

static struct error *plan(struct data_source *source)
{
    struct kernel_reader *reader = source->state;
    reader->recording = source->recording;
    TRY(kernel_reader_plan(reader, &source->recording->settings));
    source->is_idle = true;
    DATA_SOURCES_FOREACH(each, &reader->sources, start)
        source->is_idle = false;
    return NULL;
}

static struct error *start(struct data_source *source)
{
    struct recording *recording = source->recording;
    const struct recording_target *target = &recording->target;
    struct kernel_reader_request request = {
        .starts_paused = recording->plan.starts_paused,
        .target = {.pid = target->pid,
                   .from_exec = target->arguments != NULL,
                   .follow = recording->settings.follow},
        .events = recording->events,
        .founder = recording->founder,
        .control = recording->library ? recording->control : NULL,
    };
    return kernel_reader_start(source->state, &request, recording->loop);
}

static void set_state(void *state, bool paused, bool stopped)
{
    struct kernel_reader *reader = state;
    kernel_reader_drain(reader);
    if (stopped != reader->stopped) { /* A stop or its end does not change `paused`. */
        paused = reader->paused;
    } else if (recording_is_terminated(reader->recording)) {
        reader->pauses_itself = false;
        paused = true;
    } else if (reader->pauses_itself) { /* `paused` may be out of date already. */
        paused = recording_is_paused(reader->recording) || events_halted(reader->request.events);
    }
    kernel_reader_set_state(reader, paused, stopped);
}

/* A ring polls as readable only once, and the outer loop's poll may have consumed that. */
static void service(void *state)
{
    kernel_reader_drain(state);
}

static void flush(void *state)
{
    kernel_reader_flush(state);
}

static void write_totals(void *state, uint64_t time_ns)
{
    DATA_SOURCES_CALL(&((struct kernel_reader *)state)->sources, write_totals, time_ns);
}

static void stop(void *state)
{
    kernel_reader_deinit(state);
}

static const struct data_source_type kernel_source = {
    .state_size = sizeof(struct kernel_reader),
    .plan = plan,
    .start = start,
    .set_state = set_state,
    .service = service,
    .flush = flush,
    .write_totals = write_totals,
    .stop = stop,
};
REGISTRY_ADD(recording_sources, kernel_source);
