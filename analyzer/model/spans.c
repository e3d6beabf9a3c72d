#include "analyzer/model/spans.h"

#include "analyzer/model/io_event.h"
#include "analyzer/model/whole_number.h"
#include "common/format/records.h"
#include "common/text.h"
#include "common/units.h"

void spans_deinit(span_array *spans)
{
    ARRAY_FOREACH(span, spans) {
        free(span->name);
        free(span->label);
    }
    ARRAY_DEINIT(spans);
}

static struct error *add_span(void *context, const struct event *event)
{
    const struct record *record = event->record;

    if ((record->kind != RECORD_SPAN && record->kind != RECORD_SPAN_SO_FAR) ||
        event->thread == ANY_THREAD)
        return NULL;

    const struct record_span *span = &record->span; /* the two kinds have the same fields */
    uint64_t clock_offset_ns = event->time_ns - record->time_ns;
    uint64_t end_ns = MAX(span->start_ns, span->end_ns);
    uint64_t elapsed_ns = end_ns - span->start_ns;
    uint64_t wall_ns = elapsed_ns - MIN(span->stopped_ns, elapsed_ns);

    ARRAY_PUSH((span_array *)context, (struct span){
                                          .name = string_copy(span->name),
                                          .label = string_copy(span->label),
                                          .process = event->process,
                                          .thread = event->thread,
                                          .start_ns = span->start_ns + clock_offset_ns,
                                          .end_ns = end_ns + clock_offset_ns,
                                          .wall_ns = wall_ns,
                                          .cpu_ns = MIN(span->cpu_ns, wall_ns),
                                          .is_unfinished = span->is_unfinished,
                                      });
    return NULL;
}

static int compare_identities(const struct span *a, const struct span *b)
{
    return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns) ?: strcmp(a->name, b->name);
}

/* Of the records of one span, the finished or else the latest comes first. */
static int compare_versions(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return compare_identities(a, b) ?: COMPARE(a->is_unfinished, b->is_unfinished) ?: COMPARE(b->end_ns, a->end_ns);
}

static int compare_slowest_first(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return COMPARE(a->is_unfinished, b->is_unfinished) ?: COMPARE(b->wall_ns, a->wall_ns) ?: compare_identities(a, b);
}

static void drop_replaced(span_array *spans)
{
    size_t kept = 0;

    ARRAY_SORT(spans, compare_versions);
    ARRAY_FOREACH(span, spans) {
        if (kept > 0 && compare_identities(&spans->items[kept - 1], span) == 0) {
            free(span->name);
            free(span->label);
        } else {
            spans->items[kept++] = *span;
        }
    }
    spans->count = kept;
}

struct error *spans_read(struct analysis *analysis, span_array *spans)
{
    TRY(analysis_replay(analysis, &(struct selection){0}, 0, add_span, spans));
    drop_replaced(spans);
    ARRAY_SORT(spans, compare_slowest_first);
    return NULL;
}

int spans_lock_metric(const struct catalog *catalog)
{
    if (catalog->metrics[METRIC_SYNC_TIME].is_recorded)
        return METRIC_SYNC_TIME;
    return catalog->metrics[METRIC_OFFCPU_LOCK].is_recorded ? METRIC_OFFCPU_LOCK : -1;
}

/* The start or end of a span. Each wait is added to the first edge at or after its end, so a
 * running sum over the edges gives every span its waits, however spans nest. */
struct span_edge {
    uint32_t thread;
    bool is_end;
    uint64_t time_ns;
    struct span *span;
    uint64_t lock_ns, io_ns;
};

struct wait_tally {
    int lock_metric;
    ARRAY(struct span_edge) edges;
};

static int compare_edges(const void *left, const void *right)
{
    const struct span_edge *a = left, *b = right;

    return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->is_end, b->is_end);
}

static size_t first_edge_from(const struct wait_tally *tally, const struct span_edge *moment)
{
    return PARTITION_POINT(i, tally->edges.count,
                           compare_edges(&tally->edges.items[i], moment) < 0);
}

static struct error *add_wait(void *context, const struct event *event)
{
    struct wait_tally *tally = context;
    uint64_t lock_ns =
        tally->lock_metric < 0 ? 0 : whole_number(event_charge_of(event, tally->lock_metric));
    uint64_t io_ns = io_event_of(event) && event->charge_count ? io_event_of(event)->waited_ns : 0;
    struct span_edge end = {.thread = event->thread, .time_ns = event->time_ns};
    size_t index = lock_ns || io_ns ? first_edge_from(tally, &end) : SIZE_MAX;

    if (index < tally->edges.count) {
        tally->edges.items[index].lock_ns += lock_ns;
        tally->edges.items[index].io_ns += io_ns;
    }
    return NULL;
}

struct error *spans_add_waits(struct analysis *analysis, span_array *spans)
{
    const struct catalog *catalog = analysis_catalog(analysis);
    struct wait_tally tally = {.lock_metric = spans_lock_metric(catalog)};
    uint64_t lock_ns = 0, io_ns = 0;

    if ((tally.lock_metric < 0 && !catalog_has_data(catalog, DATA_IO)) || spans->count == 0)
        return NULL;
    ARRAY_FOREACH(span, spans) {
        ARRAY_PUSH(&tally.edges,
                   (struct span_edge){span->thread, false, span->start_ns, span, 0, 0});
        ARRAY_PUSH(&tally.edges, (struct span_edge){span->thread, true, span->end_ns, span, 0, 0});
    }
    ARRAY_SORT(&tally.edges, compare_edges);

    struct error *error = analysis_replay(analysis, &(struct selection){0}, 0, add_wait, &tally);
    ARRAY_FOREACH(edge, &tally.edges) {
        struct span *span = edge->span;
        uint64_t off_ns = span->wall_ns - span->cpu_ns;

        lock_ns += edge->lock_ns;
        io_ns += edge->io_ns;
        span->lock_ns = edge->is_end ? MIN(lock_ns - span->lock_ns, off_ns) : lock_ns;
        span->io_ns = edge->is_end ? MIN(io_ns - span->io_ns, off_ns - span->lock_ns) : io_ns;
    }
    ARRAY_DEINIT(&tally.edges);
    return error;
}

static void add_window(window_array *windows, const struct span *span)
{
    ARRAY_PUSH(windows, (struct window){span->start_ns, span->end_ns, span->process, span->thread});
}

struct error *spans_find_windows(struct analysis *analysis, const char *which,
                                 window_array *windows)
{
    AUTO_SPANS span_array spans = {0};

    TRY(spans_read(analysis, &spans));
    if (spans.count == 0)
        return error_format(
            "the experiment has no spans; record some with \"collector span FUNCTION\" in cdbx");
    if (strcmp(which, "slowest") == 0) {
        add_window(windows, &spans.items[0]);
        return NULL;
    }
    ARRAY_FOREACH(span, &spans) {
        if (strcmp(span->label, which) == 0 || strcmp(span->name, which) == 0 ||
            (span->is_unfinished && strcmp(which, "unfinished") == 0))
            add_window(windows, span);
    }
    if (windows->count == 0 && text_starts_with(which, "slowest:")) {
        uint64_t rank;

        TRY(error_prefix(units_parse_count(strchr(which, ':') + 1, 1, spans.count, &rank),
                         "span_select"));
        add_window(windows, &spans.items[rank - 1]);
    }
    if (windows->count > 0)
        return NULL;
    ARRAY_FOREACH(span, &spans) {
        if (strstr(span->label, which))
            add_window(windows, span);
    }
    return windows->count
               ? NULL
               : error_of_kind(ERROR_NOT_FOUND,
                               "no span has the label \"%s\"; \"spans\" lists them", which);
}
