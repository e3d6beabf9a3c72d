/* From a path to functions, statics and types. The debug information has no `use` declarations, so
 * a path that is not found from the current module means any item whose own path ends in it. */
#include "debugger/languages/rust_evaluate.h"

#include "common/symbols/demangle.h"
#include "common/symbols/die.h"
#include "common/symbols/rust_entries.h"
#include "common/text.h"
#include "debugger/values/locals.h"

enum {
    RANK_INNER_LIBRARY = 1,
    RANK_LIBRARY,
    RANK_IMPORTED,
    RANK_PRELUDE,
    RANK_ABSOLUTE,
    RANK_IN_MODULE
};

static const char prelude[] =
    "alloc::vec::Vec alloc::string::String core::option::Option core::result::Result";

struct item_search {
    struct process *process;
    struct symbols *symbols;
    char *path;      /* without generic arguments */
    char *arguments; /* the last list of them, bare; or NULL */
    char *function;  /* the path of the current function, or NULL */
    size_t module_length;
    bool is_anchored, wants_methods;
    int rank; /* of the results */
    rust_item_array *result;
};

static void search_deinit(struct item_search *search)
{
    free(search->path);
    free(search->arguments);
    free(search->function);
}

static size_t list_length(const char *list)
{
    size_t length = 0;
    do
        length += 1 + rust_argument_length(list + length + 1);
    while (list[length] == ',');
    return length + (list[length] != '\0');
}

/* Takes the generic arguments out of a path. `*arguments` gets the last list, or NULL. */
static char *split_path(const char *path, char **arguments)
{
    struct buffer plain = {0};
    *arguments = NULL;
    for (size_t length; *path; path += length) {
        length = *path == '<' ? list_length(path) : 1;
        if (*path != '<' || plain.size == 0) {
            buffer_append(&plain, path, length);
            continue;
        }
        AUTO_FREE char *list = string_copy_part(path, length);
        free(*arguments);
        *arguments = rust_shorten_name(list, true);
    }
    return buffer_take(&plain);
}

static size_t parent_length(const char *path, size_t length)
{
    while (length > 0 && !text_starts_with(path + --length, "::"))
        continue;
    return length;
}

static char *linked_path(Dwarf_Die *die)
{
    return demangle(die_linked_name(die), false);
}

/* Functions may be declared in a block, such as `{impl#0}`, that only their linked name tells. */
static bool has_path(const char *declared, const char *linked, const char *wanted)
{
    return symbols_name_matches(declared, wanted) ||
           (linked && symbols_name_matches(linked, wanted));
}

static int rank_of(const struct item_search *search, Dwarf_Die *die)
{
    AUTO_FREE char *arguments = NULL;
    AUTO_FREE char *declared = split_path(symbols_die_name(search->symbols, die), &arguments);
    AUTO_FREE char *linked = dwarf_tag(die) == DW_TAG_subprogram ? linked_path(die) : NULL;
    if ((search->arguments && strcmp(search->arguments, arguments ?: "") != 0) ||
        !has_path(declared, linked, search->path))
        return 0;
    if (search->wants_methods)
        return RANK_IMPORTED;
    size_t length = search->function && !search->is_anchored ? strlen(search->function) : 0;
    for (; length > 0 && length >= search->module_length;
         length = parent_length(search->function, length)) {
        AUTO_FREE char *near =
            string_format("::%.*s::%s", (int)length, search->function, search->path);
        if (has_path(declared, linked, near))
            return RANK_IN_MODULE + (int)length;
    }
    AUTO_FREE char *absolute = string_format("::%s", search->path);
    if (has_path(declared, linked, absolute))
        return RANK_ABSOLUTE;
    if (search->is_anchored || !rust_is_library_name(declared))
        return search->is_anchored ? 0 : RANK_IMPORTED;
    if (linked && !strchr(search->path, ':')) /* The C library may have one of that name. */
        return 0;
    if (rust_is_in_list(declared, strlen(declared), prelude))
        return RANK_PRELUDE;
    return text_starts_with(declared, "hashbrown::") ? RANK_INNER_LIBRARY : RANK_LIBRARY;
}

static bool takes_self(Dwarf_Die *function)
{
    AUTO_ARRAY die_array parameters = {0};
    locals_parameters(function, &parameters);
    return parameters.count > 0 && die_is_named(parameters.items, "self");
}

/* Each unit has its own copy of a type, and may have one of a function. */
static bool is_same_item(struct binding *one, struct binding *other)
{
    return one->kind == other->kind && strcmp(symbols_die_name(one->symbols, &one->die),
                                              symbols_die_name(other->symbols, &other->die)) == 0;
}

static bool consider(const struct symbols_entry *entry, void *context)
{
    struct item_search *search = context;
    Dwarf_Die die = entry->die, parent = entry->parent;
    bool is_type = entry->kind == SYMBOLS_ENTRY_TYPE;
    if (is_type ? die_is_class(dwarf_tag(&parent)) : search->wants_methods && !takes_self(&die))
        return false;
    int rank = rank_of(search, &die);
    if (rank == 0 || rank < search->rank)
        return false;
    if (rank > search->rank)
        search->result->count = 0;
    search->rank = rank;
    struct binding item = is_type ? (struct binding){BINDING_TYPE, search->symbols, .die = die}
                                  : lookup_entry(search->process, search->symbols, &die);
    ARRAY_FOREACH(known, search->result) {
        if (!is_same_item(known, &item))
            continue;
        if (die_has_code(&die) && !die_has_code(&known->die))
            *known = item;
        return false;
    }
    ARRAY_PUSH(search->result, item);
    return false;
}

static void visit_modules(struct item_search *search, unsigned kinds, const struct module *current)
{
    const char *last = strrchr(search->path, ':');
    for (struct module *module = search->process ? search->process->modules : NULL; module;
         module = module->next) {
        bool is_wanted = module == current || module == search->process->modules ||
                         (!module_is_system(module) && !module->is_hidden);
        search->symbols = is_wanted ? module_searchable_symbols(module) : NULL;
        if (search->symbols)
            rust_visit_entries(search->symbols, last ? last + 1 : search->path, kinds, consider,
                               search);
    }
}

/* The module ends in front of the first function, type or block in a path. */
static size_t module_length(struct symbols *symbols, struct process *process, const char *function)
{
    size_t whole = strlen(function), found = parent_length(function, whole);
    for (size_t length = found; parent_length(function, length) > 0;) {
        size_t parent = parent_length(function, length);
        AUTO_ARRAY rust_item_array items = {0};
        CLEANUP(search_deinit)
        struct item_search search = {process, symbols, string_copy_part(function, length),
                                     .is_anchored = true, .result = &items};
        const char *own = search.path + parent + strlen("::");
        if (*own != '{')
            rust_visit_entries(symbols, own, SYMBOLS_ENTRY_FUNCTION | SYMBOLS_ENTRY_TYPE, consider,
                               &search);
        if (*own == '{' || items.count > 0)
            found = parent;
        length = parent;
    }
    return found;
}

/* Replaces a leading `crate`, `self`, `super` or `::`. False if the path leaves the crate. */
static bool anchor(struct item_search *search)
{
    const char *rest = search->path, *function = search->function ?: "";
    size_t length = search->module_length;
    if (text_starts_with(rest, "crate::") || text_starts_with(rest, "::")) {
        length = *rest == ':' ? 0 : strcspn(function, ":");
        rest = strstr(rest, "::") + strlen("::");
    } else if (text_starts_with(rest, "self::")) {
        rest += strlen("self::");
    }
    for (; text_starts_with(rest, "super::"); rest += strlen("super::"))
        if ((length = parent_length(function, length)) == 0)
            return false;
    search->is_anchored = rest != search->path;
    if (search->is_anchored) {
        char *path = string_format("%.*s%s%s", (int)length, function, length ? "::" : "", rest);
        free(search->path);
        search->path = path;
    }
    return true;
}

/* What `std` only exports again is described under the name of the crate that defines it. */
static void find_in_library(const struct scope *scope, const char *path, unsigned kinds,
                            rust_item_array *result)
{
    size_t end = strcspn(path, "<"), start = parent_length(path, end) + strlen("::");
    CLEANUP(search_deinit) struct item_search search = {scope->process, .result = result};
    search.path = split_path(path + start, &search.arguments);
    search.wants_methods = true;
    visit_modules(&search, kinds & SYMBOLS_ENTRY_TYPE, scope->module);
    ARRAY_REMOVE_IF(item, result,
                    !rust_is_library_name(symbols_die_name(item->symbols, &item->die)));
}

void rust_find_items(const struct scope *scope, const char *path, unsigned kinds,
                     rust_item_array *result)
{
    CLEANUP(search_deinit) struct item_search search = {scope->process, .result = result};
    struct symbols_frame function;
    search.path = split_path(path, &search.arguments);
    if (scope_function(scope, &function) && function.has_die) {
        struct symbols *symbols = module_symbols(scope->module);
        AUTO_FREE char *arguments = NULL;
        search.function = split_path(symbols_die_name(symbols, &function.die), &arguments);
        search.module_length = module_length(symbols, scope->process, search.function);
    }
    if (anchor(&search))
        visit_modules(&search, kinds, scope->module);
    /* Before the edition of 2018, a leading `::` stood for the crate. */
    if (result->count == 0 && text_starts_with(path, "::")) {
        AUTO_FREE char *in_crate = string_format("crate%s", path);
        rust_find_items(scope, in_crate, kinds, result);
    } else if (result->count == 0 && text_starts_with(path, "std::")) {
        find_in_library(scope, path, kinds, result);
    }
}

void rust_find_methods(struct process *process, const char *name, rust_item_array *result)
{
    CLEANUP(search_deinit)
    struct item_search search = {process, .wants_methods = true, .result = result};
    search.path = split_path(name, &search.arguments);
    visit_modules(&search, SYMBOLS_ENTRY_FUNCTION, NULL);
}

/* A trait's own default method is declared in the trait, where its receiver's type is `Self`. */
bool rust_is_trait_method(const struct binding *function)
{
    Dwarf_Die die = function->die, origin = die_origin(&die, true);
    AUTO_FREE char *path = linked_path(&die);
    DIE_FOREACH_CHILD(child, &origin)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter && die_is_named(&child, "Self"))
            return true;
    return strstr(path, " as ") || strstr(path, " for ");
}

struct error *rust_ambiguous(const char *path, const struct binding *items, size_t count)
{
    enum { MOST_LISTED = 4 };
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < MIN(count, MOST_LISTED); i++) {
        Dwarf_Die die = items[i].die;
        AUTO_FREE char *name =
            items[i].kind == BINDING_FUNCTION && !strchr(dwarf_diename(&die), '<')
                ? linked_path(&die)
                : string_copy(symbols_die_name(items[i].symbols, &die));
        buffer_format(&list, "%s%s", i ? ", " : "", name);
    }
    return error_format("%s is ambiguous; write one of %s%s", path, list.bytes,
                        count > MOST_LISTED ? ", ..." : "");
}
