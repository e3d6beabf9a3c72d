#include "collector/live/leak_roots.h"

#include "collector/arch/arch.h"
#include "collector/live/leak_registers.h"
#include "collector/sources/glibc_threads.h"
#include "common/arch/arch.h"
#include "common/file.h"
#include "common/format/control_block.h"
#include "common/format/events.h"
#include "common/glibc.h"
#include "common/os/mappings.h"
#include "common/text.h"

#include <fcntl.h>
#include <unistd.h>

enum { PAGEMAP_BATCH = 512 };

#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_PRESENT (UINT64_C(1) << 63)

struct root_range {
    uint64_t start, end;
};

typedef ARRAY(struct root_range) root_range_array;

struct leak_roots {
    struct process *process;
    struct recording *recording;
    struct leak_search *search;
    bool all_blocks;
    int pagemap; /* or -1 */
    ARRAY(struct thread_memory) threads;
};

static size_t read_target(void *process, uint64_t address, void *bytes, size_t size)
{
    return process_read_some(process, address, bytes, size);
}

static bool is_in_module(void *process, uint64_t address)
{
    return process_module_at(process, address);
}

static bool is_anonymous(const struct process_mapping *mapping)
{
    return !mapping->shared && (mapping->path[0] == '\0' || mapping->path[0] == '[');
}

/* Finds the pages that have one of `bits` in the page map; all of them, if that cannot be told. */
static void find_pages(const struct leak_roots *roots, const struct process_mapping *mapping,
                       uint64_t bits, root_range_array *found)
{
    uint64_t entries[PAGEMAP_BATCH], page_bytes = (uint64_t)getpagesize();

    for (uint64_t address = mapping->start; address < mapping->end;) {
        size_t count = MIN((mapping->end - address) / page_bytes, PAGEMAP_BATCH);
        ssize_t size = count * sizeof *entries;
        bool is_known =
            is_anonymous(mapping) &&
            pread(roots->pagemap, entries, size, address / page_bytes * sizeof *entries) == size;

        for (size_t i = 0; i < count; i++, address += page_bytes) {
            if (is_known && !(entries[i] & bits))
                continue;
            if (found->count == 0 || ARRAY_LAST(found)->end != address)
                ARRAY_PUSH(found, (struct root_range){address, address});
            ARRAY_LAST(found)->end += page_bytes;
        }
    }
}

/* The address of the lowest thread structure in `touched`, or 0. */
static uint64_t find_control_block(const struct leak_roots *roots, const root_range_array *touched)
{
    uint64_t words[ARCH_SMALLEST_PAGE / sizeof(uint64_t)];

    ARRAY_FOREACH(range, touched) {
        for (uint64_t page = range->start; page < range->end; page += ARCH_SMALLEST_PAGE) {
            size_t size = process_read_some(roots->process, page, words, sizeof words);

            for (size_t offset = 0; offset < size; offset += GLIBC_DESCRIPTOR_ALIGNMENT)
                if (arch_is_thread_descriptor(page + offset, &words[offset / sizeof *words]))
                    return page + offset;
        }
    }
    return 0;
}

/* Where the used part of a mapping starts, if it may be a stack. glibc keeps the stacks of ended
 * threads for reuse, with all their stale pointers; its structure for the thread is at the top. */
static uint64_t start_of_live_part(const struct leak_roots *roots,
                                   const struct process_mapping *mapping,
                                   const root_range_array *touched)
{
    uint64_t lowest = mapping->end;

    ARRAY_FOREACH(thread, &roots->threads) {
        if (thread->live_stack >= mapping->start)
            lowest = MIN(lowest, thread->live_stack);
    }
    if (lowest < mapping->end)
        return lowest;

    uint64_t control_block = find_control_block(roots, touched);
    ARRAY_FOREACH(thread, &roots->threads) {
        if (thread->control_block == control_block)
            return mapping->start;
    }
    if (control_block)
        leak_search_add_word(roots->search,
                             leak_registers_storage_table(roots->process, control_block));
    return control_block ?: mapping->start;
}

/* The end of the heap of one of glibc's further arenas that starts at `address`, or 0. */
static uint64_t end_of_arena_heap(const struct leak_roots *roots, uint64_t address)
{
    struct glibc_arena_heap header;
    bool is_heap = process_try_read(roots->process, address, &header, sizeof header) &&
                   glibc_is_arena_heap(&header, ARCH_SMALLEST_PAGE);
    return is_heap ? address + header.writable_size : 0;
}

/* The collector's state for a thread starts a page, and holds the last block that it saw. */
static void add_range(struct leak_roots *roots, uint64_t start, uint64_t end, bool is_allocators)
{
    while (start < end) {
        uint64_t page_end = MIN(start - start % ARCH_SMALLEST_PAGE + ARCH_SMALLEST_PAGE, end);

        if (leak_search_read(roots->search, start) == CONTROL_PRIVATE_MARK + start) {
            uint64_t size =
                leak_search_read(roots->search, start + offsetof(struct control_private, size));

            start += MIN(MAX(size, sizeof(struct control_private)), end - start);
        } else {
            leak_search_add_range(roots->search, start, page_end, is_allocators);
            start = page_end;
        }
    }
}

static void add_touched(struct leak_roots *roots, const root_range_array *touched,
                        struct root_range part, bool is_allocators)
{
    ARRAY_FOREACH(range, touched) {
        if (range->end > part.start && range->start < part.end)
            add_range(roots, MAX(range->start, part.start), MIN(range->end, part.end),
                      is_allocators);
    }
}

static bool is_c_library(const char *path)
{
    return text_starts_with(basename(path), "libc.so");
}

/* The kernel joins neighbouring anonymous mappings, so one may hold several arenas and more. */
static void add_mapping(struct leak_roots *roots, const struct process_mapping *mapping,
                        bool may_be_stack)
{
    AUTO_ARRAY root_range_array touched = {0};
    bool is_heap = strcmp(mapping->path, "[heap]") == 0;

    if (is_heap && roots->all_blocks)
        return;
    /* Programs reserve far more than they touch, and an untouched page holds only zeros. */
    find_pages(roots, mapping, PAGE_PRESENT | PAGE_SWAPPED, &touched);

    uint64_t start = may_be_stack ? start_of_live_part(roots, mapping, &touched) : mapping->start;
    ARRAY_FOREACH(range, &touched) {
        for (uint64_t heap = roundup(range->start, GLIBC_ARENA_HEAP_BYTES); heap < range->end;
             heap += GLIBC_ARENA_HEAP_BYTES) {
            uint64_t heap_end = is_anonymous(mapping) ? end_of_arena_heap(roots, heap) : 0;

            if (!heap_end)
                continue;
            add_touched(roots, &touched, (struct root_range){start, heap}, false);
            if (!roots->all_blocks)
                add_touched(roots, &touched, (struct root_range){heap, heap_end}, true);
            start = heap_end;
        }
    }
    add_touched(roots, &touched, (struct root_range){start, mapping->end},
                is_heap || is_c_library(mapping->path));
}

static bool may_hold_pointers(const struct leak_roots *roots, const struct process_mapping *mapping)
{
    const char *path = mapping->path;
    bool is_device = text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/zero") &&
                     !text_starts_with(path, "/dev/shm/");

    return mapping->readable && mapping->writable && !is_device &&
           !(mapping->shared && strcmp(basename(path), EVENTS_FILE_NAME) == 0) &&
           strcmp(path, roots->recording->library ?: "/") != 0;
}

/* The first guard page at or after `address`, or `end`. The page map shows a guard page as swapped
 * out, so only the pages in `swapped` are tried. */
static uint64_t find_guard_page(const struct leak_roots *roots, const root_range_array *swapped,
                                uint64_t address, uint64_t end)
{
    uint64_t page_bytes = (uint64_t)getpagesize();
    char byte;
    ARRAY_FOREACH(range, swapped)
        for (uint64_t page = MAX(range->start, address); page < range->end; page += page_bytes)
            if (!process_try_read(roots->process, page, &byte, sizeof byte))
                return page;
    return end;
}

/* A guard page may be inside a mapping. What follows each is a stack, as if it were a mapping. */
static void add_anonymous_mapping(struct leak_roots *roots, const struct process_mapping *mapping,
                                  bool follows_guard_page)
{
    AUTO_ARRAY root_range_array swapped = {0};
    find_pages(roots, mapping, PAGE_SWAPPED, &swapped);
    struct process_mapping part = *mapping;
    for (; part.start < mapping->end; part.start = part.end + (uint64_t)getpagesize()) {
        part.end = find_guard_page(roots, &swapped, part.start, mapping->end);
        add_mapping(roots, &part, follows_guard_page || part.start != mapping->start);
    }
}

static void add_mappings(struct leak_roots *roots, const struct process_mappings *mappings)
{
    for (size_t i = 0; i < mappings->count; i++) {
        const struct process_mapping *mapping = &mappings->items[i];
        bool follows_guard_page = i > 0 && mapping[-1].end == mapping->start &&
                                  !mapping[-1].readable && is_anonymous(&mapping[-1]);

        if (!may_hold_pointers(roots, mapping))
            continue;
        if (strcmp(mapping->path, "[stack]") == 0)
            add_mapping(roots, mapping, true);
        else if (is_anonymous(mapping))
            add_anonymous_mapping(roots, mapping, follows_guard_page);
        else
            add_mapping(roots, mapping, false);
    }
}

struct error *leak_roots_judge(struct debugger *debugger, struct recording *recording,
                               bool all_blocks, judged_block_array *blocks)
{
    struct process *process = debugger_process(debugger);
    pid_t tid = debugger_thread(debugger)->tid;
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};

    TRY(process_mappings_read(tid, &mappings));
    glibc_threads_warn_if_unknown(process);

    AUTO_FREE char *pagemap_path = string_format("/proc/%d/pagemap", tid);
    AUTO_CLOSE int pagemap = open(pagemap_path, O_RDONLY | O_CLOEXEC);
    struct leak_roots roots = {
        .process = process,
        .recording = recording,
        .search =
            leak_search_start(blocks, (struct leak_target){process, read_target, is_in_module}),
        .all_blocks = all_blocks,
        .pagemap = pagemap,
    };
    for (size_t i = 0; i < process->thread_count; i++)
        ARRAY_PUSH(&roots.threads, leak_registers_add(roots.search, process->threads[i]));
    ARRAY_FOREACH(thread, &roots.threads)
        leak_search_add_word(roots.search,
                             leak_registers_storage_table(process, thread->control_block));
    add_mappings(&roots, &mappings);
    leak_search_finish(roots.search);
    ARRAY_DEINIT(&roots.threads);
    return NULL;
}
