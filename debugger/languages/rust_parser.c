/* The grammar of Rust's expressions. Text that only C can read, such as `p->x`, is C. */
#include "debugger/languages/rust_evaluate.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/languages/c.h"
#include "debugger/values/evaluate_convenience.h"

#include <ctype.h>

enum { COMPARISON_PRECEDENCE = 3 };

static const struct rust_binary {
    const char *token;
    int precedence;
    enum node_kind kind;
    enum operator_kind operation;
    const char *update; /* the assignment that applies it */
} binaries[] = {
    {"||", 1, NODE_OR, 0, NULL},
    {"&&", 2, NODE_AND, 0, NULL},
    {"==", COMPARISON_PRECEDENCE, NODE_BINARY, OPERATOR_EQUAL, NULL},
    {"!=", COMPARISON_PRECEDENCE, NODE_BINARY, OPERATOR_UNEQUAL, NULL},
    {"<", COMPARISON_PRECEDENCE, NODE_BINARY, OPERATOR_LESS, NULL},
    {"<=", COMPARISON_PRECEDENCE, NODE_BINARY, OPERATOR_AT_MOST, NULL},
    {">", COMPARISON_PRECEDENCE, NODE_BINARY, OPERATOR_GREATER, NULL},
    {">=", COMPARISON_PRECEDENCE, NODE_BINARY, OPERATOR_AT_LEAST, NULL},
    {"|", 4, NODE_BINARY, OPERATOR_OR, "|="},
    {"^", 5, NODE_BINARY, OPERATOR_XOR, "^="},
    {"&", 6, NODE_BINARY, OPERATOR_AND, "&="},
    {"<<", 7, NODE_BINARY, OPERATOR_SHIFT_LEFT, "<<="},
    {">>", 7, NODE_BINARY, OPERATOR_SHIFT_RIGHT, ">>="},
    {"@", 8, NODE_REPEAT, 0, NULL},
    {"+", 9, NODE_BINARY, OPERATOR_ADD, "+="},
    {"-", 9, NODE_BINARY, OPERATOR_SUBTRACT, "-="},
    {"*", 10, NODE_BINARY, OPERATOR_MULTIPLY, "*="},
    {"/", 10, NODE_BINARY, OPERATOR_DIVIDE, "/="},
    {"%", 10, NODE_BINARY, OPERATOR_REMAINDER, "%="},
};

static struct syntax_node *parse_expression(struct c_parser *parser);
static struct syntax_node *parse_unary(struct c_parser *parser);

static struct syntax_node *own(struct c_parser *parser, enum node_kind kind,
                               syntax_evaluator *evaluate, struct syntax_node *first,
                               struct syntax_node *second)
{
    struct syntax_node *node = parser_node(parser, kind, first, second);
    node->evaluate = evaluate;
    node->lower = rust_lowerer_of(evaluate);
    return node;
}

static struct syntax_node *record(struct c_parser *parser, const char *name, struct type *type)
{
    struct syntax_node *node = own(parser, NODE_OWN, rust_evaluate_record, NULL, NULL);
    node->text = name;
    node->type = type;
    return node;
}

/* Appends to the list at operands[1]. */
static void append(struct syntax_node *holder, struct syntax_node *item)
{
    struct syntax_node **last = &holder->operands[1];
    while (*last)
        last = &(*last)->next;
    *last = item;
    holder->length++;
}

/* With no name, a field has the next position. */
static void add_field(struct c_parser *parser, struct syntax_node *holder, const char *name,
                      struct syntax_node *value)
{
    struct syntax_node *field = parser_node(parser, NODE_OWN, value, NULL);
    field->text =
        name ?: arena_adopt(&parser->syntax->types.memory, string_format("__%zu", holder->length));
    append(holder, field);
}

static struct syntax_node *parse_list(struct c_parser *parser, struct syntax_node *holder,
                                      const char *closer)
{
    while (parser_peek(parser) != *closer) {
        struct syntax_node *item = parse_expression(parser);
        if (holder->evaluate == rust_evaluate_record)
            add_field(parser, holder, NULL, item);
        else
            append(holder, item);
        if (!parser_accept(parser, ","))
            break;
    }
    parser_expect(parser, closer);
    return holder;
}

static struct syntax_node *parse_parenthesized(struct c_parser *parser)
{
    struct syntax_node *first = parser_peek(parser) == ')' ? NULL : parse_expression(parser);
    if (first && !parser_accept(parser, ",")) {
        parser_expect(parser, ")");
        return first;
    }
    struct syntax_node *tuple = record(parser, "()", NULL);
    if (first)
        add_field(parser, tuple, NULL, first);
    return parse_list(parser, tuple, ")");
}

static struct syntax_node *parse_array(struct c_parser *parser)
{
    struct syntax_node *first = parser_peek(parser) == ']' ? NULL : parse_expression(parser);
    struct syntax_node *node = own(parser, NODE_OWN, rust_evaluate_array, NULL, NULL);
    if (first && parser_accept(parser, ";"))
        node = own(parser, NODE_OWN, rust_evaluate_repeat, first, parse_expression(parser));
    else if (first)
        append(node, first);
    if (node->length > 0 && parser_accept(parser, ","))
        return parse_list(parser, node, "]");
    parser_expect(parser, "]");
    return node;
}

/* Reads what follows the name of a structure or variant. `..base` becomes operands[0]. */
static struct syntax_node *parse_fields(struct c_parser *parser, struct syntax_node *node)
{
    if (parser_accept(parser, "("))
        return parse_list(parser, node, ")");
    if (!parser_accept(parser, "{"))
        return node;
    do {
        parser_peek(parser);
        const char *start = parser->next, *name = rust_parse_identifier(parser);
        if (!name)
            break;
        if (!parser_accept(parser, ":"))
            parser->next = start;
        add_field(parser, node, name, parse_expression(parser));
    } while (parser_accept(parser, ","));
    if (parser_accept(parser, ".."))
        node->operands[0] = parse_expression(parser);
    parser_expect(parser, "}");
    return node;
}

static struct syntax_node *name_node(struct c_parser *parser, const char *path,
                                     const struct binding *items, size_t count)
{
    struct syntax_node *node = parser_node(parser, NODE_NAME, NULL, NULL);
    node->text = path;
    node->length = count;
    node->binding = arena_copy(&parser->syntax->types.memory, items, count * sizeof *items);
    node->evaluate = count > 1 ? rust_evaluate_instances : NULL;
    parser->syntax->uses_frame |= items->kind == BINDING_LOCAL;
    return node;
}

static bool find_local(struct c_parser *parser, const char *name, struct binding *binding)
{
    const struct scope *scope = parser->scope;
    struct symbols_frame function;
    return !scope->is_file && scope_function(scope, &function) && function.has_die &&
           lookup_local(&function.die, scope->address - scope->module->bias, name, &binding->die) &&
           lookup_name(scope, &parser->syntax->types, name, binding);
}

/* `i32::MAX` or `u8::MIN`; or NULL. */
static struct syntax_node *limit_node(struct c_parser *parser, struct type *type, const char *name)
{
    bool is_most = strcmp(name, "MAX") == 0;
    if (type->kind != TYPE_INTEGER || type->is_character || (!is_most && strcmp(name, "MIN") != 0))
        return NULL;
    unsigned __int128 most = ~(unsigned __int128)0 >> (128 - type->size * 8 + type->is_signed);
    struct syntax_node *node = parser_node(parser, NODE_INTEGER, NULL, NULL);
    node->type = type;
    node->integer = (__int128)(is_most ? most : type->is_signed ? ~most : 0);
    return node;
}

/* What `Type::name` means if that is no function; or NULL. A variant of a generic enumeration gets
 * its type from its use. */
static struct syntax_node *parse_associated(struct c_parser *parser, const char *path)
{
    const char *last = strrchr(path, ':');
    if (!last || last < path + 2 || strchr(last, '>'))
        return NULL;
    AUTO_FREE char *holder = string_copy_part(path, last++ - 1 - path);
    AUTO_ARRAY rust_item_array items = {0};
    struct type *type = rust_type_at_path(parser, holder), *sample = type;
    if (!type)
        rust_find_items(parser->scope, holder, SYMBOLS_ENTRY_TYPE, &items);
    if (items.count > 0)
        sample = type_from_die(&parser->syntax->types, items.items->symbols, &items.items->die);
    if (!sample)
        return NULL;
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(sample);
    if (!rust_variant_named(&variants, last))
        return limit_node(parser, sample, last);
    if (!type && !strchr(sample->name, '<'))
        parser_fail(parser, rust_ambiguous(holder, items.items, items.count));
    return parse_fields(parser, record(parser, last, type));
}

static struct error *evaluate_size(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct evaluation reading = *evaluation;
    bool has_moved;
    reading.forbids_calls = true;
    if (node->type)
        *result = value_at(evaluation->context, node->type, 0);
    else if (node->through_pointer)
        TRY(evaluate_node(evaluation, node->operands[0], result)
                ?: rust_step_inward(result, &has_moved));
    else
        TRY(evaluate_node(&reading, node->operands[0], result));
    struct type *type = result->type;
    if ((node->type && rust_is_unsized(type)) ||
        (rust_is_made_up(type) && type->size > 0 && rust_class_of(type) != RUST_WIDE_POINTER))
        return error_of_kind(ERROR_UNAVAILABLE, "the size of %s is not known",
                             rust_full_name(type));
    *result = rust_number(evaluation->context, "usize", type_size(type));
    return NULL;
}

/* Reads a type if the text up to `closer` is one and is no value; otherwise nothing. */
static struct type *try_type(struct c_parser *parser, char closer)
{
    struct c_parser before = *parser;
    struct binding local;
    const char *name = rust_parse_identifier(parser);
    bool is_value = !parser->scope || (name && find_local(parser, name, &local));
    parser->next = before.next;
    struct type *type = is_value ? NULL : rust_parse_type(parser);
    if (type && parser_peek(parser) == closer && strcmp(type->name ?: "", "()") != 0)
        return type;
    parser_rewind(parser, &before);
    return NULL;
}

/* `sizeof(x)`, `size_of::<T>()` or `size_of_val(&x)`; or NULL. */
static struct syntax_node *parse_size(struct c_parser *parser, const char *path)
{
    static const char *const prefixes[] = {"std::", "core::", "mem::"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        path += text_starts_with(path, prefixes[i]) ? strlen(prefixes[i]) : 0;
    if (!rust_is_in_list(path, strlen(path), "sizeof size_of_val size_of<*") ||
        !parser_accept(parser, "("))
        return NULL;
    struct syntax_node *node = own(parser, NODE_OWN, evaluate_size, NULL, NULL);
    const char *rest = parser->next;
    node->through_pointer = strcmp(path, "size_of_val") == 0;
    if (strchr(path, '<')) {
        parser->next = strchr(path, '<') + 1;
        node->type = rust_parse_type(parser);
        parser->next = rest;
    } else if (node->through_pointer || !(node->type = try_type(parser, ')'))) {
        node->operands[0] = parse_expression(parser);
    }
    parser_expect(parser, ")");
    return node;
}

/* `Rc::strong_count(&x)` is read as `(&x).strong_count()`. NULL for any other path. */
static struct syntax_node *parse_count(struct c_parser *parser, const char *path)
{
    if (!rust_is_in_list(path, strlen(path),
                         "Rc::strong_count Rc::weak_count Arc::strong_count Arc::weak_count") ||
        !parser_accept(parser, "("))
        return NULL;
    struct syntax_node *node =
        own(parser, NODE_OWN, rust_evaluate_method, parse_expression(parser), NULL);
    node->text = strrchr(path, ':') + 1;
    parser_expect(parser, ")");
    return node;
}

static struct syntax_node *parse_structure(struct c_parser *parser, const char *path)
{
    AUTO_ARRAY rust_item_array items = {0};
    struct type *type = rust_type_at_path(parser, path);
    if (type && type->kind == TYPE_STRUCT && !rust_has_variant_part(type))
        return parse_fields(parser, record(parser, type->name, type));
    rust_find_items(parser->scope, path, SYMBOLS_ENTRY_TYPE, &items);
    if (type)
        parser_refuse(parser, "%s is a type, not a value; `whatis` shows it", path);
    else if (items.count > 0)
        parser_fail(parser, rust_ambiguous(path, items.items, items.count));
    return NULL;
}

/* A name of C's, such as `errno`. Its parser also words the error for a name that is undefined. */
static struct syntax_node *parse_foreign(struct c_parser *parser, const char *path)
{
    const char *rest = parser->next;
    parser->next = path;
    struct syntax_node *node = parser_name(parser, true);
    if (!node || (parser_peek(parser) || (node->binding->symbols && !node->binding->function &&
                                          language_of_die(&node->binding->die) == &rust_language)))
        parser_fail(parser, error_of_kind(ERROR_NOT_FOUND, "\"%s\" is not defined", path));
    parser->syntax->uses_frame |= node && node->binding->kind == BINDING_LOCAL;
    parser->next = rest;
    return node;
}

static struct syntax_node *parse_path(struct c_parser *parser)
{
    const char *path = rust_parse_path(parser, false);
    struct binding local = {0};
    if (!path) {
        parser_fail_expecting(parser, "a value");
        return NULL;
    }
    if (!parser->scope)
        return parser_peek(parser) == '{' ? parse_fields(parser, record(parser, path, NULL))
                                          : name_node(parser, path, &local, 1);
    if (find_local(parser, path, &local))
        return name_node(parser, path, &local, 1);
    if (rust_is_in_list(path, strlen(path), "Some None Ok Err"))
        return parse_fields(parser, record(parser, path, NULL));
    struct syntax_node *node = parse_size(parser, path) ?: parse_count(parser, path);
    AUTO_ARRAY rust_item_array items = {0};
    if (text_starts_with(path, "Self::") && find_local(parser, "self", &local))
        path = arena_adopt(&parser->syntax->types.memory,
                           string_format("%s%s", rust_full_name(rust_type_at_path(parser, "Self")),
                                         path + strlen("Self")));
    if (node || (node = parse_associated(parser, path)))
        return node;
    rust_find_items(parser->scope, path, SYMBOLS_ENTRY_FUNCTION | SYMBOLS_ENTRY_VARIABLE, &items);
    /* The constructor of a tuple structure is a function, but a name of the library's is seldom
     * meant in place of one of the program's. */
    if (items.count == 0 || isupper((unsigned char)*dwarf_diename(&items.items->die)))
        node = items.count && items.items->kind == BINDING_VARIABLE ? NULL
                                                                    : parse_structure(parser, path);
    return node              ? node
           : items.count > 0 ? name_node(parser, path, items.items, items.count)
                             : parse_foreign(parser, path);
}

static struct syntax_node *parse_primary(struct c_parser *parser)
{
    struct syntax_node *node = rust_parse_literal(parser);
    if (node)
        return node;
    if (parser_peek(parser) == '$')
        return parser_dollar_name(parser);
    if (parser_accept(parser, "("))
        return parse_parenthesized(parser);
    return parser_accept(parser, "[") ? parse_array(parser) : parse_path(parser);
}

static struct syntax_node *parse_member(struct c_parser *parser, struct syntax_node *object)
{
    struct syntax_node *node = own(parser, NODE_MEMBER, rust_evaluate_field, object, NULL);
    int digits =
        isdigit((unsigned char)parser_peek(parser)) ? (int)strspn(parser->next, "0123456789") : 0;
    node->text = digits ? arena_adopt(&parser->syntax->types.memory,
                                      string_format("__%.*s", digits, parser->next))
                        : rust_parse_path(parser, false);
    parser->next += digits;
    if (!node->text)
        parser_fail_expecting(parser, "the name of a field or method");
    if (digits || !parser_accept(parser, "("))
        return node;
    node->kind = NODE_OWN;
    node->evaluate = rust_evaluate_method;
    return parse_list(parser, node, ")");
}

/* A function of C's gets its arguments as C passes them. */
static struct syntax_node *parse_call(struct c_parser *parser, struct syntax_node *function)
{
    struct syntax_node *node =
        parse_list(parser, parser_node(parser, NODE_CALL, function, NULL), ")");
    struct binding *named = function && function->kind == NODE_NAME ? function->binding : NULL;
    bool is_foreign = named
                          ? named->kind == BINDING_FUNCTION &&
                                (!named->symbols || language_of_die(&named->die) != &rust_language)
                          : function && evaluate_is_convenience_function(function);
    node->evaluate = is_foreign ? NULL : rust_evaluate_call;
    for (struct syntax_node *each = node->operands[1]; each && is_foreign; each = each->next)
        if (each->kind == NODE_STRING)
            each->evaluate = NULL;
    parser->syntax->may_call = true;
    return node;
}

static struct syntax_node *parse_postfix(struct c_parser *parser)
{
    for (struct syntax_node *node = parse_primary(parser);;) {
        if (parser_accept(parser, ".")) {
            node = parse_member(parser, node);
        } else if (parser_accept(parser, "[")) {
            node = own(parser, NODE_INDEX, rust_evaluate_index, node, parse_expression(parser));
            parser_expect(parser, "]");
        } else if (parser_accept(parser, "(")) {
            node = parse_call(parser, node);
        } else {
            return node;
        }
    }
}

static struct syntax_node *parse_prefixed(struct c_parser *parser)
{
    char sign = parser_peek(parser);
    if (!sign || !strchr("-+!*&", sign))
        return parse_postfix(parser);
    /* `++x` and `--x` are C's. */
    if ((sign == '+' || sign == '-') && parser->next[1] == sign)
        parser_fail_expecting(parser, "a value");
    parser->next++;
    if (sign == '&') {
        parser_accept(parser, "mut");
        return own(parser, NODE_ADDRESS, rust_evaluate_borrow, parse_unary(parser), NULL);
    }
    struct syntax_node *operand = parse_unary(parser);
    if (sign == '*')
        return own(parser, NODE_DEREFERENCE, rust_evaluate_dereference, operand, NULL);
    enum operator_kind operation = sign == '!'   ? OPERATOR_NOT
                                   : sign == '-' ? OPERATOR_SUBTRACT
                                                 : OPERATOR_ADD;
    if (sign == '-' && operand && operand->kind == NODE_INTEGER && operand->evaluate &&
        operand->operation == OPERATOR_ADD &&
        (unsigned __int128)operand->integer <= (unsigned __int128)1 << 127) {
        operand->integer = (__int128)-(unsigned __int128)operand->integer;
        operand->operation = operation;
        return operand;
    }
    struct syntax_node *node = own(parser, NODE_UNARY, rust_evaluate_unary, operand, NULL);
    node->operation = operation;
    return node;
}

static struct syntax_node *parse_unary(struct c_parser *parser)
{
    struct syntax_node *node = parser_descend(parser) ? parse_prefixed(parser) : NULL;
    parser->depth--;
    return node;
}

static struct syntax_node *parse_binary(struct c_parser *parser, int lowest)
{
    struct syntax_node *left = parse_unary(parser);
    while (parser_accept(parser, "as")) {
        left = own(parser, NODE_CAST, rust_evaluate_cast, left, NULL);
        left->type = rust_parse_type(parser);
    }
    for (size_t i = COUNT_OF(binaries); i-- > 0 && binaries[i].precedence >= lowest;) {
        const struct rust_binary *binary = &binaries[i];
        if (!parser_accept(parser, binary->token))
            continue;
        left = own(parser, binary->kind,
                   binary->kind == NODE_BINARY   ? rust_evaluate_binary
                   : binary->kind == NODE_REPEAT ? NULL
                                                 : rust_evaluate_logical,
                   left, parse_binary(parser, binary->precedence + 1));
        left->operation = binary->operation;
        i = COUNT_OF(binaries);
    }
    return left;
}

static struct syntax_node *parse_range(struct c_parser *parser)
{
    static const char *const names[2][3] = {{"RangeFull", "RangeTo", "RangeToInclusive"},
                                            {"RangeFrom", "Range", "RangeInclusive"}};
    parser_peek(parser);
    struct syntax_node *start =
        text_starts_with(parser->next, "..") ? NULL : parse_binary(parser, 0);
    if (!parser_accept(parser, ".."))
        return start ?: parse_binary(parser, 0);
    bool is_inclusive = *parser->next == '=';
    parser->next += is_inclusive;
    bool has_end = is_inclusive || !strchr(")]},", parser_peek(parser));
    struct syntax_node *range = record(parser, names[start != NULL][has_end + is_inclusive], NULL);
    if (start)
        add_field(parser, range, "start", start);
    if (has_end)
        add_field(parser, range, "end", parse_binary(parser, 0));
    return range;
}

static struct syntax_node *parse_expression(struct c_parser *parser)
{
    struct syntax_node *node = parse_range(parser);
    const struct rust_binary *update = NULL;
    for (size_t i = 0; i < COUNT_OF(binaries) && !update; i++)
        if (binaries[i].update && parser_accept(parser, binaries[i].update))
            update = &binaries[i];
    if (!update && !parser_accept(parser, "="))
        return node;
    node = own(parser, update ? NODE_UPDATE : NODE_ASSIGN, rust_evaluate_assignment, node,
               parser_descend(parser) ? parse_expression(parser) : NULL);
    node->operation = update ? update->operation : 0;
    parser->depth--;
    return node;
}

/* C would call a field in place of a method, and pass arguments in its own way. */
static bool calls_rust(const struct syntax_node *node)
{
    for (; node; node = node->next) {
        const struct syntax_node *callee = node->kind == NODE_CALL ? node->operands[0] : NULL;
        struct binding *named = callee && callee->kind == NODE_NAME ? callee->binding : NULL;
        if (callee && !evaluate_is_convenience_function(callee) &&
            (!named || (named->symbols && language_of_die(&named->die) == &rust_language)))
            return true;
        for (size_t i = 0; i < COUNT_OF(node->operands); i++)
            if (calls_rust(node->operands[i]))
                return true;
    }
    return false;
}

/* A structure with no fields is also a value, and one that `print` can show. */
static bool is_unit(struct type *type)
{
    return rust_class_of(type) == RUST_STRUCTURE && type_members(type)->count == 0;
}

struct error *rust_parse(const struct scope *scope, const char *text, struct syntax *syntax)
{
    if (strlen(text) > PARSER_MAX_LENGTH)
        return c_parse(scope, text, syntax);
    struct c_parser parser = {.scope = scope, .syntax = syntax, .next = text};
    struct type *type = try_type(&parser, '\0');
    syntax->root = !type           ? parse_expression(&parser)
                   : is_unit(type) ? record(&parser, type->name, type)
                                   : parser_node(&parser, NODE_TYPE, NULL, NULL);
    if (type)
        syntax->root->type = type;
    if (parser_peek(&parser))
        parser_fail_expecting(&parser, "an operator");
    AUTO_ERROR struct error *error = parser.error;
    bool may_be_c = error && (error->kind == ERROR_USAGE || !strstr(text, "::"));
    if (may_be_c && !error_occurred(c_parse(scope, text, syntax)) && !calls_rust(syntax->root))
        return NULL;
    return TAKE(error);
}
