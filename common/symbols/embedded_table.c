/*
 * Fedora and its relatives strip a file, but leave the symbols of its functions in .gnu_debugdata,
 * as a compressed ELF file. libdwfl unpacks that.
 */
#include "common/symbols/internal.h"

static int find_no_debug_file(UNUSED Dwfl_Module *module, UNUSED void **data,
                              UNUSED const char *name, UNUSED Dwarf_Addr base,
                              UNUSED const char *path, UNUSED const char *link,
                              UNUSED GElf_Word checksum, UNUSED char **found_path)
{
    return -1;
}

static bool is_same_build(Dwfl_Module *module, const struct symbols_build_id *id)
{
    const unsigned char *bytes = NULL;
    GElf_Addr address = 0;
    int size = dwfl_module_build_id(module, &bytes, &address);
    return size == (int)id->size && (size == 0 || memcmp(bytes, id->bytes, id->size) == 0);
}

Elf *embedded_table_open(struct symbols *symbols)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    if (!elf_file_section(symbols->file.elf, ".gnu_debugdata", NULL))
        return NULL;
    Dwfl *dwfl = symbols->table.embedded = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl ? dwfl_report_elf(dwfl, "", symbols->file.path, -1, 0, true) : NULL;
    if (!module || dwfl_report_end(dwfl, NULL, NULL) != 0)
        return NULL;
    int count = dwfl_module_getsymtab(module);
    /* A rebuild may have replaced the path since it was opened. */
    if (!is_same_build(module, &symbols->file.build_id))
        return NULL;
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        Elf *holder = NULL;
        if (dwfl_module_getsym_info(module, i, &symbol, &address, NULL, &holder, NULL) &&
            elf_file_section_of_type(holder, SHT_SYMTAB, NULL))
            return holder;
    }
    return NULL;
}
