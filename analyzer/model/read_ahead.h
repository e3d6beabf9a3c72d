/* Hands out a reader's records in batches. For a long read, a second thread decompresses and
 * decodes the next batches while the caller works on this one. The reader is not to be used
 * otherwise meanwhile. */
#ifndef ANALYZER_MODEL_READ_AHEAD_H
#define ANALYZER_MODEL_READ_AHEAD_H

#include "common/array.h"
#include "common/format/reader.h"

enum { BATCH_RECORDS = 1024 };

/* Past the fields of its kind, a record here holds rubbish. */
struct batch {
    const struct record *records[BATCH_RECORDS];
    size_t count;
    double fraction; /* of the experiment, read so far */
    ARRAY(uint64_t) storage;
    string_array texts;
};

struct read_ahead *read_ahead_create(struct reader *reader);
void read_ahead_destroy(struct read_ahead *ahead);

/* The next batch, valid until the next call; NULL at the end. */
const struct batch *read_ahead_next(struct read_ahead *ahead);

#endif
