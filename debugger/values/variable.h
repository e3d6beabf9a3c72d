/* The values of names. */
#ifndef DEBUGGER_VALUES_VARIABLE_H
#define DEBUGGER_VALUES_VARIABLE_H

#include "debugger/values/lookup.h"
#include "debugger/values/value.h"

/* The variable or parameter `die` of `frame`'s function. */
struct value variable_in_frame(struct value_context *context, const struct frame *frame,
                               Dwarf_Die *die);

/* What `binding` stands for, as seen from `frame`, which may be NULL. A local variable is taken
 * from the nearest call of its function. For BINDING_MEMBER this is `this`. */
struct error *variable_of_binding(struct value_context *context, const struct frame *frame,
                                  const struct binding *binding, struct value *result);

/* The register `$name` of `frame`. */
struct error *variable_of_register(struct value_context *context, const struct frame *frame,
                                   const char *name, struct value *result);

#endif
