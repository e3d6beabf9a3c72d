#include "commands/dbx/expression_list.h"

#include "common/text.h"

void expression_list_split(const char *text, string_array *parts)
{
    do {
        size_t length = text_unnested_length(text, ",");
        AUTO_FREE char *part = string_copy_part(text, length);
        ARRAY_PUSH(parts, string_copy(text_trim(part)));
        text += length;
    } while (*text++ == ',');
}
