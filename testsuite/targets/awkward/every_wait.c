/* Each way of waiting counts once, and gives the result that it gives alone. */
#include "awkward.h"
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static pthread_t holder;
static _Atomic int holding, step;

static const struct timespec *soon(clockid_t clock)
{
    static struct timespec deadline;
    clock_gettime(clock, &deadline);
    deadline.tv_nsec += 50000000;
    deadline.tv_sec += deadline.tv_nsec / 1000000000;
    deadline.tv_nsec %= 1000000000;
    return &deadline;
}

/* Returns some time after the main thread has blocked in its next step. */
static void await_step(int wanted)
{
    for (long call = 0; call != SYS_futex; usleep(1000)) {
        if (step != wanted)
            continue;
        FILE *file = fopen("/proc/self/syscall", "r");
        CHECK(file);
        if (fscanf(file, "%ld", &call) != 1)
            call = 0;
        fclose(file);
    }
}

static void *hold(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    mtx_lock(&c11_mutex);
    holding = 1;
    await_step(1), pthread_mutex_unlock(&mutex);
    await_step(2), pthread_rwlock_unlock(&rwlock);
    await_step(3), mtx_unlock(&c11_mutex);
    await_step(4), sem_post(&semaphore);
    await_step(5), pthread_barrier_wait(&barrier);
    await_step(6);
    return unused;
}

KEEP static void time_out(void)
{
    const clockid_t real = CLOCK_REALTIME, steady = CLOCK_MONOTONIC;
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    CHECK(pthread_mutex_timedlock(&mutex, soon(real)) == ETIMEDOUT);
    CHECK(pthread_mutex_clocklock(&mutex, steady, soon(steady)) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedrdlock(&rwlock, soon(real)) == ETIMEDOUT);
    CHECK(pthread_rwlock_clockrdlock(&rwlock, steady, soon(steady)) == ETIMEDOUT);
    CHECK(pthread_rwlock_timedwrlock(&rwlock, soon(real)) == ETIMEDOUT);
    CHECK(pthread_rwlock_clockwrlock(&rwlock, steady, soon(steady)) == ETIMEDOUT);
    CHECK(mtx_timedlock(&c11_mutex, soon(real)) == thrd_timedout);
    CHECK(sem_timedwait(&semaphore, soon(real)) == -1 && errno == ETIMEDOUT);
    CHECK(sem_clockwait(&semaphore, steady, soon(steady)) == -1 && errno == ETIMEDOUT);
    CHECK(pthread_timedjoin_np(holder, NULL, soon(real)) == ETIMEDOUT);
    CHECK(pthread_clockjoin_np(holder, NULL, steady, soon(steady)) == ETIMEDOUT);
    pthread_mutex_lock(&own);
    CHECK(pthread_cond_timedwait(&condition, &own, soon(real)) == ETIMEDOUT);
    CHECK(pthread_cond_clockwait(&condition, &own, steady, soon(steady)) == ETIMEDOUT);
}

KEEP static void wait_for_ever(void)
{
    step = 1;
    CHECK(pthread_mutex_lock(&mutex) == 0);
    step = 2;
    CHECK(pthread_rwlock_rdlock(&rwlock) == 0);
    step = 3;
    CHECK(mtx_lock(&c11_mutex) == thrd_success);
    step = 4;
    CHECK(sem_wait(&semaphore) == 0);
    step = 5;
    pthread_barrier_wait(&barrier);
    step = 6;
    CHECK(pthread_join(holder, NULL) == 0);
}

KEEP static void never_wait(void)
{
    pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    CHECK(pthread_mutex_lock(&recursive) == 0 && pthread_mutex_lock(&recursive) == 0);
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY && mtx_trylock(&c11_mutex) == thrd_busy);
    CHECK(sem_post(&semaphore) == 0 && sem_wait(&semaphore) == 0);
}

int main(void)
{
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    CHECK(pthread_mutex_lock(&checked) == 0);
    CHECK(pthread_mutex_lock(&checked) == EDEADLK);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    mtx_init(&c11_mutex, mtx_timed);
    for (holder = start(hold); !holding;)
        usleep(1000);
    time_out();
    never_wait();
    wait_for_ever();
    expect("i.syncn", "time_out", 13);
    expect("i.syncn", "never_wait", 0);
    expect("i.syncn", "wait_for_ever", 6);
    return ok();
}
