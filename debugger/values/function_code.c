#include "debugger/values/function_code.h"

#include "common/buffer.h"
#include "common/symbols/demangle.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/declaration.h"
#include "debugger/values/implicit_conversion.h"
#include "debugger/values/type_identity.h"

bool function_table_slot(const struct binding *function, uint64_t *slot)
{
    Dwarf_Die die = function->die;
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(dwarf_attr_integrate(&die, DW_AT_vtable_elem_location, &attribute),
                          &operations, &count) != 0 ||
        count != 1)
        return false;
    *slot = operations->number;
    return true;
}

bool function_is_instance(const struct binding *function)
{
    Dwarf_Die die = function->die, declaration = die_origin(&die, true);
    DIE_FOREACH_CHILD(child, &declaration)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter ||
            dwarf_tag(&child) == DW_TAG_template_value_parameter ||
            dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack)
            return true;
    return false;
}

bool function_is_implicit(const struct binding *function)
{
    Dwarf_Die die = function->die;
    return die_flag(&die, DW_AT_artificial) || die_constant(&die, DW_AT_defaulted, 0);
}

const char *function_description(struct viewpoint *view, const struct binding *function)
{
    AUTO_BUFFER struct buffer list = {0};
    Dwarf_Die die = function->die;
    const struct signature *signature = type_signature(conversion_function_type(view, function));
    for (size_t i = 0; i < signature->count; i++)
        buffer_format(&list, "%s%s", i ? ", " : "", declaration_name(signature->parameters[i]));
    return viewpoint_text(view, "%s(%s%s)%s%s%s", symbols_die_name(function->symbols, &die),
                          buffer_string(&list),
                          !signature->is_variadic ? ""
                          : list.size             ? ", ..."
                                                  : "...",
                          signature->qualifiers & QUALIFIER_CONST ? " const" : "",
                          signature->qualifiers & QUALIFIER_VOLATILE ? " volatile" : "",
                          signature->needs_rvalue   ? " &&"
                          : signature->needs_lvalue ? " &"
                                                    : "");
}

const char *function_string_symbol(struct type *type, enum string_function which)
{
#define GNU "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
#define LLVM "_ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE"
    /* libc++ exports no constructor from text, but its string is empty when it is all zeros. */
    static const char *const gnu[] = {GNU "C1EPKcRKS3_", GNU "C1ERKS4_", GNU "D1Ev"};
    static const char *const llvm[] = {LLVM "6assignEPKc", LLVM "C1ERKS5_", LLVM "D1Ev"};
    const char *name = type_is_class(type) ? type_bare(type)->name : NULL;
    if (!name || !strstr(name, "::basic_string<char"))
        return NULL;
    AUTO_FREE char *spelled = spelling_of_type(name, NULL, NULL);
    if (strcmp(spelled, "std::basic_string<char>") != 0)
        return NULL;
    return strstr(name, "__cxx11") ? gnu[which] : strstr(name, "__1::") ? llvm[which] : NULL;
}

struct code_search {
    struct viewpoint *view;
    const struct binding *function;
    const void *declaration;
    bool takes_base_variant; /* with no virtual base, it does the same as the complete one */
    struct binding *code;
    const char *other_variant; /* the linked name of one that will not do */
    const char *identifier, *wanted;
};

static bool take_symbol(struct code_search *search, struct symbols *symbols,
                        const struct symbols_symbol *symbol)
{
    enum demangle_variant variant = demangle_variant(symbol->name);
    if (variant == VARIANT_OTHER || (variant == VARIANT_BASE && !search->takes_base_variant)) {
        search->other_variant = symbol->name;
        return false;
    }
    search->code->definer = symbols;
    search->code->symbol = *symbol;
    return true;
}

static bool take_copy(struct code_search *search, Dwarf_Die *copy)
{
    Dwarf_Addr base, start, end;
    struct symbols_symbol symbol;
    struct symbols *symbols = search->function->symbols;
    if (dwarf_tag(copy) != DW_TAG_subprogram || !die_has_code(copy) ||
        die_origin(copy, true).addr != search->declaration ||
        die_constant(copy, DW_AT_calling_convention, 0) == DW_CC_nocall ||
        dwarf_ranges(copy, 0, &base, &start, &end) <= 0 ||
        !symbols_function_symbol(symbols, start, &symbol) || !take_symbol(search, symbols, &symbol))
        return false;
    search->code->die = *copy;
    return true;
}

static bool search_children(struct code_search *search, Dwarf_Die *scope, unsigned depth)
{
    DIE_FOREACH_CHILD(child, scope)
        if (take_copy(search, &child) ||
            (dwarf_tag(&child) == DW_TAG_namespace && depth < DIE_MAX_DEPTH &&
             search_children(search, &child, depth + 1)))
            return true;
    return false;
}

/* A function that is private to its unit may have no linked name in the debug information. */
static bool search_unit(struct code_search *search)
{
    Dwarf_Die die = search->function->die, scope;
    return (dwarf_diecu(&die, &scope, NULL, NULL) && search_children(search, &scope, 0)) ||
           (symbols_die_parent(&die, &scope) && search_children(search, &scope, 0));
}

static bool consider_symbol(const struct symbols_symbol *symbol, void *context)
{
    struct code_search *search = context;
    if (symbol->kind != SYMBOLS_CODE || !demangle_is_mangled(symbol->name) ||
        !strstr(symbol->name, search->identifier))
        return false;
    AUTO_FREE char *name = demangle(symbol->name, true);
    return symbols_name_matches(name, search->wanted) &&
           take_symbol(search, search->code->definer, symbol);
}

/* The variants of a constructor or destructor differ from the name that it is declared with. */
static bool search_variants(struct code_search *search, const char *linked)
{
    struct viewpoint *view = search->view;
    Dwarf_Die die = search->function->die;
    const char *name = dwarf_diename(&die) + (*dwarf_diename(&die) == '~');
    linked = demangle_is_mangled(linked) ? linked : search->other_variant;
    AUTO_FREE char *signature =
        linked ? demangle(linked, true)
               : viewpoint_spell_name(view, function_description(view, search->function));
    search->wanted = viewpoint_text(view, "::%s", signature);
    search->identifier = viewpoint_text(view, "%.*s", (int)spelling_stem_length(name), name);
    struct process *process = view->types->process;
    for (struct module *module = process ? process->modules : NULL; module; module = module->next) {
        struct symbols *symbols = search->code->definer = module_searchable_symbols(module);
        if (symbols && (symbols == search->function->symbols || die_flag(&die, DW_AT_external)) &&
            symbols_visit_symbols(symbols, consider_symbol, search))
            return true;
    }
    return false;
}

static bool has_virtual_base(struct type *class, UNUSED void *context)
{
    ARRAY_FOREACH(member, type_members(class))
        if (member->is_virtual)
            return true;
    return false;
}

static bool has_variants(const struct binding *function, bool *has_virtual_bases)
{
    AUTO_ARRAY subobject_array holders = {0};
    Dwarf_Die die = function->die;
    const char *name = dwarf_diename(&die) ?: "";
    if (!function->holder || (*name != '~' && !class_names_constructor(function->holder, name)))
        return false;
    subobject_search(function->holder, has_virtual_base, NULL, &holders);
    *has_virtual_bases = holders.count > 0;
    return true;
}

static bool search_code(struct code_search *search)
{
    Dwarf_Die die = search->function->die;
    const char *linked = die_linked_name(&die) ?: "";
    bool has_virtual_bases = false, is_special = has_variants(search->function, &has_virtual_bases);
    bool is_external = die_flag(&die, DW_AT_external);
    search->declaration = die_origin(&die, true).addr;
    search->takes_base_variant = !has_virtual_bases;
    if (die_constant(&die, DW_AT_calling_convention, 0) == DW_CC_nocall)
        return false;
    if (is_special)
        return search_unit(search) || search_variants(search, linked);
    if (search->function->definer || take_copy(search, &die) ||
        (!(is_external && demangle_is_mangled(linked)) && search_unit(search)))
        return true;
    if (!demangle_is_mangled(linked) && (!is_external || search->function->holder))
        return false;
    *search->code = lookup_entry(search->view->types->process, search->function->symbols, &die);
    return search->code->definer || die_has_code(&die);
}

static bool returns_auto(struct viewpoint *view, const struct binding *function)
{
    struct type *type = conversion_function_type(view, function)->target;
    while (type->target && type->target->kind != TYPE_VOID)
        type = type->target;
    return type->symbols && dwarf_tag(&type->die) == DW_TAG_unspecified_type &&
           !type_is_nullptr(type);
}

bool function_find_code(struct viewpoint *view, const struct binding *function,
                        struct binding *code)
{
    const void **known = viewpoint_memo(view, function->die.addr, "<code>");
    *code = *known ? *(const struct binding *)*known : *function;
    if (*known)
        return true;
    if (!search_code(&(struct code_search){view, function, .code = code}))
        return false;
    /* Only the definition tells the type of a result that is declared `auto`. */
    if (code->definer && returns_auto(view, code)) {
        struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
        size_t count = symbols_resolve(code->definer, code->symbol.address, levels);
        if (!levels[count - 1].has_die)
            return false;
        code->symbols = code->definer;
        code->die = levels[count - 1].die;
    }
    *known = viewpoint_keep(view, code);
    return true;
}

struct error *function_value(const struct evaluation *evaluation, const struct binding *function,
                             struct value *result)
{
    struct value_context *context = evaluation->context;
    struct viewpoint *view = viewpoint_home(context->types);
    struct binding code;
    Dwarf_Die die = function->die;
    *result = value_at(context, conversion_function_type(view, function), 0);
    if (die_flag(&die, DW_AT_deleted))
        return error_format("%s is deleted", function_description(view, function));
    if (context->types_only && !function->definer && !returns_auto(view, function))
        return NULL;
    if (function_find_code(view, function, &code))
        return evaluate_function(evaluation, &code, result);
    return error_of_kind(
        ERROR_UNAVAILABLE,
        "the program has no callable copy of %s: it was inlined, specialized or never used",
        function_description(view, function));
}
