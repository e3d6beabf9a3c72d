/* The parsing of names and of types. */
#include "debugger/languages/c_parser.h"

#include "common/buffer.h"
#include "common/suggestion.h"
#include "common/symbols/names.h"
#include "debugger/values/complex.h"
#include "debugger/values/locals.h"

#include <stdio.h>

/* The length of `<...>` at the start of `text`, if it looks like template arguments. */
static size_t template_length(const char *text)
{
    int depth = 0;
    for (size_t i = 0; *text == '<' && text[i] && !strchr("|=?!\"", text[i]); i++) {
        depth += (text[i] == '<') - (text[i] == '>');
        if (depth == 0)
            return i + 1;
    }
    return 0;
}

const char *parser_qualified_name(struct c_parser *parser, bool with_templates)
{
    AUTO_BUFFER struct buffer name = {0};
    const char *start = parser->next;
    for (bool goes_on = parser_accept(parser, "::"); name.size == 0 || goes_on;
         goes_on = parser_accept(parser, "::")) {
        const char *word = parser_identifier(parser);
        if (!word) {
            parser->next = start;
            return NULL;
        }
        size_t length = with_templates ? template_length(parser->next) : 0;
        buffer_format(&name, "%s%s%.*s", goes_on ? "::" : "", word, (int)length, parser->next);
        parser->next += length;
    }
    return arena_adopt(&parser->syntax->types.memory, buffer_take(&name));
}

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

/* Debug information has one spelling of a template's arguments, and each compiler its own. */
static char *respell(const char *name, bool as_gcc)
{
    static const char *const integers[][2] = {{"unsigned long long", "long long unsigned int"},
                                              {"long long", "long long int"},
                                              {"unsigned long", "long unsigned int"},
                                              {"long", "long int"},
                                              {"unsigned short", "short unsigned int"},
                                              {"short", "short int"},
                                              {"unsigned", "unsigned int"}};
    struct buffer out = {0};
    while (*name) {
        size_t length = strcspn(name, "<>,"), row = 0;
        while (row < COUNT_OF(integers) &&
               (strlen(integers[row][0]) != length || strncmp(name, integers[row][0], length) != 0))
            row++;
        if (as_gcc && row < COUNT_OF(integers))
            buffer_append_string(&out, integers[row][1]);
        else
            buffer_append(&out, name, length);
        name += length;
        if (!*name)
            break;
        char separator = *name++;
        name += strspn(name, " ");
        buffer_format(&out, "%c%s", separator,
                      separator == ',' || (separator == '>' && *name == '>') ? " " : "");
    }
    return buffer_take(&out);
}

static bool lookup_instance(const struct scope *scope, struct type_pool *types, const char *name,
                            struct binding *binding)
{
    AUTO_FREE char *as_clang = respell(name, false);
    AUTO_FREE char *as_gcc = respell(name, true);
    return lookup_name(scope, types, as_gcc, binding) ||
           lookup_name(scope, types, as_clang, binding);
}

struct syntax_node *parser_name(struct c_parser *parser, bool is_required)
{
    struct type_pool *types = &parser->syntax->types;
    struct scope scope = parser->scope ? *parser->scope : scope_global(NULL);
    struct binding binding = {0};
    read_scope(parser, &scope);
    const char *start = parser->next, *name = parser_qualified_name(parser, false);
    if (!name)
        return NULL;
    bool found = !parser->scope || lookup_name(&scope, types, name, &binding);
    if (*parser->next == '<' && parser->scope && (!found || binding.kind == BINDING_TYPE)) {
        parser->next = start;
        name = parser_qualified_name(parser, true) ?: name;
        found = lookup_instance(&scope, types, name, &binding);
    }
    if (!found && !lookup_in_function(scope, types, name, &binding)) {
        if (is_required)
            parser_fail(parser, undefined(&scope, name));
        return NULL;
    }
    struct syntax_node *node = parser_node(parser, NODE_NAME, NULL, NULL);
    node->text = name;
    node->binding = arena_copy(&types->memory, &binding, sizeof binding);
    return node;
}

static void skip_qualifiers(struct c_parser *parser)
{
    while (parser_accept(parser, "const") || parser_accept(parser, "volatile") ||
           parser_accept(parser, "restrict"))
        continue;
}

static struct type *read_builtin(struct c_parser *parser)
{
    static const struct {
        const char *word;
        enum type_builtin type;
    } words[] = {{"void", BUILTIN_VOID},   {"bool", BUILTIN_BOOL},    {"_Bool", BUILTIN_BOOL},
                 {"char", BUILTIN_CHAR},   {"short", BUILTIN_SHORT},  {"__int128", BUILTIN_INT128},
                 {"float", BUILTIN_FLOAT}, {"double", BUILTIN_DOUBLE}};
    enum type_builtin type = BUILTIN_INT;
    bool is_complex = false, is_long = false, is_signed = false, is_unsigned = false;
    const char *start = parser->next;
    for (const char *before = NULL; before != parser->next && parser_peek(parser);) {
        before = parser->next;
        is_complex |= parser_accept(parser, "_Complex") || parser_accept(parser, "__complex__");
        is_long |= parser_accept(parser, "long");
        is_signed |= parser_accept(parser, "signed");
        is_unsigned |= parser_accept(parser, "unsigned");
        parser_accept(parser, "int");
        for (size_t i = 0; i < COUNT_OF(words); i++)
            type = parser_accept(parser, words[i].word) ? words[i].type : type;
    }
    if (start == parser->next)
        return NULL;
    if (type == BUILTIN_CHAR && (is_signed || is_unsigned))
        type = BUILTIN_SIGNED_CHAR;
    if (is_long)
        type = type == BUILTIN_DOUBLE ? BUILTIN_LONG_DOUBLE : BUILTIN_LONG;
    is_unsigned &= type >= BUILTIN_SIGNED_CHAR && type <= BUILTIN_INT128;
    struct type *result = type_builtin(&parser->syntax->types, type + is_unsigned);
    return is_complex && type != BUILTIN_VOID ? complex_type(result->pool, result) : result;
}

static struct type *read_tagged(struct c_parser *parser, const char *keyword)
{
    struct type_pool *types = &parser->syntax->types;
    struct binding binding;
    const char *name = parser_qualified_name(parser, true);
    if (!name)
        parser_fail_expecting(parser, "a name");
    else if (parser->scope && lookup_tag(parser->scope, types, name, &binding))
        return type_from_die(types, binding.symbols, &binding.die);
    else if (parser->scope)
        parser_fail(parser, error_of_kind(ERROR_NOT_FOUND, "no debug information defines %s %s",
                                          keyword, name));
    return type_builtin(types, BUILTIN_INT);
}

/* The standard names of integers, which a program with no debug information has too. */
static struct type *read_standard_integer(struct c_parser *parser)
{
    static const struct {
        const char *name;
        unsigned size;
        bool is_signed;
    } names[] = {{"int8_t", 1, true},    {"uint8_t", 1, false},  {"int16_t", 2, true},
                 {"uint16_t", 2, false}, {"int32_t", 4, true},   {"uint32_t", 4, false},
                 {"int64_t", 8, true},   {"uint64_t", 8, false}, {"ssize_t", 8, true},
                 {"size_t", 8, false},   {"intptr_t", 8, true},  {"uintptr_t", 8, false}};
    struct type_pool *types = &parser->syntax->types;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!parser_accept(parser, names[i].name))
            continue;
        struct type *integer = type_integer(types, names[i].size, names[i].is_signed);
        return type_create(
            types, &(struct type){.kind = TYPE_TYPEDEF, .name = names[i].name, .target = integer});
    }
    return NULL;
}

static struct type *read_specifier(struct c_parser *parser)
{
    static const char *const keywords[] = {"struct", "union", "enum", "class"};
    struct type_pool *types = &parser->syntax->types;
    parser_peek(parser);
    const char *start = parser->next;
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (!parser_accept(parser, keywords[i]))
            continue;
        /* In C, `class` can be a variable. */
        const char *behind = parser->next;
        bool is_keyword = i + 1 < COUNT_OF(keywords) || parser_identifier(parser);
        parser->next = is_keyword ? behind : start;
        if (is_keyword)
            return read_tagged(parser, keywords[i]);
    }
    struct type *type = read_builtin(parser) ?: read_standard_integer(parser);
    struct syntax_node *name = type ? NULL : parser_name(parser, false);
    if (name && !parser->scope)
        return type_builtin(types, BUILTIN_INT);
    if (name && name->binding->kind == BINDING_TYPE)
        return type_from_die(types, name->binding->symbols, &name->binding->die);
    return type;
}

static struct type *read_suffixes(struct c_parser *parser, struct type *type)
{
    struct type_pool *types = &parser->syntax->types;
    if (parser_descend(parser) && parser_accept(parser, "[")) {
        struct syntax_node *count = parser_literal(parser);
        if (count && count->kind != NODE_INTEGER)
            parser_refuse(parser, "the length of an array must be a whole number");
        parser_expect(parser, "]");
        uint64_t length = count ? (uint64_t)count->integer : 0;
        type = read_suffixes(parser, type);
        parser_fail(parser, type_check_array(type, length));
        type = type_array_of(types, type, length);
        type->is_incomplete = !count;
    } else if (parser_accept(parser, "(")) {
        /* Arguments are passed by their own types, so the list is only checked. */
        while (parser_type(parser) && parser_accept(parser, ","))
            continue;
        parser_expect(parser, ")");
        type = type_create(types, &(struct type){.kind = TYPE_FUNCTION, .target = type});
    }
    parser->depth--;
    return type;
}

static struct type *read_declarator(struct c_parser *parser, struct type *type)
{
    struct type reference = {.kind = TYPE_REFERENCE, .name = "&", .size = sizeof(uint64_t)};
    unsigned depth = parser->depth;
    for (skip_qualifiers(parser); parser_accept(parser, "*") && parser_descend(parser);
         skip_qualifiers(parser))
        type = type_pointer_to(type);
    parser->depth = depth;
    if (parser_accept(parser, "&")) {
        reference.target = type;
        return type_create(&parser->syntax->types, &reference);
    }
    const char *start = parser->next;
    unsigned stars = 0;
    if (parser_accept(parser, "("))
        while (stars < 2 && parser_accept(parser, "*"))
            stars++;
    if (stars == 0 || !parser_accept(parser, ")")) {
        parser->next = start;
        return read_suffixes(parser, type);
    }
    for (type = read_suffixes(parser, type); stars > 0; stars--)
        type = type_pointer_to(type);
    return type;
}

struct type *parser_type(struct c_parser *parser)
{
    const char *start = parser->next;
    skip_qualifiers(parser);
    struct type *type = read_specifier(parser);
    if (type)
        return read_declarator(parser, type);
    parser->next = start;
    return NULL;
}
