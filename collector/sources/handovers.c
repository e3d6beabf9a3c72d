/* Has the ring engine take over the clock samples of a process in which the library cannot take
 * them all: see struct control_handover. */
#include "collector/recording/library_control.h"
#include "common/clock.h"
#include "common/os/own_filters.h"
#include "common/os/procfs.h"

#include <unistd.h>

#define PERIOD_NS (10 * NS_PER_MS)

struct handovers {
    struct recording *recording;
    bool has_told;
};

/* What the process used between leaving and now has no stack, but belongs in the total. */
static void record_gap(struct recording *recording, const struct control_handover *request)
{
    uint64_t cpu_ns;
    if (!request->left_cpu_ns || recording->control->state ||
        !usage_process_cpu(request->pid, &cpu_ns) || cpu_ns <= request->left_cpu_ns)
        return;
    stream_set_context(&recording->stream, request->process, 0);
    STREAM_WRITE(&recording->stream, clock, clock_now_ns(),
                 .cpu_ns = cpu_ns - request->left_cpu_ns);
}

static bool take_over(struct recording *recording, const struct control_handover *request)
{
    pid_t pid = request->pid;
    struct data_source_process process = {
        .pid = pid, .number = request->process, .needs_ring_engine = true};
    bool is_visible = !request->pid_namespace || request->pid_namespace == usage_pid_namespace();
    if (!is_visible || !recording->plan.ring_engine_stands_by || !procfs_live_thread(pid) ||
        error_occurred(recording_adopt(recording, process)) ||
        !recording->plan.ring_engine_stands_by)
        return false;
    library_control_end_clock(recording->control, request->process,
                              recording->control->state ? NULL : &recording->stream);
    record_gap(recording, request);
    return true;
}

static void serve(void *state)
{
    struct handovers *handovers = state;
    struct recording *recording = handovers->recording;
    struct control_block *control = recording->control;
    for (size_t i = 0; control->losses.handovers_pending && i < CONTROL_HANDOVERS; i++) {
        struct control_handover *request = &control->handovers[i];
        pid_t pid = request->pid;
        if (pid <= 0)
            continue;
        bool is_taken = take_over(recording, request);
        request->pid = 0;
        control->losses.handovers_pending -= is_taken;
        if (is_taken && !handovers->has_told)
            notifier_send(recording->notifier, NOTICE_INFORMATION,
                          "profiling process %d from outside, as %s", pid,
                          own_filters_count_of(pid) > own_filters_count_of(getpid())
                              ? "its seccomp filter forbids the library's system calls"
                              : "its limits leave the library too few timers or too little memory");
        handovers->has_told |= is_taken;
    }
}

static struct error *start(struct data_source *source)
{
    struct handovers *handovers = source->state;
    struct recording *recording = handovers->recording = source->recording;
    if (recording->library && recording->plan.ring_engine_stands_by)
        loop_add_timer(recording->loop, PERIOD_NS, serve, handovers);
    return NULL;
}

static const struct data_source_type handovers_source = {
    .kinds = DATA_CLOCK, .state_size = sizeof(struct handovers), .start = start};
REGISTRY_ADD(recording_sources, handovers_source);
