#include "debugger/values/value_text.h"

#include "common/text.h"
#include "debugger/values/declaration.h"
#include "debugger/values/value_view.h"

enum { LONGEST_TEXT = 1 << 24, CHUNK_BYTES = 256, MOST_WRAPPERS = 8 };

struct text_source {
    struct value first; /* the first character */
    size_t width;
    uint64_t count;
    bool ends_at_nul;
};

static bool is_character_type(struct type *type, bool is_wide)
{
    return type_bare(type)->kind == TYPE_INTEGER &&
           (is_wide ? type_size(type) == 2 || type_size(type) == 4 : type_size(type) == 1);
}

static struct error *find_text(struct value value, bool is_wide, struct text_source *result)
{
    struct viewed viewed;
    struct type *declared = value.type;
    bool is_class = false;
    TRY(value_follow_reference(&value));
    for (int depth = 0; depth < MOST_WRAPPERS && value_view_open(&viewed, &value, VALUE_VIEW_ANY);
         depth++) {
        TRY(value_view_check(&viewed));
        if (viewed.is_text || viewed.view->kind == VALUE_VIEW_WRAPPER)
            value = viewed.summary;
        else if (viewed.view->kind == VALUE_VIEW_SEQUENCE && viewed.element &&
                 type_bare(viewed.element)->is_character)
            value = value_view_as_array(&viewed, viewed.count);
        else
            break;
        is_class = true;
    }
    struct type *type = type_bare(value.type), *element = type->target;
    bool is_untyped = type->kind == TYPE_POINTER
                          ? type_bare(element)->kind == TYPE_VOID
                          : type->kind == TYPE_INTEGER && type->size == sizeof(uint64_t);
    bool has_characters =
        (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY) &&
        (is_character_type(element, is_wide) || (is_class && type_bare(element)->is_character));
    if (!is_untyped && !has_characters)
        return error_format("a %sstring is needed, not a value of type %s", is_wide ? "wide " : "",
                            declaration_name(declared));
    size_t width = has_characters ? type_size(element) : is_wide ? sizeof(wchar_t) : 1;
    bool has_count = type->kind == TYPE_ARRAY && (type->is_counted || type->count > 0);
    *result =
        (struct text_source){value, width, has_count ? type->count : UINT64_MAX, !type->is_counted};
    if (type->kind == TYPE_ARRAY)
        return NULL;
    result->first = value_at(value.context, value.type, 0);
    return value_as_integer(&value, &result->first.offset);
}

/* Reads `*count` characters, or only one if they are not all there. */
static struct error *read_chunk(const struct text_source *source, uint64_t position, size_t *count,
                                uint8_t *bytes)
{
    struct value part = value_part(&source->first, source->first.type, position * source->width);
    if (!error_occurred(value_read(&part, bytes, *count * source->width)))
        return NULL;
    *count = 1;
    return value_read(&part, bytes, source->width);
}

struct error *value_text(const struct value *value, bool is_wide, size_t limit, struct buffer *out)
{
    struct text_source source = {.width = 1};
    TRY(find_text(*value, is_wide, &source));
    uint64_t end = value->context->types_only ? 0 : MIN(source.count, limit);
    for (uint64_t position = 0; position < end;) {
        uint8_t bytes[CHUNK_BYTES];
        size_t count = MIN(end - position, sizeof bytes / source.width);
        if (position >= LONGEST_TEXT)
            return error_format("the string has over %d characters", LONGEST_TEXT);
        TRY(read_chunk(&source, position, &count, bytes));
        for (size_t index = 0; index < count; index++, position++) {
            uint32_t code = 0;
            memcpy(&code, bytes + index * source.width, MIN(source.width, sizeof code));
            if (code == 0 && source.ends_at_nul)
                return NULL;
            if (source.width == 1)
                buffer_append_char(out, (char)code);
            else if (!text_append_character(out, (wchar_t)code))
                buffer_format(out, code > UINT16_MAX ? "\\U%08x" : "\\u%04x", code);
        }
    }
    return NULL;
}

struct value value_of_text(struct value_context *context, const char *text)
{
    struct type *character = type_builtin(context->types, BUILTIN_CHAR);
    size_t size = strlen(text) + 1;
    return value_of_bytes(context, type_array_of(&context->scratch, character, size), text, size);
}
