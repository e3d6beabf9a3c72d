/* The registers that a perf sample or /proc gives for unwinding. */
#pragma once

#include "common/arch/arch.h"
#include "common/cursor.h"

#include <asm/perf_regs.h>

/* For sample_regs_user: rax to rip, and r8 to r15. */
#define KERNEL_SAMPLED_REGISTERS                                                                   \
    (((UINT64_C(1) << (PERF_REG_X86_IP + 1)) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8)

/* Addresses from here up are the kernel's. */
#define KERNEL_LOWEST_ADDRESS UINT64_C(0xff00000000000000)

/* The register that holds a system call's argument number `index`, from 0. */
static inline unsigned arch_call_register(size_t index)
{
    static const uint8_t order[] = {UNWIND_RDI,    UNWIND_RSI, UNWIND_RDX,
                                    UNWIND_R8 + 2, UNWIND_R8,  UNWIND_R8 + 1};
    return order[index];
}

static inline void kernel_read_sampled_registers(struct cursor *in,
                                                 struct unwind_registers *registers)
{
    static const uint8_t first[] = {UNWIND_RAX, UNWIND_RBX, UNWIND_RCX, UNWIND_RDX, UNWIND_RSI,
                                    UNWIND_RDI, UNWIND_FP,  UNWIND_SP,  UNWIND_PC};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        registers->values[first[i]] = cursor_fixed(in, 8);
    for (size_t number = UNWIND_R8; number < UNWIND_PC; number++)
        registers->values[number] = cursor_fixed(in, 8);
    registers->known = UNWIND_ALL_REGISTERS;
}
