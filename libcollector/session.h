/* A process's part in one experiment. Each thread that writes to it holds a reference, so a session
 * can outlive its closing. */
#ifndef LIBCOLLECTOR_SESSION_H
#define LIBCOLLECTOR_SESSION_H

#include "common/format/events.h"
#include "libcollector/slots.h"

struct session {
    struct events_header *events;
    uint32_t process; /* this process's number in the experiment */
    uint32_t references;
    bool is_enrolling; /* it started late, and a thread's CPU time so far is not its concern */
    struct slots slots;
};

/* Joins the experiment in `descriptor`, leaving any other. Returns 0 or an errno value. */
int session_open(const char *events_path, int descriptor, bool is_late);

bool session_is_open(void);

/* Whether it is open, and for descendants too. */
bool session_is_following(void);

/* These need the guard. */
void session_continue_in_child(void);
void session_close(void);
void session_release(struct session *session);

#endif
