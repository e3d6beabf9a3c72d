/* The value history and the convenience variables, which last for the whole session. Expressions
 * read and assign them; these calls are for what an expression cannot do. Names have no `$`. */
#pragma once

#include "engine/variables.h"

/* Appends the value as it is now to the history, and gives its number. With `as_whole_object`, a
 * C++ object is kept as its most derived class. */
MUST_USE struct error *session_record_value(struct session *session, variable_handle variable,
                                            bool as_whole_object, uint64_t *number);

/* The number of the last value in the history, or 0. */
uint64_t session_last_value_number(const struct session *session);

/* The number in the history of the result that ended the last step, or 0. */
uint64_t session_result_number(const struct session *session);

/* Makes a variable an integer or a `void *`, or removes it. */
void session_set_integer(struct session *session, const char *name, int64_t number);
void session_set_address(struct session *session, const char *name, uint64_t address);
void session_unset_variable(struct session *session, const char *name);

/* The name of the variable at `index`, or NULL past the last of those that have been set. */
const char *session_variable_name(const struct session *session, size_t index);
bool session_has_variable(const struct session *session, const char *name);

/* Lets expressions read the front end's own variables, as integers or strings. `find` gets the
 * context of the session's options, and returns NULL for an unknown name. */
void session_lend_variables(struct session *session,
                            const char *(*find)(void *context, const char *name));
