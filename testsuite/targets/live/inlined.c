/* Inlined calls of known cost, with several ways out, between costly calls of their caller. */
#include "work.h"

#define INLINE static inline __attribute__((always_inline))

static volatile int kinds = 6;

NOINLINE void burn(int ms)
{
    BURN_MS(ms);
}

/* The six kinds cost 100 ms in all. */
INLINE int work(int kind)
{
    burn(0);
    if (kind == 0)
        return -1;
    if (__builtin_expect(kind == 4, 0)) {
        burn(80);
        return 7;
    }
    for (int i = 0; i < kinds - 1; i++)
        burn(1);
    return kind * 3;
}

INLINE void last_step(int ms)
{
    burn(0);
    burn(ms);
}

NOINLINE void finish(int ms)
{
    burn(ms);
    last_step(ms);
}

int main(void)
{
    int sum = 0;

    for (int kind = 0; kind < kinds; kind++) {
        sum += work(kind);
        burn(20);
    }
    finish(kinds * 5);
    return sum != 39;
}
