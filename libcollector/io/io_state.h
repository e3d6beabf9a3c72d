/* The state of I/O tracing. Probes before and after each system call of the C library and the
 * loader call io_probes.c, which records the usual call by itself and leaves any other to the
 * files beside it. */
#pragma once

#include "common/format/io_calls.h"
#include "libcollector/core/region.h"
#include "libcollector/probes/probe_clock.h"

#define IO_INLINE static inline __attribute__((always_inline))

enum {
    IO_OFF = LIBRARY_SKIPS_ALL(io),
    IO_NESTING = 4,
    IO_GENERATIONS = 4096,
};

struct io_process {
    /* By a descriptor's code, modulo the size. It changes whenever the name may have changed. */
    _Atomic uint32_t generations[IO_GENERATIONS];
    /* From the thread pointer to the list of glibc's _pthread_cleanup_push, or 0 if unknown. */
    ptrdiff_t cleanup_offset;
};

extern LIBRARY_GLOBAL struct io_process io_process;

/* A system call whose first probe has run. */
struct io_pending {
    uint64_t sp;       /* 0 once a jump is known to have left it */
    uint64_t start_ns; /* 0 if it is not recorded */
    uint64_t start_cpu_ns;
    uint64_t arguments[MACHINE_CALL_ARGUMENTS];
    uint8_t call;     /* enum io_call_number */
    uint8_t renaming; /* enum io_renaming */
    bool is_transfer; /* a read or write that is recorded; it may have no `arguments` */
};

struct io_thread {
    uint32_t depth;
    _Atomic uint32_t missed_count; /* calls that are yet to be recorded as a loss */
    bool has_totals;
    struct region named; /* by a descriptor's code: the generation that the stream has, or 0 */
    struct probe_clock clock;
    struct io_pending pending[IO_NESTING]; /* a signal handler's calls come after the one it met */
};

HOOKS_DEFINE_STATE_OF(io)

/* Never 0. */
static inline uint32_t io_generation(uint32_t code)
{
    return atomic_load_explicit(&io_process.generations[code % IO_GENERATIONS],
                                memory_order_relaxed) |
           1;
}

static inline void io_forget_name(uint32_t code)
{
    io_process.generations[code % IO_GENERATIONS] += 2;
}

static inline bool io_is_named(const struct io_thread *io, uint32_t code)
{
    return (LIKELY(code < io->named.size / sizeof(uint32_t)) &&
            LIKELY(((uint32_t *)io->named.base)[code] == io_generation(code))) ||
           UNLIKELY(code == IO_NO_DESCRIPTOR);
}

/* io_naming.c. These need much stack, and must not be left by a jump. */

/* Records what the descriptor stands for, unless the thread's stream has that already. */
void io_record_descriptor(struct library_thread *thread, uint32_t code);
/* Returns whether the call starts from its descriptor; one with an absolute path does not. */
bool io_record_given_argument(struct library_thread *thread, const struct io_pending *call);
/* For a call that has succeeded, and that has room for the sender's address. */
void io_record_sender(struct library_thread *thread, const struct io_pending *call);
/* The bytes of the first `count` messages of a call that moved several. */
int64_t io_sum_messages(const struct io_pending *call, int64_t count);

/* io_hooks.c: records the kernel's counts for the calling thread. */
void io_record_totals(struct library_thread *thread);
