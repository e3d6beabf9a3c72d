/* What every layer needs to know of the machine. Each machine's folder defines:
 *
 *   ARCH_ELF_MACHINE     e_machine of the programs and core files that can be read
 *   ARCH_RELOCATION_RELATIVE, _ADDRESS, _COPY, _STUB   the relocations that add the load bias,
 *                        store a symbol's address, copy a variable and fill a stub's slot
 *   ARCH_NAME            the machine's name in messages, after "an"
 *   ARCH_LONG_NAME       the same for somebody who may have a program for another machine
 *   ARCH_UNAME           as `uname -m` prints it
 *   ARCH_HAS_OLD_CALLS   1 if it has the system calls that openat and the like replaced, else 0
 *   ARCH_ADDRESS_BITS    how many bits a program's addresses have, unless it asks for more
 *   ARCH_SMALLEST_PAGE   the step in which to probe memory or to split a read
 *   ARCH_LARGEST_PAGE    the alignment that suits mmap under every kernel for the machine
 *   arch_is_kernel_address(address)   whether a frame at that address is the kernel's
 *
 * Where the true size of a page matters, ask getpagesize(). For the unwinder it also defines:
 *
 *   enum unwind_register   DWARF's numbers, with UNWIND_SP, UNWIND_FP, UNWIND_PC and
 *                          UNWIND_REGISTER_COUNT
 *   UNWIND_RETURN          the column of the return address: the link register, or UNWIND_PC on a
 *                          machine that has none
 *   UNWIND_PUSHED_BY_CALL  the bytes that a call instruction pushes; 0 with a link register
 *   UNWIND_RED_ZONE        the bytes below the stack pointer that a function may use
 *   struct unwind_frame_record   what a frame pointer points to: `caller_fp` and `return_address`
 *   unwind_return_offset(fp_offset)   where an ordinary frame saves its return address, counted
 *                          from the CFA, if it saves the frame pointer at `fp_offset` (0: nowhere)
 */
#pragma once

#if defined(__x86_64__)
#include "common/arch/x86_64/machine.h"
#else
#error "common/arch has no folder for this machine"
#endif

#include <ucontext.h>

#define UNWIND_BIT(number) (UINT64_C(1) << (number))
#define UNWIND_ALL_REGISTERS (UINT64_MAX >> (64 - UNWIND_REGISTER_COUNT))

struct unwind_registers {
    uint64_t values[UNWIND_REGISTER_COUNT];
    uint64_t known; /* has UNWIND_BIT(N) if values[N] is valid; pc and sp always are */
};

/* Takes every register from the third argument of a signal handler. */
void unwind_registers_from_context(struct unwind_registers *registers, const ucontext_t *context);
