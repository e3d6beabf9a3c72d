/* What the collector must know of a program before it records one. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "common/format/system_calls.h"

struct symbols;

struct program {
    struct symbols *symbols; /* of the executable; for a script, of its interpreter */
    /* Why libcollector.so cannot enter it, as in "it is statically linked"; NULL if it can. */
    const char *obstacle;
    bool is_script;
    bool is_python;         /* the interpreter itself, and not a program that embeds it */
    bool has_own_allocator; /* it defines malloc, so no library can stand in front of that */
    /* It has code that installs a seccomp filter without the C library. Not set for a process. */
    bool installs_unseen_filter;
};

/* Why a process with these filters cannot make the calls for `uses`, a set of enum call_use, as in
 * "its seccomp filter forbids mremap". NULL if it can. The caller frees it. */
char *program_filter_obstacle(struct filter_verdict filters, unsigned uses);

/* Looks at the file that is about to be executed. */
struct error *program_inspect(const char *path, struct program *program);

/* Looks at a process that is running. */
struct error *program_inspect_process(int pid, struct program *program);

void program_deinit(struct program *program);

/* Whether the file holds Python's interpreter and does not export it. */
bool program_hides_python(struct symbols *file);

/* Whether the executable itself links to a library whose name starts with `prefix`. */
bool program_needs(const struct symbols *executable, const char *prefix);
