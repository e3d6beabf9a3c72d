/* Traces the program's own anonymous mappings. Those of its allocator are left out, since the
 * blocks in them are traced. The start of each goes into heap.recorded, to tell it later from a
 * mapping of a file. */
#include "common/clock.h"
#include "libcollector/heap/heap_triggers.h"
#include "libcollector/stacks/code_copies.h"
#include "libcollector/stacks/stack_capture.h"

#include <errno.h>
#include <stdarg.h>

static struct library_thread *enter(const struct machine_frame *frame)
{
    if (library_mode() & HEAP_OFF)
        return NULL;
    bool is_allocator = binding_range_holds(&library.binding.allocator, frame->return_address);
    return is_allocator ? NULL : thread_enter();
}

/* An unmapping gets its time before the real call and is recorded after it, if that succeeds. */
struct unmapping {
    void *address;
    size_t size;
    uint64_t time_ns;
    bool was_recorded;
};

static struct unmapping begin_unmapping(void *address, size_t size)
{
    return (struct unmapping){address, size, clock_now_ns(),
                              address_set_remove(&heap.recorded, (uintptr_t)address)};
}

static void end_unmapping(struct library_thread *thread, const struct unmapping *unmapping,
                          bool succeeded)
{
    if (!succeeded) {
        if (unmapping->was_recorded)
            heap_note_recorded(unmapping->address);
        return;
    }
    STREAM_WRITE(&thread->stream, unmap, unmapping->time_ns,
                 .address = (uintptr_t)unmapping->address,
                 .size = roundup(unmapping->size, machine_page_size()));
    if (!triggers_count_live_bytes())
        return;
    if (unmapping->was_recorded)
        triggers_change_live_bytes(thread, -(int64_t)unmapping->size);
    else
        library_debugging.triggers.unsized_bytes += (int64_t)unmapping->size;
}

/* Records the mapping, if it is a new anonymous one, and leaves the thread. */
static void finish(struct library_thread *thread, const struct machine_frame *frame, void *address,
                   size_t size, bool is_anonymous)
{
    bool is_recorded = address != MAP_FAILED && is_anonymous && library_is_recording();
    if (is_recorded) {
        uint32_t stack = stack_capture(thread, frame);
        STREAM_WRITE(&thread->stream, map, clock_now_ns(), .stack = stack,
                     .address = (uintptr_t)address, .size = size);
        heap_note_recorded(address);
        if (triggers_count_live_bytes())
            triggers_change_live_bytes(thread, (int64_t)size);
    }
    thread_leave(thread);
    if (is_recorded)
        triggers_check(thread, address, size);
}

static void *map_traced(struct library_thread *thread, const struct machine_frame *frame,
                        void *wanted, size_t size, int protection, int flags, int descriptor,
                        off_t offset)
{
    bool replaces = (flags & MAP_FIXED) && !(flags & MAP_FIXED_NOREPLACE);
    struct unmapping replaced = replaces ? begin_unmapping(wanted, size) : (struct unmapping){0};
    void *address = library.real.mmap(wanted, size, protection, flags, descriptor, offset);
    end_unmapping(thread, &replaced, replaces && address != MAP_FAILED);
    finish(thread, frame, address, size, flags & MAP_ANONYMOUS);
    return address;
}

void *wrap_mmap(void *wanted, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    struct library_thread *thread = enter(MACHINE_FRAME());
    bool may_copy_code = (protection & PROT_EXEC) && !(flags & (MAP_ANONYMOUS | MAP_SHARED));
    if (!thread && !may_copy_code)
        return library.real.mmap(wanted, size, protection, flags, descriptor, offset);
    void *address = thread ? map_traced(thread, MACHINE_FRAME(), wanted, size, protection, flags,
                                        descriptor, offset)
                           : library.real.mmap(wanted, size, protection, flags, descriptor, offset);
    if (may_copy_code && address != MAP_FAILED) {
        int saved_errno = errno;
        code_copies_announce();
        errno = saved_errno;
    }
    return address;
}

void *wrap_mmap64(void *wanted, size_t size, int protection, int flags, int descriptor,
                  off64_t offset) __attribute__((alias("wrap_mmap")));

int wrap_munmap(void *address, size_t size)
{
    struct library_thread *thread = enter(MACHINE_FRAME());
    if (!thread)
        return library.real.munmap(address, size);
    struct unmapping unmapping = begin_unmapping(address, size);
    int result = library.real.munmap(address, size);
    end_unmapping(thread, &unmapping, result == 0);
    thread_leave(thread);
    return result;
}

void *wrap_mremap(void *old_address, size_t old_size, size_t size, int flags, ...)
{
    va_list more;
    va_start(more, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(more, void *) : NULL;
    va_end(more);
    struct library_thread *thread = enter(MACHINE_FRAME());
    if (!thread)
        return library.real.mremap(old_address, old_size, size, flags, wanted);
    bool replaces = flags & MREMAP_FIXED, keeps_old = old_size == 0 || (flags & MREMAP_DONTUNMAP);
    struct unmapping old = begin_unmapping(old_address, old_size);
    struct unmapping replaced = replaces ? begin_unmapping(wanted, size) : (struct unmapping){0};
    void *address = library.real.mremap(old_address, old_size, size, flags, wanted);
    end_unmapping(thread, &old, !keeps_old && address != MAP_FAILED);
    end_unmapping(thread, &replaced, replaces && address != MAP_FAILED);
    finish(thread, MACHINE_FRAME(), address, size, old.was_recorded);
    return address;
}

WRAPPED_MAPPINGS(WRAPPED_EXPORT)
