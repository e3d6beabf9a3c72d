/* The heap as a whole: its peak, its course over time, short-lived blocks and sizes. */
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/heap_sites.h"
#include "analyzer/reports/report.h"
#include "common/units.h"

#include <math.h>

enum { USUAL_LIMIT = 5, BAR_WIDTH = 30 };

/* Code and stacks are resident too, so only a large gap is worth a warning. */
static const double least_explained_share = 0.2;
static const double least_unexplained_bytes = 24 * MEGABYTE;

static struct heap_slice highest_figures(const struct heap_profile *heap)
{
    struct heap_slice highest = {0};
    for (unsigned i = 0; i < heap->slice_count; i++)
        heap_slice_raise(&highest, heap->slices[i]);
    return highest;
}

static void add_summary(const struct profile *profile, struct report *report)
{
    static const struct column_description columns[] = {
        {"allocations", "Allocations", COLUMN_COUNT, 0},
        {"allocated_bytes", "Bytes allocated", COLUMN_BYTES, 0},
        {"short_lived", "Short-lived allocations", COLUMN_COUNT, 0},
        {"leaks", "Leaks", COLUMN_COUNT, 0},
        {"leaked_bytes", "Bytes leaked", COLUMN_BYTES, 0},
        {"peak_bytes", "Peak heap (bytes)", COLUMN_BYTES, 0},
        {"peak_blocks", "Blocks at the peak", COLUMN_COUNT, 0},
        {"peak_time_seconds", "Time of the peak (sec.)", COLUMN_TIME, 0},
        {"peak_mapped_bytes", "Peak of mappings (bytes)", COLUMN_BYTES, 0},
        {"peak_resident_bytes", "Peak resident size (bytes)", COLUMN_BYTES, 0},
    };
    const struct heap_profile *heap = profile->heap;
    struct heap_slice highest = highest_figures(heap);
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_RECORDS, "Heap");
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_add_row(sheet, 0);
    sheet_put_number(sheet, profile->totals[METRIC_HEAP_ALLOC_COUNT]);
    sheet_put_number(sheet, profile->totals[METRIC_HEAP_ALLOC_BYTES]);
    sheet_put_number(sheet, heap->short_lived.count);
    sheet_put_number(sheet, profile->totals[METRIC_HEAP_LEAK_COUNT]);
    sheet_put_number(sheet, profile->totals[METRIC_HEAP_LEAK_BYTES]);
    sheet_put_number(sheet, heap->peak.bytes);
    sheet_put_number(sheet, heap->peak.count);
    sheet_put_number(sheet, heap->peak_ns);
    sheet_put_number(sheet, highest.mapped_bytes);
    sheet_put_number_if(sheet, highest.resident_bytes > 0, highest.resident_bytes);
}

static void put_bar(struct sheet *sheet, double value, double highest)
{
    char bar[BAR_WIDTH + 1] = {0};
    if (value > 0)
        memset(bar, '#', whole_number(ceil(BAR_WIDTH * MIN(value / highest, 1))));
    sheet_put_text(sheet, bar);
}

static void add_timeline(const struct heap_profile *heap, struct report *report)
{
    const uint64_t millisecond_shift = 20;
    const struct column_description columns[] = {
        {"time_seconds", "From\nsec.",
         heap->slice_shift < millisecond_shift ? COLUMN_LATENCY : COLUMN_TIME, 0},
        {"heap_bytes", "Heap\nbytes", COLUMN_BYTES, 0},
        {"mapped_bytes", "Mapped\nbytes", COLUMN_BYTES, 0},
        {"resident_bytes", "Resident\nbytes", COLUMN_BYTES, 0},
        {"bar", "", COLUMN_TEXT, COLUMN_ONLY_IN_TEXT},
    };
    struct sheet *sheet = report_add_sheet(report, "timeline", SHEET_COLUMNS,
                                           "Live bytes over time, at their highest in each slice");
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    struct heap_slice highest = highest_figures(heap);
    for (uint64_t i = 0; i < heap->slice_count; i++) {
        const struct heap_slice *slice = &heap->slices[i];
        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, i << heap->slice_shift);
        sheet_put_number(sheet, round(slice->heap_bytes));
        sheet_put_number(sheet, slice->mapped_bytes);
        sheet_put_number_if(sheet, slice->resident_bytes > 0, slice->resident_bytes);
        put_bar(sheet, round(slice->heap_bytes + slice->mapped_bytes),
                highest.heap_bytes + highest.mapped_bytes);
    }
}

static void add_sizes(const struct heap_profile *heap, struct report *report)
{
    static const struct column_description columns[] = {
        {"up_to_bytes", "Size up to", COLUMN_BYTES, 0},
        {"count", "Allocations", COLUMN_COUNT, 0},
        {"bytes", "Bytes", COLUMN_BYTES, 0},
        {"bar", "", COLUMN_TEXT, COLUMN_ONLY_IN_TEXT},
    };
    struct sheet *sheet = report_add_sheet(report, "sizes", SHEET_COLUMNS, "Sizes");
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    double most = 0;
    for (int i = 0; i < HEAP_SIZE_CLASSES; i++)
        most = MAX(most, heap->sizes[i].count);
    for (int i = 0; i < HEAP_SIZE_CLASSES; i++) {
        if (heap->sizes[i].count == 0)
            continue;
        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, ldexp(1, i));
        sheet_put_number(sheet, heap->sizes[i].count);
        sheet_put_number(sheet, heap->sizes[i].bytes);
        put_bar(sheet, heap->sizes[i].count, most);
    }
}

static void check_resident(const struct heap_profile *heap, struct report *report)
{
    struct heap_slice highest = highest_figures(heap);
    double traced = highest.heap_bytes + highest.mapped_bytes;
    if (traced < least_explained_share * highest.resident_bytes &&
        highest.resident_bytes - traced > least_unexplained_bytes)
        report_warn(report,
                    "what was traced (%s at most) explains little of the resident size (%s); the "
                    "rest may be static data, stacks, mapped files, memory obtained before tracing "
                    "began, or an allocator that was not traced",
                    units_format_size(whole_number(traced)).text,
                    units_format_size(whole_number(highest.resident_bytes)).text);
}

static void note_unended(const struct catalog *catalog, struct report *report)
{
    size_t count = 0;
    ARRAY_FOREACH(process, &catalog->processes)
        count += process->fate == PROCESS_RUNNING && process->parent != ANY_PROCESS;
    if (count)
        report_note(report,
                    "What a descendant never released stays live here unless it was seen to end, "
                    "and %zu of them were not; `process_select` shows one process alone.",
                    count);
}

static struct heap_amount at_peak(const struct profile *profile, uint32_t path)
{
    return heap_profile_at_peak(profile->heap, path);
}

static struct heap_amount short_lived(const struct profile *profile, uint32_t path)
{
    return heap_profile_short_lived(profile->heap, path);
}

static struct error *build_heap(const struct view *view, UNUSED const char *argument,
                                struct report *report)
{
    static const struct site_list peak = {
        "peak", "Stacks that held the peak", "Blocks", USUAL_LIMIT, false, at_peak};
    static const struct site_list brief = {"short_lived", "Stacks with short-lived allocations",
                                           "Allocations", USUAL_LIMIT,
                                           true,          short_lived};
    const struct profile *profile;
    TRY(heap_sites_profile(view, report, &profile));
    add_summary(profile, report);
    heap_sites_add(view, profile, &peak, report);
    add_timeline(profile->heap, report);
    heap_sites_add(view, profile, &brief, report);
    add_sizes(profile->heap, report);
    if (!selection_has_windows(&view->selection) && !view->selection.focus)
        check_resident(profile->heap, report);
    note_unended(analysis_catalog(view->analysis), report);
    if (analysis_catalog(view->analysis)->experiments.count > 1)
        report_note(report, "Peaks and live bytes are those of the largest experiment, not sums.");
    return NULL;
}

static const struct report_kind heap = {
    .name = "heap",
    .synonyms = "heapstat",
    .summary = "The heap's peak, its size over time, short-lived blocks and sizes",
    .help = "A block is short-lived if it lasts under 100 us, or under 100 ms with no\n"
            "other allocation by its thread meanwhile.",
    .build = build_heap,
};
REGISTRY_ADD(reports, heap);
