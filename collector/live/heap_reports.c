#include "collector/live/heap_reports.h"

#include "analyzer/reports/own_place.h"
#include "common/buffer.h"
#include "common/units.h"

#include <inttypes.h>
#include <math.h>

enum { STACKS_SHOWN_IN_TEXT = 10 };

static void count_block(void *context, const struct block *block, UNUSED bool is_mapping,
                        double scale)
{
    struct heap_census *census = context;

    struct stack_use *use = ARRAY_EXTEND_TO(&census->by_stack, block->stack);
    use->example = block->address;
    use->bytes += (double)block->size * scale;
    use->blocks += scale;
    census->bytes += (double)block->size * scale;
    census->blocks += scale;
}

void heap_census_take(struct heap_census *census, struct analysis *analysis, uint32_t process)
{
    analysis_each_block(analysis, process, count_block, census);
}

void heap_census_deinit(struct heap_census *census)
{
    ARRAY_DEINIT(&census->by_stack);
}

static struct stack_use use_of(const struct heap_census *census, uint32_t stack)
{
    return census && stack < census->by_stack.count ? census->by_stack.items[stack]
                                                    : (struct stack_use){0};
}

static void add_step(const struct view *view, struct sheet *sheet, const char *what,
                     uint64_t time_ns, uint32_t thread, uint32_t stack)
{
    sheet_add_row(sheet, 0);
    sheet_put_text(sheet, what);
    view_put_elapsed(view, sheet, 0, time_ns);
    view_put_thread(view, sheet, thread);
    own_place_put_stack(view, sheet, stack);
}

static void add_block_facts(struct report *report, uint64_t address,
                            const struct block_history *history)
{
    struct sheet *sheet = report_add_sheet(report, "block", SHEET_RECORDS, NULL);

    sheet_add_column(sheet, "address", "Start", COLUMN_TEXT);
    sheet_add_column(sheet, "size_bytes", "Size", COLUMN_BYTES);
    sheet_add_column(sheet, "offset_bytes", "Offset", COLUMN_BYTES);
    sheet_add_column(sheet, "released", "Released", COLUMN_FLAG);
    sheet_add_row(sheet, 0);
    sheet_put_format(sheet, "%#" PRIx64, history->block.address);
    sheet_put_number(sheet, history->block.size);
    sheet_put_number(sheet, address - history->block.address);
    sheet_put_number(sheet, history->is_released);
}

void heap_reports_block(const struct view *view, uint64_t address,
                        const struct block_history *history, struct report *report)
{
    const struct block *block = &history->block;

    report_init(report, "showblock");
    if (!history->is_found) {
        report_note(report, "%#" PRIx64 " is in no traced block, live or released.", address);
        return;
    }
    if (view->is_for_programs)
        add_block_facts(report, address, history);

    AUTO_FREE char *title = string_format(
        "%#" PRIx64 " is %" PRIu64 " bytes into a %s %s of %" PRIu64 " bytes at %#" PRIx64, address,
        address - block->address, history->is_released ? "released" : "live",
        history->is_mapping ? "mapping" : "block", block->size, block->address);
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, title);
    sheet_add_column(sheet, "event", "Event", COLUMN_TEXT);
    sheet_add_column(sheet, "time_seconds", "At sec.", COLUMN_TIME);
    view_add_thread_column(view, sheet, "thread", "Thread");
    sheet_add_column(sheet, "stack", "Stack", COLUMN_LINES);
    add_step(view, sheet, "allocated", block->time_ns, block->thread, block->stack);
    if (history->is_released)
        add_step(view, sheet, "released", history->release_ns, history->release_thread,
                 history->release_stack);
}

struct use_row {
    struct stack_use use;
    double grown_bytes, grown_blocks;
};

typedef ARRAY(struct use_row) use_row_array;

static int compare_rows(const void *left, const void *right)
{
    const struct use_row *a = left, *b = right;

    return COMPARE(fabs(b->grown_bytes), fabs(a->grown_bytes)) ?: COMPARE(b->use.bytes, a->use.bytes) ?: COMPARE(a->use.stack, b->use.stack);
}

/* The greatest change first, then the largest. */
static void make_rows(const struct heap_census *now, const struct heap_census *before,
                      use_row_array *rows)
{
    size_t count = MAX(now->by_stack.count, before ? before->by_stack.count : 0);

    for (uint32_t stack = 0; stack < count; stack++) {
        struct stack_use use = use_of(now, stack), earlier = before ? use_of(before, stack) : use;

        use.stack = stack;
        if (use.blocks > 0 || earlier.blocks > 0)
            ARRAY_PUSH(rows, (struct use_row){use, use.bytes - earlier.bytes,
                                              use.blocks - earlier.blocks});
    }
    ARRAY_SORT(rows, compare_rows);
}

static void add_stack_sheet(const struct view *view, struct sheet *sheet,
                            const struct heap_census *now, const struct heap_census *before,
                            struct report *report)
{
    AUTO_ARRAY use_row_array rows = {0};

    make_rows(now, before, &rows);
    sheet_add_column(sheet, "bytes", "Bytes", COLUMN_BYTES);
    sheet_add_column(sheet, "count", "Blocks", COLUMN_COUNT);
    if (before) {
        sheet_add_column(sheet, "growth_bytes", "Bytes grown", COLUMN_BYTES)->flags = COLUMN_SIGNED;
        sheet_add_column(sheet, "growth_count", "Blocks grown", COLUMN_COUNT)->flags =
            COLUMN_SIGNED;
    }
    sheet_add_column(sheet, "example", "One at", COLUMN_TEXT);
    sheet_add_column(sheet, "stack", "Stack", COLUMN_LINES);

    size_t shown = view_limit_usual(view, rows.count, STACKS_SHOWN_IN_TEXT);
    if (shown < rows.count)
        report_note(report, "%.*s: showing %zu of %zu stacks; \"%s -a\" shows all.",
                    (int)strcspn(sheet->title, ":"), sheet->title, shown, rows.count, report->name);
    rows.count = shown;
    ARRAY_FOREACH(row, &rows) {
        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, row->use.bytes);
        sheet_put_number(sheet, row->use.blocks);
        if (before) {
            sheet_put_number(sheet, row->grown_bytes);
            sheet_put_number(sheet, row->grown_blocks);
        }
        if (row->use.blocks > 0)
            sheet_put_format(sheet, "%#" PRIx64, row->use.example);
        else
            sheet_skip(sheet);
        own_place_put_stack(view, sheet, row->use.stack);
    }
}

void heap_reports_use(const struct view *view, const struct heap_census *now,
                      const struct heap_census *before, struct report *report)
{
    AUTO_BUFFER struct buffer title = {0};

    buffer_format(&title, "Live memory: %.0f bytes (%s) in %.0f blocks", now->bytes,
                  units_format_size((uint64_t)now->bytes).text, now->blocks);
    if (before)
        buffer_format(&title, "; %+.0f bytes and %+.0f blocks since the last showmemuse",
                      now->bytes - before->bytes, now->blocks - before->blocks);
    report_init(report, "showmemuse");
    if (now->blocks == 0 && (!before || before->blocks == 0))
        report_note(report, "No traced block is live.");
    add_stack_sheet(view, report_add_sheet(report, "rows", SHEET_COLUMNS, title.bytes), now, before,
                    report);
}

static const struct {
    const char *key, *name, *title;
} verdicts[LEAK_VERDICTS] = {
    [LEAK_LOST] = {"lost", "definitely lost", "Definitely lost: nothing points to these"},
    [LEAK_INDIRECT] = {"indirect", "indirectly lost",
                       "Indirectly lost: only lost blocks point to these"},
    [LEAK_POSSIBLE] = {"possible", "possibly lost",
                       "Possibly lost: only an interior pointer leads to these"},
    [LEAK_REACHABLE] = {NULL, "still reachable", NULL},
};

void heap_reports_leaks(const struct view *view, const judged_block_array *blocks,
                        struct report *report)
{
    struct heap_census by_verdict[LEAK_VERDICTS] = {0};

    ARRAY_FOREACH(judged, blocks)
        count_block(&by_verdict[judged->verdict], &judged->block, false, 1);
    report_init(report, "showleaks");
    for (size_t i = 0; i < LEAK_REACHABLE; i++)
        if (by_verdict[i].blocks > 0 || view->is_for_programs)
            add_stack_sheet(
                view, report_add_sheet(report, verdicts[i].key, SHEET_COLUMNS, verdicts[i].title),
                &by_verdict[i], NULL, report);

    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, "Leak summary");
    sheet_add_column(sheet, "bytes", "Bytes", COLUMN_BYTES);
    sheet_add_column(sheet, "count", "Blocks", COLUMN_COUNT);
    sheet_add_column(sheet, "name", "Verdict", COLUMN_TEXT);
    for (size_t i = 0; i < LEAK_VERDICTS; i++) {
        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, by_verdict[i].bytes);
        sheet_put_number(sheet, by_verdict[i].blocks);
        sheet_put_text(sheet, verdicts[i].name);
        heap_census_deinit(&by_verdict[i]);
    }
}
