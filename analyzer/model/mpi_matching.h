/* The messages and collective calls of an MPI job, gathered from its ranks and matched with each
 * other. Ranks are read one after another, so every message is kept until the end, on disk. */
#pragma once

#include "analyzer/model/analysis.h"
#include "analyzer/model/spool.h"
#include "common/format/records.h"
#include "common/table.h"

enum { MPI_MOST_RANKS = 1 << 24 }; /* a higher rank is damage */

/* Where a record comes from. */
struct mpi_origin {
    uint32_t experiment, rank, thread;
    int64_t clock_offset_ns;
    bool is_selected;
};

/* One rank's side of a message or of a collective: the call in which it took part. */
struct mpi_side {
    /* Sides that belong together have the same of these. A collective has only the first two. */
    uint64_t communicator, tag_or_sequence;
    uint32_t from, to;

    uint64_t start_ns, end_ns, bytes;
    uint32_t experiment, rank, thread, tid;
    bool may_block;  /* a send that can last until its message is received */
    bool is_meeting; /* see ROLE_MEETING */
    bool is_selected;
};

struct mpi_matching {
    struct spool sends, receives, collectives;
    size_t unmatched_count; /* sends and receives for which mpi_matching_run() found no partner */
    struct table probe_starts; /* by experiment and thread, until the receive that follows */
};

void mpi_matching_init(struct mpi_matching *matching);
void mpi_matching_deinit(struct mpi_matching *matching);

/* Takes MPI_CALL and MPI_MESSAGE records, in time order for each rank, and ignores any other. */
void mpi_matching_add(struct mpi_matching *matching, const struct mpi_origin *origin,
                      const struct record *record);

/* Adds the messages and collectives of every rank, since the cause of a wait may lie outside the
 * selection. */
MUST_USE struct error *mpi_matching_read(struct mpi_matching *matching, struct analysis *analysis,
                                         const struct selection *selection);

struct mpi_match_visitor {
    void (*message)(void *context, const struct mpi_side *send, const struct mpi_side *receive);
    /* `last` is the one of `sides` that started last. May be NULL. */
    void (*collective)(void *context, const struct mpi_side *sides, size_t count,
                       const struct mpi_side *last);
    void *context;
};

/* MPI keeps the order of messages with one sender, receiver, communicator and tag, so the Nth
 * receive belongs to the Nth send. */
MUST_USE struct error *mpi_matching_run(struct mpi_matching *matching,
                                        const struct mpi_match_visitor *visitor);
