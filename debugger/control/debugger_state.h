/* The inside of the debugger, for the files that implement it. */
#ifndef DEBUGGER_CONTROL_DEBUGGER_STATE_H
#define DEBUGGER_CONTROL_DEBUGGER_STATE_H

#include "debugger/control/observer.h"
#include "debugger/events/escape.h"
#include "debugger/events/handler.h"
#include "debugger/process/job.h"

struct subscription {
    const struct observer *observer; /* NULL once it has ended */
    void *data;
};

struct registered_kind {
    const struct event_kind *kind;
    void *context;
};

/* Something for the user, or for a handler's action, that a thread is kept stopped for. */
struct report {
    struct thread *thread;
    enum stop_reason reason;
    int handler; /* an ID, or 0 */
    char *message;
    siginfo_t signal;
    uint64_t returned_from;
    unsigned hidden_inline_frames;
};

/* A call in progress; see call.c. */
struct active_call {
    struct active_call *outer;
    struct thread *thread;
    struct context *context; /* of the thread before the call */
    uint64_t return_address, stack_pointer;
    bool finished;
    int fatal_signal;
};

struct debugger {
    struct loop *loop;
    struct process_host host;
    struct launch launch;
    struct job job;
    char *program;
    const char *hidden_prefix; /* or NULL */
    const char *const *replaced_functions;
    struct process *process;
    struct process *previous_process; /* closed; a caller may still point into it */
    struct thread *thread;
    ARRAY(struct subscription) subscriptions;

    struct stop stop;

    unsigned stop_hidden_inline_frames; /* `stop` has 0 while another thread is selected */
    unsigned acting_hidden_frames;      /* of the report whose `when` body is running */
    bool crashed;
    int signalled_thread;         /* the number of the thread that `stop.signal` was for */
    uint64_t write_count_at_stop; /* to tell whether a fault may have been mended */
    bool catches[NSIG];
    bool follows_child;

    int depth; /* of resumptions and calls in progress */
    unsigned exec_count;
    bool is_linked;
    bool is_held;              /* by debugger_hold(), until the callback has returned */
    bool is_disarmed;          /* see attach_disarm() */
    bool borrows_memory;       /* a followed child of vfork, before its exec */
    bool end_announced;        /* the `exiting` observers have been called */
    bool interrupted;          /* by a SIGINT that has not been acted on */
    bool drops_next_interrupt; /* the target's copy of a SIGINT that has been */
    int termination_signal;
    uint64_t loop_due_ns;
    uint64_t waiting_since_ns; /* for the next event, or 0 */
    uint64_t spin_allowed_ns;  /* from when on */
    bool events_are_quick;
    pid_t child_to_follow;
    bool child_shares_memory;
    siginfo_t last_signal;       /* the last fault or `cont -sig` to be delivered */
    struct thread *event_thread; /* the one whose event is being acted on */
    ARRAY(struct report) reports;
    struct active_call *call;
    struct step *step;

    ARRAY(struct breakpoint *) breakpoints; /* NULL for one that has been destroyed */
    struct return_watch *return_watches;    /* the newest first */
    struct escapes longjmps;                /* for those */
    ARRAY(struct handler *) handlers;
    ARRAY(struct registered_kind) kinds;
    int last_handler_id;
};

/* Calls one member of every observer, with the observer's data and the further arguments. */
#define NOTIFY(debugger, member, ...)                                                              \
    for (size_t notified = 0; notified < (debugger)->subscriptions.count; notified++) {            \
        struct subscription next = (debugger)->subscriptions.items[notified];                      \
        if (next.observer && next.observer->member)                                                \
            next.observer->member(next.data, ##__VA_ARGS__);                                       \
    }

/* debugger.c */

/* Closes the current process and takes `process`, which may be NULL, in its place. */
void debugger_replace_process(struct debugger *debugger, struct process *process);
void debugger_set_stop(struct debugger *debugger, struct stop stop);
struct error *debugger_require_live(const struct debugger *debugger);
bool debugger_signal_is_crash(int signal);

/* Queues a report, and takes its message. */
void debugger_report(struct debugger *debugger, struct report report);

/* lifecycle.c */

/* Announces the end of a process that has ended, and goes back to the program's image. */
void lifecycle_finish(struct debugger *debugger);
void lifecycle_follow_child(struct debugger *debugger);
void lifecycle_announce_link(struct debugger *debugger);

/* Just after an exec: without a loader, there is nothing more to wait for. */
void lifecycle_link_if_static(struct debugger *debugger);

/* execution.c */

/* Around everything that lets the target run. They nest. */
void execution_enter(struct debugger *debugger);
void execution_leave(struct debugger *debugger);

/* Acts on one event, or else resumes the threads and waits up to `timeout_ms` (-1: any time) for
 * one. With `only`, the other threads are left as they are. */
void execution_advance(struct debugger *debugger, struct thread *only, int timeout_ms);

/* Returns whether any was running. */
bool execution_stop_threads(struct debugger *debugger);

/* Drops what is queued for a thread that is ending. */
void execution_drop_reports(struct debugger *debugger, const struct thread *thread);

/* Stops every thread, and acts on the events that cannot wait for a resumption. */
void execution_settle(struct debugger *debugger);

/* Whether a SIGINT is waiting for a thread to take it. */
bool execution_has_interrupt(const struct process *process);

/* Refuses to resume without a process, or from inside a callback. */
struct error *execution_check(const struct debugger *debugger);

/* Runs until the user is to get control. `signal` is as for debugger_continue(). */
void execution_run(struct debugger *debugger, int signal);

/* rescue.c */

/* Until it is called again with NULL, a crash of this program first lets go of the process of
 * `debugger`, which it has attached to. */
void rescue_cover(struct debugger *debugger);

/* dispatch.c */

/* Acts on the event of a stopped thread. */
void dispatch_event(struct debugger *debugger, struct thread *thread);

/* call.c */

struct error *debugger_call(void *debugger, struct thread *thread, struct call *call);
struct active_call *call_in_thread(const struct debugger *debugger, const struct thread *thread);

#endif
