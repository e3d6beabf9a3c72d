/* The pieces of a command whose arguments are expressions. */
#pragma once

#include "common/array.h"

/* Appends the parts of `text` between commas that are outside quotes and brackets, trimmed. */
void expression_list_split(const char *text, string_array *parts);
