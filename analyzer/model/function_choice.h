/* What `focus` and `exclude` take: the name of a function, or a list of names and globs. */
#pragma once

#include "analyzer/model/selection.h"
#include "analyzer/model/stacks.h"

/* Whether one item of a list, a name or a glob, means the function. A glob may leave out the
 * parameters and leading scopes, as a name may. */
bool function_choice_item_matches(const char *item, const struct function *function);
/* Appends the items of a list, which has commas between them. */
void function_choice_split(const char *list, string_array *items);

enum function_role {
    ROLE_FOCUS = 1 << 0,
    ROLE_EXCLUDED = 1 << 1,
};

/* The roles that a selection gives the function. Those of a stack are those of all its frames. */
unsigned function_choice_roles(const struct selection *selection, const struct function *function);
bool function_choice_takes_roles(const struct selection *selection, unsigned roles);
bool function_choice_takes_stack(const struct selection *selection, const struct stacks *stacks,
                                 uint32_t stack);
