#include "common/memory.h"

#include <err.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *block)
{
    if (!block)
        errx(EXIT_FAILURE, "out of memory");
    return block;
}

void *memory_allocate(size_t size)
{
    return memory_allocate_array(1, size);
}

void *memory_allocate_array(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

void *memory_extend_array(void *block, size_t kept_count, size_t count, size_t size)
{
    char *array = memory_resize(block, count, size);
    memset(array + kept_count * size, 0, (count - kept_count) * size);
    return array;
}

void *memory_copy(const void *bytes, size_t size)
{
    void *copy = memory_resize(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *string_copy(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

char *string_copy_part(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *string_format(const char *format, ...)
{
    return STRING_FORMAT_ARGUMENTS(format);
}

char *string_vformat(const char *format, va_list arguments)
{
    char *text;
    return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}
