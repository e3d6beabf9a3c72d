/* The object in the target that a variable's handle stands for: its place, an expression that
 * names it, and assignment to it. `frame` is as for session_evaluate(). */
#pragma once

#include "engine/variables.h"

struct object_place {
    uint64_t address; /* 0 for a bit-field, or what is in registers or only computed */
    uint64_t size;
    uint64_t target;    /* of a pointer; else 0 */
    bool is_assignable; /* it is stored somewhere, and so neither computed nor optimized out */
};

MUST_USE struct error *session_variable_place(struct session *session, variable_handle variable,
                                              struct object_place *result);

/* Whether the expression stands for that very object. It changes nothing in the target. */
bool session_variable_is(struct session *session, const struct frame_handle *frame,
                         variable_handle variable, const char *text);

/* Whether the expression has a meaning in the scope of the whole program. */
bool session_is_global(struct session *session, const char *text);

/* Set the first two members, and zero the others. */
struct child_naming {
    const struct frame_handle *frame;
    const char *parent; /* an expression */

    const char *const *member_forms;
    const char *form; /* that has fitted the last child, or NULL */
    int64_t index;    /* of that child, if it has one */
    bool has_index;
    unsigned failures;
};

/* An expression for the child at `position`, which the caller frees; NULL if there is none, or if
 * checking it would take long. Ask for children in order. A base class and an anonymous member have
 * no expression: theirs is the parent's, as far as the names of their members go. */
char *session_child_expression(struct session *session, struct child_naming *naming,
                               variable_handle child, uint64_t position);

/* `text` is an expression, which is converted as in an assignment. */
MUST_USE struct error *session_assign_variable(struct session *session,
                                               const struct frame_handle *frame,
                                               variable_handle variable, const char *text);
