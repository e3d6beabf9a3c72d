#include "collector/sources/kernel/locked_memory.h"

#include "collector/recording/store.h"
#include "common/os/procfs.h"
#include "common/units.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_BYTES_FOR_A_JOB (512 * MEGABYTE)

enum { SHARE_OF_FREE_MEMORY = 16 };

uint64_t locked_memory_cap_bytes(void)
{
    AUTO_BUFFER struct buffer text = {0};
    uint64_t bytes = MOST_BYTES_FOR_A_JOB / (uint64_t)store_count_local_ranks(), free_kb;
    if (procfs_read_text(&text, "/proc/meminfo") &&
        procfs_find_number(text.bytes, "MemAvailable:", &free_kb))
        bytes = MIN(bytes, free_kb * KILOBYTE / SHARE_OF_FREE_MEMORY);
    return bytes;
}

/* Each ring is a power of two of pages, and one page more. */
void locked_memory_hold_back(int cpu_count, ring_array *placeholders)
{
    struct rlimit limit;
    uint64_t allowance_kb, page_bytes = (uint64_t)getpagesize();
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == 0 ||
        !procfs_read_number(&allowance_kb, "/proc/sys/kernel/perf_event_mlock_kb"))
        return;
    uint64_t allowance = allowance_kb * KILOBYTE * (uint64_t)cpu_count;
    uint64_t wanted = allowance - MIN(allowance, limit.rlim_cur / 2);
    /* An allowance that has been raised this far cannot be filled without harm of its own. */
    if (wanted > locked_memory_cap_bytes())
        return;
    while (wanted > 0) {
        uint64_t size = page_bytes;
        while (2 * size + page_bytes <= wanted)
            size *= 2;
        struct ring ring;
        if (ring_init(&ring, sched_getcpu(), size) != 0)
            return;
        ARRAY_PUSH(placeholders, ring);
        wanted -= MIN(wanted, size + page_bytes);
    }
}

void locked_memory_release(ring_array *placeholders)
{
    ARRAY_FOREACH(ring, placeholders)
        ring_deinit(ring);
    ARRAY_DEINIT(placeholders);
}
