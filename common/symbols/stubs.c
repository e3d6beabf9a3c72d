/*
 * A PLT stub has no symbol. It is named after the relocation of the slot that it jumps through,
 * which holds for every linker's layout, whereas counting entries does not.
 */
#include "common/symbols/demangle.h"
#include "common/symbols/disassemble.h"
#include "common/symbols/internal.h"
#include "common/symbols/thunks.h"
#include "common/text.h"

static uint64_t slot_of_stub(struct symbols *symbols, struct symbols_range stub)
{
    FOREACH_INSTRUCTION(instruction, symbols, stub)
        if (instruction.kind == INSTRUCTION_JUMP)
            return instruction.reference;
    return 0;
}

static const char *relocation_name(struct symbols *symbols, const GElf_Shdr *section,
                                   const GElf_Rela *relocation)
{
    if (instruction_slot_is_relative(GELF_R_TYPE(relocation->r_info))) {
        struct table_symbol *target = symbol_table_code_at(symbols, (uint64_t)relocation->r_addend);
        return target ? target->symbol.name : NULL;
    }
    Elf_Scn *table = elf_getscn(symbols->file.elf, section->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(symbols->file.elf, header.sh_link, symbol.st_name);
}

static const char *slot_name_in(struct symbols *symbols, const char *section_name, uint64_t slot)
{
    GElf_Shdr header;
    GElf_Rela relocation;
    Elf_Data *data = elf_getdata(elf_file_section(symbols->file.elf, section_name, &header), NULL);
    for (int i = 0; gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == slot)
            return relocation_name(symbols, &header, &relocation);
    return NULL;
}

const char *symbols_slot_name(struct symbols *symbols, uint64_t slot)
{
    const char *name = slot_name_in(symbols, ".rela.plt", slot);
    if (!name && slot != 0)
        name = slot_name_in(symbols, ".rela.dyn", slot);
    return name && *name ? name : NULL;
}

const char *thunk_stub_target(struct symbols *symbols, uint64_t address)
{
    struct symbols_range range;
    return symbols_code_at(symbols, address, &range)->kind == SYMBOLS_FUNCTION_STUB
               ? symbols_slot_name(symbols, slot_of_stub(symbols, range))
               : NULL;
}

static const char *stub_name(struct pool *pool, const char *target, bool with_parameters)
{
    AUTO_FREE char *name = demangle(target, with_parameters);
    return pool_take(pool, string_format("%s@plt", name));
}

const struct symbols_function *stub_at(struct symbols *symbols, const GElf_Shdr *section,
                                       uint64_t address, struct symbols_range *range)
{
    const char *section_name = elf_file_section_name(symbols->file.elf, section);
    if (!text_starts_with(section_name, ".plt") && strcmp(section_name, ".iplt") != 0)
        return NULL;
    size_t available = 0;
    const uint8_t *first = symbols_bytes(symbols, section->sh_addr, &available);
    uint64_t size = instruction_stub_size(first, available);
    range->start = address - (address - section->sh_addr) % size;
    range->end = MIN(range->start + size, section->sh_addr + section->sh_size);

    const char *target = symbols_slot_name(symbols, slot_of_stub(symbols, *range)) ?: "<unnamed>";
    struct symbols_function function = {
        .name = stub_name(&symbols->pool, target, true),
        .short_name = stub_name(&symbols->pool, target, false),
        .kind = SYMBOLS_FUNCTION_STUB,
    };
    return pool_function(&symbols->pool, function);
}
