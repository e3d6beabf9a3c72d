/* Lists that cost little and that may be asked for while the target runs, for a front end that
 * keeps a copy of them up to date. */
#pragma once

#include "common/table.h"
#include "engine/session.h"

struct thread_identity {
    int process; /* 0 in a core file */
    int number;
    pid_t tid;
};

typedef ARRAY(struct thread_identity) thread_identity_array;

/* Appends the threads of every process. One whose exit has been told of is left out, unless it is
 * the current thread of a stop. */
void session_list_threads(const struct session *session, thread_identity_array *result);

struct module_extent {
    const char *path; /* lasts while the module stays loaded */
    uint64_t start, end;
};

typedef ARRAY(struct module_extent) module_extent_array;

/* Appends the modules of the current process, without opening their files. */
void session_list_module_extents(const struct session *session, module_extent_array *result);

/* The search for what debug information calls the file that is at `path` on this machine, which
 * may be a link to it or lie under a path map. Set `path`, and zero the other members. */
struct source_naming {
    char *path;
    char *name; /* until the file is found, the name that it is expected to have */
    bool is_found;
    const char *namesake;  /* until then, another file with that last part, or NULL */
    struct table searched; /* the files of the modules that have been looked in */
};

/* Looks in the program and those of its own libraries that are new since the last call. */
void session_name_source(struct session *session, struct source_naming *naming);
void source_naming_deinit(struct source_naming *naming);
