/* Lowering what names an object: variables, registers, members and elements. */
#include "common/symbols/die.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/declaration.h"
#include "debugger/values/evaluate_convenience.h"
#include "debugger/values/lowering_state.h"
#include "debugger/values/machine.h"
#include "debugger/values/value_view.h"
#include "debugger/values/variable.h"

/* An object is put here to find the offsets of its parts. A part that does not stay near, such as a
 * virtual base or a static member, has no fixed offset. */
#define TRIAL_ADDRESS (UINT64_C(1) << 40)

static struct error *refuse_type(struct type *type)
{
    AUTO_FREE char *what = string_format("a value of type %s", declaration_name(type));
    return lowering_refuse(what);
}

static struct error *check_scalar(struct type *type)
{
    struct type *bare = type_bare(type);
    bool is_real = bare->kind == TYPE_FLOAT;
    return (type_is_scalar(bare) || bare->kind == TYPE_REFERENCE) &&
                   bare->kind != TYPE_MEMBER_POINTER && !bare->is_decimal &&
                   __builtin_popcountll(bare->size) == 1 && bare->size <= sizeof(uint64_t) &&
                   (!is_real || bare->size >= sizeof(float))
               ? NULL
               : refuse_type(type);
}

struct error *lowering_constant(struct lowering *lowering, const struct value *value,
                                struct lowered *result)
{
    __int128 integer = 0;
    long double real = 0;
    bool is_real = type_bare(value->type)->kind == TYPE_FLOAT;
    TRY(is_real ? value_real(value, &real) : value_integer(value, &integer));
    *result = lowered_value(lowering, value->type);
    result->typed.bit_size = value->bit_size;
    TRY(check_scalar(value->type));
    int64_t word = (int64_t)integer;
    if (is_real)
        memcpy(&word, &(double){(double)real}, sizeof word);
    lowering_add_plain(lowering, STEP_CONSTANT, word);
    return NULL;
}

void lowering_select(struct lowering *lowering, struct lowered *operand, const struct value *typed,
                     uint64_t offset)
{
    operand->typed = *typed;
    if (operand->place == LOWERED_VARIABLE)
        operand->offset += offset;
    else
        lowering_apply(lowering, STEP_ADD, (int64_t)offset);
}

static struct error *select_part(struct lowering *lowering, struct lowered *operand,
                                 const struct value *part)
{
    if (part->place != VALUE_IN_MEMORY || part->offset < TRIAL_ADDRESS ||
        type_bare(part->type)->has_lost_layout || variable_needs_completion(part->type))
        return lowering_refuse("a member that has no fixed place");
    lowering_select(lowering, operand, part, part->offset - TRIAL_ADDRESS);
    return NULL;
}

struct error *lowering_locate(struct lowering *lowering, struct lowered *operand)
{
    bool is_address = operand->place == LOWERED_MEMORY;
    if (operand->place == LOWERED_VARIABLE)
        TRY(lowering_variable(lowering, operand, value_size(&operand->typed), &is_address));
    operand->place = LOWERED_MEMORY;
    return is_address ? NULL : lowering_refuse("the address of something that is not in memory");
}

/* Replaces a smart pointer or the like with the member that stands for it. */
static struct error *unwrap(struct lowering *lowering, struct lowered *operand)
{
    struct value object = value_at(&lowering->types, operand->typed.type, TRIAL_ADDRESS);
    struct viewed viewed;
    if (lowered_kind(operand) != TYPE_STRUCT)
        return NULL;
    if (!value_view_open(&viewed, &object, VALUE_VIEW_WRAPPER) || !viewed.view->has_fixed_summary ||
        viewed.outer_view != viewed.view || viewed.problem)
        return refuse_type(operand->typed.type);
    return select_part(lowering, operand, &viewed.summary);
}

static struct error *load_unplaced(struct lowering *lowering, struct lowered *operand)
{
    struct location_context place = {lowering->scope.process, operand->module,
                                     .arena = &lowering->constants.scratch.memory};
    struct value value = value_in(&lowering->constants, operand->typed.type,
                                  location_of_variable(&place, &operand->variable));
    value.offset = operand->offset;
    value.bit_offset = operand->typed.bit_offset;
    value.bit_size = operand->typed.bit_size;
    return value_problem(&value)
               ? error_of_kind(ERROR_UNAVAILABLE, "a variable is optimized out there")
               : lowering_constant(lowering, &value, operand);
}

struct error *lowering_load(struct lowering *lowering, struct lowered *operand)
{
    if (operand->place == LOWERED_VALUE)
        return NULL;
    TRY(unwrap(lowering, operand));
    struct value *typed = &operand->typed;
    struct type *type = type_bare(typed->type);
    if (type->kind == TYPE_ARRAY && !type->is_vector) {
        TRY(lowering_locate(lowering, operand));
        *operand = lowered_value(lowering, type_pointer_to(type->target));
        return NULL;
    }
    TRY(check_scalar(typed->type));
    size_t size = value_size(typed);
    bool is_address = operand->place == LOWERED_MEMORY;
    if (size > sizeof(uint64_t))
        return lowering_refuse("a bit-field that spans more than a word");
    if (!is_address && !dwarf_hasattr_integrate(&operand->variable, DW_AT_location))
        return load_unplaced(lowering, operand);
    if (!is_address)
        TRY(lowering_variable(lowering, operand, size, &is_address));
    while (__builtin_popcountll(size) > 1)
        size++;
    if (is_address)
        lowering_add_load(lowering, size, operand->may_be_wild);
    if (typed->bit_size)
        lowering_apply(lowering, STEP_SHIFT_RIGHT, typed->bit_offset);
    if (type->kind != TYPE_FLOAT)
        lowering_add_extension(lowering, typed->bit_size ?: type->size * 8, type->is_signed);
    else if (type->size == sizeof(float))
        lowering_add_plain(lowering, STEP_WIDEN, 0);
    unsigned bit_size = typed->bit_size;
    *operand = lowered_value(lowering, typed->type);
    operand->typed.bit_size = bit_size;
    return NULL;
}

struct error *lowering_follow(struct lowering *lowering, struct lowered *operand)
{
    TRY(lowering_load(lowering, operand));
    struct type *type = type_bare(operand->typed.type);
    if ((type->kind != TYPE_POINTER && type->kind != TYPE_REFERENCE) ||
        variable_needs_completion(type->target))
        return refuse_type(operand->typed.type);
    *operand = (struct lowered){value_at(&lowering->types, type->target, 0), LOWERED_MEMORY,
                                .may_be_wild = true};
    return NULL;
}

static struct error *lower_member(struct lowering *lowering, struct lowered *operand,
                                  const char *name)
{
    struct value object = value_at(&lowering->types, operand->typed.type, TRIAL_ADDRESS), member;
    if (lowered_kind(operand) != TYPE_STRUCT || operand->place == LOWERED_VALUE)
        return refuse_type(operand->typed.type);
    TRY(evaluate_member_of(&(struct evaluation){.context = &lowering->types}, &object, name,
                           &member));
    return select_part(lowering, operand, &member);
}

static struct module *module_of(const struct lowering *lowering, const struct symbols *symbols)
{
    struct module *module = lowering->scope.process->modules;
    while (module && module_symbols(module) != symbols)
        module = module->next;
    return module;
}

/* Whether the variable is in the frame of the code at the scope, and not in a caller's. */
static bool is_in_own_frame(const struct lowering *lowering, const struct binding *binding)
{
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    struct module *module = lowering->scope.module;
    uint64_t address = lowering->scope.address - module->bias;
    size_t count = symbols_resolve(module_symbols(module), address, frames);
    for (size_t index = 0; index < count; index++)
        if (frames[index].function == binding->function)
            return binding->address == address && !binding->host.addr;
    return false;
}

static struct error *lower_variable(struct lowering *lowering, const struct binding *binding,
                                    struct lowered *result)
{
    bool is_local = binding->kind == BINDING_LOCAL || binding->kind == BINDING_MEMBER;
    if (is_local ? !is_in_own_frame(lowering, binding) : binding->kind != BINDING_VARIABLE)
        return lowering_refuse(is_local ? "a variable of another frame" : "that kind of name");
    *result = (struct lowered){
        .place = LOWERED_VARIABLE,
        .variable = binding->die,
        .module = is_local ? lowering->scope.module
                           : module_of(lowering, binding->definer ?: binding->symbols)};
    TRY(variable_of_binding(&lowering->types, NULL, binding, &result->typed));
    if (!result->module || variable_needs_completion(result->typed.type))
        return lowering_refuse("a variable whose type or place is only known at run time");
    if (is_local || !binding->definer)
        return NULL;
    result->place = LOWERED_MEMORY;
    if (binding->symbol.kind != SYMBOLS_THREAD_DATA) {
        lowering_add_address(lowering, result->module, binding->symbol.address);
        return NULL;
    }
    lowering_add_plain(lowering, STEP_CONSTANT, (int64_t)binding->symbol.address);
    return lowering_thread_local(lowering, result->module);
}

static struct error *lower_name(struct lowering *lowering, const struct syntax_node *node,
                                struct lowered *result)
{
    TRY(lower_variable(lowering, node->binding, result));
    if (node->binding->kind != BINDING_MEMBER)
        return NULL;
    TRY(lowering_follow(lowering, result));
    if (node->binding->is_captured) {
        const struct member *self = class_captured_this(result->typed.type);
        struct value typed = value_at(&lowering->types, self->type, 0);
        lowering_select(lowering, result, &typed, self->bit_offset / 8);
        if (lowered_kind(result) == TYPE_POINTER)
            TRY(lowering_follow(lowering, result));
    }
    return lower_member(lowering, result, node->text);
}

static struct error *lower_register(struct lowering *lowering, const struct syntax_node *node,
                                    struct lowered *result)
{
    struct machine_register found;
    struct value typed;
    if (evaluate_is_convenience(node) || !machine_find_register(node->text, &found))
        return lowering_refuse("a variable of its own");
    if (found.size > sizeof(uint64_t) || !machine_probe_reads(found.number))
        return lowering_refuse("that register");
    TRY(variable_of_register(&lowering->types, NULL, node->text, &typed));
    lowering_add_plain(lowering, STEP_REGISTER, found.number);
    lowering_add_extension(lowering, found.size * 8, type_bare(typed.type)->is_signed);
    *result = lowered_value(lowering, typed.type);
    return NULL;
}

static struct error *lower_element(struct lowering *lowering, const struct syntax_node *node,
                                   struct lowered *result)
{
    TRY(lowering_node(lowering, node->operands[0], result));
    struct type *array = type_bare(result->typed.type);
    if (array->is_counted || (array->kind != TYPE_ARRAY && array->kind != TYPE_POINTER))
        return refuse_type(result->typed.type);
    TRY(lowering_follow(lowering, result));
    if (type_lacks_size(result->typed.type))
        return refuse_type(result->typed.type);
    struct lowered index;
    TRY(lowering_scalar(lowering, node->operands[1], &index));
    if (!type_is_integral(index.typed.type))
        return refuse_type(index.typed.type);
    lowering_apply(lowering, STEP_ADD, array->kind == TYPE_ARRAY ? -array->first_index : 0);
    lowering_apply(lowering, STEP_MULTIPLY, (int64_t)type_size(result->typed.type));
    lowering_add_plain(lowering, STEP_ADD, 0);
    return NULL;
}

struct error *lowering_place(struct lowering *lowering, const struct syntax_node *node,
                             struct lowered *result)
{
    if (node->kind == NODE_NAME)
        return lower_name(lowering, node, result);
    if (node->kind == NODE_REGISTER)
        return lower_register(lowering, node, result);
    if (node->kind == NODE_INDEX)
        return lower_element(lowering, node, result);
    TRY(lowering_node(lowering, node->operands[0], result));
    if (node->through_pointer || lowered_kind(result) != TYPE_STRUCT)
        TRY(lowering_follow(lowering, result));
    return lower_member(lowering, result, node->text);
}
