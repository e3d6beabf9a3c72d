/* The stack on which the clock's signal arrives. A thread that has none gets the library's, so that
 * a sample takes no room on a small or nearly full stack. */
#include "libcollector/core/library_thread.h"
#include "libcollector/core/own_stack.h"

#include <errno.h>
#include <sys/auxv.h>

/* The kernel's figure includes registers that a program gets only by asking for them. */
enum { LARGEST_USUAL_FRAME = 4096, HANDLER_BYTES = 512 };

static bool can_take_signal(const stack_t *stack)
{
    size_t frame_bytes = MIN(getauxval(AT_MINSIGSTKSZ) ?: SIZE_MAX, LARGEST_USUAL_FRAME);
    return !(stack->ss_flags & SS_DISABLE) && stack->ss_size >= frame_bytes + HANDLER_BYTES;
}

void signals_provide_stack(struct library_thread *thread)
{
    stack_t current, ours = {.ss_sp = thread->signal_stack, .ss_size = sizeof thread->signal_stack};
    if (sigaltstack(NULL, &current) != 0 || current.ss_sp == ours.ss_sp)
        return;
    if (!can_take_signal(&current)) {
        thread->believed_stack = current;
        sigaltstack(&ours, NULL);
    } else if (current.ss_size < OWN_STACK_SMALL) {
        signals_avoid_nesting();
    }
}

int wrap_sigaltstack(const stack_t *stack, stack_t *before)
{
    library_mode();
    struct library_thread *thread = library_thread;
    if (!thread || !library.signals.installed)
        return library.real.sigaltstack(stack, before);
    /* No sample may come between the target's change and the library's. */
    uint64_t mask = signals_change_mask(SIG_BLOCK, SIGNALS_BIT(CONTROL_CLOCK_SIGNAL));
    int result = library.real.sigaltstack(stack, before);
    if (result == 0 && before && before->ss_sp == thread->signal_stack)
        *before = thread->believed_stack;
    if (result == 0 && stack)
        signals_provide_stack(thread);
    signals_change_mask(SIG_SETMASK, mask);
    return result;
}

WRAPPED_EXPORT(sigaltstack)

/* The thread may be about to block signals unseen, as a new one does. So its first wrapper must
 * still take the slow path, which looks at the mask. */
static void attach_caller(UNUSED void *context)
{
    struct library_thread *thread = thread_attach();
    if (thread)
        thread->serial = THREAD_DETACHED;
}

LIBRARY_EXPORT void cdbx_collector_prepare_thread(struct library_thread *state)
{
    int saved_errno = errno;
    if (!library_thread)
        own_stack_run_blocked(state, attach_caller, NULL);
    if (library_thread && library.signals.installed)
        signals_provide_stack(library_thread);
    errno = saved_errno;
}
