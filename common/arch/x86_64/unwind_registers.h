/* The registers that unwinding uses, numbered as in the x86-64 psABI's DWARF mapping. */
#ifndef COMMON_ARCH_X86_64_UNWIND_REGISTERS_H
#define COMMON_ARCH_X86_64_UNWIND_REGISTERS_H

#include <stdint.h>
#include <ucontext.h>

enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_FP,
    UNWIND_SP,
    UNWIND_R8, /* to r15, in order */
    UNWIND_PC = 16,
    UNWIND_REGISTER_COUNT,
};

enum {
    UNWIND_ALL_REGISTERS = (1 << UNWIND_REGISTER_COUNT) - 1,
    /* Bytes below the stack pointer that a function may use; a stack's bounds should cover them. */
    UNWIND_RED_ZONE = 128,
};

struct unwind_registers {
    uint64_t values[UNWIND_REGISTER_COUNT];
    uint32_t known; /* bit N is set if values[N] is valid; pc and sp always are */
};

/* Takes every register from the third argument of a signal handler. */
void unwind_registers_from_context(struct unwind_registers *registers, const ucontext_t *context);

#endif
