/* What the debugger needs to know of the machine. Each machine's header defines:
 *
 *   enum register_number    with REGISTER_COUNT and the roles REGISTER_PC, REGISTER_SP,
 *                           REGISTER_RESULT, REGISTER_STATIC_CHAIN, REGISTER_THREAD_POINTER and
 *                           REGISTER_SYSCALL
 *   FRAME_REGISTER_COUNT    unwinding recovers this many registers, the first of that enumeration
 *   frame_register_set      an integer type with one bit for each of those
 *   machine_quad            the type for IEEE binary128
 *   REGISTER_INTEGER_ARGUMENTS, REGISTER_VECTOR_ARGUMENTS    how many a call passes in registers
 *   struct float_registers  laid out as a core file's NT_FPREGSET note
 *   EXTENDED_REGISTERS_NOTE the type of the note that has the rest of the vector registers
 *   TRAP_INSTRUCTION        the initializer of a breakpoint's TRAP_SIZE bytes
 *   TRAP_SIGNAL_CODE        si_code of the SIGTRAP that this instruction raises
 *   TRAP_PC_ADVANCE         how far past the instruction the kernel reports the pc
 *   SYSCALL_INSTRUCTION_SIZE
 *   WATCH_SLOTS, WATCH_SLOT_BYTES    the number and the largest size of hardware watchpoints
 *   struct decoded_instruction       what its displace.c remembers of an instruction
 *   ARCH_PTRACE_REQUESTS(X)          the requests that only this machine has, for the log
 *
 * Its sources define the functions below, and those that context.h, displace.h, syscall.h and
 * watch.h in debugger/process mark as the machine's. */
#pragma once

#if defined(__x86_64__)
#include "debugger/arch/x86_64/registers.h"
#else
#error "debugger/arch has no folder for this machine"
#endif

#include <stdbool.h>
#include <sys/types.h>

struct registers {
    uint64_t value[REGISTER_COUNT];
};

/* The register that carries an integer argument of a function, or of a system call. `index` counts
 * from 0. */
enum register_number registers_argument(unsigned index);
enum register_number registers_syscall_argument(unsigned index);

/* Each of these acts on a stopped thread, and returns false, with errno, if the kernel refuses. */
bool registers_read(pid_t tid, struct registers *registers);
bool registers_write(pid_t tid, const struct registers *registers);
bool registers_write_pc(pid_t tid, const struct registers *registers); /* if only that changed */

/* `kernel` is the `pr_reg` member of a core file's NT_PRSTATUS note. */
void registers_from_kernel(struct registers *registers, const void *kernel);

/* A hash of the general registers and the pc. Never 0. */
uint64_t registers_digest(const struct registers *registers);
