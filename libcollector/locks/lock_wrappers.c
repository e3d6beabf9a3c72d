/* Traces mutexes, read-write locks and the other ways in which a thread waits for another. A lock
 * that is free costs one attempt to take it, and no reading of the clock. */
#include "common/clock.h"
#include "libcollector/locks/deadlock_detector.h"
#include "libcollector/locks/gil_wait.h"

#include <errno.h>

#define TRACED static __attribute__((noinline))

/* How late the kernel may end a timed wait. */
#define TIMER_SLACK_NS (50 * NS_PER_US)

static void observe(enum deadlock_step step, enum record_wait_kind kind, const void *lock,
                    const struct machine_frame *frame)
{
    if (!(library.control.settings.features & DATA_DEADLOCKS) || locks_watched.is_layout_unknown)
        return;
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    int saved_errno = errno;
    deadlock_observe(thread, step, kind, lock, frame);
    errno = saved_errno;
    thread_leave(thread);
}

static bool has_lock(int error)
{
    return error == 0 || error == EOWNERDEAD;
}

/* A request for a lock. With no deadline it waits for ever. */
struct lock_call {
    enum record_wait_kind kind;
    void *lock;
    const struct timespec *deadline;
    bool has_clock;
    clockid_t clock;
};

static int try_lock(const struct lock_call *request)
{
    if (request->kind == WAIT_MUTEX)
        return library.real.pthread_mutex_trylock(request->lock);
    return request->kind == WAIT_READ_LOCK ? library.real.pthread_rwlock_tryrdlock(request->lock)
                                           : library.real.pthread_rwlock_trywrlock(request->lock);
}

#define CALL_LOCK(request, plain, timed, clocked)                                                  \
    ((request)->has_clock                                                                          \
         ? library.real.clocked((request)->lock, (request)->clock, (request)->deadline)            \
     : (request)->deadline ? library.real.timed((request)->lock, (request)->deadline)              \
                           : library.real.plain((request)->lock))

static int take_lock(const struct lock_call *request)
{
    if (request->kind == WAIT_MUTEX)
        return CALL_LOCK(request, pthread_mutex_lock, pthread_mutex_timedlock,
                         pthread_mutex_clocklock);
    if (request->kind == WAIT_READ_LOCK)
        return CALL_LOCK(request, pthread_rwlock_rdlock, pthread_rwlock_timedrdlock,
                         pthread_rwlock_clockrdlock);
    return CALL_LOCK(request, pthread_rwlock_wrlock, pthread_rwlock_timedwrlock,
                     pthread_rwlock_clockwrlock);
}

/* Most waits end before the threshold, so the first part is timed, and needs no stack or record.
 * A seccomp filter may allow only the target's own way of waiting. */
static int wait_for_lock(const struct lock_call *request, const struct machine_frame *frame)
{
    uint64_t threshold_ns = library.control.settings.sync_threshold_ns;
    int error = ETIMEDOUT;
    if (!request->deadline && threshold_ns >= TIMER_SLACK_NS &&
        !(library.sandbox.forbidden & CALL_BIT(CALL_TIMED_WAIT))) {
        struct timespec deadline =
            clock_timespec(clock_read_ns(CLOCK_REALTIME) + threshold_ns - TIMER_SLACK_NS);
        error = take_lock(&(struct lock_call){request->kind, request->lock, .deadline = &deadline});
    }
    if (!has_lock(error)) {
        wait_announce(frame);
        error = take_lock(request);
    }
    wait_finish(frame);
    return error;
}

/* With a bad deadline or clock the real call may fail where a trylock would succeed, so such a
 * request is passed on untraced. */
static bool is_valid(const struct lock_call *request)
{
    return (!request->deadline || (uint64_t)request->deadline->tv_nsec < NS_PER_S) &&
           (request->clock == CLOCK_REALTIME || request->clock == CLOCK_MONOTONIC);
}

/* `is_taken` says that a trylock has just found the lock taken. */
static int acquire(struct lock_call request, bool is_taken, const struct machine_frame *frame)
{
    if ((library_mode() & LOCKS_OFF) || !is_valid(&request))
        return take_lock(&request);
    if (library.control.settings.sync_threshold_ns == 0)
        wait_capture_ahead(frame);
    int error = is_taken ? EBUSY : try_lock(&request);
    if (error == EBUSY) {
        if (!request.deadline)
            observe(DEADLOCK_BLOCKING, request.kind, request.lock, frame);
        error = gil_wait_start(request.kind, request.lock) ? wait_for_lock(&request, frame)
                                                           : take_lock(&request);
    } else if (library.control.settings.sync_threshold_ns == 0 &&
               wait_start(request.kind, request.lock)) {
        wait_finish(frame);
    }
    enum deadlock_step step = request.deadline ? DEADLOCK_TRIED : DEADLOCK_ACQUIRED;
    observe(has_lock(error) ? step : DEADLOCK_FAILED, request.kind, request.lock, frame);
    return error;
}

TRACED int traced_lock(void *lock, enum record_wait_kind kind, bool is_taken)
{
    int error = acquire((struct lock_call){.kind = kind, .lock = lock}, is_taken, MACHINE_FRAME());
    MACHINE_KEEP_FRAME();
    return error;
}

TRACED int traced_timed_lock(void *lock, enum record_wait_kind kind, bool has_clock,
                             clockid_t clock, const struct timespec *deadline)
{
    int error =
        acquire((struct lock_call){kind, lock, deadline, has_clock, clock}, false, MACHINE_FRAME());
    MACHINE_KEEP_FRAME();
    return error;
}

TRACED int traced_try(void *lock, enum record_wait_kind kind)
{
    library_mode();
    int error = try_lock(&(struct lock_call){.kind = kind, .lock = lock});
    if (has_lock(error))
        observe(DEADLOCK_TRIED, kind, lock, MACHINE_FRAME());
    return error;
}

static bool ignores_free_locks(void)
{
    return library_peek_mode() & (LOCKS_OFF | LOCKS_ONLY_WAITS);
}

#define DEFINE_LOCK(type, kind, plain, attempt, timed, clocked)                                    \
    int wrap_##plain(type *lock)                                                                   \
    {                                                                                              \
        uint32_t mode = library_peek_mode();                                                       \
        if (mode & LOCKS_OFF)                                                                      \
            return library.real.plain(lock);                                                       \
        if (UNLIKELY(!(mode & LOCKS_ONLY_WAITS)))                                                  \
            return traced_lock(lock, kind, false);                                                 \
        int error = library.real.attempt(lock);                                                    \
        return LIKELY(error != EBUSY) ? error : traced_lock(lock, kind, true);                     \
    }                                                                                              \
    int wrap_##attempt(type *lock)                                                                 \
    {                                                                                              \
        return ignores_free_locks() ? library.real.attempt(lock) : traced_try(lock, kind);         \
    }                                                                                              \
    int wrap_##timed(type *lock, const struct timespec *deadline)                                  \
    {                                                                                              \
        return traced_timed_lock(lock, kind, false, CLOCK_REALTIME, deadline);                     \
    }                                                                                              \
    int wrap_##clocked(type *lock, clockid_t clock, const struct timespec *deadline)               \
    {                                                                                              \
        return traced_timed_lock(lock, kind, true, clock, deadline);                               \
    }

DEFINE_LOCK(pthread_mutex_t, WAIT_MUTEX, pthread_mutex_lock, pthread_mutex_trylock,
            pthread_mutex_timedlock, pthread_mutex_clocklock)
DEFINE_LOCK(pthread_rwlock_t, WAIT_READ_LOCK, pthread_rwlock_rdlock, pthread_rwlock_tryrdlock,
            pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock)
DEFINE_LOCK(pthread_rwlock_t, WAIT_WRITE_LOCK, pthread_rwlock_wrlock, pthread_rwlock_trywrlock,
            pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock)

/* Returns the time for wait_record_release. */
static uint64_t prepare_release(const void *mutex, const struct machine_frame *frame)
{
    library_mode();
    observe(DEADLOCK_RELEASING, WAIT_MUTEX, mutex, frame);
    return wait_note_release(mutex);
}

static int release(pthread_mutex_t *mutex, const struct machine_frame *frame)
{
    uint64_t time_ns = prepare_release(mutex, frame);
    int error = library.real.pthread_mutex_unlock(mutex);
    wait_record_release(mutex, time_ns, frame);
    return error;
}

TRACED int traced_unlock(pthread_mutex_t *mutex)
{
    int error = release(mutex, MACHINE_FRAME());
    MACHINE_KEEP_FRAME();
    return error;
}

int wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (LIKELY(ignores_free_locks() && !wait_is_watched(mutex)))
        return library.real.pthread_mutex_unlock(mutex);
    return traced_unlock(mutex);
}

int wrap_pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    if (!(library_mode() & (LOCKS_OFF | LOCKS_ONLY_WAITS)))
        observe(DEADLOCK_RELEASING, WAIT_WRITE_LOCK, lock, MACHINE_FRAME());
    return library.real.pthread_rwlock_unlock(lock);
}

/* In glibc a C11 mutex is a POSIX one, with other names for the results. */
static int c11_result(int error)
{
    return error == 0           ? thrd_success
           : error == EBUSY     ? thrd_busy
           : error == ETIMEDOUT ? thrd_timedout
                                : thrd_error;
}

static int acquire_c11(mtx_t *mutex, const struct timespec *deadline,
                       const struct machine_frame *frame)
{
    return c11_result(
        acquire((struct lock_call){WAIT_MUTEX, mutex, .deadline = deadline}, false, frame));
}

int wrap_mtx_lock(mtx_t *mutex)
{
    if (library_mode() & LOCKS_OFF)
        return library.real.mtx_lock(mutex);
    int result = acquire_c11(mutex, NULL, MACHINE_FRAME());
    MACHINE_KEEP_FRAME();
    return result;
}

int wrap_mtx_timedlock(mtx_t *mutex, const struct timespec *deadline)
{
    int result = acquire_c11(mutex, deadline, MACHINE_FRAME());
    MACHINE_KEEP_FRAME();
    return result;
}

int wrap_mtx_trylock(mtx_t *mutex)
{
    return c11_result(wrap_pthread_mutex_trylock((pthread_mutex_t *)mutex));
}

int wrap_mtx_unlock(mtx_t *mutex)
{
    return c11_result(release((pthread_mutex_t *)mutex, MACHINE_FRAME()));
}

/* For calls that cannot be split into a short wait and a long one. */
#define WAIT_IN(kind, object, call)                                                                \
    ({                                                                                             \
        bool is_traced = wait_start(kind, (const void *)(object));                                 \
        if (is_traced)                                                                             \
            wait_announce(MACHINE_FRAME());                                                        \
        int wait_result = library.real.call;                                                       \
        if (is_traced)                                                                             \
            wait_finish(MACHINE_FRAME());                                                          \
        wait_result;                                                                               \
    })

#define DEFINE_WAIT(name, kind, object, parameters, arguments)                                     \
    int wrap_##name parameters                                                                     \
    {                                                                                              \
        if (library_mode() & LOCKS_OFF)                                                            \
            return library.real.name arguments;                                                    \
        return WAIT_IN(kind, object, name arguments);                                              \
    }

#define DEFINE_CONDITION_WAIT(name, parameters, arguments)                                         \
    int wrap_##name parameters                                                                     \
    {                                                                                              \
        if (library_mode() & LOCKS_OFF)                                                            \
            return library.real.name arguments;                                                    \
        int result;                                                                                \
        if (gil_wait_begin(condition, MACHINE_FRAME())) {                                          \
            observe(DEADLOCK_RELEASING, WAIT_MUTEX, mutex, MACHINE_FRAME());                       \
            result = library.real.name arguments;                                                  \
            gil_wait_end(condition, MACHINE_FRAME());                                              \
        } else {                                                                                   \
            wait_record_release(mutex, prepare_release(mutex, MACHINE_FRAME()), MACHINE_FRAME());  \
            result = WAIT_IN(WAIT_CONDITION, condition, name arguments);                           \
        }                                                                                          \
        observe(DEADLOCK_ACQUIRED, WAIT_MUTEX, mutex, MACHINE_FRAME());                            \
        return result;                                                                             \
    }

#define DEFINE_JOIN(name, parameters)                                                              \
    int wrap_##name parameters                                                                     \
    {                                                                                              \
        if (library_mode() & LOCKS_OFF)                                                            \
            return library.real.name(thread, result);                                              \
        observe(DEADLOCK_BLOCKING, WAIT_JOIN, (void *)thread, MACHINE_FRAME());                    \
        int error = WAIT_IN(WAIT_JOIN, thread, name(thread, result));                              \
        observe(DEADLOCK_FAILED, WAIT_JOIN, (void *)thread, MACHINE_FRAME());                      \
        return error;                                                                              \
    }

/* sem_wait is a cancellation point even when it need not wait, and sem_trywait is not. */
static bool takes_semaphore_at_once(sem_t *semaphore, clockid_t clock,
                                    const struct timespec *deadline)
{
    int value = 0, saved_errno = errno;
    if (library.control.settings.sync_threshold_ns == 0 ||
        !is_valid(&(struct lock_call){.deadline = deadline, .clock = clock}) ||
        sem_getvalue(semaphore, &value) != 0 || value <= 0)
        return false;
    pthread_testcancel();
    bool is_taken = library.real.sem_trywait(semaphore) == 0;
    errno = saved_errno;
    return is_taken;
}

#define DEFINE_SEMAPHORE_WAIT(name, clock, deadline, parameters, arguments)                        \
    int wrap_##name parameters                                                                     \
    {                                                                                              \
        if (library_mode() & LOCKS_OFF)                                                            \
            return library.real.name arguments;                                                    \
        return takes_semaphore_at_once(semaphore, clock, deadline)                                 \
                   ? 0                                                                             \
                   : WAIT_IN(WAIT_SEMAPHORE, semaphore, name arguments);                           \
    }

/* clang-format off */
DEFINE_CONDITION_WAIT(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex),
                      (condition, mutex))
DEFINE_CONDITION_WAIT(pthread_cond_timedwait,
                      (pthread_cond_t *condition, pthread_mutex_t *mutex,
                       const struct timespec *deadline),
                      (condition, mutex, deadline))
DEFINE_CONDITION_WAIT(pthread_cond_clockwait,
                      (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                       const struct timespec *deadline),
                      (condition, mutex, clock, deadline))
DEFINE_CONDITION_WAIT(cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex))
DEFINE_CONDITION_WAIT(cnd_timedwait,
                      (cnd_t *condition, mtx_t *mutex, const struct timespec *deadline),
                      (condition, mutex, deadline))

DEFINE_SEMAPHORE_WAIT(sem_wait, CLOCK_REALTIME, NULL, (sem_t *semaphore), (semaphore))
DEFINE_SEMAPHORE_WAIT(sem_timedwait, CLOCK_REALTIME, deadline,
                      (sem_t *semaphore, const struct timespec *deadline), (semaphore, deadline))
DEFINE_SEMAPHORE_WAIT(sem_clockwait, clock, deadline,
                      (sem_t *semaphore, clockid_t clock, const struct timespec *deadline),
                      (semaphore, clock, deadline))

DEFINE_WAIT(pthread_barrier_wait, WAIT_BARRIER, barrier, (pthread_barrier_t *barrier), (barrier))
DEFINE_JOIN(pthread_join, (pthread_t thread, void **result))
DEFINE_WAIT(pthread_timedjoin_np, WAIT_JOIN, thread,
            (pthread_t thread, void **result, const struct timespec *deadline),
            (thread, result, deadline))
DEFINE_WAIT(pthread_clockjoin_np, WAIT_JOIN, thread,
            (pthread_t thread, void **result, clockid_t clock, const struct timespec *deadline),
            (thread, result, clock, deadline))
DEFINE_JOIN(thrd_join, (thrd_t thread, int *result))
/* clang-format on */

WRAPPED_MUTEXES(WRAPPED_EXPORT)
WRAPPED_RWLOCKS(WRAPPED_EXPORT)
WRAPPED_WAITS(WRAPPED_EXPORT)
