/* Allocates on lines that differ in which metric they lead, and in a function that GCC splits and
 * then inlines into its own head. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept;

__attribute__((noinline)) void fill(int count)
{
    for (int i = 0; i < count; i++)
        kept = malloc(8);   /* many small */
    kept = malloc(1 << 16); /* one large */
    kept = NULL;
}

char *make_text(long size, int letter)
{
    if (__builtin_expect(size == 0, 1))
        return NULL;
    if (size > 1 << 20)
        fprintf(stderr, "%ld is large\n", size);
    if (letter < 0)
        fprintf(stderr, "%d is no letter\n", letter);
    char *text = malloc(size + 1); /* allocates the text */
    if (!text)
        abort();
    memset(text, letter, size);
    text[size] = '\0';
    return text;
}

char *(*volatile maker)(long, int) = make_text;

int main(int argc, char **argv)
{
    fill(100 * argc);
    for (int i = 0; i < 10; i++)
        kept = maker(argc + i, **argv);
    return 0;
}
