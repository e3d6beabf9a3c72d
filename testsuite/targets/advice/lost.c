/* Spends its time in code that has no unwind data and no frame pointer. */
#include <time.h>

void spin(long count);
__asm__(".text\n"
        ".type spin, @function\n"
        "spin:\n"
        "    push %rbp\n"
        "    xor %ebp, %ebp\n"
        "    push %rbp\n"
        "1:  dec %rdi\n"
        "    jnz 1b\n"
        "    pop %rbp\n"
        "    pop %rbp\n"
        "    ret\n"
        ".size spin, . - spin\n");

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        spin(1000000);
    return 0;
}
