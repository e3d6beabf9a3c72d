#include "analyzer/model/mpi_waits.h"

#define NO_CAUSE UINT32_MAX

struct delay {
    uint64_t start_ns, end_ns;
    uint32_t rank, cause;
    enum mpi_delay_kind kind;
    bool is_selected;
};

/* From this time on, `rank` waits for `cause`. */
struct cause_change {
    uint64_t time_ns;
    uint32_t rank, cause;
    bool is_selected;
};

/* A rank at one moment. */
struct waiting_rank {
    uint32_t cause;
    bool is_selected;
    int64_t queue_length;     /* how many selected ranks wait for it, directly or through others */
    uint64_t blamed_until_ns; /* `caused_ns` covers their waiting up to this time */
};

struct finder {
    struct mpi_waits *waits;
    struct spool *delays;
};

static void add_delay(struct finder *finder, const struct mpi_side *waiter,
                      const struct mpi_side *late, enum mpi_delay_kind kind)
{
    if (late->start_ns > waiter->start_ns && late->rank != waiter->rank)
        spool_add(finder->delays,
                  &(struct delay){waiter->start_ns, MIN(late->start_ns, waiter->end_ns),
                                  waiter->rank, late->rank, kind, waiter->is_selected});
}

/* A send that returned before the receive began did not wait for it. */
static void take_message(void *context, const struct mpi_side *send, const struct mpi_side *receive)
{
    struct finder *finder = context;
    finder->waits->early_count += receive->end_ns < send->start_ns;
    add_delay(finder, receive, send, DELAY_LATE_SENDER);
    if (send->may_block && send->end_ns >= receive->start_ns)
        add_delay(finder, send, receive, DELAY_LATE_RECEIVER);
}

/* A rank that left a collective before the last one arrived did not wait for it. */
static void take_collective(void *context, const struct mpi_side *sides, size_t count,
                            const struct mpi_side *last)
{
    for (size_t i = 0; i < count; i++)
        if (sides[i].end_ns >= last->start_ns)
            add_delay(context, &sides[i], last, DELAY_COLLECTIVE);
}

static int by_start_then_longest(const void *left, const void *right)
{
    const struct delay *a = left, *b = right;
    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->end_ns, a->end_ns) ?: COMPARE(a->kind, b->kind);
}

/* One call may wait for several messages: each moment counts once, for the latest of them. */
static void sum_delays(struct spool *delays, size_t rank_count, struct mpi_waits *waits,
                       struct spool *changes)
{
    AUTO_FREE uint64_t *covered_ns = memory_allocate_array(rank_count, sizeof *covered_ns);
    SPOOL_FOREACH(struct delay, delay, delays) {
        uint64_t start_ns = MAX(delay->start_ns, covered_ns[delay->rank]);
        if (start_ns >= delay->end_ns)
            continue;
        covered_ns[delay->rank] = delay->end_ns;
        if (delay->is_selected)
            waits->ranks[delay->rank].lost_ns[delay->kind] += (double)(delay->end_ns - start_ns);
        spool_add(changes,
                  &(struct cause_change){start_ns, delay->rank, delay->cause, delay->is_selected});
        spool_add(changes, &(struct cause_change){delay->end_ns, delay->rank, NO_CAUSE, false});
    }
}

/* At equal times, the end of a delay sorts before the start of the next. */
static int by_time(const void *left, const void *right)
{
    const struct cause_change *a = left, *b = right;
    return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(b->cause, a->cause);
}

/* Adds to a rank's `caused_ns` the time that its queue has waited up to `time_ns`, unless the rank
 * was waiting too. */
static void add_blame(struct waiting_rank *waiter, struct rank_waits *waits, uint64_t time_ns)
{
    if (waiter->cause == NO_CAUSE)
        waits->caused_ns +=
            (double)waiter->queue_length * (double)(time_ns - waiter->blamed_until_ns);
    waiter->blamed_until_ns = time_ns;
}

/* Adds the changing rank and its queue to the queue of every rank that it waits for, directly or
 * not. With a `sign` of -1, takes them out. */
static void change_queues(struct waiting_rank *waiters, struct mpi_waits *waits,
                          const struct cause_change *change, int sign)
{
    const struct waiting_rank *own = &waiters[change->rank];
    for (uint32_t rank = own->cause; rank != NO_CAUSE; rank = waiters[rank].cause) {
        add_blame(&waiters[rank], &waits->ranks[rank], change->time_ns);
        waiters[rank].queue_length += sign * (own->queue_length + own->is_selected);
    }
}

/* Skewed clocks and threads can make ranks seem to wait in a circle. */
static bool closes_circle(const struct waiting_rank *waiters, const struct cause_change *change)
{
    uint32_t rank = change->cause;
    while (rank != NO_CAUSE && rank != change->rank)
        rank = waiters[rank].cause;
    return rank == change->rank;
}

static void blame(struct spool *changes, size_t rank_count, struct mpi_waits *waits)
{
    AUTO_FREE struct waiting_rank *waiters = memory_allocate_array(rank_count, sizeof *waiters);
    for (size_t rank = 0; rank < rank_count; rank++)
        waiters[rank].cause = NO_CAUSE;
    SPOOL_FOREACH(struct cause_change, change, changes) {
        struct waiting_rank *waiter = &waiters[change->rank];
        add_blame(waiter, &waits->ranks[change->rank], change->time_ns);
        change_queues(waiters, waits, change, -1);
        waiter->cause = closes_circle(waiters, change) ? NO_CAUSE : change->cause;
        waiter->is_selected = change->is_selected;
        change_queues(waiters, waits, change, 1);
    }
}

struct error *mpi_waits_find(struct mpi_matching *matching, size_t rank_count,
                             struct mpi_waits *waits)
{
    AUTO_SPOOL struct spool delays = SPOOL_OF(struct delay, by_start_then_longest);
    AUTO_SPOOL struct spool changes = SPOOL_OF(struct cause_change, by_time);
    struct finder finder = {waits, &delays};
    *waits = (struct mpi_waits){.ranks = memory_allocate_array(rank_count, sizeof *waits->ranks)};
    TRY(mpi_matching_run(matching,
                         &(struct mpi_match_visitor){take_message, take_collective, &finder}));
    sum_delays(&delays, rank_count, waits, &changes);
    blame(&changes, rank_count, waits);
    return spool_take_error(&delays) ?: spool_take_error(&changes);
}
