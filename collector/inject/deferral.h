/* Waits, while the target runs, for a moment at which injection is worth another try: when a thread
 * returns from the hazard that it was stopped in, and every few milliseconds. */
#pragma once

#include "debugger/control/return_watch.h"

enum { DEFERRAL_WATCH_LIMIT = 8, DEFERRAL_TIMEOUT_S = 5 };

struct deferral {
    struct debugger *debugger;
    /* Called with every thread stopped. It may end the deferral. */
    void (*retry)(void *context);
    void *context;

    struct loop_source *timer;
    uint64_t waited_ns, since_ns;
    struct deferral_watch {
        struct deferral *deferral;
        struct return_watch *watch;
    } watches[DEFERRAL_WATCH_LIMIT];
};

/* The target, now stopped, is about to run. */
void deferral_arm(struct deferral *deferral);

/* The target has stopped, or the wait is over. Does nothing if it is not armed. */
void deferral_disarm(struct deferral *deferral);

/* Whether the target has run for DEFERRAL_TIMEOUT_S in all. */
bool deferral_is_overdue(const struct deferral *deferral);

/* The only thread to try at a stop, or NULL for any. A thread that the user has stopped on purpose
 * must stay where it is, and it would have to run if another thread made the calls and needed one
 * of its locks. */
struct thread *deferral_thread_to_keep(struct debugger *debugger);
