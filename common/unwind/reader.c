#include "common/unwind/reader.h"

#include <dwarf.h>

enum {
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_BASE_MASK = 0x70,
};

struct unwind_reader unwind_reader_at(const struct unwind_memory *memory, uint64_t offset)
{
    return (struct unwind_reader){memory, offset, memory->size, offset > memory->size};
}

struct unwind_reader unwind_read_block(struct unwind_reader *in, uint64_t size)
{
    if (in->failed || size > in->end - in->offset) {
        in->failed = true;
        return *in;
    }
    in->offset += size;
    return (struct unwind_reader){in->memory, in->offset - size, in->offset, false};
}

uint64_t unwind_read_unsigned(struct unwind_reader *in, unsigned size)
{
    if (in->failed || size > in->end - in->offset) {
        in->failed = true;
        return 0;
    }
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)in->memory->data[in->offset + i] << (8 * i);
    in->offset += size;
    return value;
}

static int64_t extend_sign(uint64_t value, unsigned bits)
{
    if (bits >= 64)
        return (int64_t)value;
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)((value ^ sign) - sign);
}

int64_t unwind_read_signed(struct unwind_reader *in, unsigned size)
{
    return extend_sign(unwind_read_unsigned(in, size), 8 * size);
}

static uint64_t read_leb(struct unwind_reader *in, unsigned *bits)
{
    uint64_t value = 0;
    for (*bits = 0; *bits < 64;) {
        uint64_t byte = unwind_read_unsigned(in, 1);
        value |= (byte & 0x7f) << *bits;
        *bits += 7;
        if (!(byte & 0x80))
            return value;
    }
    in->failed = true;
    return 0;
}

uint64_t unwind_read_uleb(struct unwind_reader *in)
{
    unsigned bits;
    return read_leb(in, &bits);
}

int64_t unwind_read_sleb(struct unwind_reader *in)
{
    unsigned bits;
    uint64_t value = read_leb(in, &bits);
    return extend_sign(value, bits);
}

static uint64_t read_formatted(struct unwind_reader *in, uint8_t format)
{
    switch (format) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return unwind_read_unsigned(in, 8);
    case DW_EH_PE_udata2:
        return unwind_read_unsigned(in, 2);
    case DW_EH_PE_udata4:
        return unwind_read_unsigned(in, 4);
    case DW_EH_PE_sdata2:
        return (uint64_t)unwind_read_signed(in, 2);
    case DW_EH_PE_sdata4:
        return (uint64_t)unwind_read_signed(in, 4);
    case DW_EH_PE_uleb128:
        return unwind_read_uleb(in);
    case DW_EH_PE_sleb128:
        return (uint64_t)unwind_read_sleb(in);
    default:
        in->failed = true;
        return 0;
    }
}

uint64_t unwind_read_pointer(struct unwind_reader *in, uint8_t encoding)
{
    uint64_t position = in->memory->address + in->offset;
    uint64_t value = read_formatted(in, encoding & POINTER_FORMAT_MASK);
    switch (encoding & POINTER_BASE_MASK) {
    case DW_EH_PE_absptr:
        return value;
    case DW_EH_PE_pcrel:
        return position + value;
    case DW_EH_PE_datarel:
        return in->memory->address + value;
    default:
        in->failed = true;
        return 0;
    }
}
