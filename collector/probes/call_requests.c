#include "collector/probes/call_requests.h"

#include "collector/probes/call_harvest.h"
#include "collector/probes/probe_server.h"
#include "common/clock.h"

struct calls_source {
    struct recording *recording;
    struct call_requests requests;
    struct call_harvest harvest;
};

static const struct data_source_type calls_source;

static struct calls_source *source_of(const struct recording *recording)
{
    return data_sources_find(&recording->sources, &calls_source);
}

struct call_requests *call_requests_of(const struct recording *recording)
{
    return &source_of(recording)->requests;
}

static struct probed_span *add_span(struct call_requests *requests, const struct probed_span *span)
{
    for (size_t slot = 0; slot < SPAN_SLOTS; slot++) {
        struct probed_span *added = &requests->spans[slot];
        uint8_t serial = added->serial % UINT8_MAX + 1;
        if (added->request.function)
            continue;
        *added = *span;
        added->request = span_request_copy(&span->request);
        added->slot = (uint8_t)slot;
        added->serial = serial;
        return added;
    }
    return NULL;
}

static void publish_span(struct recording *recording, const struct probed_span *span)
{
    struct control_calls *calls = &recording->control->calls;
    STREAM_WRITE(recording_stream(recording), span_name, clock_now_ns(), .slot = span->slot,
                 .name = span->request.function);
    calls->spans_seen &= ~(UINT64_C(1) << span->slot);
    calls->span_serials[span->slot] = span->serial;
}

struct probed_span *call_requests_add_span(struct recording *recording,
                                           const struct probed_span *span)
{
    probe_server_lock(recording);
    struct probed_span *added = add_span(call_requests_of(recording), span);
    probe_server_unlock(recording);
    if (added)
        publish_span(recording, added);
    return added;
}

static void free_span(struct probed_span *span)
{
    span_request_deinit(&span->request);
    free(TAKE(span->refusal));
}

void call_requests_remove_span(struct recording *recording, struct probed_span *span)
{
    call_harvest_write_open(&source_of(recording)->harvest, UINT64_C(1) << span->slot);
    recording->control->calls.span_serials[span->slot] = 0;
    probe_server_lock(recording);
    free_span(span);
    probe_server_unlock(recording);
}

bool call_requests_has_seen(const struct recording *recording, const struct probed_span *span)
{
    return recording->control->calls.spans_seen >> span->slot & 1;
}

void call_requests_write_open(struct recording *recording)
{
    call_harvest_write_open(&source_of(recording)->harvest, UINT64_MAX);
}

static void plan_object(struct probe_object *object)
{
    struct call_requests *requests = call_requests_of(object->recording);
    if (object->is_loader)
        return;
    if (!object->recording->settings.forbids_probes)
        count_sites_plan(requests, object);
    span_sites_plan(requests, object);
}

static const struct probe_provider calls_provider = {.plan = plan_object};
REGISTRY_ADD(probe_providers, calls_provider);

static struct error *plan(struct data_source *source)
{
    struct calls_source *calls = source->state;
    struct recording *recording = calls->recording = calls->harvest.recording = source->recording;
    const struct settings *settings = &recording->settings;
    SETTINGS_FOREACH_TEXT(pattern, settings->counted)
    ARRAY_PUSH(&calls->requests.patterns, (struct counted_pattern){.text = string_copy(pattern)});
    SETTINGS_FOREACH_TEXT(text, settings->spans)
    {
        CLEANUP(span_request_deinit) struct span_request request = {0};
        TRY(span_request_parse(text, &request));
        if (!add_span(&calls->requests, &(struct probed_span){.request = request}))
            return error_format("at most %d functions can have spans", SPAN_SLOTS);
    }
    recording->plan.works_ahead |= *settings->spans != '\0';
    recording->plan.wants_probes |=
        *settings->spans || (*settings->counted && !settings->forbids_probes);
    if (recording->plan.wants_probes && recording->plan.library_obstacle &&
        !recording->plan.is_debugged)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot put probes into %s: %s. In cdbx, `collector span` and "
                             "`collector count` work with breakpoints instead",
                             symbols_name(recording->program.symbols),
                             recording->plan.library_obstacle);
    return NULL;
}

static struct error *start(struct data_source *source)
{
    struct calls_source *calls = source->state;
    for (size_t slot = 0; slot < SPAN_SLOTS && calls->requests.spans[slot].serial; slot++)
        publish_span(source->recording, &calls->requests.spans[slot]);
    return NULL;
}

static void service(void *state)
{
    call_harvest_look_for_ends(&((struct calls_source *)state)->harvest);
}

static void flush(void *state)
{
    call_harvest_write_counts(&((struct calls_source *)state)->harvest);
}

static void finish(void *state)
{
    struct calls_source *calls = state;
    struct recording *recording = calls->recording;
    call_harvest_write_open(&calls->harvest, UINT64_MAX);
    probe_server_lock(recording);
    ARRAY_FOREACH(pattern, &calls->requests.patterns)
        if (!pattern->has_matched)
            recording_warn(recording, "no calls were counted for %s: no function matches it",
                           pattern->text);
    for (size_t slot = 0; slot < SPAN_SLOTS; slot++) {
        const struct probed_span *span = &calls->requests.spans[slot];
        if (span->request.function && !span->has_debugger &&
            !call_requests_has_seen(recording, span))
            recording_warn(recording, SPAN_NEVER_SEEN, span->request.function);
    }
    probe_server_unlock(recording);
}

static void stop(void *state)
{
    struct calls_source *calls = state;
    struct call_requests *requests = &calls->requests;
    if (calls->recording)
        probe_server_end(calls->recording);
    for (size_t slot = 0; slot < SPAN_SLOTS; slot++)
        free_span(&requests->spans[slot]);
    ARRAY_FOREACH(pattern, &requests->patterns)
        free(pattern->text);
    ARRAY_DEINIT(&requests->patterns);
    ARRAY_DEINIT(&requests->uncounted);
    table_deinit(&requests->counters);
    call_harvest_deinit(&calls->harvest);
}

static const struct data_source_type calls_source = {.state_size = sizeof(struct calls_source),
                                                     .plan = plan,
                                                     .start = start,
                                                     .service = service,
                                                     .flush = flush,
                                                     .finish = finish,
                                                     .stop = stop};
REGISTRY_ADD(recording_sources, calls_source);
