/* Chooses between Fortran's reading of a text and C's. Text that has a spelling of C's and none of
 * Fortran's is C, and so is text that only C can read. */
#include "debugger/languages/fortran_parser.h"

#include "common/symbols/die.h"
#include "debugger/languages/c.h"

static bool has_effect(const struct syntax_node *node)
{
    for (; node; node = node->next)
        if (node->kind == NODE_ASSIGN || node->kind == NODE_CALL || has_effect(node->operands[0]) ||
            has_effect(node->operands[1]) || has_effect(node->operands[2]))
            return true;
    return false;
}

/* The type of a plain name is the declared one, and not that of its target. */
static struct error *evaluate_top(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    return node->kind == NODE_NAME ? evaluate_as_declared(evaluation, node, result)
                                   : fortran_evaluate(evaluation, node, result);
}

/* Bounds, lengths and dynamic types are in the program's data, which `whatis` may read. */
static bool evaluate_for_type(const struct evaluation *evaluation, const struct syntax_node *node,
                              struct value *result)
{
    struct value_context *context = evaluation->context;
    context->types_only = false;
    struct evaluation reading = *evaluation;
    reading.forbids_calls = true;
    bool has_failed = error_occurred(evaluate_top(&reading, node, result));
    context->types_only = true;
    return !has_failed;
}

static struct error *evaluate_root(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    const struct syntax_node *top = node->data;
    if (!context->types_only)
        return fortran_evaluate(evaluation, top, result);
    AUTO_ERROR struct error *error = evaluate_top(evaluation, top, result);
    struct value actual;
    if (evaluation->frame && !has_effect(top) && evaluate_for_type(evaluation, top, &actual)) {
        *result = actual;
        return NULL;
    }
    if (!error || error->kind != ERROR_UNAVAILABLE)
        return TAKE(error);
    struct type unknown = {
        .kind = TYPE_OPAQUE, .language = &fortran_language, .name = "<known only at run time>"};
    *result = value_at(context, type_create(&context->scratch, &unknown), 0);
    return NULL;
}

/* A comparison that C spells in the same way gives 1 or 0, as it does in C. */
static struct error *evaluate_shared_comparison(const struct evaluation *evaluation,
                                                const struct syntax_node *node,
                                                struct value *result)
{
    TRY(evaluate_root(evaluation, node, result));
    return type_bare(result->type)->kind == TYPE_BOOL
               ? arithmetic_convert(result, type_builtin(evaluation->context->types, BUILTIN_INT))
               : NULL;
}

/* A pointer that is asked for in C's syntax is shown as an address. */
static struct error *evaluate_c_root(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    TRY(evaluate_as_declared(evaluation, node->data, result));
    struct type *type = type_bare(result->type);
    if (!evaluation->context->types_only && type->kind == TYPE_POINTER) {
        result->type = type_create(&evaluation->context->scratch, type);
        result->type->language = type->language == &fortran_language ? NULL : type->language;
    }
    return NULL;
}

/* The new root answers the same questions about the text as the old one. */
static struct syntax_node *wrap_root(struct syntax *syntax, struct syntax_node *top,
                                     syntax_evaluator *evaluate)
{
    struct syntax_node *root = arena_copy(&syntax->types.memory, top, sizeof *top);
    root->evaluate = evaluate;
    root->data = top;
    return root;
}

/* C would pass the arguments of such a call by value, or call the C library's function. */
static bool calls_fortran(const struct syntax_node *node, bool is_cast)
{
    for (; node; node = node->next) {
        const struct syntax_node *callee = node->kind == NODE_CALL ? node->operands[0] : NULL;
        struct binding *binding = callee && callee->kind == NODE_NAME ? callee->binding : NULL;
        if (binding && ((binding->symbols && fortran_owns(&binding->die)) ||
                        (!is_cast && fortran_is_intrinsic(callee->text))))
            return true;
        for (size_t i = 0; i < COUNT_OF(node->operands); i++)
            if (calls_fortran(node->operands[i], node->kind == NODE_CAST))
                return true;
    }
    return false;
}

static struct syntax_node *parse_as_c(const struct scope *scope, const char *text,
                                      struct syntax *syntax)
{
    return error_occurred(c_parse(scope, text, syntax)) || calls_fortran(syntax->root, false)
               ? NULL
               : syntax->root;
}

struct error *fortran_parse(const struct scope *scope, const char *text, struct syntax *syntax)
{
    if (strlen(text) > PARSER_MAX_LENGTH)
        return c_parse(scope, text, syntax);
    struct fortran_parser parser = {.base = {.scope = scope, .syntax = syntax, .next = text}};
    struct syntax_node *top = fortran_statement(&parser);
    if (parser_peek(&parser.base))
        parser_fail_expecting(&parser.base, "an operator");
    AUTO_ERROR struct error *error = parser.base.error;
    bool may_be_c = error || (parser.uses_c && !parser.uses_fortran);
    struct syntax_node *in_c =
        may_be_c || strstr(text, "/=") ? parse_as_c(scope, text, syntax) : NULL;
    if (may_be_c && in_c) {
        syntax->root = wrap_root(syntax, in_c, evaluate_c_root);
        return NULL;
    }
    if (error)
        return TAKE(error);
    syntax->statement = in_c && in_c->kind == NODE_UPDATE ? in_c : NULL;
    bool is_shared = !parser.uses_fortran && top->evaluate == fortran_evaluate_operator &&
                     ((const struct fortran_operation *)top->data)->apply == fortran_comparison;
    syntax->root = wrap_root(syntax, top, is_shared ? evaluate_shared_comparison : evaluate_root);
    return NULL;
}
