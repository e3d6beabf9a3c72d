/* thread_enter for a probe that runs with signals unblocked, and may call nothing. */
#pragma once

#include "libcollector/io/io_state.h"

#include <pthread.h>

/* Holds the thread in a way that longjmp and cancellation undo. */
struct quick_hold {
    struct _pthread_cleanup_buffer cleanup;
    struct _pthread_cleanup_buffer **list;
    struct library_thread *thread;
    const uint8_t *next; /* the stream's, or NULL until the thread is held */
    uint64_t time_ns;
};

static inline void undo_hold(void *context)
{
    const struct quick_hold *hold = context;
    struct stream *stream = &hold->thread->stream;
    if (hold->next && stream->next == hold->next)
        stream->time_ns = hold->time_ns;
    else if (hold->next)
        stream_publish(stream, stream->next);
    hold->thread->slot->io_start_ns = 0;
    io_of(hold->thread)->clock.last_ticks = 0;
    thread_leave(hold->thread);
}

IO_INLINE void release_quickly(struct quick_hold *hold)
{
    hold->next = NULL;
    thread_leave(hold->thread);
    atomic_signal_fence(memory_order_seq_cst);
    *hold->list = hold->cleanup.__prev;
}

/* False unless the thread is attached and not busy, and its stream has room for a record. */
IO_INLINE bool hold_quickly(struct quick_hold *hold, struct library_thread *thread)
{
    if (!thread || atomic_load_explicit(&thread->busy, memory_order_relaxed) ||
        !io_process.cleanup_offset)
        return false;
    hold->list = (void *)((char *)__builtin_thread_pointer() + io_process.cleanup_offset);
    hold->thread = thread;
    hold->next = NULL;
    hold->cleanup.__routine = undo_hold;
    hold->cleanup.__arg = hold;
    hold->cleanup.__prev = *hold->list;
    atomic_signal_fence(memory_order_seq_cst);
    *hold->list = &hold->cleanup;
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(!thread_hold(thread, &thread->busy) || !stream_is_ready(&thread->stream))) {
        release_quickly(hold);
        return false;
    }
    hold->time_ns = thread->stream.time_ns;
    atomic_signal_fence(memory_order_seq_cst);
    hold->next = thread->stream.next;
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}
