/* System calls that the debugger has a stopped thread make, through an instruction of the vDSO. */
#pragma once

#include "debugger/process/process.h"

enum { FORCED_CALL_ARGUMENTS = 6 };

struct forced_calls {
    struct thread *thread;
    uint64_t address; /* of the instruction */
    struct thread_pending pending;
    struct registers registers;
    uint64_t mask;
    int signal; /* that has come meanwhile, and cannot be blocked */
};

/* 0 if the process has no vDSO. */
uint64_t forced_calls_find_instruction(struct process *process);

/* Saves the thread's state. Returns false if the thread is ending; then nothing else follows. */
bool forced_calls_begin(struct forced_calls *calls, struct thread *thread, uint64_t address);

/* The result, or minus an errno value: ESRCH if the thread is ending. */
long forced_calls_make(struct forced_calls *calls, long number,
                       const uint64_t arguments[FORCED_CALL_ARGUMENTS]);

/* Leaves the thread as it was. */
void forced_calls_end(struct forced_calls *calls);
