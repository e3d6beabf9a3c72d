/* The map from generated probe code back to the program's own code. Every unwinder, and the
 * debugger, treats a pc in a probe as interrupted at the row's origin, with `stack_bytes` added to
 * the stack pointer. Probe code changes no register that a callee must preserve, so the program's
 * own tables apply from there. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum probe_row_kind {
    PROBE_ROW_GATE,    /* a no-op that a trap may replace; nothing at the origin has run */
    PROBE_ROW_HOOK,    /* code that an emitter added */
    PROBE_ROW_MOVED,   /* the copy of the instruction at the origin; its hooks have run */
    PROBE_ROW_PARTIAL, /* the rest of a copy; dropping `stack_bytes` undoes the part that has run */
    PROBE_ROW_LEAVING, /* a jump to the origin */
};

/* Describes the code from `offset` to the next row. Both numbers count from the code's base. */
struct probe_row {
    uint32_t offset;
    int32_t origin;
    uint16_t stack_bytes; /* how far the stack pointer is below the program's own */
    uint8_t kind;         /* enum probe_row_kind */
    uint8_t note;         /* the emitter's own */
};

/* The row for `offset`, among rows in the order of their offsets; NULL before the first. */
static inline const struct probe_row *probe_map_find(const struct probe_row *rows, size_t count,
                                                     uint64_t offset)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (rows[middle].offset <= offset)
            low = middle + 1;
        else
            count = middle;
    }
    return low ? &rows[low - 1] : NULL;
}
