/* The grammar of Fortran's expressions. It also takes the few of C's operators that users mix in.
 */
#include "debugger/languages/fortran_parser.h"

#include "common/symbols/die.h"
#include "common/text.h"

#include <ctype.h>
#include <strings.h>

enum { EQUIVALENCE = 1, OR, AND, NOT, RELATION, CONCATENATION, SUM, PRODUCT, POWER };
enum spelling { BOTH, FORTRAN, C };

#define ROW(token, level, spelling, function, which)                                               \
    {                                                                                              \
        level, spelling,                                                                           \
        {                                                                                          \
            .name = token, .apply = fortran_##function, .variant = OPERATOR_##which                \
        }                                                                                          \
    }

/* A token comes before those that it starts with. */
static const struct fortran_operator {
    int level;
    enum spelling spelling;
    struct fortran_operation operation;
} binaries[] = {
    ROW(".eqv.", EQUIVALENCE, FORTRAN, connective, EQUAL),
    ROW(".neqv.", EQUIVALENCE, FORTRAN, connective, XOR),
    ROW(".xor.", EQUIVALENCE, FORTRAN, connective, XOR),
    ROW(".or.", OR, FORTRAN, connective, OR),
    ROW("||", OR, C, connective, OR),
    ROW(".and.", AND, FORTRAN, connective, AND),
    ROW("&&", AND, C, connective, AND),
    ROW(".eq.", RELATION, FORTRAN, comparison, EQUAL),
    ROW(".ne.", RELATION, FORTRAN, comparison, UNEQUAL),
    ROW(".lt.", RELATION, FORTRAN, comparison, LESS),
    ROW(".le.", RELATION, FORTRAN, comparison, AT_MOST),
    ROW(".gt.", RELATION, FORTRAN, comparison, GREATER),
    ROW(".ge.", RELATION, FORTRAN, comparison, AT_LEAST),
    ROW("==", RELATION, BOTH, comparison, EQUAL),
    ROW("/=", RELATION, FORTRAN, comparison, UNEQUAL),
    ROW("!=", RELATION, C, comparison, UNEQUAL),
    ROW("<=", RELATION, BOTH, comparison, AT_MOST),
    ROW(">=", RELATION, BOTH, comparison, AT_LEAST),
    ROW("<", RELATION, BOTH, comparison, LESS),
    ROW(">", RELATION, BOTH, comparison, GREATER),
    ROW("//", CONCATENATION, FORTRAN, concatenation, ADD),
    ROW("+", SUM, BOTH, arithmetic, ADD),
    ROW("-", SUM, BOTH, arithmetic, SUBTRACT),
    ROW("**", POWER, FORTRAN, power, MULTIPLY),
    ROW("*", PRODUCT, BOTH, arithmetic, MULTIPLY),
    ROW("/", PRODUCT, BOTH, arithmetic, DIVIDE),
};

/* The level is the lowest that the operand takes in. */
static const struct fortran_operator prefixes[] = {
    ROW(".not.", NOT, FORTRAN, connective, NOT),
    ROW("!", POWER, C, connective, NOT),
    ROW("+", PRODUCT, BOTH, sign, ADD),
    ROW("-", PRODUCT, BOTH, sign, SUBTRACT),
};

static struct syntax_node *parse_level(struct fortran_parser *parser, int lowest);

static struct syntax_node *parse_expression(struct fortran_parser *parser)
{
    return parse_level(parser, 0);
}

static struct syntax_node *loaded(struct fortran_parser *parser, struct syntax_node *node)
{
    return fortran_node(parser, fortran_evaluate_operand, node, NULL);
}

static bool is_next(struct fortran_parser *parser, const char *token)
{
    return parser_peek(&parser->base) && text_starts_with(parser->base.next, token);
}

static const char *read_keyword(struct fortran_parser *parser)
{
    const char *start = parser->base.next, *name = parser_identifier(&parser->base);
    if (name && !is_next(parser, "==") && fortran_accept(parser, "="))
        return name;
    parser->base.next = start;
    return NULL;
}

static struct syntax_node *parse_bound(struct fortran_parser *parser)
{
    return strchr(":,)", parser_peek(&parser->base)) ? NULL : parse_expression(parser);
}

static struct syntax_node *parse_item(struct fortran_parser *parser)
{
    struct syntax_node *item = fortran_node(parser, NULL, NULL, NULL);
    item->text = read_keyword(parser);
    item->operands[0] = is_next(parser, ":") ? NULL : parse_expression(parser);
    if (!fortran_accept(parser, ":"))
        return item;
    item->kind = NODE_SLICE;
    item->operands[1] = parse_bound(parser);
    if (fortran_accept(parser, ":"))
        item->operands[2] = parse_expression(parser);
    return item;
}

static struct syntax_node *parse_list(struct fortran_parser *parser,
                                      struct syntax_node *(*parse)(struct fortran_parser *),
                                      const char *end)
{
    struct syntax_node *first = NULL, **last = &first;
    do
        *last = parse(parser);
    while (*last && (last = &(*last)->next) && fortran_accept(parser, ","));
    fortran_expect(parser, end);
    return first;
}

static struct syntax_node *parse_items(struct fortran_parser *parser)
{
    fortran_expect(parser, "(");
    return fortran_accept(parser, ")") ? NULL : parse_list(parser, parse_item, ")");
}

static struct syntax_node *intrinsic_node(struct fortran_parser *parser, const char *name,
                                          struct syntax_node *items)
{
    struct syntax_node *node = fortran_node(parser, fortran_evaluate_intrinsic, NULL, items);
    node->text = name;
    node->data = fortran_find_intrinsic(name);
    parser->uses_fortran |= strcmp(name, "sizeof") != 0;
    if (!node->data)
        parser_refuse(&parser->base, "cdbx does not have the intrinsic function %s", name);
    return node;
}

static struct syntax_node *name_node(struct fortran_parser *parser, const char *name,
                                     const struct binding *binding);

/* A namelist refers to its variables, and a common block holds them. */
static struct syntax_node *group_node(struct fortran_parser *parser, const char *name,
                                      struct binding group)
{
    struct syntax_node *node = fortran_node(parser, fortran_evaluate_group, NULL, NULL);
    struct syntax_node **last = &node->operands[0];
    node->text = name;
    DIE_FOREACH_CHILD(child, &group.die) {
        Dwarf_Die item = child;
        struct binding binding;
        die_reference(&child, DW_AT_namelist_item, &item);
        if (dwarf_tag(&item) == DW_TAG_namelist || dwarf_tag(&item) == DW_TAG_common_block ||
            !dwarf_diename(&item) ||
            !fortran_bind_item(parser->base.scope, &group, &item, &binding)) {
            parser_refuse(&parser->base, "a variable of %s is not in scope here", name);
            break;
        }
        *last = name_node(parser, dwarf_diename(&item), &binding);
        last = &(*last)->next;
    }
    return node;
}

static struct syntax_node *name_node(struct fortran_parser *parser, const char *name,
                                     const struct binding *binding)
{
    struct type_pool *types = &parser->base.syntax->types;
    Dwarf_Die die = binding->die;
    int tag = binding->symbols ? dwarf_tag(&die) : 0;
    if (tag == DW_TAG_namelist || tag == DW_TAG_common_block)
        return group_node(parser, name, *binding);
    struct syntax_node *node = parser_node(&parser->base, NODE_NAME, NULL, NULL);
    node->text = name;
    if (binding->kind == BINDING_TYPE) {
        node->kind = NODE_TYPE;
        node->type = type_from_die(types, binding->symbols, &die);
        return node;
    }
    node->binding = arena_copy(&types->memory, binding, sizeof *binding);
    parser->base.syntax->uses_frame |= binding->kind == BINDING_LOCAL;
    return node;
}

static bool find(struct fortran_parser *parser, const char *name, enum fortran_reach reach,
                 struct binding *result)
{
    bool found = false;
    parser_fail(&parser->base, fortran_find(parser->base.scope, name, reach, &found, result));
    return found;
}

/* In a(i::2) and a(i::j) the colons belong to the subscript. */
static const char *read_qualified(struct fortran_parser *parser, const char *name)
{
    struct binding binding;
    while (text_starts_with(parser->base.next, "::") &&
           isalpha((unsigned char)parser->base.next[2])) {
        if (parser->base.scope && find(parser, name, FORTRAN_VISIBLE, &binding) &&
            binding.kind != BINDING_FUNCTION)
            break;
        parser->base.next += strlen("::");
        name = arena_adopt(&parser->base.syntax->types.memory,
                           string_format("%s::%s", name, parser_identifier(&parser->base) ?: ""));
    }
    return name;
}

/* C's parser reads dbx's backquotes, finds what is not Fortran's, and words a failure. */
static struct syntax_node *parse_foreign_name(struct fortran_parser *parser)
{
    struct syntax_node *node = parser_name(&parser->base, true);
    if (!node)
        parser_fail_expecting(&parser->base, "a value");
    return node && node->binding ? name_node(parser, node->text, node->binding) : node;
}

static struct syntax_node *parse_name(struct fortran_parser *parser)
{
    const char *start = parser->base.next;
    struct binding binding = {0};
    const char *name = start[strcspn(start, " \t`()[],=*&|!%+-/<>:\"'")] == '`'
                           ? NULL
                           : parser_identifier(&parser->base);
    if (!name)
        return parse_foreign_name(parser);
    name = read_qualified(parser, name);
    if (!parser->base.scope)
        return name_node(parser, name, &binding);
    bool has_list = is_next(parser, "(");
    if (fortran_find_result(parser->base.scope, name, &binding) &&
        (!has_list || dwarf_tag(&binding.die) == DW_TAG_formal_parameter))
        return name_node(parser, name, &binding);
    if (find(parser, name, FORTRAN_VISIBLE, &binding))
        return name_node(parser, name, &binding);
    if (has_list && fortran_is_intrinsic(name))
        return intrinsic_node(parser, name, parse_items(parser));
    AUTO_FREE char *common_block = string_format("/%s/", name);
    if (find(parser, common_block, FORTRAN_VISIBLE, &binding) ||
        find(parser, name, FORTRAN_ANYWHERE, &binding))
        return name_node(parser, name, &binding);
    parser->base.next = start;
    return parse_foreign_name(parser);
}

static struct syntax_node *parse_parenthesized(struct fortran_parser *parser)
{
    struct syntax_node *node = parse_expression(parser);
    if (fortran_accept(parser, ",")) {
        struct syntax_node *items = fortran_node(parser, NULL, node, NULL);
        items->next = fortran_node(parser, NULL, parse_expression(parser), NULL);
        node = intrinsic_node(parser, "complex", items);
    }
    fortran_expect(parser, ")");
    return loaded(parser, node);
}

static struct syntax_node *parse_primary(struct fortran_parser *parser)
{
    struct syntax_node *node = fortran_literal(parser);
    if (node)
        return node;
    bool is_bracket = fortran_accept(parser, "[");
    if (is_bracket || fortran_accept(parser, "(/"))
        return fortran_node(parser, fortran_evaluate_array,
                            parse_list(parser, parse_expression, is_bracket ? "]" : "/)"), NULL);
    if (fortran_accept(parser, "("))
        return parse_parenthesized(parser);
    return is_next(parser, "$") ? parser_dollar_name(&parser->base) : parse_name(parser);
}

/* A function of another language gets its arguments as C would pass them. */
static struct syntax_node *foreign_call(struct fortran_parser *parser, struct syntax_node *callee,
                                        struct syntax_node *item)
{
    struct syntax_node *call = parser_node(&parser->base, NODE_CALL, callee, NULL);
    for (struct syntax_node **last = &call->operands[1]; item && !parser->base.error;
         item = item->next, last = &(*last)->next) {
        if (item->kind == NODE_SLICE || item->text)
            parser_refuse(&parser->base, "%s is not written in Fortran; give plain arguments",
                          callee->text);
        *last = item->operands[0];
        if (!parser->base.error && (*last)->kind == NODE_STRING)
            (*last)->evaluate = NULL;
        else
            *last = loaded(parser, *last);
    }
    parser->uses_c = true;
    return call;
}

static struct syntax_node *parse_selection(struct fortran_parser *parser, struct syntax_node *base)
{
    struct syntax_node *items = parse_items(parser);
    struct binding *binding = base && base->kind == NODE_NAME ? base->binding : NULL;
    bool is_call = binding && binding->kind == BINDING_FUNCTION;
    for (struct syntax_node *item = items; item; item = item->next)
        fortran_widen_literal(item->operands[0]);
    parser->base.syntax->may_call |=
        is_call || (base && base->evaluate == fortran_evaluate_component);
    if (base && base->kind == NODE_TYPE)
        parser_refuse(&parser->base,
                      "cdbx does not construct a derived type; assign its components");
    if (is_call && !(binding->symbols && fortran_owns(&binding->die)))
        return foreign_call(parser, base, items);
    parser->uses_fortran = true;
    return fortran_node(parser, is_call ? fortran_evaluate_call : fortran_evaluate_selection, base,
                        items);
}

/* Whether the declared type of `node` is known, and passes `test`. */
static bool has_type(struct fortran_parser *parser, const struct syntax_node *node,
                     bool (*test)(struct type *type))
{
    struct type_pool *types = &parser->base.syntax->types;
    CLEANUP(value_context_deinit)
    struct value_context context = {.process = types->process, .types = types, .types_only = true};
    struct value value;
    return parser->base.scope && !parser->base.error &&
           !error_occurred(
               evaluate_node(&(struct evaluation){.context = &context}, node, &value)) &&
           test(value.type);
}

static bool points_to_record(struct type *type)
{
    return fortran_is_pointer(type) && type_bare(type_bare(type)->target)->kind == TYPE_STRUCT;
}

/* `p == 0` and `p = 0` mean nothing in Fortran if p points to a derived type. */
static bool is_link(struct fortran_parser *parser, const struct syntax_node *node)
{
    return node && node->kind == NODE_NAME && has_type(parser, node, points_to_record);
}

static struct syntax_node *parse_component(struct fortran_parser *parser,
                                           struct syntax_node *object)
{
    struct syntax_node *node = fortran_node(parser, fortran_evaluate_component, object, NULL);
    node->text = parser_identifier(&parser->base);
    if (!node->text)
        parser_fail_expecting(&parser->base, "the name of a component");
    return node;
}

static struct syntax_node *parse_postfix(struct fortran_parser *parser)
{
    for (struct syntax_node *node = parse_primary(parser);;) {
        if (is_next(parser, "(")) {
            node = parse_selection(parser, node);
        } else if (fortran_accept(parser, "%")) {
            if (has_type(parser, node, type_is_integral))
                parser_refuse(&parser->base,
                              "an integer has no components; for a remainder write mod(a, b)");
            parser->uses_fortran = true;
            node = parse_component(parser, node);
        } else if (fortran_accept(parser, "->") ||
                   (!fortran_dotted_length(parser->base.next) && fortran_accept(parser, "."))) {
            parser->uses_c = true;
            node = parse_component(parser, node);
        } else if (fortran_accept(parser, "[")) {
            parser->uses_c = true;
            node = parser_node(&parser->base, NODE_INDEX, loaded(parser, node),
                               loaded(parser, parse_expression(parser)));
            fortran_expect(parser, "]");
        } else {
            return node;
        }
    }
}

static struct syntax_node *operator_node(struct fortran_parser *parser,
                                         const struct fortran_operator *row,
                                         struct syntax_node *first, struct syntax_node *second)
{
    struct syntax_node *node = fortran_node(parser, fortran_evaluate_operator, first, second);
    node->data = &row->operation;
    parser->uses_c |= row->spelling == C || (row->level == RELATION && is_link(parser, first));
    parser->uses_fortran |= row->spelling == FORTRAN;
    return node;
}

/* A sign that follows another operator is an extension, and takes in no more than that operator. */
static struct syntax_node *parse_prefixed(struct fortran_parser *parser, int lowest)
{
    if (is_next(parser, "++") || is_next(parser, "--"))
        parser->uses_c = true;
    for (const struct fortran_operator *row = prefixes; row < prefixes + COUNT_OF(prefixes); row++)
        if (fortran_accept(parser, row->operation.name))
            return operator_node(
                parser, row, parse_level(parser, row->level == NOT ? NOT : MAX(row->level, lowest)),
                NULL);
    struct type *type = fortran_cast_type(parser);
    if (type) {
        struct syntax_node *cast = parser_node(
            &parser->base, NODE_CAST, loaded(parser, parse_level(parser, POWER + 1)), NULL);
        cast->type = type;
        parser->uses_fortran = true;
        return cast;
    }
    bool is_address = fortran_accept(parser, "&");
    if (!is_address && !fortran_accept(parser, "*"))
        return parse_postfix(parser);
    struct syntax_node *operand = parse_level(parser, POWER + 1);
    parser->uses_c = true;
    return parser_node(&parser->base, is_address ? NODE_ADDRESS : NODE_DEREFERENCE,
                       is_address ? loaded(parser, operand) : operand, NULL);
}

static const struct fortran_operator *next_binary(struct fortran_parser *parser)
{
    if (is_next(parser, "/)"))
        return NULL;
    for (const struct fortran_operator *row = binaries; row < binaries + COUNT_OF(binaries); row++)
        if (strncasecmp(parser->base.next, row->operation.name, strlen(row->operation.name)) == 0)
            return row;
    return NULL;
}

static struct syntax_node *parse_level(struct fortran_parser *parser, int lowest)
{
    struct syntax_node *left =
        parser_descend(&parser->base) ? parse_prefixed(parser, lowest) : NULL;
    for (const struct fortran_operator *row; (row = next_binary(parser)) && row->level >= lowest;) {
        fortran_accept(parser, row->operation.name);
        left = operator_node(parser, row, left,
                             parse_level(parser, row->level + (row->level != POWER)));
    }
    if (lowest == 0 && fortran_accept(parser, "@")) {
        parser->uses_c = true;
        left = parser_node(&parser->base, NODE_REPEAT, loaded(parser, left),
                           loaded(parser, parse_level(parser, SUM)));
    }
    parser->base.depth--;
    return left;
}

/* A lone real literal keeps its digits when it is assigned to a variable of double precision. */
struct syntax_node *fortran_statement(struct fortran_parser *parser)
{
    parser_peek(&parser->base);
    const char *start = parser->base.next;
    struct syntax_node *left = parse_expression(parser), *node;
    if (fortran_accept(parser, "=>")) {
        node = fortran_node(parser, fortran_evaluate_association, left,
                            fortran_accept(parser, "null()") ? NULL : parse_expression(parser));
        parser->uses_fortran = true;
    } else if (is_next(parser, "=")) {
        bool is_debuggers =
            *start == '$' && strcspn(start, "(%") > (size_t)(parser->base.next - start);
        fortran_accept(parser, "=");
        struct syntax_node *right = parse_expression(parser);
        fortran_widen_literal(right);
        parser->uses_c |= is_link(parser, left) && has_type(parser, right, type_is_integral);
        node = is_debuggers ? fortran_node(parser, NULL, left, loaded(parser, right))
                            : fortran_node(parser, fortran_evaluate_assignment, left, right);
    } else {
        return left;
    }
    node->kind = NODE_ASSIGN;
    return node;
}
