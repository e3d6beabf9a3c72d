/*
 * The ranges that .eh_frame describes. Each is one function, or one part of a function.
 */
#include <dwarf.h>
#include <string.h>

#include "common/symbols/internal.h"

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70 };

/* The size of a pointer in that encoding; 0 for those of variable length, which no linker uses. */
static size_t encoded_size(uint8_t encoding)
{
    switch (encoding & FORMAT_MASK & ~DW_EH_PE_signed) {
    case DW_EH_PE_udata4:
        return sizeof(uint32_t);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
        return sizeof(uint64_t);
    default:
        return 0;
    }
}

static uint64_t read_encoded(const uint8_t *bytes, uint8_t encoding)
{
    uint64_t value = 0;
    memcpy(&value, bytes, encoded_size(encoding));
    bool extends = (encoding & FORMAT_MASK) == DW_EH_PE_sdata4;
    return extends ? (uint64_t)(int64_t)(int32_t)value : value;
}

/* How the entries under `cie` encode their addresses. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    size_t at = 0;
    for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
         letter++) {
        if (*letter == 'R')
            return cie->augmentation_data[at];
        if (*letter == 'P')
            at += 1 + encoded_size(cie->augmentation_data[at]);
        else if (*letter == 'L')
            at++;
    }
    return DW_EH_PE_absptr;
}

static void add_entry(struct intervals *ranges, const unsigned char *identification, Elf_Data *data,
                      uint64_t section_address, const Dwarf_FDE *fde)
{
    Dwarf_CFI_Entry common;
    Dwarf_Off next = 0;
    if (dwarf_next_cfi(identification, data, true, fde->CIE_pointer, &next, &common) != 0 ||
        !dwarf_cfi_cie_p(&common))
        return;
    uint8_t encoding = address_encoding(&common.cie);
    size_t size = encoded_size(encoding);
    if (size == 0 || (size_t)(fde->end - fde->start) < 2 * size)
        return;
    uint64_t start = read_encoded(fde->start, encoding);
    if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
        start += section_address + (uint64_t)(fde->start - (const uint8_t *)data->d_buf);
    uint64_t length = read_encoded(fde->start + size, encoding);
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
    const unsigned char *identification = (unsigned char *)elf_getident(symbols->file.elf, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identification, data, true, offset, &next, &entry) == 0 && next > offset;
         offset = next)
        if (!dwarf_cfi_cie_p(&entry))
            add_entry(ranges, identification, data, header.sh_addr, &entry.fde);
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
