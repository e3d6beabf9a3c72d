#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { ARCH_DESCRIPTOR_WORDS = 3 };

/* Whether `words`, the first ARCH_DESCRIPTOR_WORDS at `address`, begin glibc's descriptor of a
 * thread. The ABI has the first point to itself, and glibc does so again in the third. */
static inline bool arch_is_thread_descriptor(uint64_t address, const uint64_t *words)
{
    return words[0] == address && words[2] == address;
}
