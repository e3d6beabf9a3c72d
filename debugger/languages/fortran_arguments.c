/* Actual arguments, in the forms in which gfortran passes them. */
#include "debugger/languages/fortran_call.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/runtime_type.h"

enum { ALIGNMENT = 16, MAX_BLOCK_BYTES = 60 << 10 };

struct error *fortran_block_add(struct fortran_block *block, const void *bytes, uint64_t size,
                                struct fortran_address *result)
{
    *result = (struct fortran_address){block->bytes.size, true};
    if (size > MAX_BLOCK_BYTES || size + block->bytes.size > MAX_BLOCK_BYTES)
        return error_format("the call needs over %d KB of temporary copies; pass whole variables",
                            MAX_BLOCK_BYTES >> 10);
    AUTO_FREE char *padded = memory_allocate(size + ALIGNMENT);
    if (bytes)
        memcpy(padded, bytes, size);
    buffer_append(&block->bytes, padded, roundup(MAX(size, 1), ALIGNMENT));
    return NULL;
}

void fortran_block_set_pointer(struct fortran_block *block, uint64_t offset,
                               struct fortran_address target)
{
    memcpy(block->bytes.bytes + offset, &target.number, sizeof target.number);
    if (target.is_in_block)
        ARRAY_PUSH(&block->pointers, offset);
}

static bool is_variable(const struct value *value)
{
    struct value first = value_part(value, fortran_shape_of(value->type).element, 0);
    uint64_t address;
    return value_problem(value) || !error_occurred(value_address(&first, &address));
}

static bool extends(struct type *type, struct type *base)
{
    for (unsigned depth = 0; !type_equal(type, base); depth++) {
        const struct member *parent = fortran_parent(type);
        if (!parent || depth == DIE_MAX_DEPTH)
            return false;
        type = parent->type;
    }
    return true;
}

/* The type of the data that a dummy argument stands for. */
static struct type *data_type(struct type *dummy)
{
    bool is_class = fortran_is_class(dummy);
    dummy = type_bare(is_class ? fortran_component(dummy, "_data")->type : dummy);
    return fortran_is_pointer(dummy) ? type_bare(dummy->target) : dummy;
}

bool fortran_can_be_passed_object(struct type *object, struct type *dummy)
{
    return fortran_is_class(dummy) &&
           extends(fortran_shape_of(object).element, fortran_shape_of(data_type(dummy)).element);
}

static struct error *match_type(struct value *actual, struct type *dummy)
{
    struct type *wanted = fortran_shape_of(data_type(dummy)).element;
    struct type *own = fortran_shape_of(actual->type).element;
    struct fortran_kind to = fortran_kind_of(wanted), from = fortran_kind_of(own);
    bool fits = to.category == from.category && to.number == from.number;
    if (fortran_is_undescribed(dummy))
        fits = from.category == FORTRAN_CHARACTER;
    else if (fortran_is_class(dummy))
        fits = wanted->kind != TYPE_STRUCT || extends(own, wanted);
    else if (to.category == FORTRAN_OTHER)
        fits = wanted->kind == TYPE_POINTER
                   ? own->kind == TYPE_POINTER || own->kind == TYPE_FUNCTION
                   : extends(own, wanted) &&
                         (type_equal(own, wanted) || fortran_shape_of(actual->type).rank == 0);
    if (fits)
        return NULL;
    /* Only a temporary is converted, since the procedure may change a variable. */
    if (!is_variable(actual) && to.category != FORTRAN_OTHER && from.category <= to.category &&
        (from.category == FORTRAN_LOGICAL) == (to.category == FORTRAN_LOGICAL))
        return fortran_convert(actual, wanted);
    return fortran_refuse("%s is needed, not %s", declaration_name(dummy),
                          declaration_name(actual->type));
}

struct error *fortran_match_argument(struct value *actual, struct type *dummy)
{
    struct type *data = data_type(dummy), *own = type_bare(actual->type);
    struct fortran_shape wanted = fortran_shape_of(data);
    if (own->kind == TYPE_POINTER && !own->language && wanted.element->kind != TYPE_POINTER)
        TRY(value_follow(actual, actual));
    if (own->kind == TYPE_FUNCTION)
        TRY(arithmetic_load(actual));
    TRY(match_type(actual, dummy));
    struct fortran_shape shape = fortran_shape_of(actual->type);
    bool fits = runtime_has_descriptor(data)
                    ? shape.rank == wanted.rank || runtime_array_has(data, DW_AT_rank)
                : fortran_is_undescribed(data) ? shape.rank > 0
                : wanted.rank > 0
                    ? shape.rank > 0 || is_variable(actual) || shape.element->is_string
                    : shape.rank == 0;
    if (!fits)
        return fortran_refuse("%s is needed, not %s", declaration_name(dummy),
                              declaration_name(actual->type));
    bool is_element = wanted.rank > 0 && shape.rank == 0 && is_variable(actual);
    if (is_element || shape.is_open || value_problem(actual) ||
        type_size(actual->type) >= type_size(data))
        return NULL;
    if (!data->is_string || is_variable(actual))
        return error_format("it is smaller than %s", declaration_name(dummy));
    struct fortran_elements read, padded;
    TRY(fortran_read(actual, &read));
    TRY(fortran_allocate_shape(actual->context, &wanted, &padded));
    struct fortran_scalar text = fortran_element(&read, 0);
    fortran_store(&padded, 0, &text);
    *actual = fortran_value_of_elements(actual->context, &padded);
    return NULL;
}

static struct error *pass_data(struct fortran_block *block, const struct value *actual,
                               struct fortran_address *result)
{
    struct fortran_elements read;
    *result = (struct fortran_address){0};
    if (!error_occurred(value_address(actual, &result->number)))
        return NULL;
    TRY(fortran_read(actual, &read));
    TRY(fortran_block_add(block, read.bytes, read.count * read.size, result));
    if (is_variable(actual))
        ARRAY_PUSH(&block->copies, (struct fortran_copy){*actual, result->number});
    return NULL;
}

/* An array with gaps is packed, since the debug information does not tell whether the dummy
 * argument is declared contiguous. Only a pointer must keep to the array itself. */
static struct error *pass_descriptor(struct fortran_block *block, const struct value *actual,
                                     bool is_pointer, size_t size, struct fortran_address *result)
{
    struct fortran_shape shape = fortran_shape_of(actual->type);
    struct fortran_descriptor descriptor = fortran_describe_dense(&shape);
    struct fortran_address data = {0};
    TRY(fortran_check_whole(actual));
    if (is_pointer && fortran_describe(actual, &descriptor))
        data.number = descriptor.address;
    else
        TRY(pass_data(block, actual, &data));
    TRY(fortran_block_add(block, NULL, MAX(size, sizeof descriptor), result));
    memcpy(block->bytes.bytes + result->number, &descriptor, fortran_descriptor_size(shape.rank));
    fortran_block_set_pointer(block, result->number, data);
    return NULL;
}

static struct error *pass_class(struct fortran_block *block, const struct value *declared,
                                const struct value *actual, struct type *dummy,
                                struct fortran_address *result)
{
    struct fortran_address data, table = {0};
    struct value holder = *declared;
    bool found;
    if (type_equal(declared->type, dummy))
        return pass_data(block, declared, result);
    if (dummy->name[strlen(dummy->name) - 1] == 'a')
        return fortran_refuse("a variable declared as %s is needed", declaration_name(dummy));
    TRY(fortran_check_whole(actual));
    if (fortran_is_class(declared->type)) {
        TRY(fortran_select_component(&holder, "_vptr", &found));
        TRY(value_as_integer(&holder, &table.number));
    } else {
        TRY(fortran_table_of(actual->context, fortran_shape_of(actual->type).element, &holder));
        TRY(value_address(&holder, &table.number));
    }
    if (type_bare(fortran_component(dummy, "_data")->type)->kind == TYPE_POINTER) {
        TRY(pass_data(block, actual, &data));
        TRY(fortran_block_add(block, NULL, dummy->size, result));
        fortran_block_set_pointer(block, result->number, data);
    } else {
        TRY(pass_descriptor(block, actual, false, dummy->size, result));
    }
    const struct member *length = fortran_component(dummy, "_len");
    struct type *element = fortran_shape_of(actual->type).element;
    if (length && element->is_string)
        fortran_block_set_pointer(block, result->number + length->bit_offset / 8,
                                  (struct fortran_address){element->count, false});
    fortran_block_set_pointer(
        block, result->number + fortran_component(dummy, "_vptr")->bit_offset / 8, table);
    return NULL;
}

struct error *fortran_pass_by_reference(struct fortran_block *block, const struct value *declared,
                                        const struct value *actual, struct type *dummy,
                                        struct fortran_address *result)
{
    struct fortran_address target;
    bool is_allocatable = runtime_array_has(dummy, DW_AT_allocated);
    bool is_pointer = runtime_array_has(dummy, DW_AT_associated);
    *result = (struct fortran_address){type_bare(declared->type)->descriptor_address, false};
    if (fortran_is_class(dummy))
        return pass_class(block, declared, actual, dummy, result);
    if ((is_allocatable || is_pointer) && result->number &&
        runtime_array_has(declared->type, is_pointer ? DW_AT_associated : DW_AT_allocated))
        return NULL;
    if (is_allocatable)
        return fortran_refuse("an allocatable array is needed");
    if (runtime_has_descriptor(dummy) || fortran_is_undescribed(dummy))
        return pass_descriptor(block, actual, is_pointer, 0, result);
    if (!fortran_is_pointer(dummy))
        return pass_data(block, actual, result);
    if (fortran_is_pointer(declared->type))
        return pass_data(block, declared, result);
    TRY(pass_data(block, actual, &target));
    TRY(fortran_block_add(block, NULL, sizeof target.number, result));
    fortran_block_set_pointer(block, result->number, target);
    return NULL;
}
