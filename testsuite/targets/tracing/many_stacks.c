/* Allocates under far more stacks than the library's trie holds, through frames of every shape.
 * Each size follows from the names on its stack, so a wrong stack shows. */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noipa))
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { DEEPEST = 7, SIZES = 4999, ALLOCATIONS = 60000 };

typedef void frame(int depth, unsigned code);
static frame a_plain, b_twin, c_varying, d_spills, e_aligned, f_huge;
static frame *const frames[] = {a_plain, b_twin, c_varying, d_spills, e_aligned, f_huge};

static unsigned long seed = 88172645463325252UL;
static long count;

static unsigned choose(unsigned limit)
{
    seed ^= seed << 13, seed ^= seed >> 7, seed ^= seed << 17;
    return (seed >> 20) % limit;
}

/* Allocates, calls on, or both; the last two shapes are rare. */
static inline __attribute__((always_inline)) void act(int depth, unsigned code, unsigned letter)
{
    code = (code * 7 + letter) % SIZES;
    for (unsigned turns = choose(5); turns > 0 && count < ALLOCATIONS; turns--) {
        if (depth == DEEPEST || choose(5) == 0) {
            void *block = malloc(code + 1);
            USE(block);
            free(block);
            count++;
        } else {
            frames[choose(choose(16) ? 4 : 6)](depth + 1, code);
        }
    }
}

KEEP static void a_plain(int depth, unsigned code)
{
    act(depth, code, 'a');
}

KEEP static void b_twin(int depth, unsigned code)
{
    act(depth, code, 'b');
}

KEEP static void c_varying(int depth, unsigned code)
{
    USE(alloca(16 + 16 * choose(6)));
    act(depth, code, 'c');
}

KEEP static void d_spills(int depth, unsigned code)
{
    char unwritten[48];
    USE(unwritten);
    act(depth, code, 'd');
}

/* Its frame is realigned, and described by DWARF expressions. */
KEEP static void e_aligned(int depth, unsigned code)
{
    _Alignas(64) char aligned[64];
    USE(aligned);
    USE(alloca(16 + 16 * choose(2)));
    act(depth, code, 'e');
}

KEEP static void f_huge(int depth, unsigned code)
{
    char huge[300000];
    USE(huge);
    act(depth, code, 'f');
}

int main(void)
{
    while (count < ALLOCATIONS)
        frames[choose(4)](1, 0);
    printf("truth allocations %ld\n", count);
    return 0;
}
