/* The everyday methods of the library's types. Their code is generic or inlined, so a program
 * seldom has it; and a core file can run none. */
#include "debugger/languages/rust_evaluate.h"

#include "common/text.h"
#include "debugger/values/declaration.h"

enum { MOST_SEARCHED_BYTES = 1 << 26 };

enum receiver {
    RECEIVER_NONE = 0,
    RECEIVER_TEXT = 1 << 0,
    RECEIVER_SLICE = 1 << 1,
    RECEIVER_LIST = 1 << 2, /* a deque, heap or linked list */
    RECEIVER_SET = 1 << 3,
    RECEIVER_MAP = 1 << 4,
    RECEIVER_BUFFER = 1 << 5, /* Vec and String, which also lead to a slice or text */
    RECEIVER_OPTION = 1 << 6,
    RECEIVER_RESULT = 1 << 7,
    RECEIVER_CELL = 1 << 8,
    RECEIVER_SHARED = 1 << 9,
    RECEIVER_NUMBER = 1 << 10,
    RECEIVER_POINTER = 1 << 11,
    RECEIVER_KEYED = RECEIVER_SET | RECEIVER_MAP,
    RECEIVER_ANY_LIST = RECEIVER_TEXT | RECEIVER_SLICE | RECEIVER_LIST | RECEIVER_KEYED,
};

static enum receiver receiver_of(struct type *type)
{
    static const enum receiver by_class[] = {
        [RUST_VECTOR] = RECEIVER_BUFFER, [RUST_STRING] = RECEIVER_BUFFER,
        [RUST_DEQUE] = RECEIVER_LIST,    [RUST_HEAP] = RECEIVER_LIST,
        [RUST_LIST] = RECEIVER_LIST,     [RUST_HASH_MAP] = RECEIVER_MAP,
        [RUST_HASH_SET] = RECEIVER_SET,  [RUST_TREE_MAP] = RECEIVER_MAP,
        [RUST_TREE_SET] = RECEIVER_SET,  [RUST_COUNTED] = RECEIVER_SHARED,
        [RUST_WEAK] = RECEIVER_SHARED,   [RUST_CELL] = RECEIVER_CELL,
        [RUST_LOCK] = RECEIVER_CELL,     [RUST_NUMBER] = RECEIVER_CELL,
    };
    type = type_bare(type);
    enum rust_class class = rust_class_of(type);
    bool is_standard = rust_is_made_up(type) || rust_is_from_library(type);
    if (type->kind == TYPE_ARRAY)
        return type->is_string ? RECEIVER_TEXT : RECEIVER_SLICE;
    if (type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT)
        return RECEIVER_NUMBER;
    if (type->kind == TYPE_POINTER && !rust_is_reference(type) && !rust_is_borrow(type))
        return RECEIVER_POINTER;
    if (is_standard && rust_is_called(type, "Option Some None"))
        return RECEIVER_OPTION;
    if (is_standard && rust_is_called(type, "Result Ok Err"))
        return RECEIVER_RESULT;
    return class < COUNT_OF(by_class) ? by_class[class] : RECEIVER_NONE;
}

static bool is_called(const struct rust_call *call, const char *names)
{
    return rust_is_in_list(call->name, strlen(call->name), names);
}

static struct error *give(const struct rust_call *call, const char *type, __int128 number,
                          struct value *result)
{
    *result = rust_number(call->evaluation->context, type, number);
    return NULL;
}

static struct error *answer_length(const struct rust_call *call, struct value *result)
{
    struct viewed viewed;
    TRY(rust_open_elements(call->arguments, &viewed));
    if (!viewed.view)
        return rust_unknown_layout(call->arguments->type);
    return is_called(call, "len") ? give(call, "usize", viewed.count, result)
                                  : give(call, "bool", viewed.count == 0, result);
}

static struct error *answer_capacity(const struct rust_call *call, struct value *result)
{
    struct value contents = *call->arguments;
    uint64_t capacity;
    TRY(rust_settle(&contents) ?: rust_read_word(call->arguments, "cap", &capacity));
    return give(call, "usize", type_size(contents.type->target) ? capacity : UINT64_MAX, result);
}

/* The option holds a borrow where it can, so that the element can be changed through it. */
static struct error *give_option(const struct rust_call *call, bool is_found, struct value element,
                                 struct value *result)
{
    struct value_context *context = call->evaluation->context;
    if (context->types_only)
        return rust_open_type(context);
    if (is_found && element.place == VALUE_IN_MEMORY)
        element = value_of_integer(context, rust_pointer_type(&context->scratch, "&", element.type),
                                   element.offset);
    return rust_option(context, is_found ? &element : NULL, result);
}

static struct error *answer_element(const struct rust_call *call, struct value *result)
{
    struct viewed viewed;
    struct value element = {0};
    uint64_t index = 0;
    TRY(rust_open_elements(call->arguments, &viewed));
    if (!viewed.view)
        return rust_unknown_layout(call->arguments->type);
    if (call->count > 1)
        TRY(rust_read_index(call->arguments[1], &index));
    else if (is_called(call, "last back"))
        index = viewed.count - 1;
    if (index < viewed.count)
        TRY(value_view_child_at(&viewed, index, &element, NULL));
    return give_option(call, index < viewed.count, element, result);
}

static struct error *answer_search(const struct rust_call *call, struct value *result)
{
    struct viewed viewed;
    bool is_found;
    TRY(rust_open_elements(call->arguments, &viewed));
    if (!viewed.view)
        return rust_unknown_layout(call->arguments->type);
    TRY(rust_search(&viewed, &call->arguments[1], &is_found, result));
    return is_called(call, "get") ? give_option(call, is_found, *result, result)
                                  : give(call, "bool", is_found, result);
}

static struct error *read_text(struct value text, struct buffer *bytes)
{
    uint64_t code;
    TRY(rust_unwrap(&text));
    if (rust_is_called(text.type, "char")) {
        TRY(value_as_integer(&text, &code));
        text_append_character(bytes, (wchar_t)code);
        return NULL;
    }
    if (!rust_is_text(text.type))
        return error_format("expected a string or character, found %s",
                            declaration_name(text.type));
    if (text.type->count > MOST_SEARCHED_BYTES)
        return error_format("the text has over %d bytes; take a slice", MOST_SEARCHED_BYTES);
    AUTO_FREE char *own = memory_allocate(text.type->count + 1);
    TRY(value_read(&text, own, text.type->count));
    buffer_append(bytes, own, text.type->count);
    return NULL;
}

static struct error *answer_pattern(const struct rust_call *call, struct value *result)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer pattern = {0};
    TRY(read_text(call->arguments[0], &text) ?: read_text(call->arguments[1], &pattern));
    size_t size = is_called(call, "contains") ? text.size : MIN(text.size, pattern.size);
    const char *start =
        buffer_string(&text) + (is_called(call, "ends_with") ? text.size - size : 0);
    return give(call, "bool", memmem(start, size, buffer_string(&pattern), pattern.size) != NULL,
                result);
}

static struct error *answer_contents(const struct rust_call *call, struct value *result)
{
    struct type_pool *pool = &call->evaluation->context->scratch;
    *result = *call->arguments;
    TRY(rust_settle(result));
    struct type *type = type_bare(result->type);
    if (is_called(call, "as_ptr")) {
        struct value first = *result;
        return rust_point_to(&first, rust_pointer_type(pool, "*const ", type->target), result);
    }
    if (is_called(call, "as_bytes"))
        result->type = rust_slice_type(pool, type->target, type->count);
    return NULL;
}

static struct error *answer_variant(const struct rust_call *call, struct value *result)
{
    struct value variant = *call->arguments;
    if (!is_called(call, "is_*") && variant.context->types_only)
        return rust_open_type(variant.context);
    TRY(rust_open_variant(&variant));
    bool is_wanted =
        rust_is_called(variant.type, "Some Ok") != is_called(call, "is_none is_err unwrap_err");
    if (is_called(call, "is_*"))
        return give(call, "bool", is_wanted, result);
    if (is_wanted && rust_member(&variant, "__0", result))
        return NULL;
    if (!is_called(call, "unwrap_or"))
        return error_format("called %s() on %s", call->name, variant.type->name);
    *result = call->arguments[1];
    return NULL;
}

static struct error *answer_same(const struct rust_call *call, struct value *result)
{
    *result = *call->arguments;
    return NULL;
}

/* Nothing is borrowed or locked. In place of a guard there is a reference. */
static struct error *answer_cell(const struct rust_call *call, struct value *result)
{
    struct value_context *context = call->evaluation->context;
    struct value contents;
    TRY(rust_contents(call->arguments, &contents));
    *result = contents;
    if (is_called(call, "get load") && !rust_is_called(call->arguments->type, "UnsafeCell"))
        return NULL;
    if (contents.place == VALUE_IN_MEMORY)
        TRY(rust_point_to(&contents, rust_pointer_type(&context->scratch, "&", contents.type),
                          result));
    if (!is_called(call, "lock read write"))
        return NULL;
    TRY(rust_option(context, result, result));
    result->type->name = "Ok";
    return NULL;
}

static struct error *answer_owners(const struct rust_call *call, struct value *result)
{
    struct value block;
    uint64_t strong, weak = 0;
    TRY(rust_shared_block(call->arguments, &block, &strong));
    if (is_called(call, "strong_count"))
        return give(call, "usize", strong, result);
    if (is_called(call, "upgrade")) {
        if (strong > 0)
            TRY(rust_shared_value(&block, result));
        return give_option(call, strong > 0, *result, result);
    }
    if (strong > 0)
        TRY(rust_read_word(&block, "weak", &weak));
    return give(call, "usize", weak - (weak > 0), result);
}

static struct error *answer_absolute(const struct rust_call *call, struct value *result)
{
    struct value number = *call->arguments;
    long double real;
    TRY(value_real(&number, &real));
    if (type_bare(number.type)->kind == TYPE_FLOAT) {
        *result = value_of_real(number.context, number.type, __builtin_fabsl(real));
        return NULL;
    }
    *result = value_of_integer(number.context, number.type, 0);
    return rust_apply(real < 0 ? OPERATOR_SUBTRACT : OPERATOR_ADD, result, number);
}

static struct error *answer_pointer(const struct rust_call *call, struct value *result)
{
    uint64_t address;
    *result = *call->arguments;
    if (call->count > 1)
        return arithmetic_binary(is_called(call, "sub") ? OPERATOR_SUBTRACT : OPERATOR_ADD, result,
                                 call->arguments[1]);
    return value_as_integer(result, &address) ?: give(call, "bool", address == 0, result);
}

static const struct {
    unsigned receivers;
    const char *names;
    size_t argument_count;
    struct error *(*answer)(const struct rust_call *call, struct value *result);
} methods[] = {
    {RECEIVER_ANY_LIST, "len is_empty", 0, answer_length},
    {RECEIVER_BUFFER, "capacity", 0, answer_capacity},
    {RECEIVER_SLICE | RECEIVER_LIST, "first last front back peek", 0, answer_element},
    {RECEIVER_SLICE | RECEIVER_LIST, "get", 1, answer_element},
    {RECEIVER_SLICE | RECEIVER_LIST | RECEIVER_SET, "contains", 1, answer_search},
    {RECEIVER_KEYED, "get contains_key", 1, answer_search},
    {RECEIVER_TEXT, "contains starts_with ends_with", 1, answer_pattern},
    {RECEIVER_TEXT | RECEIVER_SLICE | RECEIVER_BUFFER, "as_str as_slice as_bytes as_ptr", 0,
     answer_contents},
    {RECEIVER_OPTION, "is_some is_none unwrap", 0, answer_variant},
    {RECEIVER_RESULT, "is_ok is_err unwrap unwrap_err", 0, answer_variant},
    {RECEIVER_OPTION | RECEIVER_RESULT, "unwrap_or expect", 1, answer_variant},
    {RECEIVER_OPTION | RECEIVER_RESULT, "as_ref as_mut", 0, answer_same},
    {RECEIVER_CELL, "get get_mut borrow borrow_mut load lock read write", 0, answer_cell},
    {RECEIVER_SHARED, "strong_count weak_count upgrade", 0, answer_owners},
    {RECEIVER_NUMBER, "abs", 0, answer_absolute},
    {RECEIVER_POINTER, "is_null", 0, answer_pointer},
    {RECEIVER_POINTER, "add sub offset", 1, answer_pointer},
    {RECEIVER_CELL, "load", 1, answer_cell},
};

struct error *rust_answer_method(const struct rust_call *call, bool *is_answered,
                                 struct value *result)
{
    enum receiver receiver = receiver_of(call->arguments->type);
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        *is_answered = (methods[i].receivers & receiver) && is_called(call, methods[i].names) &&
                       call->count == methods[i].argument_count + 1;
        if (*is_answered)
            return methods[i].answer(call, result);
    }
    return NULL;
}

bool rust_has_answer(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (rust_is_in_list(name, strlen(name), methods[i].names))
            return true;
    return false;
}
