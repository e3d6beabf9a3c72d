/* The functions through which a thread leaves frames without returning from them. At their entry
 * the debugger can learn where it is about to arrive. */
#pragma once

#include "debugger/process/process.h"

struct nonlocal_exit {
    uint64_t address;
    bool is_longjmp; /* or else a C++ exception */
};

/* Zeroed, it watches nothing. */
struct nonlocal_exits {
    bool are_watched;
    ARRAY(struct nonlocal_exit) functions;
};

struct nonlocal_landing {
    uint64_t address;
    uint64_t stack_pointer; /* 0 if unknown */
};

/* Sets a site on each such function, unless they are watched already. */
void nonlocal_exits_watch(struct nonlocal_exits *exits, struct process *process,
                          bool with_exceptions);
void nonlocal_exits_release(struct nonlocal_exits *exits, struct process *process);

/* Returns whether the thread is at the entry of a watched function. */
bool nonlocal_exits_find_landing(const struct nonlocal_exits *exits, struct thread *thread,
                                 struct nonlocal_landing *result);
