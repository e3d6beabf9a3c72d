/* The kernel's counts of a thread's I/O, for the library and the collector alike. */
#pragma once

#include "common/format/control_block.h"

#include <stdlib.h>
#include <string.h>

/* `text` is /proc/PID/task/TID/io, and `own` is from the thread's slot, as it was before that file
 * was read. False if the text is not as expected. */
static inline bool io_totals_parse(const char *text, struct control_own_reads own,
                                   struct record_io_totals *totals)
{
    uint64_t *in_order[] = {&totals->read_bytes,         &totals->write_bytes,
                            &totals->read_calls,         &totals->write_calls,
                            &totals->storage_read_bytes, &totals->storage_write_bytes};
    for (size_t i = 0; i < sizeof in_order / sizeof *in_order; i++) {
        text = strchr(text, ':');
        if (!text)
            return false;
        *in_order[i] = strtoul(++text, NULL, 10);
    }
    totals->read_calls -= own.count;
    totals->read_bytes -= own.bytes;
    return true;
}
