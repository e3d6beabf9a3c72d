#include "debugger/process/memory_search.h"

#include "debugger/process/core.h"

enum { CHUNK_BYTES = 1 << 20, MATCHES_PER_CHECK = 1024 };

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct memory_range *)left)->address,
                   ((const struct memory_range *)right)->address);
}

/* Widens each range by `margin`, cuts it to the search, and sorts and joins them. */
static void normalize(memory_range_array *ranges, const struct memory_search *search,
                      uint64_t margin)
{
    size_t count = 0;
    uint64_t limit = MIN(search->last, UINT64_MAX - 1) + 1;
    ARRAY_SORT(ranges, compare_starts);
    ARRAY_FOREACH(range, ranges) {
        uint64_t start = MAX(range->address - MIN(margin, range->address), search->first);
        uint64_t end = MIN(range->address + range->size + margin, limit);
        struct memory_range *last = count ? &ranges->items[count - 1] : NULL;
        if (!range->size || start >= end)
            continue;
        if (last && start <= last->address + last->size)
            last->size = MAX(last->size, end - last->address);
        else
            ranges->items[count++] = (struct memory_range){.address = start, .size = end - start};
    }
    ranges->count = count;
}

static struct error *list_live(struct process *process, const struct memory_search *search,
                               const struct patience *patience, memory_range_array *data,
                               memory_range_array *readable)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    TRY(process_mappings_read(process_live_tid(process), &mappings));
    ARRAY_FOREACH(mapping, &mappings) {
        uint64_t start = MAX(mapping->start, search->first),
                 end = MIN(mapping->end - 1, search->last) + 1;
        if (start >= end || !(mapping->readable || mapping->executable))
            continue;
        ARRAY_PUSH(readable, (struct memory_range){.address = start, .size = end - start});
        TRY(touched_memory_list(process, mapping, start, end, patience, data));
    }
    return NULL;
}

static bool is_all_zeros(const struct memory_search *search)
{
    const char *bytes = search->pattern;
    return !*bytes && memcmp(bytes, bytes + 1, search->size - 1) == 0;
}

struct search_progress {
    uint8_t *buffer;
    uint64_t matches, unreadable_bytes;
    bool is_done;
};

static struct error *search_range(struct process *process, const struct memory_search *search,
                                  const struct patience *patience, struct memory_range range,
                                  struct search_progress *progress)
{
    uint64_t page = process_page_size(process), end = range.address + range.size;
    uint8_t *buffer = progress->buffer;
    size_t kept = 0; /* bytes from the last chunk, in which a match may start */
    for (uint64_t at = range.address; at < end && !progress->is_done;) {
        TRY(patience_check(patience));
        size_t count = process_read_some(process, at, buffer + kept, MIN(end - at, CHUNK_BYTES));
        size_t size = kept + count;
        for (const uint8_t *match = buffer;
             !progress->is_done && (match = memmem(match, size - (size_t)(match - buffer),
                                                   search->pattern, search->size));
             match++) {
            progress->is_done = !search->found(search->data, at - kept + (size_t)(match - buffer));
            if (++progress->matches % MATCHES_PER_CHECK == 0)
                TRY(patience_check(patience));
        }
        kept = count ? MIN(size, search->size - 1) : 0;
        memmove(buffer, buffer + size - kept, kept);
        uint64_t skipped = count ? 0 : MIN(page - at % page, end - at);
        progress->unreadable_bytes += skipped;
        at += count + skipped;
    }
    return NULL;
}

struct error *memory_search_run(struct process *process, const struct memory_search *search,
                                const struct patience *patience, uint64_t *readable_bytes)
{
    AUTO_ARRAY memory_range_array data = {0};
    AUTO_ARRAY memory_range_array readable = {0};
    if (process->kind == PROCESS_LIVE)
        TRY(list_live(process, search, patience, &data, &readable));
    else if (process->kind == PROCESS_CORE)
        core_list_memory(process, &data, &readable);
    else if (process->modules)
        ARRAY_PUSH(&data,
                   (struct memory_range){.address = process->modules->start,
                                         .size = process->modules->end - process->modules->start});
    ARRAY_FOREACH(range, &data)
        ARRAY_PUSH(&readable, *range);
    normalize(&readable, search, 0);
    /* A pattern may start or end in the zeros next to the data. */
    normalize(&data, search, search->size - 1);
    AUTO_FREE uint8_t *buffer = memory_allocate(CHUNK_BYTES + search->size);
    struct search_progress progress = {.buffer = buffer};
    const memory_range_array *wanted = is_all_zeros(search) ? &readable : &data;
    const struct memory_range *next = wanted->items, *end = next ? next + wanted->count : NULL;
    *readable_bytes = 0;
    ARRAY_FOREACH(range, &readable) {
        uint64_t limit = range->address + range->size;
        *readable_bytes += range->size;
        while (next != end && next->address + next->size <= range->address)
            next++;
        for (const struct memory_range *each = next; each != end && each->address < limit; each++) {
            uint64_t start = MAX(each->address, range->address);
            struct memory_range both = {.address = start,
                                        .size = MIN(each->address + each->size, limit) - start};
            TRY(search_range(process, search, patience, both, &progress));
        }
    }
    *readable_bytes -= progress.unreadable_bytes;
    return NULL;
}
