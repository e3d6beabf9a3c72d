/* The x86-64 definitions of what common/arch/arch.h describes. */
#pragma once

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>
#include <stdint.h>

#define ARCH_NAME "x86-64"
#define ARCH_LONG_NAME "64-bit x86"
#define ARCH_UNAME "x86_64"
#define ARCH_HAS_OLD_CALLS 1

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_RELOCATION_RELATIVE = R_X86_64_RELATIVE,
    ARCH_RELOCATION_ADDRESS = R_X86_64_64,
    ARCH_RELOCATION_COPY = R_X86_64_COPY,
    ARCH_RELOCATION_STUB = R_X86_64_JUMP_SLOT,
    ARCH_ADDRESS_BITS = 47,
    ARCH_SMALLEST_PAGE = 4096,
    ARCH_LARGEST_PAGE = 4096,
};

static inline bool arch_is_kernel_address(uint64_t address)
{
    return address >> 63;
}

/* Numbered as in the psABI's DWARF mapping. */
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
    UNWIND_RETURN = UNWIND_PC,
};

enum { UNWIND_RED_ZONE = 128, UNWIND_PUSHED_BY_CALL = 8 };

struct unwind_frame_record {
    uint64_t caller_fp;
    uint64_t return_address;
};

static inline int32_t unwind_return_offset(int32_t fp_offset)
{
    (void)fp_offset;
    return -UNWIND_PUSHED_BY_CALL;
}

/* How a seccomp filter sees this machine. */
#define ARCH_AUDIT_NUMBER AUDIT_ARCH_X86_64
