/* Blocks far smaller than the allocator's least size come and go, and then large ones come. */
#include "work.h"

#include <pthread.h>
#include <stdlib.h>

enum { CRUMBS = 100000, LOAVES = 40, LOAF_BYTES = 100001 };

static void *crumbs[CRUMBS];

NOINLINE void checkpoint(void)
{
    KEEP(0);
}

static void *scatter(void *unused)
{
    for (int i = 0; i < CRUMBS; i++)
        crumbs[i] = malloc(1);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc > 1 && atoi(argv[1]) > 1 && pthread_create(&thread, NULL, scatter, NULL) == 0)
        pthread_join(thread, NULL);
    else
        scatter(NULL);
    checkpoint();
    KEEP(malloc(1));
    for (int i = 0; i < CRUMBS; i++)
        free(crumbs[i]);
    for (volatile int i = 0; i < LOAVES; i++)
        KEEP(malloc(LOAF_BYTES));
    return 0;
}
