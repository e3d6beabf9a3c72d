/* The entries that enclose an entry. DWARF has no links to them, so they are searched for from the
 * top of the unit. */
#pragma once

#include "common/symbols/die.h"
#include "common/table.h"

/* Places from which to search a unit or namespace, so that each is read only once. A zeroed one is
 * empty. */
struct die_landmarks {
    struct table by_scope;
};

void die_landmarks_deinit(struct die_landmarks *landmarks);

/* Stores the entries from the unit down to the parent of `die`, and returns how many. `ancestors`
 * has room for SYMBOLS_MAX_NESTING. `landmarks` may be NULL. */
size_t die_ancestors_find(struct die_landmarks *landmarks, Dwarf_Die *die, Dwarf_Die *ancestors);

/* The last of those; false for a unit. */
bool die_ancestors_parent(struct die_landmarks *landmarks, Dwarf_Die *die, Dwarf_Die *parent);
