/* Tells of deadlocks as they happen. The library in the target finds and records them. */
#pragma once

#include "collector/recording/recording.h"
#include "common/array.h"

/* A lock's name, and the place in the program at which a thread took it or asks for it. */
struct deadlock_lock {
    char *name, *place;
};

struct deadlock_member {
    pid_t tid;
    struct deadlock_lock held; /* both NULL if it is not known what the thread holds */
    struct deadlock_lock wanted;
};

/* Valid during the callback. */
struct deadlock_news {
    ARRAY(struct deadlock_member) members; /* each waits for the next */
    pid_t tid;                             /* the thread that closed the cycle */
};

/* The usual wording: a heading, and lines for each thread. The caller frees it. */
char *deadlock_news_describe(const struct deadlock_news *news);

typedef void deadlock_callback(void *context, const struct deadlock_news *news);

struct deadlock_watch;

/* Calls back, from the recording's loop, for each deadlock of `recording`. Destroy the watch when
 * the recording closes. */
struct deadlock_watch *deadlock_watch_create(struct recording *recording,
                                             deadlock_callback *callback, void *context);

/* Calls back now, if there is news. */
void deadlock_watch_poll(struct deadlock_watch *watch);

void deadlock_watch_destroy(struct deadlock_watch *watch);
