/* One reading of the records, which turns them into events with the help of each kind's reader. It
 * also keeps the live blocks and mappings of each process. */
#pragma once

#include "analyzer/model/analysis.h"
#include "analyzer/model/block_table.h"
#include "analyzer/model/heap_change.h"
#include "analyzer/model/kind_reader.h"
#include "analyzer/model/model.h"
#include "common/format/heap_records.h"

enum { PASS_HEAP_BATCH = 256 }; /* records; the batch must stay in the fastest cache */

struct process_memory {
    struct block_table blocks;
    struct range_map mappings; /* data: time, then path and thread */
    bool has_ended;
};

/* Set the members up to `skips_releases`, leave the others zero, and call pass_init(). */
struct pass {
    struct model *model;
    bool is_first; /* it also builds the catalog and the stacks */
    bool matches_blocks;
    event_visitor *visit;
    heap_changes_visitor *visit_heap; /* if set, takes recorded allocations and releases */
    void *context;
    bool skips_releases; /* releases need not be delivered */

    ARRAY(struct process_memory) memories; /* by process */
    void *kind_states[32];                 /* by the number of the kind's bit */
    struct openmp_regions openmp;
    struct error *error; /* from a visitor */
    uint32_t stretch;    /* changes at each stop, pause and sample point that is not periodic */

    /* The context of the last record, which the next is likely to share. */
    struct event event;
    uint32_t record_process, record_tid;
    bool has_context;
};

void pass_init(struct pass *pass);
void pass_deinit(struct pass *pass);

/* Takes some more records of one experiment, and sets `*count` to how many: 0 at the end. */
MUST_USE struct error *pass_read(struct pass *pass, uint32_t experiment, struct reader *reader,
                                 size_t *count);

/* Visits what has begun and not ended in an experiment, of every kind, as if it ended now. */
MUST_USE struct error *pass_each_unfinished(const struct pass *pass, uint32_t experiment,
                                            event_visitor *visit, void *context);

/* The reader's own state in this pass. */
static inline void *pass_state(const struct pass *pass, const struct kind_reader *reader)
{
    return pass->kind_states[__builtin_ctz(reader->kind)];
}

/* These two, in this order, place `pass->event` where a record says. */
void pass_set_time(struct pass *pass, struct catalog_experiment *experiment, uint64_t time_ns);
void pass_set_context(struct pass *pass, uint32_t process, uint32_t tid, bool may_add_thread);

/* Hands an event to the visitor, unless that has failed. */
static inline void pass_deliver(struct pass *pass, const struct event *event)
{
    if (LIKELY(!pass->error))
        pass->error = pass->visit(pass->context, event);
}

/* NULL if this pass keeps no blocks for `process`. */
static inline struct process_memory *pass_memory(const struct pass *pass, uint32_t process)
{
    return pass->matches_blocks && process != ANY_PROCESS ? &pass->memories.items[process] : NULL;
}

/* pass_heap.c */

/* Delivers up to PASS_HEAP_BATCH records. */
void pass_take_heap(struct pass *pass, const struct heap_record *records, size_t count);

/* pass_memory.c */

/* Delivers a MAP or UNMAP record. */
void pass_take_mapping(struct pass *pass, struct event *event);
/* Delivers what a process still holds as it ends, marked `is_abandoned`. The blocks stay. */
void pass_abandon_memory(struct pass *pass, const struct event *cause, uint32_t process);
void pass_each_block(const struct pass *pass, uint32_t process, block_visitor *visit,
                     void *context);
