/* The place that the user is looking at: the current frame, function, file and line.
 * It returns to the innermost frame whenever the target has run or another thread is selected. */
#ifndef COMMANDS_DBX_VISIT_H
#define COMMANDS_DBX_VISIT_H

#include "commands/dbx/session.h"
#include "debugger/values/expression.h"

/* The current frame, or NULL without a stopped thread. Valid until the process's generation
 * changes. */
const struct frame *visit_frame(struct session *session);

/* Makes frame `index` of the current thread current, silently. False if there is none. */
bool visit_select_frame(struct session *session, size_t index);

/* Where names are looked up: the function chosen by `func` or `file`, else the current frame. */
struct scope visit_scope(struct session *session);

/* The current source file, as for `stop at LINE`: before a run, that of `main`. May be NULL. */
const char *visit_file(struct session *session);

/* Compiles and evaluates `text` at the current place. `*value` lives until the caller destroys
 * `*expression`, which is NULL after an error. */
struct error *visit_evaluate(struct session *session, const char *text,
                             struct expression **expression, struct value **value);

/* The same for a number or an address. */
struct error *visit_evaluate_integer(struct session *session, const char *text, uint64_t *result);

#endif
