/* Arrays whose elements lie apart, for value.c. Such a value behaves as if its bytes were adjacent,
 * and its location maps an offset into them to the storage that is behind them. */
#pragma once

#include "debugger/values/value.h"

struct stride_map {
    struct value first;           /* the first element, in the storage */
    uint64_t run_bytes;           /* that are adjacent: one element, or several */
    struct value_strides strides; /* from run to run */
};

/* Moves `*part` from a strided location to its storage. Returns how many bytes are adjacent from
 * there on, or 0 if the offset is outside the array. */
uint64_t strides_resolve(struct value *part);

/* value_read() for a strided location, with few reads of the target. */
struct error *strides_read(const struct value *value, void *buffer, size_t size);
