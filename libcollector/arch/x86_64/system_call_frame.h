/* A system call, as a probe beside it sees it. */
#pragma once

#include "libcollector/arch/x86_64/machine.h"
#include "libcollector/arch/x86_64/probe_thunk.h"

enum { MACHINE_CALL_ARGUMENTS = 6 };

/* `is_routine`: the probe is at a call of routine(unused, number, arguments...). */
static inline uint64_t machine_probed_number(const struct probe_frame *frame, bool is_routine)
{
    return (uint32_t)frame->registers[is_routine ? UNWIND_RSI : UNWIND_RAX];
}

static inline void machine_probed_arguments(const struct probe_frame *frame, bool is_routine,
                                            uint64_t arguments[MACHINE_CALL_ARGUMENTS])
{
    const uint64_t *registers = frame->registers, *stack = (const uint64_t *)registers[UNWIND_SP];
    arguments[0] = registers[is_routine ? UNWIND_RDX : UNWIND_RDI];
    arguments[1] = registers[is_routine ? UNWIND_RCX : UNWIND_RSI];
    arguments[2] = registers[is_routine ? UNWIND_R8 : UNWIND_RDX];
    arguments[3] = registers[is_routine ? UNWIND_R8 + 1 : UNWIND_R8 + 2];
    arguments[4] = is_routine ? stack[0] : registers[UNWIND_R8];
    arguments[5] = is_routine ? stack[1] : registers[UNWIND_R8 + 1];
}

static inline int64_t machine_probed_result(const struct probe_frame *frame)
{
    return (int64_t)frame->registers[UNWIND_RAX];
}

/* Makes the probed code look like a caller, for stack_capture. That takes the top of its red zone,
 * which machine_probed_give_back() restores from `saved`. */
static inline const struct machine_frame *machine_probed_borrow(const struct probe_frame *frame,
                                                                struct machine_frame *saved)
{
    struct machine_frame *top = (struct machine_frame *)frame->registers[UNWIND_SP] - 1;
    *saved = *top;
    *top = (struct machine_frame){frame->registers[UNWIND_FP], frame->program_return};
    __asm__ volatile("" ::: "memory");
    return top;
}

static inline void machine_probed_give_back(const struct machine_frame *top,
                                            const struct machine_frame *saved)
{
    __asm__ volatile("" ::: "memory");
    *(struct machine_frame *)top = *saved;
}

/* Calls `function(context)`, and keeps the vector registers that the C library's code may hold
 * across a system call. It takes a tenth of the stack that machine_call_preserving does. */
static inline void machine_probed_call_out(void (*function)(void *), void *context)
{
    struct {
        uint64_t words[16][2];
    } area;
    __asm__ volatile(".irp each, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n\t"
                     "movups %%xmm\\each, 16 * \\each(%0)\n\t.endr"
                     :
                     : "r"(&area)
                     : "memory");
    function(context);
    __asm__ volatile(".irp each, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n\t"
                     "movups 16 * \\each(%0), %%xmm\\each\n\t.endr"
                     :
                     : "r"(&area)
                     : "memory");
}
