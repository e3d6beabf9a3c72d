#include "common/format/experiment.h"

#include "common/file.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

/* The file is sparse, so its size costs nothing. Beyond the limit it has room for essential
 * records. */
#define LARGEST_FILE (1024 * GIGABYTE)
#define ROOM_PAST_LIMIT (256 * MEGABYTE)
#define LEAST_ROOM MEGABYTE

static struct error *choose_size(uint64_t limit_bytes, struct events_header *header)
{
    struct rlimit allowed;
    getrlimit(RLIMIT_FSIZE, &allowed);
    if (allowed.rlim_cur < EVENTS_FIRST_CHUNK + LEAST_ROOM)
        return error_format("an experiment needs a file size limit (ulimit -f) of at least %s",
                            units_format_size(EVENTS_FIRST_CHUNK + LEAST_ROOM).text);
    uint64_t room = MIN(allowed.rlim_cur, LARGEST_FILE) - EVENTS_FIRST_CHUNK;
    uint64_t spare = MIN(ROOM_PAST_LIMIT, room / 8);
    header->limit_bytes = MIN(limit_bytes ? limit_bytes : room, room - spare);
    header->capacity = EVENTS_FIRST_CHUNK + header->limit_bytes + spare;
    header->capacity -= header->capacity % EVENTS_PAGE;
    return NULL;
}

/* Only these are known to overwrite a page where it is. XFS does not once the file has been copied
 * by reference, and an overlay does not say what lies beneath it. */
static bool overwrites_in_place(int descriptor)
{
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == TMPFS_MAGIC ||
            system.f_type == RAMFS_MAGIC);
}

/* btrfs honours this for an empty file, until the next snapshot. */
static void discourage_copying(int descriptor)
{
    int flags = 0;
    if (ioctl(descriptor, FS_IOC_GETFLAGS, &flags) == 0)
        ioctl(descriptor, FS_IOC_SETFLAGS, &(int){flags | FS_NOCOW_FL});
}

static struct error *fill_events(int descriptor, const char *path, uint64_t limit_bytes,
                                 struct events_header **result)
{
    union {
        struct events_header header;
        char pages[2 * EVENTS_PAGE];
    } start = {.pages = {0}};
    start.header.format = (struct format_header){EVENTS_MAGIC, FORMAT_MAJOR, FORMAT_MINOR, 0, 0};
    start.header.next_chunk = EVENTS_FIRST_CHUNK;
    start.header.stores_may_fail = !overwrites_in_place(descriptor);
    if (start.header.stores_may_fail)
        discourage_copying(descriptor);
    TRY(choose_size(limit_bytes, &start.header));
    TRY(file_write_all(descriptor, &start, sizeof start, path));
    if (ftruncate(descriptor, (off_t)start.header.capacity) != 0)
        return error_system(errno, "cannot make %s a sparse file of %s", path,
                            units_format_size(start.header.capacity).text);
    int failure = events_map(descriptor, result);
    if (failure)
        return error_system(failure, "cannot map %s", path);
    failure = events_reserve(*result, EVENTS_PAGE);
    if (!failure)
        return NULL;
    events_unmap(TAKE(*result), EVENTS_PAGE);
    return error_system(failure, "cannot reserve space in %s (this needs Linux 5.14)", path);
}

struct error *experiment_create_events(const char *folder, uint64_t limit_bytes,
                                       struct events_header **result)
{
    AUTO_FREE char *path = path_join(folder, EVENTS_FILE_NAME);
    AUTO_CLOSE int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0664);
    if (descriptor < 0)
        return error_system(errno, "cannot create %s", path);
    struct error *error = fill_events(descriptor, path, limit_bytes, result);
    if (error)
        unlink(path);
    return error;
}

/* A writer that claims the range after `clearing_at` is stored sees that value and skips the range.
 * If a writer has claimed the range before, `next_chunk` shows it and nothing is written. */
void experiment_clear_ahead(struct events_header *events, int descriptor, uint64_t offset)
{
    /* The page cache takes these as units. A writer's fault maps a whole one if it lies within the
     * chunk, and otherwise goes through all its blocks for each page. */
    static char zeros[32 * KILOBYTE];
    atomic_store(&events->clearing_at, offset);
    bool is_free = atomic_load(&events->next_chunk) <= offset;
    for (size_t done = 0; is_free && done < EVENTS_CLEARING_SIZE; done += sizeof zeros)
        if (pwrite(descriptor, zeros, sizeof zeros, (off_t)(offset + done)) < 0)
            break; /* a writer meets the failure itself, and reports it */
    atomic_store(&events->clearing_at, 0);
}
