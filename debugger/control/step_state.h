/* A step in progress: step.c moves the thread, and step_decide.c says when it has arrived. */
#pragma once

#include "common/symbols/disassemble.h"
#include "common/table.h"
#include "debugger/control/nonlocal_exit.h"
#include "debugger/control/step.h"
#include "debugger/control/step_position.h"

enum step_phase {
    PHASE_INSTRUCTION,
    PHASE_LINE,
    PHASE_STUBS,    /* a call has been made, and is on its way through the PLT or a retpoline */
    PHASE_PROLOGUE, /* of the function that is being entered */
    PHASE_RETURN,   /* running until a frame has returned */
    PHASE_INLINED,  /* leaving an inlined call */
};

/* A point that the thread runs to. Passing it in a deeper frame does not count. */
struct step_goal {
    uint64_t address, stack_pointer;
    bool leaves_frame;
    bool awaits_signal_handler; /* the goal is the pc at which a signal was delivered */
};

struct step {
    struct debugger *debugger;
    struct thread *thread;
    struct step_request request;
    bool is_automatic; /* it serves line events, and stops nowhere by itself */
    enum step_phase phase;
    bool has_moved; /* a trap before the first move is left over from an earlier step */
    enum instruction_kind last_instruction;

    struct step_position frame; /* the calls that the step is in */
    const char *file;
    int line;
    struct symbols_range range; /* while the pc is in this range, the step goes on unchecked */

    struct step_goal goal;        /* with no address, the thread is single-stepped */
    struct step_goal call_return; /* for PHASE_STUBS */
    uint64_t landing;             /* where a longjmp or an exception is about to arrive */
    uint64_t returned_from;
    struct nonlocal_exits nonlocal_exits;
    ARRAY(uint64_t) line_exits; /* sites in place of `goal`, while a loop within the line runs */
    uint64_t line_cfa;          /* of the frame that those sites are for */
    unsigned single_steps;
    struct {
        unsigned rounds;     /* how often line_exits_plant() has been called */
        uint64_t step_count; /* `request.count` during those calls */
    } loop;

    const struct symbols_function *home; /* where the step began, which it never skips */
    struct symbols_range behind;         /* for `goes_forward`: code that counts as the line's */
    uint64_t wanted_call;                /* for `enters_last_call`: that instruction, or 0 */
    bool has_returned;                   /* from the function in which the step began */
    bool is_in_skipped;                  /* the thread is in an inlined call that is skipped */
    bool is_in_thunk;                    /* for PHASE_STUBS: a call here is only a jump */
    struct {
        struct table seen; /* the instructions that have been explored */
        bool is_probing;   /* the thread is single-stepped, though it has a goal */
    } wrappers;

    uint64_t goroutine, stack_top; /* 0 outside Go */
    uint64_t waiting_since_ns;     /* when the step began to keep other threads waiting */
    bool has_stopped_holding, has_stopped_deferring;
};

static inline uint64_t step_pc(const struct step *step)
{
    return thread_register(step->thread, REGISTER_PC);
}

/* A loop may keep coming back to the debugger without ending the step. After so many rounds the
 * step gives up some precision for speed. */
enum loop_rounds {
    /* Indirect jumps and calls get no sites. */
    ROUNDS_BEFORE_UNWATCHED = 50,
    /* Leaving the line ends the step, even in the middle of another. A damaged line table may start
     * no line on an instruction of the loop. */
    ROUNDS_BEFORE_GIVING_UP = 150,
};

static inline bool step_has_looped(const struct step *step, enum loop_rounds rounds)
{
    return step->loop.step_count == step->request.count && step->loop.rounds >= rounds;
}

/* step.c */

/* Returns false if there is no valid instruction at `address`. */
bool step_decode(const struct step *step, uint64_t address, struct instruction *result);

/* With no address in `goal`, goes back to single steps. */
void step_run_to(struct step *step, struct step_goal goal);
bool step_leave_sourceless_code(struct step *step, bool takes_any_caller);

/* Queues the stop, or begins the next step of several. It may free `step`. */
void step_finish(struct step *step, unsigned unentered);

/* step_decide.c */

/* Makes the calls at `position`, less the innermost `unentered`, those that the step is in. */
void step_enter_frame(struct step *step, const struct step_position *position, size_t unentered);
void step_enter_row(struct step *step, const struct step_position *position);

/* What the step does with the frame at `index`, 0 being the innermost. */
enum step_treatment step_treatment(const struct step *step, const struct step_position *position,
                                   size_t index);

/* Of the innermost `count` frames, the index of the outermost one that the step stops in, or -1. */
int step_find_entry(const struct step *step, const struct step_position *position, size_t count);

/* Whether `position` has source, and is not in wrappers alone. */
bool step_may_stop_in(const struct step *step, const struct step_position *position);

/* Ends the step in the function that the thread has come to, after its prologue. */
void step_enter_callee(struct step *step, const struct step_position *here);

/* The address of the last call on the current line that the step would enter, or 0. */
uint64_t step_find_last_call(const struct step *step, const struct step_position *here);

/* For a thread that has just made a call, and one that has moved in any other way. */
void step_follow_call(struct step *step, bool is_tail_call);
void step_check_position(struct step *step, bool frame_is_new);

/* Whether the step would go on, without a stop, if its thread came to `address`. */
bool step_is_within_line(const struct step *step, uint64_t address);

/* Whether `address` is in an inlined call that is skipped. */
bool step_skips_address(const struct step *step, uint64_t address);

/* step_wrappers.c */

/* Sets sites on the user's code that can be reached from `start` through wrappers alone. They stay
 * until step_wrappers_release(). */
void step_wrappers_explore(struct step *step, uint64_t start);
void step_wrappers_release(struct step *step);

/* Acts on such a site at the pc. Returns true if that ends the run to the goal; `step` may then
 * have been freed. */
bool step_wrappers_check(struct step *step);

/* After each instruction of a probe. Returns whether the destination has been reached. */
bool step_wrappers_probe(struct step *step);

/* step_threads.c */

void step_find_goroutine(struct step *step);

/* Whether an event of `thread` is the step's. If its goroutine has moved to that thread or to
 * another stack, the step moves too. */
bool step_claim_thread(struct step *step, struct thread *thread);

/* line_exits.c */

/* Follows the code from the thread's pc, and sets a site wherever it leaves the line, and on each
 * instruction whose destination is unknown, until ROUNDS_BEFORE_UNWATCHED. Returns false, having
 * set none, if that cannot be done or the thread is on such an instruction. */
bool line_exits_plant(struct step *step);
void line_exits_remove(struct step *step);

/* Whether the thread is at one of the sites, and not in a recursive call. */
bool line_exits_are_reached(const struct step *step);
