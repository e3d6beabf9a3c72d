#include "debugger/values/class_call.h"

#include "common/symbols/die.h"
#include "common/symbols/spelling.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/declaration.h"
#include "debugger/values/default_argument.h"
#include "debugger/values/function_code.h"
#include "debugger/values/language.h"
#include "debugger/values/member_pointer.h"
#include "debugger/values/object.h"
#include "debugger/values/temporary.h"
#include "debugger/values/type_identity.h"

struct error *class_call_argument(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    const struct syntax_node *name = node->kind == NODE_ADDRESS ? node->operands[0] : node;
    const struct binding *functions = name->kind == NODE_NAME ? name->binding : NULL;
    functions = functions && functions->member ? functions->member : functions;
    if (!functions || functions->kind != BINDING_FUNCTION || !functions->next)
        return evaluate_node(evaluation, node, result);
    struct viewpoint *view = viewpoint_home(evaluation->context->types);
    *result = value_at(evaluation->context, conversion_function_type(view, functions), 0);
    result->overloads = functions;
    return NULL;
}

struct error *class_call_select(const struct evaluation *evaluation, struct value *value,
                                struct type *type)
{
    if (!value->overloads)
        return NULL;
    struct viewpoint *view = viewpoint_home(evaluation->context->types);
    const struct binding *function = type ? conversion_select(view, value->overloads, type) : NULL;
    if (!function)
        return overload_needs_signature(view, "the function", value->overloads);
    return type_bare(type_referred(type))->kind == TYPE_MEMBER_POINTER && function->holder
               ? member_pointer_make(evaluation, function, value)
               : function_value(evaluation, function, value);
}

/* Calls `code`, with the defaults that `function` declares for the arguments that are left out. */
static struct error *call_with_defaults(const struct evaluation *evaluation,
                                        struct overload_call call, const struct binding *function,
                                        const struct value *code, struct value *result)
{
    size_t count = type_signature(conversion_function_type(call.view, function))->count;
    if (call.is_operator || call.count >= count || count > OVERLOAD_MAX_ARGUMENTS)
        return class_call_code(evaluation, &call, code, result);
    AUTO_FREE struct value *arguments = memory_allocate(count * sizeof *arguments);
    for (size_t i = 0; i < call.count; i++)
        arguments[i] = call.arguments[i];
    for (; call.count < count; call.count++)
        TRY(default_argument_evaluate(evaluation, function, call.count, &arguments[call.count]));
    call.arguments = arguments;
    return class_call_code(evaluation, &call, code, result);
}

static struct error *construct(const struct evaluation *evaluation, struct overload_call call,
                               const struct binding *constructor, struct value *result)
{
    struct value object, code;
    TRY(function_value(evaluation, constructor, &code));
    TRY(temporary_prepare(evaluation, constructor->holder, &object));
    call.object = &object;
    TRY(call_with_defaults(evaluation, call, constructor, &code, result));
    temporary_adopt(&object, false);
    *result = object;
    return NULL;
}

struct error *class_call_conversion(const struct evaluation *evaluation,
                                    const struct conversion *conversion, struct value *value)
{
    struct value source = *value;
    struct overload_call call = {viewpoint_home(evaluation->context->types),
                                 .name = "the conversion"};
    const struct binding *function = conversion->function;
    if (conversion->is_ambiguous)
        return error_format("the conversion of %s to %s is ambiguous; write a cast",
                            declaration_name(value->type), declaration_name(conversion->result));
    if (!function)
        return temporary_string(evaluation, value, conversion->result);
    if (type_signature(conversion_function_type(call.view, function))->count == 0) {
        call.object = &source;
        return class_call_chosen(evaluation, &call, function, value)
                   ?: value_follow_reference(value);
    }
    call.arguments = &source;
    call.count = 1;
    return construct(evaluation, call, function, value);
}

/* Replaces a value with its address. One that has none is copied, unless a change would be lost. */
static struct error *take_address(const struct evaluation *evaluation, struct value *value,
                                  bool may_change)
{
    uint64_t address;
    const struct piece *piece = value_piece(value);
    bool is_constant = piece && piece->kind == PIECE_CONSTANT;
    bool is_empty = type_is_class(value->type) && type_members(value->type)->count == 0;
    AUTO_ERROR struct error *error = value_address(value, &address);
    if (error && may_change && !conversion_is_rvalue(value) && !is_constant && !is_empty)
        return TAKE(error);
    if (error || value->bit_size) {
        TRY(temporary_store(evaluation, value));
        address = value->offset;
    }
    *value = value_of_integer(value->context, type_pointer_to(value->type), address);
    return NULL;
}

static struct error *pass_by_value(const struct evaluation *evaluation, struct value *value,
                                   struct type *type)
{
    if (type_bare(value->type)->kind == TYPE_ARRAY && !type_bare(value->type)->is_vector &&
        value->place != VALUE_IN_MEMORY)
        TRY(temporary_store(evaluation, value));
    if (!type_same(value->type, type))
        TRY(subobject_is_base(value->type, type) ? subobject_convert(value, type)
                                                 : arithmetic_convert(value, type));
    return NULL;
}

/* What is passed behind `...` is promoted. */
static struct type *type_behind_ellipsis(const struct value *value)
{
    struct type *type = type_bare(value->type);
    if (type->kind == TYPE_FLOAT && type->size < sizeof(double) && !type->is_decimal)
        return type_builtin(value->context->types, BUILTIN_DOUBLE);
    return type->kind == TYPE_ARRAY      ? type_pointer_to(type->target)
           : type->kind == TYPE_FUNCTION ? type_pointer_to(type)
                                         : type;
}

static struct error *pass(const struct evaluation *evaluation, struct viewpoint *view,
                          struct value *value, struct type *parameter)
{
    struct conversion conversion = conversion_find(view, value, parameter, ALLOW_IMPLICIT);
    struct type *type = conversion.result;
    bool is_reference = type != parameter;
    if (conversion.rank == CONVERSION_NONE && !value->overloads)
        return error_format("cannot convert %s to %s", declaration_name(value->type),
                            declaration_name(parameter));
    TRY(conversion.rank == CONVERSION_USER ? class_call_conversion(evaluation, &conversion, value)
                                           : class_call_select(evaluation, value, parameter));
    TRY(is_reference && type_same(value->type, type) ? NULL
                                                     : pass_by_value(evaluation, value, type));
    if (is_reference)
        return take_address(evaluation, value, !(type_qualifiers(type) & QUALIFIER_CONST));
    if (!object_is_nontrivial(type))
        return NULL;
    if (!temporary_is_fresh(value))
        TRY(temporary_copy(evaluation, value));
    temporary_adopt(value, true);
    return take_address(evaluation, value, false);
}

struct error *class_call_code(const struct evaluation *evaluation, const struct overload_call *call,
                              const struct value *code, struct value *result)
{
    const struct signature *signature = type_signature(code->type);
    struct convention_argument passed[OVERLOAD_MAX_ARGUMENTS + 1] = {0};
    size_t count = 0;
    if (signature->has_this && !call->object)
        return error_format("%s is a method; call it on an object", call->name);
    if (signature->has_this || call->is_operator)
        passed[count++].value = *call->object;
    for (size_t i = 0; i < call->count; i++)
        passed[count++].value = call->arguments[i];
    size_t written = count - signature->has_this;
    if (written < signature->count || (written > signature->count && !signature->is_variadic))
        return error_format("%s takes %zu argument%s, not %zu", call->name, signature->count,
                            signature->count == 1 ? "" : "s", written);
    if (signature->has_this)
        TRY(take_address(evaluation, &passed->value, !(signature->qualifiers & QUALIFIER_CONST)));
    for (size_t i = 0; i < written; i++) {
        struct value *value = &passed[i + signature->has_this].value;
        struct type *type =
            i < signature->count ? signature->parameters[i] : type_behind_ellipsis(value);
        TRY(error_prefix(pass(evaluation, call->view, value, type), "argument %zu of %s", i + 1,
                         call->name));
    }
    struct type *type = type_bare(code->type)->target;
    TRY(evaluate_in_target(evaluation, code->offset, type, passed, count, result));
    result->is_fresh = type_bare(type)->kind != TYPE_REFERENCE;
    result->is_rvalue = result->is_fresh || type_is_rvalue_reference(type);
    return NULL;
}

/* GCC does not tell the slot of a virtual destructor, so the whole object's own is called. */
static struct error *find_final_destructor(struct viewpoint *view, struct value *object,
                                           const struct binding **destructor)
{
    if (object->context->types_only)
        return NULL;
    if (!object_find_whole(object, object) || !(*destructor = class_destructor(view, object->type)))
        return error_of_kind(ERROR_UNAVAILABLE, "cannot tell which destructor the object has");
    return NULL;
}

struct error *class_call_chosen(const struct evaluation *evaluation,
                                const struct overload_call *call, const struct binding *function,
                                struct value *result)
{
    struct overload_call own = *call;
    struct value object, code;
    Dwarf_Die die = function->die;
    uint64_t slot;
    struct type *type = conversion_function_type(call->view, function);
    if (!call->object || !type_signature(type)->has_this) {
        own.is_operator &= !function->holder;
        return function_value(evaluation, function, &code)
                   ?: call_with_defaults(evaluation, own, function, &code, result);
    }
    object = *call->object;
    own.object = &object;
    bool is_virtual =
        die_constant(&die, DW_AT_virtuality, 0) && !spelling_qualifier_length(call->name);
    if (object.needs_copy)
        TRY(object_is_nontrivial(object.type) ? temporary_copy(evaluation, &object)
                                              : temporary_store(evaluation, &object));
    const struct class_finding *found =
        call->class ? class_find(call->view, object.type, call->name) : NULL;
    if (found)
        TRY(subobject_select(&object, &found->place));
    if (function->holder)
        TRY(subobject_convert(&object, function->holder));
    if (is_virtual && function_table_slot(function, &slot)) {
        code = value_at(evaluation->context, type, 0);
        TRY(object_table_entry(&object, slot, &code));
    } else {
        TRY(is_virtual ? find_final_destructor(call->view, &object, &function) : NULL);
        TRY(function_value(evaluation, function, &code));
    }
    return call_with_defaults(evaluation, own, function, &code, result);
}

struct error *class_call_named(const struct evaluation *evaluation, struct overload_call *call,
                               const struct binding *binding, bool *is_done, struct value *result)
{
    AUTO_ARRAY overload_array candidates = {0};
    const struct binding *chosen = NULL;
    Dwarf_Die die = binding->die;
    bool is_overloadable =
        binding->symbols && (binding->next || language_of_die(&die)->has_overloading);
    if (is_overloadable)
        overload_add(&candidates, binding);
    if (!binding->holder && !spelling_qualifier_length(call->name) && *call->name != ':')
        overload_add_associated(&candidates, call);
    *is_done = true;
    if (is_overloadable || (binding->kind == BINDING_UNBOUND && candidates.count > 0))
        TRY(overload_require(call, &candidates, &chosen));
    else
        TRY(overload_choose(call, &candidates, CONVERSION_ELLIPSIS, &chosen));
    if (chosen)
        return class_call_chosen(evaluation, call, chosen, result);
    *is_done = false;
    return binding->problem ? error_of_kind(ERROR_NOT_FOUND, "%s", binding->problem) : NULL;
}

struct error *class_call_method(const struct evaluation *evaluation, struct overload_call *call,
                                bool *is_done, struct value *result)
{
    AUTO_ARRAY overload_array candidates = {0};
    const struct binding *chosen;
    TRY(overload_add_methods(&candidates, call));
    *is_done = candidates.count > 0;
    return *is_done ? overload_require(call, &candidates, &chosen)
                          ?: class_call_chosen(evaluation, call, chosen, result)
                    : NULL;
}

struct error *class_call_value(const struct evaluation *evaluation, struct overload_call *call,
                               const struct value *callee, struct value *result)
{
    struct value code = *callee;
    if (type_is_class(callee->type)) {
        struct overload_call own = *call;
        bool is_done;
        own.name = "operator()";
        own.object = callee;
        TRY(class_call_method(evaluation, &own, &is_done, result));
        if (is_done)
            return NULL;
        struct type *pointer = conversion_scalar_type(call->view, callee->type);
        if (!pointer)
            return error_format("a value of type %s cannot be called: the program describes no "
                                "operator() for it",
                                declaration_name(callee->type));
        struct conversion conversion = conversion_find(call->view, callee, pointer, ALLOW_IMPLICIT);
        TRY(conversion.function ? class_call_conversion(evaluation, &conversion, &code) : NULL);
    }
    if (type_bare(code.type)->kind == TYPE_POINTER)
        TRY(value_follow(&code, &code));
    if (!type_signature(code.type))
        return error_format("a value of type %s cannot be called", declaration_name(callee->type));
    return class_call_code(evaluation, call, &code, result);
}

/* The values of members that are left out would be in the source alone. */
static struct error *fill_aggregate(const struct evaluation *evaluation,
                                    const struct overload_call *call, struct type *class,
                                    struct value *result)
{
    size_t size = type_size(class), given = 0;
    if (object_is_nontrivial(class) || type_lacks_size(class) || size > UINT16_MAX)
        return error_format("the program describes no constructor of %s", call->name);
    AUTO_FREE uint8_t *bytes = memory_allocate(size + PIECE_BYTES);
    ARRAY_FOREACH(member, type_members(class)) {
        if (member->is_static)
            continue;
        if (given == call->count || member->bit_size ||
            type_referred(member->type) != member->type ||
            member->bit_offset / 8 + type_size(member->type) > size)
            return error_format("%s has no constructor, so give a value for each member; none may "
                                "be a bit-field or a reference",
                                call->name);
        struct value value = call->arguments[given++];
        TRY(pass(evaluation, call->view, &value, member->type));
        TRY(value_read(&value, bytes + member->bit_offset / 8, type_size(member->type)));
        if (dwarf_tag(&type_complete(class)->die) == DW_TAG_union_type)
            break;
    }
    if (given < call->count)
        return error_format("%s takes %zu values, not %zu", call->name, given, call->count);
    *result = value_of_bytes(evaluation->context, class, bytes, size + PIECE_BYTES);
    result->is_rvalue = true;
    return NULL;
}

struct error *class_call_construct(const struct evaluation *evaluation, struct overload_call *call,
                                   struct type *class, struct value *result)
{
    AUTO_ARRAY overload_array candidates = {0};
    const struct binding *chosen;
    bool is_aggregate = true;
    overload_add(&candidates, class_constructors(call->view, class));
    ARRAY_FOREACH(constructor, &candidates)
        is_aggregate &= function_is_implicit(*constructor);
    if (is_aggregate && (candidates.count == 0 || call->count > 0))
        return fill_aggregate(evaluation, call, class, result);
    return overload_require(call, &candidates, &chosen)
               ?: construct(evaluation, *call, chosen, result);
}
