/* Starting and resuming the target. Each call that lets it run returns at once; the stop that
 * follows arrives through session_poll(), as a SESSION_EVENT_STOPPED. */
#pragma once

#include "common/os/launch.h"
#include "debugger/control/step.h"
#include "engine/session.h"

/* How the next run starts: arguments, redirections, environment and folder. It is plain data,
 * which the caller may change. */
struct launch *session_launch(struct session *session);

/* `arguments` ends with NULL. Everything is copied. */
void session_set_arguments(struct session *session, char *const *arguments,
                           const struct redirection *redirections, size_t redirection_count);

/* Checks and sets the folder of the next run. NULL stands for the debugger's own folder. */
MUST_USE struct error *session_set_directory(struct session *session, const char *folder);

enum fork_choice { FORK_AS_SET, FORK_PARENT, FORK_CHILD, FORK_BOTH };

/* Which side of a fork the session debugs: by default the parent. FORK_BOTH also takes the
 * descendants that an attached process has already. */
void session_follow_forks(struct session *session, enum fork_choice follow);

/* Starts the program, after ending any current process. */
MUST_USE struct error *session_run(struct session *session);

/* `signal` is delivered to the current thread unless it is 0. `follow` holds until the next stop.
 */
MUST_USE struct error *session_continue(struct session *session, int signal,
                                        enum fork_choice follow);

/* Steps the current thread. The session chooses `request.frame`: the current one for STEP_UP, and
 * otherwise the one that the last stop made current. */
MUST_USE struct error *session_step(struct session *session, struct step_request request);

/* Makes a running target stop soon, with STOP_INTERRUPTED. */
void session_interrupt(struct session *session);

/* Keeps a running target still until the next session_poll(), for a change that needs that. It is
 * no stop: the state stays SESSION_RUNNING, and a step goes on afterwards. */
void session_hold(struct session *session);

/* The source file of the current thread's innermost function, or why the thread cannot be moved. */
MUST_USE struct error *session_jump_file(struct session *session, const char **file);

/* Moves the current thread to a line of its innermost function. `file` may be NULL for the
 * function's own. */
MUST_USE struct error *session_jump(struct session *session, const char *file, int line);

/* During an action: makes the target stop once the action is over, with `thread` current. */
void session_stop_after_action(struct session *session, int thread);

/* During an action on a signal: keeps the signal from the target. */
MUST_USE struct error *session_cancel_signal(struct session *session);

/* Whether `signal` stops the target; if not, it is passed on. */
bool session_catches(const struct session *session, int signal);
void session_set_catch(struct session *session, int signal, bool catches);
