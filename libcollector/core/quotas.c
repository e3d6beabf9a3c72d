#include "libcollector/core/quotas.h"

#include "common/format/system.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/core/own_stack.h"
#include "libcollector/core/proc_self.h"

#include <errno.h>

enum {
    /* The library takes at most one part in so many. */
    SHARE_OF_ADDRESS_SPACE = 16,
    SHARE_OF_MAPPINGS = 4,
    SHARE_OF_SIGNALS = 4,
    SHARE_OF_REMAINDER = 4,
    /* Counting a process's mappings is slow, so it is done only at these steps of our own count. */
    FIRST_COUNT = 64,
    COUNT_STEP = 1024,
    /* With a higher limit and few threads, nobody need ask how many signals are queued. */
    AMPLE_SIGNALS = 4096,
};

static uint64_t excess(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

static uint64_t read_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    sandbox_call(SYS_prlimit64, 0, resource, 0, (long)&limit);
    return limit.rlim_cur;
}

static size_t most_mappings(void)
{
    struct quotas *quotas = &library.quotas;
    size_t own = quotas->mappings;
    if (own >= MAX(quotas->next_count, FIRST_COUNT)) {
        uint64_t limit = proc_self_read_mapping_limit();
        uint64_t remainder = excess(limit, proc_self_count_mappings());
        quotas->most_mappings =
            MIN(limit / SHARE_OF_MAPPINGS, own + remainder / SHARE_OF_REMAINDER);
        quotas->next_count = own + COUNT_STEP;
    }
    return quotas->most_mappings ?: SIZE_MAX;
}

struct room_request {
    unsigned parts; /* the caller may use one of so many parts of the quota */
    size_t room;
};

static void find_room(void *context)
{
    static const struct {
        int resource;
        enum proc_self_size used;
    } limits[] = {{RLIMIT_AS, PROC_SELF_MAPPED}, {RLIMIT_DATA, PROC_SELF_DATA}};
    struct room_request *request = context;
    int saved_errno = errno;
    size_t room = library.quotas.mappings < most_mappings() / request->parts ? SIZE_MAX : 0;
    for (size_t i = 0; i < COUNT_OF(limits) && room > 0; i++) {
        uint64_t limit = read_limit(limits[i].resource);
        if (limit == RLIM_INFINITY)
            continue;
        room = MIN(room,
                   excess(limit / SHARE_OF_ADDRESS_SPACE / request->parts, library.quotas.bytes));
        uint64_t used = room > 0 ? proc_self_read_size(limits[i].used) : 0;
        room = MIN(room, excess(limit, used) / SHARE_OF_REMAINDER);
    }
    request->room = room;
    errno = saved_errno;
}

static size_t room_in(unsigned parts)
{
    struct room_request request = {.parts = parts};
    own_stack_run(find_room, &request);
    return request.room;
}

size_t quota_room_for_threads(void)
{
    return room_in(2);
}

size_t system_host_room(void)
{
    return room_in(1);
}

void system_host_mapped(void *address, size_t size)
{
    library.quotas.bytes += size;
    library.quotas.mappings++;
    if (library_thread)
        library_thread->last_mapping =
            (struct binding_range){(uintptr_t)address, (uintptr_t)address + size};
}

void system_host_unmapped(void *address, size_t size)
{
    library.quotas.bytes -= size;
    library.quotas.mappings--;
    if (library_thread && library_thread->last_mapping.start == (uintptr_t)address)
        library_thread->last_mapping = (struct binding_range){0};
}

/* How many timers the library may still make; negative if it should give some up. */
static int64_t spare_timers(void)
{
    uint64_t limit = MIN(read_limit(RLIMIT_SIGPENDING), INT32_MAX);
    uint64_t queued = library.control.thread_slots_used;
    if (limit < AMPLE_SIGNALS || queued >= limit / SHARE_OF_SIGNALS)
        proc_self_read_status("SigQ:", &queued);
    return (int64_t)(limit / SHARE_OF_SIGNALS) - (int64_t)queued;
}

bool quota_allows_timer(void)
{
    return spare_timers() > 0;
}

/* Deletes up to `*count` timers, those of the newest states first, and leaves in `*count` how many
 * it has deleted. */
static void release_timers(void *count)
{
    GLOBAL_LOCK_SCOPE();
    int64_t wanted = *(int64_t *)count, released = 0;
    for (struct library_thread *each = library.threads; each && released < wanted;
         each = each->next)
        released += thread_is_enrolled(each) && library.signals.timers->release(each);
    *(int64_t *)count = released;
}

static bool has_timers(void)
{
    return library.connection && library.signals.timers && library_owns_memory();
}

static void release_excess_timers(UNUSED void *context)
{
    release_timers(&(int64_t){-spare_timers()});
}

/* For a call that has failed. Returns whether it is worth another try. */
static bool makes_room_after(int error)
{
    int64_t count = INT64_MAX;
    if (error != EAGAIN || !has_timers())
        return false;
    own_stack_run(release_timers, &count);
    return count > 0;
}

#define DEFINE_QUEUER(name, error, parameters, arguments)                                          \
    int wrap_##name parameters                                                                     \
    {                                                                                              \
        library_mode();                                                                            \
        int result = library.real.name arguments;                                                  \
        return result != 0 && makes_room_after(error) ? library.real.name arguments : result;      \
    }

#define DEFINE_LIMITER(name, parameters, arguments)                                                \
    int wrap_##name parameters                                                                     \
    {                                                                                              \
        library_mode();                                                                            \
        int result = library.real.name arguments;                                                  \
        if (result == 0 && resource == RLIMIT_SIGPENDING && has_timers())                          \
            own_stack_run(release_excess_timers, NULL);                                            \
        return result;                                                                             \
    }

/* clang-format off */
DEFINE_QUEUER(timer_create, errno, (clockid_t clock, struct sigevent *event, timer_t *timer),
              (clock, event, timer))
DEFINE_QUEUER(sigqueue, errno, (pid_t pid, int number, const union sigval value),
              (pid, number, value))
DEFINE_QUEUER(pthread_sigqueue, result, (pthread_t thread, int number, const union sigval value),
              (thread, number, value))

DEFINE_LIMITER(setrlimit, (__rlimit_resource_t resource, const struct rlimit *limit),
               (resource, limit))
DEFINE_LIMITER(setrlimit64, (__rlimit_resource_t resource, const struct rlimit64 *limit),
               (resource, limit))
DEFINE_LIMITER(prlimit, (pid_t pid, enum __rlimit_resource resource, const struct rlimit *limit,
                         struct rlimit *before),
               (pid, resource, limit, before))
DEFINE_LIMITER(prlimit64, (pid_t pid, enum __rlimit_resource resource,
                           const struct rlimit64 *limit, struct rlimit64 *before),
               (pid, resource, limit, before))
/* clang-format on */

WRAPPED_QUOTAS(WRAPPED_EXPORT)
