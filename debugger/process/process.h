/* An address space with its threads and modules: live, a core file, or a program yet to run. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/array.h"
#include "common/buffer.h"
#include "debugger/process/module.h"
#include "debugger/process/site.h"
#include "debugger/process/thread.h"
#include "debugger/process/watch.h"
#include "debugger/process/watchdog.h"

enum process_kind {
    PROCESS_IMAGE, /* no threads; one module, unrelocated; memory is the file's */
    PROCESS_LIVE,
    PROCESS_CORE,
};

struct call;
struct tracee;

/* What processes share, and what they need from their owner, which outlives them. */
struct process_host {
    struct module_pool pool;
    file_planner_array planners;
    uint64_t last_generation;
    struct watch_options watch_options;
    struct wait_router router;
    struct watchdog watchdog;
    struct convenience *convenience; /* for the expressions that are evaluated in it, or NULL */
    struct natvis_library *natvis;   /* the user's views of types, or NULL */
    struct source_files *sources;    /* for what C++ has only in its source, or NULL */
    void *data;
    void (*module_loaded)(void *data, struct module *module);
    void (*module_unloaded)(void *data, struct module *module);
    void (*thread_gone)(void *data, struct thread *thread);
    void (*warning)(void *data, struct error *error); /* takes the error */
    struct error *(*call)(void *data, struct thread *thread, struct call *call); /* thread_call() */
};

struct process {
    enum process_kind kind;
    pid_t pid;
    int number;    /* counts from 1 among those that are debugged together; see family.h */
    bool attached; /* found running, not launched */
    struct module *modules;
    struct thread **threads; /* in the order of their numbers */
    size_t thread_count;
    /* Changes whenever a thread runs, or memory or a register is written: frames and values
     * from another generation are stale. No two processes share a generation. */
    uint64_t generation;

    /* The other members serve the control of execution. */
    struct process_host *host;
    struct tracee *tracee;        /* what the owner keeps for this process */
    struct process *next_stirred; /* see wait_stir() */
    bool is_stirred;
    struct buffer auxiliary_vector;
    struct core *core;
    int memory;           /* /proc/PID/mem */
    bool needs_poking;    /* the kernel has refused a write to `memory` that ptrace could make */
    bool leaderless;      /* the leader had exited before the attach, so it is not traced */
    bool traces_syscalls; /* threads that are resumed stop at each system call */
    bool ended;
    int wait_status; /* once it has ended */
    int last_thread_number;
    ARRAY(struct thread *) gone_threads;
    struct sites sites;
    struct watches watches;
    struct soft_watches soft;
    /* While it is set, each read of memory is appended; one that fails has the size 0. */
    memory_range_array *read_log;
    struct watchdog_region watchdog_region;
    uint64_t loader_hook;      /* the function that the loader calls around each change, or 0 */
    uint64_t write_count;      /* of the user's changes to memory and registers */
    struct cached_line *lines; /* see process_read_cached(); NULL until it is first called */
};

/* Makes an empty process, or a PROCESS_IMAGE of the program at `path`. */
struct process *process_create(struct process_host *host, enum process_kind kind, pid_t pid);
struct error *process_create_image(struct process_host *host, const char *path,
                                   struct process **result);
/* The same for a file that is open. `symbols` must outlive the process. */
struct process *process_create_image_of(struct process_host *host, const char *path,
                                        struct symbols *symbols);

/* Tells the host that the threads and modules are gone, and closes what is open. The structures
 * stay in memory until process_destroy(), for callers that still point to them. */
void process_close(struct process *process);
void process_destroy(struct process *process);

struct thread *process_add_thread(struct process *process, pid_t tid);
void process_remove_thread(struct process *process, struct thread *thread);
void process_free_gone_threads(struct process *process);

/* Whether the process can still run. Accepts NULL. */
bool process_is_live(const struct process *process);
bool process_has_running_thread(const struct process *process);

/* Gives `error` to the host as a warning. Accepts NULL. */
void process_warn(const struct process *process, struct error *error);

/* Starts a new generation. */
void process_touch(struct process *process);

/* A thread through which /proc shows the address space, also after the leader has exited. */
pid_t process_live_tid(const struct process *process);

/* Both fail unless the whole range is accessible. They act as if there were no breakpoints, and
 * threads may be running. */
struct error *process_read(struct process *process, uint64_t address, void *buffer, size_t size);
struct error *process_write(struct process *process, uint64_t address, const void *buffer,
                            size_t size);

/* As process_read(), for a caller that has no use for the error. */
bool process_try_read(struct process *process, uint64_t address, void *buffer, size_t size);

/* Reads up to the first unreadable byte and returns the count. */
size_t process_read_some(struct process *process, uint64_t address, void *buffer, size_t size);

/* As process_try_read(), for many small reads that lie close together. It reads whole lines of
 * memory and keeps them for this generation, so it is not for memory that is shared or a device's.
 */
bool process_read_cached(struct process *process, uint64_t address, void *buffer, size_t size);

/* These return NULL when there is none. */
struct module *process_module_at(const struct process *process, uint64_t address);
struct thread *process_thread_by_tid(const struct process *process, pid_t tid);
struct thread *process_thread_by_number(const struct process *process, int number);

/* An entry of the auxiliary vector, such as AT_ENTRY, or 0. */
uint64_t process_auxiliary_value(const struct process *process, uint64_t type);

/* The size of a page where the process runs or ran. */
uint64_t process_page_size(const struct process *process);

/* The address of a global function or variable in the first module that defines it, or 0. */
uint64_t process_symbol_address(struct process *process, const char *name);
