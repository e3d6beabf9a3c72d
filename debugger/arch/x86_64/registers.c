#include "debugger/arch/arch.h"

#include "common/table.h"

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

size_t registers_kernel_offset(enum register_number number)
{
    return kernel_offsets[number];
}

void registers_from_kernel(struct registers *registers, const struct user_regs_struct *kernel)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        memcpy(&registers->value[number], (const char *)kernel + kernel_offsets[number],
               sizeof(uint64_t));
}

void registers_to_kernel(const struct registers *registers, struct user_regs_struct *kernel)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        memcpy((char *)kernel + kernel_offsets[number], &registers->value[number],
               sizeof(uint64_t));
}

uint64_t registers_digest(const struct registers *registers)
{
    uint64_t digest = 0;
    for (int number = 0; number <= REGISTER_PC; number++)
        digest = hash_number(digest ^ registers->value[number]);
    return digest | 1;
}
