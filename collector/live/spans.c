#include "collector/live/spans.h"

#include "collector/live/call_probe.h"
#include "collector/recording/library_control.h"
#include "common/clock.h"
#include "common/format/stream.h"
#include "debugger/control/observer.h"
#include "debugger/values/expression.h"
#include "debugger/values/format.h"

struct span_source {
    struct span_request request; /* owns its strings */
    struct live *live;
    struct call_probe probe;
    struct table labels; /* by address: the label compiled for that place, or NULL */
    bool has_warned_of_label;
    bool has_seen_call;
};

static struct error *evaluate_label(struct span_source *source, const struct frame *frame,
                                    char **label)
{
    uint64_t *compiled = table_insert(&source->labels, frame->pc);
    struct expression *expression = (struct expression *)(uintptr_t)*compiled;
    struct value *value;

    if (!expression) {
        struct scope scope = scope_of_frame(frame);

        TRY(expression_compile(&scope, source->request.label, &expression));
        *compiled = (uintptr_t)expression;
    }
    TRY(expression_evaluate(expression, debugger_process(source->live->debugger), frame, &value));
    *label = format_value(
        value, &(struct format_options){.bare_strings = true, .max_string = SPAN_LONGEST_LABEL});
    return NULL;
}

static char *make_label(void *context, const struct frame *frame)
{
    struct span_source *source = context;
    char *label = NULL;
    AUTO_ERROR struct error *error = evaluate_label(source, frame, &label);

    if (error && !source->has_warned_of_label) {
        source->has_warned_of_label = true;
        debugger_warn(source->live->debugger,
                      error_prefix(TAKE(error), "spans of %s will lack the label %s",
                                   source->request.function, source->request.label));
    }
    return label;
}

static void forget_labels(struct span_source *source)
{
    TABLE_FOREACH(entry, &source->labels)
        expression_destroy((struct expression *)(uintptr_t)entry->value);
    table_deinit(&source->labels);
}

static bool wants_call(void *context)
{
    struct span_source *source = context;
    const struct recording *recording = source->live->extension.recording;

    source->has_seen_call = true;
    return recording && !recording_is_paused(recording);
}

static void write_span(const struct span_source *source, enum record_kind kind,
                       const struct timed_call *call)
{
    struct recording *recording = source->live->extension.recording;
    struct record_span span = {
        .start_ns = call->start.time_ns,
        .end_ns = call->end.time_ns,
        .cpu_ns = moment_cpu_ns(&call->start, &call->end),
        .stopped_ns = call->end.in_debugger_ns - call->start.in_debugger_ns,
        .is_unfinished = call->is_unfinished,
        .name = source->request.function,
        .label = call->description ?: "",
    };

    if (!recording)
        return;

    struct stream *stream = recording_stream(recording);
    stream_set_context(stream, library_control_current_image(recording, call->pid), call->tid);
    stream_write(stream, kind, clock_now_ns(), &span);
}

static void on_call_ended(void *context, const struct timed_call *call,
                          UNUSED struct thread *thread)
{
    write_span(context, RECORD_SPAN, call);
}

static void write_span_so_far(void *context, const struct timed_call *call)
{
    write_span(context, RECORD_SPAN_SO_FAR, call);
}

static void destroy_source(struct span_source *source)
{
    call_probe_deinit(&source->probe);
    forget_labels(source);
    span_request_deinit(&source->request);
    free(source);
}

struct error *spans_add(struct live *live, const struct span_request *request, const char **missing)
{
    struct span_source *source = memory_allocate(sizeof *source);

    source->request = span_request_copy(request);
    source->live = live;

    struct call_plan plan = {
        .function = source->request.function,
        .until = source->request.until,
        .context = source,
        .wants_call = wants_call,
        .describe = request->label ? make_label : NULL,
        .ended = on_call_ended,
    };
    struct error *error = call_probe_init(&source->probe, live, &plan,
                                          &(struct probed_span){.request = source->request});
    if (error) {
        destroy_source(source);
        return error;
    }
    *missing = call_follower_missing_function(source->probe.follower);
    spans_remove(live, request->function);
    call_probe_set_enabled(&source->probe, live->extension.recording);
    ARRAY_PUSH(&live->spans, source);
    return NULL;
}

void spans_remove(struct live *live, const char *function)
{
    for (size_t i = live->spans.count; i-- > 0;) {
        if (!function || strcmp(live->spans.items[i]->request.function, function) == 0) {
            destroy_source(live->spans.items[i]);
            ARRAY_REMOVE(&live->spans, i);
        }
    }
}

const struct span_request *spans_request(const struct live *live, size_t index)
{
    return index < live->spans.count ? &live->spans.items[index]->request : NULL;
}

const char *spans_obstacle(const struct live *live, size_t index)
{
    return call_probe_obstacle(&live->spans.items[index]->probe);
}

void spans_start(struct live *live)
{
    ARRAY_FOREACH(source, &live->spans) {
        (*source)->has_seen_call = (*source)->has_warned_of_label = false;
        (*source)->probe.has_seen_call = false;
        call_probe_set_enabled(&(*source)->probe, true);
    }
}

void spans_stop(struct live *live, struct recording *recording)
{
    ARRAY_FOREACH(source, &live->spans) {
        call_probe_set_enabled(&(*source)->probe, false);
        if (!(*source)->has_seen_call && !(*source)->probe.has_seen_call)
            recording_warn(recording, SPAN_NEVER_SEEN, (*source)->request.function);
    }
}

void spans_write_open(struct live *live)
{
    ARRAY_FOREACH(source, &live->spans)
        call_follower_each_open((*source)->probe.follower, write_span_so_far);
    if (live->probes.recording && !extension_is_injecting(&live->extension))
        call_requests_write_open(live->probes.recording);
}

void spans_forget_labels(struct live *live)
{
    ARRAY_FOREACH(source, &live->spans)
        forget_labels(*source);
}
