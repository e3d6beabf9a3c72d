/* Reads .debug_macro and the older .debug_macinfo. Before elfutils 0.190, libdw cannot read the
 * indexed strings that Clang puts there. */
#include "common/symbols/macro_table.h"

#include "common/cursor.h"
#include "common/symbols/internal.h"

enum { MOST_IMPORT_LEVELS = 16, MOST_ENTRIES = 1 << 22 };
enum { FLAG_WIDE_OFFSETS = 1, FLAG_HAS_LINE_OFFSET = 2, FLAG_HAS_OPCODE_TABLE = 4 };

struct macro_sections {
    struct section_contents macros, strings;
};

struct macro_reader {
    struct symbols *symbols;
    Dwarf_Die skeleton;
    Dwarf_Files *files;
    struct macro_sections own, supplement;
    struct cursor string_offsets;
    const char *wanted_file;
    uint64_t wanted_line, entry_count;
    ARRAY(const char *) includes; /* the files that are open, the innermost last */
    size_t wanted_depth;          /* of `wanted_file` among them, or 0 */
    bool is_past_place;
    macro_table predefined; /* Clang lists these last */
    macro_table *result;
};

static struct section_contents find_section(struct symbols *symbols, Dwarf *dwarf, const char *name)
{
    if (dwarf == symbols_dwarf(symbols))
        return debug_files_contents(symbols, name);
    if (dwarf && dwarf == symbols->debug.supplement_dwarf)
        return elf_file_contents(&symbols->debug.supplement, name);
    AUTO_FREE char *split = string_format("%s.dwo", name);
    const Elf_Data *data =
        dwarf ? elf_getdata(elf_file_section(dwarf_getelf(dwarf), split, NULL), NULL) : NULL;
    return data && data->d_buf ? (struct section_contents){data->d_buf, data->d_size}
                               : (struct section_contents){0};
}

static struct cursor cursor_at(struct section_contents section, uint64_t offset)
{
    struct cursor in = cursor_over(section.bytes, section.size);
    cursor_bytes(&in, offset);
    return in;
}

static const char *string_at(struct section_contents strings, uint64_t offset)
{
    struct cursor in = cursor_at(strings, offset);
    return cursor_string(&in);
}

static void note_line(struct macro_reader *reader, uint64_t line)
{
    reader->is_past_place |= reader->wanted_depth > 0 && line > 0 && line >= reader->wanted_line &&
                             reader->includes.count == reader->wanted_depth;
}

static void add(struct macro_reader *reader, uint64_t line, const char *text, bool is_removal)
{
    const char *file = reader->includes.count && line ? *ARRAY_LAST(&reader->includes) : NULL;
    note_line(reader, line);
    if (*text && (!reader->is_past_place || reader->includes.count == 0))
        ARRAY_PUSH(reader->includes.count ? reader->result : &reader->predefined,
                   (struct macro_entry){text, file, line, is_removal});
}

static void start_file(struct macro_reader *reader, uint64_t line, uint64_t index)
{
    note_line(reader, line);
    const char *name =
        reader->is_past_place ? NULL : dwarf_filesrc(reader->files, index, NULL, NULL);
    const char *path = name ? lines_path(reader->symbols, &reader->skeleton, name) : NULL;
    ARRAY_PUSH(&reader->includes, path);
    if (!reader->wanted_depth && path && reader->wanted_file && !strcmp(path, reader->wanted_file))
        reader->wanted_depth = reader->includes.count;
}

static const char *read_text(const struct macro_reader *reader,
                             const struct macro_sections *sections, struct cursor *in,
                             unsigned opcode, size_t offset_size)
{
    struct cursor offsets = reader->string_offsets;
    if (opcode <= DW_MACRO_undef)
        return cursor_string(in);
    if (opcode <= DW_MACRO_undef_strp)
        return string_at(sections->strings, cursor_fixed(in, offset_size));
    if (opcode == DW_MACRO_define_sup || opcode == DW_MACRO_undef_sup)
        return string_at(reader->supplement.strings, cursor_fixed(in, offset_size));
    uint64_t index = cursor_varint(in);
    cursor_bytes(&offsets, MIN(index, UINT32_MAX) * offset_size);
    uint64_t offset = cursor_fixed(&offsets, offset_size);
    return offsets.failed ? "" : string_at(sections->strings, offset);
}

static void read_list(struct macro_reader *reader, const struct macro_sections *sections,
                      uint64_t offset, unsigned depth);

static void read_entries(struct macro_reader *reader, const struct macro_sections *sections,
                         struct cursor in, size_t offset_size, unsigned depth)
{
    for (unsigned opcode; (opcode = cursor_fixed(&in, 1)) != 0 && opcode <= DW_MACRO_undef_strx &&
                          ++reader->entry_count <= MOST_ENTRIES;) {
        if (opcode == DW_MACRO_import || opcode == DW_MACRO_import_sup) {
            read_list(reader, opcode == DW_MACRO_import ? sections : &reader->supplement,
                      cursor_fixed(&in, offset_size), depth + 1);
        } else if (opcode == DW_MACRO_end_file) {
            reader->is_past_place |= reader->includes.count == reader->wanted_depth;
            reader->includes.count -= reader->includes.count > 0;
        } else if (opcode == DW_MACRO_start_file) {
            uint64_t line = cursor_varint(&in);
            start_file(reader, line, cursor_varint(&in));
        } else {
            uint64_t line = cursor_varint(&in);
            add(reader, line, read_text(reader, sections, &in, opcode, offset_size),
                opcode == DW_MACRO_undef || opcode == DW_MACRO_undef_strp ||
                    opcode == DW_MACRO_undef_sup || opcode == DW_MACRO_undef_strx);
        }
    }
}

static void read_list(struct macro_reader *reader, const struct macro_sections *sections,
                      uint64_t offset, unsigned depth)
{
    struct cursor in = cursor_at(sections->macros, offset);
    cursor_bytes(&in, sizeof(uint16_t)); /* the version */
    unsigned flags = cursor_fixed(&in, 1);
    size_t offset_size = flags & FLAG_WIDE_OFFSETS ? sizeof(uint64_t) : sizeof(uint32_t);
    cursor_bytes(&in, flags & FLAG_HAS_LINE_OFFSET ? offset_size : 0);
    /* Some linkers leave 0 in an import of a list that they have merged with another unit's. */
    bool is_merged = offset == 0 && depth > 0 && sections == &reader->own;
    if (!(flags & FLAG_HAS_OPCODE_TABLE) && depth < MOST_IMPORT_LEVELS && !is_merged)
        read_entries(reader, sections, in, offset_size, depth);
}

static bool find_offset(Dwarf_Die *unit, unsigned name, Dwarf_Word *offset)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(unit, name, &attribute))
        return false;
    /* libdw would check the offset against a section that it has not loaded. */
    uint8_t size = 0;
    *offset = 0;
    dwarf_cu_die(attribute.cu, &(Dwarf_Die){0}, NULL, NULL, NULL, &size, NULL, NULL);
    memcpy(offset, attribute.valp, attribute.form == DW_FORM_sec_offset ? size : sizeof(uint32_t));
    return true;
}

void macro_table_read(struct symbols *symbols, uint64_t address, const char *file, int line,
                      macro_table *result)
{
    enum { SPLIT_OFFSETS_HEADER = 8 };
    struct compile_unit *unit = units_find(symbols, address);
    Dwarf_Die root = unit ? unit_root(&unit->skeleton) : (Dwarf_Die){0};
    Dwarf_Word offset, base = SPLIT_OFFSETS_HEADER;
    bool is_old = root.addr && find_offset(&root, DW_AT_macro_info, &offset);
    if (!is_old && (!root.addr || (!find_offset(&root, DW_AT_macros, &offset) &&
                                   !find_offset(&root, DW_AT_GNU_macros, &offset))))
        return;
    Dwarf *dwarf = dwarf_cu_getdwarf(root.cu), *supplement = symbols->debug.supplement_dwarf;
    find_offset(&root, DW_AT_str_offsets_base, &base);
    struct macro_reader reader = {
        symbols,
        unit->skeleton,
        .own = {find_section(symbols, dwarf, is_old ? ".debug_macinfo" : ".debug_macro"),
                find_section(symbols, dwarf, ".debug_str")},
        .supplement = {find_section(symbols, supplement, ".debug_macro"),
                       find_section(symbols, supplement, ".debug_str")},
        .string_offsets = cursor_at(find_section(symbols, dwarf, ".debug_str_offsets"), base),
        .wanted_file = file,
        .wanted_line = line,
        .result = result};
    if (dwarf_getsrcfiles(&root, &reader.files, NULL) != 0)
        dwarf_getsrcfiles(&unit->skeleton, &reader.files, NULL);
    if (is_old)
        read_entries(&reader, &reader.own, cursor_at(reader.own.macros, offset), 0, 0);
    else
        read_list(&reader, &reader.own, offset, 0);
    ARRAY_DEINIT(&reader.includes);
    ARRAY_FOREACH(entry, result)
        ARRAY_PUSH(&reader.predefined, *entry);
    ARRAY_DEINIT(result);
    *result = reader.predefined;
}

const struct macro_entry *macro_table_find(const macro_table *table, const char *name,
                                           size_t length)
{
    for (size_t i = table->count; i-- > 0;) {
        const struct macro_entry *entry = &table->items[i];
        if (*entry->text == *name && strncmp(entry->text, name, length) == 0 &&
            strchr(" (", entry->text[length]))
            return entry->is_removal ? NULL : entry;
    }
    return NULL;
}
