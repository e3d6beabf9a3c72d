/* `collector status`, and the fields of `collector show`. */
#include "commands/dbx/collector.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "common/units.h"

#include <inttypes.h>

static void show_tallies(const struct recording_summary *summary)
{
    ARRAY_FOREACH(tally, &summary->counts) {
        AUTO_FREE char *label = string_format("%s:", tally->what);
        RESULT_ITEM("counts");
        result_text("name", tally->what);
        result_count("count", tally->count);
        printf("  %-16s %" PRIu64 "\n", label, tally->count);
    }
    result_list("losses");
    ARRAY_FOREACH(tally, &summary->losses) {
        RESULT_ITEM("losses");
        result_count("count", tally->count);
        result_text("description", tally->what);
        terminal_print(stdout, "  %-16s %" PRIu64 " %s\n", "lost:", tally->count, tally->what);
    }
    if (!summary->losses.count)
        printf("  %-16s nothing\n", "lost:");
}

static void show_open_experiment(struct session *session, bool is_injecting)
{
    static const struct {
        const char *name, *words;
    } conditions[] = {
        [RECORDING_ON] = {"recording", "open, recording"},
        [RECORDING_PAUSED] = {"paused", "open, paused"},
        [RECORDING_ONLY_SAMPLES] = {"samples_only", "open, recording samples only"},
        [RECORDING_DELETED] = {"deleted", "deleted; what is recorded will be lost"},
    };
    CLEANUP(recording_summary_deinit)
    struct recording_summary summary = session_summarize_experiment(session);
    result_text("state", conditions[summary.condition].name);
    result_number("pid", summary.pid);
    result_count("size_bytes", summary.size_bytes);
    result_flag("deferred", is_injecting);
    terminal_print(stdout, "Experiment %s (process %d)\n", summary.name, summary.pid);
    printf("  %-16s %s\n", "state:", conditions[summary.condition].words);
    printf("  %-16s %s\n", "size:", units_format_size(summary.size_bytes).text);
    show_tallies(&summary);
    if (is_injecting)
        puts("  Loading the collector is deferred to a safe point after `cont`.");
}

struct error *collector_status_run(struct collector_line *line)
{
    if (line->is_trial)
        return NULL;
    struct collection_status status = session_collection_status(line->session);
    if (status.is_open) {
        show_open_experiment(line->session, status.is_injecting);
        return NULL;
    }
    printf("No experiment is open; the collector is %s.\n",
           line->is_enabled ? "enabled for the next run" : "disabled");
    if (status.last_path)
        terminal_print(stdout, "The last one is %s\n", status.last_path);
    return NULL;
}

static void name_kernel_events(const struct settings *settings)
{
    result_list("hwprofile_counters");
    for (size_t i = 0; i < settings->counter_count; i++) {
        const struct settings_counter *counter = &settings->counters[i];
        RESULT_ITEM("hwprofile_counters");
        result_text("name", counter->name);
        if (counter->interval_ns)
            result_seconds("interval_seconds", counter->interval_ns);
        else
            result_count("interval_events", counter->interval_events);
    }
    result_list("ktrace");
    for (size_t i = 0; (settings->kinds & DATA_TRACEPOINTS) && i < settings->ktrace_count; i++)
        result_text("ktrace", settings->ktrace[i]);
}

static void name_storage(const struct settings *settings)
{
    static const char *const archives[] = {[SETTINGS_ARCHIVE_OFF] = "off",
                                           [SETTINGS_ARCHIVE_ON] = "on",
                                           [SETTINGS_ARCHIVE_COPY] = "copy"};
    result_count("limit_bytes", settings->limit_bytes);
    result_text("store_directory", settings->directory);
    result_text("store_filename", *settings->filename ? settings->filename : NULL);
    result_text("store_group", *settings->group ? settings->group : NULL);
    result_text("archive", archives[settings->archive]);
}

void collector_status_name_settings(const struct settings *settings)
{
    static const char *const engines[] = {[SETTINGS_ENGINE_AUTO] = "auto",
                                          [SETTINGS_ENGINE_SIGNAL] = "signal",
                                          [SETTINGS_ENGINE_RING] = "ring"};
    static const struct {
        const char *key;
        enum data_kind kind;
    } switches[] = {
        {"profile", DATA_CLOCK},  {"profile_offcpu", DATA_OFFCPU}, {"hwprofile", DATA_COUNTERS},
        {"heaptrace", DATA_HEAP}, {"synctrace", DATA_LOCKS},       {"mpitrace", DATA_MPI},
        {"iotrace", DATA_IO},     {"tha_race", DATA_RACES},        {"tha_deadlock", DATA_DEADLOCKS},
    };
    RESULT_OBJECT("settings");
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        result_flag(switches[i].key, settings->kinds & switches[i].kind);
    result_seconds("profile_timer_seconds", settings->profile_interval_ns);
    result_text("profile_engine", engines[settings->engine]);
    name_kernel_events(settings);
    result_count("heaptrace_sample_bytes", settings->heap_sample_bytes);
    if (!settings->sync_calibrate)
        result_seconds("synctrace_threshold_seconds", settings->sync_threshold_ns);
    result_flag("python", settings->python);
    result_list("count");
    SETTINGS_FOREACH_TEXT(pattern, settings->counted)
    result_text("count", pattern);
    result_flag("sample_periodic", settings->sample_periodic);
    result_seconds("sample_period_seconds", settings->sample_period_ns);
    result_flag("dbxsample", settings->dbxsample);
    name_storage(settings);
    result_flag("follow", settings->follow);
}
