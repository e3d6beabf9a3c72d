/*
 * The processes and threads of a target, as seen from outside. It tells the experiment of them and
 * of their code, and turns copied stacks into the experiment's stack nodes.
 */
#pragma once

#include "collector/sources/kernel/code_space.h"
#include "collector/sources/kernel/kallsyms.h"
#include "collector/sources/kernel/task_python.h"
#include "common/format/stack_table.h"
#include "common/table.h"

enum { TASK_NAME_SIZE = 16, TASKS_MOST_FRAMES = 1 << 16 };

struct task_process {
    pid_t pid;
    pid_t parent;    /* that it was forked from, or 0 */
    uint32_t number; /* in the experiment */
    size_t thread_count;
    struct code_space code;
    uint64_t code_read_ns; /* when /proc last supplied `code` */
    struct stack_table stacks;
    struct table stack_by_summary; /* see counters.c */
    struct task_python python;
    char *path, *command;
    bool has_library;         /* libcollector.so records it too */
    bool is_expected;         /* it counts in `images_without_library` */
    bool is_in_exec;          /* samples may still carry the registers of the image before */
    uint32_t replaced_number; /* of the image before an exec that is not announced yet, or 0 */
};

enum task_state_owner { TASK_STATE_CLOCK, TASK_STATE_OFFCPU, TASK_STATE_OWNERS };

struct task_thread {
    pid_t tid;
    struct task_process *process;
    char name[TASK_NAME_SIZE];
    uint64_t python_state;           /* see struct blocked_stack */
    void *states[TASK_STATE_OWNERS]; /* see tasks_state() */
};

struct tasks {
    struct stream stream;
    uint32_t founder; /* the number of the first process */
    bool awaits_exec; /* the founder has yet to become the program */
    /* The programs that a process with the library has executed, and that have not loaded it. */
    uint32_t images_without_library;
    struct table threads;   /* tid to struct task_thread * */
    struct table processes; /* pid to struct task_process * */
    code_files files;
    struct probe_places *probes; /* or NULL */
    struct kernel_symbols kernel;
    bool seeks_python;
    ARRAY(uint64_t) addresses;
    ARRAY(uint64_t) sps; /* scratch: the stack pointers of a blocked thread's frames */
};

void tasks_init(struct tasks *tasks, struct events_header *events, uint32_t founder);
void tasks_deinit(struct tasks *tasks);

/* NOLINTNEXTLINE(performance-no-int-to-ptr): tables hold numbers */
#define TASKS_POINTER(value) ((void *)(uintptr_t)(value))

#define TASKS_FOREACH_THREAD(thread, tasks)                                                        \
    TABLE_FOREACH(thread##_entry, &(tasks)->threads)                                               \
        for (struct task_thread *thread = TASKS_POINTER(thread##_entry->value); thread;            \
             thread = NULL)

struct task_thread *tasks_find_thread(const struct tasks *tasks, pid_t tid);

/*
 * Adds a thread that no record announced. Its process has `number` in the experiment; a change
 * of number is an exec, and 0 announces a new process if this one is not known.
 */
struct task_thread *tasks_adopt(struct tasks *tasks, pid_t pid, pid_t tid, uint32_t number,
                                uint64_t time_ns);
void tasks_remove_thread(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns);

/* NULL if it has no known thread. */
struct task_process *tasks_find_process(const struct tasks *tasks, pid_t pid);

/* Notes that the library was expected in the image that the process runs, and is not there. */
void tasks_expect_library(struct tasks *tasks, struct task_process *process);

/* For when no record tells of a new name. */
void tasks_update_name(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns);

/* Brings a process's code up to date from /proc. */
void tasks_read_code(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns);

/* Follows any record, and returns its thread or NULL. The caller removes a thread that exits. */
struct task_thread *tasks_follow(struct tasks *tasks, const struct ring_record *record);

/* The stream, set to write for this thread. */
struct stream *tasks_stream(struct tasks *tasks, const struct task_thread *thread);

/* `size` bytes, zero at first, that the thread keeps for `owner`. */
void *tasks_state(struct task_thread *thread, enum task_state_owner owner, size_t size);

/* Unwinds the sample into `tasks->addresses`, after its kernel frames if those are wanted. */
enum unwind_status tasks_unwind(struct tasks *tasks, struct task_thread *thread,
                                const struct ring_sample *sample, bool with_kernel);

/* Looks for Python's interpreter in `tasks->addresses`, as tasks_intern also does. Returns whether
 * the process runs one whose frames can be read. */
bool tasks_observe_python(struct tasks *tasks, struct task_thread *thread, uint64_t time_ns);

/* The node for `tasks->addresses`, which ended with `status`. */
uint32_t tasks_intern(struct tasks *tasks, struct task_thread *thread, enum unwind_status status,
                      uint64_t time_ns);
