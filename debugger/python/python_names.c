/* The names that a frame, a module, a class or an instance has, and what they refer to. */
#include "debugger/python/python_objects.h"

#include "common/text.h"

enum {
    WORD = 8,
    MOST_CLASSES = 256,
    REFERENCE_TAGS = 3, /* from 3.14, in the lowest bits of a frame's references */
    FLAG_INLINE_VALUES = 1 << 2,
    FLAG_MANAGED_DICTIONARY = 1 << 4,
};

/* NULL unless `address` is that of a string. */
static char *read_identifier(struct python_heap *heap, uint64_t address)
{
    struct python_object object;
    char name[PYTHON_NAME_SIZE];
    return python_object_read(heap, address, &object) && object.kind == PYTHON_STR &&
                   python_read_text(&heap->memory.reader, address, name, sizeof name)
               ? text_safe(name)
               : NULL;
}

bool python_read_variable_name(struct python_heap *heap, struct python_variable *variable)
{
    variable->name = variable->name ?: read_identifier(heap, variable->key);
    return variable->name != NULL;
}

static void read_names(struct python_heap *heap, python_variable_array *variables)
{
    size_t kept = 0;
    ARRAY_FOREACH(variable, variables)
        if (python_read_variable_name(heap, variable))
            variables->items[kept++] = *variable;
    variables->count = kept;
}

static void list_items(struct python_heap *heap, struct python_items *items,
                       python_variable_array *result)
{
    uint64_t key, value;
    while (items->taken < PYTHON_MOST_NAMES && python_items_next(heap, items, &key, &value))
        ARRAY_PUSH(result, (struct python_variable){.object = value, .key = key});
}

static void list_dictionary(struct python_heap *heap, uint64_t address,
                            python_variable_array *result)
{
    struct python_items items;
    if (python_items_open_at(heap, address, PYTHON_DICT, &items))
        list_items(heap, &items, result);
}

void python_list_names(struct python_heap *heap, uint64_t address, python_variable_array *result)
{
    list_dictionary(heap, address, result);
    read_names(heap, result);
}

/* What `__slots__` has declared in a class and its bases, the bases' first. */
static void list_slots(struct python_heap *heap, uint64_t object, uint64_t type, unsigned depth,
                       python_variable_array *result)
{
    enum { MEMBER_KIND = 8, MEMBER_OFFSET = 16, MEMBER_SIZE = 40, KIND_SLOT = 16, MOST = 4096 };
    const struct python_offsets *offsets = &heap->offsets;
    if (depth == MOST_CLASSES ||
        !(python_heap_word(heap, type + offsets->type_flags) & PYTHON_FLAG_HEAP_TYPE))
        return;
    list_slots(heap, object, python_heap_word(heap, type + offsets->type_base), depth + 1, result);
    uint64_t member = python_heap_word(heap, type + offsets->type_members);
    for (unsigned i = 0; i < MOST && python_heap_word(heap, member); i++, member += MEMBER_SIZE) {
        char name[PYTHON_TYPE_NAME_SIZE];
        uint64_t value =
            python_heap_word(heap, object + python_heap_word(heap, member + MEMBER_OFFSET));
        if (!value || python_heap_number(heap, member + MEMBER_KIND, 4) != KIND_SLOT ||
            result->count >= PYTHON_MOST_NAMES)
            continue;
        python_read_name(heap, python_heap_word(heap, member), name);
        ARRAY_PUSH(result, (struct python_variable){string_copy(name), .object = value});
    }
}

/* From 3.11, most instances have only an array of values until something asks for their dictionary.
 * Returns the dictionary or, with 0, sets `*values`. */
static uint64_t find_managed(struct python_heap *heap, const struct python_object *object,
                             uint64_t *values)
{
    enum { VALID = 3 }; /* the byte that says whether values in the object are still used */
    const struct python_interpreter *python = heap->interpreter;
    uint64_t address = object->address;
    uint64_t dictionary = python_heap_word(heap, address - (python->is_free_threaded ? 8 : 24));
    if (python->minor == 11) {
        *values = python_heap_word(heap, address - 32);
    } else if (python->minor == 12 && (dictionary & 1)) {
        *values = dictionary + 1;
        return 0;
    } else if (python->minor >= 13 && (object->flags & FLAG_INLINE_VALUES)) {
        uint64_t inside = address + python_heap_word(heap, object->type + heap->offsets.type_size);
        *values = python_heap_number(heap, inside + VALID, 1) ? inside : 0;
    }
    return dictionary;
}

/* A negative offset counts from the end of an object whose size varies. */
static uint64_t find_dictionary(struct python_heap *heap, const struct python_object *object)
{
    const struct python_offsets *offsets = &heap->offsets;
    uint64_t offset = python_heap_word(heap, object->type + offsets->type_dictionary_offset);
    if ((int64_t)offset < 0) {
        uint64_t count = object->kind == PYTHON_INT
                             ? python_integer_read(heap, object->address).digit_count
                             : python_heap_word(heap, object->address + offsets->body);
        uint64_t size = python_heap_word(heap, object->type + offsets->type_size) +
                        count * python_heap_word(heap, object->type + offsets->type_item_size);
        offset += (size + WORD - 1) / WORD * WORD;
    }
    return offset ? python_heap_word(heap, object->address + offset) : 0;
}

void python_list_unread_attributes(struct python_heap *heap, const struct python_object *object,
                                   python_variable_array *result)
{
    list_slots(heap, object->address, object->type, 0, result);
    uint64_t values = 0;
    bool is_managed = heap->interpreter->minor >= 11 && (object->flags & FLAG_MANAGED_DICTIONARY);
    uint64_t dictionary =
        is_managed ? find_managed(heap, object, &values) : find_dictionary(heap, object);
    uint64_t keys = python_heap_word(heap, object->type + heap->offsets.type_shared_keys);
    struct python_items items;
    if (dictionary)
        list_dictionary(heap, dictionary, result);
    else if (values && python_items_open_shared(heap, keys, values, &items))
        list_items(heap, &items, result);
}

void python_list_attributes(struct python_heap *heap, const struct python_object *object,
                            python_variable_array *result)
{
    python_list_unread_attributes(heap, object, result);
    read_names(heap, result);
}

/* Reads names only as far as the one that is wanted. */
static struct python_variable *find_name(struct python_heap *heap, python_variable_array *variables,
                                         const char *name)
{
    ARRAY_FOREACH(variable, variables)
        if (python_read_variable_name(heap, variable) && strcmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

static bool find_in_dictionary(struct python_heap *heap, uint64_t dictionary, const char *name,
                               uint64_t *found)
{
    AUTO_PYTHON_VARIABLES python_variable_array names = {0};
    list_dictionary(heap, dictionary, &names);
    const struct python_variable *variable = find_name(heap, &names, name);
    *found = variable ? variable->object : 0;
    return variable;
}

static bool find_in_classes(struct python_heap *heap, uint64_t type, const char *name,
                            uint64_t *found)
{
    struct python_items classes;
    uint64_t key, class;
    if (!python_items_open_at(heap, python_heap_word(heap, type + heap->offsets.type_ancestors),
                              PYTHON_TUPLE, &classes))
        return false;
    while (classes.taken < MOST_CLASSES && python_items_next(heap, &classes, &key, &class))
        if (find_in_dictionary(heap, python_heap_word(heap, class + heap->offsets.type_dictionary),
                               name, found))
            return true;
    return false;
}

bool python_find_attribute(struct python_heap *heap, const struct python_object *object,
                           const char *name, uint64_t *found)
{
    AUTO_PYTHON_VARIABLES python_variable_array attributes = {0};
    python_list_unread_attributes(heap, object, &attributes);
    const struct python_variable *own = find_name(heap, &attributes, name);
    if (own)
        *found = own->object;
    else if (strcmp(name, "__class__") == 0)
        *found = object->type;
    else if (object->kind == PYTHON_EXCEPTION && strcmp(name, "args") == 0)
        *found = python_heap_word(heap, object->address + heap->offsets.exception_arguments);
    else
        return find_in_classes(heap, object->kind == PYTHON_TYPE ? object->address : object->type,
                               name, found);
    return true;
}

/* The variables of one frame, as its code object's tuples of names are read. */
struct python_locals {
    struct python_heap *heap;
    uint64_t next_slot;
    uint64_t kinds; /* the address of the next variable's kind, or 0 in 3.10 */
    python_variable_array *result;
};

/* A variable that inner functions use is in a cell, from the function's first instructions on. */
static uint64_t contents_of_cell(struct python_heap *heap, uint64_t address)
{
    struct python_object object;
    return python_object_read(heap, address, &object) && object.kind == PYTHON_CELL
               ? python_heap_word(heap, address + heap->offsets.body)
               : address;
}

static void list_variables(struct python_locals *locals, uint64_t names, bool are_cells)
{
    enum { KIND_HIDDEN = 0x10, KIND_CELL = 0x40 | 0x80 };
    struct python_heap *heap = locals->heap;
    struct python_items items;
    uint64_t key, name;
    if (!python_items_open_at(heap, names, PYTHON_TUPLE, &items))
        return;
    while (items.taken < PYTHON_MOST_NAMES && python_items_next(heap, &items, &key, &name)) {
        uint64_t kind = locals->kinds ? python_heap_number(heap, locals->kinds++, 1) : 0;
        uint64_t value = python_heap_word(heap, locals->next_slot) & ~(uint64_t)REFERENCE_TAGS;
        AUTO_FREE char *text = read_identifier(heap, name);
        locals->next_slot += WORD;
        value = are_cells || (kind & KIND_CELL) ? contents_of_cell(heap, value) : value;
        /* In 3.10, a parameter that is in a cell has two slots. */
        struct python_variable *parameter =
            are_cells && text ? find_name(heap, locals->result, text) : NULL;
        if (parameter)
            parameter->object = value;
        else if (text && (value || !(kind & KIND_HIDDEN)))
            ARRAY_PUSH(locals->result, (struct python_variable){TAKE(text), .object = value});
    }
}

enum { CODE_IS_FUNCTION = 1, CODE_HAS_MORE_ARGUMENTS = 4, CODE_HAS_MORE_KEYWORDS = 8 };

/* The code keeps `*args` behind the keyword-only parameters, and the source before them. */
static void mark_parameters(struct python_heap *heap, uint64_t code, uint64_t flags,
                            python_variable_array *variables)
{
    uint64_t positional = python_heap_number(heap, code + heap->offsets.code_positional_count, 4);
    uint64_t named =
        positional + python_heap_number(heap, code + heap->offsets.code_keyword_count, 4);
    uint64_t count =
        named + !!(flags & CODE_HAS_MORE_ARGUMENTS) + !!(flags & CODE_HAS_MORE_KEYWORDS);
    if (count > variables->count || !variables->items)
        return;
    struct python_variable *all = variables->items;
    for (size_t i = 0; i < count; i++)
        all[i].is_parameter = true;
    if (flags & CODE_HAS_MORE_ARGUMENTS) {
        struct python_variable more = all[named];
        memmove(all + positional + 1, all + positional, (named - positional) * sizeof more);
        all[positional] = more;
    }
}

void python_list_locals(struct python_heap *heap, uint64_t frame, uint64_t code,
                        python_variable_array *result)
{
    const struct python_offsets *offsets = &heap->offsets;
    struct python_locals locals = {heap, frame + offsets->frame_variables, 0, result};
    bool is_old = heap->interpreter->minor == 10;
    if (!is_old)
        locals.kinds = python_heap_word(heap, code + offsets->code_variable_kinds) +
                       heap->interpreter->layout.bytes_data;
    list_variables(&locals, python_heap_word(heap, code + offsets->code_variables), false);
    if (is_old) {
        list_variables(&locals, python_heap_word(heap, code + offsets->code_cells), true);
        list_variables(&locals, python_heap_word(heap, code + offsets->code_free_cells), true);
    }
    uint64_t flags = python_heap_number(heap, code + offsets->code_flags, 4);
    mark_parameters(heap, code, flags, result);
    if (flags & CODE_IS_FUNCTION)
        return;
    /* A module or a class keeps its names in a dictionary, and has slots only for comprehensions.
     */
    size_t kept = 0;
    ARRAY_FOREACH(variable, result)
        if (variable->object)
            result->items[kept++] = *variable;
        else
            free(variable->name);
    result->count = kept;
    python_list_names(heap, python_heap_word(heap, frame + offsets->frame_names), result);
}

bool python_find_own_variable(struct python_heap *heap, uint64_t frame, uint64_t code,
                              const char *name, uint64_t *found)
{
    AUTO_PYTHON_VARIABLES python_variable_array locals = {0};
    python_list_locals(heap, frame, code, &locals);
    const struct python_variable *local = find_name(heap, &locals, name);
    if (local)
        *found = local->object;
    return local ||
           find_in_dictionary(heap, python_heap_word(heap, frame + heap->offsets.frame_globals),
                              name, found);
}

bool python_find_variable(struct python_heap *heap, uint64_t frame, uint64_t code, const char *name,
                          uint64_t *found)
{
    return python_find_own_variable(heap, frame, code, name, found) ||
           find_in_dictionary(heap, python_heap_word(heap, frame + heap->offsets.frame_builtins),
                              name, found);
}
