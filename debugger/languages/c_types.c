/* The parsing of types. */
#include "debugger/languages/c_parser.h"

#include "debugger/values/class_expression.h"
#include "debugger/values/complex.h"
#include "debugger/values/member_pointer.h"
#include "debugger/values/type_identity.h"

/* The operand of decltype may be read again after a failed attempt, which nesting would multiply.
 */
enum { MAX_TYPE_OPERANDS = 100 };

static unsigned read_qualifiers(struct c_parser *parser)
{
    for (unsigned qualifiers = 0;;) {
        if (parser_accept(parser, "const"))
            qualifiers |= QUALIFIER_CONST;
        else if (parser_accept(parser, "volatile"))
            qualifiers |= QUALIFIER_VOLATILE;
        else if (!parser_accept(parser, "restrict"))
            return qualifiers;
    }
}

struct type *parser_character_type(struct c_parser *parser, const char *name, unsigned size)
{
    return type_create(&parser->syntax->types, &(struct type){.kind = TYPE_INTEGER,
                                                              .name = name,
                                                              .size = size,
                                                              .is_signed = *name == 'w',
                                                              .is_character = true});
}

struct type *parser_decimal_type(struct c_parser *parser, unsigned size)
{
    const char *name = size == 4 ? "_Decimal32" : size == 8 ? "_Decimal64" : "_Decimal128";
    return type_create(
        &parser->syntax->types,
        &(struct type){.kind = TYPE_FLOAT, .name = name, .size = size, .is_decimal = true});
}

static struct type *read_decimal(struct c_parser *parser)
{
    return parser_accept(parser, "_Decimal32")    ? parser_decimal_type(parser, 4)
           : parser_accept(parser, "_Decimal64")  ? parser_decimal_type(parser, 8)
           : parser_accept(parser, "_Decimal128") ? parser_decimal_type(parser, 16)
                                                  : NULL;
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
    bool is_complex = false, is_signed = false, is_unsigned = false;
    unsigned longs = 0;
    const char *start = parser->next;
    for (const char *before = NULL; before != parser->next && parser_peek(parser);) {
        before = parser->next;
        is_complex |= parser_accept(parser, "_Complex") || parser_accept(parser, "__complex__");
        longs += parser_accept(parser, "long");
        is_signed |= parser_accept(parser, "signed");
        is_unsigned |= parser_accept(parser, "unsigned");
        parser_accept(parser, "int");
        for (size_t i = 0; i < COUNT_OF(words); i++)
            type = parser_accept(parser, words[i].word) ? words[i].type : type;
    }
    if (start == parser->next || parser->next == start + strspn(start, " \t"))
        return NULL;
    if (type == BUILTIN_CHAR && (is_signed || is_unsigned))
        type = BUILTIN_SIGNED_CHAR;
    if (longs)
        type = type == BUILTIN_DOUBLE ? BUILTIN_LONG_DOUBLE : BUILTIN_LONG;
    is_unsigned &= type >= BUILTIN_SIGNED_CHAR && type <= BUILTIN_INT128;
    struct type *result =
        longs > 1 && type == BUILTIN_LONG
            ? type_builtin(&parser->syntax->types, BUILTIN_LONG_LONG + is_unsigned)
            : type_builtin(&parser->syntax->types, type + is_unsigned);
    return is_complex && type != BUILTIN_VOID ? complex_type(result->pool, result) : result;
}

static struct type *read_tagged(struct c_parser *parser, const char *keyword)
{
    struct type_pool *types = &parser->syntax->types;
    struct binding binding;
    const char *name = parser_qualified_name(parser, PARSER_ALL_TEMPLATES);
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

/* In C these are typedefs, which the program's own take the place of. */
static struct type *read_wide_character(struct c_parser *parser)
{
    static const struct {
        const char *name;
        unsigned size;
    } names[] = {{"wchar_t", sizeof(wchar_t)}, {"char8_t", 1}, {"char16_t", 2}, {"char32_t", 4}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (parser_accept_keyword(parser, names[i].name))
            return parser_character_type(parser, names[i].name, names[i].size);
    return NULL;
}

/* A stripped interpreter does not declare the type to which its objects' addresses must be cast. */
static struct type *read_python_object(struct c_parser *parser)
{
    struct type_pool *types = &parser->syntax->types;
    struct binding declared;
    const char *start = parser->next;
    if (!parser->scope || !parser_accept(parser, "PyObject"))
        return NULL;
    if (!python_module(parser->scope->process) ||
        lookup_name(parser->scope, types, "PyObject", &declared)) {
        parser->next = start;
        return NULL;
    }
    struct type *object = type_create(
        types, &(struct type){.kind = TYPE_STRUCT, .name = "_object", .is_incomplete = true});
    return type_create(types,
                       &(struct type){.kind = TYPE_TYPEDEF, .name = "PyObject", .target = object});
}

static struct type *read_type_of(struct c_parser *parser)
{
    struct type_pool *types = &parser->syntax->types;
    bool is_declared = parser_accept_keyword(parser, "decltype");
    if (!is_declared && !parser_accept_keyword(parser, "typeof") &&
        !parser_accept(parser, "__typeof__") && !parser_accept(parser, "__typeof"))
        return NULL;
    if (++parser->type_operand_count > MAX_TYPE_OPERANDS)
        parser_refuse(parser, "the expression has too many uses of decltype; split it");
    parser_expect(parser, "(");
    bool is_in_parentheses = parser_peek(parser) == '(';
    struct syntax_node *operand = parser_type_or_expression(parser);
    struct type *type = type_builtin(types, BUILTIN_INT);
    parser_expect(parser, ")");
    if (parser->scope && !parser->error && operand->kind != NODE_TYPE)
        parser_fail(parser, class_declared_type(types, operand, is_in_parentheses, &type));
    else if (parser->scope && !parser->error)
        type = operand->type;
    return is_declared ? type : type_referred(type);
}

struct type *parser_keyword_type(struct c_parser *parser)
{
    return read_builtin(parser) ?: read_decimal(parser) ?: read_standard_integer(parser) ?: read_wide_character(parser) ?: read_python_object(parser) ?: read_type_of(parser);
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
    parser_accept_keyword(parser, "typename");
    struct type *type = parser_keyword_type(parser);
    struct syntax_node *name = type ? NULL : parser_name(parser, false);
    if (name && !parser->scope)
        return type_builtin(types, BUILTIN_INT);
    if (name && name->binding->kind == BINDING_TYPE)
        return type_from_die(types, name->binding->symbols, &name->binding->die);
    return type;
}

const struct signature *parser_parameters(struct c_parser *parser)
{
    struct arena *memory = &parser->syntax->types.memory;
    ARRAY(struct type *) parameters = {0};
    struct signature signature = {0};
    struct c_parser before = *parser;
    bool is_list = parser_descend(parser) && parser_accept(parser, "(");
    while (is_list && !parser_accept(parser, ")")) {
        struct type *type = NULL;
        is_list = parameters.count == 0 || parser_accept(parser, ",");
        if (is_list && parser_accept(parser, "..."))
            signature.is_variadic = true;
        else if (is_list)
            is_list = (type = parser_type(parser)) != NULL;
        if (type && type_bare(type)->kind == TYPE_ARRAY)
            type = type_pointer_to(type_bare(type)->target);
        if (type && type_bare(type)->kind != TYPE_VOID)
            ARRAY_PUSH(&parameters, type);
    }
    parser->depth--;
    signature.parameters = arena_adopt(memory, parameters.items);
    signature.count = parameters.count;
    if (!is_list || parser->error) {
        parser_rewind(parser, &before);
        return NULL;
    }
    signature.qualifiers = read_qualifiers(parser);
    return arena_copy(memory, &signature, sizeof signature);
}

/* `type()` on its own makes a value, so only behind `(*)` is an empty list one of parameters. */
static struct type *read_suffixes(struct c_parser *parser, struct type *type, bool is_certain)
{
    struct type_pool *types = &parser->syntax->types;
    if (parser_descend(parser) && parser_accept(parser, "[")) {
        struct syntax_node *count = parser_literal(parser);
        if (count && count->kind != NODE_INTEGER)
            parser_refuse(parser, "the length of an array must be a whole number");
        parser_expect(parser, "]");
        uint64_t length = count ? (uint64_t)count->integer : 0;
        type = read_suffixes(parser, type, false);
        parser_fail(parser, type_check_array(type, length));
        type = type_array_of(types, type, length);
        type->is_incomplete = !count;
    } else if (parser_peek(parser) == '(' &&
               (is_certain || parser->next[1 + strspn(parser->next + 1, " ")] != ')')) {
        const struct signature *signature = parser_parameters(parser);
        if (signature)
            type = type_create(
                types,
                &(struct type){.kind = TYPE_FUNCTION, .target = type, .signature = signature});
    }
    parser->depth--;
    return type;
}

/* Reads `*`, `&`, `&&` or `Class::*`, with its qualifiers. NULL if none comes next. */
static struct type *read_pointer(struct c_parser *parser, struct type *type)
{
    struct c_parser before = *parser;
    if (parser_accept(parser, "*"))
        return type_qualified(type_pointer_to(type), read_qualifiers(parser));
    bool is_rvalue = parser->scope && parser_accept(parser, "&&");
    if (is_rvalue || parser_accept(parser, "&"))
        return type_reference_to(type, is_rvalue);
    struct syntax_node *class = strstr(parser->next, "::*") ? parser_name(parser, false) : NULL;
    if (!class || !parser_accept(parser, "::") || !parser_accept(parser, "*") ||
        (parser->scope && class->binding->kind != BINDING_TYPE)) {
        parser_rewind(parser, &before);
        return NULL;
    }
    struct type *holder =
        parser->scope
            ? type_from_die(&parser->syntax->types, class->binding->symbols, &class->binding->die)
            : type;
    return type_qualified(member_pointer_type(holder, type), read_qualifiers(parser));
}

static struct type *read_pointers(struct c_parser *parser, struct type *type)
{
    unsigned depth = parser->depth;
    for (struct type *outer; (outer = read_pointer(parser, type)) && parser_descend(parser);)
        type = outer;
    parser->depth = depth;
    return type;
}

/* What stands in parentheses applies to the type that the suffixes behind it make, so it is read
 * twice. */
static struct type *read_declarator(struct c_parser *parser, struct type *type)
{
    type = read_pointers(parser, type);
    struct c_parser before = *parser;
    const char *inside = parser_accept(parser, "(") ? parser->next : NULL;
    if (!inside || read_pointers(parser, type) == type || !parser_accept(parser, ")")) {
        parser_rewind(parser, &before);
        return read_suffixes(parser, type, false);
    }
    type = read_suffixes(parser, type, true);
    const char *end = parser->next;
    parser->next = inside;
    type = read_pointers(parser, type);
    parser->next = end;
    return type;
}

static struct type *read_simple_type(struct c_parser *parser)
{
    const char *start = parser->next;
    unsigned qualifiers = read_qualifiers(parser);
    struct type *type = read_specifier(parser);
    if (type)
        return type_qualified(type, qualifiers | read_qualifiers(parser));
    parser->next = start;
    return NULL;
}

struct type *parser_conversion_type(struct c_parser *parser)
{
    struct type *type = parser_descend(parser) ? read_simple_type(parser) : NULL;
    parser->depth--;
    return type ? read_pointers(parser, type) : NULL;
}

struct type *parser_type(struct c_parser *parser)
{
    struct type *type = read_simple_type(parser);
    return type ? read_declarator(parser, type) : NULL;
}
