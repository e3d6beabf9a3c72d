/* The grammar is that of protobuf's "Text Format Language Specification". */
#include "collector/trace/text_format.h"

#include "common/format/coding.h"
#include "common/table.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

enum { DEEPEST_NESTING = 64, MOST_SKIPPED = 1000 };

struct text_format_parser {
    const struct text_format_input *input;
    const char *start, *next, *end;
    unsigned depth, skipped_count;
};

static char *describe_place(const struct text_format_parser *parser, const char *at)
{
    size_t line = 1, column = 1;
    for (const char *each = parser->start; each < at; each++) {
        bool ends_line = *each == '\n' || (*each == '\r' && each[1] != '\n');
        line += ends_line;
        column = ends_line ? 1 : column + ((*each & 0xc0) != 0x80);
    }
    return string_format("%s:%zu:%zu", parser->input->name, line, column);
}

/* Causes that cannot be seen in an editor. */
static const char *hint_for(const struct text_format_parser *parser, const char *at)
{
    if (memchr(parser->start, '\0', (size_t)(parser->end - parser->start)))
        return "; this is not UTF-8 text, so save it as that or, if it is binary, leave out --txt";
    if (at < parser->end && !isascii(*at))
        return "; this character is not ASCII, so type a plain space or quote in its place";
    return "";
}

static PRINTF_LIKE(3, 4) struct error *fail(const struct text_format_parser *parser, const char *at,
                                            const char *format, ...)
{
    AUTO_FREE char *message = STRING_FORMAT_ARGUMENTS(format);
    AUTO_FREE char *place = describe_place(parser, at);
    return error_format("%s: %s%s", place, message, hint_for(parser, at));
}

static struct error *note_skipped(struct text_format_parser *parser, const char *at,
                                  const char *kind, const char *name)
{
    if (++parser->skipped_count > MOST_SKIPPED)
        return fail(parser, at,
                    "more than %d fields and values mean nothing here; is this a "
                    "TraceConfig?",
                    MOST_SKIPPED);
    AUTO_FREE char *place = describe_place(parser, at);
    AUTO_FREE char *what = string_format("%s %s", kind, name);
    parser->input->skipped(parser->input->context, place, what);
    return NULL;
}

/* The next character that is neither space nor comment, or EOF. */
static int peek(struct text_format_parser *parser)
{
    for (bool in_comment = false; parser->next < parser->end; parser->next++) {
        unsigned char character = (unsigned char)*parser->next;
        /* Perfetto's documentation also writes comments as in C++. */
        bool opens = character == '#' ||
                     (character == '/' && parser->next + 1 < parser->end && parser->next[1] == '/');
        in_comment = opens || (in_comment && character != '\n' && character != '\r');
        if (!in_comment && !isspace(character))
            return character;
    }
    return EOF;
}

static bool take(struct text_format_parser *parser, char character)
{
    bool found = peek(parser) == character;
    parser->next += found;
    return found;
}

static bool is_word_character(char character)
{
    return character == '_' || (isascii(character) && isalnum(character));
}

/* A name or, with `is_value`, also a number of any kind. Empty if there is neither. */
static char *take_word(struct text_format_parser *parser, bool is_value)
{
    peek(parser);
    const char *start = parser->next, *end = start;
    bool is_number = is_value && end < parser->end && (isdigit((unsigned char)*end) || *end == '.');
    while (
        end < parser->end &&
        (is_word_character(*end) ||
         (is_number && (*end == '.' || ((*end == '-' || *end == '+') && (end[-1] | 0x20) == 'e')))))
        end++;
    parser->next = end;
    return string_copy_part(start, (size_t)(end - start));
}

/* Reads up to `most` digits, and says how many there were. */
static unsigned take_digits(struct text_format_parser *parser, unsigned base, unsigned most,
                            uint32_t *value)
{
    static const char digits[] = "0123456789abcdef";
    unsigned count = 0;
    for (*value = 0; count < most && parser->next < parser->end; count++, parser->next++) {
        const char *digit = memchr(digits, tolower((unsigned char)*parser->next), base);
        if (!digit)
            break;
        *value = *value * base + (uint32_t)(digit - digits);
    }
    return count;
}

static struct error *take_escape(struct text_format_parser *parser, struct buffer *text)
{
    static const char letters[] = "abfnrtv?\\'\"", meanings[] = "\a\b\f\n\r\t\v?\\'\"";
    const char *at = parser->next - 1;
    uint32_t value;
    if (take_digits(parser, 8, 3, &value) > 0) {
        buffer_append_char(text, (char)value);
        return NULL;
    }
    char letter = parser->next < parser->end ? *parser->next++ : '\0';
    const char *simple = letter ? strchr(letters, letter) : NULL;
    unsigned length = letter == 'u' ? 4 : 8;
    if (simple)
        buffer_append_char(text, meanings[simple - letters]);
    else if ((letter == 'x' || letter == 'X') && take_digits(parser, 16, 2, &value) > 0)
        buffer_append_char(text, (char)value);
    else if ((letter != 'u' && letter != 'U') ||
             take_digits(parser, 16, length, &value) != length ||
             !text_append_character(text, (wchar_t)value))
        return fail(parser, at, "this is not an escape; write a backslash as \\\\");
    return NULL;
}

static bool at_string(struct text_format_parser *parser)
{
    return peek(parser) == '"' || peek(parser) == '\'';
}

/* Strings that follow one another are one. */
static struct error *take_strings(struct text_format_parser *parser, struct buffer *text)
{
    while (at_string(parser)) {
        const char *opening = parser->next++;
        for (;;) {
            if (parser->next == parser->end || *parser->next == '\n')
                return fail(parser, opening, "this string has no closing %c", *opening);
            char character = *parser->next++;
            if (character == *opening)
                break;
            if (character == '\\')
                TRY(take_escape(parser, text));
            else
                buffer_append_char(text, character);
        }
    }
    return NULL;
}

static void put_varint(struct buffer *out, uint64_t number)
{
    uint8_t bytes[VARINT_LIMIT];
    buffer_append(out, bytes, (size_t)(coding_put_number(bytes, number) - bytes));
}

static void put_number(struct buffer *out, const ProtobufCFieldDescriptor *field, uint64_t number)
{
    put_varint(out, (uint64_t)field->id << 3 | PROTOBUF_C_WIRE_TYPE_VARINT);
    put_varint(out, number);
}

static void put_bytes(struct buffer *out, const ProtobufCFieldDescriptor *field,
                      const struct buffer *bytes)
{
    put_varint(out, (uint64_t)field->id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    put_varint(out, bytes->size);
    buffer_append(out, buffer_string(bytes), bytes->size);
}

static uint64_t largest_magnitude(ProtobufCType type, bool is_negative)
{
    if (type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_ENUM)
        return (uint64_t)INT32_MAX + is_negative;
    if (type == PROTOBUF_C_TYPE_INT64)
        return (uint64_t)INT64_MAX + is_negative;
    if (type == PROTOBUF_C_TYPE_BOOL)
        return 1;
    return type == PROTOBUF_C_TYPE_UINT32 ? UINT32_MAX : UINT64_MAX;
}

static struct error *convert_name(struct text_format_parser *parser, const char *at,
                                  const ProtobufCFieldDescriptor *field, const char *word,
                                  struct buffer *out)
{
    static const char *const truths[] = {"false", "true", "False", "True", "f", "t"};
    if (field->type == PROTOBUF_C_TYPE_ENUM) {
        const ProtobufCEnumValue *value =
            protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, word);
        if (!value)
            return note_skipped(parser, at, "the value", word);
        put_number(out, field, (uint64_t)value->value);
        return NULL;
    }
    if (field->type != PROTOBUF_C_TYPE_BOOL)
        return fail(parser, at, "%s takes a whole number, not `%s`", field->name, word);
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        if (strcmp(word, truths[i]) == 0) {
            put_number(out, field, i % 2);
            return NULL;
        }
    }
    return fail(parser, at, "%s takes true or false, not `%s`", field->name, word);
}

static struct error *parse_scalar(struct text_format_parser *parser,
                                  const ProtobufCFieldDescriptor *field, struct buffer *out)
{
    const char *at = parser->next;
    bool is_negative = take(parser, '-');
    AUTO_FREE char *word = take_word(parser, true);
    if (!*word)
        return fail(parser, at, "expected a value%s%s", field ? " for " : "",
                    field ? field->name : "");
    if (!field)
        return NULL;
    if (!isdigit((unsigned char)*word) && !is_negative)
        return convert_name(parser, at, field, word, out);
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(word, &end, 0);
    if (*end)
        return fail(parser, at, "%s takes a whole number, not `%s`", field->name, word);
    bool is_signed = largest_magnitude(field->type, true) != largest_magnitude(field->type, false);
    if (errno || magnitude > largest_magnitude(field->type, is_negative) ||
        (is_negative && !is_signed))
        return fail(parser, at, "%s%s is out of range for %s", is_negative ? "-" : "", word,
                    field->name);
    put_number(out, field, is_negative ? -magnitude : magnitude);
    return NULL;
}

static struct error *parse_fields(struct text_format_parser *parser,
                                  const ProtobufCMessageDescriptor *type, const char *opening,
                                  struct buffer *out);

/* Here and below, a null field or type means that the text is checked and passed over. */
static struct error *parse_value(struct text_format_parser *parser,
                                 const ProtobufCFieldDescriptor *field, struct buffer *out)
{
    bool is_message = peek(parser) == '{' || peek(parser) == '<', is_string = at_string(parser);
    const char *at = parser->next;
    if (field && is_message != (field->type == PROTOBUF_C_TYPE_MESSAGE))
        return fail(parser, at,
                    is_message ? "%s takes a value, not a block" : "expected { after %s",
                    field->name);
    if (field && is_string != (field->type == PROTOBUF_C_TYPE_STRING))
        return fail(parser, at, is_string ? "%s takes no quotes" : "%s takes a string in quotes",
                    field->name);
    if (!is_message && !is_string)
        return parse_scalar(parser, field, out);
    AUTO_BUFFER struct buffer content = {0};
    if (is_string) {
        TRY(take_strings(parser, &content));
    } else {
        if (++parser->depth > DEEPEST_NESTING)
            return fail(parser, at, "blocks are nested more than %d deep", DEEPEST_NESTING);
        parser->next++;
        TRY(parse_fields(parser, field ? field->descriptor : NULL, at, &content));
        parser->depth--;
    }
    if (field)
        put_bytes(out, field, &content);
    return NULL;
}

static struct error *parse_list(struct text_format_parser *parser,
                                const ProtobufCFieldDescriptor *field, struct buffer *out)
{
    if (field && field->label != PROTOBUF_C_LABEL_REPEATED)
        return fail(parser, parser->next - 1, "%s takes one value, not a list", field->name);
    if (take(parser, ']'))
        return NULL;
    do
        TRY(parse_value(parser, field, out));
    while (take(parser, ','));
    return take(parser, ']') ? NULL : fail(parser, parser->next, "expected , or ]");
}

static struct error *parse_field(struct text_format_parser *parser,
                                 const ProtobufCMessageDescriptor *type, struct table *seen,
                                 struct buffer *out)
{
    const char *at = parser->next;
    AUTO_FREE char *name = take_word(parser, false);
    if (!*name || isdigit((unsigned char)*name))
        return fail(parser, at, "expected the name of a field");
    const ProtobufCFieldDescriptor *field =
        type ? protobuf_c_message_descriptor_get_field_by_name(type, name) : NULL;
    if (field && (field->flags & PROTOBUF_C_FIELD_FLAG_DEPRECATED))
        field = NULL;
    if (field && field->label != PROTOBUF_C_LABEL_REPEATED && (*table_insert(seen, field->id))++)
        return fail(parser, at, "%s is given twice", name);
    bool has_colon = take(parser, ':');
    bool may_be_message = !field || field->type == PROTOBUF_C_TYPE_MESSAGE;
    int next = peek(parser);
    if (!has_colon && !(may_be_message && (next == '{' || next == '<' || next == '[')))
        return fail(parser, parser->next, "expected %s after %s",
                    field && may_be_message ? "{" : ":", name);
    TRY(take(parser, '[') ? parse_list(parser, field, out) : parse_value(parser, field, out));
    if (type && !field)
        TRY(note_skipped(parser, at, "the field", name));
    if (!take(parser, ','))
        take(parser, ';');
    return NULL;
}

/* `opening` is the block's bracket, or NULL for the whole text. */
static struct error *parse_fields(struct text_format_parser *parser,
                                  const ProtobufCMessageDescriptor *type, const char *opening,
                                  struct buffer *out)
{
    CLEANUP(table_deinit) struct table seen = {0};
    char closing = opening && *opening == '<' ? '>' : '}';
    while (peek(parser) != EOF) {
        if (opening && take(parser, closing))
            return NULL;
        TRY(parse_field(parser, type, &seen, out));
    }
    return opening ? fail(parser, opening, "this %c has no closing %c", *opening, closing) : NULL;
}

struct error *text_format_parse(const struct text_format_input *input,
                                const ProtobufCMessageDescriptor *type, struct buffer *binary)
{
    const char *start = text_skip_byte_order_mark(input->text);
    struct text_format_parser parser = {input, start, start, input->text + input->size, 0, 0};
    return parse_fields(&parser, type, NULL, binary);
}
