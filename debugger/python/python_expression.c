/* The expressions that only read: a name, with attributes and subscripts, and len(), id() or type()
 * of one. Any other text in a Python frame is C, in the global scope. */
#include "debugger/python/python.h"
#include "debugger/python/python_repr.h"
#include "debugger/values/evaluate.h"

#include <ctype.h>
#include <inttypes.h>

/* Each level of an expression has a heap on the stack, so there may be few. */
enum { MOST_NODES = 64, MOST_KEYS = 1 << 22, LONGEST_KEY = 1 << 16 };

struct python_parser {
    const char *next;
    struct syntax *syntax;
    struct python_heap *heap;
    const struct python_call *call;
    unsigned node_count;
    bool names_variable; /* so the text was meant as Python */
};

static struct error *open_heap(const struct evaluation *evaluation, struct python_heap *heap)
{
    return python_heap_init(heap, evaluation->context->process)
               ? NULL
               : error_of_kind(ERROR_STATE, "the program has no Python interpreter now");
}

/* With no frame, as when an expression is checked, only the type of the result matters. */
static bool gives_any_object(const struct evaluation *evaluation, struct value *result)
{
    *result = python_value(NULL, evaluation->context, 0);
    return evaluation->context->types_only && !evaluation->frame;
}

static struct error *evaluate_object(const struct evaluation *evaluation, struct python_heap *heap,
                                     const struct syntax_node *node, struct python_object *object)
{
    struct value value;
    uint64_t address;
    TRY(evaluate_node(evaluation, node, &value));
    TRY(open_heap(evaluation, heap));
    if (type_bare(value.type)->language != &python_language)
        return error_format("a number has no attributes or items");
    memcpy(&address, value.bytes, sizeof address);
    if (python_object_read(heap, address, object))
        return NULL;
    return address ? error_of_kind(ERROR_UNAVAILABLE, "no Python object at 0x%" PRIx64, address)
                   : error_of_kind(ERROR_UNAVAILABLE, "%s is unbound", node->text ?: "the item");
}

/* A variable is taken from the nearest call of its function, as in C. */
static struct error *evaluate_name(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    const struct python_call *scope = node->data;
    const struct frame *frame = evaluation->frame;
    struct python_heap heap;
    uint64_t found;
    if (gives_any_object(evaluation, result))
        return NULL;
    while (frame && frame->python.code != scope->code)
        frame = stack_frame(frame->stack, frame->index + 1);
    if (!frame)
        return error_of_kind(ERROR_UNAVAILABLE, "%s is not active", scope->function->name);
    TRY(open_heap(evaluation, &heap));
    if (!python_find_variable(&heap, frame->python.frame, frame->python.code, node->text, &found))
        return error_of_kind(ERROR_NOT_FOUND, "%s is no longer defined", node->text);
    *result = python_value(&heap, evaluation->context, found);
    return NULL;
}

static struct error *evaluate_attribute(const struct evaluation *evaluation,
                                        const struct syntax_node *node, struct value *result)
{
    struct python_heap heap;
    struct python_object object = {0};
    uint64_t found;
    if (gives_any_object(evaluation, result))
        return NULL;
    TRY(evaluate_object(evaluation, &heap, node->operands[0], &object));
    if (!python_find_attribute(&heap, &object, node->text, &found))
        return error_of_kind(ERROR_NOT_FOUND, "the %s object holds no attribute %s",
                             object.type_name, node->text);
    *result = python_value(&heap, evaluation->context, found);
    return NULL;
}

/* Keys are compared by their text, which tells apart the values of the built-in types. */
static struct error *spell_key(const struct evaluation *evaluation, const struct syntax_node *node,
                               char **text)
{
    struct python_heap heap;
    struct python_object key = {0};
    struct value number;
    if (node->kind == NODE_STRING) {
        *text = string_copy(node->text);
    } else if (node->kind == NODE_CALL && strcmp(node->text, "type") != 0) {
        uint64_t count;
        TRY(evaluate_node(evaluation, node, &number));
        memcpy(&count, number.bytes, sizeof count);
        *text = string_format("%" PRIu64, count);
    } else {
        TRY(evaluate_object(evaluation, &heap, node, &key));
        *text = python_describe_key(&heap, key.address, LONGEST_KEY);
    }
    return NULL;
}

static struct error *find_by_key(struct python_heap *heap, struct python_items *items,
                                 const char *wanted, uint64_t *found)
{
    uint64_t key;
    while (items->taken < MOST_KEYS && python_items_next(heap, items, &key, found)) {
        AUTO_FREE char *text = python_describe_key(heap, key, strlen(wanted));
        if (strcmp(text, wanted) == 0)
            return NULL;
    }
    return items->taken == items->count
               ? error_of_kind(ERROR_NOT_FOUND, "the dictionary has no key %.200s", wanted)
               : error_of_kind(ERROR_UNAVAILABLE, "%.200s is not among the first %" PRIu64 " keys",
                               wanted, items->taken);
}

static struct error *find_by_index(struct python_heap *heap, struct python_items *items,
                                   const char *text, uint64_t *found)
{
    char *end;
    uint64_t key;
    int64_t index = strtoll(text, &end, 10), count = (int64_t)items->count;
    if (end == text || *end)
        return error_format("an index must be an int, and %.200s is not", text);
    if (index < -count || index >= count)
        return error_of_kind(ERROR_NOT_FOUND, "index %s is out of range; the length is %" PRId64,
                             text, count);
    return python_items_skip_to(heap, items, (uint64_t)(index < 0 ? index + count : index)) &&
                   python_items_next(heap, items, &key, found)
               ? NULL
               : error_of_kind(ERROR_UNAVAILABLE, "the container is damaged");
}

static struct error *evaluate_subscript(const struct evaluation *evaluation,
                                        const struct syntax_node *node, struct value *result)
{
    struct python_heap heap;
    struct python_object object = {0};
    struct python_items items;
    AUTO_FREE char *key = NULL;
    uint64_t found = 0;
    if (gives_any_object(evaluation, result))
        return NULL;
    TRY(spell_key(evaluation, node->operands[1], &key));
    TRY(evaluate_object(evaluation, &heap, node->operands[0], &object));
    if (object.kind != PYTHON_DICT && object.kind != PYTHON_LIST && object.kind != PYTHON_TUPLE)
        return error_format(
            "only a list, tuple or dict can have a subscript here, and this is of type %s",
            object.type_name);
    if (!python_items_open(&heap, &object, &items))
        return error_of_kind(ERROR_UNAVAILABLE, "the container is damaged");
    TRY(object.kind == PYTHON_DICT ? find_by_key(&heap, &items, key, &found)
                                   : find_by_index(&heap, &items, key, &found));
    *result = python_value(&heap, evaluation->context, found);
    return NULL;
}

static struct error *find_length(struct python_heap *heap, const struct python_object *object,
                                 uint64_t *length)
{
    struct python_items items;
    if (object->kind == PYTHON_STR || object->kind == PYTHON_BYTES ||
        object->kind == PYTHON_BYTEARRAY)
        *length = python_heap_word(heap, object->address + heap->offsets.body);
    else if (python_items_open(heap, object, &items))
        *length = items.count;
    else
        return error_format("the length of this %s cannot be read", object->type_name);
    return NULL;
}

static struct error *evaluate_builtin(const struct evaluation *evaluation,
                                      const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    struct python_heap heap;
    struct python_object object = {0};
    bool has_object = !gives_any_object(evaluation, result);
    if (has_object)
        TRY(evaluate_object(evaluation, &heap, node->operands[0], &object));
    uint64_t number = object.address;
    if (has_object && strcmp(node->text, "len") == 0)
        TRY(find_length(&heap, &object, &number));
    *result = strcmp(node->text, "type") == 0
                  ? python_value(has_object ? &heap : NULL, context, object.type)
                  : value_of_integer(context, type_builtin(context->types, BUILTIN_LONG), number);
    return NULL;
}

static bool accept(struct python_parser *parser, char sign)
{
    parser->next += strspn(parser->next, " \t");
    bool is_there = *parser->next == sign;
    parser->next += is_there && sign;
    return is_there;
}

static struct syntax_node *add_node(struct python_parser *parser, struct syntax_node node)
{
    return parser->node_count++ < MOST_NODES
               ? arena_copy(&parser->syntax->types.memory, &node, sizeof node)
               : NULL;
}

static const char *keep(struct python_parser *parser, char *text)
{
    return arena_adopt(&parser->syntax->types.memory, text);
}

static const char *read_name(struct python_parser *parser)
{
    const char *start = parser->next += strspn(parser->next, " \t");
    while (isalnum((unsigned char)*parser->next) || *parser->next == '_' || *parser->next & 0x80)
        parser->next++;
    return parser->next == start || isdigit((unsigned char)*start)
               ? NULL
               : keep(parser, string_copy_part(start, parser->next - start));
}

/* Spells a quoted string as `repr` would. Escapes other than those of quotes stay as they are. */
static char *read_string(struct python_parser *parser)
{
    bool is_bytes = *parser->next == 'b';
    const char *at = parser->next + is_bytes;
    char quote = *at++;
    AUTO_BUFFER struct buffer text = {0};
    for (; *at && *at != quote; at++) {
        if (*at == '\\' && (at[1] == '\'' || at[1] == '"'))
            at++;
        else if (*at == '\\' && at[1])
            buffer_append_char(&text, *at++);
        buffer_append_char(&text, *at);
    }
    if (!*at)
        return NULL;
    parser->next = at + 1;
    const char *plain = buffer_string(&text);
    quote = strchr(plain, '\'') && !strchr(plain, '"') ? '"' : '\'';
    struct buffer spelled = {0};
    buffer_format(&spelled, "%s%c", is_bytes ? "b" : "", quote);
    for (at = plain; *at; at++)
        buffer_format(&spelled, *at == quote ? "\\%c" : "%c", *at);
    buffer_append_char(&spelled, quote);
    return buffer_take(&spelled);
}

static struct syntax_node *read_expression(struct python_parser *parser);

/* Appends a literal: a string, a number, a constant or a tuple of them. */
static bool read_literal(struct python_parser *parser, struct buffer *text, unsigned depth)
{
    const char *start = parser->next += strspn(parser->next, " \t");
    if (depth < MOST_NODES && accept(parser, '(')) {
        size_t count = 0;
        buffer_append_char(text, '(');
        for (bool may_go_on = true; !accept(parser, ')'); may_go_on = accept(parser, ',')) {
            buffer_append_string(text, count++ ? ", " : "");
            if (!may_go_on || !read_literal(parser, text, depth + 1))
                return false;
        }
        buffer_append_string(text, count == 1 ? ",)" : ")");
        return true;
    }
    if (start[*start == 'b'] == '\'' || start[*start == 'b'] == '"') {
        AUTO_FREE char *string = read_string(parser);
        buffer_append_string(text, string ?: "");
        return string;
    }
    if (isdigit((unsigned char)start[*start == '-'])) {
        parser->next += strspn(start, "0123456789.e+-");
        buffer_append(text, start, parser->next - start);
        return true;
    }
    const char *name = read_name(parser);
    buffer_append_string(text, name ?: "");
    return name && (!strcmp(name, "None") || !strcmp(name, "True") || !strcmp(name, "False"));
}

static struct syntax_node *read_key(struct python_parser *parser)
{
    const char *start = parser->next;
    AUTO_BUFFER struct buffer text = {0};
    if (read_literal(parser, &text, 0))
        return add_node(parser, (struct syntax_node){.kind = NODE_STRING,
                                                     .text = keep(parser, buffer_take(&text))});
    parser->next = start;
    return read_expression(parser);
}

static struct syntax_node *read_primary(struct python_parser *parser)
{
    static const struct binding variable = {.kind = BINDING_SUPPLIED};
    const char *name = read_name(parser);
    uint64_t found;
    if (!name || parser->node_count++ >= MOST_NODES)
        return NULL;
    if ((!strcmp(name, "len") || !strcmp(name, "id") || !strcmp(name, "type")) &&
        accept(parser, '(')) {
        struct syntax_node *operand = read_expression(parser);
        return operand && accept(parser, ')')
                   ? add_node(parser, (struct syntax_node){.evaluate = evaluate_builtin,
                                                           .kind = NODE_CALL,
                                                           .operands = {operand},
                                                           .text = name})
                   : NULL;
    }
    if (!python_find_variable(parser->heap, parser->call->frame, parser->call->code, name, &found))
        return NULL;
    parser->names_variable = true;
    return add_node(parser, (struct syntax_node){.evaluate = evaluate_name,
                                                 .data = parser->call,
                                                 .kind = NODE_OWN,
                                                 .text = name,
                                                 .binding = (struct binding *)&variable});
}

static struct syntax_node *read_expression(struct python_parser *parser)
{
    struct syntax_node *node = read_primary(parser);
    while (node) {
        struct syntax_node next = {.kind = NODE_OWN, .operands = {node}};
        if (accept(parser, '.')) {
            next.evaluate = evaluate_attribute;
            if (!(next.text = read_name(parser)))
                return NULL;
        } else if (accept(parser, '[')) {
            next.evaluate = evaluate_subscript;
            if (!(next.operands[1] = read_key(parser)) || !accept(parser, ']'))
                return NULL;
        } else {
            break;
        }
        node = add_node(parser, next);
    }
    return node;
}

static struct error *parse_c(const struct scope *scope, const char *text, struct syntax *syntax)
{
    struct scope global = scope_global(scope->process);
    global.convenience = scope->convenience;
    return language_of_scope(&global)->parse(&global, text, syntax);
}

/* The length of "$NAME =" at the start of `text`, or 0. */
static size_t length_of_setting(struct python_parser parser)
{
    const char *start = parser.next;
    return accept(&parser, '$') && read_name(&parser) && accept(&parser, '=') && *parser.next != '='
               ? (size_t)(parser.next - start)
               : 0;
}

/* For text that is not Python. A variable at its start hides whatever C has of that name, but
 * Python's `int` and `abs` are no variables. */
static struct error *parse_otherwise(struct python_parser *parser, const struct scope *scope,
                                     const char *text)
{
    AUTO_ERROR struct error *error = parse_c(scope, text, parser->syntax);
    const char *name = read_name(parser);
    uint64_t found;
    if (parser->names_variable &&
        (error || (name && python_find_own_variable(parser->heap, scope->python.frame,
                                                    scope->python.code, name, &found))))
        return error_format(
            "%.200s: in a Python frame, an expression is a name with attributes and "
            "subscripts, or len(), id() or type() of one; cdbx runs no Python code",
            text);
    if (!error || error->kind != ERROR_NOT_FOUND)
        return TAKE(error);
    if (name && !*parser->next)
        return error_of_kind(ERROR_NOT_FOUND, "\"%s\" is not defined in the scope of %s", name,
                             scope->python.function->name);
    return error_prefix(TAKE(error), "read as C, since it is no simple Python");
}

struct error *python_parse(const struct scope *scope, const char *text, struct syntax *syntax)
{
    if (!scope)
        return error_format("Python's names need a frame");
    struct python_heap heap;
    struct python_parser parser = {
        .next = text,
        .syntax = syntax,
        .heap = &heap,
        .call = arena_copy(&syntax->types.memory, &scope->python, sizeof scope->python)};
    size_t setting = length_of_setting(parser);
    parser.next += setting;
    struct syntax_node *root =
        python_heap_init(&heap, scope->process) ? read_expression(&parser) : NULL;
    if (!root || !accept(&parser, '\0')) {
        parser.next = text + setting;
        return parse_otherwise(&parser, scope, text);
    }
    syntax->root = root;
    if (setting) {
        TRY(parse_c(scope, keep(&parser, string_format("%.*s 0", (int)setting, text)), syntax));
        syntax->root->operands[1] = root;
    }
    syntax->uses_frame = true;
    return NULL;
}
