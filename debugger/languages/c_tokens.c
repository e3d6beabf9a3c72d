#include "debugger/languages/c_parser.h"

#include "common/buffer.h"
#include "common/text.h"
#include "debugger/values/complex.h"
#include "debugger/values/decimal.h"
#include "debugger/values/evaluate.h"

#include <ctype.h>
#include <errno.h>

void parser_fail(struct c_parser *parser, struct error *error)
{
    if (parser->error)
        error_destroy(error);
    else
        parser->error = error;
}

void parser_refuse(struct c_parser *parser, const char *format, ...)
{
    AUTO_FREE char *message = STRING_FORMAT_ARGUMENTS(format);
    parser_fail(parser, error_of_kind(ERROR_USAGE, "%s", message));
}

void parser_fail_expecting(struct c_parser *parser, const char *what)
{
    if (parser_peek(parser))
        parser_refuse(parser, "syntax error: expected %s before `%.20s`", what, parser->next);
    else
        parser_refuse(parser, "syntax error: expected %s at the end", what);
}

struct syntax_node *parser_node(struct c_parser *parser, enum node_kind kind,
                                struct syntax_node *first, struct syntax_node *second)
{
    if (++parser->node_count > PARSER_MAX_NODES)
        parser_refuse(parser, "the expression has over %d operands and operators; split it",
                      PARSER_MAX_NODES);
    struct syntax_node node = {.kind = kind, .operands = {first, second}};
    return arena_copy(&parser->syntax->types.memory, &node, sizeof node);
}

void parser_rewind(struct c_parser *parser, const struct c_parser *before)
{
    unsigned type_operand_count = parser->type_operand_count;
    if (!before->error)
        error_destroy(parser->error);
    *parser = *before;
    parser->type_operand_count = type_operand_count;
}

bool parser_descend(struct c_parser *parser)
{
    /* The outermost expression takes one level itself. */
    if (parser->depth++ > PARSER_MAX_DEPTH)
        parser_refuse(parser, "the expression is nested over %d levels deep; split it",
                      PARSER_MAX_DEPTH);
    return !parser->error;
}

char parser_peek(struct c_parser *parser)
{
    if (parser->error)
        parser->next = "";
    while (isspace((unsigned char)*parser->next))
        parser->next++;
    return *parser->next;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || (text[length] & 0x80))
        length++;
    return length;
}

static size_t token_length(const char *text)
{
    static const char *const longer[] = {
        "->*", "...", "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
        "--",  "->",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "::", "..", ".*"};
    for (size_t i = 0; i < COUNT_OF(longer); i++)
        if (text_starts_with(text, longer[i]))
            return strlen(longer[i]);
    return word_length(text) ?: 1;
}

bool parser_accept(struct c_parser *parser, const char *token)
{
    if (parser_peek(parser) != *token || !text_starts_with(parser->next, token) ||
        token_length(parser->next) != strlen(token))
        return false;
    parser->next += strlen(token);
    return true;
}

void parser_expect(struct c_parser *parser, const char *token)
{
    AUTO_FREE char *quoted = string_format("`%s`", token);
    if (!parser_accept(parser, token))
        parser_fail_expecting(parser, quoted);
}

const char *parser_identifier(struct c_parser *parser)
{
    size_t length = isdigit((unsigned char)parser_peek(parser)) ? 0 : word_length(parser->next);
    if (length == 0)
        return NULL;
    parser->next += length;
    return arena_adopt(&parser->syntax->types.memory,
                       string_copy_part(parser->next - length, length));
}

struct syntax_node *parser_dollar_name(struct c_parser *parser)
{
    const char *name = parser->next + 1;
    size_t length = *name == '$' ? 1 + strspn(name + 1, "0123456789") : word_length(name);
    parser->next = name + length;
    struct syntax_node *node = parser_node(parser, NODE_REGISTER, NULL, NULL);
    node->text = arena_adopt(&parser->syntax->types.memory, string_copy_part(name, length));
    return node;
}

struct syntax_node *parser_integer(struct c_parser *parser, enum type_builtin type, __int128 number)
{
    struct syntax_node *node = parser_node(parser, NODE_INTEGER, NULL, NULL);
    node->type = type_builtin(&parser->syntax->types, type);
    node->integer = number;
    return node;
}

static struct syntax_node *read_real(struct c_parser *parser)
{
    struct syntax_node *node = parser_node(parser, NODE_REAL, NULL, NULL);
    char *end;
    node->real = strtold(parser->next, &end);
    int suffix = tolower((unsigned char)*end);
    if (suffix == 'd' && end[1] && strchr("fdlFDL", end[1]) && !strchr("xX", parser->next[1])) {
        unsigned size = strchr("fF", end[1]) ? 4 : strchr("dD", end[1]) ? 8 : 16;
        node->kind = NODE_INTEGER; /* which holds the bits of any scalar */
        node->type = parser_decimal_type(parser, size);
        decimal_store(&node->integer, size, decimal_parse(parser->next, size));
        parser->next = end + strlen("df");
        return node;
    }
    enum type_builtin type = suffix == 'f'   ? BUILTIN_FLOAT
                             : suffix == 'l' ? BUILTIN_LONG_DOUBLE
                                             : BUILTIN_DOUBLE;
    if (type != BUILTIN_LONG_DOUBLE)
        node->real =
            type == BUILTIN_FLOAT ? strtof(parser->next, NULL) : strtod(parser->next, NULL);
    node->type = type_builtin(&parser->syntax->types, type);
    parser->next = end + (type != BUILTIN_DOUBLE);
    return node;
}

/* As in C, the type is the first that holds the number and that the suffix and base allow. */
static struct syntax_node *read_integer(struct c_parser *parser, uint64_t number,
                                        const char *suffix, bool is_decimal)
{
    size_t length = strspn(suffix, "uUlL");
    bool is_unsigned = strcspn(suffix, "uU") < length, is_long = strcspn(suffix, "lL") < length;
    is_long |= number > (is_decimal && !is_unsigned ? INT32_MAX : UINT32_MAX);
    is_unsigned |= number > (is_long ? INT64_MAX : INT32_MAX);
    parser->next = suffix + length;
    struct syntax_node *node =
        parser_integer(parser, (is_long ? BUILTIN_LONG : BUILTIN_INT) + is_unsigned, number);
    if (length >= 2 && (memmem(suffix, length, "ll", 2) || memmem(suffix, length, "LL", 2)))
        node->type = type_builtin(&parser->syntax->types, BUILTIN_LONG_LONG + is_unsigned);
    return node;
}

static struct error *evaluate_imaginary(const struct evaluation *evaluation,
                                        const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    struct number_complex number = {0};
    TRY(evaluate_node(evaluation, node->operands[0], result));
    TRY(value_quad(result, &number.imaginary));
    *result = complex_value(context, complex_type(&context->scratch, result->type), number);
    return NULL;
}

static struct syntax_node *read_number(struct c_parser *parser)
{
    const char *start = parser->next;
    bool is_binary = start[0] == '0' && tolower((unsigned char)start[1]) == 'b' &&
                     isdigit((unsigned char)start[2]);
    char *end, *real_end;
    (void)strtold(start, &real_end);
    errno = 0;
    uint64_t number = is_binary ? strtoull(start + 2, &end, 2) : strtoull(start, &end, 0);
    bool is_too_large = errno == ERANGE;
    bool is_real = real_end > end && !text_starts_with(end, "..") &&
                   strcspn(end, ".eEpP") < (size_t)(real_end - end);
    struct syntax_node *node =
        is_real ? read_real(parser) : read_integer(parser, number, end, *start != '0');
    if (*parser->next == 'i' || *parser->next == 'j') {
        parser->next++;
        node = parser_node(parser, NODE_OWN, node, NULL);
        node->evaluate = evaluate_imaginary;
    }
    int length = (int)(parser->next - start + word_length(parser->next));
    if (word_length(parser->next))
        parser_refuse(parser, "%.*s is not a number", length, start);
    else if (!is_real && is_too_large)
        parser_refuse(parser, "%.*s does not fit in 64 bits", length, start);
    return node;
}

static uint32_t read_digits(struct c_parser *parser, int base, size_t most)
{
    char text[9] = {0};
    size_t length =
        MIN(strspn(parser->next, base == 8 ? "01234567" : "0123456789abcdefABCDEF"), most);
    memcpy(text, parser->next, length);
    parser->next += length;
    return (uint32_t)strtoul(text, NULL, base);
}

static void append_unit(struct buffer *text, uint32_t unit, size_t width)
{
    buffer_append(text, &unit, width);
}

/* Appends a character in UTF-8, UTF-16 or UTF-32. */
static void append_code(struct c_parser *parser, struct buffer *text, uint32_t code, size_t width)
{
    AUTO_BUFFER struct buffer narrow = {0};
    if (!text_append_character(width == 1 ? text : &narrow, (wchar_t)code))
        parser_refuse(parser, "Unicode has no character 0x%x", code);
    if (width == 2 && code > UINT16_MAX) {
        append_unit(text, 0xd800 + ((code - 0x10000) >> 10), width);
        code = 0xdc00 + (code & 0x3ff);
    }
    if (width > 1)
        append_unit(text, code, width);
}

/* Reads what follows a backslash. */
static void read_escape(struct c_parser *parser, struct buffer *text, size_t width)
{
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    bool is_octal = *parser->next >= '0' && *parser->next <= '7';
    char letter = is_octal ? '0' : *parser->next++;
    const char *known = strchr(letters, letter);
    if (is_octal || letter == 'x')
        append_unit(text, read_digits(parser, is_octal ? 8 : 16, is_octal ? 3 : 2 * width), width);
    else if ((letter == 'u' || letter == 'U') && isxdigit((unsigned char)*parser->next))
        append_code(parser, text, read_digits(parser, 16, letter == 'u' ? 4 : 8), width);
    else
        append_unit(text, (unsigned char)(known ? meanings[known - letters] : letter), width);
}

/* The text of an expression is UTF-8. */
static void read_character(struct c_parser *parser, struct buffer *text, size_t width)
{
    uint32_t code = (unsigned char)*parser->next++;
    if (code == '\\' && *parser->next) {
        read_escape(parser, text, width);
    } else if (width == 1 || code < 0xc0) {
        append_unit(text, code, width);
    } else {
        code &= code < 0xe0 ? 0x1f : code < 0xf0 ? 0x0f : 0x07;
        while ((*parser->next & 0xc0) == 0x80)
            code = code << 6 | (*parser->next++ & 0x3f);
        append_code(parser, text, code, width);
    }
}

static struct error *evaluate_wide_string(const struct evaluation *evaluation,
                                          const struct syntax_node *node, struct value *result)
{
    *result = value_of_bytes(evaluation->context, node->type, node->data, type_size(node->type));
    result->is_literal = true;
    return NULL;
}

static struct syntax_node *read_quoted(struct c_parser *parser, struct type *character)
{
    AUTO_BUFFER struct buffer text = {0};
    struct type_pool *types = &parser->syntax->types;
    size_t width = character->size;
    char quote = *parser->next;
    do {
        for (parser->next++; *parser->next && *parser->next != quote;)
            read_character(parser, &text, width);
        if (*parser->next)
            parser->next++;
        else
            parser_refuse(parser, "syntax error: the closing %c is missing", quote);
    } while (quote == '"' && parser_peek(parser) == quote);
    if (quote == '\'' && text.size != width)
        parser_refuse(parser, "single quotes hold one character; put a string in double quotes");
    struct syntax_node *node = parser_node(parser, NODE_STRING, NULL, NULL);
    node->length = text.size;
    append_unit(&text, 0, width);
    if (quote == '\'') {
        memcpy(&node->integer, text.bytes, width);
        node->kind = NODE_INTEGER;
        node->integer = number_extend(node->integer, width * 8, character->is_signed);
        node->type = character;
    } else if (width > 1) {
        node->kind = NODE_OWN;
        node->evaluate = evaluate_wide_string;
        node->type = type_array_of(types, character, text.size / width);
        node->data = arena_adopt(&types->memory, buffer_take(&text));
    } else {
        node->text = arena_adopt(&types->memory, buffer_take(&text));
    }
    return node;
}

/* Takes what stands before a quote, and gives the type of the characters; NULL with no quote. */
static struct type *read_encoding(struct c_parser *parser)
{
    static const struct {
        const char *prefix, *name;
        unsigned size;
    } encodings[] = {{"", NULL, 1},
                     {"u8", NULL, 1},
                     {"L", "wchar_t", sizeof(wchar_t)},
                     {"u", "char16_t", 2},
                     {"U", "char32_t", 4}};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        size_t length = strlen(encodings[i].prefix);
        if (!text_starts_with(parser->next, encodings[i].prefix) ||
            (parser->next[length] != '"' && parser->next[length] != '\''))
            continue;
        parser->next += length;
        return encodings[i].name
                   ? parser_character_type(parser, encodings[i].name, encodings[i].size)
                   : type_builtin(&parser->syntax->types, BUILTIN_CHAR);
    }
    return NULL;
}

struct syntax_node *parser_literal(struct c_parser *parser)
{
    char first = parser_peek(parser);
    struct type *character = read_encoding(parser);
    if (character)
        return read_quoted(parser, character);
    if (isdigit((unsigned char)parser->next[first == '.']))
        return read_number(parser);
    if (parser_accept(parser, "true"))
        return parser_integer(parser, BUILTIN_BOOL, 1);
    if (parser_accept(parser, "false"))
        return parser_integer(parser, BUILTIN_BOOL, 0);
    bool is_nullptr = parser_accept(parser, "nullptr");
    if (!is_nullptr && !parser_accept(parser, "NULL"))
        return NULL;
    struct syntax_node *null = parser_integer(parser, BUILTIN_VOID, 0);
    null->type = type_pointer_to(null->type);
    if (is_nullptr) {
        null->type = type_create(null->type->pool, null->type);
        null->type->name = "decltype(nullptr)";
    }
    return null;
}
