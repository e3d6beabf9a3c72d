#include "analyzer/reports/io_gaps.h"

#include "analyzer/model/whole_number.h"
#include "common/text.h"
#include "common/units.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_MAPPINGS = 5 };

static void add_row(struct sheet *sheet, const char *what, double count, double bytes,
                    const char *name)
{
    const struct sheet_field fields[] = {
        {"count", "Calls", COLUMN_COUNT, .number = count},
        {"bytes", "Bytes", COLUMN_BYTES, .number = bytes},
        {"what", "What", COLUMN_TEXT, .text = what},
        {"name", "Name", COLUMN_TEXT, .text = name},
    };
    sheet_add_fields(sheet, fields, COUNT_OF(fields));
}

/* The kernel goes on counting while nothing is recorded. */
static bool has_holes(const struct catalog *catalog)
{
    ARRAY_FOREACH(experiment, &catalog->experiments)
        if (experiment->was_paused || experiment->status.halt != HALT_NONE)
            return true;
    return false;
}

static void add_raw_calls(const struct io_unseen *unseen, bool has_holes, struct sheet *sheet,
                          struct report *report)
{
    for (int direction = IO_READING; direction < IO_NEITHER; direction++) {
        const struct io_share *raw = &unseen->raw[direction];
        const char *calls = direction == IO_READING ? "reads" : "writes";
        AUTO_FREE char *what = string_format("%s %s", has_holes ? "unrecorded" : "raw", calls);
        if (raw->count == 0)
            continue;
        add_row(sheet, what, (double)raw->count, raw->bytes, NULL);
        if (!has_holes)
            report_warn(report,
                        "the kernel counted %" PRIu64 " %s of %s in all that were not seen: raw "
                        "system calls, which do not go through the C library",
                        raw->count, calls, units_format_size(whole_number(raw->bytes)).text);
    }
    if (has_holes && sheet->rows.count > 0)
        report_note(report, "Unrecorded calls were made while recording was paused or halted, or "
                            "are raw system calls.");
}

static bool is_queue(const struct io_cell *cell)
{
    return cell->call == IO_CALL_io_uring_setup || strstr(cell->file.name, "[io_uring]");
}

static bool classify_mapping(const void *context, const struct io_cell *cell, struct key *key)
{
    return cell->call == IO_CALL_mmap && !is_queue(cell) && io_classify_by_file(context, cell, key);
}

static void add_mappings(const struct view *view, const struct io_profile *profile,
                         struct sheet *sheet, struct report *report)
{
    AUTO_IO_GROUPS io_group_array files = {0};
    io_profile_group(profile->indirect.items, profile->indirect.count, classify_mapping, NULL,
                     &files);
    size_t shown = MIN(view_limit_usual(view, files.count, USUAL_MAPPINGS), files.count);
    for (size_t i = 0; i < shown; i++) {
        struct io_share total = io_sums_total(&files.items[i].sums);
        add_row(sheet, "mapped file", (double)total.count, total.bytes,
                files.items[i].largest.file.name);
    }
    if (files.count > 0)
        report_note(report,
                    "The program mapped %zu file%s. Reads and writes through a mapping are page "
                    "faults and not calls, so they are not seen.",
                    files.count, files.count == 1 ? "" : "s");
}

/* liburing makes its own system calls. */
static bool has_liburing(const struct view *view)
{
    ARRAY_FOREACH(object, &analysis_known_stacks(view->analysis)->objects)
        if (object->name && text_starts_with(object->name, "liburing"))
            return true;
    return false;
}

static void add_queues(const struct view *view, const struct io_profile *profile,
                       struct sheet *sheet, struct report *report)
{
    bool has_ring = false, has_aio = false;
    ARRAY_FOREACH(cell, &profile->indirect) {
        has_ring |= is_queue(cell);
        has_aio |= cell->call == IO_CALL_io_setup;
    }
    if (has_ring || has_liburing(view)) {
        add_row(sheet, "io_uring", NAN, NAN, NULL);
        report_warn(report, "the program %s io_uring, whose requests are not seen",
                    has_ring ? "uses" : "has a library for");
    }
    if (has_aio) {
        add_row(sheet, "io_submit", NAN, NAN, NULL);
        report_warn(report, "the program uses io_submit, whose requests are not seen");
    }
}

/* Read-ahead, metadata and whole pages make the kernel's figures larger than the calls' in any
 * program, so a small excess is left out and a large one is not judged. */
static void add_storage(const struct io_profile *profile, struct sheet *sheet)
{
    const double storage[] = {profile->unseen.storage_read_bytes,
                              profile->unseen.storage_write_bytes};
    for (int direction = IO_READING; direction < IO_NEITHER; direction++) {
        double seen = 0;
        ARRAY_FOREACH(cell, &profile->cells)
            if (cell->file.medium == IO_MEDIUM_DISK)
                seen += cell->sums.shares[direction].bytes;
        if (storage[direction] > seen + MEGABYTE)
            add_row(sheet,
                    direction == IO_READING ? "more read from storage" : "more sent to storage",
                    NAN, storage[direction] - seen, NULL);
    }
}

void io_gaps_add(const struct view *view, const struct io_profile *profile, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "unseen", SHEET_COLUMNS, "Not seen as calls");
    add_raw_calls(&profile->unseen, has_holes(analysis_catalog(view->analysis)), sheet, report);
    add_queues(view, profile, sheet, report);
    add_mappings(view, profile, sheet, report);
    if (!selection_has_functions(&view->selection) && !selection_has_windows(&view->selection))
        add_storage(profile, sheet);
    if (!profile->unseen.is_known)
        report_note(report, "The kernel's own counts are not known for this time, so raw system "
                            "calls may have been missed.");
}
