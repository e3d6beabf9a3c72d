#include "debugger/values/viewpoint.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/source_file.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/declaration.h"
#include "debugger/values/language.h"
#include "debugger/values/scoped_lookup.h"

#include <inttypes.h>
#include <sys/stat.h>

struct viewpoint_memo {
    const void *subject;
    const char *name;
    const void *answer;
    struct viewpoint_memo *next;
};

struct viewpoint *viewpoint_of(const struct scope *scope, struct type_pool *types)
{
    struct viewpoint view = {.types = types, .symbols = module_symbols(scope->module)};
    if (scope->module && view.symbols) {
        view.address = scope->address - scope->module->bias;
        view.has_function =
            !scope->is_file && scope_function(scope, &view.function) && view.function.has_die;
    } else if (scope->process) {
        view.symbols = module_symbols(scope->process->modules);
    }
    struct viewpoint **last = &types->viewpoints;
    for (; *last; last = &(*last)->next)
        if ((*last)->symbols == view.symbols && (*last)->address == view.address &&
            (*last)->function.die.addr == view.function.die.addr)
            return *last;
    view.has_unit = view.address && symbols_unit_at(view.symbols, view.address, &view.unit);
    if (view.has_function) {
        /* After link-time optimization, only the function's original unit has its names. */
        Dwarf_Die origin = die_origin(&view.function.die, false);
        if (die_language(&origin) > 0)
            view.has_unit = dwarf_diecu(&origin, &view.unit, NULL, NULL) != NULL;
    }
    view.is_cplusplus = view.has_unit && language_of_die(&view.unit)->has_overloading;
    return *last = arena_copy(&types->memory, &view, sizeof view);
}

struct viewpoint *viewpoint_home(struct type_pool *types)
{
    return types->viewpoints ?: viewpoint_of(&(struct scope){.process = types->process}, types);
}

const char *viewpoint_text(struct viewpoint *view, const char *format, ...)
{
    return arena_adopt(&view->types->memory, STRING_FORMAT_ARGUMENTS(format));
}

const struct binding *viewpoint_keep(struct viewpoint *view, const struct binding *binding)
{
    return arena_copy(&view->types->memory, binding, sizeof *binding);
}

const void **viewpoint_memo(struct viewpoint *view, const void *subject, const char *name)
{
    for (struct viewpoint_memo *memo = view->memos; memo; memo = memo->next)
        if (memo->subject == subject && strcmp(memo->name, name) == 0)
            return &memo->answer;
    struct viewpoint_memo memo = {subject, viewpoint_text(view, "%s", name), NULL, view->memos};
    view->memos = arena_copy(&view->types->memory, &memo, sizeof memo);
    return &view->memos->answer;
}

static bool is_outlined(struct viewpoint *view, Dwarf_Die *die)
{
    const struct unit_namespace *space = view->namespaces;
    while (space && space->die.addr != die->addr)
        space = space->next;
    return space != NULL;
}

static void outline(struct viewpoint *view, struct unit_namespace description, unsigned depth)
{
    struct arena *memory = &view->types->memory;
    description.next = view->namespaces;
    struct unit_namespace *space = arena_copy(memory, &description, sizeof description);
    view->namespaces = space;
    DIE_FOREACH_CHILD(child, &space->die) {
        struct unit_namespace inner = {space->path, child, space, true, NULL};
        int tag = depth < DIE_MAX_DEPTH ? dwarf_tag(&child) : 0;
        if (tag == DW_TAG_imported_module) {
            struct using_directive directive = {space, child, view->directives};
            view->directives = arena_copy(memory, &directive, sizeof directive);
        } else if (tag == DW_TAG_namespace) {
            const char *name = dwarf_diename(&child);
            inner.is_transparent = !name || die_flag(&child, DW_AT_export_symbols);
            inner.path = viewpoint_text(view, "%s%s%s", space->path, *space->path ? "::" : "",
                                        name ?: "(anonymous namespace)");
            outline(view, inner, depth + 1);
        } else if (tag == DW_TAG_imported_unit && die_reference(&child, DW_AT_import, &inner.die) &&
                   !is_outlined(view, &inner.die)) {
            outline(view, inner, depth + 1);
        }
    }
}

const struct unit_namespace *viewpoint_namespaces(struct viewpoint *view)
{
    if (!view->namespaces && view->is_cplusplus)
        outline(view, (struct unit_namespace){.path = "", .die = view->unit}, 0);
    return view->namespaces;
}

const struct using_directive *viewpoint_directives(struct viewpoint *view)
{
    viewpoint_namespaces(view);
    return view->directives;
}

bool viewpoint_is_within(const struct unit_namespace *space, const char *path)
{
    while (space->is_transparent && strcmp(space->path, path) != 0)
        space = space->parent;
    return strcmp(space->path, path) == 0;
}

const char *viewpoint_namespace_path(struct viewpoint *view, struct symbols *symbols,
                                     Dwarf_Die *die)
{
    Dwarf_Die target = *die;
    for (unsigned depth = 0; dwarf_tag(&target) != DW_TAG_namespace; depth++)
        if (depth == DIE_MAX_DEPTH || !die_reference(&target, DW_AT_import, &target))
            return NULL;
    for (const struct unit_namespace *space = viewpoint_namespaces(view); space;
         space = space->next)
        if (space->die.addr == target.addr)
            return space->path;
    return symbols_die_name(symbols, &target);
}

/* GCC before 13 gives a `using` in a block the line on which that block ends. */
static bool has_line_of_block_end(Dwarf_Die *die, Dwarf_Die *imported)
{
    Dwarf_Die unit;
    if (!die_reference(die, DW_AT_import, imported) || !die_is_from_gcc(die) ||
        !dwarf_diecu(die, &unit, NULL, NULL))
        return false;
    const char *version = strchr(die_string(&unit, DW_AT_producer) + strlen("GNU "), ' ');
    return version && strtol(version, NULL, 10) < 13;
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || strchr(" \t:;{,", at[-1])) && strchr(" \t;=,", at[strlen(word)]))
            return true;
    return false;
}

/* A copy that a path map leads to has a time of its own, which tells nothing. */
const struct source_file *viewpoint_source(const struct viewpoint *view, struct symbols *symbols,
                                           const char *path)
{
    const struct source_file *source;
    struct stat object;
    struct source_files *files = view->types->process ? view->types->process->host->sources : NULL;
    if (!path || !files || error_occurred(source_files_open(files, path, &source)))
        return NULL;
    bool is_newer = strcmp(source->path, path) == 0 && stat(symbols_path(symbols), &object) == 0 &&
                    source->modified_s > object.st_mtime;
    return is_newer ? NULL : source;
}

/* The first line from `first` to `last` that looks like a `using` or alias of `name`, or 0. */
static int find_in_source(const struct source_file *source, const char *name, int first, int last)
{
    for (int line = first; source && name && line <= MIN(last, source->line_count); line++) {
        const char *text = source->lines[line - 1];
        const char *keyword = strstr(text, "using ") ?: strstr(text, "namespace ");
        const char *comment = strstr(text, "//");
        if (keyword && (!comment || comment > keyword) && has_word(keyword, name))
            return line;
    }
    return 0;
}

bool viewpoint_has_passed(const struct viewpoint *view, Dwarf_Die *die)
{
    Dwarf_Die function = view->function.die, imported;
    if (!view->has_function)
        return true;
    int line = die_number(die, DW_AT_decl_line), first = die_number(&function, DW_AT_decl_line);
    if (line <= view->function.line || view->function.line < MAX(first, 1) ||
        die_number(die, DW_AT_decl_file) != die_number(&function, DW_AT_decl_file))
        return true;
    return has_line_of_block_end(die, &imported) &&
           find_in_source(viewpoint_source(view, view->symbols, view->function.file),
                          dwarf_diename(die) ?: dwarf_diename(&imported), MAX(first, 1),
                          line) <= view->function.line;
}

struct variable_definition {
    Dwarf_Die declaration, result;
};

static bool consider_definition(const struct symbols_entry *entry, void *context)
{
    struct variable_definition *search = context;
    Dwarf_Die die = entry->die;
    bool is_own = die_origin(&die, true).addr == search->declaration.addr;
    bool is_same = is_own || (die_flag(&die, DW_AT_external) &&
                              die_flag(&search->declaration, DW_AT_external));
    if (is_same)
        search->result = die;
    return is_same;
}

struct binding viewpoint_variable(struct viewpoint *view, struct symbols *symbols, Dwarf_Die *die)
{
    struct variable_definition search = {*die, *die};
    if (!dwarf_hasattr(die, DW_AT_location) && !die_is_constant(die))
        symbols_find_entries(symbols, symbols_die_name(symbols, die), SYMBOLS_ENTRY_VARIABLE,
                             consider_definition, &search);
    return lookup_entry(view->types->process, symbols, &search.result);
}

static const char *spell_meaning(struct viewpoint *view, struct binding *binding)
{
    Dwarf_Attribute attribute;
    Dwarf_Sword number;
    if (binding->problem || !binding->symbols)
        return NULL;
    if (binding->kind == BINDING_TYPE)
        return arena_adopt(&view->types->memory, spelling_of_die(binding->symbols, &binding->die));
    if (!dwarf_attr_integrate(&binding->die, DW_AT_const_value, &attribute) ||
        dwarf_formsdata(&attribute, &number) != 0)
        return NULL;
    if (dwarf_whatform(&attribute) != DW_FORM_sdata)
        number = (Dwarf_Sword)die_constant(&binding->die, DW_AT_const_value, 0);
    return viewpoint_text(view, "%" PRId64, number);
}

static char *resolve(const char *name, void *context)
{
    static const char question;
    struct viewpoint *view = context;
    struct binding binding;
    const void **known = viewpoint_memo(view, &question, name);
    if (!*known) {
        *known = name = viewpoint_text(view, "%s", name);
        if (scoped_lookup(view, name, SCOPED_ANY, REACH_EVERYWHERE, &binding))
            *known = spell_meaning(view, &binding) ?: name;
    }
    return string_copy(*known);
}

char *viewpoint_spell(struct viewpoint *view, struct type *type)
{
    type = type_bare(type);
    if (type->symbols && type->kind != TYPE_ARRAY && type->kind != TYPE_FUNCTION)
        return spelling_of_die(type->symbols, &type->die);
    return spelling_of_type(declaration_name(type), resolve, view);
}

char *viewpoint_spell_name(struct viewpoint *view, const char *name)
{
    return spelling_of_name(name, resolve, view);
}

struct name_pattern viewpoint_pattern(struct viewpoint *view, const char *name)
{
    struct arena *memory = &view->types->memory;
    struct name_pattern pattern = {.view = view, .name = name, .stem = name};
    size_t stem_length = spelling_stem_length(name);
    if (name[stem_length])
        pattern.stem = viewpoint_text(view, "%.*s", (int)stem_length, name);
    if (name[stem_length] || text_starts_with(name, "operator ")) {
        pattern.spelled = arena_adopt(memory, spelling_of_name(name, NULL, NULL));
        pattern.resolved = arena_adopt(memory, viewpoint_spell_name(view, name));
    }
    return pattern;
}

/* Clang writes an enumerator by its name, where a pattern that is resolved has its number. */
static char *resolve_enumerator(const char *name, void *context)
{
    Dwarf_Die *instance = context, type;
    const char *last = name + spelling_qualifier_length(name);
    DIE_FOREACH_CHILD(parameter, instance) {
        if (dwarf_tag(&parameter) != DW_TAG_template_value_parameter ||
            !die_reference(&parameter, DW_AT_type, &type))
            continue;
        DIE_FOREACH_CHILD(enumerator, &type)
            if (die_is_named(&enumerator, last + strspn(last, ":")))
                return string_format("%" PRId64,
                                     (int64_t)die_constant(&enumerator, DW_AT_const_value, 0));
    }
    return NULL;
}

bool viewpoint_fits(const struct name_pattern *pattern, Dwarf_Die *die)
{
    Dwarf_Die definition = die_in_type_unit(die);
    const char *own = dwarf_diename(die = &definition);
    if (!own || *own != *pattern->name)
        return false;
    if (strcmp(own, pattern->name) == 0)
        return true;
    bool has_stem =
        text_starts_with(own, pattern->stem) && spelling_stem_length(own) == strlen(pattern->stem);
    if (!pattern->spelled)
        return has_stem && dwarf_tag(die) == DW_TAG_subprogram;
    if (!has_stem && !text_starts_with(own, "operator "))
        return false;
    if (spelling_names_instance(pattern->resolved, die) ||
        spelling_names_instance(pattern->spelled, die))
        return true;
    AUTO_FREE char *with_numbers = spelling_of_name(own, resolve_enumerator, die);
    return strcmp(with_numbers, pattern->resolved) == 0;
}
