/* The functions through which a thread leaves frames without returning from them. At their entry
 * the debugger can learn where it is about to arrive. */
#ifndef DEBUGGER_EVENTS_ESCAPE_H
#define DEBUGGER_EVENTS_ESCAPE_H

#include "debugger/process/process.h"

struct escape {
    uint64_t address;
    bool is_longjmp; /* or else a C++ exception */
};

/* Zeroed, it watches nothing. */
struct escapes {
    bool are_watched;
    ARRAY(struct escape) functions;
};

struct landing {
    uint64_t address;
    uint64_t stack_pointer; /* 0 if unknown */
};

/* Sets a site on each, unless that has been done. */
void escapes_watch(struct escapes *escapes, struct process *process, bool with_exceptions);
void escapes_release(struct escapes *escapes, struct process *process);

/* Returns whether the thread is at the entry of one. */
bool escapes_find_landing(const struct escapes *escapes, struct thread *thread,
                          struct landing *result);

#endif
