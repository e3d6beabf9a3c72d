#include "debugger/process/touched_memory.h"

#include "common/file.h"
#include "common/os/procfs.h"
#include "common/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { ENTRIES_PER_READ = 1 << 16, REGIONS_PER_SCAN = 512, LARGE_MAPPING_BYTES = 1 << 30 };

/* PAGEMAP_SCAN of Linux 6.7, which older headers lack. */
struct pagemap_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, most_pages;
    uint64_t inverted, required, any_of, returned;
};

struct pagemap_region {
    uint64_t start, end, categories;
};

#define SCAN_PAGEMAP _IOWR('f', 16, struct pagemap_request)
enum { SCAN_PRESENT = 1 << 3, SCAN_SWAPPED = 1 << 4 };

/* In an entry of the file: the page is present, or swapped. */
#define ENTRY_HAS_DATA (UINT64_C(3) << 62)

struct error *patience_check(const struct patience *patience)
{
    return patience->has_run_out(patience->data) ? error_of_kind(ERROR_INTERRUPTED, "interrupted")
                                                 : NULL;
}

static void append(memory_range_array *ranges, uint64_t start, uint64_t end)
{
    if (ranges->count && ARRAY_LAST(ranges)->address + ARRAY_LAST(ranges)->size == start)
        ARRAY_LAST(ranges)->size += end - start;
    else if (start < end)
        ARRAY_PUSH(ranges, (struct memory_range){.address = start, .size = end - start});
}

/* Returns how far it came, which is `start` if the kernel cannot scan. */
static uint64_t scan(int pagemap, uint64_t start, uint64_t end, memory_range_array *result)
{
    struct pagemap_region regions[REGIONS_PER_SCAN] = {0};
    struct pagemap_request request = {.size = sizeof request,
                                      .start = start,
                                      .end = end,
                                      .regions = (uintptr_t)regions,
                                      .region_count = COUNT_OF(regions),
                                      .any_of = SCAN_PRESENT | SCAN_SWAPPED};
    int count = ioctl(pagemap, SCAN_PAGEMAP, &request);
    for (int index = 0; index < count; index++)
        append(result, regions[index].start, regions[index].end);
    return count < 0 ? start : MAX(request.walk_end, count ? regions[count - 1].end : 0);
}

/* The slow way, with an entry for each page. Returns how far it came. */
static uint64_t read_entries(int pagemap, uint64_t page, uint64_t start, uint64_t end,
                             memory_range_array *result)
{
    size_t count = MIN((end - start) / page, ENTRIES_PER_READ);
    AUTO_FREE uint64_t *entries = memory_allocate_array(count, sizeof *entries);
    ssize_t size = (ssize_t)(count * sizeof *entries);
    if (pread(pagemap, entries, (size_t)size, (off_t)(start / page * sizeof *entries)) != size) {
        append(result, start, end);
        return end;
    }
    for (size_t index = 0; index < count; index++)
        if (entries[index] & ENTRY_HAS_DATA)
            append(result, start + index * page, start + (index + 1) * page);
    return start + count * page;
}

static bool is_wholly_untouched(pid_t tid, const struct process_mapping *mapping)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_FREE char *heading = string_format("\n%08" PRIx64 "-", mapping->start);
    const char *entry =
        procfs_read_text(&text, "/proc/%d/smaps", tid) ? strstr(text.bytes, heading) : NULL;
    uint64_t resident, swapped;
    return entry && procfs_find_number(entry, "Rss:", &resident) &&
           procfs_find_number(entry, "Swap:", &swapped) && !resident && !swapped;
}

struct error *touched_memory_list(const struct process *process,
                                  const struct process_mapping *mapping, uint64_t start,
                                  uint64_t end, const struct patience *patience,
                                  memory_range_array *result)
{
    pid_t tid = process_live_tid(process);
    AUTO_FREE char *path = string_format("/proc/%d/pagemap", tid);
    bool is_anonymous =
        !mapping->inode && !mapping->shared && !text_starts_with(mapping->path, "[v");
    AUTO_CLOSE int pagemap = is_anonymous ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    uint64_t page = process_page_size(process), first = start / page * page;
    end = roundup(end, page);
    if (pagemap < 0)
        append(result, first, end);
    for (uint64_t at = first, reached; pagemap >= 0 && at < end; at = reached) {
        TRY(patience_check(patience));
        if ((reached = scan(pagemap, at, end, result)) > at)
            continue;
        if (at == first && end - at > LARGE_MAPPING_BYTES && is_wholly_untouched(tid, mapping))
            break;
        reached = read_entries(pagemap, page, at, end, result);
    }
    return NULL;
}
