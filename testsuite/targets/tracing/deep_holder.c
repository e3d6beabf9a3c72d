/* Takes and releases a lock under a very deep stack, which is costly to unwind, and prints the CPU
 * time of the two calls and how much of it passed with the lock held. With -DSHIM it is the library
 * that stands behind the collector's wrappers, and notes when the lock really changes hands. */
#include "../awkward/awkward.h"
#include <dlfcn.h>

extern __thread double taken, released;

#ifdef SHIM
__thread double taken, released;

static int forward(const char *name, pthread_mutex_t *mutex)
{
    return ((int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, name))(mutex);
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    int error = forward("pthread_mutex_trylock", mutex);
    taken = cpu_now();
    return error;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    released = cpu_now();
    return forward("pthread_mutex_unlock", mutex);
}
#else
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_t waiter;

static void *wait_for_mutex(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

KEEP static void hold(void)
{
    double before = cpu_now();
    pthread_mutex_lock(&mutex);
    double after = cpu_now();
    printf("truth lock %f\ntruth lock_held %f\n", after - before, after - taken);
    waiter = start(wait_for_mutex);
    while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) != 2) /* 2: has a waiter */
        sched_yield();
    before = cpu_now();
    pthread_mutex_unlock(&mutex);
    printf("truth unlock %f\ntruth unlock_held %f\n", cpu_now() - before, released - before);
}

KEEP static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        hold();
    NO_TAIL_CALL();
}

int main(void)
{
    descend(50000);
    return pthread_join(waiter, NULL);
}
#endif
