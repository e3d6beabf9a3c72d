/* The stacks whose live memory keeps rising, apart from those that level off. */
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/growth_history.h"
#include "analyzer/reports/heap_sites.h"
#include "analyzer/reports/own_place.h"
#include "analyzer/reports/ranking.h"
#include "analyzer/reports/report.h"

#include <math.h>

enum { USUAL_RISING = 10, USUAL_LEVEL = 5, TREND_WIDTH = 16 };

static struct sheet *add_sheet(const struct view *view, bool is_rising, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, is_rising ? "rows" : "level", SHEET_COLUMNS,
                                           is_rising ? "Stacks whose live memory keeps rising"
                                                     : "Stacks that level off");
    sheet_add_column(sheet, "bytes_per_second", "Rise\nbytes/sec.", COLUMN_BYTES)->flags =
        is_rising ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_column(sheet, "bytes", "Live\nbytes", COLUMN_BYTES);
    sheet_add_column(sheet, "count", "Live\nblocks", COLUMN_COUNT);
    sheet_add_column(sheet, "peak_bytes", "Peak\nbytes", COLUMN_BYTES);
    sheet_add_column(sheet, "peak_time_seconds", "Peak at\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "process", "Process", COLUMN_COUNT)->flags =
        analysis_catalog(view->analysis)->processes.count > 1 ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_text_column(sheet, "Over time");
    own_place_add_site_columns(sheet);
    return sheet;
}

static void put_trend(struct sheet *sheet, const struct growth_history *history)
{
    static const char heights[] = "_.:-=+*#";
    const size_t highest = sizeof heights - 2;
    char trend[TREND_WIDTH + 1] = {0};
    for (unsigned i = 0; i < TREND_WIDTH; i++) {
        double level = history->levels[(i + 1) * GROWTH_STEPS / TREND_WIDTH - 1];
        size_t height = whole_number(round(level / history->peak_bytes * (double)highest));
        trend[i] = heights[MIN(height, highest)];
    }
    sheet_put_text(sheet, trend);
}

static void add_row(const struct view *view, struct sheet *sheet,
                    const struct growth_history *history)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    struct growth_verdict verdict = growth_history_judge(history);
    sheet_add_row(sheet, 0)->starts_group = true;
    sheet_put_number_if(sheet, verdict.is_rising, verdict.bytes_per_second);
    sheet_put_number(sheet, whole_number(round(history->bytes)));
    sheet_put_number(sheet, whole_number(round(history->count)));
    sheet_put_number(sheet, history->peak_bytes);
    view_put_elapsed(view, sheet, catalog->processes.items[history->process].experiment,
                     history->peak_ns);
    sheet_put_number(sheet, history->process + 1);
    put_trend(sheet, history);
    own_place_put_site(view, sheet, history->stack);
}

/* Returns how many stacks belong in the list. */
static size_t add_list(const struct view *view, const growth_history_array *histories,
                       bool is_rising, struct report *report)
{
    AUTO_ARRAY ranking ranks = {0};
    ARRAY_FOREACH(history, histories) {
        struct growth_verdict verdict = growth_history_judge(history);
        if (verdict.is_rising == is_rising && (is_rising || history->bytes >= 1))
            ARRAY_PUSH(&ranks, (struct ranked){.group = history - histories->items,
                                               .cost = is_rising ? verdict.bytes_per_second
                                                                 : history->bytes});
    }
    struct sheet *sheet = add_sheet(view, is_rising, report);
    size_t count = ranks.count;
    ranking_keep_first(&ranks, view_limit_sheet(view, count, is_rising ? USUAL_RISING : USUAL_LEVEL,
                                                sheet, report));
    ARRAY_FOREACH(rank, &ranks)
        add_row(view, sheet, &histories->items[rank->group]);
    return count;
}

static struct error *build_growth(const struct view *view, struct report *report)
{
    TRY(heap_sites_check(view, report));
    AUTO_ARRAY growth_history_array histories = {0};
    TRY(growth_history_read(view, &histories));
    if (!add_list(view, &histories, true, report))
        report_note(report, "No stack's live memory kept rising. If the program was idle towards "
                            "the end, choose the time of its load with `time_select`.");
    add_list(view, &histories, false, report);
    return NULL;
}

static const struct report_kind growth = {
    .name = "growth",
    .summary = "Stacks whose live memory keeps rising, and those that level off",
    .help = "It tells a leak from a cache in a program that goes on running. Record for\n"
            "long enough that the caches fill.",
    .needs_only_sums = true,
    .build = build_growth,
};
REGISTRY_ADD(reports, growth);
