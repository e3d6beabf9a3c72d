/* The literals and identifiers of Rust. */
#include "debugger/languages/rust_evaluate.h"

#include "common/text.h"

#include <ctype.h>

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || !isascii(character);
}

const char *rust_parse_identifier(struct c_parser *parser)
{
    if (parser_peek(parser) == 'r' && parser->next[1] == '#' && is_word_character(parser->next[2]))
        parser->next += strlen("r#");
    return parser_identifier(parser);
}

static struct syntax_node *scalar(struct c_parser *parser, const char *type, __int128 number)
{
    struct syntax_node *node = parser_node(parser, NODE_INTEGER, NULL, NULL);
    node->type = rust_primitive(&parser->syntax->types, type);
    node->integer = number;
    return node;
}

static void take_digits(struct c_parser *parser, const char *digits, struct buffer *text)
{
    for (; *parser->next == '_' || (*parser->next && strchr(digits, *parser->next)); parser->next++)
        if (*parser->next != '_')
            buffer_append_char(text, *parser->next);
}

/* A dot starts a fraction unless it starts a range, field or method. */
static bool take_fraction(struct c_parser *parser, struct buffer *text)
{
    size_t whole = text->size;
    const char *at = parser->next;
    if (at[0] == '.' && at[1] != '.' &&
        (!is_word_character(at[1]) || isdigit((unsigned char)at[1]))) {
        buffer_append_char(text, *parser->next++);
        take_digits(parser, "0123456789", text);
    }
    at = parser->next;
    size_t mark = tolower((unsigned char)*at) == 'e' ? 1 + (at[1] == '+' || at[1] == '-') : 0;
    if (mark && isdigit((unsigned char)at[mark + strspn(at + mark, "_")])) {
        buffer_append(text, at, mark);
        parser->next += mark;
        take_digits(parser, "0123456789", text);
    }
    return text->size > whole;
}

static bool add_up(const char *digits, unsigned base, unsigned __int128 *number)
{
    for (*number = 0; *digits; digits++) {
        unsigned digit = strtoul((char[]){*digits, '\0'}, NULL, 16);
        if (digit >= base || __builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit, number))
            return false;
    }
    return true;
}

/* The range is checked here, and not by the parser, since `-128i8` is in it. */
static struct error *evaluate_integer(const struct evaluation *evaluation,
                                      const struct syntax_node *node, struct value *result)
{
    *result = rust_untyped(evaluation->context, node->integer, node->operation != OPERATOR_ADD);
    if (node->type && !rust_fits(node->integer, result->type, node->type))
        return error_format("the literal does not fit in %s", node->type->name);
    if (node->type)
        *result = value_of_integer(evaluation->context, node->type, node->integer);
    return NULL;
}

static struct syntax_node *read_number(struct c_parser *parser)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *start = parser->next;
    unsigned base = *start != '0' ? 10 : start[1] == 'x' ? 16 : start[1] == 'o' ? 8 : 10;
    base = text_starts_with(start, "0b") ? 2 : base;
    parser->next += base == 10 ? 0 : strlen("0x");
    take_digits(parser, base == 16 ? "0123456789abcdefABCDEF" : "0123456789", &text);
    bool is_real = base == 10 && take_fraction(parser, &text);
    const char *suffix = is_word_character(*parser->next) ? parser_identifier(parser) : NULL;
    struct syntax_node *node = scalar(parser, suffix ?: is_real ? RUST_ANY_FLOAT : "", 0);
    unsigned __int128 number = 0;
    int length = (int)(parser->next - start);
    if (text.size == 0 || (suffix && (!node->type || !strchr(is_real      ? "f"
                                                             : base == 10 ? "iuf"
                                                                          : "iu",
                                                             *suffix)))) {
        parser_refuse(parser, "%.*s is not a number", length, start);
    } else if (node->type && node->type->kind == TYPE_FLOAT) {
        node->kind = NODE_REAL;
        node->real = (long double)number_parse(text.bytes, type_number_format(node->type));
    } else if (add_up(text.bytes, base, &number)) {
        node->integer = (__int128)number;
        node->evaluate = evaluate_integer;
    } else {
        parser_refuse(parser, "%.*s is not a number of up to 128 bits", length, start);
    }
    return node;
}

/* Reads what follows a backslash. */
static uint32_t read_escape(struct c_parser *parser, bool is_byte)
{
    static const char letters[] = "nrt0\\'\"", meanings[] = "\n\r\t\0\\'\"";
    const char *at = parser->next, *known = *at ? strchr(letters, *at) : NULL;
    bool is_unicode = !is_byte && text_starts_with(at, "u{");
    size_t count =
        *at == 'x' || is_unicode ? strspn(at + 1 + is_unicode, "0123456789abcdefABCDEF") : 0;
    if (known) {
        parser->next++;
        return meanings[known - letters];
    }
    if (is_unicode && count >= 1 && count <= 6 && at[2 + count] == '}') {
        uint32_t code = strtoul(at + 2, NULL, 16);
        parser->next += count + strlen("u{}");
        if (rust_is_character(code))
            return code;
    } else if (*at == 'x' && count >= 2 && (is_byte || at[1] <= '7')) {
        parser->next += strlen("x00");
        return strtoul((char[]){at[1], at[2], '\0'}, NULL, 16);
    }
    parser_refuse(parser, "syntax error: bad escape at `\\%.10s`", at);
    return 0;
}

static void read_contents(struct c_parser *parser, const char *closer, bool is_raw, bool is_byte,
                          struct buffer *text)
{
    while (*parser->next && !parser->error && !text_starts_with(parser->next, closer)) {
        char next = *parser->next++;
        if (next != '\\' || is_raw)
            buffer_append_char(text, next);
        else if (is_byte)
            buffer_append_char(text, (char)read_escape(parser, true));
        else
            text_append_character(text, (wchar_t)read_escape(parser, false));
    }
    if (text_starts_with(parser->next, closer))
        parser->next += strlen(closer);
    else
        parser_refuse(parser, "syntax error: the closing %s is missing", closer);
}

static struct error *evaluate_text(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    *result = value_of_bytes(evaluation->context, node->type, node->text, node->length);
    return NULL;
}

static struct syntax_node *character_node(struct c_parser *parser, const struct buffer *text,
                                          bool is_byte)
{
    const uint8_t *bytes = (const uint8_t *)buffer_string(text);
    uint32_t code = *bytes;
    if (text->size == 0 ||
        text->size != (is_byte ? 1 : rust_decode_character(bytes, text->size, &code)))
        parser_refuse(parser, "single quotes hold one character; put a string in double quotes");
    return scalar(parser, is_byte ? "u8" : "char", code);
}

static struct syntax_node *read_quoted(struct c_parser *parser)
{
    struct type_pool *types = &parser->syntax->types;
    bool is_byte = *parser->next == 'b', is_raw = parser->next[is_byte] == 'r';
    const char *marks = parser->next + is_byte + is_raw;
    int count = is_raw ? (int)strspn(marks, "#") : 0;
    char quote = marks[count];
    if (quote != '"' && (quote != '\'' || is_raw))
        return NULL;
    AUTO_FREE char *closer = string_format("%c%.*s", quote, count, marks);
    AUTO_BUFFER struct buffer text = {0};
    parser->next = marks + count + 1;
    read_contents(parser, closer, is_raw, is_byte, &text);
    if (quote == '\'')
        return character_node(parser, &text, is_byte);
    struct syntax_node *node = parser_node(parser, NODE_STRING, NULL, NULL);
    node->length = text.size;
    node->type = is_byte ? rust_array_type(types, rust_primitive(types, "u8"), text.size)
                         : rust_text_type(types, "str", text.size);
    node->text = arena_adopt(&types->memory, buffer_take(&text));
    node->evaluate = evaluate_text;
    return node;
}

struct syntax_node *rust_parse_literal(struct c_parser *parser)
{
    if (isdigit((unsigned char)parser_peek(parser)))
        return read_number(parser);
    bool is_true = parser_accept(parser, "true");
    if (is_true || parser_accept(parser, "false"))
        return scalar(parser, "bool", is_true);
    return read_quoted(parser);
}
