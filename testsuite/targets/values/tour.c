/* Many shapes of data and of calls. Each line that calls mark() is a place to stop and look. */
#include "invert_registers.h"

#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define OUT_OF_LINE __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

enum color { RED, GREEN = 5, BLUE, BELOW = -2 };

struct point {
    int x, y;
};

struct packed {
    unsigned ready : 1;
    int delta : 5;
    enum color color : 4;
    unsigned long wide : 40;
};

struct shape {
    char name[8];
    struct point corners[2];
    double weight;
    union {
        int whole;
        float real;
    };
    struct shape *next;
};

volatile long sink;
volatile int seed = 3;
static __thread int per_thread = 41;

OUT_OF_LINE void mark(void)
{
    __asm__ volatile("" ::
                         : "memory", "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11",
                           "xmm0", "xmm1", "xmm2", "xmm3");
}

OUT_OF_LINE long scalars(char letter, short small, unsigned count, long big, bool flag, float ratio,
                         double precise, enum color color)
{
    long total = letter + small + count + big;
    mark();
    double product = ratio * precise;
    uint8_t low = (uint8_t)total;
    mark();
    sink = (long)product + low + flag + color;
    mark();
    return total;
}

OUT_OF_LINE int by_value(struct point from, struct point to)
{
    struct point step = {to.x - from.x, to.y - from.y};
    mark();
    step.x *= seed;
    mark();
    return step.x + step.y;
}

INLINED int square(int side)
{
    int area = side * side;
    mark();
    return area + seed;
}

INLINED int through(const struct point *corner, int scale)
{
    int sum = square(corner->x * scale);
    mark();
    return sum + corner->y;
}

OUT_OF_LINE int inlining(int start)
{
    struct point local = {start, start + 1};
    int result = through(&local, 2);
    mark();
    return result;
}

OUT_OF_LINE long recursive(int depth, long carried)
{
    long here = carried * 3 + depth;
    if (depth == 0)
        mark();
    else
        sink = recursive(depth - 1, here);
    return here;
}

OUT_OF_LINE int forgets(int first, long second, double third)
{
    sink = first + second + (long)third;
    mark();
    return seed;
}

OUT_OF_LINE int jumps_again(int given)
{
    return forgets(given + 1, 77, 2.5);
}

OUT_OF_LINE int jumps(int given)
{
    return jumps_again(given * 2);
}

OUT_OF_LINE int blocks(int length)
{
    static int calls;
    int cells[length];
    int shadow = 1;
    calls++;
    for (int i = 0; i < length; i++) {
        int shadow = i * seed;
        cells[i] = shadow;
        sink = (long)cells;
    }
    mark();
    {
        int shadow = cells[length - 1] + per_thread;
        mark();
        sink = shadow;
    }
    return shadow + calls;
}

OUT_OF_LINE double walk(struct shape *list, const char *title, int (*measure)(int))
{
    double total = 0;
    for (struct shape *shape = list; shape; shape = shape->next) {
        struct packed bits = {1, -shape->corners[0].x, BLUE, 1UL << 35 | (unsigned)seed};
        total += shape->weight;
        mark();
        sink = bits.delta + bits.wide + measure(shape->whole) + *title;
    }
    return total;
}

OUT_OF_LINE long variadic(int count, ...)
{
    va_list rest;
    va_start(rest, count);
    long double sum = va_arg(rest, double);
    __int128 huge = (__int128)va_arg(rest, long) << 64;
    va_end(rest);
    mark();
    return (long)sum + (long)(huge >> seed) + count;
}

static int compare(const void *left, const void *right)
{
    int difference = *(const int *)left - *(const int *)right;
    mark();
    return difference;
}

static void on_signal(int number)
{
    mark();
    sink = number;
}

int main(void)
{
    struct shape last = {"last", {{5, 6}, {7, 8}}, 0.25, {.whole = 9}, NULL};
    struct shape first = {"first", {{1, 2}, {3, 4}}, 1.5, {.whole = 2}, &last};
    int order[] = {30, 10, 20};
    int kept = seed;
    sink = scalars('q', -7, 4000000000U, -1234567890123L * kept, true, 0.5F, 0.1, BELOW);
    sink = by_value(first.corners[0], (struct point){kept, 10});
    sink = inlining(kept);
    sink = recursive(kept, 1);
    sink = forgets(kept, 12, 0.75);
    sink = jumps(kept);
    per_thread++;
    sink = blocks(kept + 1);
    sink = (long)walk(&first, "two\tshapes", inlining);
    sink = variadic(2, 1.25, (long)kept);
    qsort(order, 3, sizeof *order, compare);
    signal(SIGALRM, on_signal);
    raise(SIGALRM);
    return kept - 3;
}
