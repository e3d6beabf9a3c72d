#include "libcollector/probes/probe_entry.h"

#include "libcollector/core/own_stack.h"
#include "libcollector/probes/probe_images.h"

#define PROBE_ENTRY(NAME, function) MACHINE_DEFINE_THUNK(function##_thunk, function)
#include "common/format/probe_entries.def"
#undef PROBE_ENTRY

MACHINE_DEFINE_GUARD(guarded_return, library_probes.expects_returns, spans_on_return_thunk)

void probe_expect_returns(void)
{
    if (!library_probes.expects_returns)
        library_probes.expects_returns = true;
}

void probe_list_entries(uint64_t entries[PROBE_ENTRY_COUNT])
{
#define PROBE_ENTRY(NAME, function) entries[PROBE_ENTRY_##NAME] = (uintptr_t)function##_thunk;
#include "common/format/probe_entries.def"
#undef PROBE_ENTRY
    entries[PROBE_ENTRY_SPAN_RETURN] = (uintptr_t)guarded_return;
}

struct preserved_call {
    void (*function)(void *);
    void *context;
};

static void call_keeping_errno(void *context)
{
    const struct preserved_call *call = context;
    int saved_errno = errno;
    call->function(call->context);
    errno = saved_errno;
}

__attribute__((noinline)) void probe_call_preserving(void (*function)(void *), void *context)
{
    machine_call_preserving(library_probes.has_extended_state, call_keeping_errno,
                            &(struct preserved_call){function, context});
}

static void call_saving_state(void *context)
{
    const struct preserved_call *call = context;
    probe_call_preserving(call->function, call->context);
}

static void call_blocked(void *context)
{
    uint64_t mask = signals_block_asynchronous();
    library_depth++;
    atomic_signal_fence(memory_order_seq_cst);
    own_stack_run_blocked(library_thread, call_saving_state, context);
    atomic_signal_fence(memory_order_seq_cst);
    library_depth--;
    signals_change_mask(SIG_SETMASK, mask);
}

/* The registers are saved on the library's stack, as the caller's may be nearly full. */
void probe_run_slowly(void (*function)(void *), void *context)
{
    call_blocked(&(struct preserved_call){function, context});
}

void probes_on_loader_event(UNUSED struct probe_frame *frame)
{
    probe_run_slowly(probes_follow_loader, NULL);
}
