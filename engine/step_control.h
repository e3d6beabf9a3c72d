/* What steps leave out, what signals do, and removing frames. */
#pragma once

#include "debugger/control/step_options.h"
#include "engine/frames.h"

/* The caller may set the flags, and enable or disable skips, while the target is not running. */
struct step_options *session_step_options(struct session *session);

/* As step_options_add_skip(). */
MUST_USE struct error *session_add_skip(struct session *session, const char *function,
                                        bool is_regular_expression, const char *file);
void session_delete_skip(struct session *session, int id);

/* How many threads have a stop that the next session_continue() will show. */
size_t session_waiting_threads(const struct session *session);

struct signal_policy {
    bool stops;
    bool prints; /* true if it stops */
    bool passes; /* if it does not stop, and with SIGNAL_CAUGHT, the target gets it */
};

struct signal_policy session_signal_policy(const struct session *session, int signal);
void session_set_signal_policy(struct session *session, int signal, struct signal_policy policy);

/* The signal that the target would lose if it were resumed with none, or 0. */
int session_signal_to_drop(const struct session *session);

/* Makes each `stop` handler that caused this stop ignore its next `count` events. Returns false if
 * there is none. */
bool session_ignore_next_hits(struct session *session, uint64_t count);

/* If the handler's place is in the current frame's function, makes recursive calls pass it. */
void session_confine_handler(struct session *session, int id);

/* Makes the current frame return now. `value` is an expression, or NULL. */
MUST_USE struct error *session_return(struct session *session, const char *value);

/* Removes `frame` and those further in, and moves its caller to the start of the call's line. */
MUST_USE struct error *session_pop(struct session *session, struct frame_handle frame);

/* If `frame` is a helper that the C library waits in for many calls, replaces it with the frame of
 * the call that the program made. */
void session_name_wait(struct session *session, struct frame_info *frame);

/* For the files of engine/: the same for a frame itself. Accepts NULL. */
const struct frame *frame_of_wait(const struct frame *frame);
