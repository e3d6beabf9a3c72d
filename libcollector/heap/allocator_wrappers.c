/* Traces the allocator. A release gets its time before the real call and an allocation after it, so
 * that in time order an address is never given out twice.
 *
 * The thread stays entered across the real call, so the calls that an allocator makes to itself are
 * not recorded. Each wrapper decides in a few instructions, and ends in a tail call either way. */
#include "common/clock.h"
#include "libcollector/heap/heap_triggers.h"
#include "libcollector/stacks/stack_capture.h"

#include <sys/single_threaded.h>

#define HOT static inline __attribute__((always_inline))
#define TRACED static __attribute__((noinline))

/* Events that come within this many machine_ticks of a reading of the clock may share it. */
enum { TICKS_PER_READING = 2 * MACHINE_TICKS_PER_US };

/* The events of different threads are put in order by their times, which must then be exact. With
 * one thread the stream gives the order, so events close together can share a reading. */
HOT uint64_t event_time_ns(struct library_thread *thread)
{
    if (__libc_single_threaded) {
        uint64_t ticks = machine_ticks();
        if (ticks - heap_of(thread)->clock_ticks < TICKS_PER_READING && thread->stream.time_ns)
            return thread->stream.time_ns;
        heap_of(thread)->clock_ticks = ticks;
    }
    return clock_now_ns();
}

/* Heap sampling must add next to nothing to a call, so its path is the one with no jump. */
HOT bool skips_allocation(size_t size)
{
    uint32_t mode = library_peek_mode();
    if (LIKELY(mode & HEAP_SAMPLED)) {
        struct library_thread *thread = library_thread;
        return LIKELY(thread) && LIKELY(!triggers_want_size(size)) &&
               LIKELY(heap_sampler_skips(&heap_of(thread)->sampler, size));
    }
    return mode & HEAP_OFF;
}

HOT bool skips_release(void *block)
{
    uint32_t mode = library_peek_mode();
    if (LIKELY(mode & HEAP_SAMPLED))
        return LIKELY(!address_set_has(&heap.recorded, (uintptr_t)block));
    return mode & HEAP_OFF;
}

HOT struct library_thread *enter(void)
{
    return library_mode() & HEAP_OFF ? NULL : thread_enter();
}

/* What a recorded block adds to live memory: a block that heap sampling chose stands for others. */
HOT int64_t weigh(struct library_thread *thread, size_t size)
{
    uint64_t interval = heap_of(thread)->sampler.interval;
    return (int64_t)MAX(size, interval);
}

HOT void count_allocation(struct library_thread *thread, void *block, size_t size)
{
    block_sizes_put(&heap.sizes, (uintptr_t)block, size);
    triggers_change_live_bytes(thread, weigh(thread, size));
}

/* Returns the size that was counted for the block, or BLOCK_SIZES_UNKNOWN. */
HOT int64_t count_release(struct library_thread *thread, void *block)
{
    if (!triggers_count_live_bytes())
        return BLOCK_SIZES_UNKNOWN;
    int64_t size = block_sizes_take(&heap.sizes, (uintptr_t)block);
    if (LIKELY(size != BLOCK_SIZES_UNKNOWN))
        triggers_change_live_bytes(thread, -weigh(thread, (size_t)size));
    else if (TRIGGERS_PEEK(heap_floor_bytes) && library.real.malloc_usable_size)
        library_debugging.triggers.unsized_bytes +=
            weigh(thread, library.real.malloc_usable_size(block));
    return size;
}

/* Returns whether the allocation is to be recorded. */
static bool choose_allocation(struct library_thread *thread, void *block, size_t size)
{
    return heap_sampler_chooses(&heap_of(thread)->sampler, size) && library_is_recording() &&
           heap_note_recorded(block);
}

/* Returns whether the release is to be recorded. */
HOT bool choose_release(struct library_thread *thread, void *block)
{
    return LIKELY(!heap_of(thread)->sampler.interval) ||
           address_set_remove(&heap.recorded, (uintptr_t)block);
}

/* Records `block`, unless it is NULL, and leaves the thread, unless that is NULL. */
HOT void *finish_allocation(struct library_thread *thread, const struct machine_frame *frame,
                            void *block, size_t size)
{
    if (UNLIKELY(!thread))
        return block;
    heap_of(thread)->last_block = block;
    if (LIKELY(block) &&
        (UNLIKELY(heap_of(thread)->sampler.interval) ? choose_allocation(thread, block, size)
                                                     : library_is_recording())) {
        uint32_t stack = stack_capture(thread, frame);
        stream_write_allocation(&thread->stream, event_time_ns(thread), stack, (uintptr_t)block,
                                size);
        if (triggers_count_live_bytes())
            count_allocation(thread, block, size);
    }
    thread_leave(thread);
    if (LIKELY(block))
        triggers_check(thread, block, size);
    return block;
}

/* For the entry points that are called less often. */
static void *finish_other_allocation(struct library_thread *thread,
                                     const struct machine_frame *frame, void *block, size_t size)
{
    return finish_allocation(thread, frame, block, size);
}

HOT uint32_t release_stack(struct library_thread *thread, const struct machine_frame *frame)
{
    bool is_wanted =
        (library.control.settings.features & CONTROL_RELEASE_STACKS) && library_is_recording();
    return is_wanted ? stack_capture(thread, frame) : NODE_ROOT;
}

HOT struct library_thread *begin_release(const struct machine_frame *frame, void *block)
{
    struct library_thread *thread = enter();
    if (LIKELY(thread && block) && choose_release(thread, block)) {
        count_release(thread, block);
        uint32_t stack = release_stack(thread, frame);
        stream_write_release(&thread->stream, event_time_ns(thread), stack, (uintptr_t)block);
    }
    return thread;
}

static struct library_thread *begin_other_release(const struct machine_frame *frame, void *block)
{
    return begin_release(frame, block);
}

HOT void finish_release(struct library_thread *thread)
{
    if (LIKELY(thread))
        thread_leave(thread);
}

#define DEFINE_ALLOCATOR(name, finish, parameters, arguments, size)                                \
    TRACED void *traced_##name parameters                                                          \
    {                                                                                              \
        struct library_thread *thread = enter();                                                   \
        void *block = finish(thread, MACHINE_FRAME(), library.real.name arguments, size);          \
        MACHINE_KEEP_FRAME();                                                                      \
        return block;                                                                              \
    }                                                                                              \
    void *wrap_##name parameters                                                                   \
    {                                                                                              \
        if (LIKELY(skips_allocation(size)))                                                        \
            return library.real.name arguments;                                                    \
        return traced_##name arguments;                                                            \
    }

/* clang-format off */
DEFINE_ALLOCATOR(malloc, finish_allocation, (size_t size), (size), size)
DEFINE_ALLOCATOR(calloc, finish_other_allocation, (size_t count, size_t size), (count, size),
                 count * size)
DEFINE_ALLOCATOR(memalign, finish_other_allocation, (size_t alignment, size_t size),
                 (alignment, size), size)
DEFINE_ALLOCATOR(aligned_alloc, finish_other_allocation, (size_t alignment, size_t size),
                 (alignment, size), size)
DEFINE_ALLOCATOR(valloc, finish_other_allocation, (size_t size), (size), size)
DEFINE_ALLOCATOR(pvalloc, finish_other_allocation, (size_t size), (size), size)
/* clang-format on */

int wrap_posix_memalign(void **result, size_t alignment, size_t size)
{
    struct library_thread *thread = skips_allocation(size) ? NULL : enter();
    int error = library.real.posix_memalign(result, alignment, size);
    finish_other_allocation(thread, MACHINE_FRAME(), error ? NULL : *result, size);
    return error;
}

TRACED void traced_free(void *block)
{
    struct library_thread *thread = begin_release(MACHINE_FRAME(), block);
    library.real.free(block);
    finish_release(thread);
}

void wrap_free(void *block)
{
    if (LIKELY(skips_release(block)))
        library.real.free(block);
    else
        traced_free(block);
}

static void *call_realloc(void *block, size_t size, UNUSED int flags)
{
    return library.real.realloc(block, size);
}

static void undo_release(struct library_thread *thread, void *block, int64_t counted_size)
{
    if (heap_of(thread)->sampler.interval)
        heap_note_recorded(block);
    if (counted_size != BLOCK_SIZES_UNKNOWN)
        count_allocation(thread, block, (size_t)counted_size);
}

/* Whether the old block was released is known only after the real call, when another thread may
 * already have its address. So the release is prepared before the call, and undone on failure. */
TRACED void *traced_resize(void *block, size_t size, int flags, wrapped_resize *resize)
{
    const struct machine_frame *frame = MACHINE_FRAME();
    struct library_thread *thread = enter();
    if (!thread)
        return resize(block, size, flags);
    bool is_recorded = block && choose_release(thread, block);
    int64_t counted_size = is_recorded ? count_release(thread, block) : BLOCK_SIZES_UNKNOWN;
    uint32_t stack = is_recorded ? release_stack(thread, frame) : NODE_ROOT;
    uint64_t release_ns = is_recorded ? event_time_ns(thread) : 0;
    void *resized = resize(block, size, flags);
    if (is_recorded && (resized || size == 0))
        stream_write_release(&thread->stream, release_ns, stack, (uintptr_t)block);
    else if (is_recorded)
        undo_release(thread, block, counted_size);
    finish_other_allocation(thread, frame, resized, size);
    return resized;
}

void *wrap_realloc(void *block, size_t size)
{
    if (skips_release(block) && skips_allocation(size))
        return library.real.realloc(block, size);
    return traced_resize(block, size, 0, call_realloc);
}

/* glibc's reallocarray calls realloc. If the executable defines that, the call must still go there.
 */
void *wrap_reallocarray(void *block, size_t count, size_t size)
{
    library_mode();
    if (library.binding.executable_has_malloc || (size && count > SIZE_MAX / size))
        return library.real.reallocarray(block, count, size);
    return wrap_realloc(block, count * size);
}

void *wrap_rallocx(void *block, size_t size, int flags)
{
    if (skips_release(block) && skips_allocation(size))
        return library.real.rallocx(block, size, flags);
    return traced_resize(block, size, flags, library.real.rallocx);
}

/* The operator may throw, so the thread does not stay entered across it. If the operator gets its
 * block from malloc, that wrapper has recorded it already. */
TRACED void *traced_new(size_t size, size_t second, size_t third, wrapped_new *real)
{
    if (library_thread)
        heap_of(library_thread)->last_block = NULL;
    void *block = real(size, second, third);
    if (!library_thread || heap_of(library_thread)->last_block != block)
        finish_other_allocation(enter(), MACHINE_FRAME(), block, size);
    return block;
}

TRACED void traced_delete(void *block, size_t second, size_t third, wrapped_delete *real)
{
    struct library_thread *thread = begin_other_release(MACHINE_FRAME(), block);
    real(block, second, third);
    finish_release(thread);
}

#define DEFINE_NEW(name)                                                                           \
    void *wrap_##name(size_t size, size_t second, size_t third)                                    \
    {                                                                                              \
        return skips_allocation(size) ? library.real.name(size, second, third)                     \
                                      : traced_new(size, second, third, library.real.name);        \
    }

#define DEFINE_DELETE(name)                                                                        \
    void wrap_##name(void *block, size_t second, size_t third)                                     \
    {                                                                                              \
        if (skips_release(block))                                                                  \
            library.real.name(block, second, third);                                               \
        else                                                                                       \
            traced_delete(block, second, third, library.real.name);                                \
    }

WRAPPED_NEW(DEFINE_NEW)
WRAPPED_DELETE(DEFINE_DELETE)
WRAPPED_HEAP(WRAPPED_EXPORT)
