/* The grammar of expressions, by recursive descent. */
#include "debugger/languages/c_parser.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/languages/c.h"
#include "debugger/library/std_calls.h"
#include "debugger/values/class_expression.h"
#include "debugger/values/complex.h"
#include "debugger/values/evaluate.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/viewpoint.h"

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

static const char *const alternatives[][2] = {{"&&", "and"},   {"||", "or"},    {"&", "bitand"},
                                              {"|", "bitor"},  {"^", "xor"},    {"!=", "not_eq"},
                                              {"!", "not"},    {"~", "compl"},  {"&=", "and_eq"},
                                              {"|=", "or_eq"}, {"^=", "xor_eq"}};

static struct syntax_node *parse_expression(struct c_parser *parser);
static struct syntax_node *parse_assignment(struct c_parser *parser);
static struct syntax_node *parse_unary(struct c_parser *parser);

/* Takes an operator, or the word that C++ has for it. */
static bool accept_operator(struct c_parser *parser, const char *sign)
{
    for (size_t i = 0; i < COUNT_OF(alternatives) && islower((unsigned char)parser_peek(parser));
         i++)
        if (strcmp(sign, alternatives[i][0]) == 0 &&
            parser_accept_keyword(parser, alternatives[i][1]))
            return true;
    return parser_accept(parser, sign);
}

/* A scope's own names have no types until the expression is evaluated. */
static bool can_bind(const struct c_parser *parser)
{
    return parser->scope && parser->scope->process && !parser->scope->names && !parser->error;
}

/* An assignment to a `$` variable is the debugger's own. */
static struct syntax_node *overloadable(struct c_parser *parser, struct syntax_node *node,
                                        const char *sign)
{
    bool is_assignment = node->kind >= NODE_ASSIGN && node->kind <= NODE_POST_UPDATE;
    if (can_bind(parser) && node->kind != NODE_ADDRESS && node->kind != NODE_REPEAT &&
        !(is_assignment && node->operands[0]->kind == NODE_REGISTER))
        class_bind_operator(&parser->syntax->types, node, sign);
    return node;
}

static struct syntax_node *operator_node(struct c_parser *parser, enum node_kind kind,
                                         enum operator_kind operation, const char *sign,
                                         struct syntax_node *first, struct syntax_node *second)
{
    struct syntax_node *node = parser_node(parser, kind, first, second);
    node->operation = operation;
    node->text = kind == NODE_BINARY ? sign : NULL;
    return overloadable(parser, node, sign);
}

static struct syntax_node *own_node(struct c_parser *parser, syntax_evaluator *evaluate,
                                    struct syntax_node *operand)
{
    struct syntax_node *node = parser_node(parser, NODE_OWN, operand, NULL);
    node->evaluate = evaluate;
    return node;
}

static struct syntax_node *with_truth_type(struct c_parser *parser, struct syntax_node *node)
{
    if (can_bind(parser))
        class_bind_truth_type(&parser->syntax->types, &node);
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

static struct syntax_node *parse_named_cast(struct c_parser *parser, const char *keyword)
{
    parser_expect(parser, "<");
    struct type *type = parser_type(parser);
    if (!type)
        parser_fail_expecting(parser, "a type");
    parser_expect(parser, ">");
    parser_expect(parser, "(");
    struct syntax_node *node = typed(parser, NODE_CAST, type, parse_expression(parser));
    parser_expect(parser, ")");
    node->text = keyword;
    return node;
}

/* Reads up to `closer`, and makes the list that starts at operands[1]. */
static struct syntax_node *parse_arguments(struct c_parser *parser, struct syntax_node *node,
                                           const char *closer)
{
    if (parser_accept(parser, closer))
        return node;
    struct syntax_node **last = &node->operands[1];
    do
        *last = with_truth_type(parser, parse_assignment(parser));
    while (*last && (last = &(*last)->next) && parser_accept(parser, ","));
    parser_expect(parser, closer);
    return node;
}

static bool is_at_construction(struct c_parser *parser)
{
    return parser_peek(parser) == '(' || *parser->next == '{';
}

static struct syntax_node *parse_construction(struct c_parser *parser, struct type *type)
{
    struct syntax_node *node = own_node(parser, class_evaluate_construction, NULL);
    node->type = type;
    return parse_arguments(parser, node, *parser->next++ == '(' ? ")" : "}");
}

struct syntax_node *parser_type_or_expression(struct c_parser *parser)
{
    struct c_parser before = *parser;
    struct type *type = parser_descend(parser) ? parser_type(parser) : NULL;
    if (!type || parser_peek(parser) != ')') {
        parser_rewind(parser, &before);
        parser_descend(parser);
        type = NULL;
    }
    struct syntax_node *node = type ? typed(parser, NODE_TYPE, type, NULL)
                                    : with_truth_type(parser, parse_expression(parser));
    parser->depth--;
    return node;
}

/* What starts with a keyword of C++; NULL if nothing of the kind comes next. */
static struct syntax_node *parse_keyword(struct c_parser *parser)
{
    static const char *const casts[] = {"static_cast", "const_cast", "reinterpret_cast",
                                        "dynamic_cast"};
    for (size_t i = 0; i < COUNT_OF(casts); i++)
        if (parser_accept(parser, casts[i]))
            return parse_named_cast(parser, casts[i]);
    syntax_evaluator *evaluate = NULL;
    if (text_starts_with(parser->next, "std::move(")) {
        parser->next += strlen("std::move");
        evaluate = class_evaluate_move;
    } else if (parser_accept_keyword(parser, "typeid")) {
        evaluate = class_evaluate_typeid;
    } else if (parser_accept_keyword(parser, "alignof") || parser_accept(parser, "_Alignof") ||
               parser_accept(parser, "__alignof__")) {
        evaluate = class_evaluate_alignof;
    } else {
        struct c_parser before = *parser;
        struct type *type = parser_keyword_type(parser);
        if (type && is_at_construction(parser))
            return parse_construction(parser, type);
        if (!parser->error)
            parser_rewind(parser, &before);
        return NULL;
    }
    parser_expect(parser, "(");
    struct syntax_node *node = own_node(parser, evaluate, parser_type_or_expression(parser));
    parser_expect(parser, ")");
    return node;
}

static struct syntax_node *parse_name(struct c_parser *parser)
{
    struct syntax_node *node = parser_name(parser, true);
    if (!node) {
        parser_fail_expecting(parser, "a value");
        return NULL;
    }
    struct binding *binding = node->binding;
    if (!parser->scope)
        return parser_peek(parser) == '{' ? parse_construction(parser, NULL) : node;
    if (binding->kind == BINDING_TYPE && is_at_construction(parser))
        return parse_construction(
            parser, type_from_die(&parser->syntax->types, binding->symbols, &binding->die));
    if (node->evaluate)
        parser_signature(parser, node, false);
    parser->syntax->uses_frame |= binding->kind == BINDING_LOCAL || binding->kind == BINDING_MEMBER;
    return node;
}

/* Reads `std::get<1>(tuple)`, `std::nullopt` or one of their like, or nothing. */
static struct syntax_node *parse_library_name(struct c_parser *parser)
{
    const char *start = parser->next, *written = parser_qualified_name(parser, 0);
    struct type *constant = written ? std_constant_type(&parser->syntax->types, written) : NULL;
    if (constant && (text_starts_with(written, "std::") ||
                     (parser->is_cplusplus && !lookup_name(parser->scope, &parser->syntax->types,
                                                           written, &(struct binding){0})))) {
        struct syntax_node *ones = parser_integer(parser, BUILTIN_INT, UINT64_MAX);
        ones->type = constant;
        return ones;
    }
    const char *name = written && parser_peek(parser) == '<' ? std_call_name(written) : NULL;
    const char *arguments = parser->next;
    parser->next = start;
    bool is_programs = name && strcmp(name, written) != 0 && parser_name(parser, false);
    parser->next = name && !is_programs ? arguments + 1 : start;
    if (parser->next == start)
        return NULL;
    struct syntax_node *node = own_node(parser, std_call_evaluate, NULL);
    node->text = name;
    node->type = parser_type(parser);
    node->operands[1] = node->type ? NULL : parse_unary(parser);
    parser_expect(parser, ">");
    parser_expect(parser, "(");
    node->operands[0] = parse_assignment(parser);
    parser_expect(parser, ")");
    return node;
}

static struct syntax_node *parse_list(struct c_parser *parser, struct type *type)
{
    struct syntax_node *list = own_node(parser, parser_evaluate_list, NULL);
    list->type = type;
    parser_expect(parser, "{");
    for (struct syntax_node **last = &list->operands[1]; parser_peek(parser) != '}';
         last = &(*last)->next) {
        bool is_named = *parser->next == '.' && !isdigit((unsigned char)parser->next[1]);
        parser->next += is_named;
        const char *name = is_named ? parser_identifier(parser) : NULL;
        if (is_named)
            parser_expect(parser, "=");
        *last = parser_node(parser, NODE_OWN, parse_assignment(parser), NULL);
        (*last)->text = name;
        list->length++;
        if (!parser_accept(parser, ","))
            break;
    }
    parser_expect(parser, "}");
    return list;
}

/* A list, or gdb's `{type} address`. */
static struct syntax_node *parse_braces(struct c_parser *parser)
{
    struct c_parser before = *parser;
    parser->next++;
    struct type *type = parser->scope ? parser_type(parser) : NULL;
    if (type && parser_accept(parser, "}"))
        return parser_node(parser, NODE_DEREFERENCE,
                           typed(parser, NODE_CAST, type_pointer_to(type), parse_unary(parser)),
                           NULL);
    parser_rewind(parser, &before);
    return parse_list(parser, NULL);
}

static struct syntax_node *parse_primary(struct c_parser *parser)
{
    if (parser_peek(parser) == '{')
        return parse_braces(parser);
    struct syntax_node *node = parser_is_at_quoted_name(parser) ? NULL : parser_literal(parser);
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
    return parse_keyword(parser) ?: parse_library_name(parser) ?: parse_name(parser);
}

static struct syntax_node *parse_call(struct c_parser *parser, struct syntax_node *function)
{
    parser->syntax->may_call = true;
    return parse_arguments(parser, parser_node(parser, NODE_CALL, function, NULL), ")");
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
    return node->kind == NODE_INDEX ? overloadable(parser, node, "[]") : node;
}

static struct syntax_node *parse_member(struct c_parser *parser, struct syntax_node *object,
                                        bool through_pointer)
{
    struct syntax_node *node = parser_node(parser, NODE_MEMBER, object, NULL);
    node->text = parser_member_name(parser);
    if (!node->text)
        parser_fail_expecting(parser, "the name of a member");
    node->through_pointer = through_pointer;
    return node;
}

static struct syntax_node *parse_postfix(struct c_parser *parser, struct syntax_node *node)
{
    for (;;) {
        if (parser_accept(parser, "."))
            node = parse_member(parser, node, false);
        else if (parser_accept(parser, "->"))
            node = parse_member(parser, node, true);
        else if (parser_accept(parser, "["))
            node = parse_subscript(parser, node);
        else if (parser_accept(parser, "("))
            node = parse_call(parser, node);
        else if (parser_accept(parser, "++"))
            node = operator_node(parser, NODE_POST_UPDATE, OPERATOR_ADD, "++", node, one(parser));
        else if (parser_accept(parser, "--"))
            node =
                operator_node(parser, NODE_POST_UPDATE, OPERATOR_SUBTRACT, "--", node, one(parser));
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
    if (type && parser->scope && !is_at_construction(parser)) {
        parser_expect(parser, ")");
        return type;
    }
    if (type && !parser->scope && parser_accept(parser, ")") &&
        (!needs_operand || is_at_operand(parser)))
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

/* `&Class::member` is a pointer to a member, unless the name is in parentheses or is static. */
static bool names_member(struct c_parser *parser, const struct syntax_node *node)
{
    if (!can_bind(parser) || node->kind != NODE_NAME || !spelling_qualifier_length(node->text))
        return false;
    const struct binding *member = node->binding->member ?: node->binding;
    Dwarf_Die die = member->die;
    return member->kind == BINDING_FIELD ||
           (member->kind == BINDING_FUNCTION && member->holder &&
            type_signature(type_from_die(&parser->syntax->types, member->symbols, &die))->has_this);
}

/* The compiler expands these functions, so a program may have no code for them. */
static bool accept_built_in(struct c_parser *parser, const char *name)
{
    const char *start = parser->next;
    if (parser_accept(parser, name) && parser_peek(parser) == '(' && !parser->is_cplusplus)
        return true;
    parser->next = start;
    return false;
}

static struct syntax_node *parse_prefixed(struct c_parser *parser)
{
    bool is_imaginary = parser_accept(parser, "__imag__") || parser_accept(parser, "__imag") ||
                        accept_built_in(parser, "cimag");
    if (is_imaginary || parser_accept(parser, "__real__") || parser_accept(parser, "__real") ||
        accept_built_in(parser, "creal")) {
        struct syntax_node *part = parser_node(parser, NODE_OWN, parse_unary(parser), NULL);
        part->evaluate = evaluate_complex_part;
        part->integer = is_imaginary;
        return part;
    }
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (!accept_operator(parser, prefixes[i].token))
            continue;
        bool is_bare = parser_peek(parser) != '(';
        struct syntax_node *operand = parse_unary(parser);
        struct syntax_node *node =
            operator_node(parser, prefixes[i].kind, prefixes[i].operation, prefixes[i].token,
                          operand, prefixes[i].kind == NODE_UPDATE ? one(parser) : NULL);
        if (node->kind == NODE_ADDRESS && is_bare && names_member(parser, operand))
            node->evaluate = class_evaluate_member_address;
        return node;
    }
    bool is_sizeof = parser_accept(parser, "sizeof");
    struct type *type = parse_type_in_parentheses(parser, !is_sizeof);
    if (is_sizeof)
        return parser_node(parser, NODE_SIZEOF,
                           type ? typed(parser, NODE_TYPE, type, NULL)
                                : with_truth_type(parser, parse_unary(parser)),
                           NULL);
    if (type && parser_peek(parser) != '{')
        return typed(parser, NODE_CAST, type, parse_unary(parser));
    return parse_postfix(parser, type ? parse_list(parser, type) : parse_primary(parser));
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

static struct syntax_node *parse_applied_member(struct c_parser *parser)
{
    struct syntax_node *node = parse_unary(parser);
    for (bool is_arrow; (is_arrow = parser_accept(parser, "->*")) || parser_accept(parser, ".*");) {
        node = own_node(parser, class_evaluate_applied, node);
        node->operands[1] = parse_unary(parser);
        node->through_pointer = is_arrow;
        node = is_arrow ? overloadable(parser, node, "->*") : node;
    }
    return node;
}

static struct syntax_node *parse_binary(struct c_parser *parser, int lowest)
{
    struct syntax_node *left = parse_applied_member(parser);
    for (size_t i = COUNT_OF(binaries); i-- > 0 && binaries[i].precedence >= lowest;) {
        const struct binary *binary = &binaries[i];
        if (!accept_operator(parser, binary->token))
            continue;
        left = operator_node(parser, binary->kind, binary->operation, binary->token, left,
                             parse_binary(parser, binary->precedence + 1));
        i = COUNT_OF(binaries);
    }
    return left;
}

static struct syntax_node *parse_assignment(struct c_parser *parser)
{
    struct syntax_node *left = parse_binary(parser, 0);
    if (parser_accept(parser, "?")) {
        if (can_bind(parser))
            class_bind_condition(&parser->syntax->types, &left);
        struct syntax_node *node =
            parser_node(parser, NODE_CONDITIONAL, left, parse_nested(parser, parse_expression));
        parser_expect(parser, ":");
        node->operands[2] = parse_nested(parser, parse_assignment);
        return node;
    }
    if (parser_accept(parser, "=")) {
        struct syntax_node *right = parse_nested(parser, parse_assignment);
        if (right && left && right->evaluate == parser_evaluate_list && left->kind != NODE_REGISTER)
            right->data = left;
        return operator_node(parser, NODE_ASSIGN, 0, "=", left, right);
    }
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (binaries[i].update && accept_operator(parser, binaries[i].update))
            return operator_node(parser, NODE_UPDATE, binaries[i].operation, binaries[i].update,
                                 left, parse_nested(parser, parse_assignment));
    return left;
}

static struct syntax_node *parse_expression(struct c_parser *parser)
{
    struct syntax_node *node = parse_assignment(parser);
    while (parser_accept(parser, ","))
        node = operator_node(parser, NODE_COMMA, 0, ",", node, parse_assignment(parser));
    return node;
}

struct error *c_parse(const struct scope *scope, const char *text, struct syntax *result)
{
    if (strlen(text) > PARSER_MAX_LENGTH)
        return error_of_kind(ERROR_USAGE, "the expression has over %d characters; split it",
                             PARSER_MAX_LENGTH);
    struct c_parser parser = {.scope = scope, .syntax = result, .next = text};
    parser.is_cplusplus =
        scope && (scope->names || viewpoint_of(scope, &result->types)->is_cplusplus);
    struct c_parser before = parser;
    struct type *type = scope ? parser_type(&parser) : NULL;
    if (type && is_at_construction(&parser)) {
        parser_rewind(&parser, &before);
        type = NULL;
    }
    result->root = type ? typed(&parser, NODE_TYPE, type, NULL) : parse_expression(&parser);
    if (parser_peek(&parser))
        parser_fail_expecting(&parser, type ? "nothing after the type" : "an operator");
    return parser.error;
}
