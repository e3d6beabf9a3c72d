#include "debugger/values/temporary.h"

#include "common/symbols/die.h"
#include "debugger/process/call.h"
#include "debugger/values/class_call.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/declaration.h"
#include "debugger/values/function_code.h"
#include "debugger/values/object.h"
#include "debugger/values/type_identity.h"

enum {
    MAX_TEMPORARY_BYTES = 1 << 16,
    BLOCK_ALIGNMENT = 16,
    MAX_PARTS = 1 << 12, /* that are copied or destroyed one by one */
};

struct temporary {
    struct value object;
    bool is_constructed, is_parameter;
    struct temporary *earlier;
};

/* Copying or destroying an object part by part, as the code that the compiler writes would. */
struct part_walk {
    const struct evaluation *evaluation;
    struct viewpoint *view;
    bool is_check; /* only finds out whether each destructor has code */
    unsigned count;
};

struct error *temporary_create(const struct evaluation *evaluation, struct type *type,
                               struct value *result)
{
    struct value_context *context = evaluation->context;
    *result = value_at(context, type, 0);
    result->is_rvalue = true;
    TRY(evaluate_check_call(evaluation));
    if (context->types_only)
        return NULL;
    if (type_complete(type)->is_incomplete && !type_size(type))
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines %s",
                             declaration_name(type));
    uint64_t size = MAX(type_size(type), 1), alignment = MAX(type_alignment(type), BLOCK_ALIGNMENT);
    if (size > MAX_TEMPORARY_BYTES || alignment > MAX_TEMPORARY_BYTES ||
        context->temporary_bytes + size > MAX_TEMPORARY_BYTES)
        return error_format("the temporary objects take over %d bytes; pass pointers instead",
                            MAX_TEMPORARY_BYTES);
    uint64_t top = call_data_address(evaluation->frame->thread, 0);
    result->offset = (top - context->temporary_bytes - size) / alignment * alignment;
    context->temporary_bytes = top - result->offset;
    struct temporary temporary = {*result, .earlier = context->temporaries};
    context->temporaries = arena_copy(&context->scratch.memory, &temporary, sizeof temporary);
    AUTO_FREE char *zeros = memory_allocate(size);
    return process_write(context->process, result->offset, zeros, size);
}

static struct temporary *find_temporary(const struct value *value)
{
    struct temporary *temporary =
        value->place == VALUE_IN_MEMORY ? value->context->temporaries : NULL;
    while (temporary && (temporary->object.offset != value->offset ||
                         !type_same(temporary->object.type, value->type)))
        temporary = temporary->earlier;
    return temporary;
}

void temporary_adopt(const struct value *object, bool is_parameter)
{
    struct temporary *temporary = find_temporary(object);
    if (temporary) {
        temporary->is_constructed = object_is_nontrivial(object->type);
        temporary->is_parameter = is_parameter;
    }
}

bool temporary_is_fresh(const struct value *value)
{
    return value->is_fresh && (value->context->types_only || find_temporary(value));
}

static struct error *copy_bytes(const struct value *to, const struct value *from)
{
    size_t size = to->context->types_only ? 0 : type_size(to->type);
    AUTO_FREE char *bytes = memory_allocate(size + 1);
    return value_read(from, bytes, size) ?: value_write(to, bytes, size);
}

struct error *temporary_store(const struct evaluation *evaluation, struct value *value)
{
    struct value source = *value;
    TRY(temporary_create(evaluation, source.type, value));
    bool is_empty = type_is_class(source.type) && type_members(source.type)->count == 0;
    return is_empty ? NULL : copy_bytes(value, &source);
}

/* Calls one of std::string's own functions. The last argument stands for its empty allocator. */
static struct error *call_string(const struct evaluation *evaluation, enum string_function which,
                                 const struct value *string, uint64_t argument)
{
    struct value_context *context = evaluation->context;
    struct type *nothing = type_builtin(context->types, BUILTIN_VOID);
    struct type *pointer = type_pointer_to(nothing);
    struct convention_argument arguments[] = {
        {.value = value_of_integer(context, pointer, string->offset)},
        {.value = value_of_integer(context, pointer, argument)},
        {.value = value_of_integer(context, pointer, string->offset)}};
    uint64_t address =
        context->types_only
            ? 1
            : process_symbol_address(context->process, function_string_symbol(string->type, which));
    if (!address)
        return error_of_kind(ERROR_UNAVAILABLE, "the program has no code to make a std::string");
    return evaluate_in_target(evaluation, address, nothing, arguments, COUNT_OF(arguments),
                              &(struct value){0});
}

static bool has_virtual_base(struct type *class)
{
    ARRAY_FOREACH(member, type_members(class))
        if (member->is_virtual || (member->is_base && has_virtual_base(member->type)))
            return true;
    return false;
}

/* The bases and members of a class, or the elements of an array. */
static struct error *count_parts(struct part_walk *walk, struct type *type, const char *verb,
                                 size_t *count)
{
    type = type_complete(type);
    *count = type->kind == TYPE_ARRAY ? type->count : type_members(type)->count;
    walk->count += MIN(*count, MAX_PARTS) + 1;
    if (type->is_incomplete || walk->count > MAX_PARTS || has_virtual_base(type) ||
        (type->kind == TYPE_STRUCT && dwarf_tag(&type->die) == DW_TAG_union_type))
        return error_of_kind(ERROR_UNAVAILABLE, "the program has no callable code to %s a %s", verb,
                             declaration_name(type));
    return NULL;
}

/* False for a static member. */
static bool part_at(const struct value *whole, size_t index, struct value *part)
{
    struct type *type = type_complete(whole->type);
    const struct member *member =
        type->kind == TYPE_ARRAY ? NULL : &type_members(type)->items[index];
    *part = member ? value_part(whole, member->type, member->bit_offset / 8)
                   : value_part(whole, type->target, index * type_size(type->target));
    return !member || !member->is_static;
}

/* Whether to do part by part what an implicit function would, since it has no code. */
static bool goes_by_parts(struct viewpoint *view, const struct binding *function)
{
    Dwarf_Die die = function ? function->die : (Dwarf_Die){0};
    return !function || (function_is_implicit(function) && !die_flag(&die, DW_AT_deleted) &&
                         !function_find_code(view, function, &(struct binding){0}));
}

static struct error *destroy(struct part_walk *walk, const struct value *object)
{
    struct value code, part;
    size_t count;
    if (!object_is_nontrivial(object->type))
        return NULL;
    if (function_string_symbol(object->type, STRING_DESTROY))
        return walk->is_check ? NULL : call_string(walk->evaluation, STRING_DESTROY, object, 0);
    const struct binding *destructor = class_destructor(walk->view, object->type);
    if (!goes_by_parts(walk->view, destructor)) {
        struct overload_call call = {walk->view, "the destructor", .object = object};
        TRY(function_value(walk->evaluation, destructor, &code));
        return walk->is_check ? NULL : class_call_code(walk->evaluation, &call, &code, &part);
    }
    /* A class that only has a virtual base has nothing to destroy. */
    if (!destructor && has_virtual_base(object->type))
        return NULL;
    TRY(count_parts(walk, object->type, "destroy", &count));
    while (count-- > 0)
        if (part_at(object, count, &part))
            TRY(destroy(walk, &part));
    return NULL;
}

static struct part_walk start_walk(const struct evaluation *evaluation, bool is_check)
{
    return (struct part_walk){evaluation, viewpoint_home(evaluation->context->types), is_check, 0};
}

struct error *temporary_prepare(const struct evaluation *evaluation, struct type *class,
                                struct value *result)
{
    struct part_walk check = start_walk(evaluation, true);
    TRY(temporary_create(evaluation, class, result));
    result->is_fresh = true;
    return evaluation->context->types_only ? NULL : destroy(&check, result);
}

/* The constructor of a base has pointed the object to the base's own virtual table. */
static struct error *copy_table_pointers(const struct value *to, const struct value *from)
{
    ARRAY_FOREACH(member, type_members(to->type)) {
        struct value own = value_part(to, member->type, member->bit_offset / 8);
        struct value other = value_part(from, member->type, member->bit_offset / 8);
        if (member->is_base || object_is_table_pointer(member))
            TRY(member->is_base ? copy_table_pointers(&own, &other) : copy_bytes(&own, &other));
    }
    return NULL;
}

static struct error *choose_copier(struct overload_call *call, const struct binding **chosen)
{
    AUTO_ARRAY overload_array copiers = {0};
    struct type *class = call->arguments->type;
    for (const struct binding *one = class_constructors(call->view, class); one; one = one->next) {
        const struct signature *signature =
            type_signature(conversion_function_type(call->view, one));
        if (signature->count > 0 && type_same(type_referred(*signature->parameters), class))
            ARRAY_PUSH(&copiers, one);
    }
    TRY(overload_choose(call, &copiers, CONVERSION_EXACT, chosen));
    ARRAY_FOREACH(copier, &copiers)
        if (!*chosen && !function_is_implicit(*copier))
            return error_format("%s has no constructor that can copy this object", call->name);
    return NULL;
}

static struct error *copy(struct part_walk *walk, const struct value *to, const struct value *from)
{
    struct overload_call call = {walk->view, declaration_name(to->type), NULL, from, .count = 1};
    const struct binding *constructor;
    struct value code, own, other;
    size_t count;
    uint64_t address;
    TRY(value_address(from, &address));
    if (function_string_symbol(to->type, STRING_COPY))
        return call_string(walk->evaluation, STRING_COPY, to, address);
    TRY(choose_copier(&call, &constructor));
    call.object = to;
    if (!goes_by_parts(walk->view, constructor))
        return function_value(walk->evaluation, constructor, &code)
                   ?: class_call_code(walk->evaluation, &call, &code, &own);
    TRY(count_parts(walk, to->type, "copy", &count));
    TRY(copy_bytes(to, from));
    for (size_t i = 0; i < count; i++)
        if (part_at(to, i, &own) && part_at(from, i, &other) && object_is_nontrivial(own.type))
            TRY(copy(walk, &own, &other));
    return copy_table_pointers(to, from);
}

struct error *temporary_copy(const struct evaluation *evaluation, struct value *object)
{
    struct part_walk walk = start_walk(evaluation, false);
    struct value source = *object;
    TRY(temporary_prepare(evaluation, type_bare(source.type), object));
    if (evaluation->context->types_only)
        return NULL;
    /* A copy of the bytes would keep the virtual table of the derived class. */
    if (!type_same(object_most_derived(&source).type, source.type)) {
        struct overload_call call = {walk.view, declaration_name(source.type), NULL, &source,
                                     .count = 1};
        const struct binding *constructor;
        TRY(choose_copier(&call, &constructor));
        if (goes_by_parts(walk.view, constructor))
            return error_of_kind(ERROR_UNAVAILABLE,
                                 "the program has no callable code to copy a %s out of a larger "
                                 "object",
                                 call.name);
    }
    TRY(copy(&walk, object, &source));
    temporary_adopt(object, false);
    return NULL;
}

struct error *temporary_string(const struct evaluation *evaluation, struct value *text,
                               struct type *type)
{
    uint64_t address;
    if (text->place != VALUE_IN_MEMORY && type_bare(text->type)->kind == TYPE_ARRAY)
        TRY(temporary_store(evaluation, text));
    TRY(value_as_integer(text, &address));
    if (!address && !evaluation->context->types_only)
        return error_format("a std::string cannot be made from a null pointer");
    TRY(temporary_prepare(evaluation, type_bare(type), text));
    TRY(call_string(evaluation, STRING_FROM_TEXT, text, address));
    temporary_adopt(text, false);
    return NULL;
}

struct error *temporary_call(const struct evaluation *evaluation, struct convention_call *request,
                             struct value *result)
{
    struct value_context *context = evaluation->context;
    struct value room;
    if (object_is_nontrivial(request->result_type) && type_size(request->result_type)) {
        TRY(temporary_create(evaluation, request->result_type, &room));
        request->result_address = room.offset;
    }
    size_t size = request->block_size = context->temporary_bytes;
    AUTO_FREE void *block = request->block = size ? memory_allocate(size) : NULL;
    if (size)
        TRY(process_read(context->process, call_data_address(request->thread, size), block, size));
    struct error *error = convention_call(context, request, result);
    if (error)
        context->temporaries = NULL; /* after a crash or an interrupt no more code is run */
    else if (request->result_address)
        temporary_adopt(result, false);
    return error;
}

static bool may_hold_pointers(struct type *type, unsigned depth)
{
    for (type = type_complete(type); type->kind == TYPE_ARRAY;)
        type = type_complete(type->target);
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE || type->is_incomplete ||
        depth == DIE_MAX_DEPTH)
        return true;
    ARRAY_FOREACH(member, type_members(type))
        if (!member->is_static && !object_is_table_pointer(member) &&
            (member->is_virtual || may_hold_pointers(member->type, depth + 1)))
            return true;
    return false;
}

/* Makes the result independent of the target's memory, if that is possible. */
static bool detach(struct value *result)
{
    size_t size = type_size(result->type);
    if (size > MAX_TEMPORARY_BYTES || result->view || may_hold_pointers(result->type, 0))
        return false;
    AUTO_FREE char *bytes = memory_allocate(size + PIECE_BYTES);
    if (result->place != VALUE_IN_MEMORY || size == 0)
        return true;
    if (error_occurred(value_read(result, bytes, size)))
        return false;
    *result = value_of_bytes(result->context, result->type, bytes, size + PIECE_BYTES);
    return true;
}

struct error *temporary_finish(const struct evaluation *evaluation, struct value *result)
{
    struct temporary *temporary = evaluation->context->temporaries;
    while (temporary && !temporary->is_constructed)
        temporary = temporary->earlier;
    bool destroys_all = temporary && (!result || detach(result));
    for (; temporary; temporary = temporary->earlier) {
        struct part_walk check = start_walk(evaluation, true), walk = start_walk(evaluation, false);
        if (temporary->is_constructed && (destroys_all || temporary->is_parameter) &&
            !error_occurred(destroy(&check, &temporary->object)))
            TRY(destroy(&walk, &temporary->object));
    }
    return NULL;
}
