/* What the calling convention and the C library dictate about calls. All of these functions are
 * the machine's. */
#pragma once

#include "debugger/process/thread.h"

struct call;

/* Every register of a thread. `extended` holds the floating-point and vector registers in a form
 * that the machine chooses; the owner of the context frees it, also if context_save() fails. */
struct context {
    struct registers registers;
    uint8_t *extended;
    size_t extended_size;
    unsigned extended_type;
    uint64_t shadow_stack_pointer; /* 0 if the thread has no shadow stack */
};

struct error *context_save(struct thread *thread, struct context *context);

/* Does nothing to a thread that is gone. */
void context_restore(struct thread *thread, struct context *context);

/* The highest aligned address at which `size` bytes leave the thread's red zone alone. */
uint64_t context_free_stack(struct thread *thread, size_t size);

/* Sets the thread up to make the call, with its arguments in memory below the call's data. Gives
 * the stack pointer that it will return with. */
struct error *context_begin_call(struct thread *thread, const struct call *call,
                                 uint64_t return_address, uint64_t *stack_pointer);

/* For a thread at the first instruction of a function: where it will return to, and with what
 * stack pointer. */
void context_entry_return(struct thread *thread, uint64_t *address, uint64_t *stack_pointer);

/* Whether the call that is to return to `address` with `stack_pointer` may still be in progress. */
bool context_call_is_active(struct process *process, uint64_t address, uint64_t stack_pointer);

/* Whether a return faults unless a real call has pushed its address, as with a shadow stack. */
bool context_checks_returns(const struct thread *thread);

/* Searches words of a stack for what may be the kernel's frame for a signal. Returns the index of
 * the first one's saved pc, or SIZE_MAX, and gives that pc and the saved stack pointer. */
size_t context_find_interrupted(const uint64_t *words, size_t count, uint64_t *pc,
                                uint64_t *stack_pointer);

/* For a thread in Go code: the address of the runtime's record of its goroutine. */
uint64_t context_goroutine(struct thread *thread);

/* For a thread at the first instruction of glibc's longjmp: the pc and the stack pointer that it
 * will jump to. */
void context_longjmp_target(struct thread *thread, uint64_t *address, uint64_t *stack_pointer);
