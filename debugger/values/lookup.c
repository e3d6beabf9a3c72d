#include "debugger/values/lookup.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/enclosing.h"
#include "debugger/values/language.h"
#include "debugger/values/locals.h"
#include "debugger/values/scoped_lookup.h"

#include <ctype.h>

enum wanted { WANT_ANY, WANT_TAG };

struct query {
    const struct scope *scope;
    struct type_pool *types;
    const char *name;
    enum wanted wanted;
    struct symbols *symbols; /* being searched */
    bool is_cplusplus;       /* scoped_lookup() has searched the scopes around the place */
    bool has_unit;
    Dwarf_Die unit; /* of the scope */
    bool has_function;
    struct symbols_frame function;
    die_array visible;
    int rank; /* of `result`; 0 until something is found */
    struct binding *result;
};

static bool is_tag(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return die_is_class(tag) || tag == DW_TAG_enumeration_type;
}

/* In C a tag needs its keyword, so a bare name is taken as a tag only as a last resort. */
static bool is_c_tag(Dwarf_Die *die)
{
    return is_tag(die) && !language_of_die(die)->has_scoped_type_names;
}

/* The definition that the loader binds references to. */
static bool find_export(struct process *process, const char *name, struct binding *binding)
{
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        if (symbols && symbols_find_export(symbols, name, &binding->symbol)) {
            binding->definer = symbols;
            return true;
        }
    }
    return false;
}

static bool find_symbol(struct symbols *symbols, const char *name, struct binding *binding)
{
    bool found = symbols && symbols_find_symbol(symbols, name, &binding->symbol);
    if (found)
        binding->definer = symbols;
    return found;
}

/* A clone of a function has the function's name, but not its parameters. */
static bool has_own_code(Dwarf_Die *function)
{
    return die_has_code(function) && !dwarf_hasattr(function, DW_AT_abstract_origin);
}

static bool take_entry(const struct symbols_entry *entry, void *die)
{
    *(Dwarf_Die *)die = entry->die;
    return true;
}

struct binding lookup_entry(struct process *process, struct symbols *symbols, Dwarf_Die *die)
{
    /* Clang gives the declaration of a static member no linked name. */
    Dwarf_Die definition;
    if (dwarf_tag(die) == DW_TAG_member &&
        symbols_find_entries(symbols, symbols_die_name(symbols, die), SYMBOLS_ENTRY_VARIABLE,
                             take_entry, &definition))
        die = &definition;
    bool is_function = dwarf_tag(die) == DW_TAG_subprogram;
    struct binding binding = {
        .kind = is_function ? BINDING_FUNCTION : BINDING_VARIABLE, .symbols = symbols, .die = *die};
    const char *name = die_linked_name(die);
    struct symbols_symbol exported;
    if (!name || !process || die_is_constant(die))
        return binding;
    if (!is_function && !die_is_declaration(die)) {
        /* A copy relocation may have moved a library's variable into the program. */
        if (die_flag(die, DW_AT_external) && symbols_find_export(symbols, name, &exported))
            find_export(process, name, &binding);
    } else if (!is_function || !has_own_code(die)) {
        if (!find_symbol(symbols, name, &binding) && die_flag(die, DW_AT_external))
            find_export(process, name, &binding);
    }
    return binding;
}

static bool is_in_unit(struct query *query, Dwarf_Die *die)
{
    return query->has_unit && die->cu == query->unit.cu;
}

enum { RANK_C_TAG = 1, RANK_ELSEWHERE, RANK_EXTERNAL, RANK_SAME_FILE };

static bool consider_entry(const struct symbols_entry *entry, void *context)
{
    struct query *query = context;
    Dwarf_Die die = entry->die;
    if (query->wanted == WANT_TAG && !is_tag(&die))
        return false;
    int rank = query->wanted == WANT_ANY && is_c_tag(&die) ? RANK_C_TAG
               : is_in_unit(query, &die)                   ? RANK_SAME_FILE
               : die_flag(&die, DW_AT_external)            ? RANK_EXTERNAL
                                                           : RANK_ELSEWHERE;
    if (rank <= query->rank)
        return false;
    query->rank = rank;
    *query->result = (struct binding){.symbols = query->symbols, .die = die};
    if (entry->kind == SYMBOLS_ENTRY_TYPE) {
        query->result->kind = BINDING_TYPE;
    } else if (entry->kind == SYMBOLS_ENTRY_ENUMERATOR) {
        query->result->kind = BINDING_ENUMERATOR;
        query->result->enumeration = entry->parent;
    } else {
        *query->result = lookup_entry(query->scope->process, query->symbols, &die);
    }
    return rank == RANK_SAME_FILE;
}

static bool search_index(struct query *query, struct symbols *symbols, const char *name)
{
    unsigned kinds = query->wanted == WANT_TAG ? SYMBOLS_ENTRY_TYPE
                                               : SYMBOLS_ENTRY_ANY & ~SYMBOLS_ENTRY_NAMESPACE;
    query->symbols = symbols;
    if (symbols)
        symbols_find_entries(symbols, name, kinds, consider_entry, query);
    return query->rank > RANK_C_TAG;
}

static bool find_enumerator(Dwarf_Die *enumeration, const char *name, Dwarf_Die *result)
{
    if (dwarf_tag(enumeration) != DW_TAG_enumeration_type)
        return false;
    DIE_FOREACH_CHILD(child, enumeration) {
        *result = child;
        if (die_is_named(&child, name))
            return true;
    }
    return false;
}

static bool bind_local(struct query *query, Dwarf_Die *die)
{
    struct binding binding = {.kind = BINDING_TYPE,
                              .symbols = query->symbols,
                              .die = *die,
                              .function = query->function.function,
                              .address = query->scope->address - query->scope->module->bias};
    bool is_named = die_is_named(die, query->name);
    if (query->wanted == WANT_TAG) {
        if (!is_named || !is_tag(die) || die_is_declaration(die))
            return false;
    } else if (is_named && locals_is_variable(die)) {
        binding.kind = location_is_static(die) ? BINDING_VARIABLE : BINDING_LOCAL;
    } else if (find_enumerator(die, query->name, &binding.die)) {
        binding.kind = BINDING_ENUMERATOR;
        binding.enumeration = *die;
    } else if (is_named && (dwarf_tag(die) == DW_TAG_typedef || (is_tag(die) && !is_c_tag(die)))) {
        binding.die = *die;
    } else {
        return false;
    }
    *query->result = binding;
    return true;
}

static bool search_function(struct query *query)
{
    ARRAY_FOREACH(die, &query->visible)
        if (bind_local(query, die))
            return true;
    return false;
}

static bool search_hosts(struct query *query)
{
    AUTO_ARRAY die_array visible = {0};
    enclosing_visible(&query->function.die, &visible);
    ARRAY_FOREACH(die, &visible)
        if (bind_local(query, die))
            return enclosing_function(die, &query->result->host);
    return false;
}

bool lookup_local(Dwarf_Die *function, uint64_t address, const char *name, Dwarf_Die *result)
{
    AUTO_ARRAY die_array visible = {0};
    locals_visible(function, address, &visible);
    ARRAY_FOREACH(die, &visible) {
        *result = *die;
        if (locals_is_variable(die) && die_is_named(die, name))
            return true;
    }
    return false;
}

static bool find_in_class(struct type *type, const char *name, unsigned depth, struct type **holder,
                          Dwarf_Die *result)
{
    type = type_complete(type);
    if (type->kind != TYPE_STRUCT || !type->symbols || depth == DIE_MAX_DEPTH)
        return false;
    DIE_FOREACH_CHILD(child, &type->die) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_member || tag == DW_TAG_variable || tag == DW_TAG_subprogram) &&
            die_is_named(&child, name)) {
            *holder = type;
            *result = child;
            return true;
        }
    }
    ARRAY_FOREACH(member, type_members(type))
        if (!member->name && find_in_class(member->type, name, depth + 1, holder, result))
            return true;
    return false;
}

/* The length of what stands before the last `::` that is outside any brackets, or 0. */
static size_t qualifier_length(const char *name, size_t length)
{
    int depth = 0;
    for (size_t i = length; i-- > 1;) {
        depth += (name[i] == '>' || name[i] == ')') - (name[i] == '<' || name[i] == '(');
        if (depth <= 0 && name[i] == ':' && name[i - 1] == ':')
            return i - 1;
    }
    return 0;
}

bool lookup_in_class(struct type *type, const char *name, struct type **holder, Dwarf_Die *result)
{
    return find_in_class(type, name, 0, holder, result);
}

static bool search_under(struct query *query, const char *qualifier, size_t length)
{
    AUTO_FREE char *name = string_format("%.*s::%s", (int)length, qualifier, query->name);
    return search_index(query, query->symbols, name);
}

static bool search_enclosing(struct query *query)
{
    const char *function = query->function.function->short_name;
    for (size_t length = strlen(function); (length = qualifier_length(function, length)) > 0;)
        if (search_under(query, function, length))
            return true;
    return false;
}

static bool search_import(struct query *query, Dwarf_Die *die)
{
    Dwarf_Die imported;
    int tag = dwarf_tag(die);
    if ((tag != DW_TAG_imported_module && tag != DW_TAG_imported_declaration) ||
        !die_reference(die, DW_AT_import, &imported) || !dwarf_diename(&imported))
        return false;
    if (tag == DW_TAG_imported_declaration)
        return die_is_named(&imported, query->name) &&
               search_index(query, query->symbols, symbols_die_name(query->symbols, &imported));
    const char *namespace = symbols_die_name(query->symbols, &imported);
    return search_under(query, namespace, strlen(namespace));
}

static bool search_imports(struct query *query)
{
    ARRAY_FOREACH(die, &query->visible)
        if (search_import(query, die))
            return true;
    DIE_FOREACH_CHILD(child, &query->unit)
        if (search_import(query, &child))
            return true;
    return false;
}

/* An `extern` declaration gives a type to a symbol of an object with no debug information. */
static bool search_declarations(struct query *query)
{
    DIE_FOREACH_CHILD(child, &query->unit) {
        int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_variable && tag != DW_TAG_subprogram) || !die_is_declaration(&child) ||
            !die_is_named(&child, query->name))
            continue;
        /* GCC declares the built-in functions that it calls with no type at all. */
        if (!dwarf_hasattr(&child, DW_AT_type) && !dwarf_hasattr(&child, DW_AT_prototyped))
            continue;
        struct binding binding = lookup_entry(query->scope->process, query->symbols, &child);
        if (binding.definer) {
            *query->result = binding;
            return true;
        }
    }
    return false;
}

/* Binds the ELF symbol in `binding`, with a type if its object has one for it. */
static bool bind_symbol(struct query *query, struct binding binding)
{
    enum symbols_symbol_kind kind = binding.symbol.kind;
    binding.kind = BINDING_FUNCTION;
    if (kind == SYMBOLS_CODE || kind == SYMBOLS_INDIRECT_CODE) {
        struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
        size_t count = symbols_resolve(binding.definer, binding.symbol.address, levels);
        binding.die = levels[count - 1].die;
        if (levels[count - 1].has_die && !die_is_assembly(&binding.die))
            binding.symbols = binding.definer;
    } else {
        binding.kind = BINDING_VARIABLE;
        for (struct module *module = query->scope->process->modules; module;
             module = module->next) {
            struct symbols *symbols = module_searchable_symbols(module);
            struct symbols_symbol exported;
            if (symbols && symbols_find_export(symbols, query->name, &exported) &&
                search_index(query, symbols, query->name))
                return true;
        }
    }
    *query->result = binding;
    return true;
}

/* A private name of a system library, such as the variable `count` or the enumerator `string`, must
 * not be taken for one of the program's own that is out of scope or not described. */
static bool may_be_mistaken(const struct query *query)
{
    enum binding_kind kind = query->result->kind;
    return !strchr(query->name, ':') &&
           (kind == BINDING_VARIABLE ||
            (kind == BINDING_ENUMERATOR && islower((unsigned char)*query->name)));
}

static bool search_other_modules(struct query *query, struct symbols *searched)
{
    struct process *process = query->scope->process;
    struct symbols *program = module_symbols(process->modules);
    struct binding binding = {0};
    if (program != searched && search_index(query, program, query->name))
        return true;
    bool takes_symbols = query->wanted == WANT_ANY;
    if (takes_symbols && find_export(process, query->name, &binding))
        return bind_symbol(query, binding);
    if (query->rank == RANK_C_TAG)
        return true;
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        bool is_found =
            symbols != searched && symbols != program && search_index(query, symbols, query->name);
        if (!is_found && takes_symbols && find_symbol(symbols, query->name, &binding))
            is_found = bind_symbol(query, binding);
        if (is_found && query->has_function && symbols != searched && module_is_system(module) &&
            may_be_mistaken(query))
            query->rank = 0;
        else if (is_found)
            return true;
    }
    return query->rank > 0;
}

static bool search_from_scope(struct query *query)
{
    const struct scope *scope = query->scope;
    struct symbols *symbols = scope->module ? module_symbols(scope->module) : NULL;
    bool is_global = text_starts_with(query->name, "::");
    query->name += is_global ? 2 : 0;
    query->symbols = symbols;
    if (symbols) {
        uint64_t address = scope->address - scope->module->bias;
        query->has_unit = symbols_unit_at(symbols, address, &query->unit);
        query->has_function = !is_global && !scope->is_file &&
                              scope_function(scope, &query->function) && query->function.has_die;
        if (query->has_function && !query->is_cplusplus)
            locals_visible(&query->function.die, address, &query->visible);
    }
    if (query->has_function && !query->is_cplusplus &&
        (search_function(query) || search_hosts(query) || search_enclosing(query)))
        return true;
    if (symbols && search_index(query, symbols, query->name) && query->rank != RANK_ELSEWHERE)
        return true;
    if (query->has_unit && query->wanted == WANT_ANY && search_declarations(query))
        return true;
    return query->rank > RANK_C_TAG ||
           (query->has_unit && !query->is_cplusplus && search_imports(query)) ||
           search_other_modules(query, symbols);
}

/* Whether the rules of C++ can find more than the search by a plain name has. */
static bool needs_scoped_lookup(const struct query *query, const char *name, bool is_found)
{
    struct binding *found = query->result;
    if (!is_found)
        return query->is_cplusplus || strpbrk(name, ":<") || text_starts_with(name, "operator");
    return found->symbols && language_of_die(&found->die)->has_overloading &&
           found->kind == BINDING_FUNCTION && !text_starts_with(name, "_Z");
}

static bool search(struct query query)
{
    if (!query.scope->process)
        return false;
    struct viewpoint *view = viewpoint_of(query.scope, query.types);
    enum scoped_wanted wanted = query.wanted == WANT_TAG ? SCOPED_TAG : SCOPED_ANY;
    const char *name = query.name;
    query.is_cplusplus = view->is_cplusplus;
    if (query.is_cplusplus && scoped_lookup(view, name, wanted, REACH_MODULE, query.result))
        return true;
    bool is_found = search_from_scope(&query);
    ARRAY_DEINIT(&query.visible);
    return (needs_scoped_lookup(&query, name, is_found) &&
            scoped_lookup(view, name, wanted, REACH_EVERYWHERE, query.result)) ||
           is_found;
}

bool lookup_name(const struct scope *scope, struct type_pool *types, const char *name,
                 struct binding *result)
{
    if (scope->names && scope->names->find(scope->names, name, result))
        return true;
    const struct language *language = language_of_scope(scope);
    enum language_lookup own =
        language->lookup ? language->lookup(scope, name, result) : LANGUAGE_PASSES;
    if (own != LANGUAGE_PASSES)
        return own == LANGUAGE_FOUND;
    return search((struct query){.scope = scope, .types = types, .name = name, .result = result});
}

bool lookup_tag(const struct scope *scope, struct type_pool *types, const char *name,
                struct binding *result)
{
    return search((struct query){
        .scope = scope, .types = types, .name = name, .wanted = WANT_TAG, .result = result});
}

bool lookup_definition(struct process *process, struct symbols *symbols, Dwarf_Die *declaration,
                       struct binding *result)
{
    if (!dwarf_diename(declaration))
        return false;
    struct scope scope = scope_global(process);
    struct query query = {.scope = &scope,
                          .name = symbols_die_name(symbols, declaration),
                          .wanted = WANT_TAG,
                          .result = result};
    return search_index(&query, symbols, query.name) ||
           (process && search_other_modules(&query, symbols));
}
