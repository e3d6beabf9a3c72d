/* Does the same work twice: in one thread, and then in a pool with a thread for each core.
 * usage: pool [BLOCKS] */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOT_INLINED __attribute__((noinline))

enum { BLOCK_SIZE = 40000, FIRST_NUMBER = 1000000, MOST_THREADS = 64, PAUSE_US = 250000 };

struct work {
    unsigned block_count;
    atomic_uint next_block;
    atomic_ulong primes;
    atomic_ulong steps;
};

static bool is_prime(unsigned number)
{
    for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

NOT_INLINED static unsigned count_primes(unsigned first)
{
    unsigned count = 0;
    for (unsigned number = first; number < first + BLOCK_SIZE; number++)
        count += is_prime(number);
    return count;
}

NOT_INLINED static unsigned count_collatz_steps(unsigned first)
{
    unsigned steps = 0;
    for (unsigned start = first; start < first + BLOCK_SIZE; start++)
        for (unsigned long number = start; number != 1; steps++)
            number = number % 2 ? 3 * number + 1 : number / 2;
    return steps;
}

NOT_INLINED static void process_blocks(struct work *work)
{
    for (unsigned block; (block = work->next_block++) < work->block_count;) {
        work->primes += count_primes(FIRST_NUMBER + block * BLOCK_SIZE);
        work->steps += count_collatz_steps(FIRST_NUMBER + block * BLOCK_SIZE);
    }
}

NOT_INLINED static void run_serially(unsigned block_count)
{
    struct work work = {.block_count = block_count};
    process_blocks(&work);
    printf("one thread: %lu primes, %lu steps\n", work.primes, work.steps);
}

static void *pool_worker(void *work)
{
    process_blocks(work);
    return NULL;
}

NOT_INLINED static void run_on_pool(unsigned block_count)
{
    struct work work = {.block_count = block_count};
    pthread_t threads[MOST_THREADS];
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    int count = 0;
    while ((count < cores || count < 2) && count < MOST_THREADS &&
           pthread_create(&threads[count], NULL, pool_worker, &work) == 0)
        count++;
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%d threads: %lu primes, %lu steps\n", count, work.primes, work.steps);
}

int main(int argc, char **argv)
{
    unsigned block_count = argc > 1 ? strtoul(argv[1], NULL, 10) : 60;
    run_serially(block_count);
    usleep(PAUSE_US);
    run_on_pool(block_count);
    return 0;
}
