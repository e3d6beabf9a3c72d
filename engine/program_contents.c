#include "engine/program_contents.h"

#include "common/regex_search.h"
#include "common/symbols/demangle.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/process/core.h"
#include "engine/session_state.h"

#include <dwarf.h>

struct error *session_list_modules(struct session *session, const char *pattern,
                                   module_info_array *result)
{
    CLEANUP(regex_search_deinit) struct regex_search search = {0};
    TRY(session_need_program(session));
    TRY(regex_search_init(&search, pattern));
    for (struct module *module = debugger_process(session->debugger)->modules; module;
         module = module->next) {
        if (!regex_search_matches(&search, module->path))
            continue;
        struct symbols *symbols = module_symbols(module);
        ARRAY_PUSH(result,
                   (struct module_info){module->path, module->start, module->end, module->deleted,
                                        symbols != NULL, symbols && symbols_dwarf(symbols)});
    }
    return NULL;
}

struct error *session_list_mappings(struct session *session, struct process_mappings *result)
{
    TRY(session_need_program(session));
    const struct process *process = debugger_process(session->debugger);
    if (process->kind == PROCESS_CORE) {
        core_list_mappings(process, result);
        return NULL;
    }
    TRY(debugger_require_live(session->debugger));
    return process_mappings_read(process_live_tid(process), result);
}

/* NULL if the module is not to be listed from. */
static struct symbols *listed_symbols(struct module *module, bool with_system)
{
    if (module != module->process->modules &&
        (module->path[0] == '[' || (!with_system && module_is_system(module))))
        return NULL;
    return module_searchable_symbols(module);
}

struct content_search {
    struct regex_search regex;
    const struct name_query *query;
    struct module *module;
    struct table seen_files;
    ARRAY(const char *) files;
    listed_name_array names;
};

static void add_file(const char *path, void *context)
{
    struct content_search *search = context;
    if ((*table_insert(&search->seen_files, (uintptr_t)path))++ == 0 &&
        regex_search_matches(&search->regex, path))
        ARRAY_PUSH(&search->files, path);
}

static void content_search_deinit(struct content_search *search)
{
    regex_search_deinit(&search->regex);
    table_deinit(&search->seen_files);
    ARRAY_DEINIT(&search->files);
    listed_names_deinit(&search->names);
}

struct error *session_list_files(struct session *session, const char *pattern, string_array *result)
{
    CLEANUP(content_search_deinit) struct content_search search = {0};
    TRY(session_need_program(session));
    TRY(regex_search_init(&search.regex, pattern));
    for (struct module *module = debugger_process(session->debugger)->modules; module;
         module = module->next)
        if (listed_symbols(module, pattern))
            symbols_visit_files(module_symbols(module), "", add_file, &search);
    ARRAY_SORT(&search.files, text_compare_items);
    ARRAY_FOREACH(path, &search.files)
        if (path == search.files.items || strcmp(path[-1], *path) != 0)
            ARRAY_PUSH(result, string_copy(*path));
    return NULL;
}

static void place_function(struct symbols *symbols, uint64_t address, struct listed_name *listed)
{
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    const struct symbols_function *function =
        frames[symbols_resolve(symbols, address, frames) - 1].function;
    listed->file = function->file;
    listed->line = function->line;
}

struct variable_placing {
    struct symbols *symbols;
    uint64_t address;
    struct listed_name *listed;
};

/* Several files may each have a variable of the name, so the address decides. */
static bool place_variable(const struct symbols_entry *entry, void *context)
{
    const struct variable_placing *placing = context;
    Dwarf_Die die = entry->die;
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Addr address = 0;
    if (!dwarf_attr(&die, DW_AT_location, &attribute) ||
        dwarf_getlocation(&attribute, &operations, &count) != 0 || count == 0)
        return false;
    Dwarf_Attribute indexed;
    if (operations->atom == DW_OP_addr)
        address = operations->number;
    else if (count == 1 && dwarf_getlocation_attr(&attribute, operations, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    if (address != placing->address)
        return false;
    placing->listed->file = symbols_die_file(placing->symbols, &die);
    dwarf_decl_line(&die, &placing->listed->line);
    return true;
}

static bool add_symbol(const struct symbols_symbol *symbol, void *context)
{
    struct content_search *search = context;
    const struct name_query *query = search->query;
    struct symbols *symbols = module_symbols(search->module);
    bool is_code = symbol->kind == SYMBOLS_CODE || symbol->kind == SYMBOLS_INDIRECT_CODE;
    if (is_code == query->wants_variables || demangle_is_fragment(symbol->name))
        return false;
    AUTO_FREE char *short_name = demangle(symbol->name, false);
    if (!regex_search_matches(&search->regex, short_name))
        return false;
    uint64_t address = symbol->kind == SYMBOLS_THREAD_DATA ? 0 : symbol->address;
    struct listed_name listed = {.module = search->module->name,
                                 .address = address ? address + search->module->bias : 0};
    if (is_code)
        place_function(symbols, address, &listed);
    else
        symbols_find_entries(symbols, short_name, SYMBOLS_ENTRY_VARIABLE, place_variable,
                             &(struct variable_placing){symbols, address, &listed});
    if (query->file && !(listed.file && symbols_path_matches(listed.file, query->file)))
        return false;
    listed.name = demangle(symbol->name, true);
    listed.short_name = TAKE(short_name);
    ARRAY_PUSH(&search->names, listed);
    return false;
}

/* Those without a file come last. Equal ones are copies of one function, such as its clones. */
static int compare_names(const struct listed_name *one, const struct listed_name *other)
{
    return COMPARE(!one->file, !other->file)
               ?: strcmp(one->file ?: one->module, other->file ?: other->module)
                      ?: strcmp(one->name, other->name) ?: strcmp(one->module, other->module);
}

static int compare_names_and_addresses(const void *a, const void *b)
{
    const struct listed_name *one = a, *other = b;
    return compare_names(one, other) ?: COMPARE(one->address, other->address);
}

struct error *session_list_names(struct session *session, const struct name_query *query,
                                 listed_name_array *result)
{
    CLEANUP(content_search_deinit) struct content_search search = {.query = query};
    TRY(session_need_program(session));
    TRY(regex_search_init(&search.regex, query->pattern));
    for (search.module = debugger_process(session->debugger)->modules; search.module;
         search.module = search.module->next) {
        struct symbols *symbols = listed_symbols(search.module, query->pattern || query->file);
        if (symbols && (!query->file || symbols_find_file(symbols, query->file)))
            symbols_visit_symbols(symbols, add_symbol, &search);
    }
    ARRAY_SORT(&search.names, compare_names_and_addresses);
    ARRAY_FOREACH(name, &search.names) {
        if (result->count && compare_names(ARRAY_LAST(result), name) == 0 &&
            (name->file || ARRAY_LAST(result)->address == name->address))
            continue;
        ARRAY_PUSH(result, *name);
        name->name = name->short_name = NULL;
    }
    return NULL;
}

void listed_names_deinit(listed_name_array *names)
{
    ARRAY_FOREACH(name, names) {
        free(name->name);
        free(name->short_name);
    }
    ARRAY_DEINIT(names);
}
