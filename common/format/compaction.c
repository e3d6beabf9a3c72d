#include "common/format/compaction.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/format/columns.h"
#include "common/log.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PARTIAL_FILE_NAME COLUMNS_FILE_NAME ".part"

/* Work done early must not take the disk space that the events need. */
#define LEAST_FREE_BYTES GIGABYTE

enum { HEAP_BATCH = 256, BATCHES_PER_CLOCK_READING = 64 };

/* After a refresh, the next one waits this many times the CPU time that it took. */
enum { IDLE_PER_REFRESH = 32 };

struct compaction {
    struct reader *reader;
    struct columns_writer *writer;
    int folder, descriptor;
    char *path; /* for messages */
    bool is_at_horizon;
    uint64_t next_refresh_ns;
};

static struct error *open_files(struct compaction *compaction, const char *folder)
{
    TRY(reader_open(folder, &compaction->reader));
    compaction->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    compaction->descriptor = openat(compaction->folder, PARTIAL_FILE_NAME,
                                    O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0664);
    if (compaction->descriptor < 0)
        return error_system(errno, "cannot create %s", compaction->path);
    compaction->writer = columns_writer_create(compaction->descriptor, compaction->path);
    return NULL;
}

struct error *compaction_begin(const char *folder, struct compaction **result)
{
    struct compaction *compaction = memory_allocate(sizeof *compaction);
    *compaction = (struct compaction){.folder = -1,
                                      .descriptor = -1,
                                      .path = path_join(folder, PARTIAL_FILE_NAME),
                                      .is_at_horizon = true};
    struct error *error = open_files(compaction, folder);
    if (error)
        compaction_abandon(compaction);
    else
        *result = compaction;
    return error;
}

void compaction_abandon(struct compaction *compaction)
{
    if (!compaction)
        return;
    columns_writer_destroy(compaction->writer);
    if (compaction->descriptor >= 0)
        unlinkat(compaction->folder, PARTIAL_FILE_NAME, 0);
    descriptor_cleanup(&compaction->descriptor);
    descriptor_cleanup(&compaction->folder);
    reader_destroy(compaction->reader);
    free(compaction->path);
    free(compaction);
}

/* Returns false at the reader's end. */
static bool take_batch(struct compaction *compaction, struct compaction_visitor visitor)
{
    struct heap_record heap[HEAP_BATCH];
    const struct record *other;
    size_t count = reader_next_heap_records(compaction->reader, heap, HEAP_BATCH, &other);
    columns_writer_add_heap_records(compaction->writer, heap, count);
    if (other && visitor.visit)
        visitor.visit(visitor.context, other);
    if (other)
        columns_writer_add(compaction->writer, other);
    return other || count == HEAP_BATCH;
}

bool compaction_is_due(const struct compaction *compaction)
{
    return !compaction->is_at_horizon || clock_now_ns() >= compaction->next_refresh_ns;
}

static struct error *refresh(struct compaction *compaction, uint64_t horizon_ns)
{
    uint64_t start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_in_order = reader_refresh_up_to(compaction->reader, horizon_ns);
    uint64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    compaction->next_refresh_ns = clock_now_ns() + IDLE_PER_REFRESH * cpu_ns;
    return is_in_order ? NULL : error_format("a record came late");
}

struct error *compaction_advance(struct compaction *compaction, uint64_t horizon_ns,
                                 uint64_t deadline_ns, struct compaction_visitor visitor)
{
    struct statvfs disk;
    if (fstatvfs(compaction->descriptor, &disk) != 0 ||
        disk.f_bavail * disk.f_frsize < LEAST_FREE_BYTES)
        return error_format("less than %s is free", units_format_size(LEAST_FREE_BYTES).text);
    if (compaction->is_at_horizon)
        TRY(refresh(compaction, horizon_ns));
    size_t batches = 0;
    do
        compaction->is_at_horizon = !take_batch(compaction, visitor);
    while (!compaction->is_at_horizon &&
           (++batches % BATCHES_PER_CLOCK_READING != 0 || clock_now_ns() < deadline_ns));
    /* Leaves less for fdatasync to wait for. */
    sync_file_range(compaction->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return NULL;
}

static struct error *take_remaining(struct compaction *compaction,
                                    struct compaction_visitor visitor)
{
    columns_writer_use_thread(compaction->writer);
    while (!compaction->is_at_horizon && take_batch(compaction, visitor))
        continue;
    TRY(refresh(compaction, UINT64_MAX));
    const struct reader_status *status = reader_status(compaction->reader);
    log_message(LOG_DATA_CONVERT, 1, "compacting %s of events into %s; %s are done",
                units_format_size(status->size_bytes).text, compaction->path,
                units_format_size(status->read_bytes).text);
    while (take_batch(compaction, visitor))
        continue;
    return NULL;
}

static struct error *put_in_place(struct compaction *compaction)
{
    const struct reader_status *status = reader_status(compaction->reader);
    TRY(columns_writer_finish(compaction->writer, status));
    if (status->damage)
        return error_format("cannot compact the experiment: %s", status->damage);
    if (fdatasync(compaction->descriptor) != 0 ||
        renameat(compaction->folder, PARTIAL_FILE_NAME, compaction->folder, COLUMNS_FILE_NAME) != 0)
        return error_system(errno, "cannot write %s", compaction->path);
    unlinkat(compaction->folder, EVENTS_FILE_NAME, 0);
    return NULL;
}

/* Frees `compaction`. */
static struct error *complete(struct compaction *compaction, struct compaction_visitor visitor)
{
    struct error *error = take_remaining(compaction, visitor) ?: put_in_place(compaction);
    compaction_abandon(compaction);
    return error;
}

struct error *compaction_finish(struct compaction *begun, const char *folder,
                                struct compaction_visitor visitor)
{
    if (begun) {
        /* On failure, start again: the cause, such as a full disk, may have passed. */
        AUTO_ERROR struct error *error = complete(begun, visitor);
        if (!error)
            return NULL;
        log_message(LOG_DATA_CONVERT, 1, "compaction starts again: %s", error->message);
    }
    struct compaction *whole = NULL;
    TRY(compaction_begin(folder, &whole));
    return complete(whole, visitor);
}
