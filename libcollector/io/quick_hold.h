/* thread_enter for a probe that runs with signals unblocked, and may call nothing. */
#pragma once

#include "libcollector/io/io_state.h"

#include <pthread.h>

/* Holds the thread in a way that longjmp and cancellation undo. */
typedef struct _pthread_cleanup_buffer quick_hold;

/* A record that has moved the stream's end counts, so this completes end_record for it. */
static inline void undo_hold(void *context)
{
    struct library_thread *thread = context;
    struct stream *stream = &thread->stream;
    if (!thread_hold(thread, &thread->busy))
        return;
    if (stream->chunk && stream->next != (uint8_t *)stream->chunk + stream->chunk->used) {
        stream->time_ns = MAX(stream->time_ns, io_of(thread)->clock.last_ns);
        stream_publish(stream, stream->next);
    }
    thread->slot->io_start_ns = 0;
    io_of(thread)->clock.last_ticks = 0;
    thread_leave(thread);
}

IO_INLINE quick_hold **cleanup_list(void)
{
    return (void *)((char *)__builtin_thread_pointer() + io_process.cleanup_offset);
}

IO_INLINE void release_quickly(quick_hold *hold, struct library_thread *thread)
{
    quick_hold **list = cleanup_list(), *previous = hold->__prev;
    thread_leave(thread);
    atomic_signal_fence(memory_order_seq_cst);
    *list = previous;
}

/* False unless the thread is attached and not busy. */
IO_INLINE bool hold_quickly(quick_hold *hold, struct library_thread *thread)
{
    if (UNLIKELY(!thread || !io_process.cleanup_offset))
        return false;
    quick_hold **list = cleanup_list();
    if (UNLIKELY(atomic_load_explicit(&thread->busy, memory_order_relaxed)))
        return false;
    hold->__prev = *list;
    hold->__routine = undo_hold;
    hold->__arg = thread;
    atomic_signal_fence(memory_order_seq_cst);
    *list = hold;
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(thread_hold(thread, &thread->busy)))
        return true;
    release_quickly(hold, thread);
    return false;
}
