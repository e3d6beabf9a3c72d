/* The deadlock analyzer's part inside the target. Each thread lists the locks that it holds, and
 * records each new request that it makes while holding some; from those the analyzer finds possible
 * deadlocks. A thread that is about to block also checks whether it completes an actual deadlock.
 */
#include "libcollector/locks/deadlock_detector.h"

#include "common/clock.h"
#include "common/format/system.h"
#include "common/glibc.h"
#include "common/table.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/stacks/stack_capture.h"

enum { HELD_LIMIT = 128, REMEMBERED_REQUESTS = 1 << 16 };

#define TAG_MARK (UINT64_C(1) << 63)
/* Below TAG_MARK, a tag holds the page number of its maker's state, and then a counter. */
enum { TAG_COUNTER_BITS = 63 - (ARCH_ADDRESS_BITS - __builtin_ctz(ARCH_SMALLEST_PAGE)) };

struct used_lock {
    uint64_t identity;
    const void *lock;
    uint32_t stack;
    enum record_wait_kind kind;
};

struct deadlock_thread {
    /* A state passes from thread to thread. It is valid only for this thread and connection. */
    pid_t tid;
    uint32_t serial;
    pthread_t self;
    uint32_t held_count;
    struct used_lock held[HELD_LIMIT];

    /* Changed under the global lock. While `is_blocked` is set, `held` stays as it is and the
     * wanted lock exists. */
    bool is_blocked;
    struct used_lock wanted;
    uint64_t request;
    /* For the search, under the global lock: the thread that this one waits for, and the next to
     * visit. */
    struct deadlock_thread *awaited, *next_in_queue;

    uint32_t tags_made;
    uint64_t recorded[REMEMBERED_REQUESTS];
};

static bool is_current(const struct deadlock_thread *state, struct library_thread *thread)
{
    return state && state->tid == thread->tid && state->serial == library.process.serial;
}

static struct deadlock_thread *state_of(struct library_thread *thread)
{
    struct deadlock_thread *state = locks_of(thread)->deadlock;
    if (LIKELY(is_current(state, thread)))
        return state;
    GLOBAL_LOCK_SCOPE();
    if (!state)
        state = locks_of(thread)->deadlock = system_map(sizeof *state);
    if (!state) {
        library.control.losses.events++;
        return NULL;
    }
    state->tid = thread->tid;
    state->serial = library.process.serial;
    state->self = pthread_self();
    state->held_count = 0;
    state->is_blocked = false;
    return state;
}

static _Atomic uint64_t *spare_word(enum record_wait_kind kind, const void *lock)
{
    if (kind == WAIT_JOIN)
        return NULL;
    return kind == WAIT_MUTEX ? glibc_mutex_spare_word((pthread_mutex_t *)lock)
                              : glibc_rwlock_spare_word((pthread_rwlock_t *)lock);
}

/* An address does not identify a lock: a C++ mutex is made and destroyed without any call, and the
 * next one at its address may be taken in the other order. So each lock is given a unique tag on
 * its first use. */
static uint64_t identify(struct deadlock_thread *state, enum record_wait_kind kind,
                         const void *lock)
{
    _Atomic uint64_t *word = spare_word(kind, lock);
    uint64_t tag = word ? atomic_load_explicit(word, memory_order_relaxed) : 0;
    if (word && !tag) {
        uint64_t fresh = TAG_MARK | (uintptr_t)state / ARCH_SMALLEST_PAGE << TAG_COUNTER_BITS |
                         state->tags_made++ % (1U << TAG_COUNTER_BITS);
        if (atomic_compare_exchange_strong(word, &tag, fresh))
            tag = fresh;
    }
    return tag & TAG_MARK ? tag : (uintptr_t)lock;
}

static const struct used_lock *find_held(const struct deadlock_thread *state, const void *lock)
{
    for (uint32_t i = MIN(state->held_count, (uint32_t)HELD_LIMIT); i-- > 0;)
        if (state->held[i].lock == lock)
            return &state->held[i];
    return NULL;
}

static uint64_t hash_use(uint64_t hash, const struct used_lock *use)
{
    return hash_number(hash_number(hash + use->identity) + ((uint64_t)use->stack << 8 | use->kind));
}

/* Returns the request's key. */
static uint64_t record_request(struct library_thread *thread, const struct used_lock *wanted)
{
    struct deadlock_thread *state = locks_of(thread)->deadlock;
    uint64_t key = hash_use((uint64_t)state->serial << 32 | (uint32_t)state->tid, wanted);
    for (uint32_t i = 0; i < state->held_count; i++)
        key = hash_use(key, &state->held[i]);
    uint64_t *remembered = &state->recorded[key % REMEMBERED_REQUESTS];
    if (*remembered == key)
        return key;
    *remembered = key;
    struct stream *stream = &thread->stream;
    uint64_t now_ns = clock_now_ns();
    for (const struct used_lock *held = state->held; held < state->held + state->held_count; held++)
        STREAM_WRITE(stream, lock_held, now_ns, .stack = held->stack, .lock = held->identity,
                     .object = (uintptr_t)held->lock, .kind = held->kind);
    STREAM_WRITE(stream, lock_wanted, now_ns, .stack = wanted->stack, .lock = wanted->identity,
                 .object = (uintptr_t)wanted->lock, .kind = wanted->kind, .request = key);
    return key;
}

static bool is_writer(const struct deadlock_thread *state, const pthread_rwlock_t *lock)
{
    return glibc_rwlock_writer(lock) == state->tid;
}

/* glibc keeps a lock's owner in the lock, so that is known even if the lock was taken before
 * recording began. Readers are known only from `held`. */
static bool stands_in_way(const struct deadlock_thread *holder, const struct used_lock *wanted)
{
    if (wanted->kind == WAIT_JOIN)
        return holder->self == (pthread_t)wanted->lock;
    if (wanted->kind == WAIT_MUTEX)
        return glibc_mutex_owner(wanted->lock) == holder->tid;
    return is_writer(holder, wanted->lock) ||
           (wanted->kind == WAIT_WRITE_LOCK && find_held(holder, wanted->lock));
}

/* Whether glibc will fail the call with EDEADLK, as the thread holds the lock itself. */
static bool will_be_refused(const struct deadlock_thread *state, const struct used_lock *wanted)
{
    if (!stands_in_way(state, wanted))
        return false;
    if (wanted->kind == WAIT_MUTEX)
        return glibc_mutex_checks_errors(wanted->lock);
    return wanted->kind == WAIT_JOIN || is_writer(state, wanted->lock);
}

static struct deadlock_thread *blocked_state(struct library_thread *thread)
{
    struct deadlock_thread *state = locks_of(thread)->deadlock;
    return is_current(state, thread) && state->is_blocked ? state : NULL;
}

/* Searches the threads that wait for the caller, directly or through others; each of them is
 * certain to stay blocked. Returns one that holds what the caller wants, which closes a cycle, or
 * NULL. From that thread, `awaited` leads round the cycle to the caller. */
static struct deadlock_thread *find_cycle(struct deadlock_thread *caller)
{
    for (struct library_thread *each = library.threads; each; each = each->next)
        if (locks_of(each)->deadlock)
            locks_of(each)->deadlock->awaited = locks_of(each)->deadlock->next_in_queue = NULL;
    struct deadlock_thread *last = caller;
    for (struct deadlock_thread *holder = caller; holder; holder = holder->next_in_queue) {
        if (stands_in_way(holder, &caller->wanted))
            return holder;
        for (struct library_thread *each = library.threads; each; each = each->next) {
            struct deadlock_thread *state = blocked_state(each);
            if (!state || state == caller || state->awaited ||
                !stands_in_way(holder, &state->wanted))
                continue;
            state->awaited = holder;
            last = last->next_in_queue = state;
        }
    }
    return NULL;
}

static void record_cycle(struct library_thread *thread, const struct deadlock_thread *first)
{
    uint64_t count = 0, position = 0, now_ns = clock_now_ns();
    for (const struct deadlock_thread *each = first; each; each = each->awaited)
        count++;
    for (const struct deadlock_thread *each = first; each; each = each->awaited)
        STREAM_WRITE(&thread->stream, deadlock, now_ns, .position = position++, .count = count,
                     .tid = (uint64_t)identity_of_owner(each->tid), .request = each->request);
    library.control.deadlocks_found++;
}

static void block(struct library_thread *thread, const struct used_lock *wanted)
{
    struct deadlock_thread *state = locks_of(thread)->deadlock;
    if (will_be_refused(state, wanted))
        return;
    uint64_t request = record_request(thread, wanted);
    GLOBAL_LOCK_SCOPE();
    state->wanted = *wanted;
    state->request = request;
    state->is_blocked = true;
    const struct deadlock_thread *first = find_cycle(state);
    if (first)
        record_cycle(thread, first);
}

static void release(struct deadlock_thread *state, const void *lock)
{
    const struct used_lock *held = find_held(state, lock);
    if (!held)
        return;
    state->held_count--;
    for (size_t i = (size_t)(held - state->held); i < state->held_count; i++)
        state->held[i] = state->held[i + 1];
}

void deadlock_observe(struct library_thread *thread, enum deadlock_step step,
                      enum record_wait_kind kind, const void *lock,
                      const struct machine_frame *frame)
{
    struct deadlock_thread *state = state_of(thread);
    if (!state)
        return;
    if (state->is_blocked) {
        GLOBAL_LOCK_SCOPE();
        state->is_blocked = false;
    }
    if (step == DEADLOCK_RELEASING)
        release(state, lock);
    if (step == DEADLOCK_RELEASING || step == DEADLOCK_FAILED)
        return;
    struct used_lock use = {identify(state, kind, lock), lock, stack_capture(thread, frame), kind};
    if (step == DEADLOCK_BLOCKING) {
        block(thread, &use);
        return;
    }
    if (step == DEADLOCK_ACQUIRED && state->held_count && !find_held(state, lock) &&
        library_is_recording())
        record_request(thread, &use);
    if (state->held_count < HELD_LIMIT)
        state->held[state->held_count++] = use;
    else
        library.control.losses.events++;
}
