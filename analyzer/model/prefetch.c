#include "analyzer/model/prefetch.h"

#include "common/symbols/intervals.h"

#include <sys/resource.h>
#include <unistd.h>

enum { NICENESS = 6 };

/* Reading asks about the same few functions again and again. Remembering them avoids waiting for
 * the lock, which the second thread holds for as long as a file takes to load. */
const char *prefetch_code_name(struct prefetch *prefetch, struct prefetch_place place)
{
    for (const struct prefetch_name *known = prefetch->names;
         known < prefetch->names + PREFETCH_RECENT_NAMES; known++)
        if (known->symbols == place.symbols && symbols_range_holds(known->range, place.address))
            return known->name;
    struct prefetch_name *fresh = &prefetch->names[prefetch->name_count++ % PREFETCH_RECENT_NAMES];
    symbols_lock(place.symbols);
    fresh->symbols = place.symbols;
    fresh->name = symbols_code_at(place.symbols, place.address, &fresh->range)->name;
    symbols_unlock(place.symbols);
    return fresh->name;
}

static void load_place(struct prefetch_place place)
{
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    symbols_lock(place.symbols);
    symbols_resolve(place.symbols, place.address, frames);
    symbols_unlock(place.symbols);
}

static void *visit_places(void *context)
{
    struct prefetch *prefetch = context;
    /* Decompressing records is more urgent. On Linux, niceness belongs to one thread. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    for (size_t i = 0; i < prefetch->places.count && !prefetch->must_stop; i++)
        load_place(prefetch->places.items[i]);
    prefetch->places.count = 0;
    return NULL;
}

bool prefetch_is_idle(struct prefetch *prefetch)
{
    prefetch->is_running = prefetch->is_running && pthread_tryjoin_np(prefetch->thread, NULL) != 0;
    return !prefetch->is_running;
}

void prefetch_start(struct prefetch *prefetch)
{
    prefetch->is_running = prefetch->places.count > 0 &&
                           pthread_create(&prefetch->thread, NULL, visit_places, prefetch) == 0;
}

void prefetch_stop(struct prefetch *prefetch)
{
    prefetch->must_stop = true;
    if (prefetch->is_running)
        pthread_join(prefetch->thread, NULL);
    prefetch->is_running = false;
    prefetch->must_stop = false;
    ARRAY_DEINIT(&prefetch->places);
}
