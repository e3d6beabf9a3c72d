/* Judges a seccomp filter on the calls of system_calls.def. This also runs inside the target: it
 * makes no system call and allocates nothing. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum call_use {
    USE_ESSENTIAL = 1, /* the library records nothing without it */
    USE_START = 2,     /* it cannot join an experiment */
    USE_TIMER = 4,     /* it cannot give a thread a timer */
    USE_OPTIONAL = 8,  /* it loses a detail, such as a thread's name */
    USE_LOADER = 16,   /* dlopen needs it, so the library cannot enter a running process */
    USE_HANDOVER = 32, /* the process cannot be sent an experiment that it may not open */
    USE_DEBUGGER = 64, /* a stop by a tracer leads to it */
    USE_FILTER = 128,  /* the debugger cannot count hits inside the process */
};

enum listed_call {
#define CALL(ID, name, use, arguments) CALL_##ID,
#include "common/format/system_calls.def"
#undef CALL
    CALL_COUNT
};

/* A set of enum listed_call. */
typedef uint64_t call_set;
_Static_assert(CALL_COUNT <= 64, "a call_set has a bit for each call");

#define CALL_BIT(call) ((call_set)1 << (call))
#define CALLS_ALL UINT64_MAX

enum { CALL_ARGUMENTS = 6 };

struct call_row {
    const char *name;
    long number;
    enum call_use use;
    struct call_argument {
        bool is_fixed;
        uint32_t value;
    } arguments[CALL_ARGUMENTS];
};

extern const struct call_row call_rows[CALL_COUNT];

/* What is known of the seccomp filters of a thread. All zeros means that it has none. */
struct filter_verdict {
    call_set forbidden;
    uint32_t filter_count; /* how many filters `forbidden` accounts for */
};

/* The calls for which the filter may do more than return an error, or which it never lets pass. */
call_set calls_forbidden_by(const struct sock_filter *program, size_t length);

/* The calls that have one of `uses`, a set of enum call_use. */
call_set calls_used_for(unsigned uses);

/* Whether this very call is one of the listed calls outside `forbidden`. */
bool calls_permit(call_set forbidden, long number, const long arguments[CALL_ARGUMENTS]);

/* The name of the first call of a set that is not empty. */
static inline const char *calls_first_name(call_set calls)
{
    return call_rows[__builtin_ctzll(calls)].name;
}
