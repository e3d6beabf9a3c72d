/* What was recorded, of what, and how. */
#include "analyzer/model/kind_reader.h"
#include "analyzer/reports/report.h"
#include "common/clock.h"
#include "common/text.h"

struct experiment_counts {
    const struct catalog_process *founder;
    size_t processes, threads, samples;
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
    ARRAY_FOREACH(sample, &catalog->samples)
        all_counts[catalog->processes.items[sample->process].experiment].samples++;
    return all_counts;
}

static void add_columns(struct sheet *sheet)
{
    static const struct column_description columns[] = {
        {"experiment", "Experiment", COLUMN_TEXT, 0},
        {"command", "Target command", COLUMN_TEXT, 0},
        {"pid", "Process ID", COLUMN_COUNT, 0},
        {"outcome", "Outcome", COLUMN_TEXT, 0},
        {"rank", "MPI rank", COLUMN_COUNT, 0},
        {"clock_offset_seconds", "Clock offset (sec.)", COLUMN_LATENCY, COLUMN_SIGNED},
        {"folder", "Working folder", COLUMN_TEXT, 0},
        {"host", "Host", COLUMN_TEXT, 0},
        {"cpus", "CPUs", COLUMN_COUNT, 0},
        {"started", "Started", COLUMN_TEXT, 0},
        {"elapsed_seconds", "Elapsed (sec.)", COLUMN_TIME, 0},
        {"state", "State", COLUMN_TEXT, 0},
        {"processes", "Processes", COLUMN_COUNT, 0},
        {"threads", "Threads", COLUMN_COUNT, 0},
        {"samples", "Samples", COLUMN_COUNT, 0},
        {"data", "Data collected", COLUMN_LINES, 0},
        {"engine", "", COLUMN_TEXT, COLUMN_NOT_IN_TEXT},
        {"interval_seconds", "", COLUMN_LATENCY, COLUMN_NOT_IN_TEXT},
        {"size_bytes", "Size (bytes)", COLUMN_BYTES, 0},
        {"limit_bytes", "Limit (bytes)", COLUMN_BYTES, 0},
        {"events_dropped", "Events dropped", COLUMN_COUNT, 0},
        {"format", "Format", COLUMN_TEXT, 0},
        {"version", "Collector version", COLUMN_TEXT, 0},
        {"settings", "Settings", COLUMN_LINES, 0},
        {"problems", "Warnings", COLUMN_LINES, COLUMN_ONLY_IN_TEXT},
    };
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
}

static void put_known(struct sheet *sheet, const char *text)
{
    sheet_put_text(sheet, *text ? text : NULL);
}

static void put_date(struct sheet *sheet, uint64_t realtime_ns)
{
    time_t seconds = (time_t)(realtime_ns / NS_PER_S);
    struct tm date;
    char text[64];
    bool is_known =
        seconds && localtime_r(&seconds, &date) && strftime(text, sizeof text, "%FT%T%z", &date);
    sheet_put_text(sheet, is_known ? text : NULL);
}

static void describe_kinds(const struct catalog *catalog,
                           const struct catalog_experiment *experiment, unsigned kinds,
                           struct buffer *lines)
{
    for (unsigned bit = 1; bit; bit <<= 1) {
        DATA_KIND_FOREACH(row)
        {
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

static void put_data(struct sheet *sheet, const struct catalog *catalog,
                     const struct catalog_experiment *experiment)
{
    const unsigned listed_first = DATA_CLOCK | DATA_HEAP | DATA_LOCKS;
    AUTO_BUFFER struct buffer lines = {0};
    describe_kinds(catalog, experiment, listed_first, &lines);
    describe_kinds(catalog, experiment, ~listed_first, &lines);
    sheet_put_text(sheet, lines.bytes);
}

/* Follows a process through its execs to the last program that it ran. */
static const struct catalog_process *last_image(const struct catalog *catalog,
                                                const struct catalog_process *image)
{
    const struct catalog_process *end = catalog->processes.items + catalog->processes.count;
    for (const struct catalog_process *next = image + 1;
         next < end && image->fate == PROCESS_REPLACED; next++)
        if (next->experiment == image->experiment && next->pid == image->pid)
            image = next;
    return image;
}

static void put_founder(struct sheet *sheet, const struct catalog *catalog,
                        const struct catalog_process *founder)
{
    AUTO_FREE char *outcome = founder ? catalog_describe_fate(last_image(catalog, founder)) : NULL;
    put_known(sheet, founder ? founder->command : "");
    sheet_put_number_if(sheet, founder, founder ? founder->pid : 0);
    sheet_put_text(sheet, outcome);
}

static void put_experiment(struct sheet *sheet, const struct catalog *catalog,
                           const struct catalog_experiment *experiment,
                           const struct experiment_counts *counts)
{
    sheet_put_text(sheet, experiment->path);
    put_founder(sheet, catalog, counts->founder);
    sheet_put_number_if(sheet, experiment->rank != NO_RANK, experiment->rank);
    sheet_put_number_if(sheet, experiment->clock_offset_ns, (double)experiment->clock_offset_ns);
    put_known(sheet, experiment->folder);
    put_known(sheet, experiment->host);
    sheet_put_number(sheet, experiment->cpu_count);
    put_date(sheet, experiment->realtime_ns);
    sheet_put_number(sheet, experiment->end_ns - experiment->start_ns);
    sheet_put_text(sheet, experiment->is_open ? "open" : "closed");
    sheet_put_number(sheet, counts->processes);
    sheet_put_number(sheet, counts->threads);
    sheet_put_number(sheet, counts->samples);
    put_data(sheet, catalog, experiment);
    put_known(sheet, experiment->interval_ns ? experiment->clock_engine : "");
    sheet_put_number_if(sheet, experiment->interval_ns, experiment->interval_ns);
    sheet_put_number(sheet, experiment->status.size_bytes);
    sheet_put_number_if(sheet, experiment->limit_bytes, experiment->limit_bytes);
    sheet_put_number(sheet, experiment->status.events_dropped);
    sheet_put_format(sheet, "%u.%u", experiment->status.major, experiment->status.minor);
    put_known(sheet, experiment->version);
    put_known(sheet, experiment->settings);
}

static struct error *build_header(const struct view *view, UNUSED const char *argument,
                                  struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_FREE struct experiment_counts *all_counts = count_members(catalog);
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_RECORDS, NULL);
    add_columns(sheet);
    for (size_t i = 0; i < catalog->experiments.count; i++) {
        sheet_add_row(sheet, 0);
        put_experiment(sheet, catalog, &catalog->experiments.items[i], &all_counts[i]);
    }
    AUTO_BUFFER struct buffer warnings = {0};
    ARRAY_FOREACH(warning, &catalog->warnings) {
        text_append_safe(&warnings, *warning);
        buffer_append_char(&warnings, '\n');
    }
    if (sheet->rows.count)
        sheet_put_text(sheet, warnings.bytes);
    return NULL;
}

static const struct report_kind header = {
    .name = "header",
    .synonyms = "experiment_list",
    .summary = "What each experiment recorded, of what program, and how",
    .needs_only_sums = true,
    .build = build_header,
};
REGISTRY_ADD(reports, header);
