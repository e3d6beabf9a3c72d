/* The kinds of list behind one interface, and those in which any element can be found at once. */
#include "debugger/natvis/natvis_run.h"

#include "common/clock.h"
#include "debugger/values/evaluate.h"

#include <inttypes.h>

struct natvis_array {
    struct value first;
    const struct natvis_format *format; /* of each element */
    int64_t rank, sizes[NATVIS_MOST_RANK], lower_bounds[NATVIS_MOST_RANK];
    bool is_column_major;
};

/* Leaves `*result` alone if no child of that kind applies. */
static struct error *choose_integer(const struct natvis_scope *scope,
                                    const struct natvis_element *parent, enum natvis_kind kind,
                                    int64_t *result)
{
    const struct natvis_element *chosen;
    struct value value;
    int64_t number = 0;
    TRY(natvis_choose(scope, parent, kind, &chosen, &value));
    if (!chosen)
        return NULL;
    TRY(natvis_locate(chosen,
                      arithmetic_load(&value) ?: value_as_integer(&value, (uint64_t *)&number)));
    if (kind == NATVIS_SIZE && value.context->types_only)
        number = 1;
    if (kind == NATVIS_SIZE && number < 0)
        return natvis_locate(chosen,
                             error_of_kind(ERROR_UNAVAILABLE, "the size is %" PRId64, number));
    *result = number;
    return NULL;
}

static struct error *read_dimensions(struct natvis_list *list, struct natvis_array *array)
{
    struct natvis_scope scope = list->scope;
    array->rank = 1;
    TRY(choose_integer(&scope, list->element, NATVIS_RANK, &array->rank));
    if (array->rank < 1 || array->rank > NATVIS_MOST_RANK)
        return natvis_locate(list->element,
                             error_format("the rank must be from 1 to %d", NATVIS_MOST_RANK));
    scope.has_index = true;
    list->count = 1;
    for (scope.index = 0; scope.index < array->rank; scope.index++) {
        TRY(choose_integer(&scope, list->element, NATVIS_SIZE, &array->sizes[scope.index]));
        TRY(choose_integer(&scope, list->element, NATVIS_LOWER_BOUND,
                           &array->lower_bounds[scope.index]));
        if (__builtin_mul_overflow(list->count, array->sizes[scope.index], &list->count) ||
            list->count > INT64_MAX)
            return natvis_locate(
                list->element,
                error_of_kind(ERROR_UNAVAILABLE, "the array is larger than all memory"));
    }
    return NULL;
}

static struct error *open_array(struct natvis_list *list)
{
    struct natvis_array *array = natvis_allocate(list->scope.self.context, sizeof *array);
    const struct natvis_element *pointer,
        *direction = natvis_child(list->element, NATVIS_DIRECTION);
    TRY(read_dimensions(list, array));
    TRY(natvis_choose(&list->scope, list->element, NATVIS_VALUE_POINTER, &pointer, &array->first));
    if (!pointer)
        return NULL;
    TRY(natvis_locate(pointer, evaluate_target(&array->first)));
    array->format = &pointer->expression->format;
    array->is_column_major = direction && strstr(direction->text, "Backward");
    if (!type_size(array->first.type) && list->count > 1)
        return natvis_locate(pointer, error_format("the size of an element is not known"));
    list->array = array;
    list->type = array->first.type;
    list->first_index = array->rank == 1 ? array->lower_bounds[0] : 0;
    list->has_labels = array->rank > 1 || array->format->letter || array->format->view_name ||
                       array->format->has_no_address || array->format->has_no_dynamic_type;
    return NULL;
}

/* Elements are listed with the last index varying fastest, whatever their order in memory. */
static struct natvis_item array_item(const struct natvis_list *list, uint64_t position)
{
    const struct natvis_array *array = list->array;
    uint64_t indexes[NATVIS_MOST_RANK] = {0}, rest = position, in_columns = 0;
    struct natvis_item item = {0};
    for (int64_t i = array->rank; i-- > 0; rest /= array->sizes[i]) {
        indexes[i] = rest % array->sizes[i];
        in_columns = in_columns * array->sizes[i] + indexes[i];
    }
    item.value =
        value_part(&array->first, list->type,
                   (array->is_column_major ? in_columns : position) * type_size(list->type));
    natvis_apply_format(array->format, &item.value);
    struct buffer label = {0};
    for (int64_t i = 0; array->rank > 1 && i < array->rank; i++)
        buffer_format(&label, "%c%" PRId64 "%s", i ? ',' : '[',
                      (int64_t)(indexes[i] + array->lower_bounds[i]),
                      i + 1 == array->rank ? "]" : "");
    item.label =
        label.size ? arena_adopt(&item.value.context->scratch.memory, buffer_take(&label)) : NULL;
    return item;
}

static struct error *indexed_item(const struct natvis_list *list, uint64_t index,
                                  struct natvis_item *item)
{
    struct natvis_scope scope = list->scope;
    const struct natvis_element *chosen;
    scope.has_index = true;
    scope.index = (int64_t)index;
    TRY(natvis_choose(&scope, list->element, NATVIS_VALUE_NODE, &chosen, &item->value));
    if (chosen)
        return natvis_label(&scope, chosen, &item->label);
    item->value =
        value_missing(scope.self.context, type_builtin(scope.self.context->types, BUILTIN_INT),
                      "no ValueNode applies");
    return NULL;
}

static size_t count_sources(const struct natvis_element *parent)
{
    size_t count = 0;
    NATVIS_FOREACH(child, parent)
    count +=
        (child->kind == NATVIS_ITEM || child->kind == NATVIS_VALUE_NODE) + count_sources(child);
    return count;
}

/* Finds items until there are `wanted`. A long list that the user asks for earns more time. */
static void walk_to(struct natvis_list *list, uint64_t wanted)
{
    enum { FREE_ITEMS = 1000, ITEM_US = 50 };
    struct natvis_walk *walk = list->walk;
    struct value_context *context = list->scope.self.context;
    while (walk->count < wanted && !walk->has_ended) {
        AUTO_ERROR struct error *error = natvis_walk_on(list);
        if (error) {
            walk->problem = arena_adopt(&context->scratch.memory, string_copy(error->message));
            walk->has_ended = true;
        }
        if (walk->count > FREE_ITEMS && list->has_more)
            natvis_allow_time(context, ITEM_US * NS_PER_US);
    }
}

void natvis_list_count(struct natvis_list *list, uint64_t wanted)
{
    if (!list->has_more || !list->walk)
        return;
    walk_to(list, wanted + 1);
    list->has_more = !list->walk->has_ended || list->walk->problem;
    /* The place of an error counts as an element, so that the error is shown. */
    list->count = list->walk->count + (list->walk->problem != NULL);
}

/* The first item is found at once, so that a mistake in the entry shows before the view is used. */
static struct error *open_listed(struct natvis_list *list)
{
    struct value_context *context = list->scope.self.context;
    struct natvis_item first = {
        .value = value_at(context, type_builtin(context->types, BUILTIN_VOID), 0)};
    bool is_indexed = list->element->kind == NATVIS_INDEX_LIST_ITEMS;
    int64_t size = -1;
    if (!is_indexed)
        TRY(natvis_walk_start(list));
    TRY(choose_integer(&list->scope, list->element, NATVIS_SIZE, &size));
    if (is_indexed && size > 0)
        TRY(indexed_item(list, 0, &first));
    if (!is_indexed && size != 0 && !context->types_only)
        TRY(natvis_walk_on(list));
    if (!is_indexed && list->walk->count > 0)
        first = list->walk->items[0];
    list->has_more = size < 0 && !is_indexed && !list->walk->has_ended;
    list->count = size >= 0 ? (uint64_t)size : is_indexed ? 0 : list->walk->count;
    list->type = first.value.type;
    list->has_labels = first.label || first.value.view || count_sources(list->element) > 1 ||
                       value_problem(&first.value);
    return NULL;
}

struct error *natvis_list_open(struct natvis_list *list)
{
    return list->element->kind == NATVIS_ARRAY_ITEMS ? open_array(list) : open_listed(list);
}

bool natvis_list_is_flat(const struct natvis_list *list)
{
    return list->array ? list->array->rank == 1 : !list->walk && !list->children;
}

void natvis_list_of_children(struct natvis_list *list, const struct children *children)
{
    list->children =
        arena_copy(&children->parent.context->scratch.memory, children, sizeof *children);
    list->count = children->count - children->named_count;
    list->has_more = children->has_more;
    list->has_labels = children->viewed.has_labels;
    list->type = children->element;
    list->first_index = children->first_index;
}

struct error *natvis_list_item(struct natvis_list *list, uint64_t index, struct natvis_item *item)
{
    *item = (struct natvis_item){0};
    if (list->array) {
        *item = array_item(list, index);
        return NULL;
    }
    if (list->children) {
        struct value_child child;
        TRY(children_at(list->children, list->children->named_count + index, &child));
        *item = (struct natvis_item){child.name, child.value};
        return NULL;
    }
    if (!list->walk)
        return indexed_item(list, index, item);
    walk_to(list, index + 1);
    if (index >= list->walk->count)
        return error_of_kind(ERROR_UNAVAILABLE, "%s",
                             list->walk->problem ?: "the list ends before its Size");
    *item = list->walk->items[index];
    return NULL;
}
