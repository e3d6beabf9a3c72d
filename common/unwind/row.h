/* Runs call-frame instructions (DWARF 5, section 6.4) to get the rules at one address. */
#pragma once

#include "common/unwind/tables.h"

enum unwind_location {
    UNWIND_SAME,
    UNWIND_UNDEFINED,
    UNWIND_AT_OFFSET,     /* saved at CFA + operand */
    UNWIND_IS_OFFSET,     /* equal to CFA + operand */
    UNWIND_IN_REGISTER,   /* the operand is a register */
    UNWIND_AT_EXPRESSION, /* the operand is the expression's offset in .eh_frame */
    UNWIND_IS_EXPRESSION,
};

enum { UNWIND_CFA_IS_EXPRESSION = UINT8_MAX };

/* Column UNWIND_RETURN is the return address. Kept small, since several sit on a signal stack. */
struct unwind_row {
    int32_t cfa_operand; /* an offset from cfa_register, or an expression's offset */
    int32_t operands[UNWIND_REGISTER_COUNT];
    uint8_t locations[UNWIND_REGISTER_COUNT]; /* enum unwind_location */
    uint8_t cfa_register;                     /* or UNWIND_CFA_IS_EXPRESSION */
    bool is_signal_frame;
};

/* False if the function's instructions are damaged or not understood. */
bool unwind_row_at(const struct unwind_function *function, uint64_t address,
                   struct unwind_row *row);
