#include "debugger/values/expression.h"

#include "debugger/values/evaluate_convenience.h"
#include "debugger/values/temporary.h"

/* Forgets the last result, and starts on a new one. */
static struct evaluation begin(struct expression *expression, struct process *process,
                               const struct frame *frame)
{
    value_context_deinit(&expression->context);
    expression->syntax.types.process = process;
    expression->context = (struct value_context){
        .process = process, .types = &expression->syntax.types, .scratch.process = process};
    expression->context.convenience = expression->convenience;
    return (struct evaluation){.context = &expression->context, .frame = frame};
}

struct error *expression_type(struct expression *expression, const struct frame *frame,
                              struct type **result)
{
    struct evaluation evaluation = begin(expression, expression->syntax.types.process, frame);
    expression->context.types_only = true;
    AUTO_ERROR struct error *error =
        evaluate_as_declared(&evaluation, expression->syntax.root, &expression->result);
    if (error && !expression->context.has_open_type)
        return TAKE(error);
    if (error && frame) {
        evaluation = begin(expression, frame->thread->process, frame);
        expression->context.is_read_only = true;
        if (!error_occurred(
                evaluate_as_declared(&evaluation, expression->syntax.root, &expression->result)))
            error_destroy(TAKE(error));
    }
    /* With an open type, the rest is checked when it runs, and may turn out to call a function. */
    expression->context.has_call |= error != NULL;
    *result =
        error ? type_builtin(&expression->syntax.types, BUILTIN_VOID) : expression->result.type;
    return NULL;
}

struct error *expression_compile(const struct scope *scope, const char *text,
                                 struct expression **result)
{
    struct expression *expression = memory_allocate(sizeof *expression);
    struct type *type;
    expression->convenience =
        scope->process ? scope->process->host->convenience : scope->convenience;
    struct error *error =
        syntax_parse(scope, text, &expression->syntax) ?: expression_type(expression, NULL, &type);
    expression->syntax.may_call |= expression->context.has_call; /* an overloaded operator */
    if (error)
        expression_destroy(expression);
    else if (strchr(text, '$'))
        evaluate_mark_contents(expression->syntax.root);
    *result = error ? NULL : expression;
    return error;
}

static struct error *give_target(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct value *result)
{
    *result = *(const struct value *)node->data;
    result->context = evaluation->context;
    return NULL;
}

/* The language parses an assignment to a `$` name, whose node then stands for the target. */
struct error *expression_compile_assignment(const struct scope *scope, const struct value *target,
                                            const char *text, struct expression **result)
{
    AUTO_FREE char *whole = string_format("$target = %s", text);
    AUTO_EXPRESSION struct expression *expression = memory_allocate(sizeof *expression);
    struct type *type;
    expression->convenience =
        scope->process ? scope->process->host->convenience : scope->convenience;
    TRY(syntax_parse(scope, whole, &expression->syntax));
    expression_read_as_statement(expression);
    struct syntax_node *root = expression->syntax.root;
    if (root->kind != NODE_ASSIGN || !evaluate_is_convenience(root->operands[0]))
        return error_of_kind(ERROR_USAGE, "%s is not one value", text);
    *root->operands[0] =
        (struct syntax_node){.evaluate = give_target, .data = target, .kind = NODE_OWN};
    TRY(expression_type(expression, NULL, &type));
    *result = TAKE(expression);
    return NULL;
}

void expression_destroy(struct expression *expression)
{
    if (!expression)
        return;
    value_context_deinit(&expression->context);
    type_pool_deinit(&expression->syntax.types);
    free(expression);
}

struct error *expression_check_syntax(const char *text)
{
    struct syntax syntax;
    struct error *error = syntax_parse(NULL, text, &syntax);
    type_pool_deinit(&syntax.types);
    return error;
}

bool expression_is_type(const struct expression *expression)
{
    return expression->syntax.root->kind == NODE_TYPE;
}

bool expression_is_assignment(const struct expression *expression)
{
    const struct syntax_node *last = expression->syntax.root;
    if (last->kind == NODE_COMMA)
        last = last->operands[1];
    return last->kind == NODE_ASSIGN || last->kind == NODE_UPDATE || last->kind == NODE_POST_UPDATE;
}

void expression_read_as_statement(struct expression *expression)
{
    expression->syntax.root = expression->syntax.statement ?: expression->syntax.root;
}

const struct binding *expression_binding(const struct expression *expression)
{
    return expression->syntax.root->binding;
}

struct error *expression_evaluate(struct expression *expression, struct process *process,
                                  const struct frame *frame, struct value **result)
{
    struct evaluation evaluation = begin(expression, process, frame);
    expression->context.is_read_only = expression->is_read_only;
    *result = &expression->result;
    struct error *error = evaluate_as_declared(&evaluation, expression->syntax.root, *result);
    if (error) {
        error_destroy(temporary_finish(&evaluation, NULL));
        return error;
    }
    /* An unreadable reference stays the result, so that printing it shows the error in place. */
    error_destroy(value_follow_reference(*result));
    return temporary_finish(&evaluation, *result);
}

struct error *expression_test(struct expression *expression, struct thread *thread, bool *is_true)
{
    struct value *value;
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    TRY(expression_evaluate(expression, thread->process, stack_frame(stack, 0), &value));
    return arithmetic_test(*value, is_true);
}
