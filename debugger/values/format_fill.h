/* Breaks the one-line text of a value into lines that fill a window. */
#pragma once

#include "common/array.h"

/* The start of a member or element, before which a line may be broken. */
struct fill_item {
    size_t offset;
    unsigned depth; /* 1 in the outermost list */
};

typedef ARRAY(struct fill_item) fill_item_array;

/* `items` are in the order of their offsets. The text starts at `column` of its first line. The
 * caller frees the result. */
char *format_fill(const char *text, const fill_item_array *items, size_t column, size_t width);
