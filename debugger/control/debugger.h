/* The debugger: one program, its process, and the control of its execution.
 *
 * All threads are stopped whenever the user has control. Inside a callback only the thread
 * that it names is known to be stopped; debugger_hold() stops the rest. */
#ifndef DEBUGGER_CONTROL_DEBUGGER_H
#define DEBUGGER_CONTROL_DEBUGGER_H

#include <signal.h>
#include <stdbool.h>

#include "common/error.h"
#include "common/os/loop.h"
#include "debugger/process/process.h"

struct debugger;
struct handler;

enum stop_reason {
    STOP_NONE,        /* nothing has run yet */
    STOP_HANDLER,     /* a `stop` handler fired, or debugger_request_stop() was called */
    STOP_STEP,        /* a step is complete */
    STOP_SIGNAL,      /* a caught signal; also the state of a core file */
    STOP_INTERRUPTED, /* the debugger itself got SIGINT, or was told to terminate */
    STOP_ATTACHED,
    STOP_DETACHED,
    STOP_EXITED, /* the process is gone, with `exit_code` */
    STOP_KILLED, /* the process is gone, by `signal` */
};

/* Why the user last got control. */
struct stop {
    enum stop_reason reason;
    const struct thread *thread; /* that caused it; only to compare with */
    siginfo_t signal;
    int exit_code;
    char *message; /* lines from the events that fired, or NULL */
    /* After a step out of a function: an address inside it, for the type of its result. */
    uint64_t returned_from;
    /* The number of innermost frames that are inlined calls about to begin at the pc. The
     * current thread counts as being at their call site, so a stack leaves them out. */
    unsigned hidden_inline_frames;
};

struct error *debugger_create(struct debugger **result);

/* Ends as debugger_release() does, and destroys the handlers. */
void debugger_destroy(struct debugger *debugger);

struct loop *debugger_loop(const struct debugger *debugger);

/* Hides the libraries whose names start with `prefix`, which is not copied: they are a tool's and
 * not the program's. Names are not looked up in them, steps do not enter them, and the calls that
 * they make for their own ends hit no breakpoint. `replaced` is a list of fnmatch() patterns that
 * ends with NULL, for the functions whose work they may do without calling the original. */
void debugger_hide_libraries(struct debugger *debugger, const char *prefix,
                             const char *const *replaced);

/* The absolute path of the program, or NULL before one is loaded. */
const char *debugger_program(const struct debugger *debugger);

/* NULL only before a program is loaded. Do not keep it, or its threads, across a resumption. */
struct process *debugger_process(const struct debugger *debugger);
bool debugger_is_live(const struct debugger *debugger);

/* The current thread: that of the last event, unless another was selected. NULL if none. */
struct thread *debugger_thread(const struct debugger *debugger);
void debugger_select_thread(struct debugger *debugger, struct thread *thread);

const struct stop *debugger_last_stop(const struct debugger *debugger);

/* Whether the last stop, or the end of the process, was a crash. */
bool debugger_crashed(const struct debugger *debugger);

/* Each of these first releases the process that there is. `program` is searched for in PATH
 * if it is not a file; with a process or a core it may be NULL. */
struct error *debugger_load(struct debugger *debugger, const char *program);
struct error *debugger_attach(struct debugger *debugger, const char *program, pid_t pid);
struct error *debugger_load_core(struct debugger *debugger, const char *program, const char *core);

/* The arguments, redirections, environment and folder for the next debugger_run(). */
struct launch *debugger_launch(struct debugger *debugger);

/* These return when the process has stopped or ended: see debugger_last_stop().
 * `signal` is delivered to the current thread unless it is 0. */
struct error *debugger_run(struct debugger *debugger);
struct error *debugger_continue(struct debugger *debugger, int signal);

/* Whether the debugger leaves the parent for the child at a fork. It stays, by default. */
void debugger_follow_child(struct debugger *debugger, bool follows);

/* Whether the process is being run, so that the caller is inside a callback. */
bool debugger_is_running(const struct debugger *debugger);

/* For the body of a `when`: drops the signal that is on its way to the current thread. */
void debugger_cancel_signal(struct debugger *debugger);

struct error *debugger_kill(struct debugger *debugger);
struct error *debugger_detach(struct debugger *debugger);

/* Kills a launched process, or detaches from an attached one. Does nothing without either. */
void debugger_release(struct debugger *debugger);

/* Whether `signal` stops the process; if not, it is passed on. */
bool debugger_catches(const struct debugger *debugger, int signal);
void debugger_set_catch(struct debugger *debugger, int signal, bool catches);

/* For callbacks, those of the loop included: stops every thread. They run on when the
 * callback returns. A thread can turn out to have ended, so look threads up afterwards. */
void debugger_hold(struct debugger *debugger);

/* For callbacks: gives the user control once the callback returns, with `thread` current.
 * `message` is copied, and may be NULL. */
void debugger_request_stop(struct debugger *debugger, struct thread *thread, const char *message);

enum debugger_input { DEBUGGER_INPUT_READY, DEBUGGER_INPUT_INTERRUPTED, DEBUGGER_INPUT_TERMINATED };

/* Runs the loop until `descriptor` is readable. The debugger takes SIGINT, and the signals that
 * would end it, through the loop, so a prompt must wait here. */
enum debugger_input debugger_wait_for_input(struct debugger *debugger, int descriptor);

/* For work that does not run the loop: looks for those signals, and returns whether there has been
 * a SIGINT that was not for the running process. */
bool debugger_take_interrupt(struct debugger *debugger);

/* The signal that told the debugger to terminate, or 0. The caller should then quit. */
int debugger_termination_signal(const struct debugger *debugger);

#endif
