/* The functions that the library stands in for. NAME is wrapped by wrap_NAME, which forwards to
 * library.real.NAME. Each list is a macro that applies its argument to every name. */
#ifndef LIBCOLLECTOR_WRAPPED_H
#define LIBCOLLECTOR_WRAPPED_H

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

/* clang-format off */
#define WRAPPED_HEAP(X) \
    X(malloc) X(calloc) X(realloc) X(reallocarray) X(free) X(memalign) X(aligned_alloc) \
    X(posix_memalign) X(valloc) X(pvalloc)

#define WRAPPED_MAPPINGS(X) X(mmap) X(mmap64) X(mremap) X(munmap)

#define WRAPPED_MUTEXES(X) \
    X(pthread_mutex_lock) X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) \
    X(pthread_mutex_trylock) X(pthread_mutex_unlock) X(mtx_lock) X(mtx_timedlock) \
    X(mtx_trylock) X(mtx_unlock)

#define WRAPPED_RWLOCKS(X) \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock) \
    X(pthread_rwlock_tryrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_timedwrlock) \
    X(pthread_rwlock_clockwrlock) X(pthread_rwlock_trywrlock) X(pthread_rwlock_unlock)

#define WRAPPED_WAITS(X) \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) X(cnd_wait) \
    X(cnd_timedwait) X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(pthread_barrier_wait) \
    X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(thrd_join)

#define WRAPPED_SIGNALS(X) \
    X(sigaction) X(signal) X(sysv_signal) X(__sysv_signal) X(sigprocmask) X(pthread_sigmask) \
    X(sigaltstack) X(bsd_signal) X(ssignal) X(sigset) X(sigignore)

#define WRAPPED_RAW_SIGNALS(X) X(syscall)

#define WRAPPED_THREADS(X) X(pthread_create) X(thrd_create)

#define WRAPPED_OBJECTS(X) X(dlclose)

#define WRAPPED_EXITS(X) X(_exit) X(_Exit) X(fork) X(_Fork) X(clone)

#define WRAPPED_PROGRAMS(X) \
    X(execve) X(execv) X(execvp) X(execvpe) X(execl) X(execle) X(execlp) X(fexecve) X(execveat) \
    X(posix_spawn) X(posix_spawnp) X(system) X(popen)

#define WRAPPED_EXPORTS(X) \
    WRAPPED_HEAP(X) WRAPPED_MAPPINGS(X) WRAPPED_MUTEXES(X) WRAPPED_RWLOCKS(X) WRAPPED_WAITS(X) \
    WRAPPED_SIGNALS(X) WRAPPED_RAW_SIGNALS(X) WRAPPED_THREADS(X) WRAPPED_OBJECTS(X) \
    WRAPPED_EXITS(X) WRAPPED_PROGRAMS(X)

/* Entry points that only a replacement allocator has beside malloc: C++ operators, by their
 * mangled names, and jemalloc's own interface. Exporting them would change which definition other
 * programs get, so they are rebound instead. The C++ library's operators need no wrapper, since
 * they call malloc and free. */
#define WRAPPED_NEW(X) \
    X(_Znwm) X(_Znam) X(_ZnwmRKSt9nothrow_t) X(_ZnamRKSt9nothrow_t) X(_ZnwmSt11align_val_t) \
    X(_ZnamSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t) X(mallocx)

#define WRAPPED_DELETE(X) \
    X(_ZdlPv) X(_ZdaPv) X(_ZdlPvm) X(_ZdaPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdaPvRKSt9nothrow_t) \
    X(_ZdlPvSt11align_val_t) X(_ZdaPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) \
    X(_ZdaPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t) X(dallocx) X(sdallocx) X(free_sized) \
    X(free_aligned_sized)

#define WRAPPED_EXTRAS(X) WRAPPED_NEW(X) WRAPPED_DELETE(X) X(rallocx)
/* clang-format on */

/* Obsolete, but they too could reset the clock's signal. */
sighandler_t bsd_signal(int number, sighandler_t handler);

/* Each extra takes at most three arguments, all in integer registers, which are passed along. */
#define WRAPPED_DECLARE_NEW(name) void *name(size_t size, size_t second, size_t third);
#define WRAPPED_DECLARE_DELETE(name) void name(void *block, size_t second, size_t third);
WRAPPED_NEW(WRAPPED_DECLARE_NEW)
WRAPPED_DELETE(WRAPPED_DECLARE_DELETE)
void *rallocx(void *block, size_t size, int flags);

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define WRAPPED_DECLARE(name) __attribute__((visibility("hidden"))) __typeof__(name) wrap_##name;
WRAPPED_EXPORTS(WRAPPED_DECLARE)
WRAPPED_EXTRAS(WRAPPED_DECLARE)

/* The definitions that the target would use without this library. An extra may be NULL. */
struct wrapped_functions {
#define WRAPPED_MEMBER(name) __typeof__(name) *name;
    WRAPPED_EXPORTS(WRAPPED_MEMBER)
    WRAPPED_EXTRAS(WRAPPED_MEMBER)
    size_t (*malloc_usable_size)(void *block);
    int (*sem_trywait)(sem_t *semaphore);
};

#pragma GCC diagnostic pop

/* Exports wrap_NAME as NAME, from the file that defines it. */
#define WRAPPED_EXPORT(name) __asm__(".globl " #name "\n.set " #name ", wrap_" #name);

#endif
