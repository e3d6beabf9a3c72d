/* The machine code of the functions in a profile, for listings and for advice. */
#pragma once

#include "analyzer/model/stacks.h"
#include "common/symbols/addresses.h"
#include "common/symbols/disassemble.h"

/* The frames of each function, as lists. Frame 0 belongs to <Total>, so it ends a list. */
struct frame_index {
    const struct stacks *stacks;
    uint32_t *first; /* by function */
    uint32_t *next;  /* by frame */
};

/* Covers the frames that exist now. */
void frame_index_init(struct frame_index *index, const struct stacks *stacks);
void frame_index_deinit(struct frame_index *index);

struct listed_instruction {
    struct instruction instruction;
    struct symbols_frame innermost;
    const char *own_file; /* in the listed function: for inlined code, the call; or NULL */
    int own_line;
};

/* Instructions in order of address. Zeroed is empty. */
struct machine_code {
    struct symbols *symbols;
    ARRAY(struct listed_instruction) instructions;
    uint64_t entry; /* of a copy that is not inlined, or 0; a `.cold` part may lie before it */
};

/* Initialises `code` with each copy of the function that is in some stack, inlined or not. It is
 * empty if there is no file to read. */
void machine_code_of_function(struct machine_code *code, const struct frame_index *index,
                              uint32_t function);
/* The same with every copy of the function called `name` in a file. */
void machine_code_of_name(struct machine_code *code, struct symbols *symbols, const char *name);
void machine_code_deinit(struct machine_code *code);

#define AUTO_MACHINE_CODE CLEANUP(machine_code_deinit)

/* The instruction that holds `address`, or NULL. */
const struct listed_instruction *machine_code_find(const struct machine_code *code,
                                                   uint64_t address);

/* The index of the instruction at the entry, or else 0. */
size_t machine_code_start(const struct machine_code *code);

/* The instruction's text, and as a comment what it calls or refers to. */
ALLOCATOR char *machine_code_text(const struct machine_code *code,
                                  const struct instruction *instruction);
