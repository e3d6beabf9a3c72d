/* The library's end of a probe's call. collector/arch/x86_64/probe_call.c writes the other end. */
#pragma once

#include "common/arch/arch.h"

#include <cpuid.h>
#include <stddef.h>

/* Lies just below the program's red zone. */
struct probe_frame {
    /* The program's. It gets back any change to those that a callee need not preserve. */
    uint64_t registers[UNWIND_REGISTER_COUNT];
    uint64_t flags;
    /* The probe's code has pushed these. */
    uint64_t probe_return;
    uint64_t program_return; /* the program's pc plus one, as unwinders take one off */
    uint64_t pushed_register;
};

_Static_assert(sizeof(struct probe_frame) + UNWIND_RED_ZONE == 296, "as in MACHINE_DEFINE_THUNK");

/* The probe's data follows the jump that leads past it. */
static inline const void *machine_probe_data(const struct probe_frame *frame)
{
    return (const void *)((frame->probe_return + 5 + 7) & ~UINT64_C(7));
}

/* For a frame at a function's first instruction, or where it returns or makes a tail call. */
static inline uint64_t machine_probe_return_address(const struct probe_frame *frame)
{
    return *(const uint64_t *)frame->registers[UNWIND_SP];
}

/* Defines `name`, which calls `function` with a frame. Its unwind rules lead straight to the
 * program, past the probe's code, which no other tool's unwinder knows. */
#define MACHINE_DEFINE_THUNK(name, function)                                                       \
    __attribute__((naked)) static void name(void)                                                  \
    {                                                                                              \
        __asm__(".cfi_def_cfa_offset 152\n\t.cfi_offset %%rip, -144\n\t"                           \
                ".cfi_offset %%rax, -136\n\t.cfi_remember_state\n\t"                               \
                "lea -144(%%rsp), %%rsp\n\t.cfi_def_cfa_offset 296\n\t"                            \
                "lahf\n\tseto %%al\n\tmov %%rax, 136(%%rsp)\n\t"                                   \
                ".set .Lslot, 8\n\t"                                                               \
                ".irp each, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, "  \
                "r15\n\t"                                                                          \
                "mov %%\\each, .Lslot(%%rsp)\n\t"                                                  \
                ".if .Lslot != 56\n\t.cfi_offset %%\\each, .Lslot - 296\n\t.endif\n\t"             \
                ".set .Lslot, .Lslot + 8\n\t.endr\n\t"                                             \
                "lea 296(%%rsp), %%rax\n\tmov %%rax, 56(%%rsp)\n\t"                                \
                "mov 152(%%rsp), %%rax\n\tdec %%rax\n\tmov %%rax, 128(%%rsp)\n\t"                  \
                "mov 160(%%rsp), %%rax\n\tmov %%rax, (%%rsp)\n\t"                                  \
                "mov %%rsp, %%rdi\n\tmov %%rsp, %%rbp\n\t.cfi_def_cfa_register %%rbp\n\t"          \
                "and $-16, %%rsp\n\t"                                                              \
                "call %P0\n\t"                                                                     \
                "mov %%rbp, %%rsp\n\t.cfi_def_cfa_register %%rsp\n\t"                              \
                "mov 48(%%rsp), %%rbp\n\t.cfi_restore %%rbp\n\t"                                   \
                "mov (%%rsp), %%rax\n\tmov %%rax, 160(%%rsp)\n\t"                                  \
                "mov 8(%%rsp), %%rdx\n\tmov 16(%%rsp), %%rcx\n\t"                                  \
                "mov 32(%%rsp), %%rsi\n\tmov 40(%%rsp), %%rdi\n\t"                                 \
                "mov 64(%%rsp), %%r8\n\tmov 72(%%rsp), %%r9\n\t"                                   \
                "mov 80(%%rsp), %%r10\n\tmov 88(%%rsp), %%r11\n\t"                                 \
                "mov 136(%%rsp), %%rax\n\tadd $127, %%al\n\tsahf\n\t"                              \
                "lea 144(%%rsp), %%rsp\n\t.cfi_restore_state\n\t"                                  \
                "ret"                                                                              \
                :                                                                                  \
                : "X"(function));                                                                  \
    }

/* Defines `name`, which goes on to `thunk` only if the 32-bit `word` is not zero. */
#define MACHINE_DEFINE_GUARD(name, word, thunk)                                                    \
    __attribute__((naked)) static void name(void)                                                  \
    {                                                                                              \
        __asm__(".cfi_def_cfa_offset 152\n\t.cfi_offset %%rip, -144\n\t"                           \
                "mov %%rcx, %%rax\n\tmov %0, %%ecx\n\tjrcxz 1f\n\t"                                \
                "mov %%rax, %%rcx\n\tjmp %P1\n"                                                    \
                "1:\tmov %%rax, %%rcx\n\tret"                                                      \
                :                                                                                  \
                : "m"(word), "X"(thunk));                                                          \
    }

/* Whether machine_call_preserving can use `xsave`. It is slow under a hypervisor. */
static inline bool machine_has_extended_state(void)
{
    unsigned version, unused, features = 0;
    return __get_cpuid(1, &version, &unused, &features, &unused) && (features & bit_OSXSAVE);
}

/* Calls `function(context)`, and keeps the floating-point, vector and mask registers, which the C
 * library changes. It takes 3 KB of stack. */
static inline void machine_call_preserving(bool has_extended_state, void (*function)(void *),
                                           void *context)
{
    enum { COMPONENTS = 0xe7, LEGACY_WORDS = 64, HEADER_WORDS = 8, WORDS = 336 };
    _Alignas(64) uint64_t area[WORDS];
    for (size_t i = 0; i < HEADER_WORDS; i++)
        ((volatile uint64_t *)area)[LEGACY_WORDS + i] = 0;
    if (has_extended_state)
        __asm__ volatile("xsave64 %0" : "+m"(area) : "a"(COMPONENTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave64 %0" : "+m"(area) : : "memory");
    function(context);
    if (has_extended_state)
        __asm__ volatile("xrstor64 %0" : : "m"(area), "a"(COMPONENTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(area) : "memory");
}

/* Code changes under running threads in stores that stay within one line of the cache. */
enum { MACHINE_CODE_LINE = 64, MACHINE_SPIN_SIZE = 2 };

/* Writes up to 8 bytes of code that lie in one line, so that no thread sees only some of them. */
static inline void machine_write_code(uintptr_t address, const uint8_t *bytes, size_t size)
{
    uintptr_t last = (address | (MACHINE_CODE_LINE - 1)) - (sizeof(uint64_t) - 1);
    uintptr_t start = address < last ? address : last;
    uint64_t word;
    __asm__ volatile("mov (%1), %0" : "=r"(word) : "r"(start) : "memory");
    for (size_t i = 0; i < size; i++) {
        unsigned shift = 8 * (unsigned)(address - start + i);
        word = (word & ~(UINT64_C(0xff) << shift)) | (uint64_t)bytes[i] << shift;
    }
    __asm__ volatile("mov %0, (%1)" : : "r"(word), "r"(start) : "memory");
}

/* Writes an instruction of MACHINE_SPIN_SIZE bytes that jumps to itself. */
static inline void machine_write_spin(uintptr_t address)
{
    machine_write_code(address, (const uint8_t[]){0xeb, 0xfe}, MACHINE_SPIN_SIZE);
}

/* For a frame at a function's first instruction: one of its first four integer arguments. */
static inline uint64_t machine_probe_argument(const struct probe_frame *frame, size_t index)
{
    static const uint8_t registers[] = {UNWIND_RDI, UNWIND_RSI, UNWIND_RDX, UNWIND_RCX};
    return frame->registers[registers[index]];
}

/* For a frame at a function's first instruction: the stack pointer once it has returned. */
static inline uint64_t machine_probe_caller_sp(const struct probe_frame *frame)
{
    return frame->registers[UNWIND_SP] + UNWIND_PUSHED_BY_CALL;
}

/* For a frame at the first instruction of longjmp: the stack pointer that it restores. glibc stores
 * that xored with the thread's pointer guard, and rotated left. */
static inline uint64_t machine_probe_longjmp_sp(const struct probe_frame *frame)
{
    enum { SP_WORD = 6, ROTATION = 17 };
    uint64_t stored = ((const uint64_t *)frame->registers[UNWIND_RDI])[SP_WORD], guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (stored >> ROTATION | stored << (64 - ROTATION)) ^ guard;
}

/* Adds one in a way that a signal cannot interrupt. Only one thread may write the word. */
static inline void machine_increment(_Atomic uint64_t *word)
{
    __asm__("incq %0" : "+m"(*word) : : "cc");
}
