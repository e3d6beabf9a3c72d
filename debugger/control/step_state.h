/* A step in progress: step.c moves the thread, and step_decide.c says when it has arrived. */
#pragma once

#include "common/symbols/disassemble.h"
#include "debugger/control/line_exits.h"
#include "debugger/control/nonlocal_exit.h"
#include "debugger/control/step.h"
#include "debugger/control/step_position.h"

enum step_phase {
    PHASE_INSTRUCTION,
    PHASE_LINE,
    PHASE_STUBS,    /* a call has been made, and is on its way through the PLT */
    PHASE_PROLOGUE, /* of the function that is being entered */
    PHASE_RETURN,   /* running until a frame has returned */
    PHASE_INLINED,  /* leaving an inlined call */
};

/* A point that the thread runs to. Passing it in a deeper frame does not count. */
struct step_goal {
    uint64_t address, stack_pointer;
    bool leaves_frame;
    bool awaits_signal_handler; /* a signal handler is running, and the thread has made no progress
                                 */
};

struct step {
    struct debugger *debugger;
    struct thread *thread;
    struct step_request request;
    bool is_automatic; /* it serves line events, and stops nowhere by itself */
    enum step_phase phase;
    bool has_moved; /* until it has, any trap is left over from an earlier step */
    enum instruction_kind last_instruction;

    struct step_position frame; /* the calls that the step is in */
    const char *file;
    int line;
    struct symbols_range range; /* of addresses in the process that need no second look */

    struct step_goal goal;        /* with no address, the thread is single-stepped */
    struct step_goal call_return; /* for PHASE_STUBS */
    uint64_t landing;             /* where a longjmp or an exception is about to arrive */
    uint64_t returned_from;
    struct nonlocal_exits nonlocal_exits;
    struct line_exits line_exits; /* in place of `goal`, while a loop within the line runs */
    unsigned single_steps;
};

static inline uint64_t step_pc(const struct step *step)
{
    return thread_register(step->thread, REGISTER_PC);
}

/* step.c */

/* With no address in `goal`, goes back to single steps. */
void step_run_to(struct step *step, struct step_goal goal);
bool step_leave_sourceless_code(struct step *step, bool takes_any_caller);

/* Queues the stop, or begins the next step of several. It may free `step`. */
void step_finish(struct step *step, unsigned unentered);

/* step_decide.c */

/* Makes the calls at `position`, less the innermost `unentered`, those that the step is in. */
void step_enter_frame(struct step *step, const struct step_position *position, size_t unentered);
void step_enter_row(struct step *step, const struct step_position *position);

/* For a thread that has just made a call, and one that has moved in any other way. */
void step_follow_call(struct step *step, bool is_tail_call);
void step_check_position(struct step *step, bool frame_is_new);

/* Fits `struct line_exits_plan`. */
bool step_is_within_line(void *data, uint64_t address);
