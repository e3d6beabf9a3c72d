/* Reads all that the kernel records for one experiment. It owns the rings and the table of tasks,
 * and runs a data source for each kind of data that comes through them. */
#pragma once

#include "collector/recording/recording.h"
#include "collector/sources/kernel/rings.h"
#include "collector/sources/kernel/tasks.h"
#include "common/format/control_block.h"

struct kernel_reader_request {
    bool starts_paused;
    bool has_library; /* A target that is running has libcollector.so, or is about to get it. */
    bool omits_kernel_frames; /* from the stacks of counters */
    struct rings_target target;
    struct events_header *events;
    struct probe_places *probes; /* or NULL */
    uint32_t founder; /* the number of the first process, or 0 if it is not announced yet */
    struct control_block *control; /* NULL if libcollector.so is not in the target */
};

/* What the sources ask for as they plan. */
struct kernel_needs {
    uint64_t lane_bytes[RING_LANE_COUNT];
    bool switches;
    bool rings_are_essential;
    uint64_t tick_ns; /* between calls of their `service`, each of which follows a drain */
};

/* For a source that accounts for each thread's time. */
struct thread_observer {
    /* The thread was born, switched or called exec. */
    void (*follow)(void *state, struct task_thread *thread, const struct ring_record *record);
    /* The thread's time is recorded from now on, or no longer is. */
    void (*begin_thread)(void *state, struct task_thread *thread, uint64_t time_ns);
    void (*end_thread)(void *state, struct task_thread *thread, uint64_t time_ns);
    void *state;
};

extern const struct data_source_type ring_engine_source, counters_source, offcpu_source,
    ktrace_source;

/* Starts zeroed. */
struct kernel_reader {
    const struct settings *settings;
    struct recording *recording; /* NULL in a trace */
    struct kernel_reader_request request;
    struct kernel_needs needs;
    data_source_array sources;
    ARRAY(struct thread_observer) observers;
    struct tasks tasks;
    struct rings *rings; /* NULL if perf_event_open is refused */
    bool is_dormant;     /* Its only work would be that of a ring engine that stands by. */
    bool has_started, paused, stopped;
    bool pauses_itself;           /* the program has called the API to pause or resume */
    uint64_t state_changes_taken; /* of those in the control block */
    uint64_t last_state_change;
    size_t files_seen;    /* of those in `tasks`, by the recording's archive */
    uint64_t drained_ns;  /* every record up to this time has been delivered */
    unsigned python_gaps; /* a bit for each enum kernel_python_gap that has been warned of */
    uint64_t written_losses[RING_LANE_COUNT];
};

/* Chooses the sources, which check the settings. The settings must outlive the reader. */
MUST_USE struct error *kernel_reader_plan(struct kernel_reader *reader,
                                          const struct settings *settings);

/* Opens the rings and starts the sources. `loop` must not run after kernel_reader_deinit(). */
MUST_USE struct error *kernel_reader_start(struct kernel_reader *reader,
                                           const struct kernel_reader_request *request,
                                           struct loop *loop);

/* Records a running process too, unless it has inherited the kernel's events already. */
MUST_USE struct error *kernel_reader_adopt(struct kernel_reader *reader,
                                           const struct data_source_process *process);

/* Writes out what is left, if the reader has started. */
void kernel_reader_deinit(struct kernel_reader *reader);

/* Delivers every record up to this moment. */
void kernel_reader_drain(struct kernel_reader *reader);
void kernel_reader_flush(struct kernel_reader *reader);

/* The change takes effect as of the last drain. */
void kernel_reader_set_state(struct kernel_reader *reader, bool paused, bool stopped);

/* For the sources. */

/* A stop in the debugger holds the first process only; its descendants run on. */
static inline bool kernel_reader_records(const struct kernel_reader *reader,
                                         const struct task_thread *thread)
{
    return !reader->paused &&
           !(reader->stopped && thread->process->pid == reader->request.target.pid);
}

/* Whether the kernel's events must be enabled. They stay so during a program's own pauses, since
 * the reader learns of its resume too late to enable them again. */
static inline bool kernel_reader_listens(const struct kernel_reader *reader)
{
    return !reader->paused || reader->pauses_itself;
}

/* The thread that a sample is of, or NULL if the sample is not to be recorded. */
struct task_thread *kernel_reader_sampled_thread(struct kernel_reader *reader,
                                                 const struct ring_record *record);

/* The stream, set to write for the first process as a whole. */
struct stream *kernel_reader_stream(struct kernel_reader *reader);

/* Tells whoever reads the experiment. */
void kernel_reader_warn(struct kernel_reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);

enum kernel_python_gap { NO_PYTHON_IN_CLOCK, NO_PYTHON_IN_COUNTERS, NO_PYTHON_WHEN_RUNNABLE };

/* If the thread's process runs Python, warns once that this kind of stack lacks its frames. */
void kernel_reader_note_no_python(struct kernel_reader *reader, const struct task_thread *thread,
                                  enum kernel_python_gap gap);

static inline void kernel_needs_lane(struct kernel_needs *needs, enum ring_lane lane,
                                     uint64_t bytes)
{
    needs->lane_bytes[lane] = MAX(needs->lane_bytes[lane], bytes);
}
