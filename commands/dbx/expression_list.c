#include "commands/dbx/expression_list.h"

#include <ctype.h>

static size_t part_length(const char *text)
{
    int depth = 0;
    char quote = 0;
    size_t i = 0;
    for (; text[i] && (text[i] != ',' || depth > 0 || quote); i++) {
        if (quote && text[i] == '\\' && text[i + 1])
            i++;
        else if (quote)
            quote = text[i] == quote ? 0 : quote;
        else if (text[i] == '"' || text[i] == '\'')
            quote = text[i];
        else
            depth += (text[i] == '(' || text[i] == '[') - (text[i] == ')' || text[i] == ']');
    }
    return i;
}

void expression_list_split(const char *text, string_array *parts)
{
    do {
        text += strspn(text, " \t");
        size_t length = part_length(text), kept = length;
        while (kept > 0 && isspace((unsigned char)text[kept - 1]))
            kept--;
        ARRAY_PUSH(parts, string_copy_part(text, kept));
        text += length;
    } while (*text++ == ',');
}
