/* One reading of the records, which turns them into events. It pairs each release with its block
 * and each wait with its end. */
#ifndef ANALYZER_MODEL_PASS_H
#define ANALYZER_MODEL_PASS_H

#include "analyzer/model/analysis.h"
#include "analyzer/model/block_table.h"
#include "analyzer/model/heap_change.h"
#include "analyzer/model/model.h"
#include "common/format/heap_records.h"

enum { PASS_HEAP_BATCH = 256 }; /* records; the batch must stay in the fastest cache */

enum { PASS_RECENT_RELEASES = 256 };

struct lock_release {
    uint64_t object, time_ns;
    uint32_t process, thread, path;
};

struct process_memory {
    struct block_table blocks;
    struct range_map mappings; /* data: time, then path and thread */
    bool has_ended;
};

/* Set the first seven members and zero the rest. */
struct pass {
    struct model *model;
    bool is_first; /* it also builds the catalog and the stacks */
    bool matches_blocks;
    event_visitor *visit;
    heap_changes_visitor *visit_heap; /* if set, takes recorded allocations and releases */
    void *context;
    bool hides_releases; /* need not deliver them */

    ARRAY(struct process_memory) memories; /* by process */
    ARRAY(struct lock_wait) waits;         /* by thread */
    ARRAY(uint32_t) running_paths;         /* by thread: of its last clock sample */
    struct table waiting;                  /* the threads whose wait is going on */
    struct error *error;                   /* from a visitor */

    /* By a hash of the mutex. A waiter that got no CPU records its beginning after the release. */
    struct lock_release recent_releases[PASS_RECENT_RELEASES];

    /* The context of the last record, which the next is likely to share. */
    struct event event;
    uint32_t record_process, record_tid;
    bool has_context;
};

void pass_deinit(struct pass *pass);

/* Takes some more records of one experiment, and sets `*count` to how many: 0 at the end. */
MUST_USE struct error *pass_read(struct pass *pass, uint32_t experiment, struct reader *reader,
                                 size_t *count);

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

/* pass_waits.c */

/* Delivers a WAIT_BEGIN, WAIT_END or LOCK_RELEASE record. */
void pass_take_wait(struct pass *pass, struct event *event);
/* Ends, as unfinished, the waits of a thread or, with ANY_THREAD, of a process. */
void pass_cut_waits(struct pass *pass, const struct event *cause, uint32_t process,
                    uint32_t thread);
/* Shows `visit` the waits of an experiment that are going on, as if they ended now. They go on. */
MUST_USE struct error *pass_each_open_wait(const struct pass *pass, uint32_t experiment,
                                           event_visitor *visit, void *context);

#endif
