/* What a function declares. The concrete copy of an inlined or cloned function may reorder its
 * entries or leave some out, so each list is merged with that of the abstract original. */
#pragma once

#include "common/array.h"

#include <elfutils/libdw.h>

typedef ARRAY(Dwarf_Die) die_array;

/* Appends the parameters in order. Returns whether `...` follows them. */
bool locals_parameters(Dwarf_Die *function, die_array *result);

/* Appends the variables, parameters, types and using-directives that are visible at `address`,
 * those of the innermost block first. */
void locals_visible(Dwarf_Die *function, uint64_t address, die_array *result);

/* Whether the entry is a parameter or the definition of a variable. */
bool locals_is_variable(Dwarf_Die *die);
