/* The intrinsic functions of strings. */
#include "debugger/languages/fortran_evaluate.h"

enum { INDEX, SCAN, VERIFY };
enum { MAX_MADE_BYTES = 1 << 24 };

static struct error *need_strings(const struct fortran_operation *operation,
                                  const struct fortran_scalar *operands, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (operands[i].kind.category != FORTRAN_CHARACTER)
            return fortran_wrong_type(operation, &operands[i]);
    return NULL;
}

static size_t length_without_blanks(const struct fortran_scalar *string)
{
    size_t length = string->length;
    while (length > 0 && fortran_character(string, length - 1) == ' ')
        length--;
    return length;
}

/* Gives `*string` a new text of that length, and returns it. */
static char *renew(const struct fortran_operation *operation, struct fortran_scalar *string,
                   size_t length)
{
    char *text =
        arena_allocate(&operation->context->scratch.memory, length * string->kind.number + 1);
    string->text = text;
    string->length = length;
    return text;
}

static struct error *trimmed_length(const struct fortran_operation *operation,
                                    const struct fortran_scalar *operands,
                                    struct fortran_scalar *result)
{
    *result = fortran_integer(length_without_blanks(operands), operation->kind);
    return need_strings(operation, operands, 1);
}

static struct error *trimmed(const struct fortran_operation *operation,
                             const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    *result = operands[0];
    result->length = length_without_blanks(result);
    return need_strings(operation, operands, 1);
}

static struct error *repeated(const struct fortran_operation *operation,
                              const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    size_t size = operands->length * operands->kind.number;
    __int128 count = operands[1].integer;
    TRY(need_strings(operation, operands, 1));
    if (operands[1].kind.category != FORTRAN_INTEGER)
        return fortran_wrong_type(operation, &operands[1]);
    *result = operands[0];
    if (count < 0 || count > MAX_MADE_BYTES / MAX(size, 1))
        return error_format("repeat makes from 0 to %d bytes", MAX_MADE_BYTES);
    char *text = renew(operation, result, operands->length * (size_t)count);
    for (size_t i = 0; i < (size_t)count; i++)
        memcpy(text + i * size, operands->text, size);
    return NULL;
}

/* The length of these results depends on the data, so they do not apply to each element. */
static struct error *on_scalars(const struct fortran_operation *operation, struct value *arguments,
                                struct value *result)
{
    struct fortran_operation own = *operation;
    own.apply = operation->count == 1 ? trimmed : repeated;
    for (size_t i = 0; i < operation->count; i++)
        if (fortran_shape_of(arguments[i].type).rank > 0)
            return fortran_refuse("%s does not apply to an array", operation->name);
    return fortran_map(&own, arguments, result);
}

/* The variant asks to move the text to the right. */
static struct error *adjusted(const struct fortran_operation *operation,
                              const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    size_t length = operands->length, width = operands->kind.number, start = 0;
    TRY(need_strings(operation, operands, 1));
    while (!operation->variant && start < length && fortran_character(operands, start) == ' ')
        start++;
    if (operation->variant)
        start = length_without_blanks(operands);
    *result = operands[0];
    char *text = renew(operation, result, length);
    memcpy(mempcpy(text, operands->text + start * width, (length - start) * width), operands->text,
           start * width);
    return NULL;
}

static bool matches_at(int which, const struct fortran_scalar *operands, size_t position)
{
    const struct fortran_scalar *other = &operands[1];
    if (position + (which == INDEX ? other->length : 1) > operands->length)
        return false;
    for (size_t i = 0; i < other->length; i++) {
        bool is_same = fortran_character(other, i) ==
                       fortran_character(operands, position + (which == INDEX ? i : 0));
        if (is_same != (which == INDEX))
            return which == SCAN;
    }
    return which != SCAN;
}

static struct error *searched(const struct fortran_operation *operation,
                              const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    *result = fortran_integer(0, operation->kind);
    TRY(need_strings(operation, operands, 2));
    if (operands[2].kind.category > FORTRAN_LOGICAL)
        return fortran_wrong_type(operation, &operands[2]);
    for (size_t i = 0; i <= operands->length && !result->integer; i++) {
        size_t position = operands[2].integer ? operands->length - i : i;
        if (matches_at(operation->variant, operands, position))
            result->integer = (__int128)position + 1;
    }
    return NULL;
}

static struct error *code_of(const struct fortran_operation *operation,
                             const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    TRY(need_strings(operation, operands, 1));
    *result = fortran_integer(fortran_character(operands, 0), operation->kind);
    return operands->length == 1 ? NULL : error_format("%s needs one character", operation->name);
}

static struct error *character_of(const struct fortran_operation *operation,
                                  const struct fortran_scalar *operands,
                                  struct fortran_scalar *result)
{
    if (operands->kind.category != FORTRAN_INTEGER)
        return fortran_wrong_type(operation, operands);
    result->kind = (struct fortran_kind){FORTRAN_CHARACTER, operation->kind ?: 1};
    memcpy(renew(operation, result, 1), &operands->integer, result->kind.number);
    return operands->integer >= 0 &&
                   operands->integer <= (result->kind.number == 1 ? UINT8_MAX : UINT32_MAX)
               ? NULL
               : error_format("no character has that code");
}

const struct fortran_intrinsic fortran_string_functions[] = {
    {"len_trim", "string ?kind", .elemental = trimmed_length},
    {"trim", "string", .whole = on_scalars},
    {"repeat", "string ncopies", .whole = on_scalars},
    {"adjustl", "string", .elemental = adjusted},
    {"adjustr", "string", adjusted, .variant = true},
    {"index", "string substring ?back kind", searched, .variant = INDEX},
    {"scan", "string set ?back kind", searched, .variant = SCAN},
    {"verify", "string set ?back kind", searched, .variant = VERIFY},
    {"ichar iachar", "c ?kind", .elemental = code_of},
    {"char achar", "i ?kind", .elemental = character_of},
    {"llt", "string_a string_b", fortran_comparison, .variant = OPERATOR_LESS},
    {"lle", "string_a string_b", fortran_comparison, .variant = OPERATOR_AT_MOST},
    {"lgt", "string_a string_b", fortran_comparison, .variant = OPERATOR_GREATER},
    {"lge", "string_a string_b", fortran_comparison, .variant = OPERATOR_AT_LEAST},
    {0},
};
