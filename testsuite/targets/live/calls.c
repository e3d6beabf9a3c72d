/* Calls of known shape and cost, chosen by the argument. */
#include "work.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t is_locked;
static jmp_buf escape;

NOINLINE void checkpoint(void)
{
    KEEP(0);
}

NOINLINE void descend(int depth)
{
    BURN_MS(10);
    if (depth > 0)
        descend(depth - 1);
    KEEP(depth);
}

static void *descend_from(void *depth)
{
    descend((int)(long)depth);
    return NULL;
}

/* Holds the lock until the main thread has waited for 200 ms. */
static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&table_lock);
    sem_post(&is_locked);
    while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    usleep(200000);
    pthread_mutex_unlock(&table_lock);
    return unused;
}

NOINLINE void mixed(void)
{
    BURN_MS(50);
    usleep(100000);
    pthread_mutex_lock(&table_lock); /* waits for the lock */
    pthread_mutex_unlock(&table_lock);
}

NOINLINE void job(int number, const char *name)
{
    if (number == 1)
        longjmp(escape, 1);
    if (number == 2)
        checkpoint();
    if (number == 3)
        sleep(1);
    KEEP(name);
}

NOINLINE void statement_close(void)
{
    KEEP(0);
}

/* Like SQLite, it closes a statement of its own on the way. */
NOINLINE void statement_open(const char *text)
{
    statement_close();
    KEEP(text);
}

static void run_statements(void)
{
    statement_open("never closed");
    statement_open("long");
    BURN_MS(60);
    statement_close();
    BURN_MS(60);
    statement_open("short");
    statement_close();
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "";
    pthread_t thread;

    if (strcmp(shape, "recursion") == 0) {
        pthread_create(&thread, NULL, descend_from, (void *)2);
        descend(3);
        pthread_join(thread, NULL);
    } else if (strcmp(shape, "mixed") == 0) {
        sem_init(&is_locked, 0, 0);
        pthread_create(&thread, NULL, hold_lock, NULL);
        while (sem_trywait(&is_locked) != 0)
            usleep(1000);
        mixed();
        pthread_join(thread, NULL);
    } else if (strcmp(shape, "jobs") == 0) {
        for (volatile int number = 0; number < 3; number++)
            if (!setjmp(escape))
                job(number, "\033[2Jjob");
    } else if (strcmp(shape, "sleeper") == 0) {
        for (volatile int number = 2; number < 5; number++)
            job(number, "nap");
    } else if (strcmp(shape, "statements") == 0) {
        run_statements();
    } else if (strcmp(shape, "condition") == 0) {
        struct timespec deadline = {time(NULL) + atoi(argv[2]), 0};

        pthread_mutex_lock(&table_lock);
        pthread_cond_timedwait(&never, &table_lock, &deadline);
    }
    return 0;
}
