/* Traces the allocator. A release is stamped before the real call and an allocation after it, so
 * that in time order an address is never given out twice.
 *
 * The thread stays entered across the real call, which hides the calls that an allocator makes to
 * itself. Each wrapper decides in a few instructions, and ends in a tail call either way. */
#include "common/clock.h"
#include "libcollector/stack.h"
#include "libcollector/triggers.h"

#include <sys/single_threaded.h>

#define HOT static inline __attribute__((always_inline))
#define TRACED static __attribute__((noinline))

/* About two microseconds. */
enum { TICKS_PER_READING = 6000 };

/* Only times order the events of different threads. A lone thread's stream orders its own, so
 * events that come close together can share a reading of the clock. */
HOT uint64_t stamp(struct thread *thread)
{
    if (__libc_single_threaded) {
        uint64_t ticks = machine_ticks();
        if (ticks - thread->clock_ticks < TICKS_PER_READING && thread->events.stream.time_ns)
            return thread->events.stream.time_ns;
        thread->clock_ticks = ticks;
    }
    return clock_now_ns();
}

/* Sampling has the smallest budget, so its path is laid out straight. */
HOT bool skips_allocation(size_t size)
{
    uint32_t mode = library_peek_mode();
    if (LIKELY(mode & LIBRARY_SAMPLED_HEAP)) {
        struct thread *thread = library_thread;
        return LIKELY(thread) && LIKELY(!triggers_want_size(size)) &&
               LIKELY(sampler_skips(&thread->sampler, size));
    }
    return mode & LIBRARY_NO_HEAP;
}

HOT bool skips_release(void *block)
{
    uint32_t mode = library_peek_mode();
    if (LIKELY(mode & LIBRARY_SAMPLED_HEAP))
        return LIKELY(!marks_has(&library.marks, (uintptr_t)block));
    return mode & LIBRARY_NO_HEAP;
}

HOT struct thread *enter(void)
{
    return library_mode() & LIBRARY_NO_HEAP ? NULL : thread_enter();
}

/* What a recorded block adds to live memory: a sampled one stands for others. */
HOT int64_t weigh(const struct thread *thread, size_t size)
{
    return (int64_t)MAX(size, thread->sampler.interval);
}

HOT void count_allocation(struct thread *thread, void *block, size_t size)
{
    sizes_put(&library.sizes, (uintptr_t)block, size);
    triggers_change_live_bytes(thread, weigh(thread, size));
}

/* Returns the size that was counted for the block, or SIZES_UNKNOWN. */
HOT int64_t count_release(struct thread *thread, void *block)
{
    if (!triggers_count_live_bytes())
        return SIZES_UNKNOWN;
    int64_t size = sizes_take(&library.sizes, (uintptr_t)block);
    if (LIKELY(size != SIZES_UNKNOWN))
        triggers_change_live_bytes(thread, -weigh(thread, (size_t)size));
    else if (TRIGGERS_PEEK(heap_floor_bytes) && library.real.malloc_usable_size)
        library.control.triggers.unsized_bytes +=
            weigh(thread, library.real.malloc_usable_size(block));
    return size;
}

/* Returns whether the allocation is to be recorded. */
static bool sample_allocation(struct thread *thread, void *block, size_t size)
{
    if (!sampler_chooses(&thread->sampler, size) || !library_is_recording())
        return false;
    if (marks_add(&library.marks, (uintptr_t)block))
        return true;
    library.control.losses.events++;
    return false;
}

/* Returns whether the release is to be recorded. */
HOT bool sample_release(const struct thread *thread, void *block)
{
    return LIKELY(!thread->sampler.interval) || marks_remove(&library.marks, (uintptr_t)block);
}

/* Records `block`, unless it is NULL, and leaves the thread, unless that is NULL. */
HOT void *finish_allocation(struct thread *thread, const struct machine_frame *frame, void *block,
                            size_t size)
{
    if (UNLIKELY(!thread))
        return block;
    thread->last_block = block;
    if (LIKELY(block) &&
        (UNLIKELY(thread->sampler.interval) ? sample_allocation(thread, block, size)
                                            : library_is_recording())) {
        uint32_t stack = stack_capture(thread, frame);
        stream_write_allocation(&thread->events.stream, stamp(thread), stack, (uintptr_t)block,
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
static void *finish_other_allocation(struct thread *thread, const struct machine_frame *frame,
                                     void *block, size_t size)
{
    return finish_allocation(thread, frame, block, size);
}

HOT uint32_t release_stack(struct thread *thread, const struct machine_frame *frame)
{
    bool is_wanted =
        (library.control.settings.features & CONTROL_RELEASE_STACKS) && library_is_recording();
    return is_wanted ? stack_capture(thread, frame) : NODE_ROOT;
}

HOT struct thread *begin_release(const struct machine_frame *frame, void *block)
{
    struct thread *thread = enter();
    if (LIKELY(thread && block) && sample_release(thread, block)) {
        count_release(thread, block);
        uint32_t stack = release_stack(thread, frame);
        stream_write_release(&thread->events.stream, stamp(thread), stack, (uintptr_t)block);
    }
    return thread;
}

static struct thread *begin_other_release(const struct machine_frame *frame, void *block)
{
    return begin_release(frame, block);
}

HOT void finish_release(struct thread *thread)
{
    if (LIKELY(thread))
        thread_leave(thread);
}

#define DEFINE_ALLOCATOR(name, finish, parameters, arguments, size)                                \
    TRACED void *traced_##name parameters                                                          \
    {                                                                                              \
        struct thread *thread = enter();                                                           \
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
    struct thread *thread = skips_allocation(size) ? NULL : enter();
    int error = library.real.posix_memalign(result, alignment, size);
    finish_other_allocation(thread, MACHINE_FRAME(), error ? NULL : *result, size);
    return error;
}

TRACED void traced_free(void *block)
{
    struct thread *thread = begin_release(MACHINE_FRAME(), block);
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

typedef void *resizer(void *block, size_t size, int flags);

static void *call_realloc(void *block, size_t size, UNUSED int flags)
{
    return library.real.realloc(block, size);
}

static void undo_release(struct thread *thread, void *block, int64_t counted_size)
{
    if (thread->sampler.interval)
        marks_add(&library.marks, (uintptr_t)block);
    if (counted_size != SIZES_UNKNOWN)
        count_allocation(thread, block, (size_t)counted_size);
}

/* Whether the old block is gone is known only afterwards, when another thread may have it. */
TRACED void *traced_resize(void *block, size_t size, int flags, resizer *resize)
{
    const struct machine_frame *frame = MACHINE_FRAME();
    struct thread *thread = enter();
    if (!thread)
        return resize(block, size, flags);
    bool is_recorded = block && sample_release(thread, block);
    int64_t counted_size = is_recorded ? count_release(thread, block) : SIZES_UNKNOWN;
    uint32_t stack = is_recorded ? release_stack(thread, frame) : NODE_ROOT;
    uint64_t release_ns = is_recorded ? stamp(thread) : 0;
    void *resized = resize(block, size, flags);
    if (is_recorded && (resized || size == 0))
        stream_write_release(&thread->events.stream, release_ns, stack, (uintptr_t)block);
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

/* glibc's own would call realloc, which might be the executable's. */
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

/* The operator may throw, so the thread does not stay entered. If it calls malloc, that counts. */
TRACED void *traced_new(size_t size, size_t second, size_t third,
                        void *(*real)(size_t, size_t, size_t))
{
    if (library_thread)
        library_thread->last_block = NULL;
    void *block = real(size, second, third);
    if (!library_thread || library_thread->last_block != block)
        finish_other_allocation(enter(), MACHINE_FRAME(), block, size);
    return block;
}

TRACED void traced_delete(void *block, size_t second, size_t third,
                          void (*real)(void *, size_t, size_t))
{
    struct thread *thread = begin_other_release(MACHINE_FRAME(), block);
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
