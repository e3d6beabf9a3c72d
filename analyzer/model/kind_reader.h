/* How the analyzer reads one kind of data. The kind's row in common/format/data_kinds.def names its
 * records, metrics and label; a file in analyzer/kinds/ says what the records mean:
 *
 *     static const struct kind_reader mpi = {.kind = DATA_MPI, .take = take_mpi};
 *     REGISTRY_ADD(kind_readers, mpi);
 *
 * Every member but `kind` is optional. The records of a kind with no reader become events with no
 * charges, which the kind's own report can replay. */
#pragma once

#include "analyzer/model/analysis.h"
#include "analyzer/model/timeline_slice.h"
#include "common/buffer.h"
#include "common/format/data_kinds.h"
#include "common/registry.h"

struct model;
struct pass;
struct tally;

struct kind_reader {
    enum data_kind kind;
    uint64_t optional_metrics; /* METRIC_BIT of each that text shows only if `metrics` names it */

    /* Each pass gives the reader this many zeroed bytes; see pass_state(). */
    size_t state_size;
    void (*deinit_state)(void *state);

    /* Adds to the catalog. The first pass calls it for each essential record of any kind. */
    void (*note)(struct model *model, const struct event *event);
    /* Charges the event of one of the kind's other records, and calls pass_deliver() if it counts.
     */
    void (*take)(struct pass *pass, struct event *event);
    /* A thread has ended or, with ANY_THREAD, a process. */
    void (*end)(struct pass *pass, const struct event *cause, uint32_t process, uint32_t thread);
    /* Makes up an event for each thing that has begun and not ended, as if it ended now. Changes
     * nothing, since a later record may still end it. */
    struct error *(*each_unfinished)(const struct pass *pass, uint32_t experiment,
                                     event_visitor *visit, void *context);

    /* Takes the place of tally_add_charges() for the kind's selected events. */
    void (*sum)(struct tally *tally, const struct event *event);
    /* Adds, just before a report, the costs that belong to no event. */
    void (*conclude)(struct tally *tally, const struct pass *first);

    /* Appends the kind's lines in the `header` report. Without it there is one line: `label`. */
    void (*describe)(const struct catalog *catalog, const struct catalog_experiment *experiment,
                     const char *label, struct buffer *lines);
    /* If timelines draw the event, completes `slice`, whose thread, times and stack are set, and
     * returns its name, which the caller frees. Otherwise returns NULL. */
    char *(*name_slice)(struct analysis *analysis, const struct event *event,
                        struct timeline_slice *slice);
};

REGISTRY_DECLARE(kind_readers, struct kind_reader);

/* By enum record_kind. No entry is NULL: a record with no reader has one whose members are zero. */
extern const struct kind_reader *kind_reader_of_record[RECORD_KIND_LIMIT];
