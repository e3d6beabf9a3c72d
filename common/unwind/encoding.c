#include "common/unwind/encoding.h"

#include <dwarf.h>

uint64_t unwind_read_signed(struct cursor *in, unsigned size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (cursor_fixed(in, size) ^ sign) - sign;
}

static uint64_t read_formatted(struct cursor *in, uint8_t format)
{
    switch (format) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_fixed(in, 8);
    case DW_EH_PE_udata2:
        return cursor_fixed(in, 2);
    case DW_EH_PE_udata4:
        return cursor_fixed(in, 4);
    case DW_EH_PE_sdata2:
        return unwind_read_signed(in, 2);
    case DW_EH_PE_sdata4:
        return unwind_read_signed(in, 4);
    case DW_EH_PE_uleb128:
        return cursor_varint(in);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_signed_varint(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

uint64_t unwind_read_pointer(const struct unwind_memory *memory, struct cursor *in,
                             uint8_t encoding)
{
    uint64_t position = memory->address + unwind_offset_of(memory, in);
    uint64_t value = read_formatted(in, encoding & POINTER_FORMAT_MASK);
    switch (encoding & POINTER_BASE_MASK) {
    case DW_EH_PE_absptr:
        return value;
    case DW_EH_PE_pcrel:
        return position + value;
    case DW_EH_PE_datarel:
        return memory->address + value;
    default:
        cursor_fail(in);
        return 0;
    }
}
