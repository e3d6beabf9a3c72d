/* Code that judge.py jumps to from a stop at the entry of mark(). It inverts the registers that a
 * call need not preserve, and enters mark() again.
 *
 * The program does this itself because gdb 13 cannot write a vector register on a processor with
 * AMX: its buffer is smaller than the kernel's XSAVE area, so the kernel refuses the write. */
#ifndef INVERT_REGISTERS_H
#define INVERT_REGISTERS_H

__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        ".Llow_half: .quad -1, 0\n"
        ".popsection\n"
        ".pushsection .text\n"
        "invert_scratch_registers:\n"
        ".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
        "    not %\\name\n"
        ".endr\n"
        ".irp name, xmm0, xmm1, xmm2, xmm3\n"
        "    pxor .Llow_half(%rip), %\\name\n"
        ".endr\n"
        "    jmp mark\n"
        ".popsection\n");

#endif
