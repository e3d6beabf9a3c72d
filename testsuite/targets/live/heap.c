/* Allocations of known size, chosen by the argument. */
#include "work.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { KB = 1024, MB = 1024 * KB, BLOCKS = 3000 };

char *blocks[BLOCKS];

NOINLINE void checkpoint(void)
{
    KEEP(0);
}

NOINLINE void fill(int from, int to)
{
    for (int i = from; i < to; i++) {
        blocks[i] = malloc(1000); /* fills */
        KEEP(i);
    }
}

NOINLINE void discard(int from, int to)
{
    for (int i = from; i < to; i++) {
        free(blocks[i]);
        KEEP(i);
    }
}

static void *allocate_large(void *unused)
{
    blocks[0] = malloc(MB - 1);
    blocks[1] = calloc(2, MB); /* the large one */
    blocks[2] = mmap(NULL, 3 * MB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return unused;
}

static void *fill_half(void *half)
{
    fill((int)(long)half * BLOCKS / 2, ((int)(long)half + 1) * BLOCKS / 2);
    return NULL;
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "";
    pthread_t thread;

    if (strcmp(shape, "waves") == 0) {
        for (int wave = 0; wave < 2; wave++) {
            fill(0, BLOCKS);
            discard(0, BLOCKS);
        }
    } else if (strcmp(shape, "together") == 0) {
        pthread_create(&thread, NULL, fill_half, (void *)1);
        fill_half(NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(shape, "large") == 0) {
        pthread_create(&thread, NULL, allocate_large, NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(shape, "dangling") == 0) {
        blocks[0] = malloc(64 * MB);
        discard(0, 1);
        return blocks[0][MB];
    } else {
        for (volatile int round = 0; round < 2; round++) {
            fill(round * 10, round * 10 + 10);
            checkpoint();
        }
        discard(0, 1);
        checkpoint();
    }
    return 0;
}
