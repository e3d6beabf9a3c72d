/* A place in the program from which names are looked up. */
#pragma once

#include "debugger/values/frame.h"

struct binding;

/* Names that hide the program's own, as a class's members do in a user's view of it. */
struct scope_names {
    bool (*find)(const struct scope_names *names, const char *name, struct binding *result);
};

struct scope {
    struct process *process; /* NULL before a program is loaded: literals only */
    struct module *module;   /* NULL for the global scope */
    uint64_t address;        /* in the process */
    unsigned inline_depth;   /* how many of the innermost inlined calls there to leave out */
    struct convenience *convenience; /* needed only while `process` is NULL */
    const struct scope_names *names; /* or NULL */
    bool is_file;              /* only the file that holds the address counts, not the function */
    struct python_call python; /* if it has a function, the scope has no module or address */
};

struct scope scope_global(struct process *process);
struct scope scope_at(struct process *process, uint64_t address, unsigned inline_depth);
struct scope scope_of_frame(const struct frame *frame);

/* The function and line of the scope. False for the global scope and in unknown code. */
bool scope_function(const struct scope *scope, struct symbols_frame *result);

/* The start of the function `name`, in the source file `file` unless that is NULL. */
bool scope_find_function(struct process *process, const char *file, const char *name,
                         struct scope *result);

/* The scope of the source file whose path ends in `file`. Returns its whole path, or NULL. */
const char *scope_find_file(struct process *process, const char *file, struct scope *result);
