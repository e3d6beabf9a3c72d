/* The sizes and types that frames and values take from x86-64. */
#pragma once

#include "debugger/arch/x86_64/registers.h"

/* Unwinding recovers this many registers, the first of `enum register_number`. */
enum { FRAME_REGISTER_COUNT = REGISTER_RIP + 1 };

/* One bit for each of those registers. */
typedef uint32_t frame_register_set;

/* IEEE binary128. On this machine `long double` has the x87's format instead. */
typedef __float128 machine_quad;

/* DWARF's numbers for registers that unwinding does not recover. */
enum {
    DWARF_XMM0 = 17,
    DWARF_ST0 = 33,
    DWARF_ST7 = 40,
    DWARF_EFLAGS = 49,
    DWARF_MXCSR = 64,
};
