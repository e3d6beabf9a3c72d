/* GCC splits make_row() and descend() at -O2. Each allocation has a size of its own, and is made
 * through a stack that the test knows. */
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noipa))

char none[1];
void *volatile kept;

char *make_row(long size)
{
    if (size == 0)
        return none;
    char *row = malloc((size_t)size + 8);
    if (!row)
        abort();
    for (long i = 0; i < size; i++)
        row[i] = (char)(i * size % 7);
    memset(row + size, 0, 8);
    return row;
}

long descend(long depth, long size)
{
    if (__builtin_expect(depth == 0, 1))
        return 0;
    char *row = kept = malloc(depth == 1 ? (size_t)size : 1);
    if (!row)
        abort();
    for (long i = 0; depth == 1 && i < size; i++)
        row[i] = (char)(i * size % 7);
    long below = descend(depth - 1, size);
    kept = row;
    return below ^ depth;
}

char *(*volatile maker)(long) = make_row;
long (*volatile descender)(long, long) = descend;

KEEP static void call_directly(long size)
{
    kept = make_row(size);
    kept = make_row(size + 100);
}

KEEP static long descend_directly(long depth)
{
    return descend(depth, 2000) + descend(depth + 1, 3000);
}

int main(void)
{
    kept = maker(92);
    call_directly(192);
    descender(3, 1000);
    return descend_directly(4) < 0;
}
