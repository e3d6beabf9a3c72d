/*
 * The ranges that .eh_frame describes. Each is one function, or one part of a function.
 */
#include "common/symbols/internal.h"
#include "common/unwind/encoding.h"

/* How the entries under `cie` encode the pointer that `wanted` stands for in its augmentation. */
static uint8_t find_encoding(const struct unwind_memory *section, const Dwarf_CIE *cie, char wanted,
                             uint8_t otherwise)
{
    struct cursor in = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == wanted)
            return cursor_fixed(&in, 1);
        if (*letter == 'P')
            unwind_read_pointer(section, &in, cursor_fixed(&in, 1) & POINTER_FORMAT_MASK);
        else if (*letter == 'L' || *letter == 'R')
            cursor_bytes(&in, 1);
    }
    return otherwise;
}

static bool read_entry(const struct unwind_memory *section, const Dwarf_CIE *cie,
                       const Dwarf_FDE *fde, struct eh_frame_entry *entry)
{
    uint8_t encoding = find_encoding(section, cie, 'R', DW_EH_PE_absptr);
    struct cursor in = cursor_over(fde->start, fde->end - fde->start);
    uint64_t start = unwind_read_pointer(section, &in, encoding);
    uint64_t length = unwind_read_pointer(section, &in, encoding & POINTER_FORMAT_MASK);
    *entry = (struct eh_frame_entry){.range = {start, start + length},
                                     .is_signal_frame = strchr(cie->augmentation, 'S')};
    if (in.failed)
        return false;
    encoding = find_encoding(section, cie, 'L', DW_EH_PE_omit);
    struct cursor data = cursor_part(&in, cursor_varint(&in)), raw = data;
    if (encoding != DW_EH_PE_omit &&
        unwind_read_pointer(section, &raw, encoding & POINTER_FORMAT_MASK))
        entry->exception_table = unwind_read_pointer(section, &data, encoding);
    return true;
}

void eh_frame_visit(struct symbols *symbols,
                    void (*visit)(const struct eh_frame_entry *entry, void *context), void *context)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(symbols->file.elf, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return;
    const unsigned char *magic = (unsigned char *)elf_getident(symbols->file.elf, NULL);
    struct unwind_memory section = {header.sh_addr, data->d_size, data->d_buf};
    Dwarf_CFI_Entry entry, common;
    struct eh_frame_entry found;
    for (Dwarf_Off offset = 0, next = 0, unused;
         dwarf_next_cfi(magic, data, true, offset, &next, &entry) == 0 && next > offset;
         offset = next)
        if (!dwarf_cfi_cie_p(&entry) &&
            dwarf_next_cfi(magic, data, true, entry.fde.CIE_pointer, &unused, &common) == 0 &&
            dwarf_cfi_cie_p(&common) && read_entry(&section, &common.cie, &entry.fde, &found))
            visit(&found, context);
}

static void add_range(const struct eh_frame_entry *entry, void *ranges)
{
    intervals_add(ranges, entry->range, 0);
}

const struct intervals *eh_frame_ranges(struct symbols *symbols)
{
    struct intervals *ranges = &symbols->eh_frame_ranges;
    if (!symbols->has_eh_frame_ranges) {
        symbols->has_eh_frame_ranges = true;
        eh_frame_visit(symbols, add_range, ranges);
        intervals_finish(ranges);
    }
    return ranges;
}

Dwarf_CFI *symbols_eh_frame(struct symbols *symbols)
{
    if (!symbols->has_eh_frame)
        symbols->eh_frame = dwarf_getcfi_elf(symbols->file.elf);
    symbols->has_eh_frame = true;
    return symbols->eh_frame;
}
