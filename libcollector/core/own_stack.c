#include "libcollector/core/own_stack.h"

#include "common/format/system.h"
#include "libcollector/core/library_thread.h"

MACHINE_DEFINE_CALL_ON_STACK(call_on_stack)

static bool needs_switch(const struct library_thread *thread)
{
    char here;
    return thread && !thread->is_own_stack_taken &&
           (uintptr_t)&here - (uintptr_t)thread->signal_stack >= sizeof thread->signal_stack;
}

void own_stack_run_blocked(struct library_thread *thread, void (*function)(void *), void *context)
{
    if (needs_switch(thread))
        call_on_stack(context, function, thread->signal_stack + sizeof thread->signal_stack);
    else
        function(context);
}

void own_stack_run(void (*function)(void *), void *context)
{
    struct library_thread *thread = library_thread;
    if (!needs_switch(thread)) {
        function(context);
        return;
    }
    uint64_t mask = signals_block_asynchronous();
    own_stack_run_blocked(thread, function, context);
    signals_change_mask(SIG_SETMASK, mask);
}

/* From a signal stack they cannot: the kernel would take that stack to be free, and put the next
 * signal over the handler that is using it. */
void own_stack_run_from_coroutine(void (*function)(void *), void *context)
{
    struct library_thread *thread = library_thread;
    stack_t current = {0};
    if (!needs_switch(thread) || sandbox_call(SYS_sigaltstack, 0, (long)&current, 0, 0) != 0 ||
        (current.ss_flags & SS_ONSTACK)) {
        own_stack_run(function, context);
        return;
    }
    thread->is_own_stack_taken = true;
    call_on_stack(context, function, thread->signal_stack + sizeof thread->signal_stack);
    thread->is_own_stack_taken = false;
}

void system_host_run(void (*function)(void *), void *context)
{
    own_stack_run(function, context);
}

/* A coroutine's stack may be an array in its thread's stack, where nothing tells the two apart. */
static void note_coroutine(const ucontext_t *context)
{
    library_mode();
    if (context->uc_stack.ss_size < OWN_STACK_SMALL)
        library.has_small_stacks = true;
}

MACHINE_DEFINE_OBSERVER("wrap_makecontext", note_coroutine, library.real.makecontext)

WRAPPED_EXPORT(makecontext)
