/* Stepping the current thread. The other threads run meanwhile. */
#ifndef DEBUGGER_EVENTS_STEP_H
#define DEBUGGER_EVENTS_STEP_H

#include "debugger/control/debugger.h"
#include "debugger/values/frame.h"

enum step_kind {
    STEP_INTO,
    STEP_OVER,
    STEP_UP,
    STEP_INSTRUCTION,
    STEP_OVER_INSTRUCTION,
};

struct step_request {
    enum step_kind kind;
    uint64_t count;
    int signal;           /* as for debugger_continue() */
    size_t frame;         /* the one to step in or to leave, 0 being the innermost */
    const char *function; /* for STEP_INTO: NULL, or the only one to enter */
};

/* Returns as debugger_continue() does. Any other stop ends the step. */
struct error *step_run(struct debugger *debugger, const struct step_request *request);

#endif
