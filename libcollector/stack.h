/* Turns the calling thread's stack into a node of one of its streams, or NODE_ROOT if it cannot be
 * recorded. Read the clock for the event afterwards, so that it follows the records of its stack.
 */
#ifndef LIBCOLLECTOR_STACK_H
#define LIBCOLLECTOR_STACK_H

#include "libcollector/thread.h"

/* For `thread->clock`. */
uint32_t stack_capture_interrupted(struct thread *thread, const ucontext_t *context);

uint32_t stack_capture_slowly(struct thread *thread, const struct machine_frame *frame);

/* For `thread->events`: the stack of whatever called the function that owns `frame`. */
static inline uint32_t stack_capture(struct thread *thread, const struct machine_frame *frame)
{
    uint32_t stack;
    if (LIKELY(thread->events.code_epoch ==
                   atomic_load_explicit(&library.objects.epoch, memory_order_acquire) &&
               trie_find(&thread->trie, &frame->return_address, &stack)))
        return stack;
    return stack_capture_slowly(thread, frame);
}

/* The same for an event whose time has been read already. A reader comes to that event only after
 * the records of its stack, so these get its time too. */
static inline uint32_t stack_capture_as_of(struct thread *thread, const struct machine_frame *frame,
                                           uint64_t event_ns)
{
    thread->events.event_ns = event_ns;
    uint32_t stack = stack_capture(thread, frame);
    thread->events.event_ns = 0;
    return stack;
}

#endif
