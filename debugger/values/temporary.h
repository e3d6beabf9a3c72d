/* Objects that an expression makes in the target. They lie below the thread's stack pointer, where
 * each call of that expression leaves them alone. */
#pragma once

#include "debugger/values/convention.h"
#include "debugger/values/evaluate.h"

/* Room for an object, filled with zeros. */
struct error *temporary_create(const struct evaluation *evaluation, struct type *type,
                               struct value *result);

/* The same for an object that is about to be constructed. Fails if it could not be destroyed. */
struct error *temporary_prepare(const struct evaluation *evaluation, struct type *class,
                                struct value *result);

/* Notes that the object is now constructed, and so needs its destructor. A parameter is destroyed
 * even if the result may point into other temporaries. Does nothing to other values. */
void temporary_adopt(const struct value *object, bool is_parameter);

/* Whether the value is the whole of a temporary that nothing else has used. */
bool temporary_is_fresh(const struct value *value);

/* Replaces a value with a copy of its bytes in the target. */
struct error *temporary_store(const struct evaluation *evaluation, struct value *value);

/* Replaces an object with a copy, made by its constructor if it has one. */
struct error *temporary_copy(const struct evaluation *evaluation, struct value *object);

/* Replaces a pointer to characters with a std::string of `type`. */
struct error *temporary_string(const struct evaluation *evaluation, struct value *text,
                               struct type *type);

/* convention_call(), with the temporaries kept, and one for a result that has a destructor. */
struct error *temporary_call(const struct evaluation *evaluation, struct convention_call *request,
                             struct value *result);

/* Ends the expression: destroys the temporaries, last first, unless `result` may point into them.
 * `result` is NULL after an error. */
struct error *temporary_finish(const struct evaluation *evaluation, struct value *result);
