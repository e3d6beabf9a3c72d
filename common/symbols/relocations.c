/*
 * What the loader will write into a file's data. Some linkers also store it there, and others leave
 * zeros. A packed relocation (RELR) needs nothing, since its addend is always in the data.
 */
#include "common/arch/arch.h"
#include "common/symbols/internal.h"

static struct relocation describe(Elf *elf, const GElf_Shdr *table, const GElf_Rela *entry)
{
    struct relocation relocation = {entry->r_offset, sizeof(uint64_t), (uint64_t)entry->r_addend,
                                    GELF_R_TYPE(entry->r_info) == ARCH_RELOCATION_RELATIVE};
    GElf_Sym symbol;
    if (relocation.is_known || !gelf_getsym(elf_getdata(elf_getscn(elf, table->sh_link), NULL),
                                            (int)GELF_R_SYM(entry->r_info), &symbol))
        return relocation;
    if (GELF_R_TYPE(entry->r_info) == ARCH_RELOCATION_COPY)
        relocation.size = symbol.st_size;
    relocation.value += symbol.st_value;
    relocation.is_known = GELF_R_TYPE(entry->r_info) == ARCH_RELOCATION_ADDRESS &&
                          symbol.st_shndx != SHN_UNDEF &&
                          GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC;
    return relocation;
}

static int compare_addresses(const void *left, const void *right)
{
    return COMPARE(((const struct relocation *)left)->address,
                   ((const struct relocation *)right)->address);
}

static void load(struct symbols *symbols)
{
    Elf *elf = symbols->file.elf;
    GElf_Shdr header;
    GElf_Rela entry;
    ARRAY_RESERVE(&symbols->relocations, 1);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getrela(data, i, &entry); i++)
            if (GELF_R_TYPE(entry.r_info) != ARCH_RELOCATION_STUB && entry.r_offset != 0)
                ARRAY_PUSH(&symbols->relocations, describe(elf, &header, &entry));
    }
    ARRAY_SORT(&symbols->relocations, compare_addresses);
}

size_t symbols_relocate(struct symbols *symbols, uint64_t address, uint8_t *bytes, size_t size)
{
    if (address >= symbols->code.start && address + size <= symbols->code.end)
        return size;
    if (!symbols->relocations.items)
        load(symbols);
    const struct relocation *all = symbols->relocations.items;
    size_t count = symbols->relocations.count;
    for (size_t i = PARTITION_POINT(at, count, all[at].address + all[at].size <= address);
         i < count && all[i].address < address + size; i++) {
        uint64_t start = MAX(all[i].address, address);
        uint64_t end = MIN(all[i].address + all[i].size, address + size);
        if (!all[i].is_known)
            return start - address;
        if (start < end)
            memcpy(bytes + (start - address), (char *)&all[i].value + (start - all[i].address),
                   end - start);
    }
    return size;
}
