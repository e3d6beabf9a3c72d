#include "analyzer/model/function_choice.h"

#include "common/text.h"

#include <fnmatch.h>

/* The name without its parameters, template arguments and ABI tags. A bracket that starts a
 * component, as in "(anonymous namespace)::f", is part of the name. The caller frees it. */
static char *bare_name(const char *name)
{
    struct buffer bare = {0};
    int depth = 0;
    for (const char *next = name; *next; next++) {
        if (strchr("<([", *next) && (depth || (next > name && !strchr(":.", next[-1]))))
            depth++;
        else if (depth)
            depth -= strchr(">)]", *next) != NULL;
        else if (*next == ' ' && next > name && next[-1] == ')')
            break;
        else
            buffer_append_char(&bare, *next);
    }
    return buffer_take(&bare);
}

bool function_choice_item_matches(const char *item, const struct function *function)
{
    if (function_is_called(function, item))
        return true;
    if (!strpbrk(item, "*?["))
        return false;
    if (fnmatch(item, function->name, 0) == 0)
        return true;
    AUTO_FREE char *bare = bare_name(function->name);
    for (const char *rest = bare; *rest; rest += strspn(rest, ":.")) {
        if (fnmatch(item, rest, 0) == 0)
            return true;
        rest += *rest == '<' ? strlen(rest) : strcspn(rest, ":.");
    }
    return false;
}

void function_choice_split(const char *list, string_array *items)
{
    for (;; list++) {
        AUTO_FREE char *item = string_copy_part(list, text_unnested_length(list, ","));
        list += strlen(item);
        ARRAY_PUSH(items, string_copy(text_trim(item)));
        if (!*list)
            return;
    }
}

static bool is_chosen(const char *text, bool is_list, const struct function *function)
{
    if (!text || !is_list)
        return text && function_is_called(function, text);
    CLEANUP(string_array_deinit) string_array items = {0};
    function_choice_split(text, &items);
    ARRAY_FOREACH(item, &items)
        if (function_choice_item_matches(*item, function))
            return true;
    return false;
}

unsigned function_choice_roles(const struct selection *selection, const struct function *function)
{
    return (is_chosen(selection->focus, selection->focus_is_list, function) ? ROLE_FOCUS : 0) |
           (is_chosen(selection->exclude, selection->exclude_is_list, function) ? ROLE_EXCLUDED
                                                                                : 0);
}

bool function_choice_takes_roles(const struct selection *selection, unsigned roles)
{
    return roles == (selection->focus ? ROLE_FOCUS : 0);
}

bool function_choice_takes_stack(const struct selection *selection, const struct stacks *stacks,
                                 uint32_t stack)
{
    unsigned roles = 0;
    for (; selection_has_functions(selection) && stack != ROOT_STACK;
         stack = stacks->stacks.items[stack].parent)
        roles |= function_choice_roles(selection, stacks_function(stacks, stack));
    return function_choice_takes_roles(selection, roles);
}
