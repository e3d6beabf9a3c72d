/* The locked memory that the kernel's rings may take. */
#pragma once

#include "collector/sources/kernel/ring.h"
#include "common/array.h"

/* The most for all rings of this collector: its part of what the job's collectors on this machine
 * may take together, and a small part of the memory that is free. */
uint64_t locked_memory_cap_bytes(void);

typedef ARRAY(struct ring) ring_array;

/* The kernel charges a ring to its user's locked memory up to kernel.perf_event_mlock_kb for each
 * CPU, and beyond that to the collector's own `ulimit -l`. Most kernels test the target's io_uring
 * and MSG_ZEROCOPY buffers against the first account. So while the rings are mapped, placeholders
 * hold the part of it that must be left to the target: all beyond half of its `ulimit -l`. */
void locked_memory_hold_back(int cpu_count, ring_array *placeholders);

void locked_memory_release(ring_array *placeholders);
