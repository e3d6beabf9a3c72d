/* The part of a search for leaks that depends on the processor. */
#pragma once

#include "collector/live/leak_search.h"
#include "debugger/process/thread.h"

struct thread_memory {
    uint64_t live_stack;    /* the lowest address of its stack that is in use */
    uint64_t control_block; /* the C library's structure for the thread */
};

/* Adds the registers of the stopped thread that can be in use to the roots. */
struct thread_memory leak_registers_add(struct leak_search *search, struct thread *thread);

/* The start of the block that holds the table of the thread's local storage. */
uint64_t leak_registers_storage_table(struct process *process, uint64_t control_block);
