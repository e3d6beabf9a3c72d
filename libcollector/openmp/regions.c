#include "libcollector/openmp/regions.h"

#include "libcollector/stacks/stack_capture.h"

#include <string.h>

enum { REMEMBERED_DEPTHS = 4 };

/* Teams seldom change, so a thread records only what differs from its last record. */
struct openmp_thread {
    uint32_t depth;
    uint32_t team_sizes[REMEMBERED_DEPTHS];
    struct record_region_join joined;
};

HOOKS_DEFINE_STATE_OF(openmp)

void openmp_region_open(struct openmp_region *region, const struct machine_frame *frame)
{
    library_mode();
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    region->opener = thread;
    region->opener_tid = (uint32_t)thread->recorded_tid;
    region->depth = openmp_of(thread)->depth++;
    region->serial = thread->serial;
    uint32_t stack = stack_capture(thread, frame);
    STREAM_WRITE(&thread->stream, region_open, clock_now_ns(), .stack = stack,
                 .depth = region->depth);
    thread_leave(thread);
}

/* NULL unless the experiment that has the region's record is still open. */
static struct library_thread *enter_for(const struct openmp_region *region)
{
    struct library_thread *thread = region->serial ? thread_enter() : NULL;
    if (!thread || thread->serial == region->serial)
        return thread;
    thread_leave(thread);
    return NULL;
}

void openmp_region_close(const struct openmp_region *region)
{
    struct library_thread *thread = enter_for(region);
    if (!thread)
        return;
    openmp_of(thread)->depth = region->depth;
    STREAM_WRITE(&thread->stream, region_close, clock_now_ns(), .depth = region->depth);
    thread_leave(thread);
}

static void record_team(struct library_thread *thread, uint32_t depth, uint32_t size)
{
    if (depth < REMEMBERED_DEPTHS) {
        if (openmp_of(thread)->team_sizes[depth] == size)
            return;
        openmp_of(thread)->team_sizes[depth] = size;
    }
    STREAM_WRITE(&thread->stream, region_team, clock_now_ns(), .depth = depth, .size = size);
}

static void record_join(struct library_thread *thread, struct record_region_join join)
{
    if (memcmp(&openmp_of(thread)->joined, &join, sizeof join) == 0)
        return;
    openmp_of(thread)->joined = join;
    STREAM_WRITE(&thread->stream, region_join, clock_now_ns(), .opener = join.opener,
                 .depth = join.depth, .member = join.member);
}

void openmp_region_enter(const struct openmp_region *region)
{
    bool is_opener = library_thread == region->opener;
    int number = is_opener ? region->queries->team_size() : region->queries->thread_number();
    struct library_thread *thread = enter_for(region);
    if (!thread)
        return;
    if (is_opener)
        record_team(thread, region->depth, (uint32_t)number);
    else
        record_join(thread, (struct record_region_join){region->opener_tid, region->depth,
                                                        (uint64_t)number});
    thread_leave(thread);
}

static void forget_records(struct library_thread *thread)
{
    *openmp_of(thread) = (struct openmp_thread){0};
}

const struct library_hooks openmp_hooks = {
    .adopt = forget_records,
    .attach = forget_records,
    .load = openmp_wrap_runtimes,
    .create_thread = openmp_wrap_starter,
};
