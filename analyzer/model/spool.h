/* Sorts any number of equal-sized items in a few megabytes of memory. What does not fit goes, in
 * sorted runs, to a nameless file in $TMPDIR.
 *
 *     AUTO_SPOOL struct spool spool = SPOOL_OF(struct pair, compare_pairs);
 *     spool_add(&spool, &pair);
 *     SPOOL_FOREACH(struct pair, pair, &spool)
 *         use(pair);
 *     TRY(spool_take_error(&spool));
 */
#pragma once

#include "common/array.h"
#include "common/error.h"

#include <stdbool.h>
#include <stdio.h>

enum { SPOOL_RUN_ITEMS = 1 << 16 };

struct spool {
    size_t item_size;
    int (*compare)(const void *left, const void *right);
    size_t count;
    ARRAY(char) last_run;
    bool is_sorted; /* the last run */
    FILE *file;     /* the runs before the last */
    struct error *error;
};

#define SPOOL_OF(type, function) ((struct spool){.item_size = sizeof(type), .compare = (function)})

void spool_deinit(struct spool *spool);
#define AUTO_SPOOL CLEANUP(spool_deinit)

/* Every addition comes before the first cursor. */
void spool_add(struct spool *spool, const void *item);

/* Why items are missing from what the cursors gave, or NULL. */
MUST_USE struct error *spool_take_error(struct spool *spool);

/* A spool may have several at once. */
struct spool_cursor {
    const void *item; /* NULL at the end; valid until the cursor advances */
    struct spool *spool;
    ARRAY(struct spool_run *) runs; /* those with items left; that of `item` is the last */
};

struct spool_cursor spool_start(struct spool *spool);
void spool_advance(struct spool_cursor *cursor);
void spool_cursor_deinit(struct spool_cursor *cursor);
#define AUTO_SPOOL_CURSOR CLEANUP(spool_cursor_deinit)

/* Declares `name` as a pointer to each item in turn. */
#define SPOOL_FOREACH(type, name, spool)                                                           \
    for (AUTO_SPOOL_CURSOR struct spool_cursor name##_cursor = spool_start(spool);                 \
         name##_cursor.item; spool_advance(&name##_cursor))                                        \
        for (const type *name = name##_cursor.item; name; (name) = NULL)
