/* Calls of functions in the target. */
#pragma once

#include "debugger/process/context.h"
#include "debugger/process/process.h"

struct call {
    uint64_t function;
    uint64_t integers[REGISTER_INTEGER_ARGUMENTS];
    uint8_t vectors[REGISTER_VECTOR_ARGUMENTS][16];
    unsigned vector_count;
    uint64_t static_chain; /* for a nested function */
    const void *stack;     /* the arguments that are passed in memory, the first one lowest */
    size_t stack_size;
    /* Strings and room for results: copied to call_data_address() before, and back after. */
    void *data;
    size_t data_size;
    bool is_uninterruptible; /* Ctrl-C and termination wait for its end; it needs a timeout */
    uint64_t timeout_ns;     /* 0: until it returns or the user interrupts it */

    /* Results: the registers as the function left them. */
    struct registers registers;
    struct float_registers float_registers;
};

/* Where `data_size` bytes of data will lie, 16-aligned, for a call made now in `thread`. */
uint64_t call_data_address(struct thread *thread, size_t data_size);

/* Calls a function in a stopped thread, at the prompt or from a callback. Internal breakpoints
 * work meanwhile, but the calling thread fires no handler. A crash, a timeout or an interrupt
 * abandons the call with an error. On every path all registers, the red zone and an interrupted
 * system call are restored, unless the process ended: check process_is_live() after an error.
 * The other threads are started if the call seems to wait for them, so some may come and go. */
struct error *thread_call(struct thread *thread, struct call *call);

/* Everything about a stopped thread that a call would disturb. */
struct suspension {
    struct context context;
    struct thread_pending pending;
    bool is_job_stopped;
};

/* Saves a stopped thread's state, and leaves the thread ready to run other code. `saved` needs
 * suspension_deinit() even after an error. */
MUST_USE struct error *thread_suspend(struct thread *thread, struct suspension *saved);

/* Stops the thread and puts the saved state back. Accepts a thread that has ended. */
void thread_reinstate(struct thread *thread, struct suspension *saved);

void suspension_deinit(struct suspension *saved);
