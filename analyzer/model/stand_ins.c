#include "analyzer/model/stand_ins.h"

#include <math.h>

enum {
    FEWEST_SAMPLES = 3,
    /* On a busy machine threads start at a tick, and their first samples leave nothing unused. */
    LEAST_UNUSED_SHARE = 16, /* one part of a tick in */
};

void stand_ins_deinit(struct stand_ins *stand_ins)
{
    ARRAY_DEINIT(&stand_ins->by_thread);
    numbering_deinit(&stand_ins->keys);
    ARRAY_DEINIT(&stand_ins->pools);
}

void stand_ins_add(struct stand_ins *stand_ins, const struct pass *pass, const struct event *event)
{
    const struct record_clock *sample = &event->record->clock;
    if (event->thread == ANY_THREAD || event->path == ROOT_PATH)
        return;
    uint64_t unused_ns = sample->tick_ns - MIN(sample->cpu_ns, sample->tick_ns);
    *ARRAY_EXTEND_TO(&stand_ins->by_thread, event->thread) = (struct stand_in){
        event->path, pass->stretch, MAX(unused_ns, sample->tick_ns / LEAST_UNUSED_SHARE)};
}

static struct stand_in_pool *find_pool(struct stand_ins *stand_ins, const struct pass *pass,
                                       const struct event *event)
{
    const struct catalog *catalog = &pass->model->catalog;
    const struct catalog_process *process = &catalog->processes.items[event->process];
    bool is_fork = process->parent != ANY_PROCESS &&
                   catalog->processes.items[process->parent].path == process->path &&
                   catalog->processes.items[process->parent].pid != process->pid;
    struct key key = {(uint64_t)event->experiment << 1 | is_fork, (uintptr_t)process->path,
                      event->record->clock.routine};
    uint32_t number = numbering_get(&stand_ins->keys, key);
    struct stand_in_pool *pool = ARRAY_EXTEND_TO(&stand_ins->pools, number);
    if (pool->stretch != pass->stretch)
        *pool = (struct stand_in_pool){.stretch = pass->stretch};
    return pool;
}

/* Picks samples in proportion to their unused time. Multiples of the golden ratio spread more
 * evenly than random numbers. */
static uint32_t pick(struct stand_in_pool *pool)
{
    double unused_ns = 0;
    for (size_t i = 0; i < STAND_INS_KEPT; i++)
        unused_ns += (double)pool->samples[i].unused_ns;
    double place_ns = unused_ns * fmod((double)++pool->taken * (sqrt(5) - 1) / 2, 1);
    size_t index = 0;
    for (; index + 1 < MIN(pool->added, STAND_INS_KEPT); index++) {
        place_ns -= (double)pool->samples[index].unused_ns;
        if (place_ns < 0)
            break;
    }
    return pool->samples[index].path;
}

uint32_t stand_ins_take(struct stand_ins *stand_ins, const struct pass *pass,
                        const struct event *event)
{
    if (event->thread == ANY_THREAD)
        return ROOT_PATH;
    struct stand_in_pool *pool = find_pool(stand_ins, pass, event);
    struct stand_in *own = ARRAY_EXTEND_TO(&stand_ins->by_thread, event->thread);
    if (own->unused_ns && own->stretch == pass->stretch)
        pool->samples[pool->added++ % STAND_INS_KEPT] = *own;
    own->unused_ns = 0;
    return pool->added < FEWEST_SAMPLES ? ROOT_PATH : pick(pool);
}
