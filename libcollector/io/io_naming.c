/* Records what descriptors and paths stand for. A descriptor's name is asked of the kernel when a
 * thread first uses it, so it does not matter how the process came by it. */
#include "common/format/system.h"
#include "libcollector/core/proc_self.h"
#include "libcollector/io/io_state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { LARGEST_KEPT_CODE = 1 << 20 };

struct file_name {
    enum io_file_type type;
    socklen_t address_size;
    struct sockaddr_storage address;
    char path[PATH_MAX];
};

/* The end of a call is read before these records and written after them, so they cannot have the
 * present time. */
static uint64_t recent_ns(struct library_thread *thread)
{
    return MAX(thread->stream.time_ns, io_of(thread)->clock.last_ns);
}

static long socket_option(int descriptor, int option, void *value, socklen_t *size)
{
    return system_call(SYS_getsockopt, (uintptr_t)descriptor, SOL_SOCKET, (uintptr_t)option,
                       (uintptr_t)value, (uintptr_t)size);
}

/* Unlike getpeername, the option also answers while a connection is being made or after a reset.
 * It must be given the exact size, which on a network is that of the socket's own address. */
static bool read_peer(int descriptor, struct file_name *name)
{
    struct sockaddr_storage peer;
    bool is_network = name->address.ss_family == AF_INET || name->address.ss_family == AF_INET6;
    socklen_t size = is_network ? name->address_size : sizeof peer;
    long result = is_network
                      ? socket_option(descriptor, SO_PEERNAME, &peer, &size)
                      : sandbox_call(SYS_getpeername, descriptor, (long)&peer, (long)&size, 0);
    if (result != 0 || size <= sizeof peer.ss_family)
        return false;
    name->address = peer;
    name->address_size = MIN(size, sizeof peer);
    return true;
}

static void describe_socket(int descriptor, struct file_name *name)
{
    int type = SOCK_STREAM;
    socklen_t size = sizeof name->address;
    name->address.ss_family = AF_UNSPEC;
    if (sandbox_call(SYS_getsockname, descriptor, (long)&name->address, (long)&size, 0) == 0)
        name->address_size = MIN(size, sizeof name->address);
    socket_option(descriptor, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (read_peer(descriptor, name))
        name->type = type == SOCK_STREAM ? IO_FILE_STREAM : IO_FILE_DATAGRAM;
    else
        name->type = type == SOCK_STREAM ? IO_FILE_LOCAL_STREAM : IO_FILE_LOCAL_DATAGRAM;
}

/* It must not ask a file server, which may hang or be this very thread. */
static enum io_file_type read_type(int descriptor)
{
    struct statx status;
    long result = system_call(SYS_statx, (uintptr_t)descriptor, (uintptr_t) "",
                              AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, (uintptr_t)&status);
    if (result != 0)
        return result == -EBADF ? IO_FILE_CLOSED : IO_FILE_UNKNOWN;
    switch (status.stx_mode & S_IFMT) {
    case S_IFCHR:
        return IO_FILE_DEVICE;
    case S_IFIFO:
        return IO_FILE_PIPE;
    case S_IFSOCK:
        return IO_FILE_STREAM;
    default:
        return IO_FILE_STORED;
    }
}

static void describe_descriptor(int descriptor, struct file_name *name)
{
    static const char anonymous[] = "anon_inode:";
    name->type = read_type(descriptor);
    if (name->type == IO_FILE_CLOSED)
        return;
    proc_self_read_descriptor(descriptor, name->path, sizeof name->path);
    if (name->type == IO_FILE_STREAM)
        describe_socket(descriptor, name);
    else if (strncmp(name->path, anonymous, sizeof anonymous - 1) == 0)
        name->type = IO_FILE_EVENT;
}

void io_record_descriptor(struct library_thread *thread, uint32_t code)
{
    struct io_thread *io = io_of(thread);
    if (io_is_named(io, code))
        return;
    uint32_t generation = io_generation(code);
    struct file_name name;
    name.type = IO_FILE_STORED;
    name.address_size = 0;
    name.path[0] = '\0';
    if (code == IO_WORKING_FOLDER)
        sandbox_call(SYS_getcwd, (long)name.path, sizeof name.path, 0, 0);
    else
        describe_descriptor((int)(code - IO_FIRST_DESCRIPTOR), &name);
    bool is_written = STREAM_WRITE(&thread->stream, io_descriptor, recent_ns(thread),
                                   .descriptor = code, .type = name.type, .path = name.path,
                                   .address = &name.address, .address_size = name.address_size);
    /* A child of vfork has its parent's memory, but descriptors of its own. A closed descriptor
     * can come back through many calls that have no probe. */
    bool lasts = is_written && name.type != IO_FILE_CLOSED && library_owns_memory();
    size_t size = ((size_t)code + 1) * sizeof(uint32_t);
    if (size <= io->named.size ||
        (lasts && code <= LARGEST_KEPT_CODE && region_reserve(&io->named, size)))
        ((uint32_t *)io->named.base)[code] = lasts ? generation : 0;
}

/* Copies from an address that the target gave, which may be bad. Returns how much it copied. */
static size_t copy_in(void *copy, uint64_t address, size_t size, bool ends_at_nul)
{
    size_t done = 0;
    while (done < size) {
        uint64_t offset = (address + done) % ARCH_SMALLEST_PAGE;
        const char *from = (const char *)(address + done);
        size_t piece = MIN(size - done, ARCH_SMALLEST_PAGE - offset);
        if (!signals_can_read_page(address + done - offset))
            break;
        size_t length = ends_at_nul ? strnlen(from, piece) : piece;
        memcpy((char *)copy + done, from, length);
        done += length;
        if (length < piece)
            break;
    }
    return done;
}

static void record_address(struct library_thread *thread, uint64_t address, uint64_t size)
{
    struct sockaddr_storage copy;
    size = copy_in(&copy, address, MIN((socklen_t)size, sizeof copy), false);
    if (size > 0)
        STREAM_WRITE(&thread->stream, io_argument, recent_ns(thread), .address = &copy,
                     .address_size = size);
}

/* Of several messages, the first stands for all. */
static void record_message_address(struct library_thread *thread, uint64_t address)
{
    struct msghdr message;
    if (copy_in(&message, address, sizeof message, false) == sizeof message)
        record_address(thread, (uintptr_t)message.msg_name, message.msg_namelen);
}

/* With an empty path, a call works on its descriptor. */
static bool record_path(struct library_thread *thread, uint64_t address)
{
    char path[PATH_MAX];
    path[copy_in(path, address, sizeof path - 1, true)] = '\0';
    if (*path)
        STREAM_WRITE(&thread->stream, io_argument, recent_ns(thread), .path = path);
    return *path != '/';
}

bool io_record_given_argument(struct library_thread *thread, const struct io_pending *call)
{
    const struct io_call_row *row = io_call_row(call->call);
    const uint64_t *arguments = call->arguments;
    if (row->subject == IO_SUBJECT_PATH || row->subject == IO_SUBJECT_PATH_AT)
        return record_path(thread, io_path_argument(row->subject, arguments));
    if (row->subject == IO_SUBJECT_ADDRESS)
        record_address(thread, arguments[1], arguments[2]);
    else if (row->family == IO_FAMILY_SEND && row->subject == IO_SUBJECT_PEER)
        record_address(thread, arguments[4], arguments[5]);
    else if (row->family == IO_FAMILY_SEND && row->subject != IO_SUBJECT_DESCRIPTOR)
        record_message_address(thread, arguments[1]);
    return true;
}

void io_record_sender(struct library_thread *thread, const struct io_pending *call)
{
    socklen_t size;
    if (io_call_row(call->call)->subject != IO_SUBJECT_PEER)
        record_message_address(thread, call->arguments[1]);
    else if (copy_in(&size, call->arguments[5], sizeof size, false) == sizeof size)
        record_address(thread, call->arguments[4], size);
}

int64_t io_sum_messages(const struct io_pending *call, int64_t count)
{
    const struct mmsghdr *messages = (const struct mmsghdr *)call->arguments[1];
    int64_t bytes = 0;
    for (int64_t i = 0; i < count; i++)
        bytes += messages[i].msg_len;
    return bytes;
}
