#include "engine/program_names.h"

#include "common/suggestion.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/process/syscall.h"
#include "debugger/values/locals.h"
#include "engine/session_state.h"

#include <ctype.h>
#include <dwarf.h>

static struct definition definition_of(enum definition_kind kind, struct symbols *symbols,
                                       Dwarf_Die *die, const char *function)
{
    Dwarf_Die unit;
    const char *file = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_diename(&unit) : NULL;
    if (!file || *file == '<') /* as after link-time optimization */
        file = die_file_name(die, DW_AT_decl_file) ?: "?";
    return (struct definition){kind, symbols_name(symbols), file, function,
                               function ? dwarf_diename(die) : symbols_die_name(symbols, die)};
}

static enum definition_kind kind_of_binding(const struct binding *binding)
{
    return binding->kind == BINDING_FUNCTION     ? DEFINITION_FUNCTION
           : binding->kind == BINDING_ENUMERATOR ? DEFINITION_ENUMERATOR
           : binding->kind == BINDING_TYPE       ? DEFINITION_TYPE
           : binding->kind == BINDING_MEMBER     ? DEFINITION_MEMBER
                                                 : DEFINITION_VARIABLE;
}

bool session_resolve_name(struct session *session, const char *name, struct definition *result)
{
    struct scope scope = focus_scope(session);
    CLEANUP(type_pool_deinit) struct type_pool types = {.process = scope.process};
    struct binding binding;
    if (!lookup_name(&scope, &types, name, &binding))
        return false;
    *result = (struct definition){kind_of_binding(&binding), .name = name};
    if (binding.kind == BINDING_MEMBER)
        return true;
    if (!binding.symbols || (binding.definer && dwarf_hasattr(&binding.die, DW_AT_declaration)))
        result->module = symbols_name(binding.definer);
    else
        *result = definition_of(result->kind, binding.symbols, &binding.die,
                                binding.function ? binding.function->short_name : NULL);
    return true;
}

struct definition_search {
    struct symbols *symbols;
    definition_array *found;
};

static bool is_same_text(const char *one, const char *other)
{
    return strcmp(one ?: "", other ?: "") == 0;
}

static void add_definition(definition_array *found, struct definition added)
{
    ARRAY_FOREACH(known, found)
        if (known->kind == added.kind && is_same_text(known->name, added.name) &&
            is_same_text(known->module, added.module) &&
            is_same_text(known->function, added.function) &&
            is_same_text(basename(known->file ?: ""), basename(added.file ?: "")))
            return;
    ARRAY_PUSH(found, added);
}

static bool add_entry(const struct symbols_entry *entry, void *context)
{
    const struct definition_search *search = context;
    Dwarf_Die die = entry->die;
    enum definition_kind kind = entry->kind == SYMBOLS_ENTRY_VARIABLE     ? DEFINITION_VARIABLE
                                : entry->kind == SYMBOLS_ENTRY_ENUMERATOR ? DEFINITION_ENUMERATOR
                                : entry->kind == SYMBOLS_ENTRY_TYPE       ? DEFINITION_TYPE
                                                                          : DEFINITION_NAMESPACE;
    add_definition(search->found, definition_of(kind, search->symbols, &die, NULL));
    /* A type from a header is in every file that includes it, so the first is enough. */
    return entry->kind != SYMBOLS_ENTRY_VARIABLE;
}

static void search_module(struct symbols *symbols, const char *name, definition_array *found)
{
    AUTO_FREE struct symbols_place *places = NULL;
    struct symbols_symbol symbol;
    symbols_find_entries(symbols, name, SYMBOLS_ENTRY_ANY & ~SYMBOLS_ENTRY_FUNCTION, add_entry,
                         &(struct definition_search){symbols, found});
    size_t count = symbols_find_function(symbols, name, &places);
    for (size_t index = 0; index < count; index++)
        add_definition(found, (struct definition){DEFINITION_FUNCTION, symbols_name(symbols),
                                                  places[index].function->file, NULL,
                                                  places[index].function->name});
    if (count == 0 && !symbols_dwarf(symbols) && symbols_find_symbol(symbols, name, &symbol))
        add_definition(
            found, (struct definition){DEFINITION_VARIABLE, symbols_name(symbols), .name = name});
}

struct error *session_find_definitions(struct session *session, const char *name,
                                       definition_array *found)
{
    const struct process *process = debugger_process(session->debugger);
    struct definition here;
    TRY(session_need_program(session));
    if (session_resolve_name(session, name, &here) && here.kind == DEFINITION_VARIABLE &&
        here.function)
        add_definition(found, here);
    for (struct module *module = process->modules; module; module = module->next)
        if (module_searchable_symbols(module))
            search_module(module_searchable_symbols(module), name, found);
    return NULL;
}

typedef void name_lister(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                         void *context);

/* The text being completed, split where the last name in it starts. */
struct name_offers {
    struct scope scope;
    const char *text;
    int head_length;
    void (*offer)(const char *word, void *context);
    void *context;
};

static void offer_name(const char *name, void *context)
{
    const struct name_offers *completion = context;
    AUTO_FREE char *word = string_format("%.*s%s", completion->head_length, completion->text, name);
    completion->offer(word, completion->context);
}

/* The names of all libraries would outnumber the program's own by far. */
static void offer_from_modules(name_lister *list, struct name_offers *completion)
{
    const struct scope *scope = &completion->scope;
    for (struct module *module = scope->process ? scope->process->modules : NULL; module;
         module = module->next)
        if ((module == scope->process->modules || module == scope->module) &&
            module_symbols(module))
            list(module_symbols(module), completion->text + completion->head_length, offer_name,
                 completion);
}

static void offer_members(struct type *type, unsigned depth, struct name_offers *completion)
{
    enum { MOST_DEPTH = 16 };
    type = type_complete(type);
    if (type->kind != TYPE_STRUCT || depth == MOST_DEPTH)
        return;
    ARRAY_FOREACH(member, type_members(type)) {
        if (member->name)
            offer_name(member->name, completion);
        else
            offer_members(member->type, depth + 1, completion);
    }
}

static void offer_members_of(const char *holder, struct name_offers *completion)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct type *type;
    holder += strspn(holder, "*&!-(");
    if (error_occurred(expression_compile(&completion->scope, holder, &expression)) ||
        error_occurred(expression_type(expression, NULL, &type)))
        return;
    while (type_bare(type)->kind == TYPE_POINTER || type_bare(type)->kind == TYPE_REFERENCE)
        type = type_bare(type)->target;
    offer_members(type, 0, completion);
}

static void offer_locals(struct name_offers *completion)
{
    const struct scope *scope = &completion->scope;
    AUTO_ARRAY die_array visible = {0};
    struct symbols_frame function;
    if (scope_function(scope, &function) && function.has_die)
        locals_visible(&function.die, scope->address - scope->module->bias, &visible);
    ARRAY_FOREACH(die, &visible)
        if (locals_is_variable(die) && dwarf_diename(die))
            offer_name(dwarf_diename(die), completion);
}

static void complete_expression(struct name_offers *completion)
{
    const char *text = completion->text;
    size_t length = strlen(text);
    while (length > 0 &&
           (isalnum((unsigned char)text[length - 1]) || strchr("_:", text[length - 1])))
        length--;
    completion->head_length = (int)length;
    AUTO_FREE char *head = string_copy_part(text, length);
    if (text_ends_with(head, ".") || text_ends_with(head, "%") || text_ends_with(head, "->")) {
        head[length - (text_ends_with(head, "->") ? 2 : 1)] = '\0';
        offer_members_of(head, completion);
        return;
    }
    offer_locals(completion);
    if (text[length]) {
        offer_from_modules(symbols_complete_variable, completion);
        offer_from_modules(symbols_complete_function, completion);
    }
}

static name_lister *lister_of(enum name_class class)
{
    return class == NAMES_FILES ? symbols_complete_file : symbols_complete_function;
}

void session_complete(struct session *session, enum name_class class, const char *prefix,
                      void (*offer)(const char *word, void *context), void *context)
{
    struct name_offers completion = {focus_scope(session), prefix, 0, offer, context};
    if (class == NAMES_EXPRESSIONS)
        complete_expression(&completion);
    else if (class == NAMES_SYSCALLS)
        for (long number = 0; number < syscall_name_count(); number++)
            offer(syscall_name(number) ?: "", context);
    else
        offer_from_modules(lister_of(class), &completion);
}

char *session_nearest_name(struct session *session, enum name_class class, const char *typed)
{
    const struct process *process = debugger_process(session->debugger);
    struct symbols *symbols = process ? module_symbols(process->modules) : NULL;
    struct suggestion nearest = {.typed = typed};
    if (symbols)
        lister_of(class)(symbols, "", suggestion_consider_copy, &nearest);
    return nearest.best ? string_copy(nearest.best) : NULL;
}
