/* The signal engine: a CPU timer for each thread, whose every sample weighs the CPU time that the
 * thread has used since the one before. */
#ifndef LIBCOLLECTOR_TIMER_H
#define LIBCOLLECTOR_TIMER_H

#include "libcollector/thread.h"

/* For any thread of this process. Both need the guard. */
void timer_start(struct thread *thread);
void timer_stop(struct thread *thread);

/* Accounts from now on for the CPU time that no enrolled thread has: that of threads which libc, a
 * runtime or the kernel starts past pthread_create. Both need the guard. */
void timer_start_rest(void);
void timer_stop_rest(void);

/* Holds the calling thread's timer or lets it run again. `thread` may be NULL. */
void timer_suspend(struct thread *thread, bool suspended);

/* Whether a signal came from one of these timers, and is not the target's. */
static inline bool timer_sent(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &library;
}

void timer_handle_expiry(const ucontext_t *context);

/* 0 if the thread is gone. */
uint64_t timer_read_cpu_ns(pid_t tid);

/* Takes the CPU time that no sample has weighed yet, and records it with no stack if events are
 * wanted: that of the calling thread, which has entered, or that of the whole process. */
void timer_settle(struct thread *writer);
void timer_settle_process(struct thread *writer);

#endif
