#include "engine/value_words.h"

#include "common/text.h"
#include "debugger/python/python.h"
#include "debugger/values/format_printf.h"
#include "debugger/values/value_text.h"
#include "engine/session_state.h"

/* Evaluates expressions in turn, and holds only the last result. */
struct held_result {
    struct session *session;
    char *const *texts;
    variable_handle variable;
};

static void release(struct held_result *held)
{
    if (held->variable)
        session_release_variables(held->session, held->variable);
    held->variable = 0;
}

static struct error *evaluate(struct held_result *held, const char *text, struct value *result)
{
    release(held);
    TRY(session_evaluate(held->session, NULL, text, EVALUATE_TO_SHOW, &held->variable));
    return variables_value(held->session, held->variable, result);
}

struct error *session_test(struct session *session, const char *text, bool *is_true)
{
    CLEANUP(release) struct held_result held = {.session = session};
    struct value value;
    TRY(evaluate(&held, text, &value));
    return error_prefix(arithmetic_test(value, is_true), "%s", text);
}

struct error *session_evaluate_word(struct session *session, const char *text, char **result)
{
    CLEANUP(release) struct held_result held = {.session = session};
    struct format_options options = {0};
    AUTO_BUFFER struct buffer string = {0};
    struct value value;
    __int128 contents;
    TRY(evaluate(&held, text, &value));
    struct type *type = type_bare(value.type);
    if (type->kind == TYPE_VOID)
        return error_of_kind(ERROR_NOT_FOUND, "%s has no value", text);
    if (type_is_scalar(type))
        TRY(error_prefix(value_integer(&value, &contents), "%s", text));
    bool is_number = type_is_arithmetic(type) ||
                     (type->kind == TYPE_POINTER && !type_bare(type->target)->is_character);
    if (!is_number && !error_occurred(value_text(&value, false, SIZE_MAX, &string))) {
        *result = buffer_take(&string);
        return NULL;
    }
    if (type->kind == TYPE_POINTER)
        options.letter = 'x';
    else if (type->kind == TYPE_INTEGER)
        options.letter = type->is_signed ? 'd' : 'u';
    *result = format_value(&value, &options);
    return NULL;
}

static struct error *get_argument(void *data, size_t index, struct value *result)
{
    struct held_result *held = data;
    return evaluate(held, held->texts[index], result);
}

struct error *session_printf(struct session *session, const char *format, size_t count,
                             char *const *arguments, struct buffer *out)
{
    CLEANUP(release) struct held_result held = {session, .texts = arguments};
    return format_printf(out, format,
                         &(struct printf_arguments){count, out ? get_argument : NULL, &held});
}

static void read_scalar(const struct value *value, struct variable_contents *result)
{
    struct type *type = type_bare(value->type);
    long double real = 0;
    uint8_t first;
    if (type->kind == TYPE_FLOAT && !type->is_decimal) {
        result->kind =
            error_occurred(value_real(value, &real)) ? CONTENTS_UNAVAILABLE : CONTENTS_REAL;
        result->real = (double)real;
    } else if (type->kind == TYPE_POINTER || type->kind == TYPE_INTEGER ||
               type->kind == TYPE_BOOL || type->kind == TYPE_ENUM) {
        result->kind = error_occurred(value_integer(value, &result->integer)) ? CONTENTS_UNAVAILABLE
                       : type->kind == TYPE_POINTER                           ? CONTENTS_POINTER
                       : result->integer < 0 && !type->is_signed && type->kind == TYPE_INTEGER
                           ? CONTENTS_OTHER /* it needs all 128 bits */
                           : CONTENTS_INTEGER;
    } else if (value->place != VALUE_IN_PIECES && type->kind != TYPE_FUNCTION &&
               type_size(type) > 0 && error_occurred(value_read(value, &first, 1))) {
        result->kind = CONTENTS_UNAVAILABLE;
    }
}

static void read_text(const struct value *value, size_t limit, struct variable_contents *result)
{
    struct type *type = type_bare(value->type);
    AUTO_BUFFER struct buffer longer = {0};
    bool is_sequence =
        type->kind == TYPE_ARRAY || (result->kind == CONTENTS_POINTER && result->integer);
    if (is_sequence ? !type_bare(type->target)->is_character : type->kind != TYPE_STRUCT)
        return;
    bool is_wide = is_sequence && type_size(type->target) > 1;
    result->has_text = !error_occurred(value_text(value, is_wide, limit, &result->text));
    result->is_text_cut = result->has_text && result->text.size >= limit &&
                          !error_occurred(value_text(value, is_wide, limit + 1, &longer)) &&
                          longer.size > result->text.size;
}

static void read_python_integer(struct python_heap *heap, uint64_t address,
                                struct variable_contents *result)
{
    enum { MOST_DIGITS = 127 / PYTHON_DIGIT_BITS };
    struct python_integer integer = python_integer_read(heap, address);
    if (integer.digit_count > MOST_DIGITS)
        return;
    for (uint64_t index = integer.digit_count; index-- > 0;)
        result->integer =
            (result->integer << PYTHON_DIGIT_BITS) +
            python_heap_number(heap, integer.digits + index * sizeof(uint32_t), sizeof(uint32_t));
    result->integer *= integer.is_negative ? -1 : 1;
    result->kind = CONTENTS_INTEGER;
}

static void read_python_text(struct python_heap *heap, uint64_t address, size_t limit,
                             struct variable_contents *result)
{
    struct python_characters text;
    result->has_text = python_find_characters(&heap->memory.reader, address, &text);
    for (uint64_t index = 0; result->has_text && index < MIN(text.count, limit); index++) {
        uint32_t code = 0;
        result->has_text =
            python_read(&heap->memory.reader, text.address + index * text.width, &code, text.width);
        if (!text_append_character(&result->text, (wchar_t)code))
            buffer_format(&result->text, "\\u%04x", code);
    }
    result->is_text_cut = result->has_text && text.count > limit;
}

static void read_python_object(const struct value *value, size_t limit,
                               struct variable_contents *result)
{
    struct python_heap heap;
    struct python_object object;
    result->is_object = true;
    if (error_occurred(value_read(value, &result->address, sizeof result->address)) ||
        !python_heap_init(&heap, value->context->process) ||
        !python_object_read(&heap, result->address, &object))
        result->kind = CONTENTS_UNAVAILABLE;
    else if (object.kind == PYTHON_INT || object.kind == PYTHON_BOOL)
        read_python_integer(&heap, object.address, result);
    else if (object.kind == PYTHON_STR)
        read_python_text(&heap, object.address, limit, result);
    else if (object.kind == PYTHON_FLOAT &&
             python_read(&heap.memory.reader, object.address + heap.offsets.body, &result->real,
                         sizeof result->real))
        result->kind = CONTENTS_REAL;
}

struct error *session_variable_contents(struct session *session, variable_handle variable,
                                        size_t max_string, struct variable_contents *result)
{
    struct value value;
    *result = (struct variable_contents){0};
    TRY(variables_value(session, variable, &value));
    TRY(value_follow_reference(&value));
    if (type_bare(value.type)->language == &python_language) {
        read_python_object(&value, max_string, result);
        return NULL;
    }
    read_scalar(&value, result);
    read_text(&value, max_string, result);
    if (error_occurred(value_address(&value, &result->address)))
        result->address = 0;
    return NULL;
}
