/* Where the members of a structure lie, and the gaps between them. */
#pragma once

#include "debugger/values/type.h"

enum layout_row_kind {
    LAYOUT_MEMBER,       /* `text` declares it */
    LAYOUT_STRUCTURE,    /* the same; its own rows follow, one level deeper */
    LAYOUT_BASE,         /* the same, for a base class */
    LAYOUT_VIRTUAL_BASE, /* its offset depends on the whole object */
    LAYOUT_HOLE,
    LAYOUT_PADDING,
};

struct layout_row {
    enum layout_row_kind kind;
    unsigned depth;
    uint64_t bit_offset, bit_size; /* the offset counts from the outermost structure */
    bool is_bit_field;
    char *text; /* NULL for a gap */
};

typedef ARRAY(struct layout_row) layout_row_array;

/* The first row is the type itself. Fails unless that is a structure with a definition. */
struct error *type_layout(struct type *type, layout_row_array *rows);

static inline void layout_rows_deinit(layout_row_array *rows)
{
    ARRAY_FOREACH(row, rows)
        free(row->text);
    ARRAY_DEINIT(rows);
}
