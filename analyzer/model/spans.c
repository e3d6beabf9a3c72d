#include "analyzer/model/spans.h"

#include "common/text.h"
#include "common/units.h"

struct span span_copy(const struct span *span)
{
    struct span copy = *span;
    copy.name = string_copy(span->name);
    copy.label = string_copy(span->label);
    return copy;
}

void span_deinit(struct span *span)
{
    free(TAKE(span->name));
    free(TAKE(span->label));
}

void spans_deinit(span_array *spans)
{
    ARRAY_FOREACH(span, spans)
        span_deinit(span);
    ARRAY_DEINIT(spans);
}

int span_compare(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    int order = COMPARE(a->is_unfinished, b->is_unfinished) ?: COMPARE(b->wall_ns, a->wall_ns);
    order = order ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns);
    return order ?: strcmp(a->name, b->name);
}

void slowest_spans_settle(struct slowest_spans *slowest)
{
    ARRAY_SORT(&slowest->spans, span_compare);
    while (slowest->spans.count > slowest->wanted)
        span_deinit(&slowest->spans.items[--slowest->spans.count]);
    slowest->is_full = slowest->spans.count == slowest->wanted;
}

void slowest_spans_offer(struct slowest_spans *slowest, const struct span *span)
{
    slowest->offered++;
    if (slowest->is_full && span_compare(span, &slowest->spans.items[slowest->wanted - 1]) > 0)
        return;
    ARRAY_PUSH(&slowest->spans, span_copy(span));
    if (slowest->spans.count > slowest->wanted &&
        slowest->spans.count - slowest->wanted > slowest->wanted / 2)
        slowest_spans_settle(slowest);
}

static void keep_span(void *spans, const struct span *span)
{
    ARRAY_PUSH((span_array *)spans, span_copy(span));
}

struct error *spans_read(struct analysis *analysis, span_array *spans)
{
    return spans_each(analysis, keep_span, spans);
}

int spans_lock_metric(const struct catalog *catalog)
{
    if (catalog->metrics[METRIC_SYNC_TIME].is_recorded)
        return METRIC_SYNC_TIME;
    return catalog->metrics[METRIC_OFFCPU_LOCK].is_recorded ? METRIC_OFFCPU_LOCK : -1;
}

struct span_search {
    const char *which;
    bool wants_slowest, wants_unfinished;
    window_array *exact;
    window_array partial; /* those with `which` in their label, while `exact` is empty */
    struct slowest_spans slowest;
};

static void add_window(window_array *windows, const struct span *span)
{
    ARRAY_PUSH(windows, (struct window){span->start_ns, span->end_ns, span->process, span->thread});
}

static void consider(void *context, const struct span *span)
{
    struct span_search *search = context;
    slowest_spans_offer(&search->slowest, span);
    if (search->wants_slowest)
        return;
    if (strcmp(span->label, search->which) == 0 || strcmp(span->name, search->which) == 0 ||
        (span->is_unfinished && search->wants_unfinished))
        add_window(search->exact, span);
    else if (!search->exact->count && strstr(span->label, search->which))
        add_window(&search->partial, span);
}

static struct error *choose_windows(struct span_search *search, const char *rank_text)
{
    uint64_t rank = 1;
    if (search->slowest.offered == 0)
        return error_format(
            "the experiment has no spans; record some with \"collector span FUNCTION\" in cdbx");
    if (search->exact->count)
        return NULL;
    if (rank_text)
        TRY(error_prefix(units_parse_count(rank_text, 1, search->slowest.offered, &rank),
                         "span_select"));
    slowest_spans_settle(&search->slowest);
    if (rank_text || search->wants_slowest)
        add_window(search->exact, &search->slowest.spans.items[rank - 1]);
    else
        ARRAY_FOREACH(window, &search->partial)
            ARRAY_PUSH(search->exact, *window);
    return search->exact->count
               ? NULL
               : error_of_kind(ERROR_NOT_FOUND,
                               "no span has the label \"%s\"; \"spans\" lists them", search->which);
}

struct error *spans_find_windows(struct analysis *analysis, const char *which,
                                 window_array *windows)
{
    const char *rank_text = text_starts_with(which, "slowest:") ? strchr(which, ':') + 1 : NULL;
    uint64_t rank = 1;
    if (rank_text && error_occurred(units_parse_count(rank_text, 1, INT64_MAX, &rank)))
        rank = 1; /* The error is told once the number of spans is known. */
    struct span_search search = {which, strcmp(which, "slowest") == 0,
                                 strcmp(which, "unfinished") == 0, windows, .slowest.wanted = rank};
    struct error *error =
        spans_each(analysis, consider, &search) ?: choose_windows(&search, rank_text);
    ARRAY_DEINIT(&search.partial);
    spans_deinit(&search.slowest.spans);
    return error;
}
