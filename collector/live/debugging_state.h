/* Reading and changing the library's `struct control_debugging` in a stopped process. */
#pragma once

#include "common/format/control_block.h"
#include "debugger/process/process.h"

struct debugging_state {
    struct control_debugging found, wanted;
    uint64_t address;
};

/* The library's module, with the address of `name` in its file; or NULL. */
struct module *debugging_state_find_export(struct process *process, const char *name,
                                           uint64_t *address);

/* False without the library, and in the child of a vfork, whose memory is its parent's. */
bool debugging_state_read(struct process *process, struct debugging_state *state);

/* Stores `wanted`, if that has been changed. */
void debugging_state_write(struct process *process, const struct debugging_state *state);
