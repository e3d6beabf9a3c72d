/* Assignment and pointer assignment. Neither allocates memory in the target. */
#include "debugger/languages/fortran_evaluate.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/runtime_type.h"

/* A copy of such an object's bytes would share its allocations, which would then be freed twice. */
static bool owns_memory(struct type *type, unsigned depth)
{
    ARRAY_FOREACH(member, type_members(fortran_shape_of(type).element))
        if (depth == DIE_MAX_DEPTH || member->is_hidden || fortran_is_class(member->type) ||
            runtime_array_has(member->type, DW_AT_allocated) ||
            owns_memory(member->type, depth + 1))
            return true;
    return false;
}

static struct error *check_assignable(const struct value *target, const struct value *source)
{
    struct fortran_shape shape = fortran_shape_of(target->type),
                         own = fortran_shape_of(source->type);
    TRY(fortran_check_whole(target));
    if (own.rank > 0)
        TRY(fortran_check_shapes(target->context, &shape, &own));
    if (owns_memory(shape.element, 0))
        return fortran_refuse("%s has allocatable components; assign them one by one",
                              declaration_name(shape.element));
    if (shape.element->is_deferred && shape.element->count != own.element->count &&
        !target->context->types_only)
        return error_format("the string would have to be allocated anew; to keep its length, "
                            "assign to s(:)");
    return NULL;
}

/* Addresses and C's integers are assigned as in C. */
static bool is_foreign(const struct value *target)
{
    return type_bare(target->type)->kind == TYPE_POINTER ||
           (type_is_scalar(target->type) && language_of_type(target->type) != &fortran_language);
}

struct error *fortran_evaluate_assignment(const struct evaluation *evaluation,
                                          const struct syntax_node *node, struct value *result)
{
    struct value source;
    struct fortran_elements read, made;
    TRY(fortran_evaluate(evaluation, node->operands[0], result));
    TRY(fortran_evaluate(evaluation, node->operands[1], &source));
    struct fortran_shape shape = fortran_shape_of(result->type);
    TRY(is_foreign(result) ? arithmetic_convert(&source, result->type)
                           : fortran_convert(&source, shape.element));
    TRY(check_assignable(result, &source));
    TRY(fortran_read(&source, &read));
    TRY(fortran_allocate_shape(evaluation->context, &shape, &made));
    for (uint64_t i = 0; i < made.count; i++) {
        struct fortran_scalar scalar = fortran_element(&read, i);
        if (made.kind.category == FORTRAN_OTHER)
            memcpy(made.bytes + i * made.size, read.bytes + (read.shape.rank ? i : 0) * read.size,
                   MIN(made.size, read.size));
        fortran_store(&made, i, &scalar);
    }
    TRY(value_write(result, made.bytes, made.count * made.size));
    *result = fortran_value_of_elements(evaluation->context, &made);
    return NULL;
}

static struct error *associate_array(const struct value *pointer, const struct value *target)
{
    struct fortran_descriptor descriptor = {0};
    struct value stored =
        value_at(pointer->context, pointer->type, type_bare(pointer->type)->descriptor_address);
    if (!stored.offset)
        return error_format("cannot assign: the pointer is not in memory");
    if (target && !fortran_describe(target, &descriptor))
        return error_format(
            "cannot point to this array; its elements are not evenly spaced in memory");
    return value_write(&stored, &descriptor,
                       target ? fortran_descriptor_size(descriptor.rank)
                              : sizeof descriptor.address);
}

/* With no second operand the pointer is made null. */
struct error *fortran_evaluate_association(const struct evaluation *evaluation,
                                           const struct syntax_node *node, struct value *result)
{
    struct value pointer, target;
    uint64_t address = 0;
    TRY(evaluate_node(evaluation, node->operands[0], &pointer));
    bool is_array = runtime_array_has(pointer.type, DW_AT_associated);
    if (!is_array && !fortran_is_pointer(pointer.type))
        return fortran_refuse("=> needs a pointer that is not polymorphic, not %s",
                              declaration_name(pointer.type));
    struct fortran_shape shape =
        fortran_shape_of(is_array ? pointer.type : type_bare(pointer.type)->target);
    *result =
        value_at(evaluation->context, type_builtin(evaluation->context->types, BUILTIN_VOID), 0);
    if (evaluation->context->types_only)
        return NULL;
    if (node->operands[1]) {
        TRY(fortran_evaluate(evaluation, node->operands[1], &target));
        TRY(fortran_check_whole(&target));
        struct fortran_shape own = fortran_shape_of(target.type);
        if (own.rank != shape.rank || !type_equal(own.element, shape.element))
            return fortran_refuse("%s cannot point to %s", declaration_name(pointer.type),
                                  declaration_name(target.type));
        if (!is_array)
            TRY(value_address(&target, &address));
    }
    return is_array ? associate_array(&pointer, node->operands[1] ? &target : NULL)
                    : value_write(&pointer, &address, sizeof address);
}
