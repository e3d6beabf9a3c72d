#include "commands/dap/message_fields.h"

#include "common/text.h"
#include "common/utf8.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_TEXT_BYTES = 1 << 20 };

static bool is_empty_container(const json_t *value)
{
    return (json_is_array(value) || json_is_object(value)) && !json_array_size(value) &&
           !json_object_size(value);
}

static bool is_data(const json_t *value)
{
    return json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool is_text(const json_t *value)
{
    return is_data(value) && json_string_length(value) <= MOST_TEXT_BYTES;
}

/* Some languages write every number with a fraction. */
static bool is_integer(const json_t *value)
{
    double real = json_real_value(value);
    return json_is_integer(value) || (json_is_real(value) && real > -0x1p63 && real < 0x1p63 &&
                                      real == (double)(int64_t)real);
}

static bool is_count(const json_t *value)
{
    return is_integer(value) && json_number_value(value) >= 0 &&
           json_number_value(value) <= INT32_MAX;
}

static bool is_flag(const json_t *value)
{
    return json_is_boolean(value);
}

static bool is_object(const json_t *value)
{
    return json_is_object(value) || is_empty_container(value);
}

static bool is_list(const json_t *value)
{
    return json_is_array(value) || is_empty_container(value);
}

static const struct field_kind {
    const char *name, *description;
    bool (*fits)(const json_t *value), (*fits_item)(const json_t *item);
} kinds[] = {
    {"text", "a string of at most 1 MB with no NUL", is_text, NULL},
    {"data", "a string with no NUL", is_data, NULL},
    {"count", "a whole number from 0 to 2147483647", is_count, NULL},
    {"integer", "a whole number", is_integer, NULL},
    {"flag", "true or false", is_flag, NULL},
    {"object", "an object", is_object, NULL},
    {"list", "an array", is_list, NULL},
    {"texts", "an array of strings", is_list, is_text},
    {"objects", "an array of objects", is_list, is_object},
};

static struct error *check_kind(const json_t *value, const char *name, const char *kind_name)
{
    const struct field_kind *kind = kinds;
    while (strcmp(kind->name, kind_name) != 0)
        kind++;
    bool fits = kind->fits(value);
    for (size_t index = 0; kind->fits_item && index < json_array_size(value); index++)
        fits &= kind->fits_item(json_array_get(value, index));
    return fits ? NULL : error_of_kind(ERROR_USAGE, "\"%s\" must be %s", name, kind->description);
}

struct error *fields_check(const json_t *object, const char *shape)
{
    AUTO_FREE char *copy = string_copy(shape);
    for (char *rest = copy; rest && *rest;) {
        char *name = strsep(&rest, " "), *mark = strpbrk(name, ":?");
        bool is_required = *mark == ':';
        *mark = '\0';
        const json_t *value = field_value(object, name);
        if (value)
            TRY(check_kind(value, name, mark + 1));
        else if (is_required)
            return error_of_kind(ERROR_USAGE, "\"%s\" is missing", name);
    }
    return NULL;
}

json_t *field_value(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

const char *field_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

const char *field_words(const json_t *object, const char *name)
{
    const char *text = field_text(object, name);
    return text && text[strspn(text, " \t\r\n")] ? text : NULL;
}

int64_t field_number(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_real(value) && is_integer(value) ? (int64_t)json_real_value(value)
                                                    : json_integer_value(value);
}

bool field_flag(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

struct error *field_address(const json_t *object, const char *name, uint64_t *result)
{
    const char *text = field_text(object, name);
    char *end;
    errno = 0;
    *result = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end || errno)
        return error_of_kind(ERROR_USAGE, "\"%s\" must be an address, such as 0x401000", name);
    *result += (uint64_t)field_number(object, "offset");
    return NULL;
}

json_t *field_put(json_t *object, const char *name, json_t *value)
{
    if (value)
        json_object_set_new(object, name, value);
    return value;
}

void field_put_number(json_t *object, const char *name, int64_t number)
{
    field_put(object, name, json_integer(number));
}

void field_put_flag(json_t *object, const char *name, bool flag)
{
    field_put(object, name, json_boolean(flag));
}

void field_put_address(json_t *object, const char *name, uint64_t address)
{
    field_put(object, name, json_sprintf("0x%" PRIx64, address));
}

void field_put_text(json_t *object, const char *name, const char *text)
{
    AUTO_BUFFER struct buffer safe = {0};
    if (!text)
        return;
    text_append_safe_lines(&safe, text);
    field_put_bytes(object, name, buffer_string(&safe), safe.size);
}

void field_put_format(json_t *object, const char *name, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    field_put_text(object, name, text);
}

void field_put_bytes(json_t *object, const char *name, const char *bytes, size_t size)
{
    AUTO_BUFFER struct buffer mended = {0};
    if (field_put(object, name, json_stringn(bytes, size)))
        return;
    utf8_append_mended(&mended, bytes, size);
    field_put(object, name, json_stringn(mended.bytes, mended.size));
}

json_t *field_add_item(json_t *list)
{
    json_t *item = json_object();
    json_array_append_new(list, item);
    return item;
}
