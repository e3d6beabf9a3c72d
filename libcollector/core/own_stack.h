/* The target may call a wrapper on a stack with only a few hundred bytes to spare, such as a
 * coroutine's. So the library's deeper work runs on the signal stack in the thread's state. */
#pragma once

struct library_thread;

/* Calls `function` there. Signals are blocked meanwhile, since a handler of the target's would not
 * know that stack. A thread that has no state yet stays on its own. */
void own_stack_run(void (*function)(void *), void *context);

/* The same, for a caller that has blocked signals already. `thread` may be NULL. */
void own_stack_run_blocked(struct library_thread *thread, void (*function)(void *), void *context);

/* The same, for a caller that is not on its thread's stack. Handlers do not know that stack either,
 * so signals can mostly stay unblocked, which is cheaper. */
void own_stack_run_from_coroutine(void (*function)(void *), void *context);

/* Stacks below this size get special care. */
enum { OWN_STACK_SMALL = 32 << 10 };
