#include "analyzer/reports/span_summary.h"

/* The times in a bucket agree in this many leading bits. */
enum { BUCKET_BITS = 10 };

uint64_t span_bin_start_ns(size_t bin)
{
    static const uint64_t steps[] = {1, 2, 5};
    uint64_t start_ns = bin ? steps[(bin - 1) % COUNT_OF(steps)] : 0;
    for (size_t decade = bin ? (bin - 1) / COUNT_OF(steps) : 0; decade > 0; decade--)
        start_ns *= 10;
    return start_ns;
}

/* The lowest time in it, which also sorts the buckets. */
static uint64_t bucket_of(uint64_t time_ns)
{
    int dropped = MAX(64 - __builtin_clzll(time_ns | 1) - BUCKET_BITS, 0);
    return time_ns >> dropped << dropped;
}

struct span_tally {
    struct span_summary *summary;
    uint64_t bin_starts_ns[SPAN_BINS];
};

static struct span_function *function_of(struct span_summary *summary, const char *name)
{
    __auto_type functions = &summary->functions;
    size_t index = PARTITION_POINT(i, functions->count, strcmp(functions->items[i].name, name) < 0);
    if (index == functions->count || strcmp(functions->items[index].name, name) != 0) {
        ARRAY_RESIZE(functions, functions->count + 1);
        memmove(functions->items + index + 1, functions->items + index,
                (functions->count - 1 - index) * sizeof *functions->items);
        functions->items[index] = (struct span_function){.name = string_copy(name)};
    }
    return &functions->items[index];
}

static bool is_selected(const struct span_summary *summary, const struct span *span)
{
    return selection_takes(summary->selection, span->process, span->thread, span->end_ns);
}

static void tally_span(void *context, const struct span *span)
{
    struct span_tally *tally = context;
    struct span_summary *summary = tally->summary;
    if (!is_selected(summary, span))
        return;
    slowest_spans_offer(&(span->is_unfinished ? &summary->unfinished : &summary->finished)->slowest,
                        span);
    if (span->is_unfinished)
        return;
    struct span_function *function = function_of(summary, span->name);
    function->count++;
    function->longest_ns = MAX(function->longest_ns, span->wall_ns);
    function->total.wall_ns += span->wall_ns;
    function->total.cpu_ns += span->cpu_ns;
    function->total.lock_ns += span->lock_ns;
    function->total.io_ns += span->io_ns;
    function->bins[PARTITION_POINT(i, SPAN_BINS, tally->bin_starts_ns[i] <= span->wall_ns) - 1]++;
    ++*table_insert(&function->buckets, bucket_of(span->wall_ns));
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(((const struct table_entry *)a)->key, ((const struct table_entry *)b)->key);
}

/* The key that holds the item of `*rank`, from 1, in a table of counts. Leaves in `*rank` the
 * item's place among those with that key. */
static uint64_t key_at_rank(const struct table *counts, uint64_t *rank)
{
    AUTO_ARRAY ARRAY(struct table_entry) sorted = {0};
    TABLE_FOREACH(entry, counts)
        ARRAY_PUSH(&sorted, *entry);
    ARRAY_SORT(&sorted, compare_keys);
    ARRAY_FOREACH(entry, &sorted) {
        if (*rank <= entry->value)
            return entry->key;
        *rank -= entry->value;
    }
    return 0;
}

static void count_position(struct span_listing *listing, const struct span *span)
{
    const span_array *listed = &listing->slowest.spans;
    if (listed->count && span_compare(span, ARRAY_LAST(listed)) <= 0)
        listing->positions[PARTITION_POINT(i, listed->count,
                                           span_compare(&listed->items[i], span) < 0)]++;
}

static void pick_span(void *context, const struct span *span)
{
    struct span_summary *summary = context;
    count_position(&summary->finished, span);
    count_position(&summary->unfinished, span);
    if (span->is_unfinished || !is_selected(summary, span))
        return;
    struct span_function *function = function_of(summary, span->name);
    for (struct span_pick *pick = function->picks; pick < function->picks + SPAN_PERCENTILES;
         pick++)
        if (pick->bucket == bucket_of(span->wall_ns) &&
            ++*table_insert(&pick->counts, MIN(span->wall_ns, TABLE_NO_KEY - 1)) == 1)
            ARRAY_PUSH(&pick->examples, span_copy(span));
}

static void choose_buckets(struct span_function *function)
{
    static const unsigned percents[] = {[SPAN_MEDIAN] = 50, [SPAN_P99] = 99};
    for (size_t i = 0; i < SPAN_PERCENTILES; i++) {
        struct span_pick *pick = &function->picks[i];
        pick->rank = (function->count * percents[i] + 99) / 100;
        pick->bucket = key_at_rank(&function->buckets, &pick->rank);
    }
}

static void choose_typical(struct span_function *function)
{
    for (size_t i = 0; i < SPAN_PERCENTILES; i++) {
        struct span_pick *pick = &function->picks[i];
        uint64_t wall_ns = key_at_rank(&pick->counts, &pick->rank);
        ARRAY_FOREACH(example, &pick->examples)
            if (example->wall_ns == wall_ns)
                function->typical[i] = *example;
    }
}

struct error *span_summary_init(struct span_summary *summary, struct analysis *analysis,
                                const struct selection *selection, size_t most)
{
    struct span_listing *listings[] = {&summary->finished, &summary->unfinished};
    struct span_tally tally = {.summary = summary};
    *summary = (struct span_summary){selection, .finished.slowest.wanted = most,
                                     .unfinished.slowest.wanted = most};
    for (size_t bin = 0; bin < SPAN_BINS; bin++)
        tally.bin_starts_ns[bin] = span_bin_start_ns(bin);
    TRY(spans_each(analysis, tally_span, &tally));
    for (size_t i = 0; i < COUNT_OF(listings); i++) {
        slowest_spans_settle(&listings[i]->slowest);
        listings[i]->positions =
            memory_allocate_array(listings[i]->slowest.spans.count + 1, sizeof(uint64_t));
    }
    ARRAY_FOREACH(function, &summary->functions)
        choose_buckets(function);
    if (summary->finished.slowest.offered || summary->unfinished.slowest.offered)
        TRY(spans_each(analysis, pick_span, summary));
    ARRAY_FOREACH(function, &summary->functions)
        choose_typical(function);
    for (size_t i = 0; i < COUNT_OF(listings); i++)
        for (size_t k = 1; k < listings[i]->slowest.spans.count; k++)
            listings[i]->positions[k] += listings[i]->positions[k - 1];
    return NULL;
}

void span_summary_deinit(struct span_summary *summary)
{
    ARRAY_FOREACH(function, &summary->functions) {
        free(function->name);
        table_deinit(&function->buckets);
        for (size_t i = 0; i < SPAN_PERCENTILES; i++) {
            spans_deinit(&function->picks[i].examples);
            table_deinit(&function->picks[i].counts);
        }
    }
    ARRAY_DEINIT(&summary->functions);
    spans_deinit(&summary->finished.slowest.spans);
    spans_deinit(&summary->unfinished.slowest.spans);
    free(summary->finished.positions);
    free(summary->unfinished.positions);
}
