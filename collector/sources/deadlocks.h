/* Tells of deadlocks as they happen. The library in the target finds and records them. */
#ifndef COLLECTOR_SOURCES_DEADLOCKS_H
#define COLLECTOR_SOURCES_DEADLOCKS_H

#include "collector/recording/recording.h"

struct deadlock_news {
    char *text; /* lines: each thread of the cycle, what it holds, what it wants, and where */
    pid_t tid;  /* the thread that closed the cycle */
};

typedef void deadlock_callback(void *context, const struct deadlock_news *news);

struct deadlock_watch;

/* Calls back, from recording_service(), for each deadlock of `recording`. Destroy the watch when
 * the recording closes. */
struct error *deadlock_watch_create(struct recording *recording, deadlock_callback *callback,
                                    void *context, struct deadlock_watch **result);

/* Calls back now, if there is news. */
void deadlock_watch_poll(struct deadlock_watch *watch);

void deadlock_watch_destroy(struct deadlock_watch *watch);

#endif
