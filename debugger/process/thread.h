/* A thread of a live process or of a core file. */
#ifndef DEBUGGER_PROCESS_THREAD_H
#define DEBUGGER_PROCESS_THREAD_H

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"
#include "debugger/process/registers_x86_64.h"

struct process;

struct thread {
    struct process *process;
    pid_t tid;
    int number; /* N of t@N: counts from 1 and is not reused within a process */
    bool running;
};

/* The thread must be stopped. The registers are cached until it runs again. */
struct error *thread_registers(struct thread *thread, const struct registers **result);
struct error *thread_set_register(struct thread *thread, enum register_number number,
                                  uint64_t value);

/* One register, or 0 if the thread has been killed meanwhile. */
uint64_t thread_register(struct thread *thread, enum register_number number);

struct error *thread_float_registers(struct thread *thread, struct float_registers *result);
struct error *thread_set_float_registers(struct thread *thread,
                                         const struct float_registers *registers);

#endif
