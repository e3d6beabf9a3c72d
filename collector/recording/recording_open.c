/* The start of a recording: the plan, the files, and the first records. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/utsname.h>

#include "collector/recording/archive.h"
#include "collector/recording/library_control.h"
#include "collector/recording/preload.h"
#include "collector/recording/recording_internal.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/compaction.h"
#include "common/format/experiment.h"
#include "common/format/reader.h"
#include "common/log.h"
#include "common/os/launch.h"
#include "common/os/own_filters.h"
#include "common/os/procfs.h"
#include "common/symbols/symbols.h"

static const char unseen_filter[] = "it can install a seccomp filter without the C library";

static struct error *check_obstacle(const struct recording *recording)
{
    const struct settings *settings = &recording->settings;
    const char *name = symbols_name(recording->program.symbols);
    const char *obstacle = recording->plan.library_obstacle;
    if (!obstacle)
        return NULL;
    if (settings_need_library(settings))
        return error_of_kind(
            ERROR_UNAVAILABLE,
            "cannot load " LIBRARY_NAME " into %s: %s. Heap, lock, I/O and MPI tracing "
            "and thread analysis need it; turn them off to profile from outside%s",
            name, obstacle,
            symbols_is_go(recording->program.symbols)
                ? ". Go's own heap and locks are never seen, however it is linked; "
                  "its package runtime/pprof records them"
                : "");
    if ((settings->kinds & DATA_CLOCK) && !recording->plan.clock_from_outside)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot load " LIBRARY_NAME " into %s: %s. Only the `ring` engine "
                             "profiles from outside",
                             name, obstacle);
    return NULL;
}

static void plan_for_filters(struct recording *recording, struct filter_verdict filters)
{
    struct recording_plan *plan = &recording->plan;
    plan->filters = plan->is_running ? filters : own_filters_verdict();
    if (plan->library_obstacle)
        return;
    plan->library_obstacle = recording->obstacle = program_filter_obstacle(
        plan->filters, USE_ESSENTIAL | USE_START | (plan->is_running ? USE_LOADER : 0));
    if (!plan->library_obstacle)
        plan->timer_obstacle = recording->obstacle =
            program_filter_obstacle(plan->filters, USE_TIMER);
    if (recording->program.installs_unseen_filter && !plan->timer_obstacle)
        plan->timer_obstacle = unseen_filter;
}

/* The library cannot keep within a filter that it does not see, so it stays out if it can be
 * spared. The filter may be harmless, so nothing is refused. */
static void plan_for_unseen_filter(struct recording *recording)
{
    if (!recording->program.installs_unseen_filter || recording_wants_library(recording) ||
        program_needs(recording->program.symbols, "libcollectorAPI"))
        return;
    recording->plan.library_obstacle = unseen_filter;
    free(TAKE(recording->library));
}

static struct error *make_plan(struct recording *recording, const struct recording_request *request)
{
    TRY(request->program ? program_inspect(request->program, &recording->program)
                         : program_inspect_process(request->pid, &recording->program));
    recording->obstacle = string_copy(request->obstacle);
    recording->plan = (struct recording_plan){
        .is_debugged = request->is_debugged,
        .is_running = !request->program,
        .library_obstacle = recording->obstacle ? recording->obstacle : recording->program.obstacle,
    };
    plan_for_filters(recording, request->filters);
    if (!recording->plan.library_obstacle)
        TRY(library_find(LIBRARY_NAME, &recording->library));
    if (settings_need_library(&recording->settings))
        TRY(check_obstacle(recording));
    REGISTRY_FOREACH(type, recording_sources)
        data_sources_add(&recording->sources, (struct data_source){*type, .recording = recording},
                         recording->settings.kinds);
    DATA_SOURCES_TRY(&recording->sources, plan);
    plan_for_unseen_filter(recording);
    return check_obstacle(recording);
}

static struct recording *recording_allocate(const struct settings *settings,
                                            const struct notifier *notifier)
{
    struct recording *recording = memory_allocate(sizeof *recording);
    recording->settings = *settings;
    recording->notifier = notifier;
    recording->folder = -1;
    recording->loop = loop_create_inner();
    recording->probe_places = probe_places_create();
    return recording;
}

struct error *recording_check(const struct recording_request *request)
{
    TRY(store_check(request->settings));
    if (!request->program && !request->pid)
        return NULL;
    struct recording *recording = recording_allocate(request->settings, NULL);
    struct error *error = make_plan(recording, request);
    recording_destroy(recording);
    return error;
}

static struct error *create_files(struct recording *recording, const char *cache_folder)
{
    const struct settings *settings = &recording->settings;
    TRY(store_claim(settings, &recording->place));
    recording->folder = open(recording->place.name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (recording->folder < 0)
        return error_system(errno, "cannot open the experiment %s", recording->place.name);
    flock(recording->folder, LOCK_EX | LOCK_NB);
    TRY(experiment_create_events(recording->place.path, settings->limit_bytes, &recording->events));
    TRY(library_control_open(recording->events, settings, &recording->control));
    stream_init(&recording->stream, recording->events);
    archive_init(&recording->archive, settings->archive, cache_folder, recording->events,
                 recording->notifier);
    recording_write_header(recording);
    if (!recording->stream.chunk)
        return error_format("cannot create %s: the disk is full; choose another folder",
                            recording->place.name);
    return NULL;
}

struct error *recording_create(const struct recording_request *request, struct recording **result)
{
    struct recording *recording = recording_allocate(request->settings, request->notifier);
    struct error *error = make_plan(recording, request);
    if (!error)
        error = create_files(recording, request->cache_folder);
    if (error) {
        recording_discard(recording);
        return error;
    }
    log_message(LOG_VERBOSE, 1, "recording %s with %s", recording->place.path,
                recording->library ? recording->library : "no library");
    *result = recording;
    return NULL;
}

struct error *recording_prepare_launch(struct recording *recording, struct launch *launch)
{
    if (!recording->library)
        return NULL;
    AUTO_FREE char *events = path_join(recording->place.path, EVENTS_FILE_NAME);
    launch_set_variable(launch, CONTROL_EVENTS_VARIABLE, events);
    const struct filter_verdict *filters = &recording->plan.filters;
    AUTO_FREE char *verdict =
        string_format("%" PRIx32 ":%" PRIx64, filters->filter_count, filters->forbidden);
    if (filters->filter_count)
        launch_set_variable(launch, CONTROL_FILTERS_VARIABLE, verdict);
    library_preload(launch, recording->library);
    if (recording->program.installs_unseen_filter)
        notifier_send(recording->notifier, NOTICE_WARNING,
                      "the target may be killed for the system calls of " LIBRARY_NAME
                      ", as %s; profile it with the `ring` engine alone, or attach to it once it "
                      "has its filter",
                      unseen_filter);
    /* AddressSanitizer otherwise ends a program in which it is not the first library. */
    library_append_variable(launch, "ASAN_OPTIONS", "verify_asan_link_order=0");
    DATA_SOURCES_TRY(&recording->sources, prepare_launch, launch);
    return NULL;
}

static uint64_t achieved_interval_ns(const struct recording *recording)
{
    uint64_t shortest_ns = recording->plan.clock_from_outside ? 0 : usage_tick_ns();
    return MAX(recording->settings.profile_interval_ns, shortest_ns);
}

void recording_write_header(struct recording *recording)
{
    const struct settings *settings = &recording->settings;
    bool has_clock = settings->kinds & DATA_CLOCK;
    uint64_t threshold_ns = settings->sync_calibrate
                                ? recording->control->settings.sync_threshold_ns
                                : settings->sync_threshold_ns;
    struct utsname machine = {0};
    uname(&machine);
    AUTO_FREE char *folder = getcwd(NULL, 0);
    AUTO_FREE char *description = settings_describe(settings, NULL);
    AUTO_FREE char *clock = clock_identity();
    stream_set_context(&recording->stream, 0, 0);
    STREAM_WRITE(&recording->stream, experiment, clock_now_ns(), .contents = settings->kinds,
                 .realtime_ns = clock_read_ns(CLOCK_REALTIME), .cpu_count = usage_count_cpus(),
                 .clock_interval_ns = has_clock ? achieved_interval_ns(recording) : 0,
                 .heap_sample_bytes = settings->heap_sample_bytes,
                 .sync_threshold_ns = threshold_ns == CONTROL_CALIBRATE ? 0 : threshold_ns,
                 .limit_bytes = settings->limit_bytes,
                 .clock_engine = !has_clock                           ? ""
                                 : recording->plan.clock_from_outside ? "ring"
                                                                      : "signal",
                 .host = machine.nodename, .version = PACKAGE_VERSION, .folder = folder,
                 .settings = description, .clock = clock);
}

static char *command_line(const struct recording_target *target)
{
    if (!target->arguments)
        return procfs_title(target->pid);
    struct buffer line = {0};
    for (char *const *word = target->arguments; *word; word++)
        buffer_format(&line, "%s%s", word == target->arguments ? "" : " ", *word);
    return buffer_take(&line);
}

void recording_write_founder(struct recording *recording)
{
    struct stream *stream = &recording->stream;
    const char *path = symbols_path(recording->program.symbols);
    AUTO_FREE char *real_path = realpath(path, NULL);
    AUTO_FREE char *command = command_line(&recording->target);
    recording->founder = events_new_process(recording->events);
    *table_insert(&recording->adopted, (uint64_t)recording->target.pid) = recording->founder;
    stream_set_context(stream, recording->founder, 0);
    STREAM_WRITE(stream, process_start, clock_now_ns(), .pid = (uint64_t)recording->target.pid,
                 .origin = ORIGIN_FOUNDER, .is_from_outside = true,
                 .path = real_path ? real_path : path, .command = command);
    struct store_rank place = store_find_rank();
    if (place.rank >= 0)
        STREAM_WRITE(stream, mpi_rank, clock_now_ns(), .rank = (uint64_t)place.rank,
                     .rank_count = (uint64_t)place.size);
}

void recording_commit(struct recording *recording)
{
    notifier_warn(recording->notifier, store_commit(&recording->settings, &recording->place));
}

void recording_discard(struct recording *recording)
{
    if (recording->control)
        recording->control->state |= CONTROL_CLOSED;
    data_sources_stop(&recording->sources);
    notifier_warn(recording->notifier, store_withdraw(&recording->place));
    recording_destroy(recording);
}

void recording_destroy(struct recording *recording)
{
    reader_destroy(recording->reader);
    recording_tallies_deinit(&recording->recorded_losses);
    usage_deinit(&recording->usage);
    table_deinit(&recording->adopted);
    data_sources_stop(&recording->sources);
    loop_destroy(recording->loop);
    probe_places_destroy(recording->probe_places);
    compaction_abandon(recording->compaction);
    archive_deinit(&recording->archive);
    stream_deinit(&recording->stream);
    library_control_close(recording->control);
    events_unmap(recording->events, EVENTS_PAGE);
    descriptor_cleanup(&recording->folder);
    program_deinit(&recording->program);
    free(recording->obstacle);
    free(recording->library);
    store_claim_deinit(&recording->place);
    free(recording);
}
