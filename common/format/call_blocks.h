/* What the probes for counts and spans are told, and what they keep for each thread.
 *
 * A thread's counters and open spans lie in *blocks*: chunks of the events file that hold no
 * records. The collector can thus turn them into records at any time, also after a SIGKILL. */
#pragma once

#include "common/format/probe_exchange.h"
#include "common/format/probe_program.h"

/* void handover(const struct open_span *): does nothing. A debugged process calls it for a span
 * whose return the debugger must await: a slow one, or one that leaves by a tail call that no probe
 * follows. The library then forgets the span. */
#define SPAN_HANDOVER_SYMBOL "cdbx_collector_hand_over_span"

enum {
    CALL_BLOCK_COUNTERS = 160, /* fill a page */
    CALL_COUNTER_BLOCKS = 256, /* of one thread */
    SPAN_SLOTS = 64,
    SPAN_LABEL_LIMIT = 4352, /* bytes, after escaping */
};

/* Part of the control block. */
struct control_calls {
    _Atomic uint64_t newest_block; /* the offset of its chunk */
    /* Each kind of span has a slot, and a serial number that is not 0. A probe whose number is not
     * the one here belongs to a request that has been withdrawn. */
    _Atomic uint8_t span_serials[SPAN_SLOTS];
    _Atomic uint64_t spans_seen;      /* a bit for each slot whose function has been called */
    _Atomic uint64_t spans_cut_short; /* ended at a tail call that no probe follows */
    _Atomic uint64_t spans_lost;      /* were nested too deeply */
};

enum call_block_kind { CALL_BLOCK_OF_COUNTERS, CALL_BLOCK_OF_SPANS };

/* Lies at PROBE_BLOCK_OFFSET in its chunk. Counters or spans follow it. */
struct call_block {
    uint64_t older; /* the offset of another block's chunk, or 0 */
    uint32_t kind;  /* enum call_block_kind */
    uint32_t process, tid;
    int32_t pid;
    /* Spans lie at offsets from the block's start, from its end to `used`. */
    uint32_t capacity;
    _Atomic uint32_t used;
    uint32_t newest;               /* the last span's offset, or 0 */
    uint64_t exit_ns, exit_cpu_ns; /* the clocks as its process began to end, or 0 */
};

struct call_counter {
    uint64_t address; /* of the function; 0 until it is called */
    _Atomic uint64_t calls;
    _Atomic uint64_t recorded; /* how many of them have become records */
};

/* Takes over the calls that nobody has recorded yet. */
static inline uint64_t call_counter_claim(struct call_counter *counter)
{
    uint64_t calls = counter->calls, recorded = counter->recorded;
    while (recorded < calls)
        if (atomic_compare_exchange_weak(&counter->recorded, &recorded, calls))
            return calls - recorded;
    return 0;
}

/* The data of a probe that counts. */
struct count_site {
    uint32_t block, counter;
};

struct span_moment {
    uint64_t time_ns, cpu_ns, stopped_ns;
};

enum open_span_flag {
    SPAN_IS_CLOSED = 1,
    SPAN_AWAITS_LABEL = 2,
    SPAN_HAS_UNTIL = 4,  /* another function's entry ends it, and not its own return */
    SPAN_IS_WATCHED = 8, /* for `stop slow`: it is not recorded */
    SPAN_IS_AWAY = 16,   /* it has made a tail call, and ends at its return address */
    SPAN_HAS_END = 32,   /* `end` is set; with SPAN_HAS_UNTIL, only for now */
    SPAN_HAS_TAILS = 64, /* its function can be entered again in the same frame */
    SPAN_LOOPS = 128,    /* an inlined copy that can pass its first instruction again */
};

/* Whether a label is a text, or a number that the reader writes in decimal. */
enum span_label_form {
    SPAN_LABEL_TEXT,
    SPAN_LABEL_SIGNED,
    SPAN_LABEL_UNSIGNED,
    SPAN_LABEL_FORMS = 4,
};

struct open_span {
    uint64_t frame; /* the caller's stack pointer; with SPAN_HAS_UNTIL, the function's own */
    uint64_t return_address;
    uint32_t older; /* the offset of the span before it, or 0 */
    uint16_t text_size, copy;
    uint8_t slot, serial;
    uint8_t flags; /* enum open_span_flag */
    uint8_t form;  /* enum span_label_form */
    struct span_moment start, end;
    uint64_t end_frame; /* with SPAN_HAS_UNTIL */
    uint64_t number;
    char text[]; /* the label with its NUL, unless `text_size` is 0 */
};

enum span_event {
    SPAN_EVENT_LABEL,     /* the parameters are now in place */
    SPAN_EVENT_UNTIL,     /* the entry of the function that ends the span */
    SPAN_EVENT_TAIL_CALL, /* to code that has no probes at its exits */
    SPAN_EVENT_RETURNED,  /* just after a call of a function that has such a tail call */
    SPAN_EVENT_CATCH,     /* the entry of a function that each handler of an exception calls */
    SPAN_EVENT_LONGJMP,   /* its entry */
};

/* The data of a span's probe. The label's steps follow it, or the return addresses that have
 * probes. */
struct span_site {
    uint8_t slot, serial;
    uint8_t event;  /* enum span_event, for PROBE_ENTRY_SPAN_EVENT */
    uint8_t flags;  /* enum open_span_flag, for a new span */
    uint16_t copy;  /* tells inlined copies apart; 0 for the function itself */
    uint16_t count; /* of the label's words, or of the return addresses */
    uint8_t frame_register;
    bool needs_debugger; /* Only a process that is being debugged begins the span. */
    int32_t frame_offset;
    uint64_t slow_ns; /* with SPAN_IS_WATCHED */
};

/* A label is a program of struct probe_step, on integers, with these further operations. The
 * `number` of its STEP_ADDRESS counts from the probe's own place in the program. */
enum label_operation {
    LABEL_PART = 64, /* giving up from here on writes why, and goes on at the index `number` */
    LABEL_TEXT,      /* writes `number` bytes, which take the place of the next steps */
    /* These pop what they write. */
    LABEL_NUMBER, /* is the whole label, and the last step */
    LABEL_DECIMAL,
    LABEL_HEXADECIMAL,
    LABEL_CHARACTER,
    /* Pop a size and an address, and write at most `number` characters. `is_signed` adds quotes. */
    LABEL_STRING, /* ends at a NUL too */
    LABEL_BYTES,
};

static inline const void *span_site_extra(const struct span_site *site)
{
    return site + 1;
}
