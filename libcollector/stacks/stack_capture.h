/* Turns the calling thread's stack into a node of one of its streams, or NODE_ROOT if it cannot be
 * recorded. Read the clock for the event afterwards, so that it follows the records of its stack.
 */
#pragma once

#include "common/format/stack_table.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/stacks/last_stack.h"
#include "libcollector/stacks/loaded_objects.h"
#include "libcollector/stacks/python_chain.h"
#include "libcollector/stacks/stack_bounds.h"

/* The stacks that have been written to one of a thread's streams. */
struct stack_writer {
    uint64_t code_epoch; /* objects.epoch when `table` was last empty */
    uint64_t event_ns;   /* see stack_capture_as_of; otherwise 0 */
    struct stream *stream;
    struct stack_table table;
    struct region frames;        /* scratch: the addresses of the walk in progress */
    struct python_chain *python; /* NULL until the process has an interpreter */
};

struct stacks_thread {
    struct trie trie;
    struct stack_writer for_wrappers, for_handler;
    struct last_stack last;
    struct stack_bounds bounds;
};

HOOKS_DEFINE_STATE_OF(stacks)

/* For `thread->handler_stream`. */
uint32_t stack_capture_interrupted(struct library_thread *thread, const ucontext_t *context);

/* Stores an address in each of the innermost callers of the function that owns `frame`, and returns
 * how many. Records nothing. */
size_t stack_capture_addresses(struct library_thread *thread, const struct machine_frame *frame,
                               uint64_t *addresses, size_t capacity);

uint32_t stack_capture_slowly(struct library_thread *thread, const struct machine_frame *frame);

/* The part of stack_capture that changes nothing and calls nothing. False if that is not enough. */
static inline __attribute__((always_inline)) bool
stack_capture_quickly(struct library_thread *thread, const struct machine_frame *frame,
                      uint32_t *stack)
{
    const struct stacks_thread *stacks = stacks_of(thread);
    return LIKELY(stacks->for_wrappers.code_epoch ==
                  atomic_load_explicit(&objects.epoch, memory_order_acquire)) &&
           trie_find(&stacks->trie, machine_frame_return(frame).word, stack);
}

/* For `thread->stream`: the stack of whatever called the function that owns `frame`. */
static inline uint32_t stack_capture(struct library_thread *thread,
                                     const struct machine_frame *frame)
{
    uint32_t stack;
    if (LIKELY(stack_capture_quickly(thread, frame, &stack)))
        return stack;
    return stack_capture_slowly(thread, frame);
}

/* The same for an event whose time has been read already. The records of its stack get that time
 * too, since a reader must meet them before the event. */
static inline uint32_t stack_capture_as_of(struct library_thread *thread,
                                           const struct machine_frame *frame, uint64_t event_ns)
{
    stacks_of(thread)->for_wrappers.event_ns = event_ns;
    uint32_t stack = stack_capture(thread, frame);
    stacks_of(thread)->for_wrappers.event_ns = 0;
    return stack;
}
