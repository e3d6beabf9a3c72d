/* What joins the debugger to the open experiment: its analysis, spans, and the events that the
 * profiler sets off. It observes the debugger ahead of the collector's extension, so that it can
 * switch on the data that a handler needs. */
#pragma once

#include "analyzer/reports/view.h"
#include "collector/live/extension.h"
#include "collector/live/heap_reports.h"
#include "collector/live/stopwatch.h"
#include "collector/sources/deadlocks.h"
#include "debugger/control/family.h"
#include "debugger/events/handler.h"
#include "debugger/values/frame.h"

/* A handler whose event comes from a kind of data. */
struct traced_event {
    struct handler *handler;
    enum data_kind kind;
    bool is_new; /* the target has not run since it was made */
};

/* See call_probe.h. */
struct live_probes {
    struct recording *recording; /* the open one */
    ARRAY(struct call_probe *) all;
    struct breakpoint *changing, *handover; /* in the library */
    char *failure;                          /* why this experiment can have no more probes */
    bool has_planted, has_changed, is_changing;
};

/* See count_traps.h. */
struct live_counting {
    ARRAY(struct breakpoint *) breakpoints;
    struct table searched; /* the modules whose functions all have one */
    struct table firsts;   /* by address: the index of the first that was made for it */
    struct table nodes;    /* by process and address: a stack node, or 1 for a recorded object */
};

struct live {
    struct debugger *debugger;
    struct extension extension;
    const struct notifier *notifier;
    struct stopwatch stopwatch;

    unsigned experiment_number; /* counts the experiments that have been opened */
    pid_t recorded_pid;         /* of the open or last one */
    struct view view;
    unsigned loaded_number; /* of the experiment that `view` holds, or 0 */

    ARRAY(struct traced_event) traced_events;
    struct breakpoint *heap_trigger;      /* in the library, once a handler for the heap needs it */
    struct deadlock_watch deadlock_watch; /* has no recording unless deadlocks are looked for */
    bool has_warned_of_family;            /* in this experiment */
    bool is_polling_at_stop; /* A deadlock found now is described, but fires nothing. */
    ARRAY(struct span_source *) spans;
    struct live_probes probes;
    struct live_counting counting;
    ARRAY(struct heap_census) censuses; /* what showmemuse last saw in each process */
};

/* Adds the profiler's kinds of event to `handlers`, which must be destroyed first. `cache_folder`
 * and `notifier` are as for extension_init(). */
struct live *live_create(struct debugger *debugger, struct handler_set *handlers,
                         const char *cache_folder, const struct notifier *notifier);

/* Closes the open experiment. */
void live_destroy(struct live *live);

/* The open experiment if the library records that kind of data in it, else NULL. */
struct recording *live_recording_with(const struct live *live, enum data_kind kind);

/* Puts the open or last experiment into the view. Only the second reads its events, up to this
 * moment. */
MUST_USE struct error *live_load_experiment(struct live *live);
MUST_USE struct error *live_update_view(struct live *live);

/* The current process if there are several, and else the one of the open or last experiment. */
pid_t live_current_pid(const struct live *live);

/* The analysis up to this moment, and that process's index in it. */
MUST_USE struct error *live_analysis(struct live *live, struct analysis **analysis,
                                     uint32_t *process);

/* The last census of a process of the open or last experiment, or NULL. */
struct heap_census *live_last_census(struct live *live, uint32_t process);

bool live_is_collector(const struct module *module);

/* The innermost frame outside the collector, system libraries and system headers; if all are the
 * system's, the caller of the collector. NULL only for an empty stack. */
const struct frame *live_user_frame(struct stack *stack);

/* For the kinds of event, whose context is the `struct live`. Adding fails if the open experiment
 * lacks the data; without one, the data is switched on for the next. */
MUST_USE struct error *live_add_traced_event(struct handler *handler, enum data_kind kind);
void live_remove_traced_event(struct handler *handler);

extern const struct event_kind heapsize_event, alloc_event, lockwait_event, iowait_event,
    slow_event, race_event, deadlock_event;

/* Notes in the new experiment of a stopped process that it lacks the lock waits in progress. */
void lock_event_warn_of_older_waits(const struct live *live, struct recording *recording);

/* Puts the limits of the enabled handlers for the heap into the current process's `triggers`. It
 * may update the view, unless `*is_view_current`, and then sets that. */
struct control_triggers;
void heap_events_arm(struct live *live, struct control_triggers *triggers, bool *is_view_current);

/* Comes before heap_events_arm() for a process that has allocated nothing yet. */
void heap_events_start_process(struct live *live, struct control_triggers *triggers);
void heap_events_forget_process(struct live *live, const struct process *process);

/* Starts looking for deadlocks in a new experiment. */
void deadlock_event_start(struct live *live, struct recording *recording);

/* For each stop: the user may have attached to a process, or interrupted it, because it hangs. */
void deadlock_event_check_stopped_threads(struct live *live);
