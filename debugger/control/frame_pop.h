/* Taking calls off the stack without running the rest of them. */
#pragma once

#include "debugger/control/debugger.h"
#include "debugger/values/frame.h"
#include "debugger/values/value.h"

/* Each removes `frame` and the frames further in, and makes every frame of the process stale. No
 * destructor runs. After an error for which the user is to blame, nothing has changed. */

/* The caller goes on after the call. `result` may be NULL, and is converted as by a cast. */
MUST_USE struct error *frame_force_return(struct debugger *debugger, const struct frame *frame,
                                          const struct value *result);

/* The caller goes back to the start of the line of the call. */
MUST_USE struct error *frame_pop(struct debugger *debugger, const struct frame *frame);
