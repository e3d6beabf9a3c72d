/* What differs between source languages. Each has one table in debugger/languages/, added with
 * REGISTRY_ADD(languages, name), and a compilation unit's DW_AT_language chooses it. */
#pragma once

#include "common/registry.h"
#include "debugger/values/scope.h"
#include "debugger/values/type.h"

struct syntax;

struct language {
    /* Its DW_LANG_* codes, ending in 0. The language that has none serves all other code. */
    int codes[8];

    /* Fills in `syntax`, whose pool is ready; see syntax_parse(). */
    struct error *(*parse)(const struct scope *scope, const char *text, struct syntax *syntax);

    /* See declaration_of() and declaration_in_full(). */
    char *(*declare)(struct type *type, const char *name);
    char *(*declare_in_full)(struct type *type);

    /* Optional. Corrects a structure that has just been read from its `die`. */
    void (*adjust_structure)(struct type *type);

    int64_t first_index;  /* of an array whose debug information gives none */
    bool is_column_major; /* the first index of an array varies fastest */

    /* The name of a structure or enumeration needs no keyword in front of it, and the name of any
     * type includes its namespaces and classes. */
    bool has_scoped_type_names;
    bool has_overloading; /* of functions and operators */

    /* The parameter whose members a method names directly, or NULL. */
    const char *self_name;
};

REGISTRY_DECLARE(languages, struct language);

/* None of these returns NULL. */
const struct language *language_of_die(Dwarf_Die *die);
const struct language *language_of_function(Dwarf_Die *function);
const struct language *language_of_type(struct type *type);
