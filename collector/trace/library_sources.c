/* This file also has the two sources that need only the library: android.heapprofd and
 * track_event. */
#include "collector/trace/library_sources.h"

#include "collector/supervisor/collect.h"
#include "collector/trace/source.h"
#include "common/clock.h"

#include <fnmatch.h>
#include <stdio.h>

enum { DEFAULT_SAMPLING_BYTES = 4096 };

static void pass_warnings(void *context, enum notice_kind kind, const char *text)
{
    if (kind == NOTICE_WARNING)
        notifier_send(((struct trace_library *)context)->notifier, kind, "%s", text);
}

void trace_library_init(struct trace_library *library, const struct notifier *notifier)
{
    *library = (struct trace_library){.notifier = notifier, .quiet = {pass_warnings, library}};
    settings_init(&library->settings);
    library->settings.kinds = 0;
    library->settings.archive = SETTINGS_ARCHIVE_OFF;
    library->settings.sample_periodic = false;
}

void trace_library_deinit(struct trace_library *library)
{
    if (library->recording)
        recording_discard(library->recording);
    ARRAY_DEINIT(&library->categories);
    trace_scratch_destroy(library->folder);
    free(library->experiment);
}

void trace_library_want_category(struct trace_library *library, const char *name,
                                 struct packet_buffer *buffer)
{
    ARRAY_PUSH(&library->categories, (struct trace_category){.name = name});
    library->buffer = library->buffer ?: buffer;
}

static struct error *choose_folder(struct trace_library *library)
{
    TRY(trace_scratch_create(&library->folder));
    snprintf(library->settings.directory, sizeof library->settings.directory, "%s",
             library->folder);
    return NULL;
}

struct error *trace_library_prepare(struct trace_library *library, const char *program,
                                    struct launch *launch)
{
    TRY(choose_folder(library));
    struct recording_request request = {
        .settings = &library->settings, .program = program, .notifier = &library->quiet};
    TRY(recording_create(&request, &library->recording));
    const char *obstacle = library->recording->plan.library_obstacle;
    if (obstacle)
        return error_format("markers cannot be recorded from %s: %s", program, obstacle);
    return recording_prepare_launch(library->recording, launch);
}

struct error *trace_library_start(struct trace_library *library, struct loop *loop, pid_t pid,
                                  char *const *arguments)
{
    if (arguments) {
        struct recording_target target = {pid, arguments};
        TRY(recording_start(library->recording, target, false));
    } else {
        TRY(choose_folder(library));
        struct collect_options options = {.settings = &library->settings,
                                          .notifier = &library->quiet};
        TRY(collect_enter(&options, pid, &library->recording));
    }
    library->source = recording_run_in(library->recording, loop);
    return NULL;
}

void trace_library_stop(struct trace_library *library)
{
    if (!library->source)
        return;
    loop_remove(TAKE(library->source));
    library->experiment = recording_close(TAKE(library->recording));
}

static bool lists(char *const *patterns, size_t count, const char *category, bool exactly)
{
    for (size_t i = 0; i < count; i++)
        if (exactly ? strcmp(patterns[i], category) == 0 : fnmatch(patterns[i], category, 0) == 0)
            return true;
    return false;
}

/* Perfetto's order: exact names before patterns, and enabled before disabled; otherwise on. */
static bool config_takes(const Perfetto__Config__TrackEventConfig *config, const char *category)
{
    for (int exactly = 1; exactly >= 0; exactly--) {
        if (lists(config->enabled_categories, config->n_enabled_categories, category, exactly))
            return true;
        if (lists(config->disabled_categories, config->n_disabled_categories, category, exactly))
            return false;
    }
    return true;
}

static bool takes_category(void *context, const char *category)
{
    struct trace_library *library = context;
    bool is_named = false;
    ARRAY_FOREACH(wanted, &library->categories)
        if (fnmatch(wanted->name, category, 0) == 0)
            is_named = wanted->was_seen = true;
    return is_named || (library->markers && config_takes(library->markers, category));
}

struct error *trace_library_finish(struct trace_library *library, struct trace_output *output)
{
    if (!library->experiment)
        return NULL;
    library->options.omits_samples = true;
    library->options.takes_category = takes_category;
    library->options.context = library;
    TRY(trace_scratch_convert(library->experiment, &library->options, output, library->buffer,
                              library->notifier));
    ARRAY_FOREACH(wanted, &library->categories)
        if (!wanted->was_seen)
            notifier_send(library->notifier, NOTICE_WARNING,
                          "`%s` is no kernel category (--query lists those), and the program "
                          "recorded no marker in it",
                          wanted->name);
    return NULL;
}

static struct error *plan_heap(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    struct trace_library *library = &source->trace->library;
    const Perfetto__Config__HeapprofdConfig *config =
        source->config->heapprofd_config
            ?: TRACE_CONFIG(HeapprofdConfig, heapprofd_config, .all = false);
    library->named_pid =
        trace_find_process(source->trace, config->n_pid ? (pid_t)config->pid[0] : 0,
                           config->process_cmdline, config->n_process_cmdline);
    if (source->trace->target.pid == RINGS_WHOLE_MACHINE && library->named_pid == 0)
        return error_format("it needs one running process: give --pid, -- PROGRAM, or a pid or "
                            "process_cmdline that matches");
    uint64_t bytes = config->sampling_interval_bytes ?: DEFAULT_SAMPLING_BYTES;
    library->settings.kinds |= DATA_HEAP;
    library->settings.heap_sample_bytes = bytes == 1 ? 0 : bytes;
    const Perfetto__Config__ContinuousDumpConfig *dumps = config->continuous_dump_config;
    if (dumps) {
        library->options.heap_dump_period_ns = dumps->dump_interval_ms * NS_PER_MS;
        library->options.heap_dump_phase_ns = dumps->dump_phase_ms * NS_PER_MS;
    }
    library->buffer = library->buffer ?: source->buffer;
    return NULL;
}

static struct error *plan_markers(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    static const Perfetto__Config__TrackEventConfig everything =
        PERFETTO__CONFIG__TRACK_EVENT_CONFIG__INIT;
    struct trace_library *library = &source->trace->library;
    library->markers = source->config->track_event_config ?: &everything;
    library->buffer = source->buffer;
    return NULL;
}

const struct data_source_type trace_heap_source = {.name = "android.heapprofd", .plan = plan_heap};
const struct data_source_type trace_track_event_source = {.name = "track_event",
                                                          .plan = plan_markers};
