#include "libcollector/calls/calls.h"

#include <sys/mman.h>

/* A thread may be held inside a label, by a debugger or by a signal handler. */
static const uint64_t longest_wait_ns = 2 * NS_PER_S;

struct library_labels library_labels;

/* States are never unmapped and join the list at its head, so it can be walked with no lock. After
 * a fork it also has those of the parent's other threads. */
#define OTHERS_FOREACH(each)                                                                       \
    for (struct library_thread *each = library.threads; each; each = each->next)                   \
        if (each != library_thread && each->serial == library.process.serial)

static bool is_leaving(const struct label_pages *pages, uintptr_t page)
{
    uintptr_t size = pages->leaving_size;
    return page - pages->leaving_start < size &&
           pages->leaving_generation == library_probes.generation;
}

static bool is_leaving_anywhere(uintptr_t page)
{
    if (!library_labels.leaving)
        return false;
    OTHERS_FOREACH(each)
    if (is_leaving(&calls_of(each)->pages, page))
        return true;
    return false;
}

/* The page is noted first: a thread that begins to take it away either sees that or is seen. */
bool label_pages_try(struct label_pages *pages, uintptr_t page)
{
    _Atomic uintptr_t *slot = label_page_slot(pages, page);
    *slot = ~page;
    bool is_readable = !is_leaving_anywhere(page) && signals_can_read_page(page);
    if (!is_readable || !pages->sees_unmapping)
        atomic_store_explicit(slot, 0, memory_order_relaxed);
    return is_readable;
}

/* The call fails, and shows whether the C library has its probes. */
static void try_unmapping(void *context)
{
    struct label_pages *pages = context;
    uint64_t before = library_labels.unmappings;
    munmap(NULL, 0);
    pages->sees_unmapping = library_labels.unmappings != before;
}

void label_pages_forget(struct label_pages *pages)
{
    if (pages->generation != library_probes.generation)
        probe_run_slowly(try_unmapping, pages);
    pages->generation = library_probes.generation;
    pages->unmappings = label_count_unmappings();
    for (size_t i = 0; i < LABEL_CACHED_PAGES; i++)
        atomic_store_explicit(&pages->readable[i], 0, memory_order_relaxed);
}

/* What the function that makes the system call `number` may make unreadable. */
static struct binding_range range_at_risk(const struct probe_frame *frame, uint64_t number)
{
    uintptr_t start = machine_probe_argument(frame, 0);
    struct binding_range range = {start, start + machine_probe_argument(frame, 1)}, none = {0};
    bool stays_readable = machine_probe_argument(frame, 2) & (PROT_READ | PROT_WRITE);
    switch (number) {
    case SYS_brk:
        range.start = roundup(start, ARCH_SMALLEST_PAGE);
        range.end = start ? (uintptr_t)MAX(sandbox_call(SYS_brk, 0, 0, 0, 0), 0) : 0;
        return range;
    case SYS_mmap:
        return stays_readable || !(machine_probe_argument(frame, 3) & MAP_FIXED) ? none : range;
    case SYS_mprotect:
        return stays_readable ? none : range;
    default:
        return range;
    }
}

static bool may_be_reading(const struct label_pages *reader, const struct label_pages *taker)
{
    for (size_t i = 0; i < LABEL_CACHED_PAGES && reader->is_reading; i++)
        if (is_leaving(taker, ~reader->readable[i]))
            return true;
    return false;
}

static void await_reader(struct label_pages *reader, const struct label_pages *taker)
{
    uint64_t deadline_ns = 0;
    while (may_be_reading(reader, taker)) {
        struct timespec now = {0};
        sandbox_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0, 0);
        uint64_t now_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
        deadline_ns = deadline_ns ?: now_ns + longest_wait_ns;
        if (!now_ns || now_ns > deadline_ns)
            reader->is_reading = false;
        sandbox_call(SYS_sched_yield, 0, 0, 0, 0);
    }
}

static void announce(struct label_pages *pages, struct binding_range range)
{
    if (range.end <= range.start)
        return;
    library_labels.leaving++;
    pages->leaving_generation = library_probes.generation;
    pages->leaving_start = range.start;
    pages->leaving_size = range.end - range.start;
    library_labels.unmappings++;
    OTHERS_FOREACH(each)
    await_reader(&calls_of(each)->pages, pages);
}

/* The probe's data is the number of the system call at the function's entry, and 0 at its exits. */
void labels_on_unmap(struct probe_frame *frame)
{
    uint64_t number = *(const uint64_t *)probe_frame_data(frame);
    if (!number)
        library_labels.unmappings++;
    if (library_depth || __libc_single_threaded)
        return;
    struct library_thread *thread = library_thread;
    if (number && !calls_is_attached(thread) && calls_needs_attaching(thread) &&
        !(thread && (thread->busy || thread->in_handler)))
        probe_run_slowly(calls_attach, NULL);
    if (!library_thread)
        return;
    struct label_pages *pages = &calls_of(library_thread)->pages;
    if (pages->leaving_size) {
        pages->leaving_size = 0;
        library_labels.leaving--;
    }
    if (number)
        announce(pages, range_at_risk(frame, number));
}
