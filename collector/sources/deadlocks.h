/* Tells of deadlocks as they happen. The library in the target finds and records them. */
#pragma once

#include "collector/recording/recording.h"
#include "debugger/control/stop.h"

/* `cycle` has the field `tid`, for the thread that closed it, and an item for each thread, which
 * waits for the next. An item has `tid`, the lock `wanted` and `wanted_place`, and, if they are
 * known, `held` and `held_place`. */
typedef void deadlock_callback(void *context, const struct stop_cause *cycle);

/* A heading, and lines for each thread. The caller frees the text. */
char *deadlock_describe(const struct stop_cause *cycle);

struct deadlock_watch {
    struct recording *recording;
    deadlock_callback *callback;
    void *context;
    uint32_t found; /* the target's count at the last poll */
    size_t told;
};

/* Calls back, from the recording's loop, for each deadlock. `watch` must last until the recording
 * closes. A recording with no debugger has a watch of its own, which sends warnings. */
void deadlock_watch_start(struct deadlock_watch *watch, struct recording *recording,
                          deadlock_callback *callback, void *context);

/* Calls back now for each new deadlock. */
void deadlock_watch_poll(struct deadlock_watch *watch);
