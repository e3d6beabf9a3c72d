/* Loads debug information on a second thread while records are being read, by looking up addresses
 * and dropping the answers. docs/internals/analyzer.md has what that gains. Zeroed is idle. */
#pragma once

#include "common/array.h"
#include "common/symbols/addresses.h"

#include <pthread.h>

struct prefetch_place {
    struct symbols *symbols;
    uint64_t address;
};

enum { PREFETCH_RECENT_NAMES = 16 };

struct prefetch {
    ARRAY(struct prefetch_place) places; /* may be added to while the prefetch is idle */
    pthread_t thread;
    bool is_running;
    _Atomic bool must_stop;
    struct prefetch_name {
        const struct symbols *symbols;
        struct symbols_range range;
        const char *name;
    } names[PREFETCH_RECENT_NAMES]; /* the latest answers of prefetch_code_name() */
    size_t name_count;
};

bool prefetch_is_idle(struct prefetch *prefetch);

/* Until the prefetch is idle again, the symbols of its places may be used only under
 * symbols_lock() or through prefetch_code_name(). If no thread can be made, nothing is prefetched.
 */
void prefetch_start(struct prefetch *prefetch);

/* Waits for the current lookup, and frees the places. */
void prefetch_stop(struct prefetch *prefetch);

/* The name that symbols_code_at() gives. Only for the thread that calls prefetch_start(). */
const char *prefetch_code_name(struct prefetch *prefetch, struct prefetch_place place);
