/* The records of an experiment, as structures. records.def lists and explains them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    FORMAT_MAJOR = 1,
    FORMAT_MINOR = 1,
    RECORD_KIND_LIMIT = 128,
    RECORD_FIELD_LIMIT = 16,
    RECORD_TEXT_LIMIT = 8192,   /* a longer text is cut */
    RECORD_BYTES_LIMIT = 65536, /* and so are more bytes */
};

/* Stack nodes that need no definition. */
enum {
    NODE_ROOT = 0,      /* no stack; the parent of an outermost frame */
    NODE_TRUNCATED = 1, /* the parent of the last frame found, when there were more */
    NODE_FIRST = 2,
};

enum record_state_change {
    STATE_PAUSED,
    STATE_RESUMED,
    STATE_STOPPED, /* in the debugger */
    STATE_CONTINUED,
    STATE_CLOSED,
};

enum record_origin {
    ORIGIN_FOUNDER,
    ORIGIN_FORK,
    ORIGIN_EXEC,  /* the parent is the image that it replaced */
    ORIGIN_SPAWN, /* a fork and an exec in one, as by posix_spawn */
};

enum record_sample_reason {
    SAMPLE_START,
    SAMPLE_END,
    SAMPLE_PERIODIC,
    SAMPLE_STOP,
    SAMPLE_MANUAL,
    SAMPLE_PAUSE,
    SAMPLE_RESUME,
};

enum record_wait_kind {
    WAIT_MUTEX,
    WAIT_READ_LOCK,
    WAIT_WRITE_LOCK,
    WAIT_CONDITION,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_JOIN,
    WAIT_GIL, /* Python's global interpreter lock */
};

/* "mutex", "read lock" and so on. */
const char *record_wait_name(enum record_wait_kind kind);

/* Waiting on a condition, a barrier, a semaphore or a join is how an idle thread looks. */
static inline bool record_wait_is_for_lock(enum record_wait_kind kind)
{
    return kind == WAIT_MUTEX || kind == WAIT_READ_LOCK || kind == WAIT_WRITE_LOCK ||
           kind == WAIT_GIL;
}

/* Which part of a new thread's life a clock record covers. */
enum record_clock_part {
    CLOCK_PART_USUAL,
    CLOCK_PART_STARTUP, /* of a new process or program, before it could be sampled */
    CLOCK_PART_FIRST,   /* up to its first sample; it is sampled every `tick_ns` */
    CLOCK_PART_LAST,    /* since its last sample; threads with one start function share `routine` */
    CLOCK_PART_COLLECTOR, /* the library's own start in a new thread or program */
};

enum record_offcpu_reason { OFFCPU_LOCK, OFFCPU_SLEEP, OFFCPU_IO, OFFCPU_IDLE, OFFCPU_RUNNABLE };

/* What gives a Python program its small objects. Heap tracing sees only those of malloc. */
enum record_python_allocator {
    PYTHON_ALLOCATOR_UNKNOWN,
    PYTHON_ALLOCATOR_PYMALLOC,
    PYTHON_ALLOCATOR_MALLOC,
    PYTHON_ALLOCATOR_MIMALLOC,
};

/* Why events stopped before the experiment closed. */
enum record_halt { HALT_NONE, HALT_LIMIT, HALT_DISK_FULL, HALT_NO_MEMORY };

/* RECORD_CLOCK, and so on. */
enum record_kind {
#define RECORD(NAME, name, number, class, fields)                                                  \
    RECORD_##NAME = number, record_kind_of_##name = number,
#include "common/format/records.def"
#undef RECORD
};

/* struct record_clock, and so on. Every member takes eight bytes. */
#define NUMBER(name) uint64_t name;
#define SIGNED(name) int64_t name;
#define TEXT(name) const char *name;
#define BYTES(name)                                                                                \
    const void *name;                                                                              \
    uint64_t name##_size;
#define TIME NUMBER
#define STACK NUMBER
#define ADDRESS NUMBER
#define PARENT NUMBER
#define CODE NUMBER
#define DERIVED NUMBER
#define RECORD(NAME, name, number, class, fields)                                                  \
    struct record_##name {                                                                         \
        fields                                                                                     \
    };
#include "common/format/records.def"
#undef RECORD
#undef NUMBER
#undef SIGNED
#undef TEXT
#undef BYTES
#undef TIME
#undef STACK
#undef ADDRESS
#undef PARENT
#undef CODE
#undef DERIVED

union record_field {
    uint64_t number;
    const void *pointer;
};

struct record {
    enum record_kind kind;
    uint32_t process; /* its number in the experiment, from 1; 0 for the experiment as a whole */
    uint32_t tid;     /* 0 for the process as a whole */
    uint64_t time_ns; /* CLOCK_MONOTONIC of the host that recorded it */
    union {
        union record_field fields[RECORD_FIELD_LIMIT];
#define RECORD(NAME, name, number, class, fields) struct record_##name name;
#include "common/format/records.def"
#undef RECORD
    };
};

/* How a field is stored; see docs/format.md. */
enum field_coding {
    FIELD_NUMBER = 'n',
    FIELD_SIGNED = 'i',
    FIELD_TIME = 't',
    FIELD_STACK = 's',
    FIELD_ADDRESS = 'a',
    FIELD_PARENT = 'p',
    FIELD_CODE = 'c',
    FIELD_TEXT = 'x',
    FIELD_BYTES = 'b',
    FIELD_DERIVED = '-', /* not stored */
};

struct record_layout {
    char codings[RECORD_FIELD_LIMIT + 1]; /* a string of enum field_coding; "" if unknown */
    bool is_essential;
};

extern const struct record_layout record_layouts[RECORD_KIND_LIMIT];

/* The record's own stack, which is always its first field, or NODE_ROOT. */
static inline uint64_t record_stack(const struct record *record)
{
    return record_layouts[record->kind].codings[0] == FIELD_STACK ? record->fields[0].number
                                                                  : NODE_ROOT;
}
