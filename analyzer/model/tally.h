/* Sums the events that one selection takes, as a pass delivers them. */
#pragma once

#include "analyzer/model/filter.h"
#include "analyzer/model/heap_profile.h"
#include "analyzer/model/lock_profile.h"
#include "analyzer/model/pass.h"

struct tally {
    struct filter filter; /* give the events to filter_visit() with this */
    struct profile profile;
    struct heap_profile heap;
    struct lock_profile locks;
    bool skips_heap_profile; /* `heap` is not told of blocks */
    bool has_stacks;
};

struct tally *tally_create(struct model *model, const struct selection *selection);
void tally_destroy(struct tally *tally); /* accepts NULL */

/* Adds the charges of a selected event to its path, its thread and the totals. */
void tally_add_charges(struct tally *tally, const struct event *event);

/* The time of an event, counted from the start of its experiment. */
uint64_t tally_elapsed_ns(const struct tally *tally, const struct event *event);

/* A shortcut past the filter, for a tally whose selection takes everything as it is. */
void tally_add_heap(struct tally *tally, const struct heap_changes *changes);

/* Completes the sums by path. Adds what later records may yet undo: the leaks and the unfinished
 * waits of the first pass. */
MUST_USE struct error *tally_conclude(struct tally *tally, const struct pass *first);
/* After the conclusion, and once every path is resolved: makes the sums by stack. */
void tally_add_stacks(struct tally *tally);
/* A copy to conclude, so that the original can go on. Its profile borrows the original's heap. */
struct tally *tally_copy(struct tally *tally);
