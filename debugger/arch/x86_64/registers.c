#include "debugger/arch/arch.h"

#include "common/table.h"
#include "debugger/process/ptrace.h"

#include <string.h>

#define AT(member) offsetof(struct user_regs_struct, member)

static const size_t kernel_offsets[REGISTER_COUNT] = {
    AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi), AT(rbp),     AT(rsp),     AT(r8),
    AT(r9),  AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),     AT(rip),     AT(eflags),
    AT(cs),  AT(ss),  AT(ds),  AT(es),  AT(fs),  AT(gs),  AT(fs_base), AT(gs_base), AT(orig_rax),
};

enum register_number registers_argument(unsigned index)
{
    static const enum register_number order[REGISTER_INTEGER_ARGUMENTS] = {
        REGISTER_RDI, REGISTER_RSI, REGISTER_RDX, REGISTER_RCX, REGISTER_R8, REGISTER_R9};
    return order[index];
}

enum register_number registers_syscall_argument(unsigned index)
{
    enum register_number number = registers_argument(index);
    return number == REGISTER_RCX ? REGISTER_R10 : number;
}

void registers_from_kernel(struct registers *registers, const void *kernel)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        memcpy(&registers->value[number], (const char *)kernel + kernel_offsets[number],
               sizeof(uint64_t));
}

bool registers_read(pid_t tid, struct registers *registers)
{
    struct user_regs_struct kernel;
    if (ptrace_call(PTRACE_GETREGS, tid, 0, (uintptr_t)&kernel) != 0)
        return false;
    registers_from_kernel(registers, &kernel);
    return true;
}

bool registers_write(pid_t tid, const struct registers *registers)
{
    struct user_regs_struct kernel;
    for (int number = 0; number < REGISTER_COUNT; number++)
        memcpy((char *)&kernel + kernel_offsets[number], &registers->value[number],
               sizeof(uint64_t));
    return ptrace_call(PTRACE_SETREGS, tid, 0, (uintptr_t)&kernel) == 0;
}

bool registers_write_pc(pid_t tid, const struct registers *registers)
{
    return ptrace_call(PTRACE_POKEUSER, tid, AT(rip), registers->value[REGISTER_PC]) == 0;
}

uint64_t registers_digest(const struct registers *registers)
{
    uint64_t digest = 0;
    for (int number = 0; number <= REGISTER_PC; number++)
        digest = hash_number(digest ^ registers->value[number]);
    return digest | 1;
}
