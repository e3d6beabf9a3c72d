#include "analyzer/model/lock_profile.h"

void lock_profile_deinit(struct lock_profile *locks)
{
    numbering_deinit(&locks->keys);
    ARRAY_DEINIT(&locks->contentions);
}

void wait_totals_add(struct wait_totals *totals, const struct wait_totals *more)
{
    totals->count += more->count;
    totals->unfinished_count += more->unfinished_count;
    totals->total_ns += more->total_ns;
    totals->longest_ns = MAX(totals->longest_ns, more->longest_ns);
    occurrence_keep_longer(&totals->longest, more->longest);
}

static void add_contention(struct lock_profile *locks, const struct contention *more)
{
    /* The top byte of a user-space address is free for the kind of wait. */
    struct key key = {more->wait.object ^ (uint64_t)more->wait.kind << 56,
                      (uint64_t)more->wait.path << 32 | more->wait.release_path,
                      (uint64_t)more->thread << 32 | more->wait.holder};
    uint32_t number = numbering_get(&locks->keys, key);
    if (number == locks->contentions.count)
        ARRAY_PUSH(&locks->contentions, *more);
    else
        wait_totals_add(&locks->contentions.items[number].totals, &more->totals);
}

void lock_profile_add(struct lock_profile *locks, const struct event *event)
{
    double wait_ns = event_charge_of(event, METRIC_SYNC_TIME);
    add_contention(locks, &(struct contention){
                              .process = event->process,
                              .thread = event->thread,
                              .wait = *event->wait,
                              .totals = {1, event->wait->is_unfinished, wait_ns, wait_ns,
                                         event_occurrence(event)},
                          });
}

void lock_profile_add_all(struct lock_profile *locks, const struct lock_profile *from)
{
    ARRAY_FOREACH(contention, &from->contentions)
        add_contention(locks, contention);
}
