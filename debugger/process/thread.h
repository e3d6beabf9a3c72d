/* A thread of a live process or of a core file. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"
#include "common/format/system_calls.h"
#include "debugger/arch/arch.h"
#include "debugger/process/probe_state.h"
#include "debugger/process/soft_watch_state.h"
#include "debugger/process/wait.h"

struct process;

/* Only debugger/process changes the state:
 *
 *   STOPPED to RUNNING or STEPPING   when the thread is resumed, seized, or found to be dying
 *   RUNNING or STEPPING to STOPPED   when wait_collect() takes its stop
 *   any to GONE                      in process_remove_thread(); this state is final */
enum thread_run_state {
    THREAD_STOPPED,
    THREAD_RUNNING,
    THREAD_STEPPING, /* running for one instruction */
    THREAD_GONE,     /* no longer in `process->threads`, and freed at a later resumption */
};

/* Where in the kernel a stopped thread waits. */
enum thread_halt {
    HALT_SIGNAL,    /* about to take a signal, which the debugger may replace */
    HALT_INTERRUPT, /* on the way to user mode */
    HALT_JOB,       /* the same, and stopped by job control too */
    HALT_ENTERING,  /* inside a system call that has done nothing yet */
    HALT_IN_CALL,   /* inside clone, fork or exec */
    HALT_IN_VFORK,
    HALT_EXIT,
};

/* What remains to be done with a thread's present stop. A call into the target sets all of this
 * aside, and puts it back afterwards: see thread_suspend(). */
struct thread_pending {
    struct wait_event event; /* reported by the kernel, and not yet acted on */
    siginfo_t signal;        /* to deliver when the thread resumes, unless si_signo is 0 */
    uint64_t arrived_at; /* the pc, if a breakpoint there has been reported and is to be passed */
    uint64_t probe_pc;   /* where in an adopted probe the thread really is, or 0 */
    unsigned holds;      /* while above 0, the thread is not resumed nor its event acted on */
    bool is_in_call; /* the thread runs a function for the debugger, even in a job-control stop */
    /* The kernel keeps one record for each thread of how to go on with an interrupted sleep. */
    struct {
        long syscall;      /* the call that restart_syscall stands for, plus one; 0 if unknown */
        bool is_monitored; /* the thread stops at each system call, so that a new sleep is seen */
        bool may_be_lost;  /* the record may have been overwritten since the call began */
    } restart;
};

enum { THREAD_LEFT_BREAKPOINTS = 4 };

struct thread {
    struct process *process;
    pid_t tid;
    int number; /* N of t@N: counts from 1 and is not reused within a process */
    enum thread_run_state state;

    /* The other members serve the control of execution. */
    enum thread_halt halt;
    struct thread_pending pending;
    bool kernel_has_signal; /* the kernel holds the same details as `pending.event.signal` */
    bool lends_memory;      /* it stays in its vfork, as the child is debugged and has the stack */
    bool traces_next_call;  /* it stops at system calls until one has returned */
    bool exit_announced;    /* observers know that the thread is ending */
    /* A signal that the debugger sent with tgkill. It is delivered with these details, and is not
     * reported. There is none if si_signo is 0. */
    siginfo_t sent_signal;
    uint64_t restarting_stack_pointer; /* of a system call whose next entry is only a restart */
    /* A wait with a time limit that was restarted. A site at `pc` tells when it is over. */
    struct {
        uint64_t pc, stack_pointer, deadline_ns;
        uint64_t checked_ns; /* when the thread was last interrupted for being overdue */
    } timed_wait;
    /* The last call that hit a breakpoint in a hidden library, which may jump to the original. */
    struct {
        uint64_t cfa, return_address;
    } replaced_call;
    struct filter_verdict filters; /* see thread_filters.h */
    unsigned watch_generation;     /* of the watchpoints in its debug registers, or 0 */
    struct soft_thread soft;
    struct probe_passage passage;

    struct registers registers;
    bool registers_valid, registers_changed;
    bool pc_changed; /* the pc alone is cheaper to write back than all registers */

    uint64_t arrivals; /* counts the hits that were reported */
    /* The instruction whose copy, at `slot`, the thread may be running. See displace.h. */
    struct {
        uint64_t origin, slot, size;
    } displaced;
    /* Digests of the registers with which the thread left reported breakpoints to run a signal
     * handler. A hit with the same registers is the handler's return, and is not reported. */
    struct {
        uint64_t digests[THREAD_LEFT_BREAKPOINTS];
        unsigned count;
    } left_breakpoints;
};

static inline bool thread_is_running(const struct thread *thread)
{
    return thread->state == THREAD_RUNNING || thread->state == THREAD_STEPPING;
}

static inline bool thread_is_gone(const struct thread *thread)
{
    return thread->state == THREAD_GONE;
}

/* Whether the thread will never run another instruction. */
static inline bool thread_is_ending(const struct thread *thread)
{
    return thread_is_gone(thread) || thread->halt == HALT_EXIT;
}

/* Whether a stopped thread has yet to come back from a system call that it is stopped in. */
static inline bool thread_is_in_kernel(const struct thread *thread)
{
    return thread->halt == HALT_ENTERING || thread->halt == HALT_IN_CALL ||
           thread->halt == HALT_IN_VFORK;
}

/* The thread must be stopped. The registers are cached until it runs again. */
struct error *thread_registers(struct thread *thread, const struct registers **result);

/* One register, or 0 if the thread has been killed meanwhile. */
uint64_t thread_register(struct thread *thread, enum register_number number);

/* Writes at once, so that a value which the kernel refuses is an error. A later read shows what the
 * kernel kept, which for flags and segments may be only some of the bits. */
struct error *thread_set_register(struct thread *thread, enum register_number number,
                                  uint64_t value);

struct error *thread_float_registers(struct thread *thread, struct float_registers *result);
struct error *thread_set_float_registers(struct thread *thread,
                                         const struct float_registers *registers);

/* Changes the cache alone, which must be valid. The kernel gets the value when the thread resumes,
 * or at thread_flush_registers(). */
static inline void thread_cache_register(struct thread *thread, enum register_number number,
                                         uint64_t value)
{
    thread->registers.value[number] = value;
    if (number == REGISTER_PC)
        thread->pc_changed = true;
    else
        thread->registers_changed = true;
}

void thread_flush_registers(struct thread *thread);

/* Warns that the debugger cannot `action` ("write the registers of") the thread, for the reason in
 * errno. Does nothing if that reason is the thread's death. */
void thread_warn(const struct thread *thread, const char *action);
