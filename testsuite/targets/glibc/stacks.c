/* Four threads each lose a block and end, and two each hold one and stay. With an argument, their
 * stacks are parts of one mapping, with guard pages inside it, as glibc 2.42 can make them. */
#include "../awkward/awkward.h"
#include <sys/mman.h>

enum { LOSERS = 4, HOLDERS = 2, STACK_BYTES = 1 << 18, GUARD_INSTALL = 102 };

static pthread_barrier_t all_lost, all_held;

KEEP static void lose(void)
{
    void *volatile deep[2048];
    deep[0] = malloc(1111);
    (void)deep[0];
}

static void *loser(void *unused)
{
    lose();
    pthread_barrier_wait(&all_lost);
    return unused;
}

static void *holder(void *unused)
{
    void *volatile block = malloc(2222);
    pthread_barrier_wait(&all_held);
    pause();
    free(block);
    return unused;
}

KEEP static void done(void)
{
    NO_TAIL_CALL();
}

int main(int count, __attribute__((unused)) char **arguments)
{
    pthread_t threads[LOSERS + HOLDERS];
    char *stacks = mmap(NULL, (size_t)(LOSERS + HOLDERS) * STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_barrier_init(&all_lost, NULL, LOSERS);
    pthread_barrier_init(&all_held, NULL, HOLDERS + 1);
    for (int i = 0; i < LOSERS + HOLDERS; i++) {
        char *stack = stacks + (size_t)i * STACK_BYTES;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        if (count > 1 && madvise(stack, 4096, GUARD_INSTALL) != 0)
            mprotect(stack, 4096, PROT_NONE);
        if (count > 1)
            pthread_attr_setstack(&attributes, stack + 4096, STACK_BYTES - 4096);
        CHECK(pthread_create(&threads[i], &attributes, i % 3 ? loser : holder, NULL) == 0);
    }
    pthread_barrier_wait(&all_held);
    for (int i = 0; i < LOSERS + HOLDERS; i++)
        if (i % 3)
            pthread_join(threads[i], NULL);
    done();
    return 0;
}
