/*
 * Machine instructions as text, spelled as the GNU tools do, and what kind of thing each does.
 * The functions called instruction_* are defined in the machine's folder of common/arch/.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { INSTRUCTION_MAX_SIZE = 15 /* on any machine */, INSTRUCTION_TEXT_SIZE = 128 };

enum instruction_kind {
    INSTRUCTION_OTHER,
    INSTRUCTION_CALL,
    INSTRUCTION_RETURN,
    INSTRUCTION_JUMP,
    INSTRUCTION_BRANCH, /* A conditional jump. */
    INSTRUCTION_FRAME,  /* Builds or takes down a frame: push, pop, leave, a stack adjustment. */
    INSTRUCTION_DIVIDE,
    INSTRUCTION_PADDING,
    INSTRUCTION_FILL, /* Does the work of memset by itself. */
    INSTRUCTION_COPY, /* The same for memcpy. */
};

struct instruction {
    uint64_t address;
    size_t size;
    enum instruction_kind kind;
    uint64_t target;    /* Of a direct call or jump, or 0. */
    uint64_t reference; /* The address of a memory operand that is relative to the PC, or 0. */
    char text[INSTRUCTION_TEXT_SIZE];
};

/*
 * Decodes the instruction in `bytes`, which are at `address`. If they hold none it returns false,
 * with a `result` of one byte that reads "(bad)".
 */
bool instruction_decode(const uint8_t *bytes, size_t available, uint64_t address,
                        struct instruction *result);

/* Only the size, which is much quicker; 0 if `bytes` hold no instruction. */
size_t instruction_size(const uint8_t *bytes, size_t available);

struct symbols;

/* The same for the instruction at `address` in a file. With no bytes there, `result` is not set. */
bool symbols_decode(const struct symbols *symbols, uint64_t address, struct instruction *result);

/* Declares `each` as every instruction of a `struct symbols_range`, until one cannot be decoded. */
#define FOREACH_INSTRUCTION(each, symbols, range)                                                  \
    for (struct instruction each = {.address = (range).start};                                     \
         (each).address + (each).size < (range).end &&                                             \
         symbols_decode(symbols, (each).address + (each).size, &(each));)

/* The size of the code at the start of `bytes` that sets up a frame pointer; 0 if there is none. */
size_t instruction_frame_setup_size(const uint8_t *bytes, size_t available);

/* The size of each stub of a PLT section that starts with `bytes`. */
size_t instruction_stub_size(const uint8_t *bytes, size_t available);

/* Whether that type of relocation takes its target from the addend, and not from a symbol. */
bool instruction_slot_is_relative(uint64_t relocation_type);
