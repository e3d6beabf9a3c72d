/* What the library keeps for each thread. A state is never unmapped; it passes to a later thread,
 * with its streams, once the kernel says that its owner is gone. */
#ifndef LIBCOLLECTOR_THREAD_H
#define LIBCOLLECTOR_THREAD_H

#include "common/format/stack_table.h"
#include "libcollector/bounds.h"
#include "libcollector/library.h"
#include "libcollector/sampler.h"
#include "libcollector/session.h"
#include "libcollector/trail.h"

enum { THREAD_NAME_SIZE = 16, THREAD_SIGNAL_STACK_SIZE = 124 << 10 };

/* Never the serial of a session. */
#define THREAD_DETACHED UINT32_MAX

/* A stream with its stacks. The wrappers have one and the clock's handler another, since it may
 * interrupt them. */
struct recorder {
    struct stream stream;
    uint64_t code_epoch; /* library.objects.epoch when `stacks` was last empty */
    uint64_t event_ns;   /* see stack_capture_as_of; otherwise 0 */
    struct stack_table stacks;
    struct region frames;
};

struct thread {
    struct control_private header;

    /* Its own, except that whoever holds the guard may detach a thread that is neither `busy` nor
     * `sampling`. */
    uint32_t serial; /* of the session that it is attached to, or THREAD_DETACHED */
    _Atomic bool busy, sampling;
    bool masks_clock; /* the target believes that it has blocked the clock's signal */
    struct recorder events;
    struct trie trie;
    struct trail trail;
    uint64_t clock_ticks; /* machine_ticks when a heap event last read the clock */
    void *last_block;     /* the last allocation that went through a C entry point */
    struct thread_credit {
        uint64_t bytes, bound_bytes; /* it holds less than the bound: see triggers.h */
        uint32_t corrections;        /* it is void once the triggers' count of these has moved */
        bool has_reached_limit;      /* with the allocation in progress */
    } credit;
    struct session *session;
    struct control_thread *slot;
    struct recorder clock;
    struct bounds bounds;
    struct sampler sampler;
    struct thread_wait {
        uint64_t start_ns; /* 0 when there is none */
        uint64_t stopped_ns;
        const void *object;
        enum record_wait_kind kind;
        pid_t holder;
        bool is_recorded;
    } wait;
    uint32_t stack_ahead; /* of the wait that is about to start, or NODE_ROOT */
    char name[THREAD_NAME_SIZE];
    int exit_rounds;
    struct deadlock_thread *deadlock;

    /* Under the guard. Another thread may enrol this one, to start its timer. */
    struct thread *next;
    pid_t tid; /* 0 in a state that is free, -1 in one that carries `start` to a new thread */
    bool has_ended;
    struct thread_enrolment {
        uint32_t serial; /* 0 when it is not enrolled */
        struct control_thread *slot;
        timer_t timer;
        bool has_timer, is_timer_suspended;
    } enrolment;

    struct control_thread spare_slot; /* when it has none in the table */
    char signal_stack[THREAD_SIGNAL_STACK_SIZE];

    /* Last, as a search for leaks must see it. */
    struct thread_start {
        void *(*function)(void *);
        void *argument;
    } start;
};

/* Brings the calling thread into the open session, or out of one that has closed. NULL if there is
 * none. It must be neither busy nor sampling. */
struct thread *thread_attach(void);
struct thread *thread_attach_guarded(void);

/* Sets one of the thread's two flags, and then checks that its session is still the open one. */
static inline bool thread_hold(struct thread *thread, _Atomic bool *flag)
{
    atomic_store_explicit(flag, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY(
            thread->serial == atomic_load_explicit(&library.process.serial, memory_order_relaxed) &&
            !(atomic_load_explicit(&library.control.state, memory_order_relaxed) & CONTROL_CLOSED)))
        return true;
    atomic_store_explicit(flag, false, memory_order_release);
    return false;
}

struct thread *thread_enter_slowly(void);

/* The calling thread, with the sole use of `events` and `slot` until thread_leave. NULL if no
 * experiment is open, or if this call is nested in another. */
static inline struct thread *thread_enter(void)
{
    struct thread *thread = library_thread;
    if (LIKELY(thread && !atomic_load_explicit(&thread->busy, memory_order_relaxed) &&
               thread_hold(thread, &thread->busy)))
        return thread;
    return thread_enter_slowly();
}

static inline void thread_leave(struct thread *thread)
{
    atomic_store_explicit(&thread->busy, false, memory_order_release);
}

static inline void thread_forget_stacks(struct thread *thread)
{
    trie_clear(&thread->trie);
    trail_clear(&thread->trail);
}

/* Once in each program. */
void thread_prepare(void);

/* Records the calling thread and the CPU time that it has used so far. */
void thread_introduce(void);

/* Records the calling thread's name, if it has changed. */
void thread_record_name(struct thread *thread, struct recorder *recorder);

/* Starts the timers of the threads that were running before the session. */
void thread_enrol_others(void);

/* Sets a flag in each slot of this process. */
void thread_flag_all(enum control_thread_flag flag);

/* These need the guard. */
void thread_withdraw_all(void);
void thread_detach_idle(void);
void thread_forget_others(void); /* after a fork */

static inline bool thread_is_enrolled(const struct thread *thread)
{
    return thread->enrolment.serial != 0 && thread->enrolment.serial == library.process.serial;
}

#endif
