/* Stepping the current thread. What the others do meanwhile is in `struct step_options`. */
#pragma once

#include "debugger/control/debugger.h"
#include "debugger/control/step_options.h"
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
    int signal;            /* as for debugger_continue() */
    size_t frame;          /* the one to step in or to leave, 0 being the innermost */
    const char *function;  /* for STEP_INTO: NULL, or the only one to enter */
    bool enters_last_call; /* for STEP_INTO: of the line's calls, enter only the last */
    bool goes_forward;     /* for STEP_OVER: a jump back, as in a loop, does not end the step */
};

/* The caller may change them while no step is under way. */
struct step_options *step_options_of(struct debugger *debugger);

/* Returns as debugger_continue() does. Any other stop ends the step. */
struct error *step_begin(struct debugger *debugger, const struct step_request *request);

/* Steps a stopped thread from line to line, if no step is under way and an observer wants its
 * lines. */
void step_through_lines(struct debugger *debugger, struct thread *thread,
                        unsigned unentered_inlines);

/* The same for a thread that is at the start of a line, of which the observers are told first. */
void step_from_line(struct debugger *debugger, struct thread *thread, unsigned unentered_inlines);

/* How many of the inlined calls at `address` begin there. */
unsigned step_starting_inlines(struct process *process, uint64_t address);

/* The frame that the function holding `frame` will return to, past any hidden ones; or NULL. */
const struct frame *step_caller_of(const struct frame *frame);
