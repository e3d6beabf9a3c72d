/* The place from which C++ names are looked up, with what has been learned about it. It holds no
 * address of the process, and lives as long as its pool of types. */
#pragma once

#include "debugger/values/lookup.h"

/* One `namespace N { }` of the unit, or the unit itself, whose path is empty. */
struct unit_namespace {
    const char *path;
    Dwarf_Die die;
    const struct unit_namespace *parent;
    bool is_transparent; /* inline or anonymous */
    struct unit_namespace *next;
};

struct using_directive {
    const struct unit_namespace *holder;
    Dwarf_Die die;
    struct using_directive *next;
};

struct viewpoint {
    struct type_pool *types;
    struct symbols *symbols; /* may be NULL */
    uint64_t address;        /* in the file */
    bool has_unit, has_function;
    bool is_cplusplus;
    Dwarf_Die unit;
    struct symbols_frame function;

    /* Private. */
    struct unit_namespace *namespaces;
    struct using_directive *directives;
    struct viewpoint_memo *memos;
    struct viewpoint *next;
};

struct viewpoint *viewpoint_of(const struct scope *scope, struct type_pool *types);

/* The first viewpoint that was made in the pool: where its expression is written. */
struct viewpoint *viewpoint_home(struct type_pool *types);

/* A place to keep the answer to a question about `subject` and `name`. It holds NULL at first. */
const void **viewpoint_memo(struct viewpoint *view, const void *subject, const char *name);

/* Text that lives as long as the viewpoint. */
const char *viewpoint_text(struct viewpoint *view, const char *format, ...) PRINTF_LIKE(2, 3);
const struct binding *viewpoint_keep(struct viewpoint *view, const struct binding *binding);

const struct unit_namespace *viewpoint_namespaces(struct viewpoint *view);
/* The using-directives of the unit that are outside functions. */
const struct using_directive *viewpoint_directives(struct viewpoint *view);

/* Whether the names in `space` are members of the namespace `path`. */
bool viewpoint_is_within(const struct unit_namespace *space, const char *path);

/* The path of the namespace that the entry is, nominates or is an alias of; otherwise NULL. */
const char *viewpoint_namespace_path(struct viewpoint *view, struct symbols *symbols,
                                     Dwarf_Die *die);

/* A source file of `symbols`. NULL if `path` is, or if the file is missing or has changed since. */
const struct source_file *viewpoint_source(const struct viewpoint *view, struct symbols *symbols,
                                           const char *path);

/* False if the entry is declared further down in the function's own file. */
bool viewpoint_has_passed(const struct viewpoint *view, Dwarf_Die *die);

/* Binds a variable by its definition, given any declaration of it. */
struct binding viewpoint_variable(struct viewpoint *view, struct symbols *symbols, Dwarf_Die *die);

/* The type with no typedefs, as spelling_of_type() has it. The caller frees it. */
char *viewpoint_spell(struct viewpoint *view, struct type *type);
/* The same for the types in a name, as spelling_of_name() has them. */
char *viewpoint_spell_name(struct viewpoint *view, const char *name);

/* One component of a name, ready to be compared with entries. */
struct name_pattern {
    struct viewpoint *view;
    const char *name;
    const char *stem; /* without template arguments */
    /* If it has such arguments or names a conversion: as typed, and with its names resolved. */
    const char *spelled, *resolved;
};

struct name_pattern viewpoint_pattern(struct viewpoint *view, const char *name);

/* A function template's name fits all its instances. */
bool viewpoint_fits(const struct name_pattern *pattern, Dwarf_Die *die);
