/* Each argument names a habit that one rule of advice is about, or its harmless twin. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))
#define REPEAT_FOR(seconds) for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)

enum { BATCH = 200000, BUFFER_SIZE = 1 << 18, THREAD_COUNT = 3 };

static volatile unsigned long sink = 7;
static volatile size_t buffer_size = BUFFER_SIZE;
static char buffer[BUFFER_SIZE], other_buffer[BUFFER_SIZE];
static void *volatile blocks[BATCH];
static clock_t work_end;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long value)
{
    return (value ^ value >> 7) * 0x9e3779b97f4a7c15UL; /* the inlined line */
}

KEEP static void multiply(void)
{
    unsigned long value = sink;
    for (int i = 0; i < BATCH; i++)
        value = scramble(value); /* the calling line */
    sink = value;
} /* the end of multiply */

KEEP static void compute(double seconds)
{
    REPEAT_FOR(seconds)
    multiply(); /* the real call */
}

KEEP static void divide(void)
{
    unsigned long value = sink;
    for (unsigned long i = 3; i < BATCH; i++)
        value = ~value / i; /* the division */
    sink = value;
}

/* The registers that it must save give it an entry and an exit that any processor takes time over.
 */
KEEP static void tiny(void)
{
    __asm__ volatile("" ::: "rbx", "r12", "r13", "r14", "r15");
}

KEEP static void clear(void)
{
    memset(buffer, (int)sink, buffer_size); /* the memset */
    sink = (unsigned long)buffer[sink % BUFFER_SIZE];
}

KEEP static void copy(void)
{
    memcpy(other_buffer, buffer, buffer_size);
    sink = (unsigned long)other_buffer[sink % BUFFER_SIZE];
}

KEEP static void allocate(int keeps)
{
    for (int i = 0; i < BATCH; i++) {
        blocks[i] = malloc(24); /* the allocation */
        if (!keeps)
            free(blocks[i]);
    }
}

KEEP static void *sleep_with_lock(void *lock)
{
    for (int i = 0; i < 10; i++) {
        pthread_mutex_lock(lock); /* the wait */
        usleep(20000);
        pthread_mutex_unlock(lock);
    }
    return NULL;
}

static void *sleep_with_own_lock(void *unused)
{
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    sleep_with_lock(&lock);
    return unused;
}

/* The threads end together, however unevenly they are scheduled. */
static void *work(void *unused)
{
    while (clock() < work_end)
        multiply();
    return unused;
}

static void run_threads(void *(*start)(void *))
{
    pthread_t threads[THREAD_COUNT];
    work_end = clock() + CLOCKS_PER_SEC / 2;
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_create(&threads[i], NULL, start, &table_lock);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
}

KEEP void never_called(void)
{
    sink++;
}

static void *help(void *unused)
{
    compute(0.03);
    return unused;
}

static void compute_with_helper(void)
{
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    compute(1.2);
    pthread_join(helper, NULL);
}

static void call_tiny(void)
{
    for (int i = 0; i < BATCH; i++)
        tiny();
}

static void repeat(void (*action)(void))
{
    for (double end = cpu_seconds() + 0.3; cpu_seconds() < end;)
        for (int i = 0; i < 20; i++)
            action();
}

static void practise(const char *habit)
{
    if (!strcmp(habit, "compute"))
        compute(1.2);
    else if (!strcmp(habit, "blink"))
        compute(0.03);
    else if (!strcmp(habit, "churn") || !strcmp(habit, "hoard"))
        allocate(habit[0] == 'h');
    else if (!strcmp(habit, "share"))
        run_threads(sleep_with_lock);
    else if (!strcmp(habit, "own"))
        run_threads(sleep_with_own_lock);
    else if (!strcmp(habit, "parallel"))
        run_threads(work);
    else if (!strcmp(habit, "help"))
        compute_with_helper();
    else if (!strcmp(habit, "call"))
        repeat(call_tiny);
    else
        repeat(!strcmp(habit, "divide") ? divide : !strcmp(habit, "clear") ? clear : copy);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        practise(argv[i]);
    return 0;
}
