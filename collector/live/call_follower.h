/* Follows the calls of one function, in every thread, with breakpoints: from each entry to its
 * return, or to the entry of another function. */
#pragma once

#include "collector/live/stopwatch.h"
#include "debugger/values/frame.h"

struct call_follower;

struct timed_call {
    pid_t pid, tid;
    struct moment start, end;
    char *description;  /* may be NULL */
    bool is_unfinished; /* left by longjmp or an exception, cut short, or still going on */
};

struct call_plan {
    const char *function;
    const char *until; /* NULL for the function's return */
    void *context;

    /* Optional: whether a call that starts now is followed. */
    bool (*wants_call)(void *context);
    /* Optional: text about the call, made where its parameters are first in place. */
    char *(*describe)(void *context, const struct frame *frame);
    /* `thread` is stopped back in the caller, or NULL if the call did not just return. */
    void (*ended)(void *context, const struct timed_call *call, struct thread *thread);
};

/* `plan` is copied, but its strings must outlive the follower, which starts enabled. */
MUST_USE struct error *call_follower_create(struct stopwatch *stopwatch,
                                            const struct call_plan *plan,
                                            struct call_follower **result);
/* Accepts NULL. Like disabling, it first ends the open calls as unfinished. */
void call_follower_destroy(struct call_follower *follower);
void call_follower_set_enabled(struct call_follower *follower, bool enabled);

/* Awaits the return of a call that something else has followed so far, even while disabled. If
 * `call` has an end, that one stands. `stack_pointer` is the one after the return. */
void call_follower_take_over(struct call_follower *follower, struct thread *thread,
                             const struct timed_call *call, uint64_t return_address,
                             uint64_t stack_pointer);

/* The one near the start of each call, inlined or not. */
struct breakpoint *call_follower_breakpoint(const struct call_follower *follower);

/* A function of the plan that no loaded object has, or NULL. */
const char *call_follower_missing_function(const struct call_follower *follower);

/* Visits the calls that `ended` has not been told of, as far as they have come. */
void call_follower_each_open(struct call_follower *follower,
                             void (*visit)(void *context, const struct timed_call *call));
