/* The active calls of Python functions in a thread, handed out to the native frames that run them.
 */
#pragma once

#include "common/symbols/addresses.h"
#include "debugger/process/python_process.h"

/* Zeroed is no call. */
struct python_call {
    uint64_t frame, code;                    /* addresses in the process */
    const struct symbols_function *function; /* lasts as long as the debugger */
    int line;
};

typedef ARRAY(struct python_call) python_call_array;

/* Zeroed is ready for the thread's innermost frame. */
struct python_calls {
    struct module *module;
    ARRAY(struct python_frame) frames; /* innermost first */
    size_t next;
    bool is_whole;
    bool is_own;     /* the frames are this thread's for sure */
    bool has_sought; /* on the present native stack, and found none that are still to come */
};

void python_calls_deinit(struct python_calls *calls);
void python_calls_copy(struct python_calls *copy, const struct python_calls *calls);

/* Appends the calls that a native frame in `module` runs, innermost first. Ask for each native
 * frame in turn, with its stack pointer and its caller's. */
void python_calls_of_frame(struct python_calls *calls, struct thread *thread, struct module *module,
                           uint64_t sp, uint64_t caller_sp, python_call_array *result);

/* The next native frames may be on another stack. */
void python_calls_cross_signal(struct python_calls *calls);

/* The native stack has ended at a frame with stack pointer `sp`. Appends the calls that are left,
 * and returns false if some could not be read. */
bool python_calls_finish(struct python_calls *calls, struct thread *thread, uint64_t sp,
                         python_call_array *result);
