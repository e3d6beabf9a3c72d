/* Reads spans one at a time, in memory that does not grow with their number. */
#include "analyzer/model/io_event.h"
#include "analyzer/model/spans.h"
#include "analyzer/model/whole_number.h"
#include "common/format/call_blocks.h"
#include "common/format/records.h"
#include "common/table.h"

/* A thread's latest waits are all remembered, and older ones ever more coarsely. So a span is
 * given its waits exactly if it has no more than this, and otherwise to one part in as many. */
enum { EXACT_WAITS = 1024 };

/* A thread's waits up to a time. */
struct wait_total {
    uint64_t number, time_ns, lock_ns, io_ns;
};

struct span_thread {
    ARRAY(struct wait_total) totals;
    size_t thinned_count;
    uint64_t last_start_ns; /* of its latest finished span */
};

struct span_reader {
    span_visitor *visit;
    void *context;
    int lock_metric;
    char *names[SPAN_SLOTS];
    char digits[24]; /* for a label that is a number */
    ARRAY(struct span_thread) threads;
    span_array open;      /* those that only SPAN_SO_FAR has told of; a replaced one has no name */
    struct table numbers; /* by a hash of thread, start and name: its place in `open` plus one */
};

static void thin(struct span_thread *thread)
{
    uint64_t newest = ARRAY_LAST(&thread->totals)->number;
    size_t kept = 0;
    ARRAY_FOREACH(total, &thread->totals) {
        uint64_t stride = (newest - total->number) / EXACT_WAITS | 1;
        if (total->number % (UINT64_C(1) << (63 - __builtin_clzll(stride))) == 0)
            thread->totals.items[kept++] = *total;
    }
    thread->totals.count = thread->thinned_count = kept;
}

static void add_wait(struct span_reader *reader, const struct event *event)
{
    uint64_t lock_ns =
        reader->lock_metric < 0 ? 0 : whole_number(event_charge_of(event, reader->lock_metric));
    uint64_t io_ns = io_event_of(event) ? io_event_of(event)->waited_ns : 0;
    if (!lock_ns && !io_ns)
        return;
    struct span_thread *thread = ARRAY_EXTEND_TO(&reader->threads, event->thread);
    struct wait_total last =
        thread->totals.count ? *ARRAY_LAST(&thread->totals) : (struct wait_total){0};
    ARRAY_PUSH(&thread->totals,
               (struct wait_total){last.number + 1, MAX(last.time_ns, event->time_ns),
                                   last.lock_ns + lock_ns, last.io_ns + io_ns});
    if (thread->totals.count > thread->thinned_count + 4 * (size_t)EXACT_WAITS)
        thin(thread);
}

static struct wait_total total_at(const struct span_thread *thread, uint64_t time_ns)
{
    size_t count =
        PARTITION_POINT(i, thread->totals.count, thread->totals.items[i].time_ns <= time_ns);
    return count ? thread->totals.items[count - 1] : (struct wait_total){0};
}

/* snprintf would take as long as all the rest of reading a span. */
static const char *spell(struct span_reader *reader, uint64_t number, bool is_signed)
{
    bool is_negative = is_signed && (int64_t)number < 0;
    char *first = reader->digits + sizeof reader->digits - 1;
    number = is_negative ? -number : number;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    if (is_negative)
        *--first = '-';
    return first;
}

static struct record_span expand(struct span_reader *reader, const struct record *record)
{
    const struct record_probed_span *probed = &record->probed_span;
    uint64_t slot = probed->form / SPAN_LABEL_FORMS, form = probed->form % SPAN_LABEL_FORMS;
    uint64_t end_ns = record->time_ns - MIN(probed->age_ns, record->time_ns);
    return (struct record_span){
        .start_ns = end_ns - MIN(probed->elapsed_ns, end_ns),
        .end_ns = end_ns,
        .cpu_ns = probed->elapsed_ns - MIN(probed->off_cpu_ns, probed->elapsed_ns),
        .stopped_ns = probed->stopped_ns,
        .is_unfinished = probed->is_unfinished,
        .name = slot < SPAN_SLOTS && reader->names[slot] ? reader->names[slot] : "<Unknown>",
        .label = form == SPAN_LABEL_TEXT
                     ? probed->label
                     : spell(reader, (uint64_t)probed->number, form == SPAN_LABEL_SIGNED)};
}

/* The strings are the record's. */
static struct span span_of(const struct span_thread *thread, const struct event *event,
                           const struct record_span *record)
{
    uint64_t clock_offset_ns = event->time_ns - event->record->time_ns;
    uint64_t elapsed_ns = record->end_ns - MIN(record->start_ns, record->end_ns);
    struct span span = {.name = (char *)record->name,
                        .label = (char *)record->label,
                        .process = event->process,
                        .thread = event->thread,
                        .start_ns = record->start_ns + clock_offset_ns,
                        .end_ns = record->start_ns + elapsed_ns + clock_offset_ns,
                        .wall_ns = elapsed_ns - MIN(record->stopped_ns, elapsed_ns),
                        .is_unfinished = record->is_unfinished};
    span.cpu_ns = MIN(record->cpu_ns, span.wall_ns);
    if (thread->totals.count) {
        struct wait_total from = total_at(thread, span.start_ns),
                          to = total_at(thread, span.end_ns);
        span.lock_ns = MIN(to.lock_ns - from.lock_ns, span.wall_ns - span.cpu_ns);
        span.io_ns = MIN(to.io_ns - from.io_ns, span.wall_ns - span.cpu_ns - span.lock_ns);
    }
    return span;
}

static uint64_t key_of(const struct span *span)
{
    uint64_t hash = hash_number(hash_number(span->thread) + span->start_ns);
    for (const char *letter = span->name; *letter; letter++)
        hash = hash * 131 + (unsigned char)*letter;
    return hash >> 1;
}

static void forget_open(struct span_reader *reader, const struct span *span)
{
    uint64_t number;
    if (!reader->numbers.count || !table_remove(&reader->numbers, key_of(span), &number))
        return;
    span_deinit(&reader->open.items[number - 1]);
    while (reader->open.count && !ARRAY_LAST(&reader->open)->name)
        reader->open.count--;
}

static struct error *take_event(void *context, const struct event *event)
{
    struct span_reader *reader = context;
    enum record_kind kind = event->record->kind;
    const struct record_span_name *name = &event->record->span_name;
    if (kind == RECORD_SPAN_NAME && name->slot < SPAN_SLOTS) {
        free(reader->names[name->slot]);
        reader->names[name->slot] = string_copy(name->name);
    }
    if (event->thread == ANY_THREAD)
        return NULL;
    if (event->charge_count)
        add_wait(reader, event);
    if (kind != RECORD_SPAN && kind != RECORD_SPAN_SO_FAR && kind != RECORD_PROBED_SPAN)
        return NULL;
    struct span_thread *thread = ARRAY_EXTEND_TO(&reader->threads, event->thread);
    /* The other two kinds have the same fields. */
    struct record_span record =
        kind == RECORD_PROBED_SPAN ? expand(reader, event->record) : event->record->span;
    struct span span = span_of(thread, event, &record);
    forget_open(reader, &span);
    if (kind != RECORD_SPAN_SO_FAR) {
        thread->last_start_ns = span.start_ns;
        reader->visit(reader->context, &span);
    } else if (span.start_ns != thread->last_start_ns) { /* It may have ended as it was read. */
        ARRAY_PUSH(&reader->open, span_copy(&span));
        *table_insert(&reader->numbers, key_of(&span)) = reader->open.count;
    }
    return NULL;
}

struct error *spans_each(struct analysis *analysis, span_visitor *visit, void *context)
{
    struct span_reader reader = {visit, context,
                                 .lock_metric = spans_lock_metric(analysis_catalog(analysis))};
    struct error *error = analysis_replay(analysis, &(struct selection){0}, 0, take_event, &reader);
    ARRAY_FOREACH(span, &reader.open)
        if (span->name)
            visit(context, span);
    spans_deinit(&reader.open);
    table_deinit(&reader.numbers);
    for (size_t slot = 0; slot < SPAN_SLOTS; slot++)
        free(reader.names[slot]);
    ARRAY_FOREACH(thread, &reader.threads)
        ARRAY_DEINIT(&thread->totals);
    ARRAY_DEINIT(&reader.threads);
    return error;
}
