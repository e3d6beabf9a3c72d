#include "libcollector/locks/locks.h"

#include "common/glibc.h"
#include "libcollector/locks/lock_wait.h"

#include <string.h>

enum { CALIBRATION_ROUNDS = 200, CALIBRATION_FACTOR = 5 };

struct locks_watched locks_watched;

/* A few times what it takes to time a lock that is free. */
static uint64_t calibrate_threshold(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    uint64_t least_ns = UINT64_MAX;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        uint64_t start_ns = clock_now_ns();
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
        least_ns = MIN(least_ns, clock_now_ns() - start_ns);
    }
    return MAX(CALIBRATION_FACTOR * least_ns, NS_PER_US);
}

static void check_layout(void)
{
    const struct wrapped_functions *real = &library.real;
    locks_watched.is_layout_unknown =
        !glibc_locks_are_as_known(gettid(), real->pthread_mutex_trylock, real->pthread_mutex_unlock,
                                  real->pthread_rwlock_trywrlock, real->pthread_rwlock_unlock);
    library.control.losses.unknown_locks += locks_watched.is_layout_unknown;
}

static uint32_t open_experiment(void)
{
    struct control_settings *settings = &library.control.settings;
    if (settings->sync_threshold_ns == CONTROL_CALIBRATE)
        settings->sync_threshold_ns = calibrate_threshold();
    if (settings->features & (DATA_LOCKS | DATA_DEADLOCKS))
        check_layout();
    if ((settings->features & DATA_DEADLOCKS) && !locks_watched.is_layout_unknown)
        return 0;
    if (!(settings->features & DATA_LOCKS))
        return LOCKS_OFF;
    return settings->sync_threshold_ns ? LOCKS_ONLY_WAITS : 0;
}

static void forget_watched_mutexes(void)
{
    memset(locks_watched.mutexes, 0, sizeof locks_watched.mutexes);
}

static void detach(struct library_thread *thread)
{
    locks_of(thread)->wait.start_ns = 0;
    locks_of(thread)->stack_ahead = NODE_ROOT;
}

const struct library_hooks locks_hooks = {
    .open = open_experiment,
    .fork = forget_watched_mutexes,
    .detach = detach,
    .thread_end = wait_abandon,
};
