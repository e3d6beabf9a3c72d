/* Looks up addresses on a second thread and drops the answers, so that the debug information is
 * loaded by the time a report asks. Zeroed is idle. */
#ifndef ANALYZER_MODEL_SCOUT_H
#define ANALYZER_MODEL_SCOUT_H

#include "common/array.h"
#include "common/symbols/addresses.h"

#include <pthread.h>

struct scout_place {
    struct symbols *symbols;
    uint64_t address;
};

enum { SCOUT_LOCKS = 32, SCOUT_NAMES = 16 };

struct scout {
    ARRAY(struct scout_place) places; /* may be added to while it is idle */
    pthread_mutex_t locks[SCOUT_LOCKS];
    pthread_t thread;
    bool is_running;
    _Atomic bool must_stop;

    struct scout_name {
        const struct symbols *symbols;
        struct symbols_range range;
        const char *name;
    } names[SCOUT_NAMES]; /* the latest answers of scout_name_code */
    size_t name_count;
};

bool scout_is_idle(struct scout *scout);

/* Until it is idle again, the symbols of its places may be used only through the last two. */
void scout_start(struct scout *scout);

/* Makes it idle, with no places and no memory. */
void scout_stop(struct scout *scout);

/* symbols_resolve, for either thread. */
size_t scout_resolve(struct scout *scout, struct scout_place place,
                     struct symbols_frame frames[SYMBOLS_MAX_FRAMES]);

/* The name that symbols_code_at gives, for the thread that starts it. */
const char *scout_name_code(struct scout *scout, struct scout_place place);

#endif
