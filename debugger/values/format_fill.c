#include "debugger/values/format_fill.h"

#include "common/buffer.h"

enum { INDENT = 2 };

struct filler {
    const fill_item_array *items;
    size_t length, width, column;
    unsigned broken_depth; /* of the item that starts the current line */
};

static size_t offset_of(const struct filler *filler, size_t index)
{
    return index < filler->items->count ? filler->items->items[index].offset : filler->length;
}

/* The length of an item with all its parts, or some length above the width. */
static size_t whole_length(const struct filler *filler, size_t index)
{
    const struct fill_item *items = filler->items->items;
    size_t next = index + 1;
    while (next < filler->items->count && items[next].depth > items[index].depth &&
           items[next].offset - items[index].offset <= filler->width)
        next++;
    return offset_of(filler, next) - items[index].offset;
}

static size_t indent_of(const struct filler *filler, size_t index)
{
    return MIN((size_t)filler->items->items[index].depth * INDENT, filler->width / 2);
}

/* An item that takes several lines shares none of them with the items beside it. */
static bool starts_line(const struct filler *filler, size_t index)
{
    if (filler->broken_depth > filler->items->items[index].depth)
        return true;
    return filler->column > indent_of(filler, index) + INDENT &&
           filler->column + whole_length(filler, index) > filler->width;
}

char *format_fill(const char *text, const fill_item_array *items, size_t column, size_t width)
{
    struct filler filler = {items, strlen(text), width, column, 0};
    struct buffer out = {0};
    buffer_append(&out, text, offset_of(&filler, 0));
    filler.column += out.size;
    for (size_t index = 0; index < items->count; index++) {
        size_t start = offset_of(&filler, index), length = offset_of(&filler, index + 1) - start;
        if (starts_line(&filler, index)) {
            if (out.size && out.bytes[out.size - 1] == ' ')
                buffer_truncate(&out, out.size - 1);
            filler.column = indent_of(&filler, index);
            filler.broken_depth = items->items[index].depth;
            buffer_format(&out, "\n%*s", (int)filler.column, "");
        }
        buffer_append(&out, text + start, length);
        filler.column += length;
    }
    return buffer_take(&out);
}
