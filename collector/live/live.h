/* What joins the debugger to the open experiment: spans, and the events that the profiler sets
 * off. It observes the debugger ahead of the collector's extension, so that it can start the
 * tracing that a handler needs. */
#ifndef COLLECTOR_LIVE_LIVE_H
#define COLLECTOR_LIVE_LIVE_H

#include "analyzer/model/analysis.h"
#include "collector/live/extension.h"
#include "collector/live/stopwatch.h"
#include "debugger/events/handler.h"
#include "debugger/values/frame.h"

enum tracing { TRACING_HEAP, TRACING_LOCKS, TRACING_DEADLOCKS };

/* Gives the analysis of the open experiment, read up to this moment. */
typedef struct error *live_analysis_source(void *context, struct analysis **result);

/* A handler whose event comes from tracing. */
struct traced_event {
    struct handler *handler;
    enum tracing tracing;
    bool is_new; /* the target has not run since it was made */
};

/* The call that `stop slow` or `when slow` has just reported. */
struct slow_call {
    pid_t tid; /* 0 if there is none */
    uint64_t start_ns, wall_ns;
};

struct live {
    struct debugger *debugger;
    struct extension *extension;
    live_analysis_source *analysis_source;
    void *analysis_context;

    pid_t recorded_pid; /* of the open or last experiment */
    struct stopwatch stopwatch;
    ARRAY(struct traced_event) traced_events;
    struct breakpoint *heap_trigger; /* in the library, once a handler for the heap needs it */
    struct slow_call slow_call;
    bool is_own_event; /* an event of the profiler has stopped the current thread, or runs a body */
};

/* `live` must stay at one address, and outlive the handlers. */
void live_init(struct live *live, struct debugger *debugger);
void live_connect(struct live *live, struct extension *extension, live_analysis_source *source,
                  void *context);
void live_deinit(struct live *live);

/* The open experiment if it has that tracing, else NULL. */
struct recording *live_recording_with(const struct live *live, enum tracing tracing);

/* The analysis, and the debugged process's index in it. */
MUST_USE struct error *live_analysis(struct live *live, struct analysis **analysis,
                                     uint32_t *process);

/* The bytes of the blocks and traced mappings that `process` has not released. */
uint64_t live_heap_bytes(struct analysis *analysis, uint32_t process);

bool live_is_collector(const struct module *module);
bool live_is_system_file(const struct module *module);

/* The innermost frame outside the collector, system libraries and system headers; if all are the
 * system's, the caller of the collector. NULL only for an empty stack. */
const struct frame *live_user_frame(struct stack *stack);

/* The time that ends a handler's words, as "50ms" or "50 ms". */
MUST_USE struct error *live_parse_time(const struct handler *handler, size_t count,
                                       char *const *words, uint64_t *time_ns);

/* For the kinds of event. Adding fails if the open experiment lacks the tracing; without one, the
 * tracing is switched on for the next. */
MUST_USE struct error *live_add_traced_event(struct live *live, struct handler *handler,
                                             enum tracing tracing);
void live_remove_traced_event(struct live *live, const struct handler *handler);

extern const struct event_kind heapsize_event, alloc_event, lockwait_event, slow_event;

/* The last call that made a handler of `slow_event` fire in the thread. */
struct slow_call slow_event_call(const struct handler *handler, pid_t tid);

/* Notes in the new experiment of a stopped process that it lacks the lock waits in progress. */
void lock_event_warn_of_older_waits(const struct live *live, struct recording *recording);

/* Tells the library of the limits of the enabled handlers for the heap. */
void heap_events_arm(struct live *live);

#endif
