#include "analyzer/model/scout.h"

#include "common/symbols/intervals.h"
#include "common/table.h"

#include <sys/resource.h>
#include <unistd.h>

enum { NICENESS = 6 };

static pthread_mutex_t *take_lock(struct scout *scout, const struct symbols *symbols)
{
    pthread_mutex_t *lock = &scout->locks[hash_number((uintptr_t)symbols) % SCOUT_LOCKS];
    pthread_mutex_lock(lock);
    return lock;
}

/* The same few functions are asked about, and the thread may hold the lock for long. */
const char *scout_name_code(struct scout *scout, struct scout_place place)
{
    for (const struct scout_name *known = scout->names; known < scout->names + SCOUT_NAMES; known++)
        if (known->symbols == place.symbols && symbols_range_holds(known->range, place.address))
            return known->name;
    struct scout_name *fresh = &scout->names[scout->name_count++ % SCOUT_NAMES];
    pthread_mutex_t *lock = take_lock(scout, place.symbols);
    fresh->symbols = place.symbols;
    fresh->name = symbols_code_at(place.symbols, place.address, &fresh->range)->name;
    pthread_mutex_unlock(lock);
    return fresh->name;
}

size_t scout_resolve(struct scout *scout, struct scout_place place,
                     struct symbols_frame frames[SYMBOLS_MAX_FRAMES])
{
    pthread_mutex_t *lock = take_lock(scout, place.symbols);
    size_t count = symbols_resolve(place.symbols, place.address, frames);
    pthread_mutex_unlock(lock);
    return count;
}

static void *visit_places(void *context)
{
    struct scout *scout = context;
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    /* On two cores it must give way to the reader's thread. On Linux this is for one thread. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    for (size_t i = 0; i < scout->places.count && !scout->must_stop; i++)
        scout_resolve(scout, scout->places.items[i], frames);
    scout->places.count = 0;
    return NULL;
}

bool scout_is_idle(struct scout *scout)
{
    scout->is_running = scout->is_running && pthread_tryjoin_np(scout->thread, NULL) != 0;
    return !scout->is_running;
}

void scout_start(struct scout *scout)
{
    scout->is_running =
        scout->places.count > 0 && pthread_create(&scout->thread, NULL, visit_places, scout) == 0;
}

void scout_stop(struct scout *scout)
{
    scout->must_stop = true;
    if (scout->is_running)
        pthread_join(scout->thread, NULL);
    scout->is_running = false;
    scout->must_stop = false;
    ARRAY_DEINIT(&scout->places);
}
