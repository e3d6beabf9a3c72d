/* What the library keeps for each thread. A state is never unmapped: once the kernel says that its
 * thread is gone, it passes to a later thread, together with its streams.
 *
 * A thread is *enrolled* when it has a slot in the experiment's table of threads, which another
 * thread can arrange. It is *attached* when it has streams, which only the thread itself can
 * arrange. */
#pragma once

#include "common/clock.h"
#include "common/format/stream.h"
#include "libcollector/core/connection.h"
#include "libcollector/core/library_state.h"

enum { THREAD_NAME_SIZE = 16, THREAD_SIGNAL_STACK_SIZE = 124 << 10 };

/* Never the serial of a connection. */
#define THREAD_DETACHED UINT32_MAX

struct library_thread {
    struct control_private header;

    /* Only the thread itself uses these, except that the holder of the global lock may detach a
     * thread that is neither `busy` nor `in_handler`. */
    uint32_t serial;              /* of the connection that it is attached to, or THREAD_DETACHED */
    _Atomic bool busy;            /* between thread_enter and thread_leave */
    _Atomic bool in_handler;      /* of the clock's signal */
    struct stream stream;         /* for wrappers */
    struct stream handler_stream; /* for the clock's handler, which may interrupt a wrapper */
    struct connection *connection;
    struct control_thread *slot;
    char name[THREAD_NAME_SIZE]; /* as last recorded */
    int exit_rounds;
    volatile bool is_own_stack_taken; /* by own_stack_run_from_coroutine */
    uint64_t masked;        /* the shared signals that the target believes it has blocked */
    stack_t believed_stack; /* the target's signal stack, while the kernel has `signal_stack` */
    struct binding_range last_mapping; /* may be a chunk that is not yet its stream's */
    uintptr_t routine; /* its start function, or 0 if the library did not see it start */
    struct hooks_thread_states states;

    /* Under the global lock. */
    struct library_thread *next;
    pid_t tid; /* 0 in a state that is free, -1 in one that carries `start` to a new thread */
    pid_t recorded_tid; /* from its first enrolment on: see own_identity.h */
    bool has_ended;
    struct thread_enrolment {
        uint32_t serial; /* 0 when it is not enrolled */
        struct control_thread *slot;
        bool is_timer_suspended;
    } enrolment;

    struct control_thread spare_slot; /* used when it has no slot in the table */
    char signal_stack[THREAD_SIGNAL_STACK_SIZE];

    /* A search for leaks skips everything before this member, but must see `argument`. */
    struct thread_start {
        void *(*function)(void *);
        void *argument;
    } start;
};

/* Attaches the calling thread to the open experiment, or detaches it from one that has closed. NULL
 * if none is open. The thread must be neither `busy` nor `in_handler`. */
struct library_thread *thread_attach(void);
struct library_thread *thread_attach_locked(void);

/* Sets `busy` or `in_handler`. False, with the flag clear again, unless the thread is attached to
 * an experiment that is still open. */
static inline bool thread_hold(struct library_thread *thread, _Atomic bool *flag)
{
    atomic_store_explicit(flag, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(thread->serial ==
                   atomic_load_explicit(&library.process.serial, memory_order_relaxed) &&
               !control_has_ended(&library.control)))
        return true;
    atomic_store_explicit(flag, false, memory_order_release);
    return false;
}

struct library_thread *thread_enter_slowly(void);

/* The calling thread, with the sole use of `stream` and `slot` until thread_leave. NULL if no
 * experiment is open, or if this call is nested in another. */
static inline struct library_thread *thread_enter(void)
{
    struct library_thread *thread = library_thread;
    if (LIKELY(thread && !atomic_load_explicit(&thread->busy, memory_order_relaxed) &&
               thread_hold(thread, &thread->busy)))
        return thread;
    return thread_enter_slowly();
}

static inline void thread_leave(struct library_thread *thread)
{
    atomic_store_explicit(&thread->busy, false, memory_order_release);
}

/* Arranges to learn when threads end. Call it once in each program. */
void thread_prepare(void);

/* Records the calling thread, and calls the `thread_start` hooks. */
void thread_introduce(void);

/* Records the calling thread's name, if it has changed. */
void thread_record_name(struct library_thread *thread, struct stream *stream);

/* Enrols the threads that were running before the experiment was opened. */
void thread_enrol_others(void);

/* Sets a flag in each slot of this process. */
void thread_flag_all(enum control_thread_flag flag);

/* These need the global lock. */
void thread_withdraw_all(void);
void thread_detach_idle(void);
void thread_forget_others(void); /* after a fork */

/* The CPU clock of any thread of this process. It is the kernel's encoding, which
 * pthread_getcpuclockid would give if the pthread_t were known. */
static inline clockid_t thread_cpu_clock(pid_t tid)
{
    enum { SCHEDULER_TIME = 2, PER_THREAD = 4 };
    return (clockid_t)(~(uint32_t)tid << 3 | PER_THREAD | SCHEDULER_TIME);
}

static inline pid_t thread_of_cpu_clock(clockid_t clock)
{
    return (pid_t)(~(uint32_t)clock >> 3);
}

/* 0 if the thread is gone. */
static inline uint64_t thread_read_cpu_ns(pid_t tid)
{
    /* A seccomp filter is more likely to allow the caller's own clock by its usual name. */
    bool is_caller = library_thread && library_thread->tid == tid;
    return clock_read_ns(is_caller ? CLOCK_THREAD_CPUTIME_ID : thread_cpu_clock(tid));
}

static inline bool thread_is_enrolled(const struct library_thread *thread)
{
    return thread->enrolment.serial != 0 && thread->enrolment.serial == library.process.serial;
}
