/* The values of names. */
#pragma once

#include "debugger/values/language.h"
#include "debugger/values/lookup.h"

enum variable_set { VARIABLE_PARAMETERS, VARIABLE_PARAMETERS_AND_LOCALS };

/* Appends the frame's parameters in order, and then the local variables that are in scope, those
 * of the innermost block first. There are none without debug information. */
void variable_list(struct value_context *context, const struct frame *frame, enum variable_set set,
                   frame_variable_array *result);

/* What the function that holds `function_address` has just returned to `thread`. The type is
 * TYPE_VOID if it returns nothing or has no debug information. A large result stays in the target's
 * memory, so read it before the thread runs on. */
struct error *variable_returned(struct value_context *context, struct thread *thread,
                                uint64_t function_address, struct value *result);

/* What `binding` stands for, as seen from `frame`, which may be NULL. A local variable is taken
 * from the nearest call of its function. For BINDING_MEMBER this is `this`. */
struct error *variable_of_binding(struct value_context *context, const struct frame *frame,
                                  const struct binding *binding, struct value *result);

/* Completes `*value`, which is that member of `holder`, if its type or place is only known at run
 * time. */
void variable_complete_member(const struct value *holder, const struct member *member,
                              struct value *value);

/* Whether a variable or member of `type` may have another type or place at run time. */
bool variable_needs_completion(struct type *type);

/* A type that the user has named, with the lengths that it has in `frame`, which may be NULL. */
struct type *variable_complete_type(struct value_context *context, const struct frame *frame,
                                    struct type *type);

/* The register `$name` of `frame`. */
struct error *variable_of_register(struct value_context *context, const struct frame *frame,
                                   const char *name, struct value *result);
