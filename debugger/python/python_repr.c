#include "debugger/python/python_repr.h"

#include <inttypes.h>

enum {
    WORD = 8,
    MOST_DEPTH = 20,
    OBJECTS_PER_ELEMENT = 50, /* the objects in all, for each element that one container may show */
    MOST_INSTANCE_DEPTH = 2,  /* instances refer to much of a program, so few are opened */
    /* For a stack's arguments and an editor's rows. */
    BRIEF_DEPTH = 2,
    BRIEF_ELEMENTS = 6,
    BRIEF_OBJECTS = 16,
    BRIEF_STRING = 40, /* inside a container */
    KEY_OBJECTS = 64,
};

struct python_printer {
    struct python_heap *heap;
    struct buffer *out;
    const struct value_writer
        *writer; /* breaks lines and limits depth; NULL if `options` is brief */
    struct format_options options;
    uint64_t budget; /* of objects */
    uint64_t open[MOST_DEPTH];
    unsigned depth, most_depth, instance_depth;
};

static void write_object(struct python_printer *printer, uint64_t address);

static bool is_open(const struct python_printer *printer, uint64_t address)
{
    for (unsigned i = 0; i < printer->depth; i++)
        if (printer->open[i] == address)
            return true;
    return false;
}

/* Starts the contents of an object, or writes "..." in their place and returns false. */
static bool enter(struct python_printer *printer, uint64_t address)
{
    if (printer->depth == printer->most_depth || is_open(printer, address) ||
        (printer->writer && format_writer_is_abridged(printer->writer))) {
        buffer_append_string(printer->out, "...");
        return false;
    }
    printer->open[printer->depth++] = address;
    if (printer->writer)
        format_writer_open(printer->writer);
    return true;
}

static void leave(struct python_printer *printer)
{
    printer->depth--;
    if (printer->writer)
        format_writer_close(printer->writer);
}

/* Starts item `index` of `count`, or says how many are left out and returns false. */
static bool start_item(struct python_printer *printer, uint64_t index, uint64_t count)
{
    enum { MOST_BYTES = 1 << 24 };
    buffer_append_string(printer->out, index ? ", " : "");
    if (printer->writer)
        format_writer_mark_item(printer->writer);
    if (index < printer->options.max_elements && printer->budget > 0 &&
        printer->out->size < MOST_BYTES)
        return true;
    buffer_format(printer->out, "... %" PRIu64 " more", count - index);
    return false;
}

static void write_items(struct python_printer *printer, uint64_t address, struct python_items items)
{
    uint64_t key, value;
    if (items.count == 0 || !enter(printer, address))
        return;
    for (uint64_t index = 0; index < items.count && start_item(printer, index, items.count);
         index++) {
        if (!python_items_next(printer->heap, &items, &key, &value)) {
            buffer_format(printer->out, "... %" PRIu64 " more <unreadable>", items.count - index);
            break;
        }
        if (items.kind == PYTHON_DICT) {
            write_object(printer, key);
            buffer_append_string(printer->out, ": ");
        }
        write_object(printer, value);
    }
    leave(printer);
}

static bool write_container(struct python_printer *printer, const struct python_object *object)
{
    struct python_items items;
    if (!python_items_open(printer->heap, object, &items))
        return false;
    const char *brackets = object->kind == PYTHON_TUPLE  ? "()"
                           : object->kind == PYTHON_LIST ? "[]"
                                                         : "{}";
    if (object->kind == PYTHON_SET && items.count == 0)
        return true;
    buffer_append_char(printer->out, brackets[0]);
    bool needs_comma =
        object->kind == PYTHON_TUPLE && items.count == 1 && !is_open(printer, object->address);
    write_items(printer, object->address, items);
    buffer_format(printer->out, "%s%c", needs_comma ? "," : "", brackets[1]);
    return true;
}

/* Whether the literal needs its type's name around it, as in "frozenset({1})". */
static bool needs_name(struct python_printer *printer, const struct python_object *object)
{
    struct python_items items;
    return object->is_derived || object->kind == PYTHON_BYTEARRAY ||
           strncmp(object->type_name, "frozen", strlen("frozen")) == 0 ||
           (object->kind == PYTHON_SET && python_items_open(printer->heap, object, &items) &&
            items.count == 0);
}

static void write_literal(struct python_printer *printer, const struct python_object *object)
{
    struct format_options options = printer->options;
    options.bare_strings &= printer->depth == 0;
    if (options.brief && printer->depth > 0)
        options.max_string = MIN(options.max_string, BRIEF_STRING);
    size_t start = printer->out->size;
    bool has_name = needs_name(printer, object);
    if (has_name)
        buffer_format(printer->out, "%s(", object->type_name);
    if (object->kind >= PYTHON_TUPLE
            ? write_container(printer, object)
            : python_append_scalar(printer->heap, object, &options, printer->out)) {
        buffer_append_string(printer->out, has_name ? ")" : "");
        return;
    }
    buffer_truncate(printer->out, start);
    buffer_format(printer->out, "<damaged %s at 0x%" PRIx64 ">", object->type_name,
                  object->address);
}

/* Writes "NAME(a, b)" for an object whose first `count` words are references. */
static void write_call(struct python_printer *printer, const struct python_object *object,
                       unsigned count)
{
    struct python_heap *heap = printer->heap;
    buffer_format(printer->out, "%s(", object->type_name);
    if (enter(printer, object->address)) {
        for (uint64_t i = 0; i < count; i++) {
            buffer_append_string(printer->out, i ? ", " : "");
            write_object(printer,
                         python_heap_word(heap, object->address + heap->offsets.body + i * WORD));
        }
        leave(printer);
    }
    buffer_append_char(printer->out, ')');
}

static void write_range(struct python_printer *printer, const struct python_object *range)
{
    struct python_heap *heap = printer->heap;
    struct python_integer step = python_integer_read(
        heap, python_heap_word(heap, range->address + heap->offsets.body + 2 * (uint64_t)WORD));
    bool is_one =
        !step.is_negative && step.digit_count == 1 && python_heap_number(heap, step.digits, 4) == 1;
    write_call(printer, range, is_one ? 2 : 3);
}

static void write_exception(struct python_printer *printer, const struct python_object *object)
{
    struct python_heap *heap = printer->heap;
    struct python_items items;
    buffer_format(printer->out, "%s(", object->type_name);
    if (python_items_open_at(
            heap, python_heap_word(heap, object->address + heap->offsets.exception_arguments),
            PYTHON_TUPLE, &items))
        write_items(printer, object->address, items);
    buffer_append_char(printer->out, ')');
}

static void write_instance(struct python_printer *printer, const struct python_object *object)
{
    AUTO_PYTHON_VARIABLES python_variable_array attributes = {0};
    if (printer->instance_depth < MOST_INSTANCE_DEPTH && printer->depth < printer->most_depth &&
        !is_open(printer, object->address))
        python_list_attributes(printer->heap, object, &attributes);
    printer->budget -= MIN(printer->budget, attributes.count / OBJECTS_PER_ELEMENT);
    if (attributes.count == 0) {
        buffer_format(printer->out, "<%s object at 0x%" PRIx64 ">", object->type_name,
                      object->address);
        return;
    }
    buffer_format(printer->out, "%s(", object->type_name);
    if (enter(printer, object->address)) {
        printer->instance_depth++;
        for (size_t i = 0; i < attributes.count && start_item(printer, i, attributes.count); i++) {
            buffer_format(printer->out, "%s=", attributes.items[i].name);
            write_object(printer, attributes.items[i].object);
        }
        printer->instance_depth--;
        leave(printer);
    }
    buffer_append_char(printer->out, ')');
}

/* Appends the bare text of a string. */
static void write_name(struct python_printer *printer, uint64_t string)
{
    struct python_object name;
    struct format_options options = {.bare_strings = true, .max_string = PYTHON_NAME_SIZE};
    if (!python_object_read(printer->heap, string, &name) || name.kind != PYTHON_STR ||
        !python_append_scalar(printer->heap, &name, &options, printer->out))
        buffer_append_char(printer->out, '?');
}

/* The string that names a function, generator, code object, module or bound method; or 0. */
static uint64_t find_name(struct python_heap *heap, const struct python_object *object)
{
    const struct python_offsets *offsets = &heap->offsets;
    struct python_object function;
    uint64_t name = 0;
    switch (object->kind) {
    case PYTHON_FUNCTION:
        return python_heap_word(heap, object->address + offsets->function_name);
    case PYTHON_GENERATOR:
        return python_heap_word(heap, object->address + offsets->generator_name);
    case PYTHON_CODE:
        return python_heap_word(heap, object->address + heap->interpreter->layout.code_name);
    case PYTHON_METHOD:
        return python_object_read(heap, python_heap_word(heap, object->address + offsets->body),
                                  &function) &&
                       function.kind == PYTHON_FUNCTION
                   ? find_name(heap, &function)
                   : 0;
    default:
        return python_find_attribute(heap, object, "__name__", &name) ? name : 0;
    }
}

static void write_named(struct python_printer *printer, const struct python_object *object)
{
    static const char *const starts[] = {[PYTHON_FUNCTION] = "<function ",
                                         [PYTHON_METHOD] = "<bound method ",
                                         [PYTHON_MODULE] = "<module '"};
    if (object->kind == PYTHON_GENERATOR || object->kind == PYTHON_CODE)
        buffer_format(printer->out, "<%s object ", object->type_name);
    else
        buffer_append_string(printer->out, starts[object->kind]);
    write_name(printer, find_name(printer->heap, object));
    if (object->kind == PYTHON_MODULE || object->kind == PYTHON_METHOD)
        buffer_append_string(printer->out, object->kind == PYTHON_MODULE ? "'>" : ">");
    else
        buffer_format(printer->out, " at 0x%" PRIx64 ">", object->address);
}

/* A type and a built-in function have their names as C strings. */
static void write_builtin(struct python_printer *printer, const struct python_object *object)
{
    struct python_heap *heap = printer->heap;
    char name[PYTHON_TYPE_NAME_SIZE];
    uint64_t holder = object->kind == PYTHON_TYPE
                          ? object->address + heap->offsets.type_name
                          : python_heap_word(heap, object->address + heap->offsets.body);
    python_read_name(heap, python_heap_word(heap, holder), name);
    buffer_format(printer->out,
                  object->kind == PYTHON_TYPE ? "<class '%s'>" : "<built-in function %s>", name);
}

static const char *name_constant(struct python_heap *heap, const struct python_object *object)
{
    if (object->kind == PYTHON_BOOL)
        return python_integer_read(heap, object->address).digit_count ? "True" : "False";
    return !strcmp(object->type_name, "NoneType")   ? "None"
           : !strcmp(object->type_name, "ellipsis") ? "Ellipsis"
                                                    : "NotImplemented";
}

static void write_object(struct python_printer *printer, uint64_t address)
{
    struct python_object object;
    printer->budget -= printer->budget > 0;
    if (!python_object_read(printer->heap, address, &object)) {
        if (address)
            buffer_format(printer->out, "<no Python object at 0x%" PRIx64 ">", address);
        else
            buffer_append_string(printer->out, "<NULL>");
        return;
    }
    switch (object.kind) {
    case PYTHON_OTHER:
        return write_instance(printer, &object);
    case PYTHON_SINGLETON:
    case PYTHON_BOOL:
        return buffer_append_string(printer->out, name_constant(printer->heap, &object));
    case PYTHON_RANGE:
        return write_range(printer, &object);
    case PYTHON_SLICE:
    case PYTHON_CELL:
        return write_call(printer, &object, object.kind == PYTHON_SLICE ? 3 : 1);
    case PYTHON_TYPE:
    case PYTHON_BUILTIN:
        return write_builtin(printer, &object);
    case PYTHON_MODULE:
    case PYTHON_FUNCTION:
    case PYTHON_METHOD:
    case PYTHON_GENERATOR:
    case PYTHON_CODE:
        return write_named(printer, &object);
    case PYTHON_EXCEPTION:
        return write_exception(printer, &object);
    default:
        return write_literal(printer, &object);
    }
}

void python_write(struct python_heap *heap, uint64_t address, const struct value_writer *writer)
{
    struct python_printer printer = {.heap = heap,
                                     .out = writer->out,
                                     .writer = writer,
                                     .options = *writer->options,
                                     .budget = MIN(writer->options->max_elements, UINT32_MAX) *
                                               OBJECTS_PER_ELEMENT,
                                     .most_depth = MOST_DEPTH};
    char letter = printer.options.letter;
    if (letter && letter != 'x' && letter != 'z')
        printer.options.base = letter == 'o' ? 8 : letter == 't' ? 2 : 10;
    if (printer.options.brief) {
        printer.writer = NULL;
        printer.options.max_elements = BRIEF_ELEMENTS;
        printer.budget = BRIEF_OBJECTS;
        printer.most_depth = BRIEF_DEPTH;
        /* In a stack, an instance shows only its class and address. */
        printer.instance_depth = MOST_INSTANCE_DEPTH - printer.options.counts_elements;
    }
    write_object(&printer, address);
}

char *python_describe_key(struct python_heap *heap, uint64_t address, size_t max_string)
{
    struct buffer out = {0};
    struct python_printer printer = {
        .heap = heap,
        .out = &out,
        .options = {.max_string = max_string, .max_elements = KEY_OBJECTS},
        .budget = KEY_OBJECTS,
        .most_depth = MOST_DEPTH,
        .instance_depth = MOST_INSTANCE_DEPTH};
    write_object(&printer, address);
    return buffer_take(&out);
}
