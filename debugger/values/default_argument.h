/* The value of an argument that a C++ call leaves out. */
#pragma once

#include "debugger/values/evaluate.h"
#include "debugger/values/viewpoint.h"

/* `index` is that of a parameter which written_defaults_of() has a text for. */
struct error *default_argument_evaluate(const struct evaluation *evaluation,
                                        const struct binding *function, size_t index,
                                        struct value *result);
