/* The view of a pointer to a Python object: a variable of a Python frame, or C's `PyObject *`. */
#include "debugger/python/python.h"
#include "debugger/python/python_repr.h"

#include <inttypes.h>

enum { LABEL_STRING = 200 };

/* In `state`: the cursor of a container. In `instance`: the attributes of any other object. */
_Static_assert(sizeof(struct python_items) <= sizeof((struct viewed *)NULL)->state, "too large");

static const struct value_view object_view;

static bool is_of_python(const struct viewed *viewed)
{
    return type_bare(viewed->object.type)->language == &python_language;
}

static uint64_t address_of(const struct viewed *viewed)
{
    uint64_t address;
    return error_occurred(value_read(&viewed->object, &address, sizeof address)) ? 0 : address;
}

struct value python_value(struct python_heap *heap, struct value_context *context, uint64_t address)
{
    struct type_pool *pool = &context->scratch;
    struct python_object object;
    bool is_object = heap && python_object_read(heap, address, &object);
    struct type *type = type_create(
        pool,
        &(struct type){.kind = TYPE_POINTER,
                       .language = &python_language,
                       .is_object = true,
                       .name = is_object ? arena_adopt(&pool->memory, string_copy(object.type_name))
                                         : "object",
                       .size = sizeof address,
                       .target = type_builtin(pool, BUILTIN_VOID)});
    return value_of_integer(context, type, address);
}

static void open_attributes(struct viewed *viewed, struct python_heap *heap,
                            const struct python_object *object)
{
    struct arena *arena = &viewed->object.context->scratch.memory;
    python_variable_array attributes = {0};
    if (object->kind == PYTHON_EXCEPTION)
        python_find_attribute(
            heap, object, "args",
            &ARRAY_PUSH(&attributes, (struct python_variable){.name = string_copy("args")})
                 ->object);
    python_list_unread_attributes(heap, object, &attributes);
    ARRAY_FOREACH(attribute, &attributes)
        arena_adopt(arena, attribute->name);
    viewed->instance = arena_adopt(arena, attributes.items);
    viewed->field_count = attributes.count;
}

/* A pointer of C that leads to no object is shown as any other pointer. */
static bool open_object(struct viewed *viewed)
{
    struct value_context *context = viewed->object.context;
    struct python_heap heap;
    struct python_object object;
    struct python_items items;
    if (context->types_only || !python_heap_init(&heap, context->process))
        return false;
    uint64_t address = address_of(viewed);
    if (!python_object_read(&heap, address, &object))
        return is_of_python(viewed);
    if (python_items_open(&heap, &object, &items)) {
        memcpy(viewed->state, &items, sizeof items);
        viewed->count = items.count;
        viewed->element = viewed->object.type;
        viewed->has_labels = true;
    } else {
        open_attributes(viewed, &heap, &object);
    }
    return true;
}

static struct error *find_item(struct viewed *viewed, uint64_t index, struct value *result,
                               UNUSED uint64_t *run)
{
    struct value_context *context = viewed->object.context;
    struct python_heap heap;
    struct python_items items;
    uint64_t key, value;
    memcpy(&items, viewed->state, sizeof items);
    if (!python_heap_init(&heap, context->process) || !python_items_skip_to(&heap, &items, index) ||
        !python_items_next(&heap, &items, &key, &value))
        return error_of_kind(ERROR_UNAVAILABLE, "the container is damaged");
    memcpy(viewed->state, &items, sizeof items);
    if (items.kind == PYTHON_DICT) {
        AUTO_FREE char *text = python_describe_key(&heap, key, LABEL_STRING);
        viewed->label = arena_adopt(&context->scratch.memory, string_format("[%s]", text));
    }
    *result = python_value(&heap, context, value);
    return NULL;
}

static struct error *find_attribute(struct viewed *viewed, uint64_t index, const char **name,
                                    struct value *result)
{
    struct python_variable *attribute = (struct python_variable *)viewed->instance + index;
    struct value_context *context = viewed->object.context;
    struct python_heap heap;
    bool has_heap = python_heap_init(&heap, context->process);
    if (has_heap && !attribute->name) {
        if (!python_read_variable_name(&heap, attribute))
            attribute->name = python_describe_key(&heap, attribute->key, LABEL_STRING);
        arena_adopt(&context->scratch.memory, attribute->name);
    }
    *name = attribute->name;
    *result = python_value(has_heap ? &heap : NULL, context, attribute->object);
    return NULL;
}

/* C's pointer keeps its address in front, as a pointer to characters does. */
static void write_text(struct viewed *viewed, const struct value_writer *writer)
{
    struct python_heap heap;
    uint64_t address = address_of(viewed);
    if (!is_of_python(viewed) && !writer->options->bare_strings)
        buffer_format(writer->out, "0x%" PRIx64 " ", address);
    if (!address)
        buffer_append_string(writer->out, "<unbound>");
    else if (python_heap_init(&heap, viewed->object.context->process))
        python_write(&heap, address, writer);
}

static const struct value_view object_view = {
    .kind = VALUE_VIEW_RECORD,
    .child_count = open_object,
    .child_at = find_item,
    .field_at = find_attribute,
    .text = write_text,
};

static const struct value_view *match_pointer(const struct type *type)
{
    const struct type *target = type_bare(type->target);
    bool is_object =
        target->kind == TYPE_STRUCT && target->name && !strcmp(target->name, "_object");
    return is_object || type->language == &python_language ? &object_view : NULL;
}

static const struct value_view_provider python_views = {.matches_pointer = match_pointer};
REGISTRY_ADD(value_view_providers, python_views);
