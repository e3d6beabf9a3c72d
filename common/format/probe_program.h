/* An expression as a small program for a stack of 64-bit words, which a probe can run inside the
 * target. It ends with its result as the only word on the stack. A program *gives up* where the
 * expression would be an error, or where only the debugger can tell its value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PROBE_PROGRAM_DEPTH = 16 };

enum probe_operation {
    STEP_CONSTANT,       /* pushes `number` */
    STEP_ADDRESS,        /* pushes `number` plus the load bias of the probe's file */
    STEP_REGISTER,       /* pushes the low word of the register with DWARF's `number` */
    STEP_THREAD_POINTER, /* pushes it */
    STEP_COPY,           /* pushes the word that lies `number` below the top */
    STEP_DROP,
    STEP_SWAP,
    STEP_JUMP,         /* to the step with index `number` */
    STEP_JUMP_IF_ZERO, /* pops a word */
    STEP_GIVE_UP_IF,   /* pops a word */

    /* These replace the top word. */
    STEP_LOAD,      /* 1, 2, 4 or 8 bytes, as `number` says, with no sign; gives up on a fault */
    STEP_EXTEND,    /* its low `number` bits */
    STEP_WIDEN,     /* a float to a double */
    STEP_ROUND,     /* a double to the nearest that a float can hold */
    STEP_TO_REAL,   /* a signed integer to a double */
    STEP_FROM_REAL, /* a double to a signed integer; gives up if it does not fit */

    /* These pop the right operand and replace the left. A division of integers gives up if the
     * right one is 0 or -1, and a shift if it is not below 64. A comparison of reals gives up if
     * either is a NaN. */
    STEP_ADD,
    STEP_SUBTRACT,
    STEP_MULTIPLY,
    STEP_DIVIDE,
    STEP_REMAINDER,
    STEP_AND,
    STEP_OR,
    STEP_XOR,
    STEP_SHIFT_LEFT,
    STEP_SHIFT_RIGHT,
    STEP_EQUAL,
    STEP_UNEQUAL,
    STEP_LESS,
    STEP_AT_MOST,
    STEP_GREATER,
    STEP_AT_LEAST,
};

struct probe_step {
    int64_t number;
    uint8_t operation; /* enum probe_operation */
    uint8_t depth;     /* of the stack before this step */
    bool is_signed;
    bool is_real;     /* the operands are doubles */
    bool may_be_wild; /* for a load: the address comes from the program's data */
};
