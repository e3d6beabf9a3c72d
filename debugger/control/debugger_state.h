/* The inside of the debugger, for the files of debugger/control. */
#pragma once

#include "debugger/control/nonlocal_exit.h"
#include "debugger/control/observer.h"
#include "debugger/control/step_options.h"
#include "debugger/process/job.h"

struct subscription {
    const struct observer *observer; /* NULL once it has ended */
    void *data;
};

/* A call in progress; see run_call.c. */
struct active_call {
    struct active_call *outer;
    struct thread *thread;
    struct suspension *suspension; /* of the thread before the call */
    uint64_t return_address, stack_pointer;
    bool finished;
    int fatal_signal;
};

/* A process starts LOADING, and an exec takes it back there. */
enum tracee_phase {
    TRACEE_LOADING,
    TRACEE_LINKED,  /* the `linked` observers have been called */
    TRACEE_EXITING, /* the `exiting` observers have been called */
};

/* All that run control keeps for one process. It is zeroed for each new one. */
struct tracee {
    struct process *process;
    struct thread *thread;       /* the current one */
    struct thread *event_thread; /* the one whose event is being acted on */
    enum tracee_phase phase;
    unsigned exec_count;
    bool is_disarmed;    /* see attach_disarm() */
    bool borrows_memory; /* a followed child of vfork, before its exec */
    pid_t child_to_follow;
    bool child_shares_memory;

    int signalled_thread;         /* the number of the thread that the stop's signal was for */
    uint64_t write_count_at_stop; /* to tell whether a fault may have been mended */
    siginfo_t last_signal;        /* the last fault or `cont -sig` to be delivered */
    bool drops_next_interrupt;    /* the target's copy of a Ctrl-C that has already stopped it */

    ARRAY(struct pending_stop) pending;
    struct active_call *call; /* the innermost */
    struct step *step;
    struct return_watch *return_watches; /* the newest first */
    struct nonlocal_exits longjmps;      /* which end return watches */
};

/* Decides when to spin for the next event and when to run the loop; see execution.c. */
struct event_pacing {
    uint64_t loop_due_ns;
    uint64_t waiting_since_ns; /* for the next event, or 0 */
    uint64_t spin_allowed_ns;  /* no spin starts before this time */
    bool events_are_quick;
};

struct debugger {
    struct loop *loop;
    struct process_host host;
    ARRAY(struct subscription) subscriptions;
    ARRAY(struct breakpoint *) breakpoints; /* NULL for one that has been destroyed */

    char *program;
    struct launch launch;
    struct job job;
    bool catches[NSIG];
    bool withholds[NSIG], announces[NSIG];
    struct step_options step_options;
    bool follows_child;
    const char *hidden_prefix; /* or NULL */
    const char *const *replaced_functions;

    struct tracee tracee;
    struct process *previous_process; /* closed; a caller may still point into it */

    enum run_state state;
    struct stop stop;
    bool crashed;
    bool interrupted; /* and the interrupt has not been acted on */
    int termination_signal;
    struct event_pacing pacing;
};

/* Declares `each` as every subscription in turn whose observer has `member`. */
#define OBSERVER_FOREACH(each, debugger, member)                                                   \
    for (size_t observed = 0; observed < (debugger)->subscriptions.count; observed++)              \
        for (struct subscription each = (debugger)->subscriptions.items[observed];                 \
             each.observer && each.observer->member; each.observer = NULL)

/* Calls one member of every observer, with the observer's data and the further arguments. */
#define NOTIFY(debugger, member, ...)                                                              \
    OBSERVER_FOREACH(notified, debugger, member)                                                   \
        notified.observer->member(notified.data, ##__VA_ARGS__);

/* debugger.c */

/* Closes the current process and takes `process`, which may be NULL, in its place. */
void debugger_replace_process(struct debugger *debugger, struct process *process);

/* Takes the causes of `stop`, and gives it the current thread. */
void debugger_set_stop(struct debugger *debugger, struct stop stop);
bool debugger_signal_is_crash(int signal);

/* Removes the entries of ended subscriptions and destroyed breakpoints. Not from a callback. */
void debugger_compact(struct debugger *debugger);

/* lifecycle.c */

/* Announces the end of a process that has ended, and goes back to the program's image. */
void lifecycle_finish(struct debugger *debugger);
void lifecycle_follow_child(struct debugger *debugger);
void lifecycle_announce_link(struct debugger *debugger);

/* For just after an exec. A program without a dynamic loader counts as linked at once. */
void lifecycle_link_if_static(struct debugger *debugger);

/* execution.c */

/* The transitions from and to RUN_IDLE. */
void execution_enter(struct debugger *debugger, enum run_state state);
void execution_leave(struct debugger *debugger);

/* Acts on one event, or else resumes the threads and waits up to `timeout_ms` (-1: any time) for
 * one. With `only`, the other threads are left as they are. */
void execution_advance(struct debugger *debugger, struct thread *only, int timeout_ms);

/* Resumes the threads that have nothing to be acted on. */
void execution_start_threads(struct debugger *debugger);

/* Returns whether any was running. */
bool execution_stop_threads(struct debugger *debugger);

/* Stops every thread, and acts on the events that cannot wait for a resumption. */
void execution_stop_and_drain(struct debugger *debugger);

/* run.c */

/* Refuses to resume without a process, or unless the debugger is idle. */
struct error *run_check(const struct debugger *debugger);

/* Begins a run. `signal` is as for debugger_continue(). */
void run_begin(struct debugger *debugger, int signal);

/* Drops what is queued for one thread, or with NULL for all. */
void run_drop_pending(struct debugger *debugger, const struct thread *thread);

/* Whether a SIGINT is waiting for a thread to take it. */
bool run_has_interrupt(const struct process *process);

/* crash_handler.c */

/* Until it is called again with NULL, a crash of this program first lets go of the process of
 * `debugger`, which it has attached to. */
void crash_handler_set(struct debugger *debugger);

/* dispatch.c */

/* Acts on the event of a stopped thread. */
void dispatch_event(struct debugger *debugger, struct thread *thread);

/* run_call.c */

/* Fits `struct process_host`. */
struct error *debugger_call(void *debugger, struct thread *thread, struct call *call);
struct active_call *call_in_thread(const struct debugger *debugger, const struct thread *thread);

/* breakpoint.c */

void breakpoints_add_module(struct debugger *debugger, struct module *module);
void breakpoints_drop_module(struct debugger *debugger, const struct module *module);
void breakpoints_dispatch(struct debugger *debugger, struct thread *thread, uint64_t address);

/* Finds what the IFUNCs among the places stand for, by calling their resolvers. */
void breakpoints_resolve_indirect(struct debugger *debugger, struct thread *thread);

/* The same for code that is not relocated yet, by waiting for the target to call them. */
void breakpoints_await_indirect(struct debugger *debugger);

/* return_watch.c */

void return_watches_dispatch(struct debugger *debugger, struct thread *thread, uint64_t address);

/* Abandons the watches of one thread, or with NULL all. */
void return_watches_abandon(struct debugger *debugger, const struct thread *thread);

/* step.c */

/* Whether the thread that is about to resume should do so for one instruction. */
bool step_prepare(struct debugger *debugger, struct thread *thread);

/* The thread has completed an instruction, or has hit a breakpoint. */
void step_notice(struct debugger *debugger, struct thread *thread, bool stepped);
void step_cancel(struct debugger *debugger);
void step_forget_thread(struct debugger *debugger, const struct thread *thread);

/* step_threads.c */

/* Whether the step under way makes a stop wait until its end, and whether it keeps a stopped thread
 * from running. */
bool step_defers(const struct debugger *debugger, const struct pending_stop *pending);
bool step_holds(const struct debugger *debugger, const struct thread *thread);

/* Ends both if the step seems to need a waiting thread. Returns how long to sleep at most. */
int step_limit_wait(struct debugger *debugger, int timeout_ms);
