/* Fortran's words and literals. */
#include "debugger/languages/fortran_parser.h"

#include "common/buffer.h"
#include "common/symbols/die.h"

#include <ctype.h>
#include <strings.h>

bool fortran_accept(struct fortran_parser *parser, const char *token)
{
    parser_peek(&parser->base);
    if (strncasecmp(parser->base.next, token, strlen(token)) != 0)
        return false;
    parser->base.next += strlen(token);
    return true;
}

void fortran_expect(struct fortran_parser *parser, const char *token)
{
    AUTO_FREE char *quoted = string_format("`%s`", token);
    if (!fortran_accept(parser, token))
        parser_fail_expecting(&parser->base, quoted);
}

size_t fortran_dotted_length(const char *text)
{
    static const char *const words[] = {".eq.",   ".ne.",  ".lt.",   ".le.",   ".gt.",
                                        ".ge.",   ".and.", ".or.",   ".not.",  ".eqv.",
                                        ".neqv.", ".xor.", ".true.", ".false."};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strncasecmp(text, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return 0;
}

struct syntax_node *fortran_node(struct fortran_parser *parser, syntax_evaluator *evaluate,
                                 struct syntax_node *first, struct syntax_node *second)
{
    struct syntax_node *node = parser_node(&parser->base, NODE_OWN, first, second);
    node->evaluate = evaluate;
    return node;
}

static char *keep(struct fortran_parser *parser, char *text)
{
    return arena_adopt(&parser->base.syntax->types.memory, text);
}

static struct error *evaluate_literal(const struct evaluation *evaluation,
                                      const struct syntax_node *node, struct value *result)
{
    *result = fortran_value(evaluation->context, node->data);
    return NULL;
}

static struct syntax_node *literal_node(struct fortran_parser *parser, struct fortran_scalar scalar)
{
    struct syntax_node *node = fortran_node(parser, evaluate_literal, NULL, NULL);
    if (!fortran_kind_exists(scalar.kind))
        parser_refuse(&parser->base, "there is no %s of kind %d",
                      fortran_category_name(scalar.kind.category), scalar.kind.number);
    node->data = arena_copy(&parser->base.syntax->types.memory, &scalar, sizeof scalar);
    return node;
}

/* The debug information leaves out the constants of the intrinsic modules. */
static int standard_kind(const char *name)
{
    static const struct {
        const char *name;
        int kind;
    } kinds[] = {{"int8", 1},   {"int16", 2},    {"int32", 4}, {"int64", 8},   {"real32", 4},
                 {"real64", 8}, {"real128", 16}, {"c_int", 4}, {"c_float", 4}, {"c_double", 8}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(name, kinds[i].name) == 0)
            return kinds[i].kind;
    return 0;
}

static int named_kind(struct fortran_parser *parser, const char *name)
{
    struct binding binding;
    bool found = false;
    if (!parser->base.scope)
        return FORTRAN_DEFAULT_KIND;
    parser_fail(&parser->base,
                fortran_find(parser->base.scope, name, FORTRAN_ANYWHERE, &found, &binding));
    uint64_t kind =
        found ? die_constant(&binding.die, DW_AT_const_value, 0) : (uint64_t)standard_kind(name);
    if (kind == 0 || kind > INT8_MAX)
        parser_refuse(&parser->base, "no constant %s gives a kind here; write its number", name);
    return parser->base.error ? FORTRAN_DEFAULT_KIND : (int)kind;
}

/* Reads `_8` or `_name`; 0 if there is neither. */
static int read_kind(struct fortran_parser *parser)
{
    char *end;
    if (*parser->base.next != '_')
        return 0;
    parser->uses_fortran = true;
    if (isalpha((unsigned char)*++parser->base.next))
        return named_kind(parser, parser_identifier(&parser->base) ?: "");
    long kind =
        isdigit((unsigned char)*parser->base.next) ? strtol(parser->base.next, &end, 10) : 0;
    if (kind < 1 || kind > INT8_MAX) {
        parser_refuse(&parser->base, "a kind such as 4 or 8 must follow the _");
        return 0;
    }
    parser->base.next = end;
    return (int)kind;
}

/* A number that the default kind cannot hold gets the first kind that can. */
static struct syntax_node *read_integer(struct fortran_parser *parser, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    unsigned __int128 number = 0, limit = (unsigned __int128)1 << 127;
    for (const char *digit;
         (digit = memchr(digits, tolower((unsigned char)*parser->base.next), base));
         parser->base.next++)
        number = number < limit / base ? number * base + (unsigned)(digit - digits) : limit;
    int kind = read_kind(parser)
                   ?: number <= INT32_MAX ? FORTRAN_DEFAULT_KIND
                  : number <= INT64_MAX   ? FORTRAN_DOUBLE_KIND
                                          : 16;
    struct fortran_scalar scalar = {{FORTRAN_INTEGER, kind}, .integer = (__int128)number};
    if (kind <= 16 && number >= (unsigned __int128)1 << (kind * 8 - 1))
        parser_refuse(&parser->base, "the number does not fit in an integer of kind %d", kind);
    return literal_node(parser, scalar);
}

static struct syntax_node *read_real(struct fortran_parser *parser, size_t length, char letter)
{
    char *text = keep(parser, string_copy_part(parser->base.next, length));
    char *exponent = strpbrk(text, "dDqQ");
    parser->base.next += length;
    parser->uses_fortran |= exponent != NULL;
    if (exponent)
        *exponent = 'e';
    int kind = read_kind(parser) ?: letter == 'd' ? FORTRAN_DOUBLE_KIND : letter == 'q' ? 16 : 0;
    struct fortran_scalar scalar = {.kind = {FORTRAN_REAL, kind ?: FORTRAN_DEFAULT_KIND}};
    scalar.number.real = number_parse(text, fortran_format(scalar.kind));
    struct syntax_node *node = literal_node(parser, scalar);
    node->text = kind ? NULL : text;
    if (!__builtin_isnormal((float)scalar.number.real) && number_parse(text, NUMBER_DOUBLE) != 0)
        fortran_widen_literal(node);
    return node;
}

void fortran_widen_literal(struct syntax_node *node)
{
    if (node && node->evaluate == fortran_evaluate_operator && !node->operands[1])
        node = node->operands[0];
    if (!node || node->evaluate != evaluate_literal || !node->text)
        return;
    struct fortran_scalar *scalar = (struct fortran_scalar *)node->data;
    if (scalar->kind.category == FORTRAN_REAL) {
        scalar->kind.number = FORTRAN_DOUBLE_KIND;
        scalar->number.real = number_parse(node->text, NUMBER_DOUBLE);
    }
}

static size_t digit_count(const char *text)
{
    return strspn(text, "0123456789");
}

static struct syntax_node *read_number(struct fortran_parser *parser)
{
    const char *start = parser->base.next, *end = start + digit_count(start), *whole = end;
    if (strncasecmp(start, "0x", 2) == 0 && isxdigit((unsigned char)start[2])) {
        parser->uses_c = true;
        parser->base.next += 2;
        return read_integer(parser, 16);
    }
    if (*end == '.' && end[1] != '.' && !fortran_dotted_length(end))
        end += 1 + digit_count(end + 1);
    char letter = (char)tolower((unsigned char)*end);
    size_t sign = letter && (end[1] == '+' || end[1] == '-');
    if (letter && strchr("edq", letter) && digit_count(end + 1 + sign))
        end += 1 + sign + digit_count(end + 1 + sign);
    else
        letter = '\0';
    return end == whole ? read_integer(parser, 10)
                        : read_real(parser, (size_t)(end - start), letter);
}

/* A doubled quote stands for itself. The text of kind 4 is read as UTF-8. */
static struct syntax_node *read_string(struct fortran_parser *parser, int kind)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *next = parser->base.next;
    char quote = *next++;
    for (; *next && (*next != quote || next[1] == quote); next += 1 + (*next == quote)) {
        uint32_t code = (unsigned char)*next;
        parser->uses_c |= code == '\\';
        if (kind != 1 && code >= 0xc0) {
            code &= code >= 0xf0 ? 0x07 : code >= 0xe0 ? 0x0f : 0x1f;
            while ((next[1] & 0xc0) == 0x80)
                code = code << 6 | (*++next & 0x3f);
        }
        buffer_append(&text, &code, kind);
    }
    parser->base.next = next + (*next != '\0');
    if (!*next)
        parser_refuse(&parser->base, "syntax error: the closing %c is missing", quote);
    struct fortran_scalar scalar = {{FORTRAN_CHARACTER, kind}, .length = text.size / kind};
    scalar.text = keep(parser, buffer_take(&text));
    struct syntax_node *node = literal_node(parser, scalar);
    node->kind = NODE_STRING;
    node->text = scalar.text;
    node->length = scalar.length;
    return node;
}

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* As in z'ff'. */
static struct syntax_node *read_bits(struct fortran_parser *parser, char letter)
{
    char quote[] = {parser->base.next[1], '\0'};
    parser->base.next += 2;
    struct syntax_node *node = read_integer(parser, letter == 'b' ? 2 : letter == 'o' ? 8 : 16);
    fortran_expect(parser, quote);
    return node;
}

struct syntax_node *fortran_literal(struct fortran_parser *parser)
{
    char first = (char)tolower((unsigned char)parser_peek(&parser->base));
    const char *text = parser->base.next;
    if (is_quote(first))
        return read_string(parser, 1);
    if ((first == '1' || first == '4') && text[1] == '_' && is_quote(text[2])) {
        parser->base.next += 2;
        return read_string(parser, first - '0');
    }
    if (first && strchr("boz", first) && is_quote(text[1]))
        return read_bits(parser, first);
    if (isdigit((unsigned char)text[first == '.']))
        return read_number(parser);
    bool is_true = fortran_accept(parser, ".true.");
    if (!is_true && !fortran_accept(parser, ".false."))
        return NULL;
    struct fortran_scalar scalar = fortran_logical(is_true);
    parser->uses_fortran = true;
    scalar.kind.number = read_kind(parser) ?: scalar.kind.number;
    return literal_node(parser, scalar);
}
