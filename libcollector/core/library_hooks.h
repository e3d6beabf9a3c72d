/* How the core reaches the folders above it without including them.
 *
 * To add a kind of data, make a folder NAME that defines `const struct library_hooks NAME_hooks`,
 * and give it a row here. */
#pragma once

#include "common/macros.h"

#include <stdint.h>

/* X(NAME, bytes of its state in each thread). Hooks are called in this order. */
#define HOOKS_FOLDERS(X)                                                                           \
    X(stacks, 320)                                                                                 \
    X(clock, 64) X(heap, 1088) X(locks, 64) X(openmp, 64) X(probes, 64) X(calls, 2816) X(io, 448)

struct library_thread;
struct machine_frame;

/* Any may be NULL. Any may be called in a signal handler. */
struct library_hooks {
    /* These are called with the global lock held. */

    /* An experiment has been opened. Returns the folder's bits of the library's mode. */
    uint32_t (*open)(void);
    /* This is a new child of a fork, in which only the calling thread exists. */
    void (*fork)(void);
    /* The process has joined the experiment, and so have the threads that were running. */
    void (*start)(void);
    /* The process is leaving the experiment. */
    void (*close)(void);
    /* `thread` has got its slot, or is about to lose it. It need not be the calling thread. */
    void (*enrol)(struct library_thread *thread);
    void (*withdraw)(struct library_thread *thread);
    /* The state has passed to the calling thread. It is zeros, or as an ended thread left it. */
    void (*adopt)(struct library_thread *thread);
    /* The state has new streams, or is about to lose its streams. */
    void (*attach)(struct library_thread *thread);
    void (*detach)(struct library_thread *thread);

    /* Objects may have been loaded: the library is starting, or the target calls dlopen again. This
     * one is never called in a signal handler, and may take the loader's locks. */
    void (*load)(void);
    /* The caller of the function that owns `frame` is about to start a thread at `routine`. No lock
     * is held. */
    void (*create_thread)(const void *routine, const struct machine_frame *frame);

    /* These are called between thread_enter and thread_leave, so they can write records. */

    void (*thread_start)(struct library_thread *thread);
    void (*thread_end)(struct library_thread *thread);
    /* Record what is pending for the whole process: at a sample point, an exec or the exit. */
    void (*flush)(struct library_thread *writer);
    /* dlclose has returned, and the objects that it has unloaded are about to be recorded. */
    void (*unload)(struct library_thread *writer);
};

#define HOOKS_INDEX(name, bytes) HOOKS_INDEX_##name,
enum { HOOKS_FOLDERS(HOOKS_INDEX) HOOKS_COUNT };

#define HOOKS_DECLARE(name, bytes) extern const struct library_hooks name##_hooks;
HOOKS_FOLDERS(HOOKS_DECLARE)

extern const struct library_hooks *const hooks_table[HOOKS_COUNT];

#define HOOKS_CALL(hook, ...)                                                                      \
    for (size_t hooks_index = 0; hooks_index < HOOKS_COUNT; hooks_index++)                         \
        if (hooks_table[hooks_index]->hook)                                                        \
    hooks_table[hooks_index]->hook(__VA_ARGS__)

/* Each folder's state lies at a fixed offset in a thread's, so a wrapper loads no pointer to it. */
#define HOOKS_STATE(name, bytes) _Alignas(64) char name[bytes];
struct hooks_thread_states {
    HOOKS_FOLDERS(HOOKS_STATE)
};

/* Defines NAME_of(thread), which gives the thread's `struct NAME_thread`. */
#define HOOKS_DEFINE_STATE_OF(name)                                                                \
    static inline struct name##_thread *name##_of(struct library_thread *thread)                   \
    {                                                                                              \
        _Static_assert(sizeof(struct name##_thread) <= sizeof thread->states.name,                 \
                       "raise the size in HOOKS_FOLDERS");                                         \
        return (void *)thread->states.name;                                                        \
    }
