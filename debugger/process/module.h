/* An ELF object in the address space of a process: the program, a library or the vDSO. */
#ifndef DEBUGGER_PROCESS_MODULE_H
#define DEBUGGER_PROCESS_MODULE_H

#include <stdbool.h>
#include <stdint.h>

struct symbols;

struct module {
    struct module *next; /* in the order of symbol lookup: the program comes first */
    struct process *process;
    char *path;          /* "[vdso]" for the vDSO */
    const char *name;    /* the last part of `path` */
    uint64_t bias;       /* address in the process minus address in the file */
    uint64_t start, end; /* in the process */
    uint64_t link_map;   /* the address of the loader's record, or 0 */
};

/* The names and debug information, opened on first use and valid as long as the debugger.
 * NULL if the file cannot be read. */
struct symbols *module_symbols(struct module *module);

#endif
