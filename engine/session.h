/* A debugging session with no terminal: one program, its process, the user's handlers and the
 * profiler. A front end calls the functions of engine/ and puts their results into words. Nothing
 * here prints, reads input, or waits for the target unless its name says so. */
#pragma once

#include "collector/recording/notifier.h"
#include "common/os/loop.h"
#include "debugger/control/stop.h"

#include <sys/types.h>

struct session;

enum session_event_kind {
    SESSION_EVENT_LAUNCHED,       /* `pid` has made its exec, and has run no instruction yet */
    SESSION_EVENT_ATTACHED,       /* to `pid`, also as the child of a fork */
    SESSION_EVENT_THREAD_CREATED, /* `thread` */
    SESSION_EVENT_EXITING,        /* the process is about to exit with `exit_code` */
    /* A `when` or `trace` handler has fired for `cause`. Every thread is stopped, and may be looked
     * at as after a stop. The target runs on when the listener returns. */
    SESSION_EVENT_ACTION,
    /* The target has stopped or ended, and `stop` says why. The listener may resume it. */
    SESSION_EVENT_STOPPED,
    SESSION_EVENT_NOTICE, /* `text` is a message for the user; no call has failed */

    /* These are about `process` and `pid`, a child of `parent`; see process_list.h. */
    SESSION_EVENT_PROCESS_FORKED,   /* it is debugged too, and has run no instruction yet */
    SESSION_EVENT_PROCESS_ATTACHED, /* the same for one that was running already */
    SESSION_EVENT_PROCESS_EXECUTED, /* it now runs the program `text` */
    SESSION_EVENT_PROCESS_LEFT,     /* it has ended or is detached from, as `stop` says */

    /* These are about `pid`, a child that runs free. */
    SESSION_EVENT_CHILD_LET_GO, /* at its fork */
    SESSION_EVENT_SPAWN_LET_GO, /* at its vfork, so it is about to run another program */
    SESSION_EVENT_CHILD_KILLED, /* its parent has learnt that it died of `signal` */

    SESSION_EVENT_THREAD_EXITED,   /* `thread`; also at a detach */
    SESSION_EVENT_MODULES_CHANGED, /* one is being loaded or unloaded; look after session_poll() */
};

/* An event is valid only until the listener returns. */
struct session_event {
    enum session_event_kind kind;
    pid_t pid;
    int process, parent; /* every event has the number of its process, or 0 if none is live */
    int thread, exit_code, signal;
    const struct stop_cause *cause;
    const struct stop *stop;
    enum notice_kind notice;
    const char *text;
};

struct session_options {
    const char *cache_folder; /* of archived programs; NULL for the default */
    void (*listener)(void *context, const struct session_event *event);
    void *context;
};

/* `options` is copied, but `cache_folder` must outlive the session. */
MUST_USE struct error *session_create(const struct session_options *options,
                                      struct session **result);

/* Kills a launched process or detaches from an attached one, and closes the open experiment. */
void session_destroy(struct session *session);

enum session_state {
    SESSION_EMPTY,   /* no program is loaded */
    SESSION_LOADED,  /* there is a program, and no process */
    SESSION_CORE,    /* the process is that of a core file */
    SESSION_STOPPED, /* the process is live, and every thread is stopped */
    SESSION_RUNNING, /* from a resumption until SESSION_EVENT_STOPPED */
    SESSION_ACTING,  /* inside the listener of SESSION_EVENT_ACTION */
};

enum session_state session_state(const struct session *session);

/* The absolute path of the program, or NULL. */
const char *session_program(const struct session *session);

/* An ERROR_STATE that says what to do, if no program is loaded. */
MUST_USE struct error *session_need_program(const struct session *session);

/* The ID of the live process, or 0 if there is none. */
pid_t session_pid(const struct session *session);

/* Why the target last stopped or ended, and whether that was a crash. */
const struct stop *session_last_stop(const struct session *session);
bool session_has_crashed(const struct session *session);

/* `program` is searched for in PATH if it is not a file; with a process or a core it may be NULL.
 * These three calls are complete when they return, and send no SESSION_EVENT_STOPPED. */
MUST_USE struct error *session_load(struct session *session, const char *program);
MUST_USE struct error *session_attach(struct session *session, const char *program, pid_t pid);
MUST_USE struct error *session_load_core(struct session *session, const char *program,
                                         const char *core);

/* For every process. If the target was running, the next session_poll() sends
 * SESSION_EVENT_STOPPED. */
MUST_USE struct error *session_kill(struct session *session);
MUST_USE struct error *session_detach(struct session *session);

/* The session's event loop, to which a front end may add descriptors and timers. Their callbacks
 * must not call the session; they note what is to be done after session_poll(). */
struct loop *session_loop(const struct session *session);

/* Acts on one event of the target or of the loop, and waits up to `timeout_ms` (-1: any time) for
 * one. A running target makes progress only while this is called. */
void session_poll(struct session *session, int timeout_ms);

/* Polls until the target is not running. */
void session_wait(struct session *session);

/* Polls until `descriptor` is readable, and returns true. Returns false for an interrupt, as below,
 * or a signal to terminate. */
bool session_wait_for_input(struct session *session, int descriptor);

/* The session takes SIGINT, and the signals that would end this program. SIGINT stops a running
 * target. Returns whether a SIGINT has come since the last call while the target was not running.
 */
bool session_take_interrupt(struct session *session);

/* Whether the user has interrupted the action that is running. It reads /proc, so ask seldom. */
bool session_action_is_interrupted(struct session *session);

/* The signal that has told this program to terminate, or 0. The front end should then quit. */
int session_termination_signal(const struct session *session);
