/* libcollector.so: the part of the collector that runs inside the target.
 *
 * Rules for everything in libcollector/:
 * - No helper thread, and no descriptor kept open.
 * - Nothing from the target's allocator or stdio, and no loader lock, in a handler or a wrapper.
 * - No change to the target's frames or to errno. No cancellation point that the wrapped function
 *   does not have. Every read of a stack is bounded.
 * - Wrappers work before the constructor and after the destructor.
 * - No system call that a seccomp filter may forbid: see sandbox.h.
 * - Little of the caller's stack (own_stack.h), and a small part of any limit (quotas.h).
 * - On failure, stop recording, note why, and let the target run on.
 * - At most one global for each folder, and two thread-local variables in all.
 *
 * A call by name, such as mmap(), always goes to libc: see binding_resolve. A wrapper forwards
 * through library.real instead, which respects the target's other libraries.
 */
#pragma once

#include "common/format/control_block.h"
#include "common/macros.h"
#include "libcollector/core/binding.h"
#include "libcollector/core/library_hooks.h"
#include "libcollector/core/own_identity.h"
#include "libcollector/core/own_names.h"
#include "libcollector/core/quotas.h"
#include "libcollector/core/sandbox.h"
#include "libcollector/core/shared_signal.h"
#include "libcollector/core/wrapped.h"

#include <limits.h>

#define LIBRARY_EXPORT __attribute__((visibility("default")))
/* Lets code reach a global directly, and not through the GOT. */
#define LIBRARY_GLOBAL __attribute__((visibility("hidden")))

/* Bits of the mode, the one word that a wrapper tests to learn what it may skip. Each folder has
 * two: its wrappers record nothing, or they have a quick test that lets most calls pass. The mode
 * is 0 until library_wake has run, so a wrapper that finds neither bit must call library_mode. */
#define LIBRARY_SKIPS_ALL(folder) (2U << 2 * HOOKS_INDEX_##folder)
#define LIBRARY_SKIPS_SOME(folder) (4U << 2 * HOOKS_INDEX_##folder)
#define LIBRARY_OR_SKIPS_ALL(folder, bytes) | LIBRARY_SKIPS_ALL(folder)
enum { LIBRARY_AWAKE = 1, LIBRARY_IDLE = LIBRARY_AWAKE HOOKS_FOLDERS(LIBRARY_OR_SKIPS_ALL) };

struct library {
    /* The kernel zeroes this page in a child, however it was forked. */
    struct library_process {
        _Alignas(ARCH_LARGEST_PAGE) _Atomic uint32_t mode;
        _Atomic uint32_t serial; /* of `connection` in this process, or 0 */
        _Atomic uint32_t global_lock;
        pid_t pid;
        /* The slot that stands for the threads that have none, or NULL. Under the global lock. */
        struct control_thread *other_threads;
        bool has_asked_for_handover;
    } process;

    /* The experiment's control block is mapped over this page, so it can be read at any time. */
    _Alignas(ARCH_LARGEST_PAGE) struct control_block control;

    _Alignas(ARCH_LARGEST_PAGE) struct wrapped_functions real;
    struct library_binding binding;
    struct shared_signal signals;
    struct sandbox sandbox;
    struct quotas quotas;
    struct own_title title;
    bool has_small_stacks; /* the target has made a coroutine with one */
    bool has_raw_threads;  /* it has made one with `clone`, which shares its maker's state */
    struct events_header *_Atomic unreported_fault; /* see disk_fault.h */

    /* Changed under the global lock. */
    struct connection *_Atomic connection; /* NULL when no experiment is open */
    uint32_t last_serial;
    struct own_identity identity;
    uint32_t pid_namespace; /* as in struct control_thread */
    struct library_thread *threads;
    pthread_key_t exit_key;
    bool has_exit_key;
    const char *inherited_path; /* the experiment that `environ` was last known to name */
    char events_path[PATH_MAX];
};

extern LIBRARY_GLOBAL struct library library;
extern LIBRARY_GLOBAL struct control_debugging library_debugging;
extern LIBRARY_GLOBAL __thread struct library_thread *library_thread
    __attribute__((tls_model("initial-exec")));
/* While it is not 0, the thread does the library's own work, and the probes that it passes in the C
 * library record nothing. */
extern LIBRARY_GLOBAL __thread uint8_t library_depth __attribute__((tls_model("initial-exec")));

/* Resolves library.real in a new program, or joins the experiment in a forked child. Returns the
 * mode, which is then not 0. */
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
    return library_debugging.pid == library.identity.pid;
}
