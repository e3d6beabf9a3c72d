#include "analyzer/model/alignment.h"

#include "analyzer/model/mpi_matching.h"
#include "common/format/reader.h"
#include "common/log.h"

struct host_clock {
    char *identity;
    int64_t offset_ns;     /* from the dates */
    int64_t correction_ns; /* from the messages */
};

/* The correction of clock `later` must exceed that of `earlier` by at least `least_ns`. */
struct bound {
    uint32_t earlier, later;
    int64_t least_ns;
};

struct alignment {
    ARRAY(struct host_clock) clocks;
    uint32_t *clock_of_experiment;
    bool has_mpi;
    ARRAY(struct bound) bounds;
    struct table bound_of_pair; /* index plus one */
};

/* NULL on failure, which analysis_update() reports when it opens the experiment itself. */
static struct reader *open_quietly(const char *path)
{
    struct reader *reader = NULL;
    error_destroy(reader_open(path, &reader));
    return reader;
}

/* Returns the index of the experiment's clock, or UINT32_MAX if it cannot be read. A new clock is
 * added with its offset from the date. */
static uint32_t find_clock(struct alignment *alignment, const char *path)
{
    AUTO_READER struct reader *reader = open_quietly(path);
    const struct record *record = NULL;
    while (reader && (record = reader_next(reader)) && record->kind != RECORD_EXPERIMENT)
        ;
    if (!record)
        return UINT32_MAX;
    alignment->has_mpi |= (record->experiment.contents & DATA_MPI) != 0;
    ARRAY_FOREACH(clock, &alignment->clocks)
        if (strcmp(clock->identity, record->experiment.clock) == 0)
            return (uint32_t)(clock - alignment->clocks.items);
    ARRAY_PUSH(&alignment->clocks,
               (struct host_clock){string_copy(record->experiment.clock),
                                   (int64_t)(record->experiment.realtime_ns - record->time_ns), 0});
    return (uint32_t)alignment->clocks.count - 1;
}

static void read_messages(const char *path, struct mpi_origin origin, struct mpi_matching *matching)
{
    AUTO_READER struct reader *reader = open_quietly(path);
    for (const struct record *record; reader && (record = reader_next(reader));) {
        if (record->kind == RECORD_MPI_RANK)
            origin.rank = (uint32_t)record->mpi_rank.rank;
        mpi_matching_add(matching, &origin, record);
    }
}

/* `effect` cannot have ended before `cause` began. */
static void require_order(void *context, const struct mpi_side *cause,
                          const struct mpi_side *effect)
{
    struct alignment *alignment = context;
    struct bound bound = {alignment->clock_of_experiment[cause->experiment],
                          alignment->clock_of_experiment[effect->experiment],
                          (int64_t)(cause->start_ns - effect->end_ns)};
    if (bound.earlier == bound.later)
        return;
    uint64_t *index =
        table_insert(&alignment->bound_of_pair, (uint64_t)bound.earlier << 32 | bound.later);
    if (!*index) {
        ARRAY_PUSH(&alignment->bounds, bound);
        *index = alignment->bounds.count;
    }
    struct bound *known = &alignment->bounds.items[*index - 1];
    known->least_ns = MAX(known->least_ns, bound.least_ns);
}

static void require_meeting(void *context, const struct mpi_side *sides, size_t count,
                            const struct mpi_side *last)
{
    for (size_t i = 0; i < count; i++) {
        if (sides[i].is_meeting && last->is_meeting) {
            require_order(context, last, &sides[i]);
            require_order(context, &sides[i], last);
        }
    }
}

/* Moves clocks forward until every bound holds, as in Bellman-Ford. If clocks drift there may be no
 * solution, so it stops after one round for each clock, which is enough when there is one. */
static void relax(struct alignment *alignment)
{
    struct host_clock *clocks = alignment->clocks.items;
    bool has_moved = true;
    for (size_t round = 0; has_moved && round < alignment->clocks.count; round++) {
        has_moved = false;
        ARRAY_FOREACH(bound, &alignment->bounds) {
            int64_t least_ns;
            if (__builtin_add_overflow(clocks[bound->earlier].correction_ns, bound->least_ns,
                                       &least_ns) ||
                clocks[bound->later].correction_ns >= least_ns)
                continue;
            clocks[bound->later].correction_ns = least_ns;
            has_moved = true;
        }
    }
}

static struct error *correct_by_messages(struct alignment *alignment, const char *const *paths,
                                         size_t count)
{
    CLEANUP(mpi_matching_deinit) struct mpi_matching matching;
    mpi_matching_init(&matching);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t clock = alignment->clock_of_experiment[i];
        if (clock != UINT32_MAX)
            read_messages(
                paths[i],
                (struct mpi_origin){.experiment = i,
                                    .clock_offset_ns = alignment->clocks.items[clock].offset_ns},
                &matching);
    }
    TRY(mpi_matching_run(&matching,
                         &(struct mpi_match_visitor){require_order, require_meeting, alignment}));
    relax(alignment);
    return NULL;
}

static uint64_t total_offset_ns(const struct host_clock *clock)
{
    return (uint64_t)clock->offset_ns + (uint64_t)clock->correction_ns;
}

struct error *alignment_find_offsets(const char *const *paths, size_t count, int64_t *offsets_ns)
{
    AUTO_FREE uint32_t *clock_of = memory_allocate_array(count, sizeof *clock_of);
    struct alignment alignment = {.clock_of_experiment = clock_of};
    for (size_t i = 0; i < count; i++)
        clock_of[i] = count > 1 ? find_clock(&alignment, paths[i]) : UINT32_MAX;
    struct error *error = alignment.clocks.count > 1 && alignment.has_mpi
                              ? correct_by_messages(&alignment, paths, count)
                              : NULL;
    for (size_t i = 0; i < count; i++) {
        offsets_ns[i] = 0;
        if (clock_of[i] == UINT32_MAX)
            continue;
        const struct host_clock *clock = &alignment.clocks.items[clock_of[i]];
        offsets_ns[i] = (int64_t)(total_offset_ns(clock) - total_offset_ns(alignment.clocks.items));
        log_message(LOG_ORDERED_EVENTS, 1, "%s: clock offset %ld ns, of which %ld from messages",
                    paths[i], offsets_ns[i], clock->correction_ns);
    }
    ARRAY_FOREACH(clock, &alignment.clocks)
        free(clock->identity);
    ARRAY_DEINIT(&alignment.clocks);
    ARRAY_DEINIT(&alignment.bounds);
    table_deinit(&alignment.bound_of_pair);
    return error;
}
