/*
 * Line tables, and the paths in them.
 */
#include "common/symbols/internal.h"

/* Removes empty and "." components, and each ".." with the component before it, in place. */
static char *tidy_path(char *path)
{
    char *root = path + (path[0] == '/');
    char *floor = root; /* A ".." cannot remove anything before this point. */
    char *out = root;
    for (const char *in = root; *in;) {
        size_t length = strcspn(in, "/");
        bool is_parent = length == 2 && in[0] == '.' && in[1] == '.';
        size_t with_slash = length + (in[length] == '/');
        if (is_parent && out > floor) {
            for (out--; out > floor && out[-1] != '/';)
                out--;
        } else if (length > 1 || (length == 1 && in[0] != '.')) {
            memmove(out, in, with_slash);
            out += with_slash;
            floor = is_parent ? out : floor;
        }
        in += with_slash;
    }
    *out = '\0';
    return path;
}

const char *lines_path(struct symbols *symbols, Dwarf_Die *unit_die, const char *name)
{
    const char *folder = name[0] == '/' ? NULL : die_string(unit_die, DW_AT_comp_dir);
    /* libdw has already put a relative compilation folder in front. */
    char *path =
        folder && folder[0] == '/' ? string_format("%s/%s", folder, name) : string_copy(name);
    return pool_take(&symbols->pool, tidy_path(path));
}

const char *lines_attribute_path(struct symbols *symbols, Dwarf_Die *die, unsigned attribute)
{
    /* dwarf_decl_file() takes index 0 for "none", but in DWARF 5 it is the main file. */
    Dwarf_Attribute found;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Half version = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) != 0 ||
        !dwarf_cu_die(found.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    const char *name = dwarf_filesrc(files, index, NULL, NULL);
    return name ? lines_path(symbols, &unit, name) : NULL;
}

struct row_reader {
    struct symbols *symbols;
    struct compile_unit *unit;
    const char **paths; /* By file number, once seen. */
    size_t path_count;
    bool line_has_discriminator;
};

static const char *path_of_row(struct row_reader *reader, Dwarf_Line *line)
{
    Dwarf_Files *files = NULL;
    size_t index = 0;
    if (dwarf_line_file(line, &files, &index) != 0 || index >= reader->path_count)
        return NULL;
    if (!reader->paths[index])
        reader->paths[index] = lines_path(reader->symbols, &reader->unit->skeleton,
                                          dwarf_filesrc(files, index, NULL, NULL));
    return reader->paths[index];
}

/* Rows that only tell apart the basic blocks of one line would make a debugger stop on it twice. */
static bool only_repeats(struct row_reader *reader, Dwarf_Line *line, const struct line_row *row)
{
    const struct compile_unit *unit = reader->unit;
    const struct line_row *last = unit->row_count > 0 ? &unit->rows[unit->row_count - 1] : NULL;
    bool is_same_line = last && last->file == row->file && last->line == row->line;
    unsigned discriminator = 0;
    dwarf_linediscriminator(line, &discriminator);
    reader->line_has_discriminator =
        discriminator != 0 || (is_same_line && reader->line_has_discriminator);
    if (!is_same_line || !reader->line_has_discriminator || row->ends_prologue)
        return false;
    /* A row that is no statement may be overridden by one at its address; see lines_find(). */
    bool may_be_overridden = unit->row_count > 1 && last[-1].address == last->address;
    return last->is_statement || (!row->is_statement && !may_be_overridden);
}

static void read_row(struct row_reader *reader, Dwarf_Line *line)
{
    struct line_row row = {0};
    bool ends_sequence = false;
    dwarf_lineaddr(line, &row.address);
    dwarf_lineendsequence(line, &ends_sequence);
    if (row.address < reader->symbols->code.start || row.address > reader->symbols->code.end)
        return;
    if (!ends_sequence) {
        dwarf_lineno(line, &row.line);
        dwarf_linebeginstatement(line, &row.is_statement);
        dwarf_lineprologueend(line, &row.ends_prologue);
        row.file = path_of_row(reader, line);
        /* Line 0 marks code that belongs to no one line; it stays with the line before. */
        if (row.line == 0 || only_repeats(reader, line, &row))
            return;
    }
    reader->unit->rows[reader->unit->row_count++] = row;
}

void lines_load(struct symbols *symbols, struct compile_unit *unit)
{
    if (unit->has_rows)
        return;
    unit->has_rows = true;
    struct row_reader reader = {.symbols = symbols, .unit = unit};
    Dwarf_Lines *lines = NULL;
    Dwarf_Files *files = NULL;
    size_t count = 0;
    if (dwarf_getsrclines(&unit->skeleton, &lines, &count) != 0 ||
        dwarf_getsrcfiles(&unit->skeleton, &files, &reader.path_count) != 0)
        return;
    reader.paths = memory_allocate_array(reader.path_count, sizeof *reader.paths);
    unit->rows = memory_allocate_array(count, sizeof *unit->rows);
    for (size_t i = 0; i < count; i++)
        read_row(&reader, dwarf_onesrcline(lines, i));
    free((void *)reader.paths);
}

size_t lines_count_up_to(const struct compile_unit *unit, uint64_t address)
{
    return PARTITION_POINT(i, unit->row_count, unit->rows[i].address <= address);
}

bool lines_find(struct symbols *symbols, struct compile_unit *unit, uint64_t address,
                struct symbols_line *result)
{
    lines_load(symbols, unit);
    size_t count = lines_count_up_to(unit, address);
    if (count == 0 || count == unit->row_count || !unit->rows[count - 1].file)
        return false;
    /* Of several rows at one address, the last statement says best what is about to run. */
    const struct line_row *last = &unit->rows[count - 1];
    const struct line_row *row = last;
    while (!row->is_statement && row > unit->rows && row[-1].address == last->address &&
           row[-1].file)
        row--;
    row = row->is_statement ? row : last;
    *result = (struct symbols_line){
        .file = row->file,
        .line = row->line,
        .is_statement = row->is_statement,
        .range = {row->address, unit->rows[count].address},
    };
    return true;
}

bool symbols_line_at(struct symbols *symbols, uint64_t address, struct symbols_line *result)
{
    struct compile_unit *unit = units_find(symbols, address);
    return unit && lines_find(symbols, unit, address, result);
}

/* The line table header at `offset`. The cursor has failed if that is damaged or 64-bit DWARF. */
static struct cursor table_header(struct section_contents section, Dwarf_Word offset)
{
    struct cursor in = section_table_at(section, offset);
    if (cursor_fixed(&in, sizeof(uint16_t)) >= 5)
        cursor_bytes(&in, 2); /* the sizes of an address and of a segment selector */
    return cursor_part(&in, cursor_fixed(&in, sizeof(uint32_t)));
}

static bool string_holds(struct section_contents strings, uint32_t offset, const char *text)
{
    if (offset >= strings.size)
        return false;
    const char *string = strings.bytes + offset;
    return memmem(string, strnlen(string, strings.size - offset), text, strlen(text));
}

/*
 * libdw runs a unit's whole line program to list its files. A name is either in the header or at an
 * offset that the header holds, so trying every four bytes as an offset misses none.
 */
bool lines_may_name(struct symbols *symbols, struct compile_unit *unit, const char *base_name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(&unit->skeleton, DW_AT_stmt_list, &attribute), &offset) != 0)
        return false;
    struct cursor header = table_header(debug_files_contents(symbols, ".debug_line"), offset);
    if (header.failed || memmem(header.next, cursor_left(&header), base_name, strlen(base_name)))
        return true;
    struct section_contents strings = debug_files_contents(symbols, ".debug_line_str");
    for (; strings.bytes && cursor_left(&header) >= sizeof(uint32_t); header.next++) {
        uint32_t candidate = 0;
        memcpy(&candidate, header.next, sizeof candidate);
        if (string_holds(strings, candidate, base_name))
            return true;
    }
    return false;
}
