/* A handler's condition, compiled once for each place where it is tested. */
#pragma once

#include "debugger/events/handler.h"

struct condition;

struct error *condition_create(const char *text, struct condition **result);
void condition_destroy(struct condition *condition); /* Accepts NULL. */

/* For a new handler. Fails if the condition makes sense at none of its breakpoint's addresses.
 * For an event with no place, binds the names where the user is, if none of them is local. */
struct error *condition_bind(struct condition *condition, const struct handler *handler);

/* An event with no place is tested in the nearest frame that knows the names. */
struct error *condition_test(struct condition *condition, struct thread *thread,
                             unsigned unentered_inlines, bool *is_true);

struct expression;

/* The expression that is tested at a place. The condition owns it. */
struct error *condition_expression_at(struct condition *condition, const struct scope *scope,
                                      struct expression **result);
