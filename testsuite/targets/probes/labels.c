/* Jumps to a label plus an offset, where some targets are also reached from the line above. */
#include <stdio.h>

#define OFFSET(label) (int)((char *)&&label - (char *)&&increment)
#define NEXT(base) goto *((char *)(base) + offsets[*code++])

#define DEFINE_MACHINE(name, first, base)                                                          \
    __attribute__((noinline)) long name(const unsigned char *code, long number)                    \
    {                                                                                              \
        static const int offsets[] = {0, OFFSET(twice), OFFSET(decrement), OFFSET(done)};          \
        __attribute__((unused)) static void *volatile stored = &&increment;                        \
        first;                                                                                     \
    increment:                                                                                     \
        number++;                                                                                  \
    twice:                                                                                         \
        number += number;                                                                          \
        NEXT(base);                                                                                \
    decrement:                                                                                     \
        number--;                                                                                  \
        NEXT(base);                                                                                \
    done:                                                                                          \
        return number;                                                                             \
    }

/* NOLINTBEGIN(clang-analyzer-core.uninitialized.ArraySubscript): the last code ends the run */
DEFINE_MACHINE(machine_plain, NEXT(&&increment), &&increment)
DEFINE_MACHINE(machine_falling, number = number * 77 + code[1], &&increment)
DEFINE_MACHINE(machine_stored, NEXT(stored), stored)
/* NOLINTEND(clang-analyzer-core.uninitialized.ArraySubscript) */

int main(void)
{
    static const unsigned char code[] = {0, 2, 1, 2, 0, 1, 3};
    printf("result %ld %ld %ld\n", machine_plain(code, 1), machine_falling(code, 2),
           machine_stored(code, 3));
    return 0;
}
