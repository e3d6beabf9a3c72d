/* Tells of deadlocks as they happen. The library in the target finds and records them. */
#pragma once

#include "collector/recording/recording.h"

/* `tid` is the thread that closed the cycle. `cycle` says what each thread holds and wants. */
typedef void deadlock_callback(void *context, pid_t tid, const char *cycle);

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
