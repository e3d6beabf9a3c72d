/* What differs between source languages. Each has one table in debugger/languages/, added with
 * REGISTRY_ADD(languages, name), and a compilation unit's DW_AT_language chooses it. */
#pragma once

#include "common/registry.h"
#include "debugger/values/scope.h"
#include "debugger/values/value.h"

struct binding;
struct buffer;
struct format_options;
struct syntax;

enum language_lookup {
    LANGUAGE_PASSES, /* the general search goes on */
    LANGUAGE_FOUND,
    LANGUAGE_REFUSES, /* the general search would find the wrong thing */
};

/* What a value is the value of: a variable, or else a member of `holder`. */
struct value_origin {
    const struct location_context *place;
    Dwarf_Die *variable;
    const struct value *holder;
    const struct member *member;
};

/* Where a language writes a value. */
struct value_writer {
    struct buffer *out;
    const struct format_options *options;
    /* Writes a part of the value, or another value in its place. Errors are shown in place. A copy
     * of the writer with other `options` writes by those. */
    void (*write)(const struct value_writer *writer, const struct value *value);
    void *printer; /* for `write` */
};

struct frame_variable {
    const char *name;
    bool is_parameter;
    struct value value;
};

typedef ARRAY(struct frame_variable) frame_variable_array;

/* In place of a DW_LANG_* code, since no debug information describes these frames. */
enum { LANGUAGE_OF_PYTHON_FRAMES = -2 };

/* All but `parse`, `declare` and `declare_in_full` are optional. */
struct language {
    /* Its DW_LANG_* codes, ending in 0. The language that has none serves all other code. */
    int codes[8];

    /* Whether the main program is in this language. The language then also serves where no
     * function's debug information chooses one, as before a run. */
    bool (*owns_program)(struct process *process);

    /* Fills in `syntax`, whose pool is ready; see syntax_parse(). A node's `evaluate` gives an
     * operator the language's own meaning. */
    struct error *(*parse)(const struct scope *scope, const char *text, struct syntax *syntax);

    /* Asked first by lookup_name(). */
    enum language_lookup (*lookup)(const struct scope *scope, const char *name,
                                   struct binding *result);

    /* See declaration_of() and declaration_in_full(). */
    char *(*declare)(struct type *type, const char *name);
    char *(*declare_in_full)(struct type *type);
    const char *terminator; /* of a declaration */

    /* Corrects a type that has just been read from its `die`. */
    void (*adjust_type)(struct type *type);

    /* Takes the place of runtime_complete() for variables and members, to add what only the
     * compiler's conventions tell. */
    void (*complete)(const struct value_origin *origin, struct value *value);
    /* Whether `complete` may change a value of a type that is not variable. By default it may. */
    bool (*completes)(struct type *type);

    /* For a language whose frames have no debug information: takes the place of variable_list(). */
    void (*list_variables)(struct value_context *context, const struct frame *frame,
                           bool only_parameters, frame_variable_array *result);

    /* The name under which a variable of `function` is listed, or NULL to leave it out. */
    const char *(*listed_name)(Dwarf_Die *function, Dwarf_Die *variable);
    bool (*hides_member)(const struct member *member);

    /* Writes a value of one of the language's types, unless it leaves `*is_written` false. */
    struct error *(*write_value)(const struct value_writer *writer, const struct value *value,
                                 bool *is_written);

    /* For a language that has a calling convention of its own: what `function`, whose result has
     * `type`, has just returned to `thread`. */
    struct error *(*read_result)(struct value_context *context, struct thread *thread,
                                 const struct symbols_frame *function, struct type *type,
                                 struct value *result);

    const char *failure_event; /* the kind of event with which its programs fail, if no signal */

    int64_t first_index;  /* of an array whose debug information gives none */
    bool is_column_major; /* the first index of an array varies fastest */

    /* The name of a structure or enumeration needs no keyword in front of it, and the name of any
     * type includes its namespaces and classes. */
    bool has_scoped_type_names;
    bool has_overloading; /* of functions and operators */
};

REGISTRY_DECLARE(languages, struct language);

/* None of these returns NULL. */
const struct language *language_of_die(Dwarf_Die *die);
const struct language *language_of_function(Dwarf_Die *function);
const struct language *language_of_overloading(void);
const struct language *language_of_type(struct type *type);
const struct language *language_of_scope(const struct scope *scope);
