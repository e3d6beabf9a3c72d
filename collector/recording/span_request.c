#include "collector/recording/span_request.h"

#include "common/memory.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

struct span_request span_request_copy(const struct span_request *request)
{
    return (struct span_request){string_copy(request->function), string_copy(request->until),
                                 string_copy(request->label)};
}

void span_request_deinit(struct span_request *request)
{
    free((char *)request->function);
    free((char *)request->until);
    free((char *)request->label);
    *request = (struct span_request){0};
}

static bool is_option_at(const char *text, const char *option)
{
    size_t length = strlen(option);
    return strncmp(text, option, length) == 0 && (!text[length] || isspace((uint8_t)text[length]));
}

/* Takes the text up to the next option, without the blanks around it. NULL if there is none. */
static char *take_part(const char **text)
{
    const char *start = *text + strspn(*text, " \t\n"), *end = start;
    while (*end && !((end == start || isspace((uint8_t)end[-1])) &&
                     (is_option_at(end, "-until") || is_option_at(end, "-label"))))
        end++;
    *text = end;
    while (end > start && isspace((uint8_t)end[-1]))
        end--;
    return end > start ? string_copy_part(start, (size_t)(end - start)) : NULL;
}

static struct error *check_function(const char *name)
{
    const char *option = *name == '-' ? name : strstr(name, " -");
    if (!option)
        return NULL;
    option += *option == ' ';
    return error_format("unexpected %.*s; it takes one -until FUNCTION and one -label EXPRESSION",
                        (int)strcspn(option, " "), option);
}

struct error *span_request_parse(const char *text, struct span_request *result)
{
    *result = (struct span_request){.function = take_part(&text)};
    if (!result->function)
        return error_format("the function comes first, as in: 'handle -label request->id'");
    TRY(check_function(result->function));
    while (*text) {
        bool is_until = is_option_at(text, "-until");
        const char **part = is_until ? &result->until : &result->label;
        if (*part)
            return error_format("it takes one -until FUNCTION and one -label EXPRESSION");
        text += strlen("-until");
        if (!(*part = take_part(&text)))
            return error_format("%s", is_until ? "-until needs a function"
                                               : "-label needs an expression");
    }
    if (result->until && strcmp(result->until, result->function) == 0)
        return error_format("-until must name another function");
    return result->until ? check_function(result->until) : NULL;
}
