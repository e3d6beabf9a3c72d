/* Threads are cancelled in every kind of wait, and at any instruction, and leave by pthread_exit.
 */
#include "awkward.h"
#include <semaphore.h>

enum { ROUNDS = 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t never, started;
static int cleanups;

KEEP static void clean_up(void *unused)
{
    void *volatile block = malloc(8);
    free(block);
    cleanups++;
    pthread_mutex_unlock(&mutex);
    (void)unused;
}

static void *in_condition(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, unused);
    sem_post(&started);
    for (;;)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(0);
}

static void *in_semaphore(void *unused)
{
    sem_post(&started);
    sem_wait(&never);
    return unused;
}

static void *anywhere(void *unused)
{
    burn(0.002);
    sem_post(&started);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        NO_TAIL_CALL();
    return unused;
}

int main(void)
{
    void *(*const bodies[])(void *) = {in_condition, in_semaphore, anywhere};
    sem_init(&never, 0, 0);
    sem_init(&started, 0, 0);
    for (int round = 0; round < 3 * ROUNDS; round++) {
        void *result;
        pthread_t thread = start(bodies[round % 3]);
        sem_wait(&started);
        burn(0.003);
        CHECK(pthread_cancel(thread) == 0);
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    CHECK(cleanups == ROUNDS);
    expect("i.heapalloccnt", "clean_up", ROUNDS);
    return ok();
}
