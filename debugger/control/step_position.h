/* Where an address is in the source, as far as stepping cares. */
#pragma once

#include "common/symbols/addresses.h"
#include "common/symbols/thunks.h"
#include "debugger/process/process.h"

struct step_position {
    struct module *module;
    uint64_t address; /* in the module's file */
    bool has_source;  /* the code has source that can be shown, and is not hidden */
    enum thunk_kind thunk;
    struct symbols_line row;
    size_t depth; /* of `frames`; 0 without a readable module */
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
};

void step_position_find(struct process *process, uint64_t address, struct step_position *result);

/* The frame at `level`, counted from the outermost, which is the function that holds the inlined
 * calls. */
static inline const struct symbols_frame *step_position_frame(const struct step_position *position,
                                                              size_t level)
{
    return &position->frames[position->depth - 1 - level];
}

/* Whether the position is in the dynamic loader, through which lazy binding leads. */
bool step_position_is_in_loader(const struct step_position *position);

/* The number of outer frames that two positions share. */
size_t step_position_common_depth(const struct step_position *one,
                                  const struct step_position *other);

/* How many of the innermost inlined calls begin, or begin again, at this very address. */
unsigned step_position_starting_inlines(const struct step_position *position);
