/* The forms of a name that only C++ has: template arguments, operators and signatures. */
#include "debugger/languages/c_parser.h"

#include "common/buffer.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/implicit_conversion.h"
#include "debugger/values/overload.h"
#include "debugger/values/type_identity.h"

#include <ctype.h>

bool parser_accept_keyword(struct c_parser *parser, const char *word)
{
    const char *start = parser->next;
    if (!parser_accept(parser, word))
        return false;
    /* In C it can be the name of a variable or a function. */
    bool is_keyword =
        parser->scope ? parser->is_cplusplus || !lookup_name(parser->scope, &parser->syntax->types,
                                                             word, &(struct binding){0})
                      : parser_peek(parser) == '(' || *parser->next == '<' ||
                            isalnum((unsigned char)*parser->next);
    parser->next = is_keyword ? parser->next : start;
    return is_keyword;
}

size_t parser_template_length(const char *text)
{
    size_t start = strspn(text, " ");
    int depth = 0, parentheses = 0;
    if (text_starts_with(text + start, "<<"))
        return 0;
    for (size_t i = start; text[start] == '<' && text[i] && !strchr("|=?!\".", text[i]); i++) {
        if (text_starts_with(text + i, "->") ||
            (text_starts_with(text + i, "&&") &&
             !strchr(",>)", text[i + 2 + strspn(text + i + 2, " ")])))
            break;
        depth += (text[i] == '<') - (text[i] == '>');
        parentheses += (text[i] == '(') - (text[i] == ')');
        if (depth == 0 || parentheses < 0)
            return parentheses == 0 ? i + 1 : 0;
    }
    return 0;
}

static bool read_operator(struct c_parser *parser, struct buffer *name)
{
    static const char *const signs[] = {
        "()", "[]", "->*", "<=>", "<<=", ">>=", "->", "<<", ">>", "<=", ">=", "==", "!=",
        "&&", "||", "++",  "--",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "+",
        "-",  "*",  "/",   "%",   "&",   "|",   "^",  "~",  "!",  "=",  "<",  ">",  ","};
    parser_peek(parser);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (text_starts_with(parser->next, signs[i])) {
            parser->next += strlen(signs[i]);
            buffer_format(name, "operator%s", signs[i]);
            return true;
        }
    }
    const char *start = parser->next;
    if (parser_accept(parser, "new") || parser_accept(parser, "delete")) {
        if (parser_accept(parser, "["))
            parser_expect(parser, "]");
    } else if (!parser_conversion_type(parser)) {
        return false;
    }
    if (!parser->error) {
        AUTO_FREE char *words = string_copy_part(start, parser->next - start);
        buffer_format(name, "operator %s", text_trim(words));
    }
    return true;
}

/* The parameters in `function(int) const::name`. */
static size_t qualifying_signature_length(const char *text)
{
    size_t length = *text == '(' ? 1 + text_unnested_length(text + 1, ")") : 0;
    if (length == 0 || text[length++] != ')')
        return 0;
    for (size_t more = 1; more > 0; length += more)
        more = text_starts_with(text + length, "const")      ? strlen("const")
               : text_starts_with(text + length, "volatile") ? strlen("volatile")
                                                             : strspn(text + length, " &");
    return text_starts_with(text + length, "::") ? length : 0;
}

static bool read_component(struct c_parser *parser, struct buffer *name, bool is_member)
{
    bool may_be_special = is_member || name->size > 0;
    const char *start = parser->next;
    if ((parser->is_cplusplus || name->size > 0) && parser_accept(parser, "operator")) {
        if (read_operator(parser, name))
            return true;
        parser->next = start;
    }
    if (may_be_special && parser->is_cplusplus)
        parser_accept(parser, "template");
    bool is_destructor = may_be_special && parser_accept(parser, "~");
    const char *word = parser_identifier(parser);
    if (word)
        buffer_format(name, "%s%s", is_destructor ? "~" : "", word);
    return word != NULL;
}

/* With nothing to look a name up in, what follows `<...>` tells a template from a comparison. */
static bool is_followed_as_template(const char *text)
{
    text += strspn(text, " ");
    return *text == '(' || text_starts_with(text, "::");
}

static const char *read_name(struct c_parser *parser, unsigned template_count, bool is_member)
{
    AUTO_BUFFER struct buffer name = {0};
    const char *start = parser->next;
    if (parser_accept(parser, "::"))
        buffer_append_string(&name, "::");
    while (read_component(parser, &name, is_member)) {
        size_t length = template_count ? parser_template_length(parser->next) : 0;
        if (is_member && !is_followed_as_template(parser->next + length))
            length = 0;
        template_count -= length > 0;
        length += qualifying_signature_length(parser->next + length);
        size_t spaces = length ? strspn(parser->next, " ") : 0;
        buffer_append(&name, parser->next + spaces, length - spaces);
        parser->next += length;
        const char *end = parser->next;
        if (!parser_accept(parser, "::") || parser_peek(parser) == '*') {
            parser->next = end;
            return arena_adopt(&parser->syntax->types.memory, buffer_take(&name));
        }
        buffer_append_string(&name, "::");
    }
    parser->next = start;
    return NULL;
}

const char *parser_qualified_name(struct c_parser *parser, unsigned template_count)
{
    return read_name(parser, template_count, false);
}

const char *parser_member_name(struct c_parser *parser)
{
    bool is_quoted = parser_accept(parser, "'");
    const char *name = read_name(parser, PARSER_ALL_TEMPLATES, true);
    if (is_quoted)
        parser_expect(parser, "'");
    return name;
}

static bool fits(struct viewpoint *view, const struct binding *function,
                 const struct signature *wanted, bool is_exact)
{
    const struct signature *own = type_signature(conversion_function_type(view, function));
    return type_same_parameters(own, wanted) &&
           (is_exact ? own->qualifiers == wanted->qualifiers
                     : !(wanted->qualifiers & ~own->qualifiers));
}

/* Keeps the overloads that have the signature. `const` may be left out if that leaves no doubt. */
static const struct binding *narrow(struct viewpoint *view, const struct binding *functions,
                                    const struct signature *wanted)
{
    const struct binding *kept = NULL;
    for (int is_exact = 1; is_exact >= 0 && !kept; is_exact--) {
        for (const struct binding *one = functions; one; one = one->next) {
            struct binding copy = *one;
            copy.next = kept;
            if (fits(view, one, wanted, is_exact))
                kept = viewpoint_keep(view, &copy);
        }
    }
    return kept;
}

void parser_signature(struct c_parser *parser, struct syntax_node *name, bool is_certain)
{
    const struct binding *functions = name->binding->member ?: name->binding;
    struct c_parser before = *parser;
    if (functions->kind != BINDING_FUNCTION || !functions->symbols || parser_peek(parser) != '(')
        return;
    bool is_empty = parser->next[1 + strspn(parser->next + 1, " ")] == ')';
    const struct signature *wanted = parser_parameters(parser);
    if (!wanted || (is_empty && !wanted->qualifiers && !is_certain)) {
        parser_rewind(parser, &before);
        return;
    }
    struct viewpoint *view = viewpoint_home(&parser->syntax->types);
    const struct binding *kept = narrow(view, functions, wanted);
    if (kept)
        *name->binding = *kept;
    else
        parser_fail(parser, error_prefix(overload_needs_signature(view, name->text, functions),
                                         "no function has that signature"));
}
