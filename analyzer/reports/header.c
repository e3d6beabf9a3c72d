/* What was recorded, of what, and how. */
#include "analyzer/model/kind_reader.h"
#include "analyzer/model/runs.h"
#include "analyzer/reports/report.h"
#include "common/clock.h"
#include "common/text.h"

#include <math.h>

struct experiment_counts {
    const struct catalog_process *founder;
    size_t processes, threads, sample_points;
};

/* One for each experiment. The caller frees it. */
static struct experiment_counts *count_members(const struct catalog *catalog)
{
    struct experiment_counts *all_counts =
        memory_allocate_array(catalog->experiments.count, sizeof *all_counts);
    ARRAY_FOREACH(process, &catalog->processes)
        if (!all_counts[process->experiment].processes++)
            all_counts[process->experiment].founder = process;
    ARRAY_FOREACH(thread, &catalog->threads)
        all_counts[catalog->processes.items[thread->process].experiment].threads++;
    ARRAY_FOREACH(sample, &catalog->sample_points)
        all_counts[catalog->processes.items[sample->process].experiment].sample_points++;
    return all_counts;
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

/* NULL if the date is not known. */
static char *describe_date(uint64_t realtime_ns)
{
    time_t seconds = (time_t)(realtime_ns / NS_PER_S);
    struct tm date;
    char text[64];
    bool is_known =
        seconds && localtime_r(&seconds, &date) && strftime(text, sizeof text, "%FT%T%z", &date);
    return is_known ? string_copy(text) : NULL;
}

/* Appends the lines of those `kinds` that the experiment holds, in the order of their bits. */
static void describe_kinds(const struct catalog *catalog,
                           const struct catalog_experiment *experiment, unsigned kinds,
                           struct buffer *lines)
{
    for (unsigned bit = 1; bit; bit <<= 1) {
        DATA_KIND_FOREACH(row) {
            const struct kind_reader *reader = kind_reader_of_record[row->first_record];
            if (row->kind != (bit & kinds & experiment->contents))
                continue;
            if (reader->describe)
                reader->describe(catalog, experiment, row->label, lines);
            else
                buffer_format(lines, "%s\n", row->label);
        }
    }
}

static void add_experiment(struct sheet *sheet, const struct catalog *catalog,
                           const struct catalog_experiment *experiment,
                           const struct experiment_counts *counts, const char *warnings)
{
    const struct catalog_process *founder = counts->founder;
    const struct reader_status *status = &experiment->status;
    AUTO_FREE char *outcome =
        runs_describe_outcome(catalog, experiment - catalog->experiments.items);
    AUTO_FREE char *date = describe_date(experiment->realtime_ns);
    AUTO_FREE char *format = string_format("%u.%u", status->major, status->minor);
    const unsigned listed_first = DATA_CLOCK | DATA_HEAP | DATA_LOCKS;
    AUTO_BUFFER struct buffer data = {0};
    describe_kinds(catalog, experiment, listed_first, &data);
    describe_kinds(catalog, experiment, ~listed_first, &data);
    const struct sheet_field fields[] = {
        {"experiment", "Experiment", COLUMN_TEXT, .text = experiment->path},
        {"command", "Target command", COLUMN_TEXT,
         .text = founder ? unless_empty(founder->command) : NULL},
        {"pid", "Process ID", COLUMN_COUNT, .number = founder ? (double)founder->pid : NAN},
        {"outcome", "Outcome", COLUMN_TEXT, .text = outcome},
        {"rank", "MPI rank", COLUMN_COUNT,
         .number = experiment->rank == NO_RANK ? NAN : (double)experiment->rank},
        {"clock_offset_seconds", "Clock offset (sec.)", COLUMN_LATENCY,
         (double)experiment->clock_offset_ns ?: NAN, .flags = COLUMN_SIGNED},
        {"folder", "Working folder", COLUMN_TEXT, .text = unless_empty(experiment->folder)},
        {"host", "Host", COLUMN_TEXT, .text = unless_empty(experiment->host)},
        {"cpus", "CPUs", COLUMN_COUNT, .number = experiment->cpu_count},
        {"started", "Started", COLUMN_TEXT, .text = date},
        {"elapsed_seconds", "Elapsed (sec.)", COLUMN_TIME,
         .number = experiment->end_ns - experiment->start_ns},
        {"state", "State", COLUMN_TEXT, .text = status->is_open ? "open" : "closed"},
        {"processes", "Processes", COLUMN_COUNT, .number = counts->processes},
        {"threads", "Threads", COLUMN_COUNT, .number = counts->threads},
        {"samples", "Samples", COLUMN_COUNT, .number = counts->sample_points},
        {"data", "Data collected", COLUMN_LINES, .text = data.bytes},
        {"engine", "", COLUMN_TEXT, .flags = COLUMN_NOT_IN_TEXT,
         .text = experiment->interval_ns ? unless_empty(experiment->clock_engine) : NULL},
        {"interval_seconds", "", COLUMN_LATENCY, (double)experiment->interval_ns ?: NAN,
         .flags = COLUMN_NOT_IN_TEXT},
        {"size_bytes", "Size (bytes)", COLUMN_BYTES, .number = status->size_bytes},
        {"limit_bytes", "Limit (bytes)", COLUMN_BYTES,
         .number = (double)experiment->limit_bytes ?: NAN},
        {"events_dropped", "Events dropped", COLUMN_COUNT, .number = status->events_dropped},
        {"format", "Format", COLUMN_TEXT, .text = format},
        {"version", "Collector version", COLUMN_TEXT, .text = unless_empty(experiment->version)},
        {"settings", "Settings", COLUMN_LINES, .text = unless_empty(experiment->settings)},
        {"", "Warnings", COLUMN_LINES, .text = warnings, .flags = COLUMN_ONLY_IN_TEXT},
    };
    sheet_add_fields(sheet, fields, COUNT_OF(fields));
}

static struct error *build_header(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_FREE struct experiment_counts *all_counts = count_members(catalog);
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_RECORDS, NULL);
    AUTO_BUFFER struct buffer warnings = {0};
    ARRAY_FOREACH(warning, &catalog->warnings) {
        text_append_safe(&warnings, *warning);
        buffer_append_char(&warnings, '\n');
    }
    for (size_t i = 0; i < catalog->experiments.count; i++)
        add_experiment(sheet, catalog, &catalog->experiments.items[i], &all_counts[i],
                       i + 1 == catalog->experiments.count ? warnings.bytes : NULL);
    return NULL;
}

static const struct report_kind header = {
    .name = "header",
    .synonyms = "experiment_list",
    .summary = "What each experiment recorded, of what program, and how",
    .needs_only_sums = true,
    .shows_costs = true,
    .build = build_header,
};
REGISTRY_ADD(reports, header);
