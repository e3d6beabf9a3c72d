/* The default arguments of a C++ function. Only its source has them. */
#pragma once

#include "debugger/values/viewpoint.h"

struct written_defaults {
    size_t required;          /* the parameters in front of the first that is known to have one */
    const char *const *texts; /* by parameter, from `required` on */
    bool is_complete;         /* no other declaration can have given more */
};

/* Reads the declaration that the debug information points to. The result lives as long as the
 * viewpoint. A source that is missing, or newer than the program, tells nothing. */
const struct written_defaults *written_defaults_of(struct viewpoint *view,
                                                   const struct binding *function);
