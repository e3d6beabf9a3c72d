#include "debugger/process/soft_watch.h"

#include "common/clock.h"
#include "common/os/procfs.h"
#include "debugger/process/page_guard.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Lifting and applying the guard cost about as much as a few steps, so a loop that keeps touching
 * the pages is stepped throughout. */
enum { STEPS_AFTER_FAULT = 12, STEPS_PER_TURN = 16 };

enum { EXIT_POLL_US = 50 };
#define LONGEST_EXIT_NS NS_PER_S

void soft_watch_add(struct process *process, struct memory_range range)
{
    ARRAY_PUSH(&process->soft.ranges, range);
    process->soft.guard.is_surveyed = false;
}

void soft_watch_remove(struct process *process, struct memory_range range)
{
    ARRAY_FOREACH(each, &process->soft.ranges) {
        if (each->address == range.address && each->size == range.size &&
            each->reads == range.reads) {
            ARRAY_REMOVE(&process->soft.ranges, each - process->soft.ranges.items);
            process->soft.guard.is_surveyed = false;
            return;
        }
    }
}

const char *soft_watch_obstacle(struct process *process)
{
    if (!process->soft.guard.is_surveyed && !process->soft.guard.is_applied)
        page_guard_survey(process);
    return process->soft.guard.obstacle;
}

size_t soft_watch_first_thread(const struct process *process)
{
    return process->soft.steps / STEPS_PER_TURN;
}

static bool call_needs_pages(struct thread *thread)
{
    uint64_t page = process_page_size(thread->process);
    ARRAY_FOREACH(range, &thread->process->soft.ranges) {
        uint64_t start = range->address / page * page;
        struct memory_range pages = {start, roundup(range->address + range->size, page) - start,
                                     range->reads, true};
        if (soft_watch_call_may_touch(thread, pages))
            return true;
    }
    return false;
}

/* Whether the call can change what page_guard_survey() finds. */
static bool call_outdates_survey(long number)
{
    static const long numbers[] = {SYS_mmap,   SYS_munmap,   SYS_mprotect,       SYS_pkey_mprotect,
                                   SYS_mremap, SYS_brk,      SYS_shmat,          SYS_shmdt,
                                   SYS_clone,  SYS_clone3,   SYS_prctl,          SYS_seccomp,
                                   SYS_rseq,   SYS_io_setup, SYS_io_uring_setup, SYS_rt_sigaction};
    for (size_t index = 0; index < COUNT_OF(numbers); index++)
        if (numbers[index] == number)
            return true;
    return false;
}

/* Whether the thread ends by itself. The kernel then writes to the robust mutexes that it holds. */
static bool is_leaving(struct thread *thread)
{
    return thread->halt == HALT_EXIT && syscall_number(thread) == SYS_exit;
}

static void release_leaving(struct thread *thread)
{
    pid_t pid = thread->process->pid, tid = thread->tid;
    uint64_t deadline_ns = clock_now_ns() + LONGEST_EXIT_NS;
    thread_resume(thread, false);
    while (procfs_thread_lives(pid, tid) && clock_now_ns() < deadline_ns)
        usleep(EXIT_POLL_US);
}

/* Chooses between SOFT_RUN_KERNEL and SOFT_RUN_STEP, and whether the guard is in the way. The
 * kernel cannot write a signal's frame or a call's results to a protected page. */
static void plan_run(struct thread *thread, bool may_step)
{
    struct soft_thread *soft = &thread->soft;
    bool has_signal = thread->pending.signal.si_signo != 0;
    if (thread->pending.is_in_call) {
        soft->run = SOFT_RUN_FREE;
        soft->needs_pages = true;
    } else if (thread->halt == HALT_EXIT || thread->halt == HALT_JOB) {
        soft->run = SOFT_RUN_KERNEL;
        soft->needs_pages = is_leaving(thread);
    } else if (thread_is_in_kernel(thread) || syscall_will_restart(thread)) {
        soft->run = SOFT_RUN_KERNEL;
        soft->needs_pages = has_signal || may_step || call_needs_pages(thread);
    } else {
        soft->run = soft_watch_decode(thread) ? SOFT_RUN_STEP : SOFT_RUN_KERNEL;
        soft->needs_pages = has_signal || soft->run == SOFT_RUN_KERNEL || soft->followers;
    }
}

static bool has_stepping_thread(const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (thread_is_running(process->threads[index]) &&
            process->threads[index]->soft.run == SOFT_RUN_STEP)
            return true;
    return false;
}

static bool may_apply_guard(struct process *process)
{
    if (process->soft.steps_left || !process->soft.ranges.count)
        return false;
    for (size_t index = 0; index < process->thread_count; index++) {
        const struct thread *thread = process->threads[index];
        if (thread->soft.needs_pages &&
            (thread_is_running(thread) || thread->halt == HALT_IN_VFORK))
            return false;
    }
    if (process->soft.guard.is_surveyed)
        return !process->soft.guard.obstacle;
    const char *earlier = process->soft.guard.obstacle, *obstacle = soft_watch_obstacle(process);
    if (obstacle && !earlier)
        process_warn(process, error_format("a watch now steps every instruction, which is very "
                                           "slow, because %s",
                                           obstacle));
    return !obstacle;
}

enum soft_readiness soft_watch_prepare(struct thread *thread, bool may_step)
{
    struct process *process = thread->process;
    struct soft_watches *watches = &process->soft;
    struct soft_thread *soft = &thread->soft;
    soft->run = SOFT_RUN_FREE;
    if (!watches->ranges.count && !watches->guard.is_applied && !soft->followers)
        return SOFT_READY;
    plan_run(thread, may_step);
    if (watches->guard.is_applied) {
        if (soft->needs_pages || watches->steps_left || !watches->guard.is_surveyed) {
            /* No other thread may apply the guard again before this one has been resumed. */
            watches->steps_left = MAX(watches->steps_left, 1U);
            page_guard_lift(process, thread);
            return SOFT_CHANGED;
        }
        soft->run = soft->run == SOFT_RUN_STEP ? SOFT_RUN_GUARDED : soft->run;
    }
    if (soft->run != SOFT_RUN_STEP)
        return SOFT_READY;
    /* Only one thread at a time may write, so that each change has one author. */
    if (has_stepping_thread(process))
        return SOFT_WAITS;
    if (soft->needs_pages || !may_apply_guard(process))
        return SOFT_READY;
    page_guard_apply(thread);
    return SOFT_CHANGED;
}

/* A fault or a trap whose signal is blocked makes the kernel forget the program's handler. The
 * program cannot see the changed mask, as it is restored before any system call or handler. */
static void unblock_own_signals(struct thread *thread)
{
    uint64_t mask, own = 1U << (SIGSEGV - 1) | 1U << (SIGTRAP - 1);
    if (thread->soft.run == SOFT_RUN_STEP)
        own = 1U << (SIGTRAP - 1);
    if (ptrace_call(PTRACE_GETSIGMASK, thread->tid, sizeof mask, (uintptr_t)&mask) != 0 ||
        !(mask & own))
        return;
    thread->soft.saved_mask = mask;
    mask &= ~own;
    ptrace_or_warn(thread->process, PTRACE_SETSIGMASK, thread->tid, sizeof mask, (uintptr_t)&mask);
}

void soft_watch_resume(struct thread *thread, bool step)
{
    struct soft_thread *soft = &thread->soft;
    if (soft->run == SOFT_RUN_FREE) {
        thread_resume(thread, step);
        return;
    }
    if (is_leaving(thread)) {
        release_leaving(thread);
        return;
    }
    int signal = thread->pending.signal.si_signo;
    /* A step into a handler ends at its first instruction. The handler's frame must hold the
     * program's own mask. */
    bool enters_handler = signal && thread_handles_signal(thread, signal);
    thread->process->traces_syscalls = true;
    soft->is_own_step = !step && (soft->run == SOFT_RUN_STEP || enters_handler);
    if (soft->run == SOFT_RUN_STEP && !step && !signal && soft_watch_emulate_block(thread)) {
        struct wait_event *event = &thread->pending.event;
        event->kind = WAIT_TRAP;
        event->signal.si_code = TRAP_TRACE;
        event->stepped = true;
        event->watches = 0;
    } else {
        if (soft->run != SOFT_RUN_KERNEL && !enters_handler)
            unblock_own_signals(thread);
        thread_resume(thread, step || soft->is_own_step);
    }
    if (thread->state == THREAD_STOPPED)
        soft_watch_notice_stop(thread);
}

/* Returns whether the instruction has touched a watched range. */
static bool count_step(struct thread *thread)
{
    struct soft_watches *watches = &thread->process->soft;
    bool is_hit = false;
    watches->steps++;
    watches->steps_left -= watches->steps_left > 0;
    if (thread->pending.event.signal.si_code == SIGTRAP) /* it has only entered a handler */
        thread->soft.access_count = 0;
    for (unsigned index = 0; index < thread->soft.access_count; index++) {
        const struct memory_range *access = &thread->soft.accesses[index];
        if (page_guard_covers(&watches->guard, access))
            watches->steps_left = STEPS_AFTER_FAULT;
        ARRAY_FOREACH(range, &watches->ranges)
            is_hit |= (access->writes || range->reads) &&
                      memory_range_overlaps(range, access->address, access->size);
    }
    return is_hit;
}

/* For a SIGSEGV that was sent to the program, and arrived only because the debugger had unblocked
 * it. The kernel queues a signal again if it is blocked by the time that it is passed on. */
static void requeue_blocked_fault(struct thread *thread)
{
    thread_flush_registers(thread);
    thread->registers_valid = false;
    ptrace_or_warn(thread->process, PTRACE_INTERRUPT, thread->tid, 0, 0);
    ptrace_or_warn(thread->process, PTRACE_CONT, thread->tid, 0, SIGSEGV);
    thread->pending.event.kind = WAIT_NONE;
    thread->state = THREAD_RUNNING;
    thread->soft.run = SOFT_RUN_GUARDED;
    thread->soft.has_queued_fault = true;
    thread->process->soft.guard.is_surveyed = false;
}

static void notice_call(struct thread *thread)
{
    long number = syscall_number(thread);
    bool may_take_fault = thread->soft.has_queued_fault &&
                          (number == SYS_rt_sigprocmask || number == SYS_rt_sigreturn ||
                           number == SYS_rt_sigtimedwait || number == SYS_rt_sigsuspend);
    thread->soft.has_queued_fault &= !may_take_fault;
    if (may_take_fault || call_outdates_survey(number))
        thread->process->soft.guard.is_surveyed = false;
}

void soft_watch_notice_stop(struct thread *thread)
{
    struct soft_thread *soft = &thread->soft;
    struct wait_event *event = &thread->pending.event;
    struct process *process = thread->process;
    enum soft_run run = soft->run;
    soft->run = SOFT_RUN_FREE;
    if (run == SOFT_RUN_FREE) {
        process->soft.guard.is_surveyed &= !thread->pending.is_in_call;
        return;
    }
    if (soft->saved_mask)
        ptrace_or_warn(process, PTRACE_SETSIGMASK, thread->tid, sizeof soft->saved_mask,
                       (uintptr_t)&soft->saved_mask);
    bool blocks_faults = soft->saved_mask >> (SIGSEGV - 1) & 1;
    soft->saved_mask = 0;
    if (blocks_faults && event->kind == WAIT_SIGNAL && event->signal.si_signo == SIGSEGV &&
        event->signal.si_code <= SI_USER) {
        requeue_blocked_fault(thread);
        return;
    }
    if (run == SOFT_RUN_KERNEL)
        notice_call(thread);
    if (event->kind == WAIT_SIGNAL && page_guard_explains(process, &event->signal)) {
        event->kind = WAIT_NONE;
        process->soft.steps_left = STEPS_AFTER_FAULT;
    }
    if (!thread_is_ending(thread))
        soft_watch_hide_step(thread, run == SOFT_RUN_STEP && event->kind == WAIT_TRAP &&
                                         event->stepped && event->signal.si_code != SIGTRAP);
    if (event->kind != WAIT_TRAP || !event->stepped)
        return;
    if (run == SOFT_RUN_STEP && (count_step(thread) || soft->followers))
        event->watches |= WATCH_STEPPED;
    if (run == SOFT_RUN_KERNEL && event->signal.si_code != SIGTRAP) {
        /* A system call that is stepped has no stop of its own at which to look for changes. */
        soft->accesses[0] = (struct memory_range){0, UINT64_MAX, true, true};
        soft->access_count = 1;
        event->watches |= WATCH_STEPPED;
    }
    event->stepped = !soft->is_own_step;
    if (!event->stepped && !event->watches)
        event->kind = WAIT_NONE;
}
