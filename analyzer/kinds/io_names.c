#include "analyzer/kinds/io_names.h"

#include "common/buffer.h"
#include "common/socket_address.h"
#include "common/text.h"

#include <inttypes.h>

struct io_file io_names_nothing(struct name_pool *names, bool has_descriptor)
{
    return (struct io_file){name_pool_add(names, has_descriptor ? "<not open>" : "<no file>"),
                            "none", has_descriptor ? IO_MEDIUM_OTHER : IO_MEDIUM_DISK};
}

static bool is_terminal(const char *path)
{
    return text_starts_with(path, "/dev/pts/") || text_starts_with(path, "/dev/tty") ||
           strcmp(path, "/dev/ptmx") == 0 || strcmp(path, "/dev/console") == 0;
}

/* The kernel makes up these files as they are read. */
static bool is_kernels(const char *path)
{
    return text_starts_with(path, "/proc/") || text_starts_with(path, "/sys/");
}

static struct io_file stored_file(const char *name)
{
    return (struct io_file){name, "file", is_kernels(name) ? IO_MEDIUM_OTHER : IO_MEDIUM_DISK};
}

static bool is_stream(enum io_file_type type)
{
    return type == IO_FILE_STREAM || type == IO_FILE_LOCAL_STREAM;
}

static struct io_file name_socket(struct name_pool *names,
                                  const struct record_io_descriptor *record, const char *fallback)
{
    bool is_local = record->type == IO_FILE_LOCAL_STREAM || record->type == IO_FILE_LOCAL_DATAGRAM;
    AUTO_FREE char *address =
        socket_address_describe(record->address, record->address_size, is_stream(record->type));
    AUTO_FREE char *name =
        address ? string_format("%s%s", address, is_local ? " (local)" : "") : NULL;
    return (struct io_file){name ? name_pool_add(names, name) : fallback, "socket", IO_MEDIUM_PEER};
}

struct io_file io_names_descriptor(struct name_pool *names,
                                   const struct record_io_descriptor *record)
{
    AUTO_FREE char *unnamed =
        record->descriptor < IO_FIRST_DESCRIPTOR
            ? string_copy(".")
            : string_format("<descriptor %" PRIu64 ">", record->descriptor - IO_FIRST_DESCRIPTOR);
    const char *name = name_pool_add(names, *record->path ? record->path : unnamed);
    switch (record->type) {
    case IO_FILE_STORED:
        return stored_file(name);
    case IO_FILE_DEVICE:
        return is_terminal(name) ? (struct io_file){name, "terminal", IO_MEDIUM_PEER}
                                 : (struct io_file){name, "device", IO_MEDIUM_OTHER};
    case IO_FILE_PIPE:
        return (struct io_file){name, "pipe", IO_MEDIUM_PEER};
    case IO_FILE_EVENT:
        return (struct io_file){name, "event", IO_MEDIUM_PEER};
    case IO_FILE_STREAM:
    case IO_FILE_DATAGRAM:
    case IO_FILE_LOCAL_STREAM:
    case IO_FILE_LOCAL_DATAGRAM:
        return name_socket(names, record, name);
    case IO_FILE_CLOSED:
        return io_names_nothing(names, true);
    default:
        return (struct io_file){name, "unknown", IO_MEDIUM_OTHER};
    }
}

/* Leaves out "." and doubled slashes. A ".." stays, since it may follow a symbolic link. */
static char *join_path(const char *folder, const char *path)
{
    struct buffer joined = {0};
    if (*path != '/' && strcmp(folder, "/") != 0)
        buffer_format(&joined, "%s", folder);
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        if (length > 1 || (length == 1 && *path != '.'))
            buffer_format(&joined, "/%.*s", (int)length, path);
    }
    if (joined.size == 0)
        buffer_format(&joined, "/");
    return buffer_take(&joined);
}

struct io_file io_names_argument(struct name_pool *names, const struct record_io_argument *record,
                                 struct io_file file, enum io_file_type type)
{
    if (*record->path) {
        AUTO_FREE char *path = join_path(file.name, record->path);
        return stored_file(name_pool_add(names, path));
    }
    AUTO_FREE char *address =
        socket_address_describe(record->address, record->address_size, is_stream(type));
    return address ? (struct io_file){name_pool_add(names, address), "socket", IO_MEDIUM_PEER}
                   : file;
}
