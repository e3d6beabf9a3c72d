/* The heap as a whole: its peak, its size over time, short-lived blocks and sizes. */
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/heap_sites.h"
#include "analyzer/reports/report.h"
#include "common/units.h"

#include <math.h>

enum { USUAL_LIMIT = 5, BAR_WIDTH = 30 };

/* Code and stacks are resident too, so only a large gap is worth a warning. */
static const double least_explained_share = 0.2;
static const double least_unexplained_bytes = 24 * MEGABYTE;

static void add_summary(const struct profile *profile, struct report *report)
{
    const struct heap_profile *heap = profile->heap;
    const double *totals = profile->totals;
    struct heap_slice highest = heap_profile_highest(heap);
    const struct sheet_field fields[] = {
        {"allocations", "Allocations", COLUMN_COUNT, .number = totals[METRIC_HEAP_ALLOC_COUNT]},
        {"allocated_bytes", "Bytes allocated", COLUMN_BYTES,
         .number = totals[METRIC_HEAP_ALLOC_BYTES]},
        {"short_lived", "Short-lived allocations", COLUMN_COUNT, .number = heap->short_lived.count},
        {"leaks", "Leaks", COLUMN_COUNT, .number = totals[METRIC_HEAP_LEAK_COUNT]},
        {"leaked_bytes", "Bytes leaked", COLUMN_BYTES, .number = totals[METRIC_HEAP_LEAK_BYTES]},
        {"peak_bytes", "Peak heap (bytes)", COLUMN_BYTES, .number = heap->peak.bytes},
        {"peak_blocks", "Blocks at the peak", COLUMN_COUNT, .number = heap->peak.count},
        {"peak_time_seconds", "Time of the peak (sec.)", COLUMN_TIME, .number = heap->peak_ns},
        {"peak_mapped_bytes", "Peak of mappings (bytes)", COLUMN_BYTES,
         .number = highest.mapped_bytes},
        {"peak_resident_bytes", "Peak resident size (bytes)", COLUMN_BYTES,
         .number = highest.resident_bytes ?: NAN},
    };
    sheet_add_fields(report_add_sheet(report, "rows", SHEET_RECORDS, "Heap"), fields,
                     COUNT_OF(fields));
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
    struct sheet *sheet = report_add_sheet(report, "timeline", SHEET_COLUMNS,
                                           "Live bytes over time, at their highest in each slice");
    sheet_add_column(sheet, "time_seconds", "From\nsec.",
                     heap->slice_shift < millisecond_shift ? COLUMN_LATENCY : COLUMN_TIME);
    sheet_add_column(sheet, "heap_bytes", "Heap\nbytes", COLUMN_BYTES);
    sheet_add_column(sheet, "mapped_bytes", "Mapped\nbytes", COLUMN_BYTES);
    sheet_add_column(sheet, "resident_bytes", "Resident\nbytes", COLUMN_BYTES);
    sheet_add_text_column(sheet, "");
    struct heap_slice highest = heap_profile_highest(heap);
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
    struct sheet *sheet = report_add_sheet(report, "sizes", SHEET_COLUMNS, "Sizes");
    sheet_add_column(sheet, "up_to_bytes", "Size up to", COLUMN_BYTES);
    sheet_add_column(sheet, "count", "Allocations", COLUMN_COUNT);
    sheet_add_column(sheet, "bytes", "Bytes", COLUMN_BYTES);
    sheet_add_text_column(sheet, "");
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
    struct heap_slice highest = heap_profile_highest(heap);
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

static struct error *build_heap(const struct view *view, struct report *report)
{
    static const struct site_list peak = {"peak", "Stacks that held the peak", "Blocks",
                                          USUAL_LIMIT, .amount = heap_profile_at_peak};
    static const struct site_list brief = {
        "short_lived",       "Stacks with short-lived allocations", "Allocations", USUAL_LIMIT,
        .is_by_count = true, .amount = heap_profile_short_lived};
    const struct profile *profile;
    TRY(heap_sites_profile(view, report, &profile));
    add_summary(profile, report);
    heap_sites_add(view, profile, &peak, report);
    add_timeline(profile->heap, report);
    heap_sites_add(view, profile, &brief, report);
    add_sizes(profile->heap, report);
    if (!selection_has_windows(&view->selection) && !selection_has_functions(&view->selection))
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
