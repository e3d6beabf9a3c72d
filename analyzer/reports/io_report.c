/* The `io` report: calls by file, by kind and by stack, and the I/O that no call shows. */
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/io_gaps.h"
#include "analyzer/reports/own_place.h"
#include "analyzer/reports/report.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_FILES = 15, USUAL_STACKS = 5, USUAL_ERRORS = 10 };

static const struct {
    const char *word, *title;
} media[IO_MEDIUM_COUNT] = {
    {"disk", "Files on disk, sorted by time"},
    {"peer", "Peers, pipes and terminals, sorted by time"},
    {"other", "Devices and the kernel's files, sorted by time"},
};

#define PROGRAM_FIELD(key, type, value)                                                            \
    {                                                                                              \
        key, "", type, (double)(value), NULL, COLUMN_NOT_IN_TEXT                                   \
    }
#define PROGRAM_TEXT(key, text)                                                                    \
    {                                                                                              \
        key, "", COLUMN_TEXT, 0, text, COLUMN_NOT_IN_TEXT                                          \
    }

static double largest_of(const struct distribution *distribution)
{
    return distribution->count ? (double)distribution->largest : NAN;
}

static void add_file_row(struct sheet *sheet, const struct io_group *group)
{
    const struct io_sums *sums = &group->sums;
    const struct io_share *read = &sums->shares[IO_READING], *write = &sums->shares[IO_WRITING];
    const struct io_share *other = &sums->shares[IO_NEITHER];
    const struct io_file *file = &group->largest.file;
    const struct sheet_field fields[] = {
        {"total_seconds", "Total\nsec.", COLUMN_LATENCY, .number = io_sums_total(sums).time_ns},
        {"median_seconds", "Median\nsec.", COLUMN_LATENCY,
         .number = distribution_median(&sums->latencies)},
        {"longest_seconds", "Longest\nsec.", COLUMN_LATENCY,
         .number = largest_of(&sums->latencies)},
        {"ioreadcnt", "Reads", COLUMN_COUNT, .number = (double)read->count},
        {"ioreadbytes", "Bytes\nread", COLUMN_BYTES, .number = read->bytes},
        PROGRAM_FIELD("ioreadtime", COLUMN_LATENCY, read->time_ns),
        {"iowritecnt", "Writes", COLUMN_COUNT, .number = (double)write->count},
        {"iowritebytes", "Bytes\nwritten", COLUMN_BYTES, .number = write->bytes},
        PROGRAM_FIELD("iowritetime", COLUMN_LATENCY, write->time_ns),
        {"ioothercnt", "Other\ncalls", COLUMN_COUNT, .number = (double)other->count},
        PROGRAM_FIELD("ioothertime", COLUMN_LATENCY, other->time_ns),
        {"ioerrorcnt", "Errors", COLUMN_COUNT, .number = (double)sums->error_count},
        PROGRAM_FIELD("waited_seconds", COLUMN_LATENCY, sums->waited_ns),
        PROGRAM_FIELD("median_bytes", COLUMN_BYTES, distribution_median(&sums->sizes)),
        PROGRAM_FIELD("largest_bytes", COLUMN_BYTES, largest_of(&sums->sizes)),
        PROGRAM_FIELD("unfinished", COLUMN_COUNT, sums->unfinished_count),
        PROGRAM_TEXT("kind", file->kind),
        PROGRAM_TEXT("waits_for", media[file->medium].word),
        {"name", "Name", COLUMN_TEXT, .text = file->name},
    };
    sheet_add_fields(sheet, fields, COUNT_OF(fields));
    sheet_link_row(sheet, sums->longest);
}

/* IO_MEDIUM_COUNT stands for all. */
static void add_files(const struct view *view, const io_group_array *files, enum io_medium medium,
                      struct report *report)
{
    bool takes_all = medium == IO_MEDIUM_COUNT;
    AUTO_ARRAY ARRAY(const struct io_group *) taken = {0};
    ARRAY_FOREACH(file, files)
        if (takes_all || file->largest.file.medium == medium)
            ARRAY_PUSH(&taken, file);
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS,
                                           takes_all ? "Files and peers" : media[medium].title);
    size_t shown = view_limit_sheet(view, taken.count, USUAL_FILES, sheet, report);
    for (size_t i = 0; i < MIN(shown, taken.count); i++)
        add_file_row(sheet, taken.items[i]);
}

static void add_media(const io_group_array *files, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "totals", SHEET_COLUMNS, "Time in I/O calls");
    for (unsigned medium = 0; medium < IO_MEDIUM_COUNT; medium++) {
        double time_ns = 0, waited_ns = 0, bytes[IO_NEITHER] = {0};
        size_t count = 0;
        ARRAY_FOREACH(file, files) {
            if (file->largest.file.medium != medium)
                continue;
            count++;
            time_ns += io_sums_total(&file->sums).time_ns;
            waited_ns += file->sums.waited_ns;
            bytes[IO_READING] += file->sums.shares[IO_READING].bytes;
            bytes[IO_WRITING] += file->sums.shares[IO_WRITING].bytes;
        }
        const struct sheet_field fields[] = {
            {"total_seconds", "Total\nsec.", COLUMN_LATENCY, .number = time_ns},
            {"waited_seconds", "Off CPU\nsec.", COLUMN_LATENCY, .number = waited_ns},
            {"ioreadbytes", "Bytes\nread", COLUMN_BYTES, .number = bytes[IO_READING]},
            {"iowritebytes", "Bytes\nwritten", COLUMN_BYTES, .number = bytes[IO_WRITING]},
            {"files", "Files", COLUMN_COUNT, .number = (double)count},
            {"waits_for", "Waits for", COLUMN_TEXT, .text = media[medium].word},
        };
        if (count > 0)
            sheet_add_fields(sheet, fields, COUNT_OF(fields));
    }
}

static bool classify_by_call(UNUSED const void *context, const struct io_cell *cell,
                             struct key *key)
{
    key->first = cell->call;
    return !cell->is_source;
}

static void add_calls(const struct io_profile *profile, struct report *report)
{
    AUTO_IO_GROUPS io_group_array calls = {0};
    io_profile_group(profile->cells.items, profile->cells.count, classify_by_call, NULL, &calls);
    struct sheet *sheet = report_add_sheet(report, "calls", SHEET_COLUMNS, "Calls, sorted by time");
    ARRAY_FOREACH(call, &calls) {
        const struct io_sums *sums = &call->sums;
        struct io_share total = io_sums_total(sums);
        const struct sheet_field fields[] = {
            {"total_seconds", "Total\nsec.", COLUMN_LATENCY, .number = total.time_ns},
            {"median_seconds", "Median\nsec.", COLUMN_LATENCY,
             .number = distribution_median(&sums->latencies)},
            {"longest_seconds", "Longest\nsec.", COLUMN_LATENCY,
             .number = largest_of(&sums->latencies)},
            {"count", "Calls", COLUMN_COUNT, .number = (double)total.count},
            {"bytes", "Bytes", COLUMN_BYTES, .number = total.bytes},
            {"median_bytes", "Median\nbytes", COLUMN_BYTES,
             .number = distribution_median(&sums->sizes)},
            {"largest_bytes", "Largest\nbytes", COLUMN_BYTES, .number = largest_of(&sums->sizes)},
            {"errors", "Errors", COLUMN_COUNT, .number = (double)sums->error_count},
            PROGRAM_FIELD("unfinished", COLUMN_COUNT, sums->unfinished_count),
            {"name", "Name", COLUMN_TEXT, .text = io_call_row(call->largest.call)->name},
        };
        sheet_add_fields(sheet, fields, COUNT_OF(fields));
        sheet_link_row(sheet, sums->longest);
    }
}

/* The classes are 0, 1 to 15, 16 to 255, and so on. Each bucket of a distribution lies in one. */
enum { SIZE_CLASS_BITS = 4, SIZE_CLASSES = 10 };

static unsigned size_class(uint64_t bytes)
{
    unsigned bits = bytes ? 64 - (unsigned)__builtin_clzll(bytes) : 0;
    return MIN((bits + SIZE_CLASS_BITS - 1) / SIZE_CLASS_BITS, SIZE_CLASSES - 1);
}

static void add_sizes(const struct io_profile *profile, struct report *report)
{
    struct io_share classes[SIZE_CLASSES][IO_NEITHER] = {0};
    ARRAY_FOREACH(cell, &profile->cells) {
        enum io_direction direction = cell->sums.shares[IO_READING].count ? IO_READING : IO_WRITING;
        ARRAY_FOREACH(bucket, &cell->sums.sizes.buckets) {
            struct io_share *share =
                &classes[size_class(whole_number(bucket->sum / (double)bucket->count))][direction];
            share->count += bucket->count;
            share->bytes += bucket->sum;
        }
    }
    struct sheet *sheet = report_add_sheet(report, "sizes", SHEET_COLUMNS, "Sizes");
    for (unsigned i = 0; i < SIZE_CLASSES; i++) {
        const struct io_share *read = &classes[i][IO_READING], *write = &classes[i][IO_WRITING];
        const struct sheet_field fields[] = {
            {"from_bytes", "From\nbytes", COLUMN_BYTES,
             .number = i ? ldexp(1, (int)(SIZE_CLASS_BITS * (i - 1))) : 0},
            {"to_bytes", "To\nbytes", COLUMN_BYTES,
             .number = ldexp(1, (int)(SIZE_CLASS_BITS * i)) - 1},
            {"ioreadcnt", "Reads", COLUMN_COUNT, .number = (double)read->count},
            {"ioreadbytes", "Bytes\nread", COLUMN_BYTES, .number = read->bytes},
            {"iowritecnt", "Writes", COLUMN_COUNT, .number = (double)write->count},
            {"iowritebytes", "Bytes\nwritten", COLUMN_BYTES, .number = write->bytes},
        };
        if (read->count || write->count)
            sheet_add_fields(sheet, fields, COUNT_OF(fields));
    }
}

/* The failures of one call with one error. */
struct failure_group {
    struct io_failure commonest;
    uint64_t count, file_count;
};

static int compare_failure_groups(const void *left, const void *right)
{
    const struct failure_group *a = left, *b = right;
    return COMPARE(b->count, a->count) ?: COMPARE(a->commonest.error, b->commonest.error) ?: COMPARE(a->commonest.call, b->commonest.call);
}

static void add_errors(const struct view *view, const struct io_profile *profile,
                       struct report *report)
{
    AUTO_NUMBERING struct numbering keys = {0};
    AUTO_ARRAY ARRAY(struct failure_group) groups = {0};
    ARRAY_FOREACH(failure, &profile->failures) {
        size_t number = numbering_get(&keys, (struct key){failure->error, failure->call, 0});
        struct failure_group *group = ARRAY_EXTEND_TO(&groups, number);
        if (failure->count > group->commonest.count)
            group->commonest = *failure;
        group->count += failure->count;
        group->file_count++;
    }
    ARRAY_SORT(&groups, compare_failure_groups);
    struct sheet *sheet = report_add_sheet(report, "errors", SHEET_COLUMNS, "Errors");
    size_t shown = view_limit_sheet(view, groups.count, USUAL_ERRORS, sheet, report);
    for (size_t i = 0; i < MIN(shown, groups.count); i++) {
        const struct failure_group *group = &groups.items[i];
        AUTO_FREE char *number = string_format("%u", group->commonest.error);
        const struct sheet_field fields[] = {
            {"count", "Count", COLUMN_COUNT, .number = (double)group->count},
            {"name", "Error", COLUMN_TEXT,
             .text = strerrorname_np((int)group->commonest.error) ?: number},
            {"call", "Call", COLUMN_TEXT, .text = io_call_row(group->commonest.call)->name},
            {"files", "Files", COLUMN_COUNT, .number = (double)group->file_count},
            {"file", "Most often on", COLUMN_TEXT, .text = group->commonest.file},
        };
        sheet_add_fields(sheet, fields, COUNT_OF(fields));
        sheet_link_row(sheet, group->commonest.last);
    }
}

static bool classify_by_stack(UNUSED const void *context, const struct io_cell *cell,
                              struct key *key)
{
    *key = (struct key){cell->stack, cell->call, 0};
    return !cell->is_source;
}

static void add_stacks(const struct view *view, const struct io_profile *profile,
                       struct report *report)
{
    AUTO_IO_GROUPS io_group_array stacks = {0};
    io_profile_group(profile->cells.items, profile->cells.count, classify_by_stack, NULL, &stacks);
    struct sheet *sheet =
        report_add_sheet(report, "stacks", SHEET_RECORDS, "Stacks, sorted by time");
    sheet_add_column(sheet, "call", "Call", COLUMN_TEXT);
    sheet_add_text_column(sheet, "On");
    sheet_add_program_column(sheet, "name", COLUMN_TEXT);
    sheet_add_program_column(sheet, "has_other_files", COLUMN_FLAG);
    sheet_add_column(sheet, "count", "Calls", COLUMN_COUNT);
    sheet_add_column(sheet, "bytes", "Bytes", COLUMN_BYTES);
    sheet_add_column(sheet, "errors", "Errors", COLUMN_COUNT);
    sheet_add_column(sheet, "total_seconds", "Total (sec.)", COLUMN_LATENCY);
    sheet_add_column(sheet, "median_seconds", "Median (sec.)", COLUMN_LATENCY);
    sheet_add_column(sheet, "longest_seconds", "Longest (sec.)", COLUMN_LATENCY);
    sheet_add_column(sheet, "unfinished", "Still in the call", COLUMN_COUNT);
    own_place_add_columns(sheet, "", "Called from");
    size_t shown = view_limit_sheet(view, stacks.count, USUAL_STACKS, sheet, report);
    for (size_t i = 0; i < MIN(shown, stacks.count); i++) {
        const struct io_group *group = &stacks.items[i];
        const struct io_sums *sums = &group->sums;
        struct io_share total = io_sums_total(sums);
        bool shows_zero = view->is_for_programs;
        sheet_add_row(sheet, 0);
        sheet_link_row(sheet, sums->longest);
        sheet_put_text(sheet, io_call_row(group->largest.call)->name);
        sheet_put_format(sheet, "%s%s", group->largest.file.name,
                         group->file_count > 1 ? " and others" : "");
        sheet_put_text(sheet, group->largest.file.name);
        sheet_put_number(sheet, group->file_count > 1);
        sheet_put_number(sheet, (double)total.count);
        sheet_put_number_if(sheet, shows_zero || total.bytes > 0, total.bytes);
        sheet_put_number_if(sheet, shows_zero || sums->error_count, (double)sums->error_count);
        sheet_put_number(sheet, total.time_ns);
        sheet_put_number_if(sheet, sums->latencies.count, distribution_median(&sums->latencies));
        sheet_put_number_if(sheet, sums->latencies.count, (double)sums->latencies.largest);
        sheet_put_number_if(sheet, shows_zero || sums->unfinished_count,
                            (double)sums->unfinished_count);
        own_place_put(view, sheet, group->largest.stack);
    }
}

static void note_unended(const struct io_profile *profile, struct report *report)
{
    uint64_t unfinished = 0, abandoned = 0;
    ARRAY_FOREACH(cell, &profile->cells) {
        unfinished += cell->sums.unfinished_count;
        abandoned += cell->sums.abandoned_count;
    }
    if (profile->cells.count == 0)
        report_note(report, "No I/O call was recorded.");
    if (unfinished)
        report_note(report, "%" PRIu64 " %s not returned; %s time so far is counted.", unfinished,
                    unfinished == 1 ? "call had" : "calls had", unfinished == 1 ? "its" : "their");
    if (abandoned)
        report_note(report,
                    "A signal handler ran in %" PRIu64 " call%s that did not return; that time is "
                    "not counted.",
                    abandoned, abandoned == 1 ? "" : "s");
}

static struct error *build_io(const struct view *view, struct report *report)
{
    if (!catalog_has_data(analysis_catalog(view->analysis), DATA_IO))
        return error_format("io: I/O was not traced; record with `collector iotrace on` or "
                            "`cdbx-collect -i on`");
    AUTO_IO_PROFILE struct io_profile profile = {0};
    AUTO_IO_GROUPS io_group_array files = {0};
    TRY(io_profile_read(view, &profile));
    io_profile_group(profile.cells.items, profile.cells.count, io_classify_by_file, NULL, &files);
    if (view->is_for_programs)
        add_files(view, &files, IO_MEDIUM_COUNT, report);
    add_media(&files, report);
    for (unsigned medium = 0; !view->is_for_programs && medium < IO_MEDIUM_COUNT; medium++)
        add_files(view, &files, medium, report);
    add_calls(&profile, report);
    add_sizes(&profile, report);
    add_errors(view, &profile, report);
    add_stacks(view, &profile, report);
    note_unended(&profile, report);
    io_gaps_add(view, &profile, report);
    return NULL;
}

static const struct report_kind io = {
    .name = "io",
    .summary = "I/O by file or peer, by call and by stack",
    .help = "Waiting for a peer or a pipe is listed apart from waiting for a disk. The\n"
            "report ends with the I/O that no recorded call shows.",
    .build = build_io,
};
REGISTRY_ADD(reports, io);
