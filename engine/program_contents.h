/* Lists of what the process holds: its modules, mappings, source files, functions and variables. */
#pragma once

#include "common/os/mappings.h"
#include "engine/session.h"

/* Its texts last while the module stays loaded. */
struct module_info {
    const char *path;
    uint64_t start, end;
    bool is_deleted; /* or replaced, since it was loaded */
    bool is_readable, has_debug_information;
};

typedef ARRAY(struct module_info) module_info_array;

/* Each pattern is an extended regular expression that may match any part of a name, or NULL. */

/* Appends the program and then its libraries, in the order of symbol lookup. */
MUST_USE struct error *session_list_modules(struct session *session, const char *pattern,
                                            module_info_array *result);

/* Of a live process or a core file. Release them with process_mappings_deinit(). */
MUST_USE struct error *session_list_mappings(struct session *session,
                                             struct process_mappings *result);

/* The whole paths, sorted and distinct. Without a pattern, system libraries are left out. */
MUST_USE struct error *session_list_files(struct session *session, const char *pattern,
                                          string_array *result);

struct name_query {
    const char *pattern;
    const char *file; /* the end of a source file's path, or NULL */
    bool wants_variables;
};

struct listed_name {
    char *name, *short_name; /* with and without the parameters of a C++ function */
    const char *module;
    const char *file; /* NULL without debug information */
    int line;
    uint64_t address; /* 0 for a thread-local variable */
};

typedef ARRAY(struct listed_name) listed_name_array;

/* The functions that have code of their own, or the variables that have a symbol, sorted by file
 * and name. With neither a pattern nor a file, system libraries are left out. */
MUST_USE struct error *session_list_names(struct session *session, const struct name_query *query,
                                          listed_name_array *result);
void listed_names_deinit(listed_name_array *names);
