/* Cursors over the target's memory, and the encodings that unwind tables use. */
#pragma once

#include "common/cursor.h"
#include "common/unwind/unwind.h"

/* The two parts of a DW_EH_PE_* encoding. */
enum { POINTER_FORMAT_MASK = 0x0f, POINTER_BASE_MASK = 0x70 };

static inline bool unwind_memory_holds(const struct unwind_memory *memory, uint64_t address,
                                       uint64_t size)
{
    uint64_t offset = address - memory->address;
    return offset <= memory->size && size <= memory->size - offset;
}

/* A cursor from `offset` to the end of `memory`. */
static inline struct cursor unwind_cursor_at(const struct unwind_memory *memory, uint64_t offset)
{
    struct cursor in = cursor_over(memory->data, memory->size);
    cursor_bytes(&in, offset);
    return in;
}

/* Where a cursor over part of `memory` is, counted from the start of `memory`. */
static inline uint64_t unwind_offset_of(const struct unwind_memory *memory, const struct cursor *in)
{
    return (uintptr_t)in->next - (uintptr_t)memory->data;
}

/* A number of 1 to 8 bytes, with its sign extended. */
uint64_t unwind_read_signed(struct cursor *in, unsigned size);

/* A DW_EH_PE_* value in `memory`. Data-relative ones count from the start of `memory`. */
uint64_t unwind_read_pointer(const struct unwind_memory *memory, struct cursor *in,
                             uint8_t encoding);
