/* The grammar of expressions, by recursive descent. */
#include "debugger/languages/c_parser.h"
#include "debugger/languages/c.h"
#include "debugger/library/std_calls.h"
#include "debugger/values/complex.h"
#include "debugger/values/evaluate.h"

#include <ctype.h>

static const struct binary {
    const char *token;
    int precedence;
    enum node_kind kind;
    enum operator_kind operation;
    const char *update; /* the assignment that applies it */
} binaries[] = {
    {"||", 1, NODE_OR, 0, NULL},
    {"&&", 2, NODE_AND, 0, NULL},
    {"|", 3, NODE_BINARY, OPERATOR_OR, "|="},
    {"^", 4, NODE_BINARY, OPERATOR_XOR, "^="},
    {"&", 5, NODE_BINARY, OPERATOR_AND, "&="},
    {"==", 6, NODE_BINARY, OPERATOR_EQUAL, NULL},
    {"!=", 6, NODE_BINARY, OPERATOR_UNEQUAL, NULL},
    {"<", 7, NODE_BINARY, OPERATOR_LESS, NULL},
    {"<=", 7, NODE_BINARY, OPERATOR_AT_MOST, NULL},
    {">", 7, NODE_BINARY, OPERATOR_GREATER, NULL},
    {">=", 7, NODE_BINARY, OPERATOR_AT_LEAST, NULL},
    {"<<", 8, NODE_BINARY, OPERATOR_SHIFT_LEFT, "<<="},
    {">>", 8, NODE_BINARY, OPERATOR_SHIFT_RIGHT, ">>="},
    {"@", 9, NODE_REPEAT, 0, NULL},
    {"+", 10, NODE_BINARY, OPERATOR_ADD, "+="},
    {"-", 10, NODE_BINARY, OPERATOR_SUBTRACT, "-="},
    {"*", 11, NODE_BINARY, OPERATOR_MULTIPLY, "*="},
    {"/", 11, NODE_BINARY, OPERATOR_DIVIDE, "/="},
    {"%", 11, NODE_BINARY, OPERATOR_REMAINDER, "%="},
};

static const struct {
    const char *token;
    enum node_kind kind;
    enum operator_kind operation;
} prefixes[] = {
    {"-", NODE_UNARY, OPERATOR_SUBTRACT},
    {"+", NODE_UNARY, OPERATOR_ADD},
    {"~", NODE_UNARY, OPERATOR_COMPLEMENT},
    {"!", NODE_UNARY, OPERATOR_NOT},
    {"*", NODE_DEREFERENCE, 0},
    {"&", NODE_ADDRESS, 0},
    {"++", NODE_UPDATE, OPERATOR_ADD},
    {"--", NODE_UPDATE, OPERATOR_SUBTRACT},
};

static struct syntax_node *parse_expression(struct c_parser *parser);
static struct syntax_node *parse_assignment(struct c_parser *parser);
static struct syntax_node *parse_unary(struct c_parser *parser);

static struct syntax_node *operator_node(struct c_parser *parser, enum node_kind kind,
                                         enum operator_kind operation, struct syntax_node *first,
                                         struct syntax_node *second)
{
    struct syntax_node *node = parser_node(parser, kind, first, second);
    node->operation = operation;
    return node;
}

static struct syntax_node *typed(struct c_parser *parser, enum node_kind kind, struct type *type,
                                 struct syntax_node *operand)
{
    struct syntax_node *node = parser_node(parser, kind, operand, NULL);
    node->type = type;
    return node;
}

static struct syntax_node *one(struct c_parser *parser)
{
    return parser_integer(parser, BUILTIN_INT, 1);
}

static struct syntax_node *named(struct c_parser *parser, enum node_kind kind,
                                 struct syntax_node *operand, const char *what)
{
    struct syntax_node *node = parser_node(parser, kind, operand, NULL);
    node->text = parser_qualified_name(parser, false);
    if (!node->text)
        parser_fail_expecting(parser, what);
    return node;
}

/* A pointer that passes through `void *` is not moved to a base or derived class. */
static struct syntax_node *parse_named_cast(struct c_parser *parser, bool reinterprets)
{
    parser_expect(parser, "<");
    struct type *type = parser_type(parser);
    if (!type)
        parser_fail_expecting(parser, "a type");
    parser_expect(parser, ">");
    parser_expect(parser, "(");
    struct syntax_node *operand = parse_expression(parser);
    parser_expect(parser, ")");
    if (reinterprets && type && type_bare(type)->kind == TYPE_REFERENCE)
        parser_refuse(
            parser, "reinterpret_cast makes no reference here; cast the address, and follow that");
    if (reinterprets)
        operand =
            typed(parser, NODE_CAST,
                  type_pointer_to(type_builtin(&parser->syntax->types, BUILTIN_VOID)), operand);
    return typed(parser, NODE_CAST, type, operand);
}

/* Reads `std::get<1>(tuple)`, `std::nullopt` or one of their like, or nothing. */
static struct syntax_node *parse_library_call(struct c_parser *parser)
{
    const char *start = parser->next, *written = parser_qualified_name(parser, false);
    struct type *constant = written ? std_constant_type(&parser->syntax->types, written) : NULL;
    if (constant) {
        struct syntax_node *ones = typed(parser, NODE_INTEGER, constant, NULL);
        ones->integer = UINT64_MAX;
        return ones;
    }
    const char *name = written && parser_peek(parser) == '<' ? std_call_name(written) : NULL;
    const char *arguments = parser->next;
    parser->next = start;
    bool is_programs = name && strcmp(name, written) != 0 && parser_name(parser, false);
    parser->next = name && !is_programs ? arguments + 1 : start;
    if (parser->next == start)
        return NULL;
    struct syntax_node *node = parser_node(parser, NODE_OWN, NULL, NULL);
    node->evaluate = std_call_evaluate;
    node->text = name;
    node->type = parser_type(parser);
    node->operands[1] = node->type ? NULL : parse_unary(parser);
    parser_expect(parser, ">");
    parser_expect(parser, "(");
    node->operands[0] = parse_assignment(parser);
    parser_expect(parser, ")");
    return node;
}

static struct syntax_node *parse_primary(struct c_parser *parser)
{
    struct syntax_node *node = parser_literal(parser);
    if (node) {
        parser->syntax->may_call |= node->kind == NODE_STRING; /* malloc, to assign it */
        return node;
    }
    if (parser_accept(parser, "(")) {
        node = parse_expression(parser);
        parser_expect(parser, ")");
        return node;
    }
    if (parser_peek(parser) == '$')
        return parser_dollar_name(parser);
    if (parser_accept(parser, "static_cast") || parser_accept(parser, "const_cast"))
        return parse_named_cast(parser, false);
    if (parser_accept(parser, "reinterpret_cast"))
        return parse_named_cast(parser, true);
    node = parse_library_call(parser);
    if (node)
        return node;
    node = parser_name(parser, true);
    if (!node)
        parser_fail_expecting(parser, "a value");
    else if (node->binding->kind == BINDING_LOCAL || node->binding->kind == BINDING_MEMBER)
        parser->syntax->uses_frame = true;
    return node;
}

static struct syntax_node *parse_call(struct c_parser *parser, struct syntax_node *function)
{
    struct syntax_node *call = parser_node(parser, NODE_CALL, function, NULL);
    parser->syntax->may_call = true;
    if (parser_accept(parser, ")"))
        return call;
    struct syntax_node **last = &call->operands[1];
    do
        *last = parse_assignment(parser);
    while (*last && (last = &(*last)->next) && parser_accept(parser, ","));
    parser_expect(parser, ")");
    return call;
}

/* Either end of a slice may be left out. */
static struct syntax_node *parse_subscript(struct c_parser *parser, struct syntax_node *array)
{
    struct syntax_node *node = parser_node(parser, NODE_SLICE, array, NULL);
    if (!parser_accept(parser, "..")) {
        node->operands[1] = parse_assignment(parser);
        node->kind = parser_accept(parser, "..") ? NODE_SLICE : NODE_INDEX;
    }
    if (node->kind == NODE_SLICE && parser_peek(parser) != ']')
        node->operands[2] = parse_assignment(parser);
    parser_expect(parser, "]");
    return node;
}

static struct syntax_node *parse_member(struct c_parser *parser, struct syntax_node *object,
                                        bool through_pointer)
{
    struct syntax_node *node = named(parser, NODE_MEMBER, object, "the name of a member");
    node->through_pointer = through_pointer;
    return node;
}

static struct syntax_node *parse_postfix(struct c_parser *parser)
{
    for (struct syntax_node *node = parse_primary(parser);;) {
        if (parser_accept(parser, "."))
            node = parse_member(parser, node, false);
        else if (parser_accept(parser, "->"))
            node = parse_member(parser, node, true);
        else if (parser_accept(parser, "["))
            node = parse_subscript(parser, node);
        else if (parser_accept(parser, "("))
            node = parse_call(parser, node);
        else if (parser_accept(parser, "++"))
            node = operator_node(parser, NODE_POST_UPDATE, OPERATOR_ADD, node, one(parser));
        else if (parser_accept(parser, "--"))
            node = operator_node(parser, NODE_POST_UPDATE, OPERATOR_SUBTRACT, node, one(parser));
        else
            return node;
    }
}

static bool is_at_operand(struct c_parser *parser)
{
    unsigned char next = parser_peek(parser);
    return isalnum(next) || (next && strchr("_$(\"'`~", next)) ||
           (next && strchr("*&-", next) && !strchr("&>=", parser->next[1]));
}

/* Reads `(type)`, or nothing. With no scope any name might be a type, so what follows decides. */
static struct type *parse_type_in_parentheses(struct c_parser *parser, bool needs_operand)
{
    struct c_parser before = *parser;
    struct type *type = parser_accept(parser, "(") ? parser_type(parser) : NULL;
    if (type && parser->scope) {
        parser_expect(parser, ")");
        return type;
    }
    if (type && parser_accept(parser, ")") && (!needs_operand || is_at_operand(parser)))
        return type;
    if (!parser->scope && !before.error) {
        error_destroy(parser->error);
        parser->error = NULL;
    }
    parser->next = before.next;
    parser->node_count = before.node_count;
    return NULL;
}

static struct error *evaluate_complex_part(const struct evaluation *evaluation,
                                           const struct syntax_node *node, struct value *result)
{
    return evaluate_node(evaluation, node->operands[0], result)
               ?: complex_part(result, node->integer != 0);
}

static struct syntax_node *parse_prefixed(struct c_parser *parser)
{
    bool is_imaginary = parser_accept(parser, "__imag__") || parser_accept(parser, "__imag");
    if (is_imaginary || parser_accept(parser, "__real__") || parser_accept(parser, "__real")) {
        struct syntax_node *part = parser_node(parser, NODE_OWN, parse_unary(parser), NULL);
        part->evaluate = evaluate_complex_part;
        part->integer = is_imaginary;
        return part;
    }
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!parser_accept(parser, prefixes[i].token))
            continue;
        struct syntax_node *operand = parse_unary(parser);
        return operator_node(parser, prefixes[i].kind, prefixes[i].operation, operand,
                             prefixes[i].kind == NODE_UPDATE ? one(parser) : NULL);
    }
    bool is_sizeof = parser_accept(parser, "sizeof");
    struct type *type = parse_type_in_parentheses(parser, !is_sizeof);
    if (is_sizeof)
        return parser_node(parser, NODE_SIZEOF,
                           type ? typed(parser, NODE_TYPE, type, NULL) : parse_unary(parser), NULL);
    return type ? typed(parser, NODE_CAST, type, parse_unary(parser)) : parse_postfix(parser);
}

static struct syntax_node *parse_nested(struct c_parser *parser,
                                        struct syntax_node *(*parse)(struct c_parser *))
{
    struct syntax_node *node = parser_descend(parser) ? parse(parser) : NULL;
    parser->depth--;
    return node;
}

static struct syntax_node *parse_unary(struct c_parser *parser)
{
    return parse_nested(parser, parse_prefixed);
}

static struct syntax_node *parse_binary(struct c_parser *parser, int lowest)
{
    struct syntax_node *left = parse_unary(parser);
    for (size_t i = COUNT_OF(binaries); i-- > 0 && binaries[i].precedence >= lowest;) {
        const struct binary *binary = &binaries[i];
        if (!parser_accept(parser, binary->token))
            continue;
        left = operator_node(parser, binary->kind, binary->operation, left,
                             parse_binary(parser, binary->precedence + 1));
        left->text = binary->token;
        i = COUNT_OF(binaries);
    }
    return left;
}

static struct syntax_node *parse_assignment(struct c_parser *parser)
{
    struct syntax_node *left = parse_binary(parser, 0);
    if (parser_accept(parser, "?")) {
        struct syntax_node *node =
            parser_node(parser, NODE_CONDITIONAL, left, parse_nested(parser, parse_expression));
        parser_expect(parser, ":");
        node->operands[2] = parse_nested(parser, parse_assignment);
        return node;
    }
    if (parser_accept(parser, "="))
        return parser_node(parser, NODE_ASSIGN, left, parse_nested(parser, parse_assignment));
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (binaries[i].update && parser_accept(parser, binaries[i].update))
            return operator_node(parser, NODE_UPDATE, binaries[i].operation, left,
                                 parse_nested(parser, parse_assignment));
    return left;
}

static struct syntax_node *parse_expression(struct c_parser *parser)
{
    struct syntax_node *node = parse_assignment(parser);
    while (parser_accept(parser, ","))
        node = parser_node(parser, NODE_COMMA, node, parse_assignment(parser));
    return node;
}

struct error *c_parse(const struct scope *scope, const char *text, struct syntax *result)
{
    if (strlen(text) > PARSER_MAX_LENGTH)
        return error_of_kind(ERROR_USAGE, "the expression has over %d characters; split it",
                             PARSER_MAX_LENGTH);
    struct c_parser parser = {.scope = scope, .syntax = result, .next = text};
    struct type *type = scope ? parser_type(&parser) : NULL;
    result->root = type ? typed(&parser, NODE_TYPE, type, NULL) : parse_expression(&parser);
    if (parser_peek(&parser))
        parser_fail_expecting(&parser, type ? "nothing after the type" : "an operator");
    return parser.error;
}
