/* libcollector.so: the part of the collector that runs inside the target.
 *
 * Rules for everything in this folder:
 * - No helper thread, and no descriptor kept open.
 * - Nothing from the target's allocator or stdio, and no loader lock, in a handler or a wrapper.
 * - No change to the target's frames or to errno. No cancellation point that the wrapped function
 *   does not have. Every read of a stack is bounded.
 * - Wrappers work before the constructor and after the destructor.
 * - On failure, stop recording, note why, and let the target run on.
 *
 * A call by name, such as mmap(), always goes to libc: see binding_resolve. A wrapper forwards
 * through library.real instead, which respects the target's other libraries.
 */
#ifndef LIBCOLLECTOR_LIBRARY_H
#define LIBCOLLECTOR_LIBRARY_H

#include "common/format/control_block.h"
#include "common/macros.h"
#include "common/unwind/unwind.h"
#include "libcollector/binding.h"
#include "libcollector/marks.h"
#include "libcollector/objects.h"
#include "libcollector/signals.h"
#include "libcollector/sizes.h"
#include "libcollector/wrapped.h"

#include <limits.h>

#define LIBRARY_EXPORT __attribute__((visibility("default")))

/* What wrappers may skip. With no bit set they take their slowest path, which calls library_mode.
 */
enum library_mode {
    LIBRARY_AWAKE = 1,
    LIBRARY_NO_HEAP = 2,
    LIBRARY_SAMPLED_HEAP = 4,
    LIBRARY_NO_LOCKS = 8,
    LIBRARY_ONLY_WAITS = 16, /* a lock that is free is of no interest */
    LIBRARY_IDLE = LIBRARY_AWAKE | LIBRARY_NO_HEAP | LIBRARY_NO_LOCKS,
};

enum { LIBRARY_WATCHED_MUTEXES = 256 };

struct library {
    /* The kernel zeroes this page in a child, however it was forked. */
    struct library_process {
        _Alignas(MACHINE_PAGE_SIZE) _Atomic uint32_t mode; /* enum library_mode */
        _Atomic uint32_t serial;                           /* of `session` in this process, or 0 */
        _Atomic uint32_t guard;
        pid_t pid;
        struct control_thread *rest; /* see timer_start_rest; changed under the guard */
        /* Mutexes whose next release is to be recorded, by a hash of their address. */
        _Alignas(64) void *_Atomic watched_mutexes[LIBRARY_WATCHED_MUTEXES];
    } process;

    /* The session's control block is mapped over this page, so it can be read at any time. */
    _Alignas(MACHINE_PAGE_SIZE) struct control_block control;

    _Alignas(MACHINE_PAGE_SIZE) struct wrapped_functions real;
    struct binding binding;
    /* For each watched mutex: a release before this time ends only short waits, and is ignored. */
    _Alignas(64) _Atomic uint64_t watch_due_ns[LIBRARY_WATCHED_MUTEXES];
    struct signals signals;

    /* Changed under the guard. */
    struct session *_Atomic session; /* NULL when no experiment is open */
    uint32_t last_serial;
    uint32_t pid_namespace; /* as in a slot */
    struct thread *threads;
    pthread_key_t exit_key;
    bool has_exit_key;
    const char *inherited_path; /* the experiment that `environ` was last known to name */
    char events_path[PATH_MAX];

    struct objects objects;
    struct marks marks;
    struct sizes sizes;
    struct unwind_cache rules;
};

/* The one global and the one thread-local pointer. */
extern struct library library __attribute__((visibility("hidden")));
extern __thread struct thread *library_thread
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

/* The first call in a process resolves library.real or, after a fork, starts the child's records.
 */
uint32_t library_wake(void);

static inline uint32_t library_peek_mode(void)
{
    return atomic_load_explicit(&library.process.mode, memory_order_acquire);
}

static inline uint32_t library_mode(void)
{
    uint32_t mode = library_peek_mode();
    return LIKELY(mode) ? mode : library_wake();
}

/* False in a child of vfork, which must leave its parent's state alone. */
static inline bool library_owns_memory(void)
{
    return getpid() == library.process.pid;
}

/* Whether events are wanted now. */
static inline bool library_is_recording(void)
{
    return atomic_load_explicit(&library.control.state, memory_order_relaxed) == 0;
}

static inline bool library_is_debugged(void)
{
    return library.control.debugged_pid == library.process.pid;
}

#endif
