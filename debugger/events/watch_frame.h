/* The call whose variables a watched expression names. */
#pragma once

#include "debugger/control/debugger.h"
#include "debugger/values/expression.h"

struct watch_frame {
    struct debugger *debugger;
    /* The frame as it was when the watch was made, in which the names keep their meaning. */
    struct stack *stack;
    const struct frame *frame; /* NULL if there is none, or its thread has ended */
    Dwarf_Die block;           /* the inner block of a variable; else zeroed */
    bool has_moving_variable;  /* one is in a register, or moves with the pc */
    bool has_register;         /* the expression names a register */
    bool is_stepping;
    struct return_watch *callee;
    struct breakpoint *catcher;
};

/* `frame` may be NULL. */
void watch_frame_init(struct watch_frame *watched, struct debugger *debugger,
                      const struct frame *frame, const struct expression *expression);
void watch_frame_deinit(struct watch_frame *watched);

/* Whether the value can change with no write to memory. */
static inline bool watch_frame_needs_steps(const struct watch_frame *watched)
{
    return watched->frame && (watched->has_moving_variable || watched->has_register);
}

/* Starts or ends the reports of each instruction that the call itself runs. */
void watch_frame_set_stepping(struct watch_frame *watched, bool steps);

/* The frame in which to evaluate now, or NULL. The caller destroys `*stack`, which may be NULL.
 * If the thread has entered another function, it is let run until that returns. */
const struct frame *watch_frame_now(struct watch_frame *watched, struct stack **stack);

/* For a thread that has just written: whether it has left the block of a variable. */
bool watch_frame_has_left_block(struct watch_frame *watched, struct thread *thread);
