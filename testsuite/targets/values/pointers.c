/* Pointers that the loader fills in. */
#include <stdio.h>

int main(void);

const char *motto = "steady";
int dozens[2] = {12, 24}, *second = &dozens[1];
int (*action)(void) = main;
int (*foreign)(const char *) = puts;

__attribute__((noinline)) void stop_here(void)
{
    __asm__ volatile("");
}

int main(void)
{
    stop_here();
    return 0;
}
