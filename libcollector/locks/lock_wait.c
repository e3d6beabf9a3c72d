#include "libcollector/locks/lock_wait.h"

#include "common/clock.h"
#include "common/glibc.h"
#include "libcollector/stacks/stack_capture.h"

#include <errno.h>

static uint64_t stopped_ns(void)
{
    return library_is_debugged() ? library.control.stopped_ns : library_debugging.final_stopped_ns;
}

static uint64_t excess(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

/* How long the wait has lasted, without the time that was stopped or paused. */
static uint64_t duration_ns(const struct thread_wait *wait, uint64_t now_ns)
{
    const struct control_block *control = &library.control;
    uint64_t running_ns = excess(now_ns - wait->start_ns, excess(stopped_ns(), wait->stopped_ns));
    uint64_t end_ns = control->state & CONTROL_PAUSED ? control->paused_ns : now_ns;
    return MIN(running_ns, excess(end_ns, MAX(wait->start_ns, control->resumed_ns)));
}

static void record_beginning(struct library_thread *thread, const struct machine_frame *frame)
{
    struct thread_wait *wait = &locks_of(thread)->wait;
    struct stream *stream = &thread->stream;
    uint32_t stack = locks_of(thread)->stack_ahead;
    locks_of(thread)->stack_ahead = NODE_ROOT;
    if (!library_is_recording())
        return;
    int saved_errno = errno;
    /* The lock may be a static variable, which reports name by its object's symbols. */
    objects_announce(stream, &(uint64_t){(uintptr_t)wait->object}, 1);
    errno = saved_errno;
    if (stack == NODE_ROOT)
        stack = stack_capture(thread, frame);
    wait->is_recorded = STREAM_WRITE(stream, wait_begin, clock_now_ns(), .stack = stack,
                                     .kind = wait->kind, .object = (uintptr_t)wait->object,
                                     .start_ns = MAX(wait->start_ns, library.control.resumed_ns),
                                     .holder_tid = (uint64_t)identity_of_owner(wait->holder));
}

/* With a `frame`, a wait that was not announced can still be recorded. */
static void end_wait(struct library_thread *thread, const struct machine_frame *frame)
{
    struct thread_wait *wait = &locks_of(thread)->wait;
    if (!wait->start_ns)
        return;
    uint64_t waited_ns = duration_ns(wait, clock_now_ns());
    bool counts = waited_ns >= library.control.settings.sync_threshold_ns;
    if (counts && !wait->is_recorded && frame)
        record_beginning(thread, frame);
    if (wait->is_recorded)
        STREAM_WRITE(&thread->stream, wait_end, clock_now_ns(), .duration_ns = waited_ns,
                     .is_dropped = !counts);
    wait->start_ns = 0;
    atomic_store_explicit(&thread->slot->wait_start_ns, 0, memory_order_release);
}

void wait_abandon(struct library_thread *thread)
{
    end_wait(thread, NULL);
}

static pid_t holder_of(enum record_wait_kind kind, const void *object)
{
    if (locks_watched.is_layout_unknown)
        return 0;
    if (kind == WAIT_MUTEX)
        return glibc_mutex_owner(object);
    if (kind == WAIT_READ_LOCK || kind == WAIT_WRITE_LOCK)
        return glibc_rwlock_writer(object);
    return 0;
}

void wait_capture_ahead(const struct machine_frame *frame)
{
    bool is_traced = (library.control.settings.features & DATA_LOCKS) && library_is_recording();
    struct library_thread *thread = is_traced ? thread_enter() : NULL;
    if (!thread)
        return;
    locks_of(thread)->stack_ahead = stack_capture(thread, frame);
    thread_leave(thread);
}

static void watch(const void *mutex, uint64_t due_ns)
{
    size_t index = wait_watch_index(mutex);
    atomic_store_explicit(&locks_watched.due_ns[index], due_ns, memory_order_relaxed);
    atomic_store_explicit(&locks_watched.mutexes[index], (void *)mutex, memory_order_release);
}

/* Asks the holder to record its release, if that comes after the wait has reached the threshold.
 * This is done at the start of the wait, since the waiter may get no CPU between the threshold and
 * the release. An entry that is in use is left alone. */
static void watch_ahead(const struct thread_wait *wait)
{
    uint64_t threshold_ns = library.control.settings.sync_threshold_ns;
    if (wait->kind == WAIT_MUTEX && threshold_ns &&
        !locks_watched.mutexes[wait_watch_index(wait->object)])
        watch(wait->object, wait->start_ns + threshold_ns);
}

bool wait_goes_on(const void *object, pid_t holder)
{
    const struct thread_wait *wait = library_thread ? &locks_of(library_thread)->wait : NULL;
    return wait && wait->start_ns && wait->object == object && wait->holder == holder;
}

bool wait_start(enum record_wait_kind kind, const void *object)
{
    return wait_start_behind(kind, object, 0);
}

bool wait_start_behind(enum record_wait_kind kind, const void *object, pid_t holder)
{
    struct library_thread *thread = library_mode() & LOCKS_OFF ? NULL : thread_enter();
    if (!thread)
        return false;
    bool is_traced = (library.control.settings.features & DATA_LOCKS) &&
                     !(library.control.state & CONTROL_IN_CALL);
    if (is_traced) {
        struct control_thread *slot = thread->slot;
        struct thread_wait *wait = &locks_of(thread)->wait;
        wait_abandon(thread);
        *wait = (struct thread_wait){.stopped_ns = stopped_ns(),
                                     .object = object,
                                     .kind = kind,
                                     .holder = holder ?: holder_of(kind, object)};
        wait->start_ns = clock_now_ns();
        slot->wait_stopped_ns = wait->stopped_ns;
        slot->wait_object = (uintptr_t)object;
        slot->wait_kind = kind;
        atomic_store_explicit(&slot->wait_start_ns, wait->start_ns, memory_order_release);
        watch_ahead(wait);
    }
    thread_leave(thread);
    return is_traced;
}

void wait_announce(const struct machine_frame *frame)
{
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    struct thread_wait *wait = &locks_of(thread)->wait;
    if (wait->start_ns) {
        pid_t holder = holder_of(wait->kind, wait->object);
        wait->holder = holder ? holder : wait->holder;
        record_beginning(thread, frame);
        if (wait->is_recorded && (wait->kind == WAIT_MUTEX || wait->kind == WAIT_GIL))
            watch(wait->object, 0);
    }
    thread_leave(thread);
}

void wait_finish(const struct machine_frame *frame)
{
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    end_wait(thread, frame);
    thread_leave(thread);
}

uint64_t wait_note_release(const void *mutex)
{
    if (!wait_is_watched(mutex))
        return 0;
    size_t index = wait_watch_index(mutex);
    uint64_t due_ns = locks_watched.due_ns[index], now_ns = clock_now_ns();
    atomic_store_explicit(&locks_watched.mutexes[index], NULL, memory_order_relaxed);
    return now_ns >= due_ns ? now_ns : 0;
}

void wait_record_release(const void *mutex, uint64_t time_ns, const struct machine_frame *frame)
{
    struct library_thread *thread = time_ns && library_is_recording() ? thread_enter() : NULL;
    if (!thread)
        return;
    uint32_t stack = stack_capture_as_of(thread, frame, time_ns);
    STREAM_WRITE(&thread->stream, lock_release, time_ns, .stack = stack,
                 .object = (uintptr_t)mutex);
    thread_leave(thread);
}
