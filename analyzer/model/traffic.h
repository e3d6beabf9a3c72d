/* The messages and collective calls of an MPI job, gathered from its ranks and matched with each
 * other. Ranks are read one after another, so every message is kept until the end, on disk. */
#ifndef ANALYZER_MODEL_TRAFFIC_H
#define ANALYZER_MODEL_TRAFFIC_H

#include "analyzer/model/analysis.h"
#include "analyzer/model/spool.h"
#include "common/format/records.h"
#include "common/table.h"

enum { TRAFFIC_MOST_RANKS = 1 << 24 }; /* a higher rank is damage */

/* Where a record comes from. */
struct traffic_source {
    uint32_t experiment, rank, thread;
    int64_t clock_offset_ns;
    bool is_selected;
};

/* One rank's side of a message or of a collective: the call in which it took part. */
struct traffic_side {
    /* Sides that belong together have the same of these. A collective has only the first two. */
    uint64_t communicator, tag_or_sequence;
    uint32_t from, to;

    uint64_t start_ns, end_ns, bytes;
    uint32_t experiment, rank, thread, tid;
    bool may_block;  /* a send that can last until its message is received */
    bool is_meeting; /* see ROLE_MEETING */
    bool is_selected;
};

struct traffic {
    struct spool sends, receives, collectives;
    size_t unmatched_count;    /* sends and receives for which traffic_match() found no partner */
    struct table probe_starts; /* by experiment and thread, until the receive that follows */
};

void traffic_init(struct traffic *traffic);
void traffic_deinit(struct traffic *traffic);

/* Takes MPI_CALL and MPI_MESSAGE records, in time order for each rank, and ignores the rest. */
void traffic_add(struct traffic *traffic, const struct traffic_source *source,
                 const struct record *record);

/* Adds the traffic of every rank, since the cause of a wait may lie outside the selection. */
MUST_USE struct error *traffic_read(struct traffic *traffic, struct analysis *analysis,
                                    const struct selection *selection);

struct traffic_visitor {
    void (*message)(void *context, const struct traffic_side *send,
                    const struct traffic_side *receive);
    /* `last` is the one of `sides` that started last. May be NULL. */
    void (*collective)(void *context, const struct traffic_side *sides, size_t count,
                       const struct traffic_side *last);
    void *context;
};

/* MPI keeps the order of messages with one sender, receiver, communicator and tag, so the Nth
 * receive belongs to the Nth send. */
MUST_USE struct error *traffic_match(struct traffic *traffic,
                                     const struct traffic_visitor *visitor);

#endif
