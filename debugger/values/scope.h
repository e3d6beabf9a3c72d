/* A place in the program from which names are looked up. */
#ifndef DEBUGGER_VALUES_SCOPE_H
#define DEBUGGER_VALUES_SCOPE_H

#include "debugger/values/frame.h"

struct scope {
    struct process *process; /* NULL before a program is loaded: literals only */
    struct module *module;   /* NULL for the global scope */
    uint64_t address;        /* in the process */
    unsigned inline_depth;   /* how many of the innermost inlined calls there to leave out */
};

struct scope scope_global(struct process *process);
struct scope scope_at(struct process *process, uint64_t address, unsigned inline_depth);
struct scope scope_of_frame(const struct frame *frame);

#endif
