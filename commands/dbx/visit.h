/* The place that the user is looking at: the current frame, function, file and line.
 * It returns to the innermost frame whenever the target has run or another thread is selected. */
#ifndef COMMANDS_DBX_VISIT_H
#define COMMANDS_DBX_VISIT_H

#include "commands/dbx/session.h"
#include "common/symbols/source_file.h"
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

/* The stack of any stopped thread as the user sees it. The caller destroys it. */
struct stack *visit_stack_of(struct session *session, struct thread *thread);

/* Looks names up in `scope`, and lists from `line` of `file`, until the frame changes. */
void visit_set_scope(struct session *session, const struct scope *scope, const char *file,
                     int line);

/* Visits the function of `frame` without making that the current frame. */
void visit_function_of(struct session *session, const struct frame *frame);

/* The nearest frame of the function that is being visited, or NULL if it is not active. */
const struct frame *visit_function_frame(struct session *session);

/* What `list` goes on from. */
struct visit_listing {
    const char *file; /* NULL if there is no source here */
    int line;         /* the current line */
    int first, last;  /* of the lines last listed; 0 if none were */
};

struct visit_listing *visit_listing(struct session *session);
struct source_files *visit_sources(struct session *session);

/* The errors for a command that needs a stopped thread, and one that needs a program. */
struct error *visit_need_frame(struct session *session, const struct frame **frame);
struct error *visit_need_process(struct session *session, struct process **process);

/* These fit `command.complete`. */
void visit_complete_expression(struct shell *shell, struct completion *completion);
void visit_complete_function(struct shell *shell, struct completion *completion);
void visit_complete_file(struct shell *shell, struct completion *completion);

#endif
