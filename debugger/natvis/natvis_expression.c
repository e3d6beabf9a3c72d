/* Natvis expressions go through the parser and evaluator of C++. This file supplies their names. */
#include "debugger/natvis/natvis_run.h"

#include "common/clock.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/languages/c.h"
#include "debugger/values/evaluate.h"
#include "debugger/values/object.h"
#include "debugger/values/template_arguments.h"

#include <ctype.h>

/* What $i and $T1 become, since the parser has other uses for `$`. */
#define INDEX_NAME "__natvis_i"
#define TYPE_PREFIX "__natvis_T"

enum { MOST_ARGUMENTS = 16 };

/* The type that a wildcard stands for, if it can be bound by its entry and not by its name. */
static struct type *captured_type(const struct natvis_match *match, size_t number)
{
    int argument =
        number - 1 < match->captures.count ? match->captures.items[number - 1].argument : -1;
    struct type *type = argument < 0 ? NULL : template_argument_type(match->type, argument);
    return type && type->symbols && type->kind != TYPE_ARRAY ? type : NULL;
}

/* As part of a longer name, or in a string, only the text of a type will do. */
static bool needs_text(const struct buffer *before, const char *after)
{
    size_t end = before->size, quotes = 0;
    for (size_t i = 0; i < before->size; i++)
        quotes += before->bytes[i] == '"';
    while (end > 0 && before->bytes[end - 1] == ' ')
        end--;
    bool follows_cast = end > 5 && strncmp(before->bytes + end - 6, "_cast<", 6) == 0;
    return quotes % 2 || text_starts_with(after, "::") ||
           (end > 0 && strchr("<,", before->bytes[end - 1]) && !follows_cast);
}

/* Copies a word, without the types and suffixes that only Microsoft's compiler has. Returns its
 * end. */
static const char *substitute_word(const char *text, struct buffer *out)
{
    static const char *const types[][2] = {
        {"__int8", "char"}, {"__int16", "short"}, {"__int32", "int"}, {"__int64", "long"}};
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    AUTO_FREE char *word = string_copy_part(text, length);
    const char *meaning = word;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        meaning = strcmp(word, types[i][0]) == 0 ? types[i][1] : meaning;
    if (isdigit((unsigned char)*word) && text_ends_with(word, "i64"))
        memcpy(word + length - strlen("i64"), "l", sizeof "l");
    buffer_append_string(out, meaning);
    return text + length;
}

static struct error *substitute(const struct natvis_match *match, const char *text,
                                struct buffer *out)
{
    while (*text) {
        if (isalnum((unsigned char)*text) || *text == '_') {
            text = substitute_word(text, out);
        } else if (*text != '$' || text[1] == '"' || text[1] == '\'') {
            buffer_append_char(out, *text++);
        } else if (text[1] == 'i' && !isalnum((unsigned char)text[2])) {
            buffer_append_string(out, INDEX_NAME);
            text += strlen("$i");
        } else if (text[1] == 'T' && isdigit((unsigned char)text[2])) {
            size_t number = strtoul(text + 2, (char **)&text, 10);
            if (number - 1 >= match->captures.count)
                return error_format("the type's Name has no wildcard for $T%zu", number);
            if (captured_type(match, number) && !needs_text(out, text))
                buffer_format(out, TYPE_PREFIX "%zu", number);
            else
                buffer_append(out, match->captures.items[number - 1].text,
                              match->captures.items[number - 1].length);
        } else {
            return error_format("the only names with a $ are $i, $T1, $T2 and so on");
        }
        if (out->size > 1 << 16)
            return error_format("the expression is too long");
    }
    return NULL;
}

static struct natvis_variable *find_variable(const struct natvis_scope *scope, const char *name)
{
    for (size_t i = scope->variable_count; i-- > 0;)
        if (scope->variables[i].name && strcmp(scope->variables[i].name, name) == 0)
            return &scope->variables[i];
    return NULL;
}

struct entry_finder {
    struct process *process;
    struct symbols *symbols;
    struct binding *result;
};

static bool bind_entry(const struct symbols_entry *entry, void *data)
{
    struct entry_finder *finder = data;
    Dwarf_Die die = entry->die;
    *finder->result =
        entry->kind == SYMBOLS_ENTRY_VARIABLE
            ? lookup_entry(finder->process, finder->symbols, &die)
            : (struct binding){.kind = entry->kind == SYMBOLS_ENTRY_TYPE ? BINDING_TYPE
                                                                         : BINDING_ENUMERATOR,
                               .symbols = finder->symbols,
                               .die = die,
                               .enumeration = entry->parent};
    return true;
}

static bool bind_type(struct type *type, struct binding *result)
{
    if (type)
        *result =
            (struct binding){.kind = BINDING_TYPE, .symbols = type->symbols, .die = type->die};
    return type;
}

/* A type or enumerator that the class declares, or one of its template parameters. */
static bool bind_inner(struct type *class, const char *name, struct binding *result)
{
    DIE_FOREACH_CHILD(child, &class->die) {
        int tag = dwarf_tag(&child);
        *result = (struct binding){.kind = BINDING_TYPE, .symbols = class->symbols, .die = child};
        if (tag == DW_TAG_template_type_parameter && die_is_named(&child, name))
            return die_reference(&child, DW_AT_type, &result->die);
        if ((tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type || die_is_class(tag)) &&
            die_is_named(&child, name))
            return true;
    }
    return false;
}

/* Looks as a method of the class would: in it, in its bases, and in the scopes around each. */
static bool find_around(struct type *class, const char *name, unsigned depth,
                        struct entry_finder *finder)
{
    class = type_complete(class);
    if (!class->symbols || class->kind != TYPE_STRUCT || depth == DIE_MAX_DEPTH)
        return false;
    if (bind_inner(class, name, finder->result))
        return true;
    Dwarf_Die scope = class->die;
    finder->symbols = class->symbols;
    for (bool is_inside = true; is_inside;) {
        Dwarf_Die inner = scope;
        is_inside = symbols_die_parent(&inner, &scope);
        if (!is_inside && depth > 0)
            break;
        AUTO_FREE char *full =
            is_inside ? string_format("%s::%s", symbols_die_name(class->symbols, &inner), name)
                      : string_copy(name);
        if (symbols_find_entries(class->symbols, full,
                                 SYMBOLS_ENTRY_TYPE | SYMBOLS_ENTRY_ENUMERATOR |
                                     SYMBOLS_ENTRY_VARIABLE,
                                 bind_entry, finder))
            return true;
    }
    ARRAY_FOREACH(member, type_members(class))
        if (member->is_base && find_around(member->type, name, depth + 1, finder))
            return true;
    return false;
}

struct name_supplier {
    struct scope_names names;
    const struct natvis_scope *scope;
};

static bool has_member(const struct natvis_scope *scope, const char *name)
{
    struct type *holder;
    Dwarf_Die member;
    return lookup_in_class(scope->self.type, name, &holder, &member) &&
           dwarf_tag(&member) != DW_TAG_subprogram;
}

static bool find_name(const struct scope_names *names, const char *name, struct binding *result)
{
    const struct natvis_scope *scope = CONTAINER_OF(names, struct name_supplier, names)->scope;
    struct entry_finder finder = {scope->self.context->process, .result = result};
    *result = (struct binding){.kind = BINDING_SUPPLIED};
    if (text_starts_with(name, TYPE_PREFIX))
        return bind_type(captured_type(scope->match, strtoul(name + strlen(TYPE_PREFIX), NULL, 10)),
                         result);
    return strcmp(name, "this") == 0 || strcmp(name, INDEX_NAME) == 0 ||
           find_variable(scope, name) || has_member(scope, name) ||
           natvis_has_function(scope, name) || find_around(scope->self.type, name, 0, &finder) ||
           (!type_equal(scope->self.type, scope->owner.type) &&
            find_around(scope->owner.type, name, 0, &finder));
}

static const struct natvis_scope *scope_of(const struct evaluation *evaluation)
{
    return natvis_state_of(evaluation->context)->scope;
}

static struct error *evaluate_name(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    const struct natvis_scope *scope = scope_of(evaluation);
    const struct natvis_variable *variable = find_variable(scope, node->text);
    bool is_found = true;
    if (variable)
        *result = variable->value;
    else if (strcmp(node->text, "this") == 0)
        *result = value_view_pointer_to(&scope->self);
    else if (strcmp(node->text, INDEX_NAME) != 0)
        TRY(object_find_member(&scope->self, node->text, &is_found, result));
    else if (scope->has_index)
        *result =
            value_of_integer(evaluation->context,
                             type_builtin(evaluation->context->types, BUILTIN_LONG), scope->index);
    else
        return error_format("$i has no value here");
    return is_found ? NULL : error_format("%s is a function; call it", node->text);
}

static struct error *evaluate_supplied_call(const struct evaluation *evaluation,
                                            const struct syntax_node *node, struct value *result)
{
    struct value arguments[MOST_ARGUMENTS];
    struct view_call call = {.name = node->operands[0]->text, .arguments = arguments};
    for (const struct syntax_node *each = node->operands[1]; each; each = each->next) {
        if (call.count == MOST_ARGUMENTS)
            return error_format("a call can pass at most %d arguments", MOST_ARGUMENTS);
        TRY(evaluate_node(evaluation, each, &arguments[call.count++]));
    }
    TRY(natvis_call(scope_of(evaluation), false, &call));
    *result = call.result;
    return call.is_answered
               ? NULL
               : error_format("no Intrinsic %s takes %zu arguments", call.name, call.count);
}

/* A variable keeps the type of its initial value, as in Visual Studio. */
static struct error *evaluate_update(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    struct natvis_variable *variable = find_variable(scope_of(evaluation), node->operands[0]->text);
    struct value given;
    TRY(evaluate_node(evaluation, node->operands[1], &given));
    if (!variable)
        return error_format("a view may assign only to its own variables");
    struct value old = variable->value, changed = node->kind == NODE_ASSIGN ? given : old;
    if (node->kind != NODE_ASSIGN)
        TRY(arithmetic_binary(node->operation, &changed, given));
    struct type *own = type_bare(old.type);
    if (own->kind == TYPE_POINTER && type_bare(own->target)->kind == TYPE_VOID)
        TRY(arithmetic_load(&changed));
    else
        TRY(arithmetic_convert(&changed, old.type));
    if (!evaluation->context->types_only)
        variable->value = changed;
    *result = node->kind == NODE_POST_UPDATE ? old : changed;
    return NULL;
}

/* For `*(T *)&name`, which must work for a variable although that has no address. */
static struct error *evaluate_reinterpreted(const struct evaluation *evaluation,
                                            const struct syntax_node *node, struct value *result)
{
    const struct syntax_node *cast = node->operands[0];
    TRY(evaluate_node(evaluation, cast->operands[0]->operands[0], result));
    result->type = type_bare(cast->type)->target;
    return NULL;
}

static bool is_supplied(const struct syntax_node *node)
{
    return node && node->kind == NODE_NAME && node->binding->kind == BINDING_SUPPLIED;
}

static bool reinterprets_variable(const struct natvis_scope *scope, const struct syntax_node *node)
{
    const struct syntax_node *cast = node->kind == NODE_DEREFERENCE ? node->operands[0] : NULL;
    if (!cast || cast->kind != NODE_CAST || type_bare(cast->type)->kind != TYPE_POINTER ||
        !type_is_scalar(type_bare(cast->type)->target) || cast->operands[0]->kind != NODE_ADDRESS)
        return false;
    const struct syntax_node *name = cast->operands[0]->operands[0];
    return is_supplied(name) && find_variable(scope, name->text);
}

static void take_over_names(const struct natvis_scope *scope, struct syntax_node *node)
{
    for (; node; node = node->next) {
        bool assigns = node->kind == NODE_ASSIGN || node->kind == NODE_UPDATE ||
                       node->kind == NODE_POST_UPDATE;
        if (is_supplied(node))
            node->evaluate = evaluate_name;
        else if (node->kind == NODE_CALL && is_supplied(node->operands[0]))
            node->evaluate = evaluate_supplied_call;
        else if (assigns && is_supplied(node->operands[0]))
            node->evaluate = evaluate_update;
        else if (reinterprets_variable(scope, node))
            node->evaluate = evaluate_reinterpreted;
        for (size_t i = 0; i < COUNT_OF(node->operands); i++)
            take_over_names(scope, node->operands[i]);
    }
}

/* An expression as it was parsed for one match and one type of `*this`. */
struct compiled_expression {
    const void *key[3];
    const struct syntax_node *root;
    const char *problem;
};

static struct error *parse(const struct natvis_scope *scope, const char *text,
                           const struct syntax_node **root)
{
    struct value_context *context = scope->self.context;
    struct name_supplier supplier = {{find_name}, scope};
    struct scope global = scope_global(context->process);
    AUTO_BUFFER struct buffer source = {0};
    TRY(substitute(scope->match, text, &source));
    struct syntax *syntax = memory_allocate(sizeof *syntax);
    ARRAY_PUSH(&natvis_state_of(context)->syntaxes, syntax);
    syntax->types.process = context->process;
    global.names = &supplier.names;
    TRY(c_parse(&global, buffer_string(&source), syntax));
    take_over_names(scope, syntax->root);
    *root = syntax->root;
    return NULL;
}

static const struct compiled_expression *compile(const struct natvis_scope *scope,
                                                 const struct natvis_expression *expression)
{
    struct value_context *context = scope->self.context;
    struct compiled_expression wanted = {
        .key = {expression, scope->match, type_bare(scope->self.type)->die.addr}};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(wanted.key); i++)
        hash = hash_number(hash + (uintptr_t)wanted.key[i]) >> 1;
    uint64_t *slot = table_insert(&natvis_state_of(context)->compiled, hash);
    const struct compiled_expression *known = (const void *)(uintptr_t)*slot;
    if (known && memcmp(known->key, wanted.key, sizeof wanted.key) == 0)
        return known;
    /* Looking a name up may read the debug information of a large program for the first time. */
    uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO_ERROR struct error *error = parse(scope, expression->text, &wanted.root);
    natvis_allow_time(context, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    wanted.problem =
        error ? arena_adopt(&context->scratch.memory, string_copy(error->message)) : NULL;
    known = arena_copy(&context->scratch.memory, &wanted, sizeof wanted);
    *table_insert(&natvis_state_of(context)->compiled, hash) = (uintptr_t)known;
    return known;
}

struct error *natvis_compute(const struct natvis_scope *scope,
                             const struct natvis_expression *expression, struct value *result)
{
    struct value_context *context = scope->self.context;
    struct natvis_state *state = natvis_state_of(context);
    TRY(natvis_step(context));
    const struct compiled_expression *compiled = compile(scope, expression);
    if (compiled->problem)
        return error_format("%s", compiled->problem);
    const struct natvis_scope *outer = state->scope;
    bool was_read_only = context->is_read_only;
    state->scope = scope;
    context->is_read_only = true;
    struct error *error =
        evaluate_node(&(struct evaluation){.context = context}, compiled->root, result);
    context->is_read_only = was_read_only;
    state->scope = outer;
    return error;
}

struct error *natvis_evaluate(const struct natvis_scope *scope,
                              const struct natvis_expression *expression, struct value *result)
{
    return natvis_locate(expression->element, natvis_compute(scope, expression, result));
}

static bool lists_view(const char *names, const char *name)
{
    for (size_t length; name && *(names += strspn(names, "; ")); names += length) {
        length = strcspn(names, "; ");
        if (length == strlen(name) && strncmp(names, name, length) == 0)
            return true;
    }
    return false;
}

struct error *natvis_applies(const struct natvis_scope *scope, const struct natvis_element *element,
                             bool *applies)
{
    const char *included = natvis_attribute(element, "IncludeView");
    const char *excluded = natvis_attribute(element, "ExcludeView");
    struct value value = scope->self;
    *applies = false;
    if ((included && !lists_view(included, scope->view_name)) ||
        (excluded && lists_view(excluded, scope->view_name)))
        return NULL;
    if (element->condition) {
        TRY(natvis_evaluate(scope, element->condition, &value));
        TRY(natvis_locate(element, arithmetic_test(value, applies)));
    }
    *applies |= !element->condition || scope->self.context->types_only;
    return NULL;
}

struct error *natvis_unless_optional(const struct natvis_scope *scope,
                                     const struct natvis_element *element, struct error *error)
{
    if (!element->is_optional || natvis_state_of(scope->self.context)->is_out_of_time)
        return error;
    error_destroy(error);
    return NULL;
}

struct error *natvis_choose(const struct natvis_scope *scope, const struct natvis_element *parent,
                            enum natvis_kind kind, const struct natvis_element **chosen,
                            struct value *result)
{
    *chosen = NULL;
    NATVIS_FOREACH(child, parent)
    {
        bool applies = false;
        struct error *error = child->kind == kind ? natvis_applies(scope, child, &applies) : NULL;
        if (applies && !error)
            error = kind == NATVIS_VALUE_NODE || kind == NATVIS_STRING_VIEW
                        ? natvis_present(scope, child->expression, result)
                        : natvis_evaluate(scope, child->expression, result);
        if (applies && !error) {
            *chosen = child;
            break;
        }
        TRY(natvis_unless_optional(scope, child, error));
    }
    return NULL;
}
