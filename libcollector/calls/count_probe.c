/* The probe that counts a call. */
#include "libcollector/calls/calls.h"

static __attribute__((noinline)) void count_unusually(struct probe_frame *frame)
{
    struct library_thread *thread = library_thread;
    if (calls_is_stranger(thread)) {
        library.control.calls.spans_lost += library_is_recording();
        return;
    }
    if (library_depth || (thread && (thread->in_handler || calls_is_own(thread, frame))))
        return;
    if (calls_is_attached(thread)) {
        const struct count_site *site = probe_frame_data(frame);
        struct call_counter *counters = calls_of(thread)->counters[site->block];
        if (!library_is_recording() || (!counters && events_halted(thread->stream.events)))
            return;
        if (counters && counters[site->counter].address == frame->registers[UNWIND_PC]) {
            machine_increment(&counters[site->counter].calls);
            return;
        }
    }
    if (calls_needs_attaching(thread))
        probe_run_slowly(calls_count_slowly, frame);
}

void calls_on_counted_call(struct probe_frame *frame)
{
    const struct count_site *site = probe_frame_data(frame);
    struct library_thread *thread = library_thread;
    struct call_counter *counters = thread ? calls_of(thread)->counters[site->block] : NULL;
    if (LIKELY(counters && counters[site->counter].address == frame->registers[UNWIND_PC] &&
               calls_is_attached(thread) && library_is_recording() && !library_depth &&
               !library.has_raw_threads &&
               !atomic_load_explicit(&thread->busy, memory_order_relaxed) &&
               !atomic_load_explicit(&thread->in_handler, memory_order_relaxed)))
        machine_increment(&counters[site->counter].calls);
    else
        count_unusually(frame);
}
