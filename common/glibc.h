/* Everything that is assumed about the private layout of glibc's locks, threads and heaps. The
 * library applies it to its own process, and the collector to copies read from the target. Nothing
 * here allocates or locks, so it may run in a signal handler, unless it says otherwise.
 *
 * The library tries the locks before it relies on them (glibc_locks_are_as_known). What is read
 * from outside cannot be tried, so a glibc newer than GLIBC_NEWEST_KNOWN_MINOR gets a warning. */
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    /* The newest release, 2.N, on which the tests have passed: see `./quickstart systems`. */
    GLIBC_NEWEST_KNOWN_MINOR = 43,
    /* The value of a lock word that has waiters, in a mutex and in glibc's internal locks. */
    GLIBC_LOCK_CONTENDED = 2,
    /* Parts of a mutex's `__kind`. */
    GLIBC_MUTEX_TYPE_MASK = 3,
    GLIBC_MUTEX_ROBUST = 16,
    GLIBC_MUTEX_SHARED = 128,
    /* Where a lock keeps the ID of the thread that holds it exclusively, as an int. */
    GLIBC_MUTEX_OWNER_OFFSET = offsetof(pthread_mutex_t, __data.__owner),
    GLIBC_RWLOCK_WRITER_OFFSET = offsetof(pthread_rwlock_t, __data.__cur_writer),
    /* A thread's descriptor, whose address is its pthread_t, is aligned so and no larger than this.
     */
    GLIBC_DESCRIPTOR_ALIGNMENT = 64,
    GLIBC_DESCRIPTOR_BYTES = 2560,
    /* An entry of a thread's table of local storage. The descriptor points one entry into it. */
    GLIBC_STORAGE_ENTRY_BYTES = 16,
    /* HEAP_MAX_SIZE, to which each heap of the arenas after the first is aligned. */
    GLIBC_ARENA_HEAP_BYTES = 64 << 20,
};

/* An exported variable that tells debuggers where a descriptor keeps the thread's ID. */
#define GLIBC_TID_FIELD "_thread_db_pthread_tid"

/* The value of such a variable. */
struct glibc_field {
    uint32_t bits, count, offset;
};

/* The start of each heap of the arenas after the first. */
struct glibc_arena_heap {
    uint64_t arena, previous, size, writable_size;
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

typedef int glibc_mutex_function(pthread_mutex_t *mutex);
typedef int glibc_rwlock_function(pthread_rwlock_t *lock);

/* Takes a lock of each kind with the given functions, and checks the owner and the spare word. Not
 * for a signal handler. `tid` is the calling thread's. */
static inline bool glibc_locks_are_as_known(pid_t tid, glibc_mutex_function *lock_mutex,
                                            glibc_mutex_function *unlock_mutex,
                                            glibc_rwlock_function *lock_for_writing,
                                            glibc_rwlock_function *unlock_rwlock)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    const uint64_t *mutex_word = glibc_mutex_spare_word(&mutex);
    const uint64_t *rwlock_word = glibc_rwlock_spare_word(&rwlock);
    lock_mutex(&mutex);
    lock_for_writing(&rwlock);
    bool is_known = glibc_mutex_owner(&mutex) == tid && glibc_rwlock_writer(&rwlock) == tid &&
                    !*mutex_word && !*rwlock_word;
    unlock_rwlock(&rwlock);
    unlock_mutex(&mutex);
    return is_known && !glibc_mutex_owner(&mutex) && !glibc_rwlock_writer(&rwlock);
}

static inline bool glibc_is_arena_heap(const struct glibc_arena_heap *heap, uint64_t page_bytes)
{
    return heap->arena % GLIBC_ARENA_HEAP_BYTES < page_bytes &&
           heap->previous % GLIBC_ARENA_HEAP_BYTES == 0 && heap->size > 0 &&
           heap->size <= heap->writable_size && heap->writable_size <= GLIBC_ARENA_HEAP_BYTES &&
           heap->writable_size % page_bytes == 0;
}

/* glibc puts the descriptor of a thread that it starts at the top of that thread's stack. This
 * does not hold for the main thread. Below the stack is a guard page, which since glibc 2.42 on
 * Linux 6.13 is part of the same mapping, so that one mapping can hold several stacks. */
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

/* A join waits on a word of the other thread's descriptor, until the kernel clears it. The word is
 * the thread's ID, or since glibc 2.43 its state. Locks that processes share can wait in the same
 * way, so only the address tells for certain. */
static inline bool glibc_futex_may_be_join(int operation, int value)
{
    return operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) && value > 0;
}

/* A mutex waits with FUTEX_WAIT. A read-write lock, a timed mutex and Rust's mutex wait with a bit
 * set for the value 2 or 3. Conditions and semaphores expect other values. */
static inline bool glibc_futex_may_be_lock(int operation, int value)
{
    return (operation & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET || value == 2 || value == 3;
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
