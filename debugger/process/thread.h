/* A thread of a live process or of a core file. */
#ifndef DEBUGGER_PROCESS_THREAD_H
#define DEBUGGER_PROCESS_THREAD_H

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"
#include "debugger/arch/arch.h"
#include "debugger/process/wait.h"

struct process;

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

enum { THREAD_DETOURS = 4 };

struct thread {
    struct process *process;
    pid_t tid;
    int number; /* N of t@N: counts from 1 and is not reused within a process */
    bool running;
    bool gone; /* it has left `process->threads`, and is freed at a later resumption */

    /* The rest is for the control of execution. */
    struct wait_event event; /* reported by the kernel, and not yet acted on */
    siginfo_t signal;        /* to deliver when it resumes, unless si_signo is 0 */
    enum thread_halt halt;
    unsigned holds;             /* while above 0, it is not resumed and its event is not acted on */
    bool kernel_has_signal;     /* `event.signal` is as the kernel holds it */
    bool ignores_job_stop;      /* during a call */
    bool stepping;              /* it was last resumed for one instruction */
    bool exit_announced;        /* observers know that it is ending */
    int sent_signal;            /* sent by the debugger, to be delivered without a report... */
    siginfo_t sent_information; /* ...and with this in place of its own */
    /* Counts what may have overwritten the kernel's record of an interrupted sleep. Sleeps count
     * only while `guards_remainder` is set, which stops the thread at each system call. */
    unsigned remainder_losses;
    bool guards_remainder;
    uint64_t restarts_with; /* the stack pointer of a system call that is about to be restarted */
    long restarted_call;    /* the system call that restart_syscall stands for, plus one */
    /* A wait with a time limit that was restarted. A site at `pc` tells when it is over. */
    struct {
        uint64_t pc, stack_pointer, deadline_ns;
        uint64_t checked_ns; /* when it was last interrupted for being overdue */
    } timed_wait;
    /* The last call that hit a breakpoint in a hidden library, which may jump to the original. */
    struct {
        uint64_t cfa, return_address;
    } replaced_call;
    unsigned watch_generation;

    struct registers registers;
    bool registers_valid, registers_changed;
    bool pc_changed; /* alone, it is cheaper to write back */

    /* The pc, if a breakpoint there has been reported already and is to be stepped over. */
    uint64_t arrived_at;
    uint64_t arrivals; /* counts the hits that were reported */
    /* While it may be running a copy of an instruction: where from, where, and how long. */
    struct {
        uint64_t origin, slot, size;
    } displaced;
    /* Digests of the registers with which it left a reported breakpoint for a signal handler.
     * When it comes back with the same ones, that is no new hit. */
    uint64_t detours[THREAD_DETOURS];
    unsigned next_detour;
};

/* Whether a stopped thread has yet to come back from a system call that it is stopped in. */
static inline bool thread_is_in_kernel(const struct thread *thread)
{
    return thread->halt == HALT_ENTERING || thread->halt == HALT_IN_CALL ||
           thread->halt == HALT_IN_VFORK;
}

/* The thread must be stopped. The registers are cached until it runs again. */
struct error *thread_registers(struct thread *thread, const struct registers **result);
struct error *thread_set_register(struct thread *thread, enum register_number number,
                                  uint64_t value);

/* One register, or 0 if the thread has been killed meanwhile. */
uint64_t thread_register(struct thread *thread, enum register_number number);

struct error *thread_float_registers(struct thread *thread, struct float_registers *result);
struct error *thread_set_float_registers(struct thread *thread,
                                         const struct float_registers *registers);

/* Writes changed registers back to the kernel. */
void thread_flush_registers(struct thread *thread);

#endif
