/* The parts of objects: components, elements, sections and substrings. */
#include "debugger/languages/fortran_evaluate.h"

#include "common/suggestion.h"
#include "common/symbols/die.h"
#include "debugger/values/complex.h"
#include "debugger/values/declaration.h"
#include "debugger/values/object.h"
#include "debugger/values/runtime_type.h"

#include <inttypes.h>
#include <strings.h>

struct error *fortran_needs_data(void)
{
    return error_of_kind(ERROR_UNAVAILABLE, "its type is only known at run time");
}

struct error *fortran_load(struct value *value)
{
    TRY(value_follow_reference(value));
    if (fortran_is_pointer(value->type))
        *value = fortran_target(value);
    bool is_class = fortran_is_class(value->type);
    if (value->context->types_only &&
        (is_class || fortran_shape_of(value->type).rank == VALUE_MAX_RANK ||
         fortran_is_undescribed(value->type) || runtime_array_has(value->type, DW_AT_rank)))
        return fortran_needs_data();
    if (is_class)
        *value = fortran_dynamic(value);
    return NULL;
}

struct error *fortran_evaluate(const struct evaluation *evaluation, const struct syntax_node *node,
                               struct value *result)
{
    return evaluate_as_declared(evaluation, node, result) ?: fortran_load(result);
}

struct error *fortran_evaluate_operand(const struct evaluation *evaluation,
                                       const struct syntax_node *node, struct value *result)
{
    return fortran_evaluate(evaluation, node->operands[0], result);
}

static struct error *check_stored(const struct value *value)
{
    return value_problem(value) || type_bare(value->type)->has_lost_layout
               ? fortran_check_whole(value)
               : NULL;
}

struct error *fortran_select_component(struct value *object, const char *name, bool *found)
{
    bool is_imaginary = strcasecmp(name, "im") == 0;
    *found = complex_is(object) && (is_imaginary || strcasecmp(name, "re") == 0);
    if (*found)
        return complex_part(object, is_imaginary);
    struct value part = *object;
    for (unsigned depth = 0; !*found && depth < DIE_MAX_DEPTH; depth++) {
        const struct member *own = fortran_component(part.type, name);
        const struct member *member = own ?: fortran_parent(part.type);
        if (!member)
            return NULL;
        struct value whole = part;
        TRY(object_member(&whole, member, &part));
        *found = own != NULL;
    }
    *object = part;
    return NULL;
}

static struct error *no_component(struct type *type, const char *name)
{
    struct suggestion guess = {.typed = name};
    if (type_bare(type)->kind != TYPE_STRUCT)
        return fortran_refuse("%s has no components", declaration_name(type));
    ARRAY_FOREACH(member, type_members(type))
        if (member->name && !member->is_hidden)
            suggestion_consider(&guess, member->name);
    return error_of_kind(ERROR_NOT_FOUND, "%s has no component %s; %s%s%s", declaration_name(type),
                         name, guess.best ? "did you mean " : "`whatis -t` lists them",
                         guess.best ?: "", guess.best ? "?" : "");
}

/* The same part of each element. A part that is an array adds the inner dimensions. */
static struct value each_part(const struct value *part, struct fortran_shape shape)
{
    struct value_strides strides = fortran_dense_strides(&shape);
    shape.element = part->type;
    return value_strided(part, fortran_array_type(&part->context->scratch, &shape), &strides);
}

/* `*outer_rank` gets the rank of the object, whose dimensions come last in the result. */
static struct error *select_component(struct value *value, const char *name, unsigned *outer_rank)
{
    struct fortran_shape shape = fortran_shape_of(value->type);
    bool found;
    *outer_rank = shape.rank;
    TRY(shape.rank ? fortran_check_whole(value) : check_stored(value));
    struct value part = value_part(value, shape.element, 0);
    if (type_bare(part.type)->kind == TYPE_POINTER && shape.rank == 0)
        TRY(value_follow(&part, &part));
    struct value element = part;
    TRY(fortran_select_component(&part, name, &found));
    if (!found)
        return no_component(element.type, name);
    if (shape.rank > 0 &&
        (fortran_is_pointer(part.type) || fortran_is_class(part.type) ||
         runtime_has_descriptor(part.type) || type_bare(part.type)->descriptor_address ||
         fortran_is_undescribed(part.type) ||
         shape.rank + fortran_shape_of(part.type).rank > VALUE_MAX_RANK))
        return fortran_refuse("%s is allocatable or a pointer; choose one element before it", name);
    *value = shape.rank ? each_part(&part, shape) : part;
    return NULL;
}

struct error *fortran_evaluate_component(const struct evaluation *evaluation,
                                         const struct syntax_node *node, struct value *result)
{
    unsigned outer_rank;
    return fortran_evaluate(evaluation, node->operands[0], result)
               ?: select_component(result, node->text, &outer_rank);
}

/* One dimension of an array or the characters of a string, and what a subscript takes of it. */
struct fortran_subscript {
    int64_t lower;
    uint64_t extent;
    bool is_open;
    int64_t first, step;
    uint64_t count;
    bool is_range;
    struct fortran_elements vector; /* has bytes if the subscript is an array */
};

static struct error *evaluate_bound(const struct evaluation *evaluation,
                                    const struct syntax_node *node, int64_t *result)
{
    struct value value;
    return node ? fortran_evaluate(evaluation, node, &value)
                      ?: fortran_read_integer(&value, "a subscript", result)
                : NULL;
}

static struct error *check_bound(const struct fortran_subscript *subscript, __int128 index)
{
    if (index >= subscript->lower &&
        (subscript->is_open ? index - subscript->lower < INT64_MAX / 256
                            : index - subscript->lower < subscript->extent))
        return NULL;
    if (subscript->is_open)
        return error_format("index %" PRId64 " is outside the bounds %" PRId64 ":*", (int64_t)index,
                            subscript->lower);
    return error_format("index %" PRId64 " is outside the bounds %" PRId64 ":%" PRId64,
                        (int64_t)index, subscript->lower,
                        (int64_t)(subscript->lower + subscript->extent - 1));
}

static struct error *read_range(const struct evaluation *evaluation, const struct syntax_node *item,
                                struct fortran_subscript *subscript)
{
    int64_t last = (int64_t)(subscript->lower + subscript->extent - 1);
    subscript->first = subscript->lower;
    subscript->is_range = true;
    TRY(evaluate_bound(evaluation, item->operands[0], &subscript->first));
    TRY(evaluate_bound(evaluation, item->operands[1], &last));
    TRY(evaluate_bound(evaluation, item->operands[2], &subscript->step));
    if (evaluation->context->types_only)
        return NULL;
    if (subscript->is_open && !item->operands[1])
        return error_format("the last upper bound is not known; give it, as in a(1:10)");
    if (subscript->step == 0)
        return error_format("a stride cannot be 0");
    __int128 count = ((__int128)last - subscript->first + subscript->step) / subscript->step;
    subscript->count = count > 0 ? (uint64_t)count : 0;
    return count <= 0 ? NULL
                      : check_bound(subscript, subscript->first)
                            ?: check_bound(subscript, subscript->first + (count - 1) * subscript->step);
}

/* A vector subscript first takes the whole range between its least and greatest index. */
static struct error *read_vector(const struct value *value, struct fortran_subscript *subscript)
{
    int64_t last = subscript->first = subscript->lower;
    TRY(fortran_read(value, &subscript->vector));
    if (subscript->vector.kind.category != FORTRAN_INTEGER || subscript->vector.shape.rank != 1)
        return fortran_refuse("a subscript must be an integer, or a list of them");
    for (uint64_t i = 0; i < subscript->vector.count; i++) {
        __int128 index = fortran_element(&subscript->vector, i).integer;
        TRY(check_bound(subscript, index));
        last = MAX(last, (int64_t)index);
    }
    subscript->is_range = true;
    subscript->count = (uint64_t)(last - subscript->first) + 1;
    return NULL;
}

static struct error *read_subscript(const struct evaluation *evaluation,
                                    const struct syntax_node *item,
                                    struct fortran_subscript *subscript)
{
    struct value value;
    subscript->step = 1;
    if (item->kind == NODE_SLICE)
        return read_range(evaluation, item, subscript);
    if (item->text)
        return fortran_refuse("a subscript takes no keyword");
    TRY(fortran_evaluate(evaluation, item->operands[0], &value));
    if (fortran_shape_of(value.type).rank > 0)
        return read_vector(&value, subscript);
    TRY(fortran_read_integer(&value, "a subscript", &subscript->first));
    return evaluation->context->types_only ? NULL : check_bound(subscript, subscript->first);
}

/* Copies the elements that a vector subscript chooses along one dimension. */
static struct error *gather(struct value *array, unsigned dimension,
                            const struct fortran_subscript *subscript)
{
    struct fortran_shape shape = fortran_shape_of(array->type);
    uint64_t run = (uint64_t)fortran_dense_strides(&shape).bytes[dimension];
    uint64_t extent = shape.extents[dimension], count = subscript->vector.count;
    struct fortran_elements made;
    shape.extents[dimension] = count;
    TRY(fortran_allocate_shape(array->context, &shape, &made));
    for (uint64_t i = 0; i * run < made.count * made.size; i++) {
        uint64_t position =
            (uint64_t)(fortran_element(&subscript->vector, i % count).integer - subscript->lower);
        struct value part = value_part(array, shape.element, (i / count * extent + position) * run);
        TRY(value_read(&part, made.bytes + i * run, run));
    }
    *array = fortran_value_of_elements(array->context, &made);
    return NULL;
}

/* Subscripts the first `rank` dimensions, and keeps the others. */
static struct error *select_section(const struct evaluation *evaluation, struct value *array,
                                    unsigned rank, const struct syntax_node *item)
{
    struct fortran_shape shape = fortran_shape_of(array->type),
                         section = {.element = shape.element};
    struct value_strides dense = fortran_dense_strides(&shape), strides = {0};
    AUTO_FREE struct fortran_subscript *kept = memory_allocate_array(shape.rank, sizeof *kept);
    uint64_t offset = 0;
    for (unsigned i = 0; i < shape.rank; i++) {
        struct fortran_subscript own = {.lower = shape.lower[i],
                                        .extent = shape.extents[i],
                                        .is_open = shape.is_open && i + 1 == shape.rank};
        TRY(read_subscript(evaluation, i < rank ? item : &(struct syntax_node){.kind = NODE_SLICE},
                           &own));
        item = i < rank ? item->next : item;
        offset += ((uint64_t)own.first - (uint64_t)own.lower) * (uint64_t)dense.bytes[i];
        if (!own.is_range)
            continue;
        kept[section.rank] = own;
        section.extents[section.rank] = strides.counts[section.rank] = own.count;
        strides.bytes[section.rank] = (int64_t)((uint64_t)own.step * (uint64_t)dense.bytes[i]);
        strides.rank = ++section.rank;
    }
    section.is_open = evaluation->context->types_only;
    TRY(type_check_array(section.element, fortran_count(&section)));
    struct value first = value_part(array, shape.element, offset);
    *array =
        value_strided(&first, fortran_array_type(&array->context->scratch, &section), &strides);
    for (unsigned i = 0; i < section.rank; i++)
        if (kept[i].vector.bytes)
            TRY(gather(array, i, &kept[i]));
    return NULL;
}

static struct error *select_substring(const struct evaluation *evaluation, struct value *value,
                                      const struct syntax_node *item)
{
    struct fortran_shape shape = fortran_shape_of(value->type);
    struct fortran_kind kind = fortran_kind_of(shape.element);
    struct fortran_subscript range = {.lower = 1, .extent = shape.element->count};
    if (!item || item->next || item->operands[2])
        return fortran_refuse("a substring is written as in s(2:5)");
    TRY(read_subscript(evaluation, item, &range));
    if (range.vector.bytes)
        return fortran_refuse("a substring is written as in s(2:5)");
    struct type *type =
        fortran_type(&value->context->scratch, kind, range.is_range ? range.count : 1);
    type->is_incomplete = evaluation->context->types_only;
    struct value part = value_part(value, type, ((uint64_t)range.first - 1) * kind.number);
    *value = shape.rank ? each_part(&part, shape) : part;
    return NULL;
}

/* A name after % that is no component may be a procedure that is bound to the type. */
static struct error *call_bound(const struct evaluation *evaluation, const struct syntax_node *node,
                                struct value *object)
{
    const struct syntax_node *selector = node->operands[0];
    struct type *type = fortran_shape_of(object->type).element;
    struct value procedure;
    uint64_t address;
    bool found = false;
    TRY(check_stored(object));
    if (object->context->types_only && type->kind == TYPE_STRUCT)
        return fortran_needs_data();
    AUTO_ERROR struct error *error = fortran_table_of(object->context, type, &procedure);
    if (error && error->kind != ERROR_NOT_FOUND)
        return TAKE(error);
    if (!error)
        TRY(fortran_select_component(&procedure, selector->text, &found));
    if (!found)
        return no_component(type, selector->text);
    TRY(value_as_integer(&procedure, &address));
    return fortran_call(evaluation, selector->text, address, selector->operands[0],
                        node->operands[1], object);
}

static struct error *select_from(const struct evaluation *evaluation,
                                 const struct syntax_node *node, unsigned outer_rank,
                                 struct value *result)
{
    const struct syntax_node *base = node->operands[0], *items = node->operands[1];
    struct fortran_shape shape = fortran_shape_of(result->type);
    unsigned count = 0, rank = shape.rank - outer_rank;
    uint64_t address;
    const struct syntax_node *object =
        base->evaluate == fortran_evaluate_component ? base->operands[0] : NULL;
    for (const struct syntax_node *item = items; item; item = item->next)
        count++;
    if (shape.element->kind == TYPE_POINTER && shape.rank == 0 &&
        type_bare(shape.element->target)->kind == TYPE_FUNCTION)
        return value_as_integer(result, &address)
                   ?: fortran_call(evaluation, base->text ?: "the procedure", address, object,
                                   items, result);
    TRY(check_stored(result));
    bool follows_section =
        base->evaluate == fortran_evaluate_selection && count == 1 && items->kind == NODE_SLICE;
    if (shape.element->is_string && (rank == 0 || follows_section))
        return select_substring(evaluation, result, items);
    if (rank == 0)
        return fortran_refuse("%s takes no subscripts or arguments",
                              declaration_name(shape.element));
    if (count != rank)
        return fortran_refuse("the array has rank %u, and so takes %u subscript%s, not %u", rank,
                              rank, rank == 1 ? "" : "s", count);
    return select_section(evaluation, result, rank, items);
}

struct error *fortran_evaluate_selection(const struct evaluation *evaluation,
                                         const struct syntax_node *node, struct value *result)
{
    const struct syntax_node *base = node->operands[0];
    unsigned outer_rank = 0;
    if (base->evaluate != fortran_evaluate_component)
        return fortran_evaluate(evaluation, base, result)
                   ?: select_from(evaluation, node, 0, result);
    TRY(fortran_evaluate(evaluation, base->operands[0], result));
    AUTO_ERROR struct error *error = select_component(result, base->text, &outer_rank);
    if (error)
        return error->kind == ERROR_NOT_FOUND ? call_bound(evaluation, node, result) : TAKE(error);
    return fortran_load(result) ?: select_from(evaluation, node, outer_rank, result);
}
