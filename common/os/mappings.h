/* The memory map of a live process. */
#pragma once

#include "common/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_mapping {
    uint64_t start, end;
    uint64_t offset;
    uint64_t inode;
    bool readable, writable, executable, shared;
    bool deleted; /* the file no longer has that name */
    char *path;   /* or "[heap]" and the like; empty when anonymous */
};

/* An ARRAY, in order of address. */
struct process_mappings {
    struct process_mapping *items;
    size_t count, capacity;
};

/* `tid` is any live thread: the leader's map is empty once it has exited. */
struct error *process_mappings_read(pid_t tid, struct process_mappings *result);

/* The mapping that holds `address`, or NULL. */
const struct process_mapping *process_mappings_find(const struct process_mappings *mappings,
                                                    uint64_t address);

/* Sets `path` and `deleted` from a path as the kernel shows it, which this may shorten. */
void process_mapping_take_path(struct process_mapping *mapping, char *path);

/* Appends a copy of `mapping`. */
void process_mappings_add(struct process_mappings *mappings, const struct process_mapping *mapping);
void process_mappings_deinit(struct process_mappings *mappings);
