/* In a recorded stack, a Python frame is an address at which no code can lie. The address holds a
 * hash of the function and the line, so every writer arrives at the same one by itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PYTHON_LINE_BITS = 18 };

#define PYTHON_ADDRESS_TAG (UINT64_C(1) << 62)
#define PYTHON_LINE_MASK ((UINT64_C(1) << PYTHON_LINE_BITS) - 1)

/* The name of a made-up function with no file, which a thread is in while it waits for the GIL. */
#define PYTHON_GIL_FUNCTION "<Waiting-for-GIL>"

static inline bool python_address_is_one(uint64_t address)
{
    return address >> 62 == 1;
}

static inline uint64_t python_address_mix(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ hash >> 29 ^ (uint8_t)*text) * UINT64_C(0x9e3779b97f4a7c15);
    while (*text++);
    return hash;
}

/* The address of a function's first line: the `start` of its record. */
static inline uint64_t python_address_of(const char *name, const char *file, uint32_t first_line)
{
    uint64_t hash = python_address_mix(python_address_mix(first_line, name), file);
    return (hash >> 2 & ~PYTHON_LINE_MASK) | PYTHON_ADDRESS_TAG;
}

/* A line that is unknown, or too far from the first, gets the function's last address. */
static inline uint64_t python_address_of_line(uint64_t start, uint32_t first_line, uint32_t line)
{
    uint32_t distance = line - first_line;
    return start + (line && distance < PYTHON_LINE_MASK ? distance : PYTHON_LINE_MASK);
}
