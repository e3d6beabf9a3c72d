/* A recorder adds one kind of data to an experiment from outside the target. It joins with
 * REGISTRY_ADD(recorders, name), and the recording calls it at each turn of the experiment's life,
 * always on the one thread. Every function may be NULL. */
#ifndef COLLECTOR_RECORDING_RECORDER_H
#define COLLECTOR_RECORDING_RECORDER_H

#include "collector/recording/recording.h"
#include "common/registry.h"

/* Who does what in an experiment that is about to open. */
struct recording_plan {
    const struct program *program;
    bool is_debugged;
    bool starts_paused; /* known from `start` on */
    bool is_running;    /* The process exists already, so nothing can be preloaded. */
    /* Why libcollector.so cannot enter the target ("it is statically linked"), or NULL if it can.
     */
    const char *library_obstacle;
    /* A recorder that takes the clock samples from outside sets this; the library then does not. */
    bool clock_from_outside;
};

/* Whether the events file will grow fast, and work on it meanwhile is welcome: a target under a
 * debugger would wait for that work at each signal. */
static inline bool recording_wants_work_ahead(const struct recording *recording)
{
    const struct settings *settings = recording_settings(recording);
    return settings->heaptrace && !settings->heap_sample_bytes &&
           !recording_plan(recording)->is_debugged;
}

struct recorder {
    /* Judges the settings before anything is created, and adjusts the plan. */
    struct error *(*plan)(const struct settings *settings, struct recording_plan *plan,
                          const struct notifier *notifier);

    /* Adds to the environment of a launch, in which libcollector.so is preloaded already. */
    struct error *(*prepare_launch)(struct recording *recording, struct launch *launch);

    /* Starts on recording_target(). Leaving `*state` NULL means that the settings ask for nothing
     * from this recorder, which then gets no more calls. A recording that opens paused calls
     * `set_paused` straight after. */
    struct error *(*start)(struct recording *recording, void **state);

    /* The user, or the target through its API, paused or resumed; reaching the limit and closing
     * pause too. */
    void (*set_paused)(void *state, bool paused);

    /* The debugger has stopped every thread, or is about to let them run. The time between is
     * charged to nothing, and neither are the calls that the debugger makes into the target. */
    void (*set_stopped)(void *state, bool stopped);

    /* Called at every recording_service(), since a perf ring reports its readiness only once. */
    void (*service)(void *state);

    /* Writes out all that is buffered. Precedes every sample, and every read of a live experiment.
     */
    void (*flush)(void *state);

    /* A sample is being taken; the recorder writes its own totals for it. */
    void (*sample)(void *state, uint64_t time_ns);

    /* Ends recording and frees `state`. Follows the last sample; the target may be gone. */
    void (*stop)(void *state);
};

REGISTRY_DECLARE(recorders, struct recorder);

#endif
