/* The processor's second stack of return addresses (CET). Where a thread has one, a return faults
 * unless the address on both stacks is the same, so a call that the debugger makes or emulates must
 * push on both. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

/* 0 if the thread has no shadow stack. */
uint64_t shadow_stack_pointer(const struct thread *thread);

/* Each returns false, with errno, if the kernel refuses. */
bool shadow_stack_set_pointer(const struct thread *thread, uint64_t pointer);
/* Does nothing to a thread that has no shadow stack. */
bool shadow_stack_push(struct thread *thread, uint64_t return_address);
