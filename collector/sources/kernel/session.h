/*
 * All that the kernel records for one experiment. The session owns the rings and the tasks; each
 * kind of data is a part, which it calls at every turn.
 */
#ifndef COLLECTOR_SOURCES_KERNEL_SESSION_H
#define COLLECTOR_SOURCES_KERNEL_SESSION_H

#include "collector/recording/settings.h"
#include "collector/sources/kernel/rings.h"
#include "collector/sources/kernel/tasks.h"
#include "common/format/control_block.h"

struct kernel_session_request {
    const struct settings *settings;
    bool samples_clock;
    bool starts_paused;
    bool omits_kernel_frames; /* from the stacks of counters */
    struct rings_target target;
    struct events_header *events;
    uint32_t founder; /* the number of the first process, or 0 if it is not announced yet */
    struct control_block *control; /* NULL if libcollector.so is not in the target */
};

struct kernel_session;

/* What the parts want of the rings, before those exist. */
struct kernel_needs {
    uint64_t lane_bytes[RING_LANE_COUNT];
    bool switches;
    bool rings_are_essential;
    uint64_t tick_ns;
};

/* Every function but the first two may be NULL. */
struct kernel_part {
    /* False if the request asks nothing of this part. */
    bool (*plan)(const struct kernel_session_request *request, struct kernel_needs *needs);
    /* `state` is `state_size` zeroed bytes. */
    struct error *(*start)(void *state, struct kernel_session *session);
    size_t state_size;
    void (*stop)(void *state);

    /* A thread was born, switched or called exec. */
    void (*follow)(void *state, struct task_thread *thread, const struct ring_record *record);
    /* The thread's time from now on is recorded, or no longer is: write out what it has. */
    void (*begin_thread)(void *state, struct task_thread *thread, uint64_t time_ns);
    void (*end_thread)(void *state, struct task_thread *thread, uint64_t time_ns);
    /* Follows a change of the session's `paused` or `stopped`. */
    void (*align)(void *state, uint64_t time_ns);

    /* The rings have just been drained up to `time_ns`. */
    void (*tick)(void *state, uint64_t time_ns);
    void (*flush)(void *state, uint64_t time_ns);
    void (*sample)(void *state, uint64_t time_ns);
};

enum { KERNEL_PART_COUNT = 4 };

extern const struct kernel_part kernel_clock_part, kernel_counters_part, kernel_offcpu_part,
    kernel_ktrace_part;

struct kernel_session {
    struct kernel_session_request request;
    struct kernel_needs needs;
    struct tasks tasks;
    struct rings *rings; /* NULL if perf_event_open is refused */
    bool paused, stopped;
    bool is_steered;      /* the program pauses and resumes itself */
    uint64_t turns_taken; /* of those in the control block */
    uint64_t last_turn;
    uint64_t drained_ns;
    void *states[KERNEL_PART_COUNT];
    uint64_t written_losses[RING_LANE_COUNT];
};

/* Leaves `*result` NULL if the request asks for nothing. The settings must outlive the session. */
MUST_USE struct error *kernel_session_create(const struct kernel_session_request *request,
                                             struct kernel_session **result);

/* Writes out the rest. Accepts NULL. */
void kernel_session_destroy(struct kernel_session *session);

/* Call this when the rings' descriptor has been readable, and the next every `needs.tick_ns`. */
uint64_t kernel_session_drain(struct kernel_session *session);
void kernel_session_tick(struct kernel_session *session);

void kernel_session_flush(struct kernel_session *session);
void kernel_session_sample(struct kernel_session *session, uint64_t time_ns);

/* The change takes effect as of the last drain. */
void kernel_session_set_state(struct kernel_session *session, bool paused, bool stopped);

/* For the parts. */

/* A stop in the debugger holds the first process only; its descendants run on. */
static inline bool kernel_session_records(const struct kernel_session *session,
                                          const struct task_thread *thread)
{
    return !session->paused &&
           !(session->stopped && thread->process->pid == session->request.target.pid);
}

/* Whether sources must stay enabled. A program's own resume is learned of too late to enable them.
 */
static inline bool kernel_session_listens(const struct kernel_session *session)
{
    return !session->paused || session->is_steered;
}

/* The thread that a sample is of, or NULL if the sample is not to be recorded. */
struct task_thread *kernel_session_sampled_thread(struct kernel_session *session,
                                                  const struct ring_record *record);

/* The stream, set to write for the first process as a whole. */
struct stream *kernel_session_stream(struct kernel_session *session);

/* Tells whoever reads the experiment. */
void kernel_session_warn(struct kernel_session *session, const char *format, ...) PRINTF_LIKE(2, 3);

static inline void kernel_needs_lane(struct kernel_needs *needs, enum ring_lane lane,
                                     uint64_t bytes)
{
    needs->lane_bytes[lane] = MAX(needs->lane_bytes[lane], bytes);
}

#endif
