#include "common/unwind/tables.h"

#include <dwarf.h>

enum {
    INDEX_VERSION = 1,
    INDEX_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4, /* the only one that linkers write */
    INDEX_ENTRY_SIZE = 8,
};

static struct cursor read_entry(struct cursor *in)
{
    uint64_t size = cursor_fixed(in, 4);
    if (size == UINT32_MAX)
        size = cursor_fixed(in, 8);
    if (size == 0) /* the terminator */
        cursor_fail(in);
    return cursor_part(in, size);
}

static bool read_augmentation(struct cursor *in, const char *letters,
                              struct unwind_function *function)
{
    if (*letters != 'z')
        return *letters == '\0';
    function->has_augmentation_data = true;
    struct cursor data = cursor_part(in, cursor_varint(in));
    for (;;) {
        switch (*++letters) {
        case 'R':
            function->pointer_encoding = (uint8_t)cursor_fixed(&data, 1);
            break;
        case 'P':
            unwind_read_pointer(function->tables, &data, (uint8_t)cursor_fixed(&data, 1));
            break;
        case 'L':
            cursor_fixed(&data, 1);
            break;
        case 'S':
            function->is_signal_frame = true;
            break;
        default:
            return !data.failed;
        }
    }
}

static bool read_common_entry(const struct unwind_memory *frames, uint64_t offset,
                              struct unwind_function *function)
{
    struct cursor section = unwind_cursor_at(frames, offset);
    struct cursor in = read_entry(&section);
    if (cursor_fixed(&in, 4) != 0)
        return false;
    uint64_t version = cursor_fixed(&in, 1);
    if (version != 1 && version != 3 && version != 4)
        return false;
    const char *letters = cursor_string(&in);
    if (version == 4)
        cursor_fixed(&in, 2); /* the sizes of an address and of a segment selector */
    *function = (struct unwind_function){.tables = frames, .pointer_encoding = DW_EH_PE_absptr};
    function->code_alignment = cursor_varint(&in);
    function->data_alignment = cursor_signed_varint(&in);
    function->return_column = version == 1 ? cursor_fixed(&in, 1) : cursor_varint(&in);
    if (!read_augmentation(&in, letters, function))
        return false;
    function->common_program = in;
    return !in.failed;
}

/*
 * Reads the next entry of `section` and says whether it covers `address`. `common_offset` names
 * the common entry already in `function`, which neighbours nearly always share.
 */
static bool read_covering_entry(const struct unwind_memory *frames, struct cursor *section,
                                uint64_t address, uint64_t *common_offset,
                                struct unwind_function *function)
{
    struct cursor in = read_entry(section);
    uint64_t position = unwind_offset_of(frames, &in);
    uint64_t distance = cursor_fixed(&in, 4);
    if (distance == 0 || distance > position)
        return false;
    if (position - distance != *common_offset) {
        *common_offset = UINT64_MAX;
        if (!read_common_entry(frames, position - distance, function))
            return false;
        *common_offset = position - distance;
    }
    function->start = unwind_read_pointer(frames, &in, function->pointer_encoding);
    function->size =
        unwind_read_pointer(frames, &in, function->pointer_encoding & POINTER_FORMAT_MASK);
    if (address - function->start >= function->size)
        return false;
    if (function->has_augmentation_data)
        cursor_part(&in, cursor_varint(&in));
    function->program = in;
    return !in.failed;
}

struct index_header {
    uint64_t frames_address;
    uint64_t count; /* 0 if there is no table to search */
    uint64_t table_offset;
};

static struct index_header read_index_header(const struct unwind_memory *index)
{
    struct index_header header = {0};
    struct cursor in = unwind_cursor_at(index, 0);
    if (cursor_fixed(&in, 1) != INDEX_VERSION)
        return header;
    uint8_t frames_encoding = (uint8_t)cursor_fixed(&in, 1);
    uint8_t count_encoding = (uint8_t)cursor_fixed(&in, 1);
    uint8_t table_encoding = (uint8_t)cursor_fixed(&in, 1);
    header.frames_address = unwind_read_pointer(index, &in, frames_encoding);
    uint64_t count = unwind_read_pointer(index, &in, count_encoding);
    header.table_offset = unwind_offset_of(index, &in);
    if (!in.failed && table_encoding == INDEX_ENCODING &&
        count <= cursor_left(&in) / INDEX_ENTRY_SIZE)
        header.count = count;
    return header;
}

uint64_t unwind_index_frames_address(const struct unwind_memory *index)
{
    return read_index_header(index).frames_address;
}

/* The address of the entry for the last function that starts at or before `address`. */
static uint64_t search_index(const struct unwind_memory *index, const struct index_header *header,
                             uint64_t address)
{
    uint64_t low = 0;
    uint64_t high = header->count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        struct cursor in =
            unwind_cursor_at(index, header->table_offset + middle * INDEX_ENTRY_SIZE);
        if (unwind_read_pointer(index, &in, INDEX_ENCODING) <= address)
            low = middle;
        else
            high = middle;
    }
    struct cursor in = unwind_cursor_at(index, header->table_offset + low * INDEX_ENTRY_SIZE + 4);
    return unwind_read_pointer(index, &in, INDEX_ENCODING);
}

bool unwind_find_function(const struct unwind_object *object, uint64_t address,
                          struct unwind_function *function)
{
    uint64_t common_offset = UINT64_MAX;
    struct index_header header = read_index_header(&object->index);
    if (header.count > 0) {
        uint64_t entry = search_index(&object->index, &header, address);
        struct cursor in = unwind_cursor_at(&object->frames, entry - object->frames.address);
        return read_covering_entry(&object->frames, &in, address, &common_offset, function);
    }
    struct cursor in = unwind_cursor_at(&object->frames, 0);
    while (!in.failed && cursor_left(&in) > 0)
        if (read_covering_entry(&object->frames, &in, address, &common_offset, function))
            return true;
    return false;
}
