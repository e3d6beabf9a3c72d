#include "common/symbols/abbreviate.h"

#include <string.h>

#include "common/buffer.h"
#include "common/text.h"

enum { LONGEST_WHOLE_NAME = 60, LONGEST_KEPT_LIST = 14 };

/* The length of the character at `text`, or of a token whose brackets open and close nothing. */
static size_t token_length(const char *text)
{
    if (text_starts_with(text, "operator"))
        return strlen("operator") + strspn(text + strlen("operator"), "<>=-");
    return text_starts_with(text, "->") ? 2 : 1;
}

/* The length of the bracketed list at `text`, or 0 if it does not end. */
static size_t list_length(const char *text)
{
    int depth = 0;
    for (const char *next = text; *next; next += token_length(next)) {
        if (*next == '<' || *next == '(')
            depth++;
        else if ((*next == '>' || *next == ')') && --depth == 0)
            return (size_t)(next - text) + 1;
    }
    return 0;
}

/* A bracket that starts a component is part of the name: "<T as Trait>::f", "(anonymous ...)". */
static bool starts_list(const char *name, const char *next)
{
    return (*next == '<' || *next == '(') && next > name && next[-1] != ':';
}

char *abbreviate_name(const char *name)
{
    if (strlen(name) <= LONGEST_WHOLE_NAME)
        return string_copy(name);
    struct buffer result = {0};
    for (const char *next = name; *next;) {
        size_t length = starts_list(name, next) ? list_length(next) : 0;
        if (length > LONGEST_KEPT_LIST) {
            buffer_format(&result, "%c...%c", next[0], next[length - 1]);
        } else {
            length = length ? length : token_length(next);
            buffer_append(&result, next, length);
        }
        next += length;
    }
    return buffer_take(&result);
}
