/* The parsing of names. */
#include "debugger/languages/c_parser.h"

#include "common/suggestion.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/class_expression.h"
#include "debugger/values/language.h"
#include "debugger/values/locals.h"

#include <stdio.h>

/* Reads dbx's `file.c`function` in front of a name, and narrows `scope` to it. */
static void read_scope(struct c_parser *parser, struct scope *scope)
{
    static const char ends[] = " \t`()[],;=*&|!?\"'";
    enum { MOST_PARTS = 3 };
    const char *file = NULL;
    unsigned count = 0;
    parser->next += parser_peek(parser) == '`';
    for (size_t length; parser->next[length = strcspn(parser->next, ends)] == '`' && length > 0;) {
        if (++count > MOST_PARTS) {
            parser_refuse(parser, "a name has at most the form `program`file`function`name");
            return;
        }
        char *part =
            arena_adopt(&parser->syntax->types.memory, string_copy_part(parser->next, length));
        parser->next += length + 1;
        if (!scope->process)
            continue;
        bool is_module = false;
        for (struct module *module = scope->process->modules; module; module = module->next) {
            if (!file && strcmp(module->name, part) == 0 &&
                parser->next[strcspn(parser->next, ends)] == '`')
                is_module = true;
        }
        if (is_module || scope_find_function(scope->process, file, part, scope))
            continue;
        file = part;
        if (!scope_find_file(scope->process, part, scope))
            parser_fail(parser, error_of_kind(ERROR_NOT_FOUND,
                                              "there is no function or source file %s", part));
    }
}

static struct error *undefined(const struct scope *scope, const char *name)
{
    struct symbols_frame function;
    if (!scope->process)
        return error_of_kind(
            ERROR_STATE, "\"%s\" is not defined: no program is loaded; use `debug PROGRAM`", name);
    bool in_function = !scope->is_file && scope_function(scope, &function);
    if (in_function && !function.has_die)
        return error_of_kind(ERROR_NOT_FOUND,
                             "\"%s\" is not defined: %s has no debug information; compile with -g, "
                             "or go `up` to a frame that has",
                             name, function.function->short_name);
    AUTO_ARRAY die_array visible = {0};
    struct suggestion guess = {.typed = name};
    if (in_function)
        locals_visible(&function.die, scope->address - scope->module->bias, &visible);
    ARRAY_FOREACH(die, &visible)
        if (locals_is_variable(die) && dwarf_diename(die))
            suggestion_consider(&guess, dwarf_diename(die));
    struct module *module = scope->module ?: scope->process->modules;
    if (!guess.best && module_symbols(module))
        symbols_complete_variable(module_symbols(module), "", suggestion_consider_copy, &guess);
    bool has_guess = guess.best && strcmp(guess.best, name) != 0;
    return error_of_kind(
        ERROR_NOT_FOUND, "\"%s\" is not defined%s%s%s%s%s", name,
        in_function ? " in the scope of " : "", in_function ? function.function->short_name : "",
        has_guess ? "; did you mean " : "", has_guess ? guess.best : "", has_guess ? "?" : "");
}

/* `function::name` is another way to write function`name. */
static bool lookup_in_function(struct scope scope, struct type_pool *types, const char *name,
                               struct binding *binding)
{
    const char *last = strrchr(name, ':');
    if (!scope.process || !last || last - name < 2)
        return false;
    AUTO_FREE char *function = string_copy_part(name, last - 1 - name);
    return scope_find_function(scope.process, NULL, function, &scope) &&
           lookup_name(&scope, types, last + 1, binding) && binding->function &&
           binding->kind != BINDING_MEMBER;
}

static bool names_value(const struct binding *binding)
{
    enum binding_kind kind = (binding->member ?: binding)->kind;
    return kind != BINDING_TYPE && kind != BINDING_FUNCTION;
}

/* Reads a name that continues `prefix`. A `<` opens template arguments unless it follows a value.
 */
static const char *read_bound(struct c_parser *parser, const struct scope *scope,
                              const char *prefix, struct binding *binding, bool *is_found)
{
    struct type_pool *types = &parser->syntax->types;
    const char *start = parser->next, *name = NULL;
    for (unsigned count = 0;; count++) {
        parser->next = start;
        const char *own = parser_qualified_name(parser, count);
        if (!own)
            return NULL;
        own = arena_adopt(&types->memory, string_format("%s%s", prefix, own));
        if (name && strcmp(own, name) == 0)
            return name;
        name = own;
        *is_found = lookup_name(scope, types, name, binding);
        if ((*is_found && names_value(binding)) || !parser_template_length(parser->next) ||
            count == PARSER_MAX_DEPTH)
            return name;
    }
}

bool parser_is_at_quoted_name(struct c_parser *parser)
{
    const char *end = parser_peek(parser) == '\'' ? strchr(parser->next + 1, '\'') : NULL;
    return end && parser->next[1] != '\\' && end > parser->next + 1 &&
           (end > parser->next + 2 || text_starts_with(end + 1, "::"));
}

static const char *read_quoted(struct c_parser *parser)
{
    const char *start = parser->next + 1;
    size_t length = strcspn(start, "'");
    parser->next = start + length + 1;
    return arena_adopt(&parser->syntax->types.memory, string_copy_part(start, length));
}

static struct syntax_node *parse_quoted(struct c_parser *parser, const char *text, bool is_required)
{
    const char *rest = parser->next;
    parser->next = text;
    struct syntax_node *node = parser_name(parser, false);
    if (node && parser->scope)
        parser_signature(parser, node, true);
    if (node && parser->scope && parser_peek(parser))
        node = NULL;
    if (!node && is_required)
        parser_refuse(parser,
                      "%s is not defined; single quotes hold one character or a name, so put a "
                      "string in double quotes",
                      text);
    parser->next = rest;
    return node;
}

/* Whether a call follows whose arguments may lead to the function's namespace. */
static bool may_depend_on_arguments(struct c_parser *parser, const char *name)
{
    return parser->is_cplusplus && !spelling_qualifier_length(name) && *name != ':' &&
           parser_peek(parser) == '(' && parser->next[1] != ')';
}

static struct syntax_node *name_node(struct c_parser *parser, const char *name,
                                     struct binding binding)
{
    struct syntax_node *node = parser_node(parser, NODE_NAME, NULL, NULL);
    node->text = name;
    node->binding = arena_copy(&parser->syntax->types.memory, &binding, sizeof binding);
    if (binding.kind == BINDING_FIELD || binding.kind == BINDING_UNBOUND ||
        ((binding.member ?: &binding)->kind == BINDING_FUNCTION && binding.symbols &&
         (binding.next || language_of_die(&binding.die)->has_overloading)))
        node->evaluate = class_evaluate_name;
    return node;
}

static bool is_c_structure(struct binding *binding)
{
    return binding->kind == BINDING_TYPE && dwarf_tag(&binding->die) == DW_TAG_structure_type &&
           !language_of_die(&binding->die)->has_overloading;
}

struct syntax_node *parser_name(struct c_parser *parser, bool is_required)
{
    struct type_pool *types = &parser->syntax->types;
    struct scope scope = parser->scope ? *parser->scope : scope_global(NULL);
    struct binding binding = {0};
    const char *prefix = "";
    bool is_found = false;
    if (parser_is_at_quoted_name(parser)) {
        const char *quoted = read_quoted(parser);
        if (!parser_accept(parser, "::"))
            return parse_quoted(parser, quoted, is_required);
        if (!scope.process || !scope_find_file(scope.process, quoted, &scope))
            prefix = arena_adopt(&types->memory, string_format("%s::", quoted));
    }
    read_scope(parser, &scope);
    const char *name = parser->scope ? read_bound(parser, &scope, prefix, &binding, &is_found)
                       : parser_peek(parser) == '~' ? NULL
                                                    : parser_member_name(parser);
    if (!name)
        return NULL;
    is_found = is_found || !parser->scope || lookup_in_function(scope, types, name, &binding);
    if (is_required && (!is_found || is_c_structure(&binding)) &&
        may_depend_on_arguments(parser, name)) {
        char *problem = string_format(
            "\"%s\" is not defined here, nor in the namespaces of its arguments", name);
        binding =
            (struct binding){BINDING_UNBOUND, .problem = arena_adopt(&types->memory, problem)};
    } else if (!is_found || binding.problem) {
        if (is_required)
            parser_fail(parser,
                        is_found ? error_format("%s", binding.problem) : undefined(&scope, name));
        return NULL;
    }
    return name_node(parser, name, binding);
}
