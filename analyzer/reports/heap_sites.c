#include "analyzer/reports/heap_sites.h"

#include "analyzer/reports/own_place.h"
#include "analyzer/reports/ranking.h"

/* Sampled amounts are fractions, which may not cancel exactly. */
static const double least_amount = 0.5;

static void note_python_allocators(const struct catalog *catalog, struct report *report)
{
    if (catalog->python_allocators & 1U << PYTHON_ALLOCATOR_PYMALLOC)
        report_note(report,
                    "Python's own allocator hides its objects of up to 512 bytes: only the arenas "
                    "that hold them appear, as mappings. To see each object, run Python with "
                    "PYTHONMALLOC=malloc in its environment, and without -E or -I.");
    if (catalog->python_allocators & 1U << PYTHON_ALLOCATOR_MIMALLOC)
        report_note(report,
                    "Free-threaded Python's own allocator, mimalloc, hides its objects of every "
                    "size: only its mappings appear. To see each object, run a Python that has the "
                    "GIL, with PYTHONMALLOC=malloc in its environment.");
}

struct error *heap_sites_check(const struct view *view, struct report *report)
{
    const struct metric *metric =
        &analysis_catalog(view->analysis)->metrics[METRIC_HEAP_ALLOC_BYTES];
    if (!metric->is_recorded)
        return error_format("%s: the heap was not traced; record with `collector heaptrace on` or "
                            "`cdbx-collect -H on`",
                            report->name);
    if (metric->is_sampled)
        report_note(report, "Allocations were sampled, so their counts and bytes are estimates.");
    note_python_allocators(analysis_catalog(view->analysis), report);
    return NULL;
}

struct error *heap_sites_profile(const struct view *view, struct report *report,
                                 const struct profile **profile)
{
    TRY(heap_sites_check(view, report));
    return analysis_path_profile(view->analysis, &view->selection, profile);
}

static struct heap_amount amount_of(const struct site_list *list, const struct profile *profile,
                                    uint32_t path)
{
    if (list->amount)
        return list->amount(profile->heap, path);
    double count = list->count_heading ? sums_get(&profile->by_path, list->count_metric, path) : 0;
    return (struct heap_amount){count, sums_get(&profile->by_path, list->bytes_metric, path)};
}

static void add_row(const struct view *view, struct sheet *sheet, const struct site_list *list,
                    uint32_t path, struct heap_amount amount, struct heap_amount total)
{
    uint32_t stack = analysis_path_stack(view->analysis, path);
    sheet_add_row(sheet, 0)->starts_group = true;
    sheet_put_number(sheet, amount.bytes);
    if (!list->is_by_count)
        sheet_put_ratio(sheet, 100 * amount.bytes, total.bytes);
    if (list->count_heading) {
        sheet_put_number(sheet, amount.count);
        if (list->is_by_count)
            sheet_put_ratio(sheet, 100 * amount.count, total.count);
        sheet_put_ratio(sheet, amount.bytes, amount.count);
    }
    own_place_put_site(view, sheet, stack);
}

size_t heap_sites_add(const struct view *view, const struct profile *profile,
                      const struct site_list *list, struct report *report)
{
    AUTO_ARRAY ranking ranks = {0};
    struct heap_amount total = {0};
    size_t path_count = analysis_path_count(view->analysis);
    for (uint32_t path = 1; path < path_count; path++) {
        struct heap_amount amount = amount_of(list, profile, path);
        if (amount.count < least_amount && amount.bytes < least_amount)
            continue;
        heap_amount_add(&total, amount);
        ARRAY_PUSH(&ranks, (struct ranked){.group = path,
                                           .cost = list->is_by_count ? amount.count : amount.bytes,
                                           .tie_breaker = amount.count + amount.bytes});
    }

    struct sheet *sheet = report_add_sheet(report, list->key, SHEET_COLUMNS, list->title);
    sheet_add_column(sheet, "bytes", "Bytes", COLUMN_BYTES);
    if (!list->is_by_count)
        sheet_add_column(sheet, "percent", "%", COLUMN_PERCENT);
    if (list->count_heading) {
        sheet_add_column(sheet, "count", list->count_heading, COLUMN_COUNT);
        if (list->is_by_count)
            sheet_add_column(sheet, "percent", "%", COLUMN_PERCENT);
        sheet_add_column(sheet, "mean_bytes", "Mean size", COLUMN_BYTES);
    }
    own_place_add_site_columns(sheet);
    if (!ranks.count)
        return 0;
    add_row(view, sheet, list, ROOT_PATH, total, total);
    size_t count = ranks.count;
    ranking_keep_first(&ranks, view_limit_sheet(view, count, list->usual_limit, sheet, report));
    ARRAY_FOREACH(rank, &ranks)
        add_row(view, sheet, list, rank->group, amount_of(list, profile, rank->group), total);
    return count;
}
