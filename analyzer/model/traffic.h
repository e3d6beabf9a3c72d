/* The messages and collective calls of an MPI job, gathered from its ranks and matched with each
 * other. Ranks are read one after another, so this holds every message until the end. */
#ifndef ANALYZER_MODEL_TRAFFIC_H
#define ANALYZER_MODEL_TRAFFIC_H

#include "common/array.h"
#include "common/format/records.h"
#include "common/table.h"

/* Where a record comes from. */
struct traffic_source {
    uint32_t experiment, rank;
    int64_t clock_offset_ns;
    bool is_selected;
};

/* One rank's side of a message or of a collective: the call in which it took part. */
struct traffic_side {
    /* Sides that belong together have the same of these. A collective has only the first two. */
    uint64_t communicator, tag_or_sequence;
    uint32_t from, to;

    uint64_t start_ns, end_ns, bytes;
    uint32_t experiment, rank, tid;
    bool is_meeting; /* see ROLE_MEETING */
    bool is_selected;
};

typedef ARRAY(struct traffic_side) traffic_side_array;

/* Zeroed, it is empty. */
struct traffic {
    traffic_side_array sends, receives, collectives;
    struct table probe_starts; /* by experiment and thread, until the receive that follows */
};

void traffic_deinit(struct traffic *traffic);

/* Takes MPI_CALL and MPI_MESSAGE records, in time order for each rank, and ignores the rest. */
void traffic_add(struct traffic *traffic, const struct traffic_source *source,
                 const struct record *record);

struct traffic_visitor {
    void (*message)(void *context, const struct traffic_side *send,
                    const struct traffic_side *receive);
    /* `last` is the one of `sides` that started last. */
    void (*collective)(void *context, const struct traffic_side *sides, size_t count,
                       const struct traffic_side *last);
    void *context;
};

/* MPI keeps the order of messages with one sender, receiver, communicator and tag, so the Nth
 * receive belongs to the Nth send. Returns how many sends and receives have no partner. */
size_t traffic_match(struct traffic *traffic, const struct traffic_visitor *visitor);

#endif
