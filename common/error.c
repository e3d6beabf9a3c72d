#include "common/error.h"

#include "common/memory.h"

#include <string.h>

static struct error *error_create(enum error_kind kind, int number, char *message)
{
    struct error *error = memory_allocate(sizeof *error);
    *error = (struct error){.kind = kind, .message = message, .number = number};
    return error;
}

struct error *error_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = string_vformat(format, arguments);
    va_end(arguments);
    return error_create(ERROR_OTHER, 0, message);
}

struct error *error_of_kind(enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = string_vformat(format, arguments);
    va_end(arguments);
    return error_create(kind, 0, message);
}

struct error *error_system(int number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *action = string_vformat(format, arguments);
    va_end(arguments);
    return error_create(ERROR_SYSTEM, number, string_format("%s: %s", action, strerror(number)));
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *prefix = string_vformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *cause = error->message;
    error->message = string_format("%s: %s", prefix, cause);
    return error;
}

void error_destroy(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
