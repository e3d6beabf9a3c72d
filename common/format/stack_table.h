/* Interns stacks for one process on one stream, so that each frame under each caller is written
 * once. A zeroed table is empty. Its memory comes from mmap and is bounded. */
#ifndef COMMON_FORMAT_STACK_TABLE_H
#define COMMON_FORMAT_STACK_TABLE_H

#include "common/format/stream.h"

struct stack_table {
    struct stack_table_entry *entries;
    size_t count, capacity;
};

/* The node of a stack, after writing the frames that are new. `addresses` starts at the innermost
 * frame, with each return address less one. The objects that hold them must have been announced
 * no later than `time_ns`. Returns NODE_ROOT if the stream refuses. */
uint32_t stack_table_intern(struct stack_table *table, struct stream *stream, uint64_t time_ns,
                            const uint64_t *addresses, size_t count, bool is_truncated);

/* Forgets every stack and releases the memory; the table may be used again. Needed when code is
 * unloaded, since its addresses may come to mean something else. */
void stack_table_clear(struct stack_table *table);

#endif
