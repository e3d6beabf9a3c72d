/* What the program has cost, from the open or last experiment. A stretch is the time from a
 * resumption to the next stop. */
#pragma once

#include "analyzer/reports/view.h"
#include "engine/session.h"

/* The user's view of the experiment, for the analyzer's reports. The view and its settings
 * last for the whole session. */
struct view *session_view(struct session *session);
bool session_has_experiment(const struct session *session);

/* Reads the experiment into the view, up to this moment. Fails if there has been none. Call it
 * also before changing the view's settings. */
MUST_USE struct error *session_update_view(struct session *session);

/* Selects only the last stretch, or after `stop slow` the slow call. False undoes that. */
void session_narrow_view(struct session *session, bool to_last);

struct cost {
    uint64_t wall_ns;
    bool has_cpu, has_heap, has_locks, has_io; /* which of the figures below were recorded */
    uint64_t cpu_ns;
    const char *hottest; /* the function with the most CPU time of its own, or NULL */
    double hottest_share;
    int64_t heap_bytes; /* the change in the live heap */
    uint64_t lock_waits, lock_wait_ns;
    uint64_t io_calls, io_ns, io_read_bytes, io_write_bytes;
    bool is_of_call; /* of the call that `stop slow` reported, and not of the stretch */
    bool is_paused;  /* collection is paused now */
};

/* The cost of what the view selects. */
MUST_USE struct error *session_view_cost(struct session *session, struct cost *result);

/* Turns session_stretch_cost() and session_line_cost() on or off. While they are on, which is the
 * default, the open experiment is read at each resumption. */
void session_track_costs(struct session *session, bool tracks);

/* The cost of the last stretch. `*is_known` is false if it was not recorded. */
MUST_USE struct error *session_stretch_cost(struct session *session, struct cost *result,
                                            bool *is_known);

/* A line's inclusive cost, in the view's main metric. */
struct line_cost {
    double amount, share; /* 0 if it has none */
    enum metric_unit unit;
};

struct line_cost session_line_cost(struct session *session, const char *file, int line);
