#include "common/format/reader.h"

#include "common/file.h"
#include "common/format/columns.h"
#include "common/format/file_reader.h"
#include "common/table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The image that a process ID is running, packed into a table's value. */
#define IMAGE_FROM_INSIDE (UINT64_C(1) << 32)
#define IMAGE_FROM_OUTSIDE (UINT64_C(1) << 33)

struct reader {
    struct file_reader *file;
    int descriptor; /* negative in a replay, which borrows the original's */
    struct table image_of_pid;
    struct table first_number; /* of an image that was announced twice, by its second number */
};

size_t file_reader_read(struct file_reader *file, void *bytes, size_t size, uint64_t offset)
{
    ssize_t count = TEMP_FAILURE_RETRY(pread(file->descriptor, bytes, size, (off_t)offset));
    if (count < 0)
        file->status.damage = "part of the file cannot be read";
    else if ((size_t)count < size)
        file->status.damage = DAMAGE_CUT;
    return (size_t)MAX(count, 0);
}

static struct error *open_data(const char *folder, int *descriptor)
{
    AUTO_CLOSE int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return error_system(errno, "cannot open the experiment %s", folder);
    /* The third try covers a compaction that ends between the first two. */
    const char *names[] = {COLUMNS_FILE_NAME, EVENTS_FILE_NAME, COLUMNS_FILE_NAME};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        *descriptor = openat(directory, names[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (*descriptor >= 0)
            return NULL;
        if (errno != ENOENT)
            return error_system(errno, "cannot read %s/%s", folder, names[i]);
    }
    return error_format("%s is not a cdbx experiment: it holds no file named " COLUMNS_FILE_NAME
                        " or " EVENTS_FILE_NAME,
                        folder);
}

static struct error *create_file_reader(const char *folder, int descriptor,
                                        struct file_reader **result)
{
    struct format_header header = {.major = FORMAT_MAJOR};
    ssize_t size = pread(descriptor, &header, sizeof header, 0);
    if (size < 0)
        return error_system(errno, "cannot read the experiment %s", folder);
    size_t known = MIN((size_t)size, sizeof header.magic);
    bool is_closed = memcmp(header.magic, COLUMNS_MAGIC, known) == 0;
    if (!is_closed && memcmp(header.magic, EVENTS_MAGIC, known) != 0)
        return error_format("%s is not a cdbx experiment, or its first bytes are damaged", folder);
    if (header.major > FORMAT_MAJOR)
        return error_format("%s has format version %u.%u, and this cdbx reads only version %d; "
                            "use a newer cdbx",
                            folder, header.major, header.minor, FORMAT_MAJOR);
    *result = is_closed ? columns_reader_create(descriptor) : events_reader_create(descriptor);
    (*result)->status.major = header.major;
    (*result)->status.minor = header.minor;
    return NULL;
}

struct error *reader_open(const char *folder, struct reader **result)
{
    AUTO_READER struct reader *reader = memory_allocate(sizeof *reader);
    reader->descriptor = -1;
    TRY(open_data(folder, &reader->descriptor));
    TRY(create_file_reader(folder, reader->descriptor, &reader->file));
    *result = TAKE(reader);
    return NULL;
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    if (reader->file)
        reader->file->destroy(reader->file);
    descriptor_cleanup(&reader->descriptor);
    table_deinit(&reader->image_of_pid);
    table_deinit(&reader->first_number);
    free(reader);
}

static uint32_t first_number(const struct reader *reader, uint32_t process)
{
    const uint64_t *number = table_find(&reader->first_number, process);
    return number ? (uint32_t)*number : process;
}

/* Returns false if the record is the library's announcement of an image that the collector has
 * announced from outside. The collector's record always comes first. */
static bool announce(struct reader *reader, struct record *record)
{
    struct record_process_start *start = &record->process_start;
    uint64_t *image = table_insert(&reader->image_of_pid, (uint32_t)start->pid);
    if (!start->is_from_outside && (*image & ~(uint64_t)UINT32_MAX) == IMAGE_FROM_OUTSIDE) {
        *image |= IMAGE_FROM_INSIDE;
        *table_insert(&reader->first_number, record->process) = (uint32_t)*image;
        return false;
    }
    *image = record->process | (start->is_from_outside ? IMAGE_FROM_OUTSIDE : IMAGE_FROM_INSIDE);
    start->parent = first_number(reader, (uint32_t)start->parent);
    return true;
}

const struct record *reader_next(struct reader *reader)
{
    struct file_reader *file = reader->file;
    if (!file->status.is_open)
        return file->next(file); /* compaction has joined the process numbers */
    struct record *record;
    do
        record = file->next(file);
    while (record && record->kind == RECORD_PROCESS && !announce(reader, record));
    if (record && record->process) {
        record->process = first_number(reader, record->process);
    } else if (record) {
        const uint64_t *image = table_find(&reader->image_of_pid, record->tid);
        record->process = image ? (uint32_t)*image : 0;
    }
    return record;
}

size_t reader_next_heap_records(struct reader *reader, struct heap_record *records, size_t limit,
                                const struct record **other)
{
    struct file_reader *file = reader->file;
    size_t count = 0;
    *other = NULL;
    while (count < limit) {
        const struct record *record = reader_next(reader);
        if (!record || (record->kind != RECORD_ALLOCATION && record->kind != RECORD_RELEASE)) {
            *other = record;
            break;
        }
        bool is_release = record->kind == RECORD_RELEASE;
        records[count++] = (struct heap_record){.time_ns = record->time_ns,
                                                .address = is_release ? record->release.address
                                                                      : record->allocation.address,
                                                .size = is_release ? 0 : record->allocation.size,
                                                .stack = record_stack(record),
                                                .process = record->process,
                                                .tid = record->tid,
                                                .is_release = is_release};
        count += file->next_heap_records(file, records + count, limit - count);
    }
    return count;
}

void reader_refresh(struct reader *reader)
{
    reader_refresh_up_to(reader, UINT64_MAX);
}

bool reader_refresh_up_to(struct reader *reader, uint64_t horizon_ns)
{
    return !reader->file->refresh || reader->file->refresh(reader->file, horizon_ns);
}

struct reader *reader_replay(struct reader *reader)
{
    struct reader *copy = memory_allocate(sizeof *copy);
    copy->descriptor = -1;
    copy->file = reader->file->replay(reader->file);
    return copy;
}

const struct reader_status *reader_status(const struct reader *reader)
{
    return &reader->file->status;
}
