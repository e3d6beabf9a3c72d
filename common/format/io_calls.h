/* The calls and files of I/O tracing. This is also used inside the target. */
#pragma once

#include "common/arch/arch.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

enum io_family {
    IO_FAMILY_UNKNOWN, /* from a later version */
    IO_FAMILY_READ,
    IO_FAMILY_RECEIVE, /* unlike a read, the kernel leaves it out of /proc/PID/io */
    IO_FAMILY_WRITE,
    IO_FAMILY_SEND,
    IO_FAMILY_COPY,
    IO_FAMILY_SYNC,
    IO_FAMILY_OPEN,
    IO_FAMILY_CLOSE,
    IO_FAMILY_STAT,
    IO_FAMILY_SEEK,
    IO_FAMILY_CONNECT,
    IO_FAMILY_ACCEPT,
    IO_FAMILY_LIST,
    /* These two are not counted as I/O. They show that there is I/O which no call performs. */
    IO_FAMILY_MAP,
    IO_FAMILY_QUEUE,
};

enum io_subject {
    IO_SUBJECT_NONE,
    IO_SUBJECT_DESCRIPTOR, /* the first argument */
    IO_SUBJECT_PEER,       /* the same, and the fifth and sixth are an address and its size */
    IO_SUBJECT_MESSAGE,    /* the same, and the second is a struct msghdr */
    IO_SUBJECT_MESSAGES,   /* the same, and the second is an array of struct mmsghdr */
    IO_SUBJECT_ADDRESS,    /* the same, and the second and third are an address and its size */
    IO_SUBJECT_PATH,
    IO_SUBJECT_PATH_AT, /* a folder's descriptor and a path */
    IO_SUBJECT_FIRST_FROM_SECOND,
    IO_SUBJECT_FIRST_TO_SECOND,
    IO_SUBJECT_FIRST_TO_THIRD,
    IO_SUBJECT_FIFTH,
};

/* IO_CALL_read, and so on. */
enum io_call_number {
    IO_CALL_NONE,
#define IO_CALL(number, name, family, subject) IO_CALL_##name = (number),
#define IO_OLD_CALL IO_CALL
#include "common/format/io_calls.def"
#undef IO_CALL
#undef IO_OLD_CALL
    IO_CALL_LIMIT
};

struct io_call_row {
    const char *name;
    enum io_family family;
    enum io_subject subject;
};

/* Takes any number, as an experiment may be from a later version. */
static inline const struct io_call_row *io_call_row(uint64_t call)
{
    static const struct io_call_row rows[] = {
        {"unknown", IO_FAMILY_UNKNOWN, IO_SUBJECT_NONE},
#define IO_CALL(number, name, family, subject)                                                     \
    [number] = {#name, IO_FAMILY_##family, IO_SUBJECT_##subject},
#define IO_OLD_CALL IO_CALL
#include "common/format/io_calls.def"
#undef IO_CALL
#undef IO_OLD_CALL
    };
    return &rows[call < IO_CALL_LIMIT ? call : IO_CALL_NONE];
}

/* The traced call that has this system-call number on this machine, or IO_CALL_NONE. */
static inline enum io_call_number io_call_of_system_call(uint64_t system_call)
{
    static const uint8_t calls[] = {
#define IO_CALL(number, name, family, subject) [SYS_##name] = (number),
#if ARCH_HAS_OLD_CALLS
#define IO_OLD_CALL IO_CALL
#else
#define IO_OLD_CALL(...)
#endif
#include "common/format/io_calls.def"
#undef IO_CALL
#undef IO_OLD_CALL
    };
    return system_call < sizeof calls ? calls[system_call] : IO_CALL_NONE;
}

/* A call that is not recorded, but after which a descriptor or the working folder has a new name.
 */
enum io_renaming { IO_RENAMES_NOTHING, IO_RENAMES_FIRST, IO_RENAMES_SECOND, IO_RENAMES_FOLDER };

static inline enum io_renaming io_renaming_of_system_call(uint64_t system_call)
{
#if ARCH_HAS_OLD_CALLS
    if (system_call == SYS_dup2)
        return IO_RENAMES_SECOND;
#endif
    if (system_call == SYS_dup3)
        return IO_RENAMES_SECOND;
    if (system_call == SYS_chdir || system_call == SYS_fchdir)
        return IO_RENAMES_FOLDER;
    return system_call == SYS_bind ? IO_RENAMES_FIRST : IO_RENAMES_NOTHING;
}

static inline bool io_family_reads(enum io_family family)
{
    return family == IO_FAMILY_READ || family == IO_FAMILY_RECEIVE;
}

static inline bool io_family_writes(enum io_family family)
{
    return family == IO_FAMILY_WRITE || family == IO_FAMILY_SEND;
}

static inline bool io_family_is_counted(enum io_family family)
{
    return family != IO_FAMILY_MAP && family != IO_FAMILY_QUEUE;
}

/* How records hold a descriptor. */
enum io_descriptor_code { IO_NO_DESCRIPTOR, IO_WORKING_FOLDER, IO_FIRST_DESCRIPTOR };

/* The codes of what a call works on. For a call that takes a path, `descriptor` is the folder in
 * which a relative path starts. */
struct io_descriptors {
    uint32_t descriptor, source;
};

static inline uint32_t io_descriptor_code(uint64_t argument)
{
    return (int32_t)argument < 0 ? IO_NO_DESCRIPTOR : (uint32_t)argument + IO_FIRST_DESCRIPTOR;
}

static inline struct io_descriptors io_descriptors_of(enum io_subject subject,
                                                      const uint64_t *arguments)
{
    enum { FROM_WORKING_FOLDER = -100 }; /* AT_FDCWD */
    uint32_t first = io_descriptor_code(arguments[0]);
    switch (subject) {
    case IO_SUBJECT_NONE:
        return (struct io_descriptors){0};
    case IO_SUBJECT_PATH:
        return (struct io_descriptors){IO_WORKING_FOLDER, 0};
    case IO_SUBJECT_PATH_AT:
        return (struct io_descriptors){
            (int32_t)arguments[0] == FROM_WORKING_FOLDER ? IO_WORKING_FOLDER : first, 0};
    case IO_SUBJECT_FIRST_FROM_SECOND:
        return (struct io_descriptors){first, io_descriptor_code(arguments[1])};
    case IO_SUBJECT_FIRST_TO_SECOND:
        return (struct io_descriptors){io_descriptor_code(arguments[1]), first};
    case IO_SUBJECT_FIRST_TO_THIRD:
        return (struct io_descriptors){io_descriptor_code(arguments[2]), first};
    case IO_SUBJECT_FIFTH:
        return (struct io_descriptors){io_descriptor_code(arguments[4]), 0};
    default:
        return (struct io_descriptors){first, 0};
    }
}

/* The address of the path among the arguments, or 0. */
static inline uint64_t io_path_argument(enum io_subject subject, const uint64_t *arguments)
{
    return subject == IO_SUBJECT_PATH      ? arguments[0]
           : subject == IO_SUBJECT_PATH_AT ? arguments[1]
                                           : 0;
}

/* Experiments store these. */
enum io_file_type {
    IO_FILE_UNKNOWN,
    IO_FILE_STORED, /* a regular file, a folder or a block device */
    IO_FILE_DEVICE,
    IO_FILE_PIPE,
    IO_FILE_EVENT, /* it has no inode: eventfd, timerfd, inotify and the like */
    IO_FILE_STREAM,
    IO_FILE_DATAGRAM,
    /* Sockets with no peer. Their address is their own. */
    IO_FILE_LOCAL_STREAM,
    IO_FILE_LOCAL_DATAGRAM,
    IO_FILE_CLOSED,
};
