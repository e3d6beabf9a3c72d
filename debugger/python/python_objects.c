#include "debugger/python/python_objects.h"

#include "common/text.h"

#include <stdio.h>

enum {
    FIRST_MINOR = 10,
    VERSION_COUNT = 6,
    FREE_THREADED_HEADER_BYTES = 16, /* more than the usual header */
    FLAG_READY = 1 << 12,
    MOST_BASES = 256,
};

#define FLAG_TYPE_SUBCLASS (UINT64_C(1) << 31)

bool python_heap_init(struct python_heap *heap, struct process *process)
{
    if (!python_memory_init(&heap->memory, python_module(process)))
        return false;
    heap->interpreter = heap->memory.reader.interpreter;
    unsigned version = heap->interpreter->minor - FIRST_MINOR;
    uint32_t shift = heap->interpreter->is_free_threaded ? FREE_THREADED_HEADER_BYTES : 0;
    if (version >= VERSION_COUNT)
        return false;
#define IN_FRAME(name, ...) heap->offsets.name = (uint32_t[VERSION_COUNT]){__VA_ARGS__}[version];
#define IN_OBJECT(name, ...) IN_FRAME(name, __VA_ARGS__) heap->offsets.name += shift;
#include "debugger/python/object_layout.def"
#undef IN_OBJECT
#undef IN_FRAME
    return true;
}

uint64_t python_heap_number(struct python_heap *heap, uint64_t address, size_t size)
{
    const struct python_reader *reader = &heap->memory.reader;
    uint64_t number = 0;
    return reader->read(reader->context, address, &number, size) ? number : 0;
}

void python_read_name(struct python_heap *heap, uint64_t address, char name[PYTHON_TYPE_NAME_SIZE])
{
    size_t length = 0;
    while (length + 1 < PYTHON_TYPE_NAME_SIZE &&
           (name[length] = (char)python_heap_number(heap, address + length, 1)))
        length++;
    name[length] = '\0';
    AUTO_FREE char *safe = text_safe(name);
    snprintf(name, PYTHON_TYPE_NAME_SIZE, "%s", safe);
}

static enum python_kind kind_of_name(const char *name)
{
    static const struct {
        const char *name;
        enum python_kind kind;
    } kinds[] = {
        {"NoneType", PYTHON_SINGLETON},
        {"ellipsis", PYTHON_SINGLETON},
        {"NotImplementedType", PYTHON_SINGLETON},
        {"bool", PYTHON_BOOL},
        {"int", PYTHON_INT},
        {"float", PYTHON_FLOAT},
        {"complex", PYTHON_COMPLEX},
        {"str", PYTHON_STR},
        {"bytes", PYTHON_BYTES},
        {"bytearray", PYTHON_BYTEARRAY},
        {"tuple", PYTHON_TUPLE},
        {"list", PYTHON_LIST},
        {"dict", PYTHON_DICT},
        {"frozendict", PYTHON_DICT},
        {"set", PYTHON_SET},
        {"frozenset", PYTHON_SET},
        {"range", PYTHON_RANGE},
        {"slice", PYTHON_SLICE},
        {"type", PYTHON_TYPE},
        {"module", PYTHON_MODULE},
        {"function", PYTHON_FUNCTION},
        {"builtin_function_or_method", PYTHON_BUILTIN},
        {"method", PYTHON_METHOD},
        {"generator", PYTHON_GENERATOR},
        {"coroutine", PYTHON_GENERATOR},
        {"async_generator", PYTHON_GENERATOR},
        {"code", PYTHON_CODE},
        {"cell", PYTHON_CELL},
        {"BaseException", PYTHON_EXCEPTION},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return kinds[i].kind;
    return PYTHON_OTHER;
}

/* A class that a program defines may have any name, so only static types count. */
static void classify(struct python_heap *heap, struct python_object *object)
{
    const struct python_offsets *offsets = &heap->offsets;
    uint64_t type = object->type;
    for (unsigned depth = 0; type && depth < MOST_BASES; depth++) {
        char name[PYTHON_TYPE_NAME_SIZE];
        if (!(python_heap_word(heap, type + offsets->type_flags) & PYTHON_FLAG_HEAP_TYPE)) {
            python_read_name(heap, python_heap_word(heap, type + offsets->type_name), name);
            object->kind = kind_of_name(name);
            object->is_derived = depth > 0;
            if (object->kind != PYTHON_OTHER)
                return;
        }
        type = python_heap_word(heap, type + offsets->type_base);
    }
}

bool python_object_read(struct python_heap *heap, uint64_t address, struct python_object *object)
{
    const struct python_offsets *offsets = &heap->offsets;
    uint32_t type_offset = heap->interpreter->layout.object_type;
    *object = (struct python_object){.address = address};
    if (!address || address % sizeof address != 0)
        return false;
    object->type = python_heap_word(heap, address + type_offset);
    object->flags = python_heap_word(heap, object->type + offsets->type_flags);
    uint64_t metatype = python_heap_word(heap, object->type + type_offset);
    if (!(object->flags & FLAG_READY) ||
        !(python_heap_word(heap, metatype + offsets->type_flags) & FLAG_TYPE_SUBCLASS))
        return false;
    python_read_name(heap, python_heap_word(heap, object->type + offsets->type_name),
                     object->type_name);
    classify(heap, object);
    return *object->type_name;
}

struct python_integer python_integer_read(struct python_heap *heap, uint64_t address)
{
    enum { TAG_BITS = 3, SIGN_MASK = 3, NEGATIVE = 2 };
    uint64_t size = python_heap_word(heap, address + heap->offsets.body);
    uint64_t digits = address + heap->offsets.integer_digits;
    if (heap->interpreter->minor >= 12)
        return (struct python_integer){(size & SIGN_MASK) == NEGATIVE, size >> TAG_BITS, digits};
    return (struct python_integer){(int64_t)size < 0, (int64_t)size < 0 ? -size : size, digits};
}

void python_variables_deinit(python_variable_array *variables)
{
    ARRAY_FOREACH(variable, variables)
        free(variable->name);
    ARRAY_DEINIT(variables);
}
