/* whatis, which and whereis. */
#include "commands/dbx/visit.h"
#include "commands/shell/terminal.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/declaration.h"
#include "debugger/values/format.h"

#include <ctype.h>
#include <dwarf.h>

static struct type *innermost_type(struct type *type)
{
    while (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE || type->kind == TYPE_ARRAY ||
           type->kind == TYPE_QUALIFIED)
        type = type->target;
    return type;
}

static char *describe(const struct expression *expression, struct type *type, const char *text,
                      bool wants_definition)
{
    if (wants_definition || expression_is_type(expression))
        return declaration_in_full(wants_definition ? innermost_type(type) : type);
    const struct binding *binding = expression_binding(expression);
    if (!binding || binding->kind == BINDING_ENUMERATOR)
        return declaration_of(type, "");
    AUTO_FREE char *declaration = declaration_of(type, text);
    return string_format("%s;", declaration);
}

static struct error *run_whatis(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    const char *text = call->text;
    bool has_option =
        text[0] == '-' && text[1] && strchr("ten", text[1]) && isspace((unsigned char)text[2]);
    bool wants_definition = has_option && text[1] == 't';
    if (has_option)
        text += 2 + strspn(text + 2, " \t");
    struct scope scope = visit_scope(session);
    struct expression *expression;
    struct type *type;
    TRY(expression_compile(&scope, text, &expression));
    struct error *error = expression_type(expression, visit_frame(session), &type);
    if (!error) {
        AUTO_FREE char *description = describe(expression, type, text, wants_definition);
        terminal_print(stdout, "%s\n", description);
    }
    expression_destroy(expression);
    return error;
}

/* dbx's fully qualified name: `program`file.c`function`name. */
static char *qualified_name(struct symbols *symbols, Dwarf_Die *die, const char *function)
{
    Dwarf_Die unit;
    const char *file = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_diename(&unit) : NULL;
    if (!file || *file == '<')
        file = dwarf_decl_file(die) ?: "?";
    return string_format("`%s`%s`%s%s%s", symbols_name(symbols), basename(file), function ?: "",
                         function ? "`" : "",
                         function ? dwarf_diename(die) : symbols_die_name(symbols, die));
}

static char *name_of_binding(struct binding *binding, const char *name)
{
    if (binding->kind == BINDING_MEMBER)
        return string_format("this->%s", name);
    if (!binding->symbols || (binding->definer && dwarf_hasattr(&binding->die, DW_AT_declaration)))
        return string_format("`%s`%s", symbols_name(binding->definer), name);
    return qualified_name(binding->symbols, &binding->die,
                          binding->function ? binding->function->short_name : NULL);
}

static char *resolve_here(struct session *session, const char *name, enum binding_kind *kind)
{
    struct scope scope = visit_scope(session);
    struct type_pool types = {.process = scope.process};
    struct binding binding;
    char *found = NULL;
    if (lookup_name(&scope, &types, name, &binding)) {
        found = name_of_binding(&binding, name);
        *kind = binding.kind;
    }
    type_pool_deinit(&types);
    return found;
}

static struct error *run_which(struct shell *shell, const struct invocation *call)
{
    enum binding_kind kind;
    AUTO_FREE char *name = resolve_here(session_of(shell), call->text, &kind);
    if (!name)
        return error_format("\"%s\" is not defined here; `whereis` looks everywhere", call->text);
    terminal_print(stdout, "%s\n", name);
    return NULL;
}

struct occurrences {
    struct symbols *symbols;
    string_array lines;
};

static void add_line(struct occurrences *found, const char *kind, const char *name)
{
    char *line = string_format("%-11s %s", kind, name);
    ARRAY_FOREACH(known, &found->lines) {
        if (strcmp(*known, line) == 0) {
            free(line);
            return;
        }
    }
    ARRAY_PUSH(&found->lines, line);
}

static bool add_entry(const struct symbols_entry *entry, void *context)
{
    struct occurrences *found = context;
    Dwarf_Die die = entry->die;
    AUTO_FREE char *name = qualified_name(found->symbols, &die, NULL);
    add_line(found,

             entry->kind == SYMBOLS_ENTRY_VARIABLE     ? "variable:"
             : entry->kind == SYMBOLS_ENTRY_ENUMERATOR ? "enumerator:"
             : entry->kind == SYMBOLS_ENTRY_TYPE       ? "type:"
                                                       : "namespace:",
             name);
    /* A type from a header is in every file that includes it. */
    return entry->kind != SYMBOLS_ENTRY_VARIABLE;
}

/* Methods, functions in namespaces and symbols with no debug information. */
static void add_other_matches(struct occurrences *found, const char *name)
{
    AUTO_FREE struct symbols_place *places = NULL;
    struct symbols_symbol symbol;
    size_t count = symbols_find_function(found->symbols, name, &places);
    for (size_t i = 0; i < count; i++) {
        const struct symbols_function *function = places[i].function;
        AUTO_FREE char *full = string_format("`%s`%s%s%s", symbols_name(found->symbols),
                                             function->file ? basename(function->file) : "",
                                             function->file ? "`" : "", function->name);
        add_line(found, "function:", full);
    }
    if (count == 0 && !symbols_dwarf(found->symbols) &&
        symbols_find_symbol(found->symbols, name, &symbol)) {
        AUTO_FREE char *full = string_format("`%s`%s", symbols_name(found->symbols), name);
        add_line(found, "variable:", full);
    }
}

static struct error *name_address(struct session *session, const char *text)
{
    uint64_t address;
    TRY(visit_evaluate_integer(session, text, &address));
    AUTO_FREE char *name = format_address_name(debugger_process(session->debugger), address);
    if (!name)
        return error_format("%s is in no function or variable that has a name", text);
    terminal_print(stdout, "`%s`%s\n",
                   process_module_at(debugger_process(session->debugger), address)->name, name);
    return NULL;
}

static struct error *run_whereis(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct process *process;
    TRY(visit_need_process(session, &process));
    if (text_starts_with(call->text, "-a "))
        return name_address(session, call->text + strlen("-a "));
    struct occurrences found = {0};
    enum binding_kind kind;
    AUTO_FREE char *here = resolve_here(session, call->text, &kind);
    if (here && kind == BINDING_LOCAL)
        add_line(&found, "variable:", here);
    for (struct module *module = process->modules; module; module = module->next) {
        if (!(found.symbols = module_searchable_symbols(module)))
            continue;
        symbols_find_entries(found.symbols, call->text, SYMBOLS_ENTRY_ANY & ~SYMBOLS_ENTRY_FUNCTION,
                             add_entry, &found);
        add_other_matches(&found, call->text);
    }
    ARRAY_FOREACH(line, &found.lines)
        terminal_print(stdout, "%s\n", *line);
    bool is_known = found.lines.count > 0;
    string_array_deinit(&found.lines);
    return is_known ? NULL
                    : error_format(
                          "nothing is named %s; what a library defines appears once it is loaded",
                          call->text);
}

static const struct command commands[] = {
    {
        .name = "whatis",
        .arguments = "[-t] NAME | EXPRESSION | TYPE",
        .summary = "Show a declaration, the type of an expression, or a type's definition",
        .help = "With -t it defines the type that an expression has or points to.",
        .example = "whatis node\nwhatis -t node\nwhatis struct tree",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_whatis,
        .complete = visit_complete_expression,
    },
    {
        .name = "which",
        .arguments = "NAME",
        .summary = "Show which of the things with this name an expression would use",
        .example = "which count",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_which,
        .complete = visit_complete_expression,
    },
    {
        .name = "whereis",
        .arguments = "NAME\n-a ADDRESS",
        .summary = "List everything that has this name, or name an address",
        .example = "whereis count\nwhereis -a $pc",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_whereis,
        .complete = visit_complete_expression,
    },
    {0},
};

static const struct session_family family = {.title = "Data", .order = 43, .commands = commands};
SESSION_FAMILY(family);
