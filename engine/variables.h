/* Expressions, and the values of the program as trees that are read only as far as they are asked
 * for. Expressions are read in the current scope and frame. */
#pragma once

#include "debugger/values/format.h"
#include "debugger/values/type_layout.h"
#include "engine/frames.h"

/* Names a value until the target next runs. After that, a call with it gives an ERROR_NOT_FOUND.
 * It is never 0. Variables and their children show later assignments; an expression is not
 * evaluated again. */
typedef uint64_t variable_handle;
typedef ARRAY(variable_handle) variable_handle_array;

/* Releases the variable `first` and every variable with a later handle; with 0, all variables. */
void session_release_variables(struct session *session, variable_handle first);

enum evaluation_purpose {
    /* Fails if the value's address is bad, and before any call if its type is unknown. */
    EVALUATE_TO_SHOW,
    EVALUATE_FOR_EFFECT,
    EVALUATE_TO_LOOK, /* as EVALUATE_TO_SHOW, but fails rather than assign or run the target */
};

/* The expression may assign, and may call functions in the target. If `frame` is not NULL, the
 * expression is read in that frame, which does not become current; or if it is zeroed, in the scope
 * of the whole program. */
MUST_USE struct error *session_evaluate(struct session *session, const struct frame_handle *frame,
                                        const char *text, enum evaluation_purpose purpose,
                                        variable_handle *result);

/* The value of an integer or pointer, or the address of an array or function. */
MUST_USE struct error *session_evaluate_integer(struct session *session, const char *text,
                                                uint64_t *result);

/* Like session_evaluate_integer(), but a value of any other type gives its own address. */
MUST_USE struct error *session_evaluate_address(struct session *session, const char *text,
                                                uint64_t *result, bool *is_function);

/* Appends the frame's parameters, and then the local variables that are in scope. It is an
 * ERROR_UNAVAILABLE if the frame has no debug information. */
MUST_USE struct error *session_frame_variables(struct session *session, struct frame_handle frame,
                                               variable_handle_array *result);

struct variable_info {
    const char *name; /* or the text of the expression, or "[3]"; it lasts as long as the handle */
    bool is_parameter;
    enum type_kind kind; /* behind any typedef and qualifier */
    bool is_keyed;       /* the name is a map's key; see session_variable_child_by_key() */
};

MUST_USE struct error *session_variable(struct session *session, variable_handle variable,
                                        struct variable_info *result);

/* The whole value as text. The caller frees it. */
MUST_USE struct error *session_format_variable(struct session *session, variable_handle variable,
                                               const struct format_options *options, char **result);

/* One row of a tree of values. Its cost does not depend on the number of children. */
struct variable_outline {
    char *type, *summary;
    uint64_t child_count;
    bool is_indexed; /* the children are elements, which a front end may show a page at a time */
    uint64_t named_count; /* of indexed children: how many at the start have names instead */
    bool has_more; /* a list goes on; a higher `children.wanted` in the options counts further */
};

/* `options` also decides which children session_variable_child() gives from now on. */
MUST_USE struct error *session_outline_variable(struct session *session, variable_handle variable,
                                                const struct format_options *options,
                                                struct variable_outline *result);
void variable_outline_deinit(struct variable_outline *outline);

/* `position` counts from 0. Asking for a container's children in order takes linear time in all. */
MUST_USE struct error *session_variable_child(struct session *session, variable_handle variable,
                                              uint64_t position, variable_handle *result);

/* The same, but for a map whose keys are scalars or strings it gives the mapped value, under a name
 * such as `["apple"]`, and not the whole entry. */
MUST_USE struct error *session_variable_child_by_key(struct session *session,
                                                     variable_handle variable, uint64_t position,
                                                     variable_handle *result);

/* The calls from here on read no memory and run no code. */

struct expression_facts {
    bool names_function, names_variable; /* the expression is only such a name */
    bool uses_frame;                     /* the expression needs a local variable */
    bool is_assignment;
};

/* Fails if the expression makes no sense in the current scope. */
MUST_USE struct error *session_inspect_expression(struct session *session, const char *text,
                                                  struct expression_facts *result);

/* Checks the syntax alone, for an expression whose scope is not loaded yet. */
MUST_USE struct error *session_check_syntax(const char *text);

/* Fails if `pattern` is not valid in `struct format_options`. */
MUST_USE struct error *session_check_pattern(const char *pattern);

/* The members of the structure that `text` names, has as its type, or points to. Release the rows
 * with layout_rows_deinit(). */
MUST_USE struct error *session_lay_out(struct session *session, const char *text,
                                       layout_row_array *rows);

/* The declaration of a name, the type of an expression, or the definition of a type. With
 * `wants_definition`, the definition of the type that it has or points to. The caller frees it. */
MUST_USE struct error *session_declare(struct session *session, const char *text,
                                       bool wants_definition, char **result);
