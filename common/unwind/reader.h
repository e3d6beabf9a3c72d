/*
 * Bounded reads of unwind tables. Unlike the programs' cursor, this makes no error objects: a read
 * past the end gives zero and sets `failed`, which callers check once for each record.
 */
#ifndef COMMON_UNWIND_READER_H
#define COMMON_UNWIND_READER_H

#include "common/unwind/unwind.h"

struct unwind_reader {
    const struct unwind_memory *memory;
    uint64_t offset;
    uint64_t end;
    bool failed;
};

static inline bool unwind_memory_holds(const struct unwind_memory *memory, uint64_t address,
                                       uint64_t size)
{
    uint64_t offset = address - memory->address;
    return offset <= memory->size && size <= memory->size - offset;
}

/* A reader from `offset` to the end of `memory`. */
struct unwind_reader unwind_reader_at(const struct unwind_memory *memory, uint64_t offset);

/* Passes over `size` bytes and returns a reader of just those. */
struct unwind_reader unwind_read_block(struct unwind_reader *in, uint64_t size);

static inline bool unwind_reader_has_more(const struct unwind_reader *in)
{
    return !in->failed && in->offset < in->end;
}

/* Little-endian integers of 1 to 8 bytes. */
uint64_t unwind_read_unsigned(struct unwind_reader *in, unsigned size);
int64_t unwind_read_signed(struct unwind_reader *in, unsigned size);

uint64_t unwind_read_uleb(struct unwind_reader *in);
int64_t unwind_read_sleb(struct unwind_reader *in);

/* A DW_EH_PE_* value. Data-relative ones count from the start of the reader's memory. */
uint64_t unwind_read_pointer(struct unwind_reader *in, uint8_t encoding);

#endif
