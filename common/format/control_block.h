/* The control block: how the collector, outside the target, controls libcollector.so inside it.
 *
 * The block is the second page of the `events` file and the thread table follows it. Both are
 * shared by every recorded process, and zero is a valid initial value for all of it.
 *
 * Starting
 *   Fill `settings` and `state`, set `version`, and then either
 *   - launch with the library in LD_PRELOAD and CONTROL_EVENTS_VARIABLE naming the file, or
 *   - make a thread dlopen the library (RTLD_NOW | RTLD_GLOBAL) and call CONTROL_START_SYMBOL.
 *     The same call starts each later experiment in that process, preloaded or not.
 *   `images_started` above zero proves that the library is recording.
 *
 * Everything else is a store to this block, valid at any stop or while the target runs. "Flush" is
 * explained below. It records CPU time if the experiment was recording, and else drops it.
 *   stop     Flush, then take the sample point. Just before the target continues, add the time that
 *            it stood still to `stopped_ns`.
 *   sample   Flush, then take the sample point. A periodic one needs no flush.
 *   pause    Flush, store `paused_ns`, set CONTROL_PAUSED.
 *   resume   Flush, store `resumed_ns`, clear CONTROL_PAUSED.
 *   call     Around a debugger's call into the target: flush and set CONTROL_IN_CALL; afterwards
 *            flush and clear it.
 *   disable  Flush, set CONTROL_CLOSED. Threads unmap the file when they next enter the library
 *            and may first finish one record, so replace or unlink the file, but never truncate it.
 *
 * To flush: for each of the first `thread_slots_used` slots whose `tid` is positive and that has
 * CONTROL_THREAD_CLOCKED, read the thread's CPU time (the first field of
 * /proc/PID/task/TID/schedstat) and call control_thread_claim_cpu. The result is recorded for that
 * thread as a clock event with no stack, which reports show as <Unattributed>. The next clock
 * sample then weighs only what came after. Then, for each slot that stands for a process's other
 * threads, call control_claim_other_threads_cpu, whose result is recorded with no thread. The
 * library flushes by itself when a thread or process ends, at exec, and in the collectorAPI calls,
 * which also change `state`.
 */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/format/call_blocks.h"
#include "common/format/data_kinds.h"
#include "common/format/identity.h"

/* Holds the absolute path of the `events` file. */
#define CONTROL_EVENTS_VARIABLE "CDBX_EVENTS"

/* For a program that starts under seccomp filters, holds their struct filter_verdict in
 * hexadecimal, as FILTER_COUNT:FORBIDDEN. */
#define CONTROL_FILTERS_VARIABLE "CDBX_FILTERS"

/* int start(const char *events_path, int descriptor, call_set forbidden, uint32_t filter_count):
 * returns 0 or an errno value. The last two arguments describe the process's seccomp filters.
 * If `descriptor` is not negative, it is the file, open for reading and writing in the target,
 * and is closed by the call; the path is then only handed to descendants. The call takes the
 * loader's lock, so it needs the same safe point as dlopen. EAGAIN means that this thread was
 * stopped inside the library: try again elsewhere. EPROTO means another CONTROL_VERSION.
 * EBUSY means that a living collector is recording the process.
 * Afterwards, for each thread that blocks CONTROL_CLOCK_SIGNAL, unblock it (PTRACE_SETSIGMASK)
 * and set CONTROL_THREAD_MASKED in its slot; otherwise all its time is <Unattributed>. If the
 * file's `stores_may_fail`, do the same with SIGBUS and CONTROL_THREAD_MASKED_FAULTS. */
#define CONTROL_START_SYMBOL "cdbx_collector_start"

/* void prepare(uint64_t private_start): gives the calling thread a signal stack. After a late
 * start, make each thread call it with the value in its slot and with signals blocked, wherever it
 * is. */
#define CONTROL_PREPARE_SYMBOL "cdbx_collector_prepare_thread"

/* void trigger(enum control_trigger, uint64_t bytes, void *block): does nothing. The responsible
 * thread of a debugged process calls it after recording the allocation of `bytes` at `block`: put a
 * breakpoint on it. */
#define CONTROL_TRIGGER_SYMBOL "cdbx_collector_trigger"

/* The library's struct control_debugging. */
#define CONTROL_DEBUGGING_SYMBOL "cdbx_collector_debugging"

enum {
    CONTROL_VERSION = 5,
    CONTROL_STATE_CHANGES = 256,
    CONTROL_OFFSET = 4096,
    CONTROL_THREADS_OFFSET = 8192,
    CONTROL_THREAD_SLOTS = 32704, /* the table ends at 4 MB */
    CONTROL_AWAITED_PIDS = 64,
    CONTROL_HANDOVERS = 32,
    CONTROL_CLOCK_SIGNAL = 60, /* a real-time signal; a debugger passes it on silently */
};

/* Bits of `state`. Events are recorded while none is set. Releases of memory, load objects and
 * threads are recorded until CONTROL_CLOSED, which is never cleared. */
enum control_state {
    CONTROL_PAUSED = 1,
    CONTROL_IN_CALL = 2,
    CONTROL_CLOSED = 4,
};

enum control_clock {
    CONTROL_CLOCK_OFF,
    CONTROL_CLOCK_SIGNALS,
    /* The ring engine samples. Each thread keeps a slow timer, and moves to signals for good when
     * its slot has CONTROL_THREAD_WANTS_SIGNALS. */
    CONTROL_CLOCK_STANDBY,
};

/* `settings.features` is a set of enum data_kind, together with these bits. */
enum control_feature {
    CONTROL_PYTHON = 1 << 28, /* stacks include Python's frames */
    CONTROL_FOLLOW = 1 << 29,
    CONTROL_RELEASE_STACKS = 1 << 30, /* with DATA_HEAP: releases carry a stack, for showblock */
};

/* As `sync_threshold_ns`: the library measures a threshold and stores it there. */
#define CONTROL_CALIBRATE UINT64_MAX

#define CONTROL_PYTHON_SYMBOLS                                                                     \
    {                                                                                              \
        "PyEval_EvalCode", "Py_Version", "Py_Is", "_PyRuntime", "PyCode_Type",                     \
            "_Py_ForgetReference", "Py_IgnoreEnvironmentFlag", "PyGILState_GetThisThreadState"     \
    }

/* An executable that holds Python's interpreter and does not export it; all zeros for none. */
struct control_python {
    uint64_t file_size, file_modified_ns;
    uint64_t addresses[8]; /* of CONTROL_PYTHON_SYMBOLS, as linked; 0 for one that it lacks */
};

/* Fixed before the library starts. */
struct control_settings {
    uint32_t clock;    /* enum control_clock */
    uint32_t features; /* enum data_kind and enum control_feature */
    uint64_t clock_interval_ns;
    uint64_t clock_tick_ns;     /* the kernel's */
    uint64_t heap_sample_bytes; /* 0 records every allocation */
    uint64_t sync_threshold_ns; /* 0 records every call, even one that does not wait */
    /* Unless it is 0, each process catches this signal and sends it on to `relay_pid`. */
    int32_t relay_signal, relay_pid;
    int32_t founder_pid; /* its end is recorded from outside; the others record their own */
    struct control_python python;
};

enum control_trigger {
    CONTROL_TRIGGER_ALLOCATION = 1,
    CONTROL_TRIGGER_HEAP_SIZE,
};

/* Changed at any stop; zero disarms. Both need DATA_HEAP. */
struct control_triggers {
    _Atomic uint64_t allocation_bytes; /* fires on each allocation or mapping at least this large */
    /* Fires on each allocation that leaves `live_bytes` above this limit. `live_bytes` may be too
     * high, as it includes the threads' credit and older blocks whose release was not counted. So
     * correct it when arming and at each hit, and continue silently if it is then below the limit.
     * Once the library counts, it must not miss a release: disarm with INT64_MAX, not with zero. */
    _Atomic uint64_t heap_bytes;
    /* Also fires on each allocation that finds `live_bytes` less `unsized_bytes` at or below it. */
    _Atomic uint64_t heap_floor_bytes;
    /* To correct: store the experiment's figure in `live_bytes`, zero `unsized_bytes`, and add one
     * to this. Do so after a change of the limits, too. */
    _Atomic uint32_t corrections;
    _Alignas(64) _Atomic int64_t live_bytes;
    _Atomic int64_t unsized_bytes; /* at least the releases that `live_bytes` has missed */
};

/* What a debugger tells one process. It is in the library's private memory, not in the control
 * block, and the debugger changes it while the process is stopped. A fork's child gets a copy. */
struct control_debugging {
    _Atomic int32_t pid;               /* The process is being debugged if this is its ID. */
    _Atomic uint64_t final_stopped_ns; /* if it is not: stands for the block's `stopped_ns` */
    struct control_triggers triggers;
};

/* What the library could not do, for `collector status` and the experiment's warnings. The limit
 * and a full disk are counted by the writer, in the file's header. */
struct control_losses {
    _Atomic uint64_t events;             /* for want of memory */
    _Atomic uint32_t threads_untimed;    /* no CPU timer could be made: see RLIMIT_SIGPENDING */
    _Atomic uint32_t images_expected;    /* exec and spawn calls whose program has not joined */
    _Atomic uint32_t own_allocators;     /* processes whose executable defines its own malloc */
    _Atomic uint64_t unsampled_cpu_ns;   /* used by threads that the library never saw */
    _Atomic uint32_t threads_unmapped;   /* got no state, to leave the target its address space */
    _Atomic uint32_t threads_filtered;   /* got no timer, because of a seccomp filter */
    _Atomic uint32_t processes_filtered; /* left the experiment for a filter that they installed */
    _Atomic uint64_t vital_calls;        /* the call_set for which they left */
    _Atomic uint32_t handovers_pending;  /* were asked for, and have not been granted */
    _Atomic uint32_t other_namespaces;   /* calls of dlmopen, whose plug-ins get their own libc */
    _Atomic uint32_t unknown_locks;      /* processes whose locks failed glibc_locks_are_as_known */
};

/* A process's request that the ring engine take its clock samples. The collector grants it by
 * flushing the process's slots, clearing CONTROL_THREAD_CLOCKED and setting CONTROL_THREAD_OUTSIDE
 * in them. Until then the library samples what it can. */
struct control_handover {
    _Atomic int32_t pid; /* 0 if the entry is free, -1 while it is being filled */
    uint32_t process, pid_namespace;
    uint64_t left_cpu_ns; /* the process's CPU clock as it left the experiment; 0 if it stays */
};

struct control_block {
    uint32_t version;
    /* `launcher` and `owner` are robust futexes, one of which holds the collector's thread ID while
     * it records. It is `owner` if the recording must end with the collector. */
    _Atomic uint32_t launcher;
    union {
        struct {
            _Atomic uint32_t state; /* enum control_state */
            _Atomic uint32_t owner;
        };
        _Atomic uint64_t state_and_owner;
    };
    struct control_settings settings;
    _Atomic uint64_t stopped_ns; /* total time stopped in the debugger, taken off lock waits */
    _Atomic uint64_t paused_ns;  /* CLOCK_MONOTONIC at the last pause; waits are cut there */
    _Atomic uint64_t resumed_ns; /* the same for the last resume */

    /* Written by the library. */
    _Alignas(64) _Atomic uint32_t images_started; /* the founder, and each fork and exec */
    _Atomic uint32_t thread_slots_used;
    struct control_losses losses;
    _Atomic uint32_t deadlocks_found;
    /* The latest pauses and resumes by the program itself, for data sources that learn of them
     * late. Each is its time, with the lowest bit set for a pause, at its number modulo the size.
     */
    _Atomic uint64_t state_change_count;
    _Atomic uint64_t state_changes[CONTROL_STATE_CHANGES];

    /* Descendants that may yet join the experiment. A static program never joins, and need not be
     * waited for once it has ended. */
    _Atomic uint32_t forks_expected;
    _Atomic uint32_t awaits_unknown_pid; /* some program was started that is not listed here */
    _Atomic int32_t awaited_pids[CONTROL_AWAITED_PIDS];

    struct control_identity identity;
    struct control_handover handovers[CONTROL_HANDOVERS];

    /* The founder's exit code plus one, for a collector that is not its parent; 0 until it exits.
     */
    _Atomic uint32_t founder_exit;

    struct control_probes probes;
    _Alignas(64) struct control_calls calls;
};

/* Bits of a slot's `flags`. */
enum control_thread_flag {
    CONTROL_THREAD_CLOCKED = 1,        /* the signal engine accounts for this thread's CPU time */
    CONTROL_THREAD_WANTS_SIGNALS = 2,  /* set from outside; see CONTROL_CLOCK_STANDBY */
    CONTROL_THREAD_MASKED = 4,         /* the target believes CONTROL_CLOCK_SIGNAL to be blocked */
    CONTROL_THREAD_EXECUTING = 8,      /* inside exec */
    CONTROL_THREAD_EXITING = 16,       /* its process is ending; set from outside if killed */
    CONTROL_THREAD_MASKED_FAULTS = 32, /* the target believes SIGBUS to be blocked */
    CONTROL_THREAD_OUTSIDE = 64,       /* see struct control_handover */
    CONTROL_THREAD_NEW_OBJECT = 128,   /* it has announced an object; cleared from outside */
    /* With CONTROL_THREAD_WANTS_SIGNALS: the process's later threads, and those of its forks, are
     * to start with signals. */
    CONTROL_THREAD_MOVES_PROCESS = 1 << 12,
};

/* What the library has read from /proc, which the kernel counts as the thread's I/O. */
struct control_own_reads {
    uint64_t count, bytes;
};

/* One live thread; or, if `tid` is control_other_threads_tid(pid), the CPU time of a process's
 * threads that have ended or that have no slot. Only slots below `thread_slots_used` have disk
 * space behind them. */
struct control_thread {
    _Alignas(128) _Atomic int32_t tid; /* 0 if the slot is free, -1 while it is being filled */
    int32_t pid;
    uint32_t process;                  /* the number of its process in the experiment */
    _Atomic uint32_t flags;            /* enum control_thread_flag */
    _Atomic uint64_t accounted_cpu_ns; /* the thread's CPU clock, as far as it has been recorded */
    /* CLOCK_MONOTONIC when the thread moved from standby to signals, or 0. Drop its ring samples
     * from then on. */
    _Atomic uint64_t signals_since_ns;

    /* With DATA_LOCKS, the wait in progress; `stop lockwait` polls these. It has lasted
     * now - wait_start_ns - (stopped_ns - wait_stopped_ns). */
    _Atomic uint64_t wait_start_ns; /* 0 when not waiting; stored last */
    uint64_t wait_stopped_ns;       /* the block's `stopped_ns` when the wait began */
    uint64_t wait_object;           /* the address of the lock */
    uint32_t wait_kind;             /* as in the wait's record */

    /* The library's state for this thread, which holds its signal stack. */
    uint32_t private_size;
    uint64_t private_start;

    uint32_t pid_namespace; /* the inode of the one in which `tid` and `pid` hold; 0 if unknown */

    /* With DATA_IO, the call in progress, timed like a wait; `stop iowait` polls these. */
    _Atomic uint64_t io_start_ns;
    uint64_t io_stopped_ns;
    struct control_own_reads own_reads;
};

/* Starts each page-aligned part of the library's own memory that holds stale pointers into the
 * target's heap. A search for leaks skips `size` bytes. */
struct control_private {
    uint64_t mark; /* CONTROL_PRIVATE_MARK plus its own address */
    uint64_t size;
};

#define CONTROL_PRIVATE_MARK UINT64_C(0x7669727078626463) /* "cdbxpriv" */

_Static_assert(sizeof(struct control_block) <= CONTROL_THREADS_OFFSET - CONTROL_OFFSET,
               "the control block is one page");

/* The first byte of the file after the thread table. */
#define CONTROL_END_OFFSET                                                                         \
    (CONTROL_THREADS_OFFSET + CONTROL_THREAD_SLOTS * sizeof(struct control_thread))

/* Whether the experiment has been closed, or its owner has died. */
static inline bool control_has_ended(const struct control_block *control)
{
    return atomic_load_explicit(&control->state_and_owner, memory_order_relaxed) &
           (CONTROL_CLOSED | (uint64_t)FUTEX_OWNER_DIED << 32);
}

static inline bool control_has_collector(const struct control_block *control)
{
    return (control->launcher | control->owner) & FUTEX_TID_MASK;
}

/* Takes over the CPU time that the thread has used up to the reading `cpu_ns` of its clock and
 * that nobody has recorded yet. Safe against the thread's own signal handler. */
static inline uint64_t control_thread_claim_cpu(struct control_thread *thread, uint64_t cpu_ns)
{
    uint64_t accounted_ns = atomic_load(&thread->accounted_cpu_ns);
    while (accounted_ns < cpu_ns)
        if (atomic_compare_exchange_weak(&thread->accounted_cpu_ns, &accounted_ns, cpu_ns))
            return cpu_ns - accounted_ns;
    return 0;
}

static inline int32_t control_other_threads_tid(int32_t pid)
{
    return -1 - pid;
}

/* Takes over the CPU time of a process that none of its threads' slots accounts for. The process's
 * clock is read first, and the sum of those slots made after. */
static inline uint64_t control_claim_other_threads_cpu(struct control_thread *slot,
                                                       uint64_t process_cpu_ns,
                                                       uint64_t threads_cpu_ns)
{
    return process_cpu_ns > threads_cpu_ns
               ? control_thread_claim_cpu(slot, process_cpu_ns - threads_cpu_ns)
               : 0;
}

/* Small amounts are ignored, since every thread uses some CPU time before its timer starts and
 * after it stops. */
static inline void control_count_unsampled(struct control_losses *losses, uint64_t cpu_ns)
{
    enum { NOTABLE_NS = 50000000 };
    if (cpu_ns >= NOTABLE_NS)
        losses->unsampled_cpu_ns += cpu_ns;
}

/* Whether a slot's `tid` and `pid` mean the same to a process in `pid_namespace`. */
static inline bool control_thread_is_visible(const struct control_thread *thread,
                                             uint32_t pid_namespace)
{
    return !thread->pid_namespace || !pid_namespace || thread->pid_namespace == pid_namespace;
}
