#include "collector/sources/blocked.h"

#include "collector/recording/library_control.h"
#include "collector/sources/futex_wait.h"
#include "collector/sources/glibc_threads.h"
#include "common/array.h"
#include "common/clock.h"
#include "common/glibc.h"
#include "common/os/namespaces.h"
#include "debugger/values/frame.h"

enum { DEEPEST_FRAME = 256 };

struct blocked_thread {
    struct thread *thread;
    enum record_wait_kind kind;
    uint64_t object;
    pid_t owner;
    struct blocked_thread *awaited;
    const struct blocked_thread *first_reached_from;
};

typedef ARRAY(struct blocked_thread) waiter_array;

/* False unless the thread waits, with no deadline, for a mutex or to join another thread. */
static bool read_wait(struct thread *thread, struct blocked_thread *waiter)
{
    struct futex_wait wait;
    if (!futex_wait_read(thread->tid, &wait) || wait.has_deadline)
        return false;
    *waiter = (struct blocked_thread){.thread = thread, .object = wait.address};
    glibc_threads_warn_if_unknown(thread->process);
    waiter->owner = futex_wait_joined_thread(thread->process, &wait);
    if (waiter->owner) {
        waiter->kind = WAIT_JOIN;
        return true;
    }
    pthread_mutex_t mutex;
    if (!glibc_futex_is_plain_lock(wait.operation, wait.value) ||
        !process_try_read(thread->process, waiter->object, &mutex, sizeof mutex))
        return false;
    waiter->kind = WAIT_MUTEX;
    waiter->owner = namespace_find_thread(thread->process->pid, glibc_mutex_owner(&mutex));
    return glibc_mutex_is_contended(&mutex);
}

static uint32_t write_stack(struct stream *stream, struct thread *thread)
{
    AUTO_ARRAY ARRAY(uint64_t) addresses = {0};
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame;
    for (size_t i = 0; (frame = stack_frame(stack, i)) && addresses.count < DEEPEST_FRAME; i++)
        if (frame->kind == FRAME_CALL)
            ARRAY_PUSH(&addresses, frame->code_pc);
    uint32_t node = frame ? NODE_TRUNCATED : NODE_ROOT;
    while (addresses.count)
        node = stream_write_frame(stream, clock_now_ns(), node, addresses.items[--addresses.count]);
    return node;
}

static void record_cycle(struct recording *recording, const struct blocked_thread *first)
{
    struct stream *stream = recording_stream(recording);
    uint64_t count = 0;
    const struct blocked_thread *each = first;
    do {
        stream_set_context(stream,
                           library_control_current_image(recording, each->thread->process->pid),
                           (uint32_t)each->thread->tid);
        uint32_t stack = write_stack(stream, each->thread);
        STREAM_WRITE(stream, lock_wanted, clock_now_ns(), .stack = stack, .lock = each->object,
                     .object = each->object, .kind = each->kind);
        count++;
    } while ((each = each->awaited) != first);
    for (uint64_t position = 0; position < count; position++, each = each->awaited)
        STREAM_WRITE(stream, deadlock, clock_now_ns(), .position = position, .count = count,
                     .tid = (uint64_t)each->thread->tid);
    recording->control->deadlocks_found++;
}

static void list_waiters(struct process *process, const struct recording *recording,
                         waiter_array *waiters)
{
    if (!(recording->settings.kinds & DATA_DEADLOCKS) || recording->control->deadlocks_found)
        return;
    struct blocked_thread waiter;
    for (size_t i = 0; i < process->thread_count; i++)
        if (read_wait(process->threads[i], &waiter))
            ARRAY_PUSH(waiters, waiter);
    ARRAY_FOREACH(each, waiters)
        ARRAY_FOREACH(other, waiters)
            if (other->thread->tid == each->owner)
                each->awaited = other;
}

/* A member of the cycle that `start` leads into, unless an earlier start has led there. */
static const struct blocked_thread *follow(struct blocked_thread *start)
{
    if (start->first_reached_from)
        return NULL;
    struct blocked_thread *each = start;
    for (; each && !each->first_reached_from; each = each->awaited)
        each->first_reached_from = start;
    return each && each->first_reached_from == start ? each : NULL;
}

bool blocked_suspects_cycle(struct process *process, const struct recording *recording)
{
    AUTO_ARRAY waiter_array waiters = {0};
    list_waiters(process, recording, &waiters);
    ARRAY_FOREACH(start, &waiters)
        if (follow(start))
            return true;
    return false;
}

void blocked_record_cycles(struct process *process, struct recording *recording)
{
    AUTO_ARRAY waiter_array waiters = {0};
    list_waiters(process, recording, &waiters);
    ARRAY_FOREACH(start, &waiters) {
        const struct blocked_thread *member = follow(start);
        if (member)
            record_cycle(recording, member);
    }
}
