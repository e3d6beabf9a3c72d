/* The registers of x86-64. */
#ifndef DEBUGGER_ARCH_X86_64_REGISTERS_H
#define DEBUGGER_ARCH_X86_64_REGISTERS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

/* Up to REGISTER_RIP these are DWARF's numbers. */
enum register_number {
    REGISTER_RAX,
    REGISTER_RDX,
    REGISTER_RCX,
    REGISTER_RBX,
    REGISTER_RSI,
    REGISTER_RDI,
    REGISTER_RBP,
    REGISTER_RSP,
    REGISTER_R8,
    REGISTER_R9,
    REGISTER_R10,
    REGISTER_R11,
    REGISTER_R12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_R15,
    REGISTER_RIP,
    REGISTER_EFLAGS,
    REGISTER_CS,
    REGISTER_SS,
    REGISTER_DS,
    REGISTER_ES,
    REGISTER_FS,
    REGISTER_GS,
    REGISTER_FS_BASE,
    REGISTER_GS_BASE,
    REGISTER_ORIG_RAX,
    REGISTER_COUNT,
    REGISTER_PC = REGISTER_RIP,
    REGISTER_SP = REGISTER_RSP,
    REGISTER_RESULT = REGISTER_RAX, /* of a function that returns an integer or a pointer */
    REGISTER_THREAD_POINTER = REGISTER_FS_BASE,
    REGISTER_SYSCALL = REGISTER_ORIG_RAX, /* the call that the kernel may restart, or -1 */
};

enum { REGISTER_INTEGER_ARGUMENTS = 6, REGISTER_VECTOR_ARGUMENTS = 8 };

struct registers {
    uint64_t value[REGISTER_COUNT];
};

/* The FXSAVE area: st0 to st7 and xmm0 to xmm15 take 16 bytes each. */
struct float_registers {
    struct user_fpregs_struct area;
};

/* The register that carries integer argument `index`, counted from 0. */
enum register_number registers_argument(unsigned index);

/* Where PTRACE_POKEUSER finds a register. */
size_t registers_kernel_offset(enum register_number number);

void registers_from_kernel(struct registers *registers, const struct user_regs_struct *kernel);
void registers_to_kernel(const struct registers *registers, struct user_regs_struct *kernel);

/* A digest of the general registers and the pc. Never 0. */
uint64_t registers_digest(const struct registers *registers);

#endif
