/* The outer functions have more instructions than a page holds, and no cost of their own. */
#include <stdlib.h>

static void *volatile kept;

__attribute__((noinline)) void leaf(void)
{
    kept = malloc(1000);
}

__attribute__((noinline)) void outer(void)
{
    __asm__ volatile(".rept 150000; nop; .endr");
    leaf();
    kept = NULL;
}

int main(void)
{
    kept = malloc(1);
    outer();
    return 0;
}
