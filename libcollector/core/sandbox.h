/* Keeps the library's system calls within what the target's seccomp filters allow.
 *
 * The library makes a system call either with sandbox_call, or through one of the functions of libc
 * in SANDBOX_IMPORTS. Once a filter forbids anything, those imports are bound to guards. A call
 * that is forbidden, or missing from common/format/system_calls.def, then fails with EPERM and
 * never reaches the kernel. A filter on one thread is taken to hold for all. */
#pragma once

#include "common/format/system_calls.h"

#include <stdatomic.h>

/* X(function, system call, its arguments), in terms of the function's arguments a, b, c and so on.
 * Those that system_calls.def never fixes may be left as 0. */
/* clang-format off */
#define SANDBOX_IMPORTS(X) \
    X(syscall, a, b, c, d, e, f) \
    X(getpid, SYS_getpid, 0) \
    X(gettid, SYS_gettid, 0) \
    X(getppid, SYS_getppid, 0) \
    X(clock_gettime, SYS_clock_gettime, (int)a) \
    X(mmap, SYS_mmap, a, b, (int)c, (int)d) \
    X(munmap, SYS_munmap, 0) \
    X(mremap, SYS_mremap, a, b, c, (int)d) \
    X(madvise, SYS_madvise, a, b, (int)c) \
    X(sigaction, SYS_rt_sigaction, 0, 0, 0, sizeof(uint64_t)) \
    X(sigaltstack, SYS_sigaltstack, 0) \
    X(raise, SYS_tgkill, 0) \
    X(timer_create, SYS_timer_create, 0) \
    X(timer_settime, SYS_timer_settime, a, (int)b) \
    X(timer_delete, SYS_timer_delete, 0) \
    X(getrlimit, SYS_prlimit64, 0) \
    X(getrusage, SYS_getrusage, 0)
/* clang-format on */

#define SANDBOX_INDEX(function, ...) SANDBOX_INDEX_##function,
enum { SANDBOX_IMPORTS(SANDBOX_INDEX) SANDBOX_IMPORT_COUNT };

struct sandbox {
    _Atomic call_set forbidden;
    _Atomic uint32_t filter_count;
    /* libc's own functions */
    long (*imports[SANDBOX_IMPORT_COUNT])(long, long, long, long, long, long, long);
};

/* A system call that needs no symbol, leaves errno alone and is no cancellation point. Returns
 * minus the error number on failure. */
long sandbox_call(long number, long first, long second, long third, long fourth);

/* The forbidden calls that have one of `uses`, a set of enum call_use. */
call_set sandbox_forbidden_for(unsigned uses);

/* Takes on more restrictions. Call it before they come into force, where that is possible. */
void sandbox_restrict(struct filter_verdict verdict);

/* For a new program. `text` is the value of CONTROL_FILTERS_VARIABLE, or NULL. If the thread has
 * more filters than that accounts for, every call is taken to be forbidden. */
void sandbox_inherit(const char *text);

enum { SANDBOX_TEXT_SIZE = 32 };

/* The value of CONTROL_FILTERS_VARIABLE for a program that this process starts; "" for none. */
void sandbox_describe(char text[SANDBOX_TEXT_SIZE]);
