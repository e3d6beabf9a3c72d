/* Short ways to ask about a debug information entry. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Bounds every walk down nested entries or along references, which bad input can make endless. */
enum { DIE_MAX_DEPTH = 64 };

/* Steps to the next sibling, or to the first child of `parent` if `child` is zeroed. */
bool die_next_child(Dwarf_Die *parent, Dwarf_Die *child);

#define DIE_FOREACH_CHILD(child, parent)                                                           \
    for (Dwarf_Die child = {0}; die_next_child((parent), &child);)

/* These also look in the entry's abstract origin and specification. */
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result);
uint64_t die_constant(Dwarf_Die *die, unsigned attribute, uint64_t fallback);
int die_number(Dwarf_Die *die, unsigned attribute); /* A line or column; 0 if absent. */
bool die_flag(Dwarf_Die *die, unsigned attribute);
const char *die_string(Dwarf_Die *die, unsigned attribute);
/* The file of an attribute such as DW_AT_decl_file, as the line table spells it; or NULL. */
const char *die_file_name(Dwarf_Die *die, unsigned attribute);
const char *die_linked_name(Dwarf_Die *die); /* NULL if it has no name at all. */

/* The entry that `die` itself is a concrete copy of. */
bool die_abstract(Dwarf_Die *die, Dwarf_Die *result);
/* The end of the chain of abstract origins and, if asked, of specifications. */
Dwarf_Die die_origin(Dwarf_Die *die, bool through_specification);

/* The definition that a stub with no name or members stands for; any other entry itself. */
Dwarf_Die die_in_type_unit(Dwarf_Die *die);

bool die_is_named(Dwarf_Die *die, const char *name);
bool die_is_declaration(Dwarf_Die *die);
/* Whether the entry itself gives a variable's value. Clang also gives a declaration the initial
 * value of a variable that can change. */
bool die_is_constant(Dwarf_Die *die);
bool die_has_code(Dwarf_Die *die);
bool die_is_class(int tag);

/* These ask about the unit that holds the entry. */
int die_language(Dwarf_Die *die);             /* DW_LANG_*, or -1. */
bool die_language_has_scopes(Dwarf_Die *die); /* Namespaces or classes qualify its names. */
bool die_is_c(Dwarf_Die *die);
bool die_is_fortran(Dwarf_Die *die);
bool die_is_assembly(Dwarf_Die *die);
bool die_is_from_gcc(Dwarf_Die *die);
