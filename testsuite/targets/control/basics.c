/* Calls, recursion, data and a library function, for handlers and steps. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

long total;
struct {
    char name[16];
    int level;
} record;
static jmp_buf escape;

APART int add(int amount)
{
    total += amount;   /* in add */
    return (int)total; /* add returns */
}

APART int factorial(int n)
{
    if (n <= 1)                  /* in factorial */
        return 1;                /* innermost */
    int rest = factorial(n - 1); /* recursive call */
    return n * rest;             /* after recursion */
}

APART void wrapper(void)
{
    add(100);
}

APART void jump_away(void)
{
    longjmp(escape, 1);
}

APART void jump_through(void)
{
    jump_away(); /* before the jump */
    abort();
}

APART int count_locally(void)
{
    volatile int local = 0;
    local = 5; /* local is set */
    local = 5;
    local = 6;
    return local;
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b; /* in compare */
}

int main(int argc, char **argv)
{
    for (int i = 1; i <= 10; i++) /* loop head */
        add(i);                   /* loop body */
    wrapper();                    /* after loop */
    int product = factorial(4);   /* call factorial */
    if (setjmp(escape) == 0)
        jump_through(); /* call jump */
    record.level = 3;   /* after jump */
    count_locally();
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);                          /* call qsort */
    printf("%ld %d %zu\n", total, product, strlen(argv[argc - 1])); /* call printf */
    return 7;                                                       /* last line */
}
