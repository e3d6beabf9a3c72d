/* An ELF object in the address space of a process: the program, a library or the vDSO. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "common/array.h"
#include "common/python/python_reader.h"
#include "common/table.h"

struct process;
struct symbols;

struct module {
    struct module *next; /* in the order of symbol lookup: the program comes first */
    struct process *process;
    char *path;          /* "[vdso]" for the vDSO */
    const char *name;    /* the last part of `path` */
    uint64_t bias;       /* address in the process minus address in the file */
    uint64_t start, end; /* in the process */
    uint64_t link_map;   /* the address of the loader's record, or 0 */

    bool is_hidden; /* see debugger_hide_libraries() */

    /* For python_of_module(). */
    bool has_sought_python, is_python;
    struct python_interpreter python;

    /* The other members serve the control of execution. */
    struct symbols *symbols;
    bool opened;
    bool has_checked_release; /* of the C library: whether it is newer than cdbx */
    bool deleted;             /* `path` no longer leads to the file that is mapped */
    uint64_t inode;           /* of that file */
    uint64_t header_end;      /* of the first mapping */
    uint64_t dynamic;         /* the address of the dynamic section, or 0 */
    /* From the end of its code to the end of that page: executable, and never used. */
    uint64_t spare_start, spare_end;
    struct table call_sites; /* by return address, to a block of call_site.c's that it owns */
};

struct pooled_file {
    struct stat status;
    struct symbols *symbols;
};

/* The files opened so far, so that a second run reads none of them again. */
struct module_pool {
    ARRAY(struct pooled_file) files;
    ARRAY(struct symbols *) images;
};

/* Opens `path`, which is or stands for `original_path`. The pool owns the result. */
struct error *module_pool_open(struct module_pool *pool, const char *path,
                               const char *original_path, struct symbols **result);
void module_pool_deinit(struct module_pool *pool);

struct module *module_create(struct process *process, const char *path);
struct module *module_copy(struct process *process, const struct module *original);
void module_destroy(struct module *module);

/* The names and debug information, opened on first use and valid as long as the debugger.
 * NULL if `module` is NULL or its file cannot be read. */
struct symbols *module_symbols(struct module *module);

/* The same for a search by name, which gives NULL for a hidden module too. */
struct symbols *module_searchable_symbols(struct module *module);

/* Whether the module is a library that came with the system. */
bool module_is_system(const struct module *module);
/* Accepts NULL. */
bool module_is_c_library(const struct module *module);
