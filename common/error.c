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
    return error_create(ERROR_OTHER, 0, STRING_FORMAT_ARGUMENTS(format));
}

struct error *error_of_kind(enum error_kind kind, const char *format, ...)
{
    return error_create(kind, 0, STRING_FORMAT_ARGUMENTS(format));
}

struct error *error_system(int number, const char *format, ...)
{
    AUTO_FREE char *action = STRING_FORMAT_ARGUMENTS(format);
    return error_create(ERROR_SYSTEM, number, string_format("%s: %s", action, strerror(number)));
}

struct error *error_prefix(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    AUTO_FREE char *prefix = STRING_FORMAT_ARGUMENTS(format);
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
