/* The debugger: one program, its process, and the control of its execution. family.h adds more
 * processes.
 *
 * All threads are stopped whenever the user has control. Inside a callback only the thread
 * that it names is known to be stopped; debugger_hold() stops the others. */
#pragma once

#include "common/error.h"
#include "common/os/loop.h"
#include "debugger/control/stop.h"
#include "debugger/process/process.h"

struct debugger;

/* The transitions are:
 *
 *     IDLE -> RUNNING -> IDLE         a resumption, and the stop or end that follows
 *     RUNNING -> HELD -> RUNNING      debugger_hold(), and the next turn of debugger_poll()
 *     RUNNING -> ACTING -> RUNNING    around the action of a `when` or `trace` handler
 *     IDLE -> INTERNAL -> IDLE        around a call into the target, and the end of an attach
 *
 * A call into the target that is made in any other state leaves the state as it is. */
enum run_state {
    RUN_IDLE,     /* the user has control: every thread is stopped, or there is no process */
    RUN_RUNNING,  /* threads run, and their events are acted on */
    RUN_HELD,     /* every thread is stopped for a callback */
    RUN_ACTING,   /* every thread is stopped for a handler's action */
    RUN_INTERNAL, /* threads may run, for the debugger's own purposes */
};

struct error *debugger_create(struct debugger **result);

/* Ends as debugger_release() does. Breakpoints and handlers must have been destroyed. */
void debugger_destroy(struct debugger *debugger);

struct loop *debugger_loop(const struct debugger *debugger);

/* Gives expressions their `$` variables, which must outlive the debugger. */
void debugger_set_convenience(struct debugger *debugger, struct convenience *convenience);
/* The same for the user's views of types. */
void debugger_set_natvis(struct debugger *debugger, struct natvis_library *library);

/* Where expressions find the program's source, as for default arguments. It is not taken over. */
void debugger_set_sources(struct debugger *debugger, struct source_files *sources);

/* Hides the libraries whose names start with `prefix`, which is not copied: they are a tool's and
 * not the program's. Names are not looked up in them, steps do not enter them, and the calls that
 * they make for their own purposes hit no breakpoint. `replaced` is a list of names that ends with
 * NULL, of the functions whose work they may do without calling the original. */
void debugger_hide_libraries(struct debugger *debugger, const char *prefix,
                             const char *const *replaced);

struct watch_options *debugger_watch_options(struct debugger *debugger);

enum run_state debugger_state(const struct debugger *debugger);

/* The absolute path of the program, or NULL before one is loaded. */
const char *debugger_program(const struct debugger *debugger);

/* NULL only before a program is loaded. Do not keep it, or its threads, across a resumption. */
struct process *debugger_process(const struct debugger *debugger);
bool debugger_is_live(const struct debugger *debugger);

/* An ERROR_STATE that says what to do, unless the process is live. */
struct error *debugger_require_live(const struct debugger *debugger);

/* Whether the libraries that the program starts with are loaded and relocated. */
bool debugger_is_linked(const struct debugger *debugger);

/* Whether work may move into the target, as it may at first. A change takes effect for handlers
 * when threads next resume. */
bool debugger_uses_probes(const struct debugger *debugger);
void debugger_set_probes(struct debugger *debugger, bool enabled);

/* The thread of the last stop or action, unless another has been selected. NULL if none. */
struct thread *debugger_thread(const struct debugger *debugger);
void debugger_select_thread(struct debugger *debugger, struct thread *thread);

/* In a callback, the thread whose event is being acted on; else NULL. */
struct thread *debugger_event_thread(const struct debugger *debugger);

/* Whether `thread` is running a function that the debugger has called. */
bool debugger_is_calling(const struct debugger *debugger, const struct thread *thread);

/* During an action, the result describes the action's thread and place, and has no causes. For
 * a process that has only stopped with another, it is a STOP_INTERRUPTED in no thread. */
const struct stop *debugger_last_stop(const struct debugger *debugger);

/* As in `struct stop`, for any thread. */
unsigned debugger_unentered_inlines(const struct debugger *debugger, const struct thread *thread);

/* Whether the last stop, or the end of the process, was a crash. */
bool debugger_crashed(const struct debugger *debugger);

/* Loading releases a live process first, and attaching refuses if there is one. `program` is
 * searched for in PATH if it is not a file; with a process or a core it may be NULL. */
struct error *debugger_load(struct debugger *debugger, const char *program);
struct error *debugger_attach(struct debugger *debugger, const char *program, pid_t pid);
struct error *debugger_load_core(struct debugger *debugger, const char *program, const char *core);

/* The arguments, redirections, environment and folder for the next debugger_run(). */
struct launch *debugger_launch(struct debugger *debugger);

/* In place of a signal to deliver: the one that caused the stop, if any, unless it is withheld. */
enum { SIGNAL_CAUGHT = -1 };

/* These return at once, and debugger_poll() must then be called until the run has ended.
 * `signal` is delivered to the current thread unless it is 0. */
struct error *debugger_run(struct debugger *debugger);
struct error *debugger_continue(struct debugger *debugger, int signal);

/* Acts on one event of the target or of the loop, and waits up to `timeout_ms` (-1: any time) for
 * one. Returns true if that ended the run: debugger_last_stop() says how. Not for callbacks. */
bool debugger_poll(struct debugger *debugger, int timeout_ms);

/* Makes the run end soon, as Ctrl-C does. */
void debugger_interrupt(struct debugger *debugger);

/* For an action: drops the signal that is on its way to the current thread. */
void debugger_cancel_signal(struct debugger *debugger);

/* These three act on every process. */
struct error *debugger_kill(struct debugger *debugger);
struct error *debugger_detach(struct debugger *debugger);

/* Kills a launched process, or detaches from an attached one. Does nothing without either. */
void debugger_release(struct debugger *debugger);

/* Whether `signal` stops the process; if not, it is passed on. */
bool debugger_catches(const struct debugger *debugger, int signal);
void debugger_set_catch(struct debugger *debugger, int signal, bool catches);

/* A signal that is withheld is dropped if it is not caught, and is left out by SIGNAL_CAUGHT and by
 * a detach. At first those are SIGINT and SIGTRAP. */
bool debugger_withholds(const struct debugger *debugger, int signal);
void debugger_set_withhold(struct debugger *debugger, int signal, bool withholds);

/* The program's signal that a resumption with no signal would drop, or 0. */
int debugger_signal_to_drop(const struct debugger *debugger);

/* How many threads have a stop that the user has not seen yet. */
size_t debugger_waiting_threads(const struct debugger *debugger);

/* For callbacks, those of the loop included: stops every thread. They run on when the
 * callback returns. A thread can turn out to have ended, so look threads up afterwards. */
void debugger_hold(struct debugger *debugger);

/* A queued cause. Its thread stays stopped until the user or an action has seen the cause. */
struct pending_stop {
    struct thread *thread;
    enum stop_reason reason;
    struct stop_cause cause;
    bool is_action; /* the `acting` observers get the cause, and the target then runs on */
    siginfo_t signal;
    unsigned unentered_inlines;
};

/* For callbacks. Stops the thread if it is running, and copies `pending`. */
void debugger_queue_stop(struct debugger *debugger, const struct pending_stop *pending);

/* For callbacks: gives the user control once the callback returns, with `thread` current.
 * `cause` may be NULL for a CAUSE_REQUEST. */
void debugger_request_stop(struct debugger *debugger, struct thread *thread,
                           const struct stop_cause *cause);

/* Forgets the queued stops of a handler that is being deleted. */
void debugger_drop_stops(struct debugger *debugger, int handler);

/* The debugger takes SIGINT, and the signals that would end it, through its loop. While it is idle,
 * this looks for them, and returns whether there has been a SIGINT since the last call. */
bool debugger_take_interrupt(struct debugger *debugger);

/* For an action that takes long: whether the user has interrupted. The interrupt is not taken, so
 * the target stops when the action ends. */
bool debugger_has_interrupt(struct debugger *debugger);

/* The signal that told the debugger to terminate, or 0. The caller should then quit. */
int debugger_termination_signal(const struct debugger *debugger);
