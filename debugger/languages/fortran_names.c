/* What a name means in Fortran: in each scope from the innermost outwards, what the scope declares
 * and then what it takes from modules. */
#include "debugger/languages/fortran.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/enclosing.h"

#include <strings.h>

struct fortran_search {
    const struct scope *scope;
    struct symbols *symbols;
    struct symbols_frame function;
    const char *name;
    struct table visited; /* the modules that have been searched for `name` itself */
    int rank;             /* of `result`; 0 until something is found */
    struct binding result;
    const char *rival;     /* the qualified name of something else that fits as well */
    bool has_passed_local; /* a construct that is not the current one has the name */
    Dwarf_Die unsure;      /* a construct that may be the current one has it */
    bool is_unsure_twice;
};

enum { RANK_UNQUALIFIED = 1, RANK_MODULE, RANK_EXTERNAL };

static bool is_named(Dwarf_Die *die, const char *name)
{
    return strcasecmp(dwarf_diename(die) ?: "", name) == 0;
}

static bool is_entity(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_constant ||
           tag == DW_TAG_subprogram || tag == DW_TAG_structure_type || tag == DW_TAG_namelist;
}

static struct binding bind_global(struct process *process, struct symbols *symbols, Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_variable || tag == DW_TAG_subprogram)
        return lookup_entry(process, symbols, die);
    return (struct binding){.kind = tag == DW_TAG_structure_type ? BINDING_TYPE : BINDING_VARIABLE,
                            .symbols = symbols,
                            .die = *die};
}

static bool take_entry(const struct symbols_entry *entry, void *result)
{
    *(Dwarf_Die *)result = entry->die;
    return fortran_owns(result);
}

struct symbols *fortran_symbols(struct module *module)
{
    return module_is_system(module) ? NULL : module_searchable_symbols(module);
}

bool fortran_find_entry(struct process *process, const char *name, unsigned kinds,
                        struct binding *result)
{
    for (struct module *module = process ? process->modules : NULL; module; module = module->next) {
        struct symbols *symbols = fortran_symbols(module);
        Dwarf_Die die;
        if (symbols && symbols_find_entries(symbols, name, kinds, take_entry, &die)) {
            *result = bind_global(process, symbols, &die);
            return true;
        }
    }
    return false;
}

static const char *qualified_name(struct binding *binding)
{
    return symbols_die_name(binding->symbols, &binding->die);
}

static void offer(struct fortran_search *search, struct binding binding, int rank)
{
    if (rank > search->rank) {
        search->rank = rank;
        search->result = binding;
        search->rival = NULL;
    } else if (rank == RANK_MODULE && rank == search->rank &&
               strcmp(qualified_name(&binding), qualified_name(&search->result)) != 0) {
        search->rival = qualified_name(&binding);
    }
}

/* Another file's entry only declares the entity, and link-time optimization describes it twice. */
static void offer_entity(struct fortran_search *search, struct symbols *symbols, Dwarf_Die *die)
{
    struct process *process = search->scope->process;
    struct binding binding = bind_global(process, symbols, die);
    if (dwarf_tag(die) == DW_TAG_variable && !dwarf_hasattr(die, DW_AT_location))
        fortran_find_entry(process, symbols_die_name(symbols, die), SYMBOLS_ENTRY_VARIABLE,
                           &binding);
    offer(search, binding, RANK_MODULE);
}

/* A namelist makes the compiler declare its variables before it defines them. */
static bool find_declared(Dwarf_Die *block, const char *name, Dwarf_Die *result)
{
    Dwarf_Die declaration = {0};
    DIE_FOREACH_CHILD(child, block) {
        *result = child;
        if (dwarf_tag(&child) == DW_TAG_common_block) {
            AUTO_FREE char *slashed = string_format("/%s/", dwarf_diename(&child) ?: "");
            if (strcasecmp(slashed, name) == 0 || find_declared(&child, name, result))
                return true;
        } else if (is_entity(&child) && is_named(&child, name)) {
            if (!die_is_declaration(&child))
                return true;
            declaration = child;
        }
    }
    *result = declaration;
    return declaration.addr != NULL;
}

static void search_imports(struct fortran_search *search, struct symbols *symbols, Dwarf_Die *block,
                           unsigned depth);

static void search_module(struct fortran_search *search, struct symbols *symbols, Dwarf_Die *module,
                          unsigned depth)
{
    struct binding definition = {.symbols = symbols, .die = *module};
    Dwarf_Die die;
    if (die_is_declaration(module) && dwarf_diename(module))
        fortran_find_entry(search->scope->process, dwarf_diename(module), SYMBOLS_ENTRY_NAMESPACE,
                           &definition);
    if (depth == DIE_MAX_DEPTH ||
        (*table_insert(&search->visited, (uintptr_t)definition.die.addr))++)
        return;
    if (!find_declared(&definition.die, search->name, &die))
        search_imports(search, definition.symbols, &definition.die, depth + 1);
    else if (depth == 0 || dwarf_tag(&die) != DW_TAG_variable || die_flag(&die, DW_AT_external))
        offer_entity(search, definition.symbols, &die);
}

/* Whether a `use` gives the module's entity of that name another one. */
static bool renames(Dwarf_Die *use, const char *name)
{
    Dwarf_Die entity;
    DIE_FOREACH_CHILD(child, use)
        if (die_reference(&child, DW_AT_import, &entity) && is_named(&entity, name))
            return true;
    return false;
}

static void search_imports(struct fortran_search *search, struct symbols *symbols, Dwarf_Die *block,
                           unsigned depth)
{
    DIE_FOREACH_CHILD(child, block) {
        int tag = dwarf_tag(&child);
        Dwarf_Die imported;
        if ((tag != DW_TAG_imported_module && tag != DW_TAG_imported_declaration) ||
            !die_reference(&child, DW_AT_import, &imported) || depth >= DIE_MAX_DEPTH)
            continue;
        if (tag == DW_TAG_imported_module) {
            search_imports(search, symbols, &child, depth + 1);
            if (!renames(&child, search->name))
                search_module(search, symbols, &imported, depth + 1);
        } else if (is_named(dwarf_diename(&child) ? &child : &imported, search->name)) {
            offer_entity(search, symbols, &imported);
        }
    }
}

static struct binding bind_declared(struct fortran_search *search, Dwarf_Die *die, bool is_in_host)
{
    int tag = dwarf_tag(die);
    struct binding binding = {.kind = BINDING_VARIABLE,
                              .symbols = search->symbols,
                              .die = *die,
                              .function = search->function.function,
                              .address = search->scope->address - search->scope->module->bias};
    if (tag == DW_TAG_subprogram || tag == DW_TAG_structure_type)
        binding.kind = tag == DW_TAG_subprogram ? BINDING_FUNCTION : BINDING_TYPE;
    else if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && !location_is_static(die))
        binding.kind = BINDING_LOCAL;
    if (is_in_host)
        enclosing_function(die, &binding.host);
    return binding;
}

/* Several constructs may share a block. Of those in scope, the last declared is the innermost. */
static bool find_in_constructs(struct fortran_search *search, Dwarf_Die *block, Dwarf_Die *result)
{
    bool is_found = false;
    DIE_FOREACH_CHILD(child, block) {
        if (!is_entity(&child) || !is_named(&child, search->name))
            continue;
        enum fortran_liveness liveness = fortran_liveness(&search->function, &child);
        search->has_passed_local |= liveness == FORTRAN_OUT_OF_SCOPE;
        if (liveness == FORTRAN_MAYBE_IN_SCOPE) {
            bool is_copy = search->unsure.addr && die_origin(&search->unsure, false).addr ==
                                                      die_origin(&child, false).addr;
            search->is_unsure_twice |= search->unsure.addr && !is_copy;
            search->unsure = is_copy ? search->unsure : child;
        } else if (liveness != FORTRAN_OUT_OF_SCOPE &&
                   (!is_found ||
                    die_number(&child, DW_AT_decl_line) >= die_number(result, DW_AT_decl_line))) {
            *result = child;
            is_found = true;
        }
    }
    return is_found;
}

static bool find_in_block(struct fortran_search *search, Dwarf_Die *block, Dwarf_Die *result)
{
    return dwarf_tag(block) == DW_TAG_lexical_block ? find_in_constructs(search, block, result)
                                                    : find_declared(block, search->name, result);
}

/* The copy of an inlined procedure may leave out what its original declares. */
static bool search_block(struct fortran_search *search, Dwarf_Die *block, bool is_in_host)
{
    Dwarf_Die original = die_origin(block, false), die;
    if (find_in_block(search, block, &die) || find_in_block(search, &original, &die))
        offer(search, bind_declared(search, &die, is_in_host), RANK_MODULE);
    else
        search_imports(search, search->symbols, &original, 0);
    return search->rank > 0;
}

static bool search_blocks(struct fortran_search *search, Dwarf_Die *block, unsigned depth)
{
    uint64_t address = search->scope->address - search->scope->module->bias;
    DIE_FOREACH_CHILD(child, block)
        if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < DIE_MAX_DEPTH &&
            dwarf_haspc(&child, address) == 1 && search_blocks(search, &child, depth + 1))
            return true;
    return search_block(search, block, false);
}

static bool enter_function(struct fortran_search *search)
{
    search->symbols = module_symbols(search->scope->module);
    return !search->scope->is_file && scope_function(search->scope, &search->function) &&
           search->function.has_die && fortran_owns(&search->function.die);
}

static void search_visible(struct fortran_search *search)
{
    if (!enter_function(search) || search_blocks(search, &search->function.die, 0))
        return;
    Dwarf_Die inner = die_origin(&search->function.die, false), outer;
    for (; !search->rank && symbols_die_parent(&inner, &outer); inner = outer) {
        if (dwarf_tag(&outer) == DW_TAG_module)
            search_module(search, search->symbols, &outer, 0);
        else if (dwarf_tag(&outer) == DW_TAG_subprogram ||
                 dwarf_tag(&outer) == DW_TAG_lexical_block)
            search_block(search, &outer, true);
    }
}

static bool offer_entry(const struct symbols_entry *entry, void *context)
{
    struct fortran_search *search = context;
    Dwarf_Die die = entry->die;
    if (!fortran_owns(&die) || !is_entity(&die))
        return false;
    struct binding binding = bind_global(search->scope->process, search->symbols, &die);
    offer(search, binding,
          strchr(qualified_name(&binding), ':')   ? RANK_MODULE
          : entry->kind == SYMBOLS_ENTRY_FUNCTION ? RANK_EXTERNAL
                                                  : RANK_UNQUALIFIED);
    return false;
}

static void search_anywhere(struct fortran_search *search)
{
    for (struct module *module = search->scope->process->modules; module; module = module->next) {
        search->symbols =
            module == search->scope->module ? module_symbols(module) : fortran_symbols(module);
        if (search->symbols)
            symbols_find_entries(search->symbols, search->name,
                                 SYMBOLS_ENTRY_ANY & ~SYMBOLS_ENTRY_NAMESPACE, offer_entry, search);
    }
}

static void search_qualified(struct fortran_search *search, const char *qualifier,
                             struct scope *inner)
{
    struct binding module;
    if (fortran_find_entry(search->scope->process, qualifier, SYMBOLS_ENTRY_NAMESPACE, &module)) {
        search_module(search, module.symbols, &module.die, 0);
    } else if (scope_find_function(search->scope->process, NULL, qualifier, inner)) {
        search->scope = inner;
        search_visible(search);
    }
}

struct error *fortran_find(const struct scope *scope, const char *name, enum fortran_reach reach,
                           bool *found, struct binding *result)
{
    AUTO_FREE char *lower = text_lower_case(name);
    struct fortran_search search = {.scope = scope, .name = lower};
    struct scope inner;
    char *last = strrchr(lower, ':');
    *found = false;
    if (!scope->process || (last && last - lower < 2))
        return NULL;
    if (last) {
        last[-1] = '\0';
        search.name = last + 1;
        search_qualified(&search, lower, &inner);
    } else {
        search_visible(&search);
    }
    bool is_unsure = search.is_unsure_twice || (search.unsure.addr && search.rank);
    if (search.unsure.addr && !is_unsure)
        offer(&search, bind_declared(&search, &search.unsure, false), RANK_MODULE);
    if (!last && !search.rank && !search.has_passed_local && reach == FORTRAN_ANYWHERE)
        search_anywhere(&search);
    table_deinit(&search.visited);
    if (is_unsure)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot tell which \"%s\" is meant: the construct at line %d has its "
                             "own, and its end is unknown without the unchanged source at %s",
                             name, die_number(&search.unsure, DW_AT_decl_line),
                             search.function.file ?: "its original place");
    if (!search.rank && search.has_passed_local && reach == FORTRAN_ANYWHERE)
        return error_of_kind(ERROR_NOT_FOUND,
                             "\"%s\" belongs to a construct that the program is not in", name);
    if (search.rival)
        return error_of_kind(ERROR_NOT_FOUND, "\"%s\" is ambiguous here; write %s or %s", name,
                             qualified_name(&search.result), search.rival);
    *found = search.rank > 0;
    *result = search.result;
    return NULL;
}

bool fortran_bind_item(const struct scope *scope, const struct binding *group, Dwarf_Die *item,
                       struct binding *result)
{
    Dwarf_Die host;
    bool found;
    if (location_is_static(item) || !enclosing_function(item, &host)) {
        *result = bind_global(scope->process, group->symbols, item);
        return true;
    }
    return dwarf_diename(item) &&
           !error_occurred(
               fortran_find(scope, dwarf_diename(item), FORTRAN_VISIBLE, &found, result)) &&
           found && die_origin(&result->die, true).addr == die_origin(item, true).addr;
}

bool fortran_find_result(const struct scope *scope, const char *name, struct binding *result)
{
    AUTO_FREE char *variable = string_format("__result_%s", name);
    struct fortran_search search = {.scope = scope};
    Dwarf_Die *function = &search.function.die, die;
    if (!enter_function(&search) || !is_named(function, name) ||
        !(find_declared(function, variable, &die) || find_declared(function, "__result", &die)))
        return false;
    *result = bind_declared(&search, &die, false);
    return true;
}

enum language_lookup fortran_lookup(const struct scope *scope, const char *name,
                                    struct binding *result)
{
    bool found;
    if (error_occurred(fortran_find(scope, name, FORTRAN_ANYWHERE, &found, result)))
        return LANGUAGE_REFUSES;
    return found ? LANGUAGE_FOUND : LANGUAGE_PASSES;
}
