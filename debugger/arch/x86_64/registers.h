/* The registers of x86-64, and the other facts that debugger/arch/arch.h asks for. */
#pragma once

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
    REGISTER_STATIC_CHAIN = REGISTER_R10,
    REGISTER_THREAD_POINTER = REGISTER_FS_BASE,
    REGISTER_SYSCALL = REGISTER_ORIG_RAX, /* the call that the kernel may restart, or -1 */
};

enum { FRAME_REGISTER_COUNT = REGISTER_RIP + 1 };
typedef uint32_t frame_register_set;

/* On this machine `long double` has the x87's format instead. */
typedef __float128 machine_quad;

enum { REGISTER_INTEGER_ARGUMENTS = 6, REGISTER_VECTOR_ARGUMENTS = 8 };

/* The FXSAVE area: st0 to st7 and xmm0 to xmm15 take 16 bytes each. */
struct float_registers {
    struct user_fpregs_struct area;
};

#define EXTENDED_REGISTERS_NOTE NT_X86_XSTATE

/* int3 */
#define TRAP_INSTRUCTION                                                                           \
    {                                                                                              \
        0xcc                                                                                       \
    }
#define TRAP_SIGNAL_CODE SI_KERNEL
enum { TRAP_SIZE = 1, TRAP_PC_ADVANCE = TRAP_SIZE };

enum { SYSCALL_INSTRUCTION_SIZE = 2 };

enum { WATCH_SLOTS = 4, WATCH_SLOT_BYTES = 8 };

struct decoded_instruction {
    uint8_t emulation;       /* an `enum emulation` */
    uint8_t condition;       /* of a branch: the low bits of its opcode */
    uint8_t relative_offset; /* where it holds an address relative to the pc, or 0 */
    uint64_t target;         /* of a direct jump or call */
};

#define ARCH_PTRACE_REQUESTS(X)                                                                    \
    X(PTRACE_GETREGS) X(PTRACE_SETREGS) X(PTRACE_PEEKUSER) X(PTRACE_POKEUSER)
