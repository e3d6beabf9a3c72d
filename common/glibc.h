/* Everything that is assumed about the private layout of glibc's locks and threads. The library
 * applies it to locks in its own process, and the collector to copies read from the target. Nothing
 * here allocates or locks, so it may run in a signal handler. */
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    /* The value of a lock word that has waiters, in a mutex and in glibc's internal locks. */
    GLIBC_LOCK_CONTENDED = 2,
    /* Parts of a mutex's `__kind`. */
    GLIBC_MUTEX_TYPE_MASK = 3,
    GLIBC_MUTEX_ROBUST = 16,
    GLIBC_MUTEX_SHARED = 128,
    /* Where a lock keeps the ID of the thread that holds it exclusively, as an int. */
    GLIBC_MUTEX_OWNER_OFFSET = offsetof(pthread_mutex_t, __data.__owner),
    GLIBC_RWLOCK_WRITER_OFFSET = offsetof(pthread_rwlock_t, __data.__cur_writer),
};

/* 0 if the mutex is free. */
static inline pid_t glibc_mutex_owner(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

/* 0 if the lock is free or held by readers, who are not listed anywhere. */
static inline pid_t glibc_rwlock_writer(const pthread_rwlock_t *lock)
{
    return __atomic_load_n(&lock->__data.__cur_writer, __ATOMIC_RELAXED);
}

/* Whether these bytes look like a mutex that is held and has waiters. */
static inline bool glibc_mutex_is_contended(const pthread_mutex_t *mutex)
{
    return mutex->__data.__lock == GLIBC_LOCK_CONTENDED && mutex->__data.__nusers > 0;
}

/* Whether a second lock by the owner fails with EDEADLK. */
static inline bool glibc_mutex_checks_errors(const pthread_mutex_t *mutex)
{
    return (mutex->__data.__kind & GLIBC_MUTEX_TYPE_MASK) == PTHREAD_MUTEX_ERRORCHECK;
}

/* A word that glibc clears when the lock is initialised and never uses afterwards. NULL if the lock
 * has none, or is shared with other processes. */
static inline void *glibc_mutex_spare_word(pthread_mutex_t *mutex)
{
    bool has_none = mutex->__data.__kind & (GLIBC_MUTEX_ROBUST | GLIBC_MUTEX_SHARED);
    return has_none ? NULL : &mutex->__data.__list.__prev;
}

static inline void *glibc_rwlock_spare_word(pthread_rwlock_t *lock)
{
    return lock->__data.__shared ? NULL : &lock->__data.__pad2;
}

/* glibc puts the descriptor of a thread that it starts at the top of that thread's stack. This
 * does not hold for the main thread. */
static inline uintptr_t glibc_stack_top(pthread_t thread)
{
    return (uintptr_t)thread;
}

/* The following functions read the arguments of a futex call in which a thread waits. */

/* An ordinary mutex waits on its first word. glibc's internal locks wait in the same way. */
static inline bool glibc_futex_is_plain_lock(int operation, int value)
{
    return (operation & FUTEX_CMD_MASK) == FUTEX_WAIT && value == GLIBC_LOCK_CONTENDED;
}

/* A mutex that inherits priority, or a robust one, whose word has FUTEX_WAITERS set. */
static inline bool glibc_futex_is_special_mutex(int operation, int value)
{
    int command = operation & FUTEX_CMD_MASK;
    return command == FUTEX_LOCK_PI || (command == FUTEX_WAIT && value < 0);
}

/* A join waits on a word that holds the thread's ID, `value`, until the kernel clears it. */
static inline bool glibc_futex_is_join(int operation, int value)
{
    return operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) && value > 0;
}

static inline bool glibc_futex_is_semaphore(int operation, int value)
{
    return (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET && value == 0;
}

/* The address of a read-write lock, from that of one of its three futex words. Only the word that
 * counts readers is waited on with a value as high as READERS_WAIT. */
static inline uint64_t glibc_rwlock_of_futex(uint64_t address, int value)
{
    enum { READERS_WAIT = 4 };
    if (address % _Alignof(pthread_rwlock_t))
        return address - offsetof(pthread_rwlock_t, __data.__writers_futex);
    return (unsigned)value >= READERS_WAIT
               ? address
               : address - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
}

/* A condition variable has two adjacent futex words, one for each group of waiters. */
static inline uint64_t glibc_condition_of_futex(uint64_t address)
{
    return address - address % _Alignof(pthread_cond_t) -
           offsetof(pthread_cond_t, __data.__g_signals);
}

/* A barrier waits on its second word, which counts the rounds. */
static inline uint64_t glibc_barrier_of_futex(uint64_t address)
{
    return address - sizeof(uint32_t);
}
