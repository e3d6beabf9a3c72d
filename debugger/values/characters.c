#include "debugger/values/characters.h"

#include "common/buffer.h"
#include "debugger/values/value_view.h"

enum { MOST_CHARACTERS = 1 << 24, CHUNK_BYTES = 1024 };

static bool is_character(struct type *type)
{
    return type_size(type) == 1 || (type_bare(type)->is_character && type_size(type) <= 4);
}

/* Replaces an object with the array or pointer that holds its text. */
static struct error *unwrap_text(struct value *value)
{
    struct viewed viewed;
    if (!value_view_of_type(value->type) && value_view_open_users(&viewed, value, false) &&
        viewed.is_text)
        *value = viewed.summary;
    TRY(value_view_unwrap(value, VALUE_VIEW_WRAPPER));
    if (!value_view_open(&viewed, value, VALUE_VIEW_SEQUENCE) &&
        !(value_view_open(&viewed, value, VALUE_VIEW_RECORD) && viewed.is_text))
        return NULL;
    TRY(value_view_check(&viewed));
    *value = value_view_as_array(&viewed, viewed.count);
    return NULL;
}

struct error *characters_open(const struct value *value, struct characters *result)
{
    struct value text = *value;
    TRY(unwrap_text(&text));
    struct type *type = type_bare(text.type);
    if ((type->kind != TYPE_ARRAY && type->kind != TYPE_POINTER) || !is_character(type->target))
        return error_format("only characters can be compared with a string");
    bool has_count = type->kind == TYPE_ARRAY && !type->is_incomplete;
    if (type->kind == TYPE_POINTER)
        TRY(value_follow(&text, &text));
    bool is_null = !has_count && text.place == VALUE_IN_MEMORY && text.offset == 0;
    *result = (struct characters){.array = text,
                                  .width = is_null ? 0 : type_size(type->target),
                                  .count = has_count ? type->count : UINT64_MAX,
                                  .ends_at_nul = !has_count || !type->is_counted};
    return NULL;
}

bool characters_exist(const struct value *value)
{
    bool was_types_only = value->context->types_only;
    value->context->types_only = true;
    bool exist = !error_occurred(characters_open(value, &(struct characters){0}));
    value->context->types_only = was_types_only;
    return exist;
}

struct characters characters_of_literal(const struct value *literal)
{
    return (struct characters){.array = *literal,
                               .width = value_target_size(literal),
                               .count = type_bare(literal->type)->count - 1};
}

struct character_reader {
    const struct characters *text;
    uint64_t position, chunk_start, chunk_end;
    uint8_t chunk[CHUNK_BYTES];
};

/* Gives -1 at the end. Where a NUL ends the text, what follows it need not be readable. */
static struct error *read_next(struct character_reader *reader, int64_t *code)
{
    const struct characters *text = reader->text;
    uint32_t unit = 0;
    *code = -1;
    if (reader->position >= text->count)
        return NULL;
    if (reader->position == MOST_CHARACTERS)
        return error_format("at most %d characters can be compared", MOST_CHARACTERS);
    if (reader->position >= reader->chunk_end) {
        uint64_t count = MIN(text->count - reader->position, CHUNK_BYTES / text->width);
        struct value rest =
            value_part(&text->array, text->array.type, reader->position * text->width);
        if (error_occurred(value_read(&rest, reader->chunk, count * text->width))) {
            count = 1;
            TRY(value_read(&rest, reader->chunk, text->width));
        }
        reader->chunk_start = reader->position;
        reader->chunk_end = reader->position + count;
    }
    memcpy(&unit, reader->chunk + (reader->position++ - reader->chunk_start) * text->width,
           text->width);
    if (unit || !text->ends_at_nul)
        *code = unit;
    return NULL;
}

struct error *characters_length(const struct characters *text, uint64_t *length)
{
    struct character_reader reader = {.text = text};
    int64_t code = 0;
    for (*length = 0; text->width && !text->array.context->types_only; ++*length) {
        TRY(read_next(&reader, &code));
        if (code < 0)
            break;
    }
    return NULL;
}

static struct error *check_code(const struct characters *text, const struct characters *other,
                                int64_t code)
{
    if (text->width < other->width && code >= (text->width == 1 ? 0x80 : 0xd800))
        return error_format("beyond ASCII, only characters of the same width can be compared");
    return NULL;
}

struct error *characters_compare(const struct characters *one, const struct characters *other,
                                 int *order)
{
    struct character_reader left = {.text = one}, right = {.text = other};
    *order = COMPARE(one->width > 0, other->width > 0);
    if (!one->width || !other->width || one->array.context->types_only)
        return NULL;
    for (int64_t a = 0, b = 0; a >= 0 && !*order; *order = COMPARE(a, b)) {
        TRY(read_next(&left, &a));
        TRY(read_next(&right, &b));
        TRY(check_code(one, other, a));
        TRY(check_code(other, one, b));
    }
    return NULL;
}

struct error *characters_equal(const struct characters *one, const struct characters *other,
                               bool *is_equal)
{
    int order = 1;
    if (one->ends_at_nul || other->ends_at_nul || one->width != other->width ||
        one->count == other->count)
        TRY(characters_compare(one, other, &order));
    *is_equal = order == 0;
    return NULL;
}

/* Appends the characters from `first` on, up to `most` of them, each as wide as those of `like`. */
static struct error *read_all(const struct characters *text, const struct characters *like,
                              uint64_t first, uint64_t most, struct buffer *out)
{
    struct character_reader reader = {.text = text, .position = first};
    for (int64_t code; most > 0; most--) {
        TRY(read_next(&reader, &code));
        TRY(check_code(text, like, code));
        if (code < 0)
            break;
        buffer_append(out, &code, like->width);
    }
    return NULL;
}

struct error *characters_find(const struct characters *whole, const struct characters *part,
                              enum characters_place place, uint64_t *position)
{
    AUTO_BUFFER struct buffer wanted = {0};
    AUTO_BUFFER struct buffer text = {0};
    *position = UINT64_MAX;
    if (whole->array.context->types_only)
        return NULL;
    if (!part->width || part->width > whole->width)
        return error_format("the text to look for is a null pointer, or has wider characters");
    TRY(read_all(part, whole, 0, UINT64_MAX, &wanted));
    uint64_t length = wanted.size / whole->width;
    if (length > whole->count)
        return NULL;
    uint64_t first = place == CHARACTERS_AT_END ? whole->count - length : 0;
    TRY(read_all(whole, whole, first, place == CHARACTERS_ANYWHERE ? UINT64_MAX : length, &text));
    const char *start = buffer_string(&text), *found = start;
    while (
        (found = memmem(found, text.size - (found - start), buffer_string(&wanted), wanted.size)) &&
        (found - start) % whole->width != 0)
        found++;
    if (found)
        *position = first + (uint64_t)(found - start) / whole->width;
    return NULL;
}
