/* Lock tracing. Pairs the start of each wait with its end, and with the release that ended it. */
#include "analyzer/model/tally.h"
#include "common/units.h"

#include <inttypes.h>

enum { RECENT_RELEASES = 256 };

struct lock_release {
    uint64_t object, time_ns;
    uint32_t process, thread, path;
};

struct lock_pairing {
    ARRAY(struct lock_wait) waits; /* by thread */
    struct table waiting;          /* the threads whose wait is going on */
    /* By a hash of the mutex. A waiter that gets no CPU records its beginning after the release. */
    struct lock_release recent_releases[RECENT_RELEASES];
};

static const struct kind_reader locks_reader;

static struct lock_pairing *pairing_of(const struct pass *pass)
{
    return pass_state(pass, &locks_reader);
}

static void deinit_pairing(void *state)
{
    struct lock_pairing *pairing = state;
    ARRAY_DEINIT(&pairing->waits);
    table_deinit(&pairing->waiting);
}

static struct lock_release *recent_release(struct pass *pass, uint64_t object)
{
    return &pairing_of(pass)->recent_releases[hash_number(object) % RECENT_RELEASES];
}

/* The first release after a wait began ends the hold that caused it. */
static void match_release(struct pass *pass, uint32_t waiter, const struct lock_release *release)
{
    struct lock_wait *wait = &pairing_of(pass)->waits.items[waiter];
    if (wait->object == release->object && wait->release_path == ROOT_PATH &&
        wait->start_ns < release->time_ns && waiter != release->thread &&
        pass->model->catalog.threads.items[waiter].process == release->process) {
        wait->holder = release->thread;
        wait->release_path = release->path;
    }
}

static void note_release(struct pass *pass, const struct event *event)
{
    uint64_t object = event->record->lock_release.object;
    struct lock_release *release = recent_release(pass, object);
    *release =
        (struct lock_release){object, event->time_ns, event->process, event->thread, event->path};
    TABLE_FOREACH(entry, &pairing_of(pass)->waiting)
        match_release(pass, entry->key, release);
}

static void begin_wait(struct pass *pass, const struct event *event)
{
    const struct record_wait_begin *record = &event->record->wait_begin;
    uint32_t holder =
        model_find_thread(pass->model, event->process, record->holder_tid, event->time_ns);
    ARRAY_RESIZE(&pairing_of(pass)->waits, pass->model->threads.count);
    pairing_of(pass)->waits.items[event->thread] = (struct lock_wait){
        .kind = record->kind <= WAIT_GIL ? record->kind : WAIT_MUTEX,
        .object = record->object,
        .start_ns = record->start_ns + (event->time_ns - event->record->time_ns),
        .path = event->path,
        .holder = holder,
    };
    table_insert(&pairing_of(pass)->waiting, event->thread);
    match_release(pass, event->thread, recent_release(pass, record->object));
}

static void charge_wait(struct event *event, const struct lock_wait *wait)
{
    event->wait = wait;
    event->path = wait->path;
    event->start_ns = MIN(wait->start_ns, event->time_ns);
    event_charge(event, METRIC_SYNC_TIME, event->record->wait_end.duration_ns);
    event_charge(event, METRIC_SYNC_COUNT, 1);
}

static void end_wait(struct pass *pass, struct event event)
{
    if (!table_remove(&pairing_of(pass)->waiting, event.thread, NULL) ||
        event.record->wait_end.is_dropped)
        return;
    charge_wait(&event, &pairing_of(pass)->waits.items[event.thread]);
    pass_deliver(pass, &event);
}

static void take_wait(struct pass *pass, struct event *event)
{
    if (event->thread == ANY_THREAD)
        return;
    if (event->record->kind == RECORD_WAIT_END)
        return end_wait(pass, *event);
    if (event->record->kind == RECORD_WAIT_BEGIN)
        begin_wait(pass, event);
    else
        note_release(pass, event);
    pass_deliver(pass, event);
}

/* Makes up the end of a thread's wait. */
static struct error *visit_unfinished(const struct pass *pass, uint32_t thread, uint64_t time_ns,
                                      event_visitor *visit, void *context)
{
    const struct catalog *catalog = &pass->model->catalog;
    struct event event = {.thread = thread, .time_ns = time_ns, .scale = 1};
    event.process = catalog->threads.items[thread].process;
    event.experiment = catalog->processes.items[event.process].experiment;
    const struct catalog_experiment *experiment = &catalog->experiments.items[event.experiment];

    struct lock_wait wait = pairing_of(pass)->waits.items[thread];
    wait.is_unfinished = true;
    struct record record = {.kind = RECORD_WAIT_END,
                            .tid = catalog->threads.items[thread].tid,
                            .time_ns = event.time_ns - experiment->clock_offset_ns};
    record.wait_end.duration_ns =
        catalog_recorded_ns(experiment, (struct time_interval){wait.start_ns, event.time_ns});
    if (!record.wait_end.duration_ns)
        return NULL;
    event.record = &record;
    charge_wait(&event, &wait);
    return visit(context, &event);
}

/* The waits of a thread or a process that has ended count as unfinished. */
static void cut_waits(struct pass *pass, const struct event *cause, uint32_t process,
                      uint32_t thread)
{
    AUTO_ARRAY ARRAY(uint32_t) threads = {0};
    if (thread != ANY_THREAD) {
        ARRAY_PUSH(&threads, thread);
    } else {
        TABLE_FOREACH(entry, &pairing_of(pass)->waiting)
            if (pass->model->catalog.threads.items[entry->key].process == process)
                ARRAY_PUSH(&threads, entry->key);
    }
    ARRAY_FOREACH(waiter, &threads)
        if (table_remove(&pairing_of(pass)->waiting, *waiter, NULL) && !pass->error)
            pass->error =
                visit_unfinished(pass, *waiter, cause->time_ns, pass->visit, pass->context);
}

static struct error *each_open_wait(const struct pass *pass, uint32_t experiment,
                                    event_visitor *visit, void *context)
{
    const struct catalog *catalog = &pass->model->catalog;
    TABLE_FOREACH(entry, &pairing_of(pass)->waiting) {
        uint32_t process = catalog->threads.items[entry->key].process;
        if (catalog->processes.items[process].experiment == experiment)
            TRY(visit_unfinished(pass, entry->key, catalog->experiments.items[experiment].end_ns,
                                 visit, context));
    }
    return NULL;
}

static void sum_wait(struct tally *tally, const struct event *event)
{
    tally_add_charges(tally, event);
    if (event->wait)
        lock_profile_add(&tally->locks, event);
}

static void describe_locks(UNUSED const struct catalog *catalog,
                           const struct catalog_experiment *experiment, const char *label,
                           struct buffer *lines)
{
    buffer_format(lines, "%s, of waits from %s\n", label,
                  units_format_time(experiment->sync_threshold_ns).text);
}

static char *name_wait_slice(struct analysis *analysis, const struct event *event,
                             struct timeline_slice *slice)
{
    const struct lock_wait *wait = event->wait;
    if (!wait)
        return NULL;
    const char *kind = record_wait_name(wait->kind);
    AUTO_FREE char *variable = analysis_variable_name(analysis, event->process, wait->object);
    slice->kind = record_wait_is_for_lock(wait->kind) ? SLICE_LOCK_WAIT : SLICE_IDLE_WAIT;
    slice->category = "lock wait";
    if (wait->kind == WAIT_GIL)
        return string_copy(kind);
    return variable ? string_format("%s %s", kind, variable)
                    : string_format("%s 0x%" PRIx64, kind, wait->object);
}

static const struct kind_reader locks_reader = {
    .kind = DATA_LOCKS,
    .state_size = sizeof(struct lock_pairing),
    .deinit_state = deinit_pairing,
    .take = take_wait,
    .end = cut_waits,
    .each_unfinished = each_open_wait,
    .sum = sum_wait,
    .describe = describe_locks,
    .name_slice = name_wait_slice,
};
REGISTRY_ADD(kind_readers, locks_reader);
