/* Shows the stacks of a Python program with one kind of frame or the other: `frames`. */
#pragma once

#include "analyzer/model/selection.h"
#include "analyzer/model/stack_builder.h"

/* Zeroed, with `frames` set, is ready. */
struct frame_choice {
    enum selection_frames frames;
    ARRAY(struct chosen_stack {
        uint32_t shown;
        bool has_python; /* frame, at any depth */
    }) stacks;
};

void frame_choice_deinit(struct frame_choice *choice);

/* The stack that is shown for `stack`. */
uint32_t frame_choice_apply(struct frame_choice *choice, struct stack_builder *builder,
                            uint32_t stack);
