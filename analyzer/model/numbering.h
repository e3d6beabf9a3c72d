/* Numbers keys of up to three words densely, in order of first appearance. Zeroed is empty. */
#pragma once

#include "common/array.h"

#include <stdint.h>

struct key {
    uint64_t first, second, third;
};

struct numbering {
    ARRAY(struct key) keys; /* by number */
    uint32_t *slots;        /* open-addressed: a number plus one, or 0 */
    size_t slot_count;
};

/* A new key gets the number `keys.count`, so a parallel array can tell that it must grow. */
uint32_t numbering_get(struct numbering *numbering, struct key key);
void numbering_deinit(struct numbering *numbering);

#define AUTO_NUMBERING CLEANUP(numbering_deinit)
