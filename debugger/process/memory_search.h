/* Finds bytes in the memory of a process, a core file or a program's file. */
#pragma once

#include "debugger/process/touched_memory.h"

struct memory_search {
    uint64_t first, last; /* addresses; a match lies wholly within them */
    const void *pattern;
    size_t size;
    bool (*found)(void *data, uint64_t address); /* returns whether to go on */
    void *data;
};

/* Passes over what cannot be read, and gives the number of bytes that could be. */
MUST_USE struct error *memory_search_run(struct process *process,
                                         const struct memory_search *search,
                                         const struct patience *patience, uint64_t *readable_bytes);
