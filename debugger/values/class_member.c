/* The members of C++ objects and classes, as values. */
#include "debugger/values/class_expression.h"

#include "debugger/values/class_lookup.h"
#include "debugger/values/function_code.h"
#include "debugger/values/member_pointer.h"
#include "debugger/values/object.h"
#include "debugger/values/overload.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/variable.h"

struct error *class_member(const struct evaluation *evaluation, const struct value *object,
                           const char *name, bool *is_found, struct value *result)
{
    struct value_context *context = evaluation->context;
    const struct class_finding *found =
        class_find(viewpoint_home(context->types), object->type, name);
    *is_found = found && found->binding.kind != BINDING_FUNCTION;
    if (found && found->binding.problem)
        return error_format("%s", found->binding.problem);
    if (!*is_found)
        return NULL;
    if (!found->member)
        return variable_of_binding(context, evaluation->frame, &found->binding, result);
    struct value holder = *object;
    return subobject_select(&holder, &found->place)
               ?: object_member(&holder, found->member, result);
}

static const struct binding *named(const struct syntax_node *node)
{
    return node->binding->member ?: node->binding;
}

static struct error *check_one_function(const struct evaluation *evaluation,
                                        const struct syntax_node *node)
{
    struct value_context *context = evaluation->context;
    return named(node)->next && !context->types_only
               ? overload_needs_signature(viewpoint_home(context->types), node->text, named(node))
               : NULL;
}

struct error *class_evaluate_name(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    struct binding binding = *named(node);
    if (binding.kind == BINDING_UNBOUND)
        return error_of_kind(ERROR_NOT_FOUND, "%s", binding.problem);
    if (binding.kind == BINDING_FUNCTION) {
        struct binding code;
        TRY(check_one_function(evaluation, node));
        /* The symbol of an indirect function stands for itself until it is called. */
        if (!context->types_only &&
            function_find_code(viewpoint_home(context->types), &binding, &code))
            return variable_of_binding(context, evaluation->frame, &code, result);
        return function_value(evaluation, &binding, result);
    }
    *result = value_at(context, type_of_die(context->types, binding.symbols, &binding.die), 0);
    return context->types_only
               ? NULL
               : error_format("%s belongs to an object, and there is none here; write object.%s",
                              node->text, dwarf_diename(&binding.die));
}

struct error *class_evaluate_member_address(const struct evaluation *evaluation,
                                            const struct syntax_node *node, struct value *result)
{
    return check_one_function(evaluation, node->operands[0])
               ?: member_pointer_make(evaluation, named(node->operands[0]), result);
}

struct error *class_apply_member(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct value *object,
                                 struct value *result)
{
    struct value pointer;
    TRY(evaluate_node(evaluation, node->operands[0], object));
    if (node->through_pointer || type_bare(object->type)->kind == TYPE_POINTER)
        TRY(evaluate_target(object));
    TRY(evaluate_node(evaluation, node->operands[1], &pointer));
    return member_pointer_apply(object, &pointer, result);
}

struct error *class_evaluate_applied(const struct evaluation *evaluation,
                                     const struct syntax_node *node, struct value *result)
{
    return class_apply_member(evaluation, node, &(struct value){0}, result);
}
