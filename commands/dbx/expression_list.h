/* The pieces of a command whose arguments are expressions. */
#ifndef COMMANDS_DBX_EXPRESSION_LIST_H
#define COMMANDS_DBX_EXPRESSION_LIST_H

#include "common/array.h"

/* Appends the parts of `text` between commas that are outside quotes and brackets, trimmed. */
void expression_list_split(const char *text, string_array *parts);

#endif
