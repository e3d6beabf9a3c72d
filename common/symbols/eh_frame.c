/*
 * The ranges that .eh_frame describes. Each is one function, or one part of a function.
 */
#include "common/symbols/internal.h"
#include "common/unwind/encoding.h"

/* How the entries under `cie` encode their addresses. */
static uint8_t address_encoding(const struct unwind_memory *section, const Dwarf_CIE *cie)
{
    struct cursor in = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_fixed(&in, 1);
        if (*letter == 'P')
            unwind_read_pointer(section, &in, cursor_fixed(&in, 1) & POINTER_FORMAT_MASK);
        else if (*letter == 'L')
            cursor_bytes(&in, 1);
    }
    return DW_EH_PE_absptr;
}

static void add_entry(struct intervals *ranges, const struct unwind_memory *section,
                      const Dwarf_CIE *cie, const Dwarf_FDE *fde)
{
    uint8_t encoding = address_encoding(section, cie);
    struct cursor in = cursor_over(fde->start, fde->end - fde->start);
    uint64_t start = unwind_read_pointer(section, &in, encoding);
    uint64_t length = unwind_read_pointer(section, &in, encoding & POINTER_FORMAT_MASK);
    if (!in.failed)
        intervals_add(ranges, (struct symbols_range){start, start + length}, 0);
}

const struct intervals *eh_frame_ranges(struct symbols *symbols)
{
    struct intervals *ranges = &symbols->eh_frame_ranges;
    if (symbols->has_eh_frame_ranges)
        return ranges;
    symbols->has_eh_frame_ranges = true;

    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_file_section(symbols->file.elf, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return ranges;
    const unsigned char *magic = (unsigned char *)elf_getident(symbols->file.elf, NULL);
    struct unwind_memory section = {header.sh_addr, data->d_size, data->d_buf};
    Dwarf_CFI_Entry entry, common;
    for (Dwarf_Off offset = 0, next = 0, unused;
         dwarf_next_cfi(magic, data, true, offset, &next, &entry) == 0 && next > offset;
         offset = next)
        if (!dwarf_cfi_cie_p(&entry) &&
            dwarf_next_cfi(magic, data, true, entry.fde.CIE_pointer, &unused, &common) == 0 &&
            dwarf_cfi_cie_p(&common))
            add_entry(ranges, &section, &common.cie, &entry.fde);
    intervals_finish(ranges);
    return ranges;
}

Dwarf_CFI *symbols_eh_frame(struct symbols *symbols)
{
    if (!symbols->has_eh_frame)
        symbols->eh_frame = dwarf_getcfi_elf(symbols->file.elf);
    symbols->has_eh_frame = true;
    return symbols->eh_frame;
}
