/* The Python interpreter of a process, as seen from outside. Its frames are in the process's heap,
 * which no sample copies, so they can be read only while their thread is blocked. */
#pragma once

#include "collector/sources/kernel/code_space.h"
#include "common/format/stream.h"
#include "common/python/python_reader.h"
#include "common/table.h"

/* Zeroed is a process whose code has not been searched. */
struct task_python {
    bool was_sought; /* since the process last mapped code */
    uint64_t start, end;
    struct python_interpreter interpreter;
    const char *obstacle; /* as from python_identify */
    bool was_seen;        /* in a stack */
    struct table defined; /* the functions that the stream has, by their addresses */
};

void task_python_deinit(struct task_python *python);

/* `python` is zeroed. */
void task_python_inherit(struct task_python *python, const struct task_python *parent);

/* Looks for the interpreter in a native stack of the process, and records the first sighting. */
void task_python_observe(struct task_python *python, const struct code_space *code,
                         const uint64_t *addresses, size_t count, struct stream *stream,
                         uint64_t time_ns);

/* Whether the process runs an interpreter whose frames can be read. */
static inline bool task_python_runs(const struct task_python *python)
{
    return python->was_seen && !python->obstacle;
}

/* The stack of a blocked thread. */
struct blocked_stack {
    pid_t tid;
    uint64_t futex; /* the address that it waits on, or 0 */
    uint64_t *addresses;
    const uint64_t *sps;
    size_t count, capacity;
    uint64_t thread_state; /* the last that was found for this thread, or 0; it is updated */
    bool awaits_gil;       /* a result */
};

/* Adds Python's frames to the native ones. False if they changed while they were being read. */
bool task_python_add_frames(struct task_python *python, struct blocked_stack *stack,
                            struct stream *stream, uint64_t time_ns);
