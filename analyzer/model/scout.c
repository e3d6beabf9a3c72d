#include "analyzer/model/scout.h"

#include "common/table.h"

size_t scout_resolve(struct scout *scout, struct scout_place place,
                     struct symbols_frame frames[SYMBOLS_MAX_FRAMES])
{
    pthread_mutex_t *lock = &scout->locks[hash_number((uintptr_t)place.symbols) % SCOUT_LOCKS];
    pthread_mutex_lock(lock);
    size_t count = symbols_resolve(place.symbols, place.address, frames);
    pthread_mutex_unlock(lock);
    return count;
}

static void *visit_places(void *context)
{
    struct scout *scout = context;
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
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
