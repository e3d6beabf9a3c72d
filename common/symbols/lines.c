/*
 * Line tables, and the paths in them.
 */
#include "common/symbols/internal.h"
#include "common/symbols/line_program.h"

#include <limits.h>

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
    Dwarf_Attribute found;
    Dwarf_Die unit;
    const char *name = die_file_name(die, attribute);
    return name && dwarf_attr_integrate(die, attribute, &found) &&
                   dwarf_cu_die(found.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL)
               ? lines_path(symbols, &unit, name)
               : NULL;
}

const char *symbols_die_file(struct symbols *symbols, Dwarf_Die *die)
{
    return lines_attribute_path(symbols, die, DW_AT_decl_file);
}

struct row_reader {
    struct symbols *symbols;
    struct compile_unit *unit;
    struct line_program program;
    Dwarf_Files *files;
    const char **paths; /* By file number, once seen. */
    size_t path_count;
    bool line_has_discriminator;
};

/* A sequence of code that is in the program. */
struct kept_sequence {
    struct symbols_range range;
    const struct line_program_row *rows;
    bool is_folded;
};

typedef ARRAY(struct kept_sequence) kept_sequence_array;

static const char *path_of_row(struct row_reader *reader, const struct line_program_row *row)
{
    if (row->file >= reader->path_count)
        return NULL;
    const char **path = &reader->paths[row->file];
    const char *name = *path ? NULL : dwarf_filesrc(reader->files, row->file, NULL, NULL);
    if (name)
        *path = lines_path(reader->symbols, &reader->unit->skeleton, name);
    return *path;
}

static bool starts_function(struct symbols *symbols, uint64_t address)
{
    const struct table_symbol *found = symbol_table_code_at(symbols, address);
    return found && found->symbol.address == address;
}

/* Rows that only tell apart the basic blocks of one line would make a debugger stop on it twice.
 * A macro or a template can put several functions on a line, and each starts afresh. */
static bool only_repeats(struct row_reader *reader, bool has_discriminator,
                         const struct line_row *row)
{
    const struct compile_unit *unit = reader->unit;
    const struct line_row *last = unit->row_count > 0 ? &unit->rows[unit->row_count - 1] : NULL;
    bool is_same_line = last && last->file == row->file && last->line == row->line;
    reader->line_has_discriminator =
        has_discriminator || (is_same_line && reader->line_has_discriminator &&
                              !starts_function(reader->symbols, row->address));
    if (!is_same_line || !reader->line_has_discriminator || row->ends_prologue)
        return false;
    /* A row that is no statement may be overridden by one at its address; see lines_find(). */
    bool may_be_overridden = unit->row_count > 1 && last[-1].address == last->address;
    return last->is_statement || (!row->is_statement && !may_be_overridden);
}

static void read_sequence(struct row_reader *reader, const struct kept_sequence *sequence)
{
    struct compile_unit *unit = reader->unit;
    for (const struct line_program_row *in = sequence->rows; in->address < sequence->range.end;
         in++) {
        /* Line 0 marks code that belongs to no one line; it stays with the line before. */
        if (in->line == 0 || in->line > INT_MAX)
            continue;
        struct line_row row = {in->address, path_of_row(reader, in), (int)in->line,
                               in->is_statement, in->ends_prologue};
        if (!only_repeats(reader, in->has_discriminator, &row))
            unit->rows[unit->row_count++] = row;
    }
    unit->rows[unit->row_count++] = (struct line_row){.address = sequence->range.end};
}

static int compare_sequences(const void *left, const void *right)
{
    const struct kept_sequence *a = left, *b = right;
    return COMPARE(a->range.start, b->range.start) ?: COMPARE(a->rows, b->rows);
}

/* How many lines after the declaration of the function at its address a sequence starts. */
static uint32_t distance_from_function(struct row_reader *reader,
                                       const struct kept_sequence *sequence)
{
    struct compile_unit *unit = reader->unit;
    struct code_scope *scope = scopes_find(reader->symbols, unit, sequence->range.start);
    if (!scope)
        return UINT32_MAX;
    while (scope->parent >= 0)
        scope = scope_parent(unit, scope);
    const struct symbols_function *function = scope_details(reader->symbols, unit, scope)->function;
    return function->file == path_of_row(reader, sequence->rows)
               ? sequence->rows->line - (uint32_t)function->line
               : UINT32_MAX;
}

/* Of sequences for the same code, the one that fits the function there describes that code. */
static void choose_sequences(struct row_reader *reader, kept_sequence_array *kept)
{
    ARRAY_FOREACH(each, &reader->program.sequences) {
        const struct line_program_row *rows = reader->program.rows.items + each->first;
        struct symbols_range range = {rows->address, rows[each->count - 1].address};
        if (range.start < range.end && unit_keeps_range(reader->symbols, reader->unit, range))
            ARRAY_PUSH(kept, (struct kept_sequence){.range = range, .rows = rows});
    }
    ARRAY_SORT(kept, compare_sequences);
    struct kept_sequence *last = NULL;
    ARRAY_FOREACH(next, kept) {
        if (last && next->range.start == last->range.start &&
            distance_from_function(reader, next) < distance_from_function(reader, last))
            last->is_folded = true;
        else if (last && next->range.start < last->range.end)
            next->is_folded = true;
        last = next->is_folded ? last : next;
    }
}

/* From the unit's line table to the end of the section. */
static struct cursor unit_table(struct symbols *symbols, struct compile_unit *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    struct section_contents section = debug_files_contents(symbols, ".debug_line");
    if (!section.bytes) /* libdw has decompressed this older form in place. */
        section = debug_files_contents(symbols, ".zdebug_line");
    struct cursor in = cursor_over(section.bytes, section.size);
    if (dwarf_formudata(dwarf_attr(&unit->skeleton, DW_AT_stmt_list, &attribute), &offset) != 0)
        cursor_fail(&in);
    cursor_bytes(&in, offset);
    return in;
}

void lines_load(struct symbols *symbols, struct compile_unit *unit)
{
    if (unit->has_rows)
        return;
    unit->has_rows = true;
    struct row_reader reader = {.symbols = symbols, .unit = unit};
    if (dwarf_getsrcfiles(&unit->skeleton, &reader.files, &reader.path_count) != 0)
        return;
    line_program_run(unit_table(symbols, unit), &reader.program);
    reader.paths = memory_allocate_array(reader.path_count, sizeof *reader.paths);
    unit->rows = memory_allocate_array(reader.program.rows.count, sizeof *unit->rows);
    AUTO_ARRAY kept_sequence_array kept = {0};
    choose_sequences(&reader, &kept);
    ARRAY_FOREACH(sequence, &kept)
        if (!sequence->is_folded)
            read_sequence(&reader, sequence);
    size_t own_count = unit->row_count;
    ARRAY_FOREACH(sequence, &kept)
        if (sequence->is_folded)
            read_sequence(&reader, sequence);
    unit->folded_row_count = unit->row_count - own_count;
    unit->row_count = own_count;
    line_program_deinit(&reader.program);
    free((void *)reader.paths);
}

size_t lines_count_up_to(const struct compile_unit *unit, uint64_t address)
{
    return PARTITION_POINT(i, unit->row_count, unit->rows[i].address <= address);
}

/* The first line after its own at which a function that `host` has inlined early is declared. */
static int next_inlined_declaration(struct compile_unit *unit, struct code_scope *host, int line)
{
    enum { MOST_SCOPES = 8 };
    int nearest = INT_MAX;
    for (struct code_scope *inlined = host + 1;
         inlined <= ARRAY_LAST(&unit->scopes) && inlined <= host + MOST_SCOPES &&
         inlined->parent >= 0;
         inlined++) {
        int declared = die_number(&inlined->die, DW_AT_decl_line);
        if (declared > line &&
            die_number(&inlined->die, DW_AT_decl_file) == die_number(&host->die, DW_AT_decl_file))
            nearest = MIN(nearest, declared);
    }
    return nearest;
}

/* The first instruction of a function also has the rows of inlined calls whose code comes later.
 * If `row` is at such an instruction, returns the last statement before those rows. */
static const struct line_row *own_row_at_entry(struct symbols *symbols, struct compile_unit *unit,
                                               const struct line_row *row)
{
    const struct line_row *first = row;
    while (first > unit->rows && first[-1].address == row->address && first[-1].file)
        first--;
    struct code_scope *scope = first < row ? scopes_find(symbols, unit, row->address) : NULL;
    if (!scope || scope->parent >= 0 || scope->entry != row->address)
        return row;
    int limit = next_inlined_declaration(unit, scope, first->line);
    const struct line_row *own = first;
    for (const struct line_row *next = first; next <= row; next++)
        if (next->is_statement && next->file == first->file && next->line >= first->line &&
            next->line < limit)
            own = next;
    return own;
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
    row = own_row_at_entry(symbols, unit, row->is_statement ? row : last);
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
