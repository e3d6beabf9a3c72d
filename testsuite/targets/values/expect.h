/* For a program that is the judge of its own expressions; see scenarios/self_judged.py.
 *
 * Each macro prints a line, and at the next check_here() cdbx is asked the same in that scope. */
#pragma once

#include <stdio.h>

/* The expression must be an integer. It is evaluated by the program, and then again by cdbx. */
#define EXPECT(...) printf("expect %s => %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

/* These take the expression as text. `print` must show, or must fail with, what matches the regular
 * expression. */
#define EXPECT_SHOWN(text, pattern) printf("shown %s => %s\n", text, pattern)
#define EXPECT_REFUSED(text, pattern) printf("refused %s => %s\n", text, pattern)

/* Makes the compiler keep an object in memory, and up to date. */
#define KEEP(object) __asm__ volatile("" : : "r"(&(object)) : "memory")

static __attribute__((noinline, used)) void reach_check(void)
{
    puts("check");
    fflush(stdout);
}

/* The barrier keeps the call from becoming a jump, which would end the caller's frame. */
#define check_here()                                                                               \
    do {                                                                                           \
        reach_check();                                                                             \
        __asm__ volatile("" : : : "memory");                                                       \
    } while (0)
