/* An address space with its threads and modules: live, a core file, or a program yet to run. */
#ifndef DEBUGGER_PROCESS_PROCESS_H
#define DEBUGGER_PROCESS_PROCESS_H

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "debugger/process/module.h"
#include "debugger/process/thread.h"

enum process_kind {
    PROCESS_IMAGE, /* no threads; one module, unrelocated; memory is the file's */
    PROCESS_LIVE,
    PROCESS_CORE,
};

struct process {
    enum process_kind kind;
    pid_t pid;
    bool attached; /* found running, not launched */
    struct module *modules;
    struct thread **threads; /* in the order of their numbers */
    size_t thread_count;
    /* Changes whenever a thread runs, or memory or a register is written: frames and values
     * from another generation are stale. No two processes share a generation. */
    uint64_t generation;
};

/* All or nothing. Breakpoints are invisible to both, and threads may be running. */
struct error *process_read(struct process *process, uint64_t address, void *buffer, size_t size);
struct error *process_write(struct process *process, uint64_t address, const void *buffer,
                            size_t size);

/* Reads up to the first unreadable byte and returns the count. */
size_t process_read_some(struct process *process, uint64_t address, void *buffer, size_t size);

/* These return NULL when there is none. */
struct module *process_module_at(const struct process *process, uint64_t address);
struct thread *process_thread_by_tid(const struct process *process, pid_t tid);
struct thread *process_thread_by_number(const struct process *process, int number);

/* An entry of the auxiliary vector, such as AT_ENTRY, or 0. */
uint64_t process_auxiliary_value(const struct process *process, uint64_t type);

/* The address of a global function or variable in the first module that defines it, or 0. */
uint64_t process_symbol_address(struct process *process, const char *name);

#endif
