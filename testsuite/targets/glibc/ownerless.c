/* A library whose mutexes do not say who holds them, as those of some later glibc may not. */
#include <errno.h>
#include <pthread.h>

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return __atomic_exchange_n(&mutex->__data.__lock, 1, __ATOMIC_ACQUIRE) ? EBUSY : 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    while (pthread_mutex_trylock(mutex) != 0)
        sched_yield();
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    __atomic_store_n(&mutex->__data.__lock, 0, __ATOMIC_RELEASE);
    return 0;
}
