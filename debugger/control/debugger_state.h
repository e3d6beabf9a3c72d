/* The inside of the debugger, for the files of debugger/control. */
#pragma once

#include "debugger/control/family.h"
#include "debugger/control/nonlocal_exit.h"
#include "debugger/control/observer.h"
#include "debugger/control/step_options.h"
#include "debugger/process/job.h"

#include <sys/resource.h>

struct subscription {
    const struct observer *observer; /* NULL once it has ended */
    void *data;
    const int *process_number; /* see debugger_subscribe_to_process(); or NULL */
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

enum { CHILD_WAIT_FUNCTIONS = 2 };

/* The children of one process that run free; see child_fates.c. */
struct child_fates {
    struct table running; /* their IDs */
    uint64_t sites[CHILD_WAIT_FUNCTIONS];
    unsigned fruitless_waits;
};

/* All that run control keeps for one process. */
struct tracee {
    int number, parent_number;
    size_t slot;   /* a small number that no other tracee has at present */
    bool has_left; /* the family; it is freed at the next turn of debugger_poll() */

    struct process *process;
    struct thread *thread;       /* the current one */
    struct thread *event_thread; /* the one whose event is being acted on */
    enum tracee_phase phase;
    unsigned exec_count;
    bool is_disarmed;        /* see attach_disarm() */
    bool borrows_memory;     /* a followed child of vfork, before its exec */
    pid_t vfork_parent;      /* the thread that waits for the exec of this process, or 0 */
    bool needs_arming;       /* see debugger_request_arming() */
    int armed_thread_number; /* of the newest thread at the last arming */
    struct child_fates children;

    int signalled_thread;         /* the number of the thread that the stop's signal was for */
    uint64_t write_count_at_stop; /* to tell whether a fault may have been mended */
    siginfo_t last_signal;        /* the last fault or `cont -sig` to be delivered */
    bool drops_next_interrupt;    /* the target's copy of a Ctrl-C that has already stopped it */

    struct active_call *call; /* the innermost */
    struct step *step;
    struct return_watch *return_watches; /* the newest first */
    struct nonlocal_exits longjmps;      /* which end return watches */
};

/* See family.c. There is always one member at least, which has no process before the first load. */
struct family {
    ARRAY(struct tracee *) members; /* in the order of their numbers */
    ARRAY(struct tracee *) departed;
    ARRAY(size_t) free_slots;
    int last_number;
    struct stop first_end;          /* of process 1, if others have outlived it */
    struct rlimit descriptor_limit; /* before it was raised; else zeros */
};

/* The child of a fork, while it is undecided which side to debug; see forks.c. */
struct newborn {
    struct thread *parent; /* it is held meanwhile */
    struct wait_event fork;
    int number; /* if the child has joined the family already; else 0 */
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
    enum fork_mode fork_mode;
    bool reports_child_deaths;
    bool avoids_probes;
    const char *hidden_prefix; /* or NULL */
    const char *const *replaced_functions;

    struct family family;
    struct tracee *tracee;  /* the current one */
    struct tracee *chosen;  /* the user's, which is current outside callbacks and visits */
    struct tracee *stopped; /* the one that `stop` is about, or NULL if that has left */
    ARRAY(struct pending_stop) pending;
    ARRAY(struct newborn) newborns;
    struct table reported_deaths;     /* process IDs */
    struct process *previous_process; /* closed; a caller may still point into it */

    enum run_state state;
    struct stop stop;
    bool crashed;
    bool is_stepping; /* the run is a step of the user's */
    bool interrupted; /* and the interrupt has not been acted on */
    int termination_signal;
    struct event_pacing pacing;
};

/* Declares `each` as every subscription in turn whose observer has `member`, and is to be told of
 * the current process. */
#define OBSERVER_FOREACH(each, debugger, member)                                                   \
    for (size_t observed = 0; observed < (debugger)->subscriptions.count; observed++)              \
        for (struct subscription each = (debugger)->subscriptions.items[observed];                 \
             each.observer && each.observer->member &&                                             \
             (!each.process_number || *each.process_number == (debugger)->tracee->number);         \
             each.observer = NULL)

/* Calls one member of every observer, with the observer's data and the further arguments. */
#define NOTIFY(debugger, member, ...)                                                              \
    OBSERVER_FOREACH(notified, debugger, member)                                                   \
        notified.observer->member(notified.data, ##__VA_ARGS__);

/* The same for an event of the whole family. An observer of one process has that one current. */
#define NOTIFY_ALL(debugger, member, ...)                                                          \
    for (size_t observed = 0; observed < (debugger)->subscriptions.count; observed++) {            \
        struct subscription notified = (debugger)->subscriptions.items[observed];                  \
        if (!notified.observer || !notified.observer->member)                                      \
            continue;                                                                              \
        struct process *own = notified.process_number                                              \
                                  ? debugger_process_numbered(debugger, *notified.process_number)  \
                                  : NULL;                                                          \
        DEBUGGER_VISIT(debugger, own);                                                             \
        if (own || !notified.process_number)                                                       \
            notified.observer->member(notified.data, ##__VA_ARGS__);                               \
    }

/* Declares `each` as every tracee in turn. Processes may join and leave meanwhile. */
#define TRACEE_FOREACH(each, debugger)                                                             \
    for (struct tracee *each = family_after(debugger, 0); each;                                    \
         each = family_after(debugger, each->number))

/* debugger.c */

/* Tells observers that the threads and modules of the current process are gone. */
void debugger_close_process(struct debugger *debugger);

/* Closes the current process and takes `process`, which may be NULL, in its place. */
void debugger_replace_process(struct debugger *debugger, struct process *process);

/* Takes the causes of `stop`, and gives it the current thread. */
void debugger_set_stop(struct debugger *debugger, struct stop stop);
bool debugger_signal_is_crash(int signal);

/* Removes the entries of ended subscriptions and destroyed breakpoints. Not from a callback. */
void debugger_compact(struct debugger *debugger);

/* family.c */

void family_init(struct debugger *debugger);
void family_deinit(struct debugger *debugger);

/* For the end of a run, when one member is left. */
void family_reset(struct debugger *debugger);

/* The member with the lowest number above `number`, or NULL. */
struct tracee *family_after(const struct debugger *debugger, int number);

/* Makes `tracee` the user's and the current one, unless it has left. */
void family_choose(struct debugger *debugger, struct tracee *tracee);

/* Debugs the child of `fork` too. Returns NULL if it had to be let go instead. */
struct process *family_adopt(struct debugger *debugger, struct thread *parent,
                             const struct wait_event *fork);
void family_attach_descendants(struct debugger *debugger);

/* For a process that has called exec or has ended: lets its parent out of any vfork. */
void family_end_vfork(struct debugger *debugger, struct tracee *child);

/* Removes a member that is not the last, and has ended or been detached from. */
void family_remove(struct debugger *debugger, struct tracee *tracee, const struct stop *how);

/* Afterwards the current process is live, or else it is the last. Neither is for callbacks. */
void family_remove_ended(struct debugger *debugger);
void family_free_departed(struct debugger *debugger);

/* forks.c */

void forks_notice(struct debugger *debugger, struct thread *thread, const struct wait_event *fork);

/* Whether a newborn is ready for its choice. The second makes one such choice, if there is any. */
bool forks_are_due(const struct debugger *debugger);
bool forks_settle(struct debugger *debugger);

/* Lets go of the newborns of a thread that is gone, or with NULL of the current process. */
void forks_release(struct debugger *debugger, const struct thread *thread);

/* child_fates.c */

/* For a child that is about to be let go. */
void child_fates_expect(struct debugger *debugger, struct thread *parent,
                        const struct wait_event *fork);
void child_fates_forget(struct process *process);

/* The user has been told of the death of this process in another way. */
void child_fates_note_reported(struct debugger *debugger, pid_t pid);

/* For each signal, each arrival at a site, and each return from a system call. */
void child_fates_on_signal(struct debugger *debugger, struct thread *thread,
                           const siginfo_t *signal);
void child_fates_on_arrival(struct debugger *debugger, struct thread *thread, uint64_t pc);
void child_fates_on_return(struct debugger *debugger, struct thread *thread);

/* lifecycle.c */

/* How the process of `tracee` has ended. */
struct stop lifecycle_end_of(const struct tracee *tracee);

/* Announces the end of the last process, and goes back to the program's image. */
void lifecycle_finish(struct debugger *debugger);

/* The child of `fork` takes the place of the only process. */
void lifecycle_follow_child(struct debugger *debugger, const struct wait_event *fork);

/* Detaches from a process that is not the last. */
struct error *lifecycle_detach_member(struct debugger *debugger, struct process *process);
void lifecycle_announce_link(struct debugger *debugger);

/* For just after an exec. A program without a dynamic loader counts as linked at once. */
void lifecycle_link_if_static(struct debugger *debugger);

/* execution.c */

/* The transitions from and to RUN_IDLE. */
void execution_enter(struct debugger *debugger, enum run_state state);
void execution_leave(struct debugger *debugger);

/* Acts on one event, or else resumes the threads and waits up to `timeout_ms` (-1: any time) for
 * one. With `only`, which is of the current process, all other threads are left as they are. */
void execution_advance(struct debugger *debugger, struct thread *only, int timeout_ms);

/* Resumes the threads that have nothing to be acted on. */
void execution_start_threads(struct debugger *debugger);

/* These stop the threads of the current process, and of all processes. The third is for a hold or
 * an action, and does the one or the other. Each returns whether any thread was running. */
bool execution_stop_threads(struct debugger *debugger);
bool execution_stop_family(struct debugger *debugger);
bool execution_hold(struct debugger *debugger);

/* Stops every thread of the current process, or of all, and acts on the events that cannot wait for
 * a resumption. */
void execution_stop_and_drain(struct debugger *debugger);
void execution_drain_family(struct debugger *debugger);

/* run.c */

/* Refuses to resume without a process, or unless the debugger is idle. */
struct error *run_check(const struct debugger *debugger);

/* Begins a run. `signal` is as for debugger_continue(). */
void run_begin(struct debugger *debugger, int signal);

/* Drops what is queued for one thread, or with NULL for the current process. */
void run_drop_pending(struct debugger *debugger, const struct thread *thread);

/* crash_handler.c */

/* Until it is called again with NULL, a crash of this program first lets go of the processes of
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

/* Puts away where the breakpoints are in one process, and brings out where they are in another. */
void breakpoints_switch(struct debugger *debugger, size_t from_slot, size_t to_slot);

/* Gives the current process, which has just been forked, the breakpoints of its parent. */
void breakpoints_inherit(struct debugger *debugger, size_t parent_slot);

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

/* Whether step_prepare() may say so. */
bool step_is_in(const struct debugger *debugger, const struct thread *thread);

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
