/* Which memory a label may read. A label may follow any pointer, and no handler would catch a
 * fault. So the kernel is asked about each page first, and its answer is kept until the program
 * next unmaps or protects memory. A thread that is about to do so waits for the labels that may be
 * reading that memory, and later labels take it to be gone. */
#pragma once

#include "libcollector/probes/probe_images.h"
#include "libcollector/stacks/loaded_objects.h"

#include <sys/single_threaded.h>

enum { LABEL_CACHED_PAGES = 64 };

/* One for each thread. Other threads read the atomic members. */
struct label_pages {
    uint64_t unmappings; /* and the epoch of objects, when the pages were tried */
    uint32_t generation; /* of the probes then */
    bool sees_unmapping;
    _Atomic bool is_reading;
    _Atomic uintptr_t readable[LABEL_CACHED_PAGES]; /* inverted, so that 0 is none */

    /* What the thread is taking away, unless the size is 0 or the probes have changed since. */
    _Atomic uintptr_t leaving_start, leaving_size;
    _Atomic uint32_t leaving_generation;
};

struct library_labels {
    _Atomic uint64_t unmappings; /* rises with each call that can make memory unreadable */
    _Atomic uint32_t leaving;    /* at least the number of threads that have a `leaving_size` */
};

extern LIBRARY_GLOBAL struct library_labels library_labels;

void label_pages_forget(struct label_pages *pages);
bool label_pages_try(struct label_pages *pages, uintptr_t page);

static inline uint64_t label_count_unmappings(void)
{
    return library_labels.unmappings +
           (atomic_load_explicit(&objects.epoch, memory_order_relaxed) << 16);
}

/* What label_can_read() allows stays readable until label_pages_release(). */
static inline void label_pages_hold(struct label_pages *pages)
{
    if (!__libc_single_threaded)
        pages->is_reading = true;
    if (UNLIKELY(pages->unmappings != label_count_unmappings() ||
                 pages->generation != library_probes.generation))
        label_pages_forget(pages);
}

static inline void label_pages_release(struct label_pages *pages)
{
    atomic_store_explicit(&pages->is_reading, false, memory_order_release);
}

static inline _Atomic uintptr_t *label_page_slot(struct label_pages *pages, uintptr_t page)
{
    return &pages->readable[page / ARCH_SMALLEST_PAGE % LABEL_CACHED_PAGES];
}

static inline bool label_can_read(struct label_pages *pages, uint64_t address)
{
    uintptr_t page = address & -(uintptr_t)ARCH_SMALLEST_PAGE;
    return LIKELY(atomic_load_explicit(label_page_slot(pages, page), memory_order_relaxed) ==
                  ~page) ||
           label_pages_try(pages, page);
}
