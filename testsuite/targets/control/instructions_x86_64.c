/* Every kind of instruction that a breakpoint must be stepped over differently, each at a label
 * and each run three times. The exit code is 0 if all did their work. */
__asm__(".intel_syntax noprefix\n"
        ".data\n"
        "counter: .quad 0\n"
        "pointer: .quad bump\n"
        "bytes: .zero 64\n"
        ".text\n"
        ".macro at name\n.globl \\name\n.type \\name, @function\n\\name:\n.endm\n"
        "at bump\n inc qword ptr [rip + counter]\n"
        "at at_return\n ret\n"
        "at exercise\n"
        "at at_nop\n nop\n"
        "at at_relative\n add qword ptr [rip + counter], 1\n"
        "at at_call\n call bump\n"
        "at at_call_memory\n call [rip + pointer]\n"
        " lea r9, [rip + bump]\n"
        "at at_call_register\n call r9\n"
        "at at_jump\n jmp 1f\n ud2\n1: cmp eax, eax\n"
        "at at_branch_taken\n jle 1f\n ud2\n1: cmp eax, eax\n"
        "at at_branch_not_taken\n ja 2f\n lea rax, [rip + 1f]\n"
        "at at_jump_register\n jmp rax\n2: ud2\n1: mov ecx, 1\n"
        "at at_loop\n loop 2b\n lea rdi, [rip + bytes]\n mov ecx, 64\n"
        "at at_repeat\n rep stosb\n mov eax, 39\n"
        "at at_syscall\n syscall\n"
        " mov rax, [rip + counter]\n ret\n"
        ".att_syntax\n");

long exercise(void);

int main(void)
{
    exercise();
    exercise();
    return exercise() != 12;
}
