/* The slow path: applies a whole row of rules, expressions included, to every register. */
#pragma once

#include "common/unwind/row.h"

/* What the rules of one frame may look at. */
struct unwind_frame {
    struct unwind_cursor *cursor; /* for its stack */
    const struct unwind_memory *tables;
    const struct unwind_registers *registers;
};

/* Reads a word of the cursor's stack, or of the next one that its space offers. */
__attribute__((no_sanitize("address"))) static inline bool
unwind_read_stack(struct unwind_cursor *cursor, uint64_t address, uint64_t *value)
{
    typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));
    if (UNLIKELY(!unwind_memory_holds(&cursor->stack, address, sizeof *value))) {
        const struct unwind_space *space = cursor->space;
        struct unwind_memory other;
        if (!space->find_stack || !space->find_stack(space->context, address, &other) ||
            !unwind_memory_holds(&other, address, sizeof *value))
            return false;
        cursor->stack = other;
    }
    *value = *(const unaligned_word *)(cursor->stack.data + (address - cursor->stack.address));
    return true;
}

/*
 * Reads a register that a frame with stack pointer `sp` saved at `address`. Tables go on naming a
 * slot after an epilogue has popped it, and a copied stack starts at `sp`; the register then holds
 * the value already, so `value` is left alone.
 */
static inline bool unwind_read_saved(struct unwind_cursor *cursor, uint64_t sp, uint64_t address,
                                     uint64_t *value)
{
    bool popped = sp - address - 1 < UNWIND_RED_ZONE &&
                  !unwind_memory_holds(&cursor->stack, address, sizeof *value);
    return popped || unwind_read_stack(cursor, address, value);
}

static inline bool unwind_get_register(const struct unwind_registers *registers, uint64_t number,
                                       uint64_t *value)
{
    if (number >= UNWIND_REGISTER_COUNT || !(registers->known & UNWIND_BIT(number)))
        return false;
    *value = registers->values[number];
    return true;
}

/*
 * Evaluates the expression at `offset` in the frame's tables, with `*cfa` pushed first unless it
 * is NULL. Returns UNWIND_STEPPED on success.
 */
enum unwind_status unwind_evaluate(const struct unwind_frame *frame, uint64_t offset,
                                   const uint64_t *cfa, uint64_t *result);

/* Computes the caller's registers. Those that cannot be recovered are marked unknown. */
enum unwind_status unwind_apply_row(const struct unwind_frame *frame, const struct unwind_row *row,
                                    struct unwind_registers *caller);
