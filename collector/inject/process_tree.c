#include "collector/inject/process_tree.h"

#include <signal.h>

#include "collector/inject/deferral.h"
#include "collector/inject/injection.h"
#include "collector/inject/injector.h"
#include "collector/inject/relatives.h"
#include "collector/recording/library_control.h"
#include "collector/recording/preload.h"
#include "common/clock.h"
#include "common/file.h"
#include "debugger/control/family.h"

/* A script's programs often start at once, so the first looks follow each other more quickly. */
static const uint64_t early_period_ns = 5 * NS_PER_MS, early_ns = NS_PER_S;
static const uint64_t period_ns = 20 * NS_PER_MS;
/* A program that has not joined after this long is taken to have ended without doing so. */
static const uint64_t joining_ns = 40 * NS_PER_MS;

enum {
    /* A process can fork until it has been entered, so /proc is searched again after each round. */
    MOST_ROUNDS = 8,
    MOST_DESCRIBED_FAILURES = 10,
};

struct tree_entry {
    struct relative relative;
    bool is_new;                 /* it started its program during the recording */
    bool is_fork;                /* it runs its parent's program */
    struct error *outside_error; /* why nothing is recorded from outside, or NULL */
    const char *hazard;          /* why the debugger has put off its injection */
};

struct process_tree {
    struct recording *recording;
    pid_array roots;
    struct table visited; /* by process ID: relative_program_identity() */
    struct table ignored; /* the IDs that the target has named, but that are none of its own */
    ARRAY(struct tree_entry) queue;
    size_t next;
    unsigned rounds_left, new_rounds_left; /* for old processes, and for new programs */
    struct debugger *debugger;             /* or NULL */
    bool is_injecting; /* through `debugger`, whose calls run the recording's loop */
    ARRAY(struct tree_entry) deferred;
    struct child injector;
    struct loop_source *answers; /* while the injector works on the entry before `next` */
    size_t failure_count;
    struct buffer undescribed; /* the IDs of the failures past MOST_DESCRIBED_FAILURES */

    struct loop_source *early_timer;
    uint64_t start_ns;
    bool is_watched_from_outside; /* so that later programs are sampled from their start */
    uint32_t missing_count;       /* of the programs that did not join, as of the last search */
    uint64_t missing_since_ns;    /* when more were first missing, or 0 */
};

static bool is_busy(const struct process_tree *tree)
{
    return tree->is_injecting || tree->answers || tree->next < tree->queue.count;
}

static bool is_awaited(const struct control_block *control, pid_t pid)
{
    for (size_t i = 0; i < CONTROL_AWAITED_PIDS; i++)
        if (control->awaited_pids[i] == pid)
            return true;
    return false;
}

static bool is_visited(const struct process_tree *tree, pid_t pid)
{
    const uint64_t *identity = table_find(&tree->visited, (uint64_t)pid);
    return identity && *identity == relative_program_identity(pid);
}

static bool runs_parents_program(const struct relative *relative)
{
    AUTO_FREE char *own = string_format("/proc/%d/exe", relative->pid);
    AUTO_FREE char *parents = string_format("/proc/%d/exe", relative->parent);
    return path_is_same_file(own, parents);
}

/* Returns whether it queued any process. */
static bool search(struct process_tree *tree, bool for_new)
{
    struct recording *recording = tree->recording;
    AUTO_ARRAY relative_array relatives = {0};
    size_t count = tree->queue.count;
    relatives_list(recording, &tree->roots, for_new, &relatives);
    ARRAY_FOREACH(each, &relatives) {
        bool is_old =
            each->pid != recording->target.pid && !is_awaited(recording->control, each->pid);
        if ((!for_new && !is_old) || is_visited(tree, each->pid))
            continue;
        uint64_t identity = relative_program_identity(each->pid);
        enum relative_state state = relative_examine(recording, each->pid);
        if (for_new ? state != RELATIVE_WITHOUT_LIBRARY : state == RELATIVE_RECORDING)
            continue;
        *table_insert(&tree->visited, (uint64_t)each->pid) = identity;
        ARRAY_PUSH(&tree->queue, (struct tree_entry){*each, .is_new = for_new,
                                                     .is_fork = runs_parents_program(each)});
    }
    return tree->queue.count > count;
}

static struct error *adopt(struct process_tree *tree, const struct tree_entry *entry,
                           bool has_library)
{
    return recording_adopt(tree->recording,
                           (struct data_source_process){.pid = entry->relative.pid,
                                                        .parent = entry->relative.parent,
                                                        .is_new = entry->is_new,
                                                        .has_library = has_library,
                                                        .needs_ring_engine = !has_library});
}

static void tell(struct process_tree *tree, pid_t pid, const char *outcome, const char *reason,
                 bool is_loss)
{
    AUTO_FREE char *title = procfs_title(pid);
    AUTO_FREE char *text = string_format("process %d (%.100s) %s: %s", pid, title, outcome, reason);
    if (!is_loss)
        notifier_send(tree->recording->notifier, NOTICE_PROGRESS, "%s", text);
    else if (++tree->failure_count <= MOST_DESCRIBED_FAILURES)
        recording_warn(tree->recording, "%s", text);
    else
        buffer_format(&tree->undescribed, " %d", pid);
}

/* `failure` says why the library, which was wanted, is not in the process; or it is NULL. */
static void conclude(struct process_tree *tree, struct tree_entry *entry, const char *failure)
{
    struct recording *recording = tree->recording;
    pid_t pid = entry->relative.pid;
    AUTO_ERROR struct error *outside_error = TAKE(entry->outside_error);
    if (!procfs_live_thread(pid)) {
        recording_note_vanished(recording, pid);
        if ((failure || outside_error) && !entry->is_new)
            notifier_send(recording->notifier, NOTICE_PROGRESS,
                          "process %d ended before it could be recorded", pid);
        return;
    }
    if (failure && relative_examine(recording, pid) == RELATIVE_RECORDING)
        failure = NULL; /* It was starting, and has joined by itself. */
    if (failure && !outside_error)
        outside_error = adopt(tree, entry, false);
    uint32_t kinds = recording->settings.kinds;
    bool has_clock = !(kinds & DATA_CLOCK) || recording->plan.clock_from_outside ||
                     recording->plan.ring_engine_stands_by;
    bool is_seen_outside =
        !outside_error && ((kinds & (DATA_OFFCPU | DATA_COUNTERS | DATA_TRACEPOINTS)) ||
                           ((kinds & DATA_CLOCK) && has_clock));
    bool lacks_data = settings_need_library(&recording->settings) || !has_clock;
    if (failure && is_seen_outside)
        tell(tree, pid, "is recorded only from outside", failure, lacks_data);
    else if (failure)
        tell(tree, pid, "is not recorded", failure, true);
    else if (outside_error && !entry->is_new)
        tell(tree, pid,
             recording_wants_library(recording) ? "is recorded only by " LIBRARY_NAME
                                                : "is not recorded",
             outside_error->message, true);
}

static const struct data_source_type process_tree_source;
static void proceed(struct process_tree *tree);

static void take_answer(void *context)
{
    struct process_tree *tree = context;
    struct tree_entry *entry = &tree->queue.items[tree->next - 1];
    AUTO_ERROR struct error *error = injector_take_answer(&tree->injector);
    loop_remove(TAKE(tree->answers));
    if (!error && entry->is_new && !entry->is_fork)
        tree->recording->programs_entered_late++;
    conclude(tree, entry, error ? error->message : NULL);
    proceed(tree);
}

static struct process_tree *tree_of(struct recording *recording)
{
    return data_sources_find(&recording->sources, &process_tree_source);
}

void process_tree_share_debugger(struct recording *recording, struct debugger *debugger)
{
    tree_of(recording)->debugger = debugger;
}

/* Returns false if it must be tried again. */
static bool inject_debugged(struct process_tree *tree, struct tree_entry *entry)
{
    struct debugger *debugger = tree->debugger;
    entry->hazard = "in a call made by the debugger";
    if (tree->recording->call_depth)
        return false;
    debugger_hold(debugger);
    struct process *process = debugger_process_of(debugger, entry->relative.pid);
    if (!process) {
        conclude(tree, entry, "it was let go before it reached a safe point");
        return true;
    }
    DEBUGGER_VISIT(debugger, process);
    bool is_shown = debugger_state(debugger) == RUN_IDLE &&
                    debugger_stopped_process(debugger) == process->number;
    tree->is_injecting = true;
    AUTO_ERROR struct error *error =
        injection_try(debugger, is_shown ? deferral_thread_to_keep(debugger) : NULL,
                      tree->recording, &entry->hazard);
    tree->is_injecting = false;
    if (!error && entry->hazard)
        return false;
    conclude(tree, entry, error ? error->message : NULL);
    return true;
}

pid_t process_tree_first_deferred(struct recording *recording)
{
    const struct process_tree *tree = tree_of(recording);
    return tree && tree->deferred.count ? tree->deferred.items[0].relative.pid : 0;
}

void process_tree_retry_deferred(struct recording *recording)
{
    struct process_tree *tree = tree_of(recording);
    for (size_t i = tree->deferred.count; i-- > 0;)
        if (inject_debugged(tree, &tree->deferred.items[i]))
            ARRAY_REMOVE(&tree->deferred, i);
}

void process_tree_abandon_deferred(struct recording *recording)
{
    struct process_tree *tree = tree_of(recording);
    ARRAY_FOREACH(entry, &tree->deferred) {
        AUTO_FREE char *reason = string_format("it stayed %s", entry->hazard);
        conclude(tree, entry, reason);
    }
    tree->deferred.count = 0;
}

/* Samples are enough for a new program unless only the library can record what is wanted. */
static void enter(struct process_tree *tree, struct tree_entry *entry)
{
    struct recording *recording = tree->recording;
    pid_t pid = entry->relative.pid;
    if (!procfs_live_thread(pid) || relative_examine(recording, pid) == RELATIVE_RECORDING)
        return;
    bool wants_library = entry->is_new ? settings_need_library(&recording->settings)
                                       : recording_wants_library(recording);
    const char *obstacle = wants_library ? relative_obstacle(pid) : NULL;
    entry->outside_error = adopt(tree, entry, wants_library && !obstacle && !entry->is_new);
    recording_keep_objects_of(recording, pid);
    if (!wants_library || obstacle) {
        conclude(tree, entry, entry->is_new ? NULL : obstacle); /* A new one is counted. */
        return;
    }
    if (tree->debugger && debugger_process_of(tree->debugger, pid)) {
        if (!inject_debugged(tree, entry)) {
            ARRAY_PUSH(&tree->deferred, *entry);
            entry->outside_error = NULL;
        }
        return;
    }
    AUTO_ERROR struct error *error =
        tree->injector.pid ? NULL : injector_start(recording, &tree->injector);
    if (error) {
        conclude(tree, entry, error->message);
        return;
    }
    injector_ask(&tree->injector, pid);
    tree->answers = loop_add_descriptor(recording->loop, tree->injector.socket, take_answer, tree);
}

static bool search_again(struct process_tree *tree, unsigned *rounds_left, bool for_new)
{
    bool has_found = *rounds_left && search(tree, for_new);
    *rounds_left = has_found ? *rounds_left - 1 : 0;
    return has_found;
}

static void proceed(struct process_tree *tree)
{
    do {
        while (!tree->answers && tree->next < tree->queue.count)
            enter(tree, &tree->queue.items[tree->next++]);
        if (tree->answers)
            return;
    } while (search_again(tree, &tree->rounds_left, false) ||
             search_again(tree, &tree->new_rounds_left, true));
    tree->queue.count = tree->next = 0;
    injector_end(&tree->injector);
    if (tree->undescribed.size)
        recording_warn(tree->recording, "these processes are not fully recorded either:%s",
                       tree->undescribed.bytes);
    buffer_truncate(&tree->undescribed, 0);
}

/* Later programs inherit the kernel's events, so even the briefest are sampled. */
static void watch_from_outside(struct process_tree *tree)
{
    struct recording *recording = tree->recording;
    CLEANUP(table_deinit) struct table numbers = {0};
    if (tree->is_watched_from_outside || !recording->plan.ring_engine_stands_by)
        return;
    recording_list_processes(recording, &numbers);
    TABLE_FOREACH(each, &numbers)
        tree->is_watched_from_outside |= !error_occurred(
            recording_adopt(recording, (struct data_source_process){.pid = (pid_t)each->key,
                                                                    .number = (uint32_t)each->value,
                                                                    .has_library = true,
                                                                    .needs_ring_engine = true}));
}

static void search_for_new(struct process_tree *tree)
{
    tree->new_rounds_left = MOST_ROUNDS;
    if (!is_busy(tree))
        proceed(tree);
    watch_from_outside(tree);
}

static bool can_help_new_programs(const struct process_tree *tree)
{
    const struct recording *recording = tree->recording;
    return recording->control->losses.images_expected && !recording_is_terminated(recording) &&
           (settings_need_library(&recording->settings) ||
            (recording->plan.ring_engine_stands_by && !tree->is_watched_from_outside));
}

/* Searching /proc is slow, so it waits for a sign that some program has not joined. */
static void look(void *state)
{
    struct process_tree *tree = state;
    const struct control_block *control = tree->recording->control;
    uint64_t now_ns = clock_now_ns();
    if (now_ns > tree->start_ns + early_ns)
        loop_remove(TAKE(tree->early_timer));
    uint32_t missing = can_help_new_programs(tree) ? control->losses.images_expected : 0;
    AUTO_ARRAY pid_array seen = {0};
    for (size_t i = 0; missing && i < CONTROL_AWAITED_PIDS; i++) {
        pid_t pid = control->awaited_pids[i];
        if (pid <= 0 || !procfs_thread_lives(pid, pid))
            continue;
        missing--;
        if (!is_visited(tree, pid) && !table_find(&tree->ignored, (uint64_t)pid) &&
            relative_examine(tree->recording, pid) == RELATIVE_WITHOUT_LIBRARY)
            ARRAY_PUSH(&seen, pid);
    }
    tree->missing_since_ns = missing > tree->missing_count ? tree->missing_since_ns ?: now_ns : 0;
    bool is_overdue = tree->missing_since_ns &&
                      (now_ns > tree->missing_since_ns + joining_ns || tree->recording->has_ended);
    if (is_overdue)
        tree->missing_count = missing;
    /* A daemon that forks and exits during a search is missed, and so is its child. Once the target
     * has ended no later search would find it, so this goes on until no process has started. */
    for (int round = 0; (seen.count || is_overdue) && round < MOST_ROUNDS; round++) {
        pid_t newest = procfs_newest_id();
        search_for_new(tree);
        if (!tree->recording->has_ended || procfs_newest_id() == newest)
            break;
    }
    ARRAY_FOREACH(pid, &seen) /* One that the search left out must not cause another. */
        if (!table_find(&tree->visited, (uint64_t)*pid))
            table_insert(&tree->ignored, (uint64_t)*pid);
}

/* What the target started with its last breath must be found before the recording is closed. */
static void flush(void *state)
{
    if (((struct process_tree *)state)->recording->has_ended)
        look(state);
}

static struct error *start(struct data_source *source)
{
    struct process_tree *tree = source->state;
    struct recording *recording = tree->recording = source->recording;
    tree->start_ns = clock_now_ns();
    ARRAY_PUSH(&tree->roots, recording->target.pid);
    if (recording->library && recording->settings.follow) {
        tree->early_timer = loop_add_timer(recording->loop, early_period_ns, look, tree);
        loop_add_timer(recording->loop, period_ns, look, tree);
    }
    return NULL;
}

static void stop(void *state)
{
    struct process_tree *tree = state;
    injector_end(&tree->injector);
    ARRAY_FOREACH(entry, &tree->queue)
        error_destroy(entry->outside_error);
    ARRAY_DEINIT(&tree->queue);
    ARRAY_DEINIT(&tree->deferred);
    ARRAY_DEINIT(&tree->roots);
    table_deinit(&tree->visited);
    table_deinit(&tree->ignored);
    buffer_deinit(&tree->undescribed);
}

static const struct data_source_type process_tree_source = {
    .state_size = sizeof(struct process_tree), .start = start, .flush = flush, .stop = stop};
REGISTRY_ADD(recording_sources, process_tree_source);

static bool is_told_to_end(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static void leave_out_queued(struct process_tree *tree)
{
    for (size_t i = tree->next; i < tree->queue.count; i++)
        tell(tree, tree->queue.items[i].relative.pid, "is not recorded",
             "attaching was interrupted", true);
    tree->queue.count = tree->next;
    tree->rounds_left = tree->new_rounds_left = 0;
}

void process_tree_enter(struct recording *recording, const pid_t *pids, size_t count, bool waits)
{
    struct process_tree *tree = tree_of(recording);
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&tree->roots, pids[i]);
    tree->rounds_left = MOST_ROUNDS;
    if (!is_busy(tree))
        proceed(tree);
    while (waits && is_busy(tree)) {
        recording_run_once(recording, -1);
        if (is_told_to_end())
            leave_out_queued(tree);
    }
}
