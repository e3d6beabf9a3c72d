/* Reads the records of one experiment, open or closed, with all threads and descendants merged in
 * time order. Its memory follows streams and stack nodes, never the number of events.
 *
 * Stack nodes are numbered across the experiment, densely from NODE_FIRST, and a FRAME record
 * defines each before any use. Nothing else in a record has been checked: a process may be
 * unannounced, an enum out of range, a time out of order. */
#pragma once

#include "common/error.h"
#include "common/format/records.h"

struct reader;

struct reader_status {
    unsigned major, minor;
    bool is_open; /* still being written, or never closed */
    enum record_halt halt;
    uint64_t halt_ns;
    uint64_t events_dropped;
    const char *damage;  /* why some records could not be read, once that is found; or NULL */
    uint64_t size_bytes; /* on disk */
    uint64_t read_bytes; /* how many of those have been read, for showing progress */
};

/* `folder` is the experiment's directory. */
MUST_USE struct error *reader_open(const char *folder, struct reader **result);
void reader_destroy(struct reader *reader);

/* The next record, valid with its text until the next call; NULL at the end. */
const struct record *reader_next(struct reader *reader);

/* After the end: extends it to all that has been written since. Works on after the experiment has
 * been compacted, moved or deleted. */
void reader_refresh(struct reader *reader);

/* The same, and allowed before the first record too, but an open experiment then seems to end at
 * its first record from after `horizon_ns`. False if it now holds a record that a new reader
 * would give before one that this reader has given. */
bool reader_refresh_up_to(struct reader *reader, uint64_t horizon_ns);

/* After the end: another reader of the same records, from the first, with the same node numbers.
 * Destroy it before the original is refreshed or destroyed. */
struct reader *reader_replay(struct reader *reader);

const struct reader_status *reader_status(const struct reader *reader);

static inline void reader_cleanup(struct reader **reader)
{
    reader_destroy(*reader);
}

#define AUTO_READER __attribute__((cleanup(reader_cleanup)))
