/*
 * From a file and line to code.
 */
#include <limits.h>

#include "common/symbols/internal.h"
#include "common/symbols/thunks.h"
#include "common/text.h"

struct line_search {
    struct symbols *symbols;
    const char *file;
    int line;
    int best_line; /* The first line with code at or after `line`. */
    place_array places;
    ARRAY(const struct code_scope *) owners; /* The copies that have a place already. */
};

/* The next unit after `unit` (NULL to start) that may have lines of `file`. */
static struct compile_unit *next_unit_naming(struct symbols *symbols, struct compile_unit *unit,
                                             const char *file)
{
    const char *base_name = basename(file);
    if (!unit && !debug_files_may_hold(symbols, ".debug_line", ".debug_line_str", base_name))
        return NULL;
    struct units *units = units_load(symbols);
    for (size_t i = unit ? (size_t)(unit - units->list.items) + 1 : 0; i < units->list.count; i++)
        if (lines_may_name(symbols, &units->list.items[i], base_name))
            return &units->list.items[i];
    return NULL;
}

/*
 * The copy of a function whose source has the line of `row`. Optimised code often starts a
 * statement of the caller on an instruction of an inlined callee, so it need not be the innermost.
 */
static struct code_scope *owner_of_row(struct symbols *symbols, struct compile_unit *unit,
                                       const struct line_row *row)
{
    struct code_scope *innermost = scopes_find(symbols, unit, row->address), *owner = NULL;
    for (struct code_scope *scope = innermost; scope; scope = scope_parent(unit, scope)) {
        const struct symbols_function *function = scope_details(symbols, unit, scope)->function;
        if (function->file == row->file && function->line <= row->line &&
            (!owner || function->line > owner->details.function->line))
            owner = scope;
    }
    return owner ?: innermost;
}

static bool has_place_in(const struct line_search *search, const struct code_scope *owner)
{
    for (size_t i = search->owners.count; i > 0; i--)
        if (search->owners.items[i - 1] == owner)
            return true;
    return false;
}

static void add_place(struct line_search *search, struct compile_unit *unit,
                      const struct line_row *row)
{
    struct symbols *symbols = search->symbols;
    struct code_scope *owner = owner_of_row(symbols, unit, row);
    if (owner && has_place_in(search, owner))
        return;
    struct symbols_place place = {.address = row->address, .file = row->file, .line = row->line};
    if (owner) {
        ARRAY_PUSH(&search->owners, owner);
        place.function = scope_details(symbols, unit, owner)->function;
        place.entry = owner->entry;
        place.is_inlined = owner->parent >= 0;
    } else {
        struct symbols_range range;
        place.function = symbols_code_at(symbols, row->address, &range);
        place.entry = range.start;
    }
    /* One call would stop both in a thunk and in its method. */
    if (!place.is_inlined && thunk_kind_at(symbols, place.address) == THUNK_METHOD)
        return;
    /* A breakpoint on the line of the opening brace moves past the prologue, where the arguments
     * can be read. */
    struct symbols_line first;
    if (!place.is_inlined && place.address == place.entry) {
        place.address = symbols_skip_prologue(symbols, place.entry);
        if (place.address != place.entry && lines_find(symbols, unit, place.address, &first) &&
            first.file == place.file)
            place.line = first.line;
    }
    ARRAY_PUSH(&search->places, place);
}

/* The unit that describes the code of `row`, or NULL if no breakpoint may go there. The row of a
 * folded or duplicate function counts where the function that was kept has a row too. */
static struct compile_unit *unit_of_row(struct symbols *symbols, struct compile_unit *unit,
                                        size_t index)
{
    uint64_t address = unit->rows[index].address;
    struct compile_unit *holder = units_find(symbols, address);
    struct symbols_line kept;
    if (!holder || ((holder != unit || index >= unit->row_count) &&
                    (!lines_find(symbols, holder, address, &kept) || kept.range.start != address)))
        return NULL;
    return code_starts_instruction(symbols, address) ? holder : NULL;
}

static void search_unit(struct line_search *search, struct compile_unit *unit)
{
    lines_load(search->symbols, unit);
    for (size_t i = 0; i < unit->row_count + unit->folded_row_count; i++) {
        const struct line_row *row = &unit->rows[i];
        if (!row->file || !row->is_statement || row->line < search->line ||
            row->line > search->best_line || !symbols_path_matches(row->file, search->file))
            continue;
        struct compile_unit *holder = unit_of_row(search->symbols, unit, i);
        if (!holder)
            continue;
        if (row->line < search->best_line) {
            search->best_line = row->line;
            search->places.count = 0;
            search->owners.count = 0;
        }
        add_place(search, holder, row);
    }
}

/* Whether `call` is the first of the inlined calls that its caller makes on its line. */
static bool is_first_call_of_line(struct compile_unit *unit, struct code_scope *call)
{
    for (struct code_scope *other = scope_parent(unit, call) + 1;
         other <= ARRAY_LAST(&unit->scopes) && other->parent >= call->parent; other++)
        if (other->parent == call->parent && other->entry < call->entry &&
            die_number(&other->die, DW_AT_call_line) == call->details.call_line)
            return false;
    return true;
}

/* A line whose code all belongs to an inlined call may have no row. */
static void search_calls(struct line_search *search, struct compile_unit *unit)
{
    struct symbols *symbols = search->symbols;
    scopes_load(symbols, unit);
    ARRAY_FOREACH(scope, &unit->scopes) {
        if (scope->parent < 0 || die_number(&scope->die, DW_AT_call_line) != search->line)
            continue;
        const char *file = scope_details(symbols, unit, scope)->call_file;
        if (!file || !symbols_path_matches(file, search->file) ||
            units_find(symbols, scope->entry) != unit || !is_first_call_of_line(unit, scope) ||
            !code_starts_instruction(symbols, scope->entry))
            continue;
        if (search->best_line != search->line)
            search->places.count = 0;
        search->best_line = search->line;
        struct code_scope *caller = scope_parent(unit, scope);
        ARRAY_PUSH(&search->places, (struct symbols_place){
                                        .address = scope->entry,
                                        .entry = caller->entry,
                                        .function = scope_details(symbols, unit, caller)->function,
                                        .file = file,
                                        .line = search->line,
                                        .is_inlined = caller->parent >= 0});
    }
}

size_t symbols_find_line(struct symbols *symbols, const char *file, int line,
                         struct symbols_place **places)
{
    struct line_search search = {
        .symbols = symbols, .file = file, .line = line, .best_line = INT_MAX};
    for (struct compile_unit *unit = NULL; (unit = next_unit_naming(symbols, unit, file));)
        search_unit(&search, unit);
    if (search.best_line != line)
        for (struct compile_unit *unit = NULL; (unit = next_unit_naming(symbols, unit, file));)
            search_calls(&search, unit);
    ARRAY_DEINIT(&search.owners);
    return places_finish(&search.places, places);
}

/* The full path of the unit's source file number `index`; NULL past the last. */
static const char *source_path(struct symbols *symbols, struct compile_unit *unit, size_t index)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(&unit->skeleton, &files, NULL);
    const char *name = dwarf_filesrc(files, index, NULL, NULL);
    return name ? lines_path(symbols, &unit->skeleton, name) : NULL;
}

const char *symbols_find_file(struct symbols *symbols, const char *file)
{
    const char *path;
    for (struct compile_unit *unit = NULL; (unit = next_unit_naming(symbols, unit, file));)
        for (size_t i = 0; (path = source_path(symbols, unit, i)); i++)
            if (symbols_path_matches(path, file))
                return path;
    return NULL;
}

void symbols_visit_files(struct symbols *symbols, const char *name, symbols_offer *offer,
                         void *context)
{
    const char *path;
    for (struct compile_unit *unit = NULL; (unit = next_unit_naming(symbols, unit, name));)
        for (size_t i = 0; (path = source_path(symbols, unit, i)); i++)
            if (!strchr("?<", *basename(path))) /* libdw's "???", and "<built-in>" */
                offer(path, context);
}

struct file_completion {
    const char *prefix;
    symbols_offer *offer;
    void *context;
};

static void offer_file(const char *path, void *context)
{
    const struct file_completion *completion = context;
    const char *name = completion->prefix[0] == '/' ? path : basename(path);
    if (text_starts_with(name, completion->prefix))
        completion->offer(name, completion->context);
}

void symbols_complete_file(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                           void *context)
{
    symbols_visit_files(symbols, prefix[0] == '/' ? "" : prefix, offer_file,
                        &(struct file_completion){prefix, offer, context});
}
