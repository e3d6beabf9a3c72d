/* A copy of the value that a watch is on, and how two such copies differ. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/value.h"

/* The bytes of an object; or of the elements that a string or vector keeps elsewhere. */
struct watched_bytes {
    struct value value; /* lasts until the expression is next evaluated */
    uint8_t *bytes;     /* NULL if there are none */
    uint64_t size;
    uint64_t address, extent; /* in memory; the extent is 0 if they are not there */
};

struct watched_value {
    struct watched_bytes object, contents;
    bool has_view;
    char *shown; /* NULL for a large object, of which only the parts that change are shown */
};

enum { WATCHED_MOST_BYTES = 1 << 30 };

/* After an error, `result` stands for an unreadable value. */
MUST_USE struct error *watched_value_read(struct watched_value *result, const struct value *value);
void watched_value_set_unreadable(struct watched_value *result);
void watched_value_deinit(struct watched_value *watched);

struct value_change {
    char *part; /* such as ".slot[6]", or NULL for the whole value */
    char *old, *new;
    bool has_more; /* other parts have changed too */
};

void value_change_deinit(struct value_change *change);

/* Returns whether they differ. Only the types of `now` need still be valid. */
bool watched_value_compare(const struct watched_value *before, const struct watched_value *now,
                           struct value_change *change);

/* The quick way for a write of a few bytes to a large object: reads only those, and updates the
 * copy. Returns false if the whole value must be read instead. `change->new` stays NULL if nothing
 * has changed. */
bool watched_value_update(struct watched_value *watched, const struct memory_range *written,
                          struct value_change *change);
