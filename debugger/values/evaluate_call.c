/* Calls in expressions: the choice among overloads, and the conversion of arguments. */
#include "debugger/values/evaluate.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "debugger/values/convention.h"
#include "debugger/values/declaration.h"
#include "debugger/values/evaluate_convenience.h"
#include "debugger/values/language.h"
#include "debugger/values/locals.h"
#include "debugger/values/object.h"
#include "debugger/values/variable.h"
#include "debugger/values/view_call.h"

enum { MAX_ARGUMENTS = 32 };

struct pending_call {
    const struct evaluation *evaluation;
    const char *name;
    struct convention_argument arguments[MAX_ARGUMENTS + 1]; /* the first is kept for `this` */
    size_t count;                                            /* of the others */
    bool has_this;
    struct value function;
    bool is_answered; /* no call is needed, and `function` is the result */

    /* The best overload so far. */
    struct symbols *symbols;
    Dwarf_Die chosen;
    int score;
};

static struct error *call_in_target(const struct evaluation *evaluation, uint64_t function,
                                    struct type *type, const struct convention_argument *arguments,
                                    size_t count, struct value *result)
{
    *result = value_at(evaluation->context, type, 0);
    if (evaluation->context->is_read_only)
        return error_format("a view may not call the program's functions");
    evaluation->context->has_call = true;
    if (evaluation->context->types_only)
        return NULL;
    if (!evaluation->frame || !process_is_live(evaluation->frame->thread->process))
        return error_of_kind(ERROR_STATE,
                             "a call needs a live process; use `run` or `attach` first");
    struct convention_call request = {evaluation->frame->thread, function, type, arguments,
                                      .argument_count = count};
    return convention_call(evaluation->context, &request, result);
}

struct error *evaluate_lasting_string(const struct evaluation *evaluation, struct value *string)
{
    struct value_context *context = evaluation->context;
    size_t size = type_size(string->type);
    struct convention_argument argument = {
        .value = value_of_integer(context, type_builtin(context->types, BUILTIN_LONG), size)};
    uint64_t allocate = context->process ? process_symbol_address(context->process, "malloc") : 0;
    if (!allocate && !context->types_only)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "a string needs memory from malloc, which the program does not have");
    AUTO_FREE char *bytes = memory_allocate(size);
    struct value pointer, copy;
    TRY(value_read(string, bytes, size));
    TRY(call_in_target(evaluation, allocate, type_pointer_to(string->type), &argument, 1,
                       &pointer));
    TRY(value_follow(&pointer, &copy));
    *string = pointer;
    return value_write(&copy, bytes, size);
}

/* The parameters that a caller writes: all but `this`. Returns whether more may follow. */
static bool written_parameters(Dwarf_Die *function, die_array *parameters, bool *has_this)
{
    bool is_variadic = locals_parameters(function, parameters);
    *has_this = parameters->count > 0 && die_flag(parameters->items, DW_AT_artificial);
    if (*has_this)
        ARRAY_REMOVE(parameters, 0);
    return is_variadic;
}

/* How well an argument suits a parameter; 0 if not at all. */
static int suitability(struct type *argument, struct type *parameter)
{
    enum { CONVERTED = 1, SAME_KIND, DERIVED, SAME };
    argument = type_bare(argument);
    parameter = type_bare(parameter);
    if (parameter->kind == TYPE_REFERENCE)
        parameter = type_bare(parameter->target);
    if (type_equal(argument, parameter))
        return SAME;
    if (parameter->kind == TYPE_STRUCT)
        return object_has_base(argument, parameter) ? DERIVED : 0;
    if (parameter->kind == TYPE_POINTER && argument->kind == TYPE_POINTER)
        return object_has_base(argument->target, parameter->target) ? DERIVED : SAME_KIND;
    if (parameter->kind == TYPE_POINTER && argument->kind == TYPE_ARRAY)
        return type_equal(argument->target, parameter->target) ? SAME : SAME_KIND;
    if (argument->kind == parameter->kind)
        return SAME_KIND;
    return type_is_scalar(parameter) && argument->kind != TYPE_STRUCT ? CONVERTED : 0;
}

static void consider_overload(struct pending_call *call, Dwarf_Die *function)
{
    AUTO_ARRAY die_array parameters = {0};
    bool has_this, is_variadic = written_parameters(function, &parameters, &has_this);
    if (call->count < parameters.count || (call->count > parameters.count && !is_variadic))
        return;
    int score = 1;
    for (size_t i = 0; i < parameters.count && score > 0; i++) {
        struct type *type =
            type_of_die(call->evaluation->context->types, call->symbols, &parameters.items[i]);
        int own = suitability(call->arguments[i + 1].value.type, type);
        score = own ? score + own : 0;
    }
    if (score > call->score) {
        call->score = score;
        call->chosen = *function;
    }
}

static bool consider_entry(const struct symbols_entry *entry, void *call)
{
    Dwarf_Die function = entry->die;
    consider_overload(call, &function);
    return false;
}

static struct error *bind_chosen(struct pending_call *call)
{
    struct value_context *context = call->evaluation->context;
    struct binding binding = lookup_entry(context->process, call->symbols, &call->chosen);
    return variable_of_binding(context, NULL, &binding, &call->function);
}

/* An indirect function's symbol is a resolver, which returns the code that suits the processor. */
static struct error *choose_function(struct pending_call *call, const struct binding *binding)
{
    const struct evaluation *evaluation = call->evaluation;
    call->symbols = binding->symbols;
    call->chosen = binding->die;
    if (binding->symbols && language_of_die(&call->chosen)->has_overloading) {
        consider_overload(call, &call->chosen);
        symbols_find_entries(call->symbols, symbols_die_name(call->symbols, &call->chosen),
                             SYMBOLS_ENTRY_FUNCTION, consider_entry, call);
        if (call->chosen.addr != binding->die.addr)
            return bind_chosen(call);
    }
    TRY(variable_of_binding(evaluation->context, evaluation->frame, binding, &call->function));
    if (!binding->definer || binding->symbol.kind != SYMBOLS_INDIRECT_CODE)
        return NULL;
    struct value resolved;
    TRY(call_in_target(evaluation, call->function.offset, type_pointer_to(call->function.type),
                       NULL, 0, &resolved));
    return value_follow(&resolved, &call->function);
}

static struct error *dispatch(struct pending_call *call, const struct value *object, uint64_t slot)
{
    struct value_context *context = object->context;
    struct type *type = type_from_die(context->types, call->symbols, &call->chosen);
    struct value table = value_part(object, type_pointer_to(type_pointer_to(type)), 0), entry;
    TRY(value_follow(&table, &entry));
    entry.offset += slot * sizeof(uint64_t);
    return value_follow(&entry, &call->function);
}

/* An object that an earlier call returned has no address, so it is copied into the target. */
static struct error *pass_this(struct convention_argument *argument, const struct value *object)
{
    const struct piece *piece = value_piece(object);
    uint64_t address;
    *argument = (struct convention_argument){*object, piece && piece->kind == PIECE_CONSTANT};
    if (argument->by_address)
        return NULL;
    TRY(value_address(object, &address));
    argument->value = value_of_integer(object->context, type_pointer_to(object->type), address);
    return NULL;
}

static struct error *choose_method(struct pending_call *call, const struct value *object,
                                   struct type *class)
{
    call->symbols = class->symbols;
    const char *name = dwarf_diename(&call->chosen);
    DIE_FOREACH_CHILD(child, &class->die)
        if (dwarf_tag(&child) == DW_TAG_subprogram && die_is_named(&child, name))
            consider_overload(call, &child);
    struct value base;
    bool found;
    TRY(object_find_base(object, class, &found, &base));
    TRY(pass_this(&call->arguments[0], &base));
    call->has_this = true;

    Dwarf_Attribute attribute;
    Dwarf_Op *slot;
    size_t count;
    bool names_class = strchr(call->name, ':');
    if (!names_class &&
        dwarf_getlocation(dwarf_attr(&call->chosen, DW_AT_vtable_elem_location, &attribute), &slot,
                          &count) == 0 &&
        count == 1)
        return dispatch(call, &base, slot->number);
    return bind_chosen(call);
}

/* A view answers a container's everyday methods, since their code is nearly always inlined. */
static struct error *ask_view(struct pending_call *call, const struct value *object)
{
    struct value arguments[MAX_ARGUMENTS];
    for (size_t i = 0; i < call->count; i++)
        arguments[i] = call->arguments[i + 1].value;
    struct view_call asked = {.name = call->name, .arguments = arguments, .count = call->count};
    TRY(view_call_method(object, &asked));
    call->is_answered = asked.is_answered;
    call->function = asked.result;
    return NULL;
}

static struct error *choose(struct pending_call *call, const struct syntax_node *callee)
{
    enum binding_kind kind = callee->kind == NODE_NAME ? callee->binding->kind : BINDING_VARIABLE;
    if (kind == BINDING_FUNCTION)
        return choose_function(call, callee->binding);
    if (callee->kind == NODE_MEMBER || kind == BINDING_MEMBER) {
        struct value object;
        struct type *class;
        bool found;
        TRY(evaluate_holder(call->evaluation, callee, &object));
        TRY(ask_view(call, &object));
        if (call->is_answered)
            return NULL;
        if (lookup_in_class(object.type, callee->text, &class, &call->chosen) &&
            dwarf_tag(&call->chosen) == DW_TAG_subprogram)
            return choose_method(call, &object, class);
        TRY(object_find_member(&object, callee->text, &found, &call->function));
        if (!found)
            return error_of_kind(ERROR_NOT_FOUND, "%s has no method %s",
                                 declaration_name(object.type), callee->text);
    } else {
        TRY(evaluate_node(call->evaluation, callee, &call->function));
    }
    if (type_bare(call->function.type)->kind == TYPE_POINTER)
        TRY(value_follow(&call->function, &call->function));
    if (type_bare(call->function.type)->kind != TYPE_FUNCTION)
        return error_format("a value of type %s cannot be called",
                            declaration_name(call->function.type));
    return NULL;
}

static struct error *pass_reference(struct convention_argument *argument, struct type *reference)
{
    struct value *value = &argument->value;
    bool has_its_type = type_bare(value->type)->kind == TYPE_UNKNOWN ||
                        object_has_base(value->type, reference->target);
    if (value->place != VALUE_IN_MEMORY || value->bit_size || !has_its_type) {
        argument->by_address = true;
        return arithmetic_convert(value, reference->target);
    }
    TRY(arithmetic_convert(value, reference));
    *value = value_of_integer(value->context, type_pointer_to(value->type), value->offset);
    return NULL;
}

/* `parameter` is NULL where there is no prototype, and behind `...`. */
static struct error *convert_argument(struct convention_argument *argument, struct type *parameter)
{
    struct value *value = &argument->value;
    struct type *type = type_bare(value->type);
    if (parameter && type_bare(parameter)->kind == TYPE_REFERENCE)
        return pass_reference(argument, type_bare(parameter));
    if (type->kind == TYPE_ARRAY && !type->is_vector && value->place != VALUE_IN_MEMORY) {
        argument->by_address = true;
        if (parameter && type_bare(parameter)->kind != TYPE_POINTER)
            return error_format("cannot convert %s to %s", declaration_name(type),
                                declaration_name(parameter));
        return NULL;
    }
    if (parameter)
        return arithmetic_convert(value, parameter);
    if (type->kind == TYPE_FLOAT && type->size < sizeof(double))
        return arithmetic_convert(value, type_builtin(value->context->types, BUILTIN_DOUBLE));
    return type->kind == TYPE_STRUCT || type->kind == TYPE_COMPLEX ? NULL : arithmetic_load(value);
}

static struct error *convert_arguments(struct pending_call *call)
{
    struct type *function = type_bare(call->function.type);
    AUTO_ARRAY die_array parameters = {0};
    bool has_this = false;
    bool is_variadic =
        !function->symbols || written_parameters(&function->die, &parameters, &has_this);
    if (has_this && !call->has_this)
        return error_format("%s is a method; call it on an object", call->name);
    call->has_this = has_this;
    if (call->count < parameters.count || (call->count > parameters.count && !is_variadic))
        return error_format("%s takes %s%zu argument%s, not %zu", call->name,
                            is_variadic ? "at least " : "", parameters.count,
                            parameters.count == 1 ? "" : "s", call->count);
    for (size_t i = 0; i < call->count; i++) {
        struct type *parameter =
            i < parameters.count
                ? type_of_die(function->pool, function->symbols, &parameters.items[i])
                : NULL;
        TRY(error_prefix(convert_argument(&call->arguments[i + 1], parameter), "argument %zu of %s",
                         i + 1, call->name));
    }
    return NULL;
}

static struct error *make_call(struct pending_call *call, struct type *assumed,
                               struct value *result)
{
    TRY(convert_arguments(call));
    struct type *type = type_bare(call->function.type)->target;
    if (assumed && type_bare(type)->kind == TYPE_UNKNOWN)
        type = assumed;
    return call_in_target(call->evaluation, call->function.offset, type,
                          call->arguments + !call->has_this, call->count + call->has_this, result);
}

struct error *evaluate_call(const struct evaluation *evaluation, const struct syntax_node *node,
                            struct type *assumed, struct value *result)
{
    if (evaluate_is_convenience_function(node->operands[0]))
        return evaluate_convenience_call(evaluation, node, result);
    AUTO_FREE struct pending_call *call = memory_allocate(sizeof *call);
    call->evaluation = evaluation;
    call->name = node->operands[0]->text ?: "the function";
    for (const struct syntax_node *argument = node->operands[1]; argument;
         argument = argument->next) {
        if (call->count == MAX_ARGUMENTS)
            return error_format("a call can pass at most %d arguments", MAX_ARGUMENTS);
        TRY(evaluate_node(evaluation, argument, &call->arguments[++call->count].value));
    }
    TRY(choose(call, node->operands[0]));
    if (call->is_answered) {
        *result = call->function;
        return NULL;
    }
    return make_call(call, assumed, result);
}

/* Looks for an operator that is not a member in its class's namespace, then in the global one. */
static void choose_free_operator(struct pending_call *call, struct type *class)
{
    Dwarf_Die parent;
    call->symbols = class->symbols;
    if (symbols_die_parent(&class->die, &parent) && dwarf_tag(&parent) == DW_TAG_namespace) {
        AUTO_FREE char *name =
            string_format("%s::%s", symbols_die_name(call->symbols, &parent), call->name);
        symbols_find_entries(call->symbols, name, SYMBOLS_ENTRY_FUNCTION, consider_entry, call);
    }
    symbols_find_entries(call->symbols, call->name, SYMBOLS_ENTRY_FUNCTION, consider_entry, call);
}

struct error *evaluate_operator(const struct evaluation *evaluation, const char *name,
                                struct value *object, const struct value *operand, bool *found)
{
    struct type *class = type_complete(object->type), *holder;
    *found = false;
    if (class->kind != TYPE_STRUCT || !class->symbols || !language_of_type(class)->has_overloading)
        return NULL;
    AUTO_FREE struct pending_call *call = memory_allocate(sizeof *call);
    call->evaluation = evaluation;
    call->name = name;
    bool is_member = lookup_in_class(class, name, &holder, &call->chosen);
    if (!is_member)
        call->arguments[++call->count].value = *object;
    if (operand)
        call->arguments[++call->count].value = *operand;
    if (!is_member)
        choose_free_operator(call, class);
    *found = is_member || call->score > 0;
    if (!*found)
        return NULL;
    TRY(is_member ? choose_method(call, object, holder) : bind_chosen(call));
    return make_call(call, NULL, object) ?: value_follow_reference(object);
}
