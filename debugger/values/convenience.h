/* The value history and the convenience variables: the `$` names that are not registers. They
 * belong to no process, and last as long as the debugger. */
#pragma once

#include "debugger/values/value.h"

struct convenience;

/* Gives a variable that is worked out when it is read, or leaves `result->type` NULL. `frame` may
 * be NULL. It is asked before the stored variables for a name that starts with `_`, and after them
 * for any other. */
typedef struct error *convenience_provider(void *data, struct value_context *context,
                                           const struct frame *frame, const char *name,
                                           struct value *result);

struct convenience *convenience_create(convenience_provider *provider, void *data);
void convenience_destroy(struct convenience *convenience);

/* Appends a copy to the history, and returns its number, which counts from 1. The oldest values
 * are dropped to bound the memory. */
uint64_t convenience_record(struct convenience *convenience, const struct value *value);
uint64_t convenience_last_number(const struct convenience *convenience);

/* Holds a copy of a function's result until the next one, and then perhaps records it. The second
 * returns 0 if none is held. */
void convenience_hold_result(struct convenience *convenience, const struct value *value);
uint64_t convenience_record_result(struct convenience *convenience);

/* Whether `$name` stands for a value of the history: "", "3", "$" or "$2". */
bool convenience_is_history(const char *name);

/* Stores a copy. A NULL value removes the variable. */
struct error *convenience_set(struct convenience *convenience, const char *name,
                              const struct value *value);

/* The name of the stored variable at `index`, or NULL past the last. */
const char *convenience_name(const struct convenience *convenience, size_t index);

/* The value of `$name`, or an ERROR_NOT_FOUND. `as_contents` is as for kept_value_get(). */
struct error *convenience_get(struct value_context *context, const struct frame *frame,
                              const char *name, bool as_contents, struct value *result);
