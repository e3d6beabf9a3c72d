/* How probes that call libcollector.so get into a process, with or without a debugger.
 *
 * The library cannot read symbols or decode instructions, so for each object that it sees it
 * reserves memory nearby and asks the collector for an *image*: the probes' code for those very
 * addresses, the rows that map the code back, and the jumps to write over the object.
 *
 * A question is posed and answered as in identity.h. An image that is larger than an answer is
 * asked for piece by piece. No question depends on an earlier one, so any can be repeated. */
#pragma once

#include "common/unwind/probe_map.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>

/* The library's struct probe_image_list. */
#define PROBE_IMAGES_SYMBOL "cdbx_collector_probes"

/* int prepare(void): maps the current images of all objects, and leaves them PROBE_IMAGE_PREPARED.
 * It takes no lock, so any thread can call it at any place. Returns 0, or EAGAIN if a thread was
 * stopped in the middle of the same work. */
#define PROBE_PREPARE_SYMBOL "cdbx_collector_prepare_probes"

/* void changing(void): does nothing. The library calls it before it writes or removes jumps. A
 * debugger puts a breakpoint on it, does that work itself, and changes the images' states. */
#define PROBE_CHANGING_SYMBOL "cdbx_collector_changing_probes"

enum probe_entry {
#define PROBE_ENTRY(NAME, function) PROBE_ENTRY_##NAME,
#include "common/format/probe_entries.def"
#undef PROBE_ENTRY
    PROBE_ENTRY_COUNT
};

enum {
    PROBE_QUESTIONS = 4,
    PROBE_ANSWER_BYTES = 16 << 10,
    PROBE_KNOWN_OBJECTS = 512,
    PROBE_JUMP_CAPACITY = 7,
    PROBE_BLOCK_OFFSET = 64, /* where a chunk that holds no records has its contents */
};

struct image_jump {
    uint64_t address;
    uint64_t origin; /* where a thread at `address` is in the program */
    uint8_t length;
    /* A thread may be on its way through it, so it can be removed only while all are stopped. */
    bool is_relay;
    uint8_t original[PROBE_JUMP_CAPACITY], replacement[PROBE_JUMP_CAPACITY];
};

/* The code comes first. Rows and jumps follow at these offsets. */
struct probe_layout {
    uint32_t size; /* 0 if the object has no probes */
    uint32_t code_size;
    uint32_t rows_offset, row_count;
    uint32_t jumps_offset, jump_count;
};

enum probe_image_state {
    PROBE_IMAGE_FREE,     /* it has no memory */
    PROBE_IMAGE_PREPARED, /* its jumps have not been written */
    PROBE_IMAGE_PLANTED,
    PROBE_IMAGE_LEAVING, /* its jumps are to be removed, or some could not be */
    PROBE_IMAGE_RETIRED, /* it has no jumps; a thread may still be in its code */
};

struct probe_image {
    uint64_t next;          /* the address of another, or 0 */
    _Atomic uint32_t state; /* enum probe_image_state */
    uint64_t object;        /* an address in it */
    uint64_t bias;
    uint64_t base, capacity;
    struct probe_layout layout;
};

struct probe_image_list {
    _Atomic uint64_t first;
};

struct probe_request {
    int32_t pid;
    uint64_t key;    /* of the object and the generation, as in `known` */
    uint64_t inside; /* an address in one of its mappings */
    uint64_t bias;
    uint64_t base, capacity; /* of the reserved memory; 0 to ask only for the size */
    uint64_t offset;         /* of the piece */
    uint64_t entries[PROBE_ENTRY_COUNT];
};

struct probe_question {
    _Atomic uint32_t asked, answered;
    struct probe_request request;
    char path[PATH_MAX];
    bool is_refused; /* the reserved memory does not suit */
    struct probe_layout layout;
    uint8_t piece[PROBE_ANSWER_BYTES];
};

/* Lies in a chunk of the events file. */
struct probe_exchange {
    _Atomic uint32_t is_answering, is_planning;
    _Atomic uint32_t last_ticket, doorbell, heartbeat;
    /* Spares most questions about sizes. An entry is a key's high half and the image's size, at the
     * index that the key's low half gives. */
    _Atomic uint64_t known[PROBE_KNOWN_OBJECTS];
    struct probe_question questions[PROBE_QUESTIONS];
};

/* Why the library left an object without its probes. */
enum probe_failure {
    PROBE_FAILURE_NO_ANSWER,
    PROBE_FAILURE_NO_MEMORY,
    PROBE_FAILURE_PROTECTED,
    PROBE_FAILURE_CHANGED_CODE,
    PROBE_FAILURE_COUNT
};

/* Part of the control block. */
struct control_probes {
    _Atomic uint64_t exchange;   /* the offset of its chunk, or 0 if no probe has been asked for */
    _Atomic uint32_t generation; /* changes whenever other probes are wanted */
    uint32_t stream;             /* of the chunks that hold no records */
    _Atomic uint32_t failures[PROBE_FAILURE_COUNT];
};

static inline _Atomic uint64_t *probe_known_entry(struct probe_exchange *exchange, uint64_t key)
{
    return &exchange->known[(uint32_t)key % PROBE_KNOWN_OBJECTS];
}

/* The top bit of a key is set, so that no key matches an empty entry. */
static inline uint64_t probe_known_tag(uint64_t key_or_entry)
{
    return key_or_entry >> 32 << 32;
}
