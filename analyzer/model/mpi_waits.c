#include "analyzer/model/mpi_waits.h"

/* How far blame is passed on. It bounds the work, and ends a loop that skewed clocks can make. */
enum { LONGEST_CHAIN = 256 };

struct delay {
    uint64_t start_ns, end_ns;
    uint32_t cause; /* a rank */
    bool is_collective, is_selected;
};

typedef ARRAY(struct delay) delay_array;

struct finder {
    struct mpi_waits *waits;
    delay_array *delays; /* by rank */
};

static void add_delay(struct finder *finder, const struct traffic_side *waiter,
                      const struct traffic_side *late, bool is_collective)
{
    if (late->start_ns > waiter->start_ns && late->rank != waiter->rank)
        ARRAY_PUSH(&finder->delays[waiter->rank],
                   (struct delay){waiter->start_ns, MIN(late->start_ns, waiter->end_ns), late->rank,
                                  is_collective, waiter->is_selected});
}

static void take_message(void *context, const struct traffic_side *send,
                         const struct traffic_side *receive)
{
    struct finder *finder = context;
    finder->waits->early_count += receive->end_ns < send->start_ns;
    add_delay(finder, receive, send, false);
}

/* A rank that left before the last one came did not wait for it. */
static void take_collective(void *context, const struct traffic_side *sides, size_t count,
                            const struct traffic_side *last)
{
    for (size_t i = 0; i < count; i++)
        if (sides[i].end_ns >= last->start_ns)
            add_delay(context, &sides[i], last, true);
}

static int by_start_then_longest(const void *left, const void *right)
{
    const struct delay *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(b->end_ns, a->end_ns);
}

/* One call may wait for several messages: each moment counts once, for the latest of them. */
static void remove_overlaps(delay_array *delays)
{
    ARRAY_SORT(delays, by_start_then_longest);
    size_t kept = 0;
    for (size_t i = 0; i < delays->count; i++) {
        struct delay delay = delays->items[i];
        if (kept)
            delay.start_ns = MAX(delay.start_ns, delays->items[kept - 1].end_ns);
        if (delay.start_ns < delay.end_ns)
            delays->items[kept++] = delay;
    }
    delays->count = kept;
}

static size_t first_ending_after(const delay_array *delays, uint64_t time_ns)
{
    size_t low = 0, high = delays->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (delays->items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void blame(struct finder *finder, uint32_t rank, uint64_t start_ns, uint64_t end_ns,
                  unsigned chain)
{
    const delay_array *own = &finder->delays[rank];
    uint64_t left_ns = end_ns - start_ns;
    for (size_t i = first_ending_after(own, start_ns);
         chain < LONGEST_CHAIN && i < own->count && own->items[i].start_ns < end_ns; i++) {
        uint64_t from_ns = MAX(start_ns, own->items[i].start_ns);
        uint64_t to_ns = MIN(end_ns, own->items[i].end_ns);
        blame(finder, own->items[i].cause, from_ns, to_ns, chain + 1);
        left_ns -= to_ns - from_ns;
    }
    finder->waits->ranks[rank].caused_ns += (double)left_ns;
}

void mpi_waits_find(struct traffic *traffic, size_t rank_count, struct mpi_waits *waits)
{
    AUTO_FREE delay_array *delays = memory_allocate_array(rank_count, sizeof *delays);
    struct finder finder = {waits, delays};
    *waits = (struct mpi_waits){.ranks = memory_allocate_array(rank_count, sizeof *waits->ranks)};
    waits->unmatched_count =
        traffic_match(traffic, &(struct traffic_visitor){take_message, take_collective, &finder});
    for (size_t rank = 0; rank < rank_count; rank++)
        remove_overlaps(&delays[rank]);
    for (size_t rank = 0; rank < rank_count; rank++) {
        struct rank_waits *own = &waits->ranks[rank];
        ARRAY_FOREACH(delay, &delays[rank]) {
            if (!delay->is_selected)
                continue;
            *(delay->is_collective ? &own->collective_ns : &own->late_sender_ns) +=
                (double)(delay->end_ns - delay->start_ns);
            blame(&finder, delay->cause, delay->start_ns, delay->end_ns, 0);
        }
    }
    for (size_t rank = 0; rank < rank_count; rank++)
        ARRAY_DEINIT(&delays[rank]);
}
