#include "collector/sources/kernel/waits.h"

#include "collector/arch/arch.h"
#include "collector/sources/glibc_threads.h"
#include "common/clock.h"
#include "common/glibc.h"
#include "common/os/procfs.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/process/syscall.h"

#include <sys/syscall.h>
#include <sys/uio.h>

/* How long mappings that were read from /proc are trusted. */
enum { CODE_LIFE_NS = 100 * NS_PER_MS };

/* Calls that wait, each with a kernel function that it waits in. Any other wait is for I/O. */
static const struct waiting_call {
    long number;
    const char *function;
    enum record_offcpu_reason reason;
} waiting_calls[] = {
    {SYS_clock_nanosleep, "do_nanosleep", OFFCPU_SLEEP},
    {SYS_nanosleep, "hrtimer_nanosleep", OFFCPU_SLEEP},
    {SYS_restart_syscall, "posix_cpu_nsleep", OFFCPU_SLEEP},
    {SYS_futex, "futex_", OFFCPU_LOCK},
    {SYS_flock, "locks_lock_inode_wait", OFFCPU_LOCK},
    {SYS_fcntl, "fcntl_setlk", OFFCPU_LOCK},
    {SYS_semop, "do_semtimedop", OFFCPU_LOCK},
    {SYS_semtimedop, "__do_semtimedop", OFFCPU_LOCK},
    {SYS_mmap, "rwsem_down_", OFFCPU_LOCK},
    {SYS_pselect6, "do_select", OFFCPU_IDLE},
    {SYS_pselect6, "core_sys_select", OFFCPU_IDLE},
    {SYS_ppoll, "do_sys_poll", OFFCPU_IDLE},
    {SYS_ppoll, "do_poll", OFFCPU_IDLE},
    {SYS_epoll_pwait, "ep_poll", OFFCPU_IDLE},
    {SYS_epoll_pwait, "do_epoll_wait", OFFCPU_IDLE},
    {SYS_epoll_pwait2, "do_epoll_pwait", OFFCPU_IDLE},
    {SYS_accept, "do_accept", OFFCPU_IDLE},
    {SYS_accept4, "__sys_accept4", OFFCPU_IDLE},
    {SYS_wait4, "do_wait", OFFCPU_IDLE},
    {SYS_waitid, "kernel_waitid", OFFCPU_IDLE},
    {SYS_clone, "kernel_clone", OFFCPU_IDLE},
    {SYS_clone3, "kernel_clone", OFFCPU_IDLE},
    {SYS_rt_sigsuspend, "__do_sys_pause", OFFCPU_IDLE},
    {SYS_rt_sigsuspend, "sigsuspend", OFFCPU_IDLE},
    {SYS_rt_sigtimedwait, "do_sigtimedwait", OFFCPU_IDLE},
    {SYS_msgrcv, "do_msgrcv", OFFCPU_IDLE},
    {SYS_mq_timedreceive, "do_mq_timedreceive", OFFCPU_IDLE},
};

static enum record_offcpu_reason futex_reason(pid_t tid, uint64_t address, int operation, int value)
{
    bool is_lock = glibc_futex_may_be_lock(operation, value) &&
                   !(glibc_futex_may_be_join(operation, value) &&
                     glibc_threads_descriptor_holding(tid, address));
    return is_lock ? OFFCPU_LOCK : OFFCPU_IDLE;
}

static enum record_offcpu_reason reason_of_call(pid_t tid, const struct waiting_call *call,
                                                const struct unwind_registers *arguments)
{
    const uint64_t *values = arguments->values;
    bool watches_nothing = false;
    if (call->number == SYS_futex)
        return futex_reason(tid, values[arch_call_register(0)], (int)values[arch_call_register(1)],
                            (int)values[arch_call_register(2)]);
    if (call->number == SYS_pselect6)
        watches_nothing = (uint32_t)values[arch_call_register(0)] == 0;
    if (call->number == SYS_ppoll)
        watches_nothing = (uint32_t)values[arch_call_register(1)] == 0;
    return watches_nothing ? OFFCPU_SLEEP : call->reason;
}

/* A sample does not carry the number of the system call. */
unsigned wait_reason_of_sample(const struct kernel_symbols *kernel, pid_t tid,
                               const struct ring_sample *sample)
{
    for (size_t i = 1; i < sample->kernel_frame_count; i++) {
        const struct kernel_symbol *frame =
            kernel_symbols_find(kernel, sample->kernel_frames[i] - 1);
        if (!frame)
            continue;
        if (text_starts_with(frame->name, "ptrace_stop"))
            return WAIT_FOR_DEBUGGER;
        if (text_starts_with(frame->name, "do_signal_stop"))
            return OFFCPU_IDLE;
        for (const struct waiting_call *call = waiting_calls;
             call < waiting_calls + COUNT_OF(waiting_calls); call++)
            if (frame->name[0] == call->function[0] &&
                text_starts_with(frame->name, call->function))
                return reason_of_call(tid, call, &sample->registers);
    }
    return OFFCPU_IO;
}

static unsigned reason_of_number(const struct task_thread *thread, long number,
                                 const struct unwind_registers *arguments)
{
    struct procfs_stat stat = {0};
    procfs_read_stat(thread->process->pid, thread->tid, &stat);
    if (stat.state == 't')
        return WAIT_FOR_DEBUGGER;
    if (stat.state == 'T')
        return OFFCPU_IDLE;
    for (size_t i = 0; i < COUNT_OF(waiting_calls); i++)
        if (waiting_calls[i].number == syscall_portable_number(number))
            return reason_of_call(thread->tid, &waiting_calls[i], arguments);
    return OFFCPU_IO;
}

static struct unwind_registers registers_of_call(const struct procfs_call *call)
{
    struct unwind_registers registers = {
        .values = {[UNWIND_SP] = call->stack_pointer, [UNWIND_PC] = call->pc},
        .known = UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_PC)};
    for (size_t i = 0; call->number != PROCFS_NO_CALL && i < PROCFS_CALL_ARGUMENTS; i++) {
        registers.values[arch_call_register(i)] = call->arguments[i];
        registers.known |= UNWIND_BIT(arch_call_register(i));
    }
    return registers;
}

/* A blocked thread's stack, read in pieces as the walk asks for them. */
struct remote_stack {
    struct unwind_space space;
    const struct unwind_space *code;
    pid_t tid;
    uint8_t bytes[16 * KILOBYTE];
};

static bool read_remote_stack(void *context, uint64_t address, struct unwind_memory *stack)
{
    struct remote_stack *remote = context;
    uint64_t start = address - address % ARCH_SMALLEST_PAGE;
    struct iovec here = {remote->bytes, sizeof remote->bytes};
    struct iovec there = {TASKS_POINTER(start), sizeof remote->bytes};
    ssize_t size = process_vm_readv(remote->tid, &here, 1, &there, 1, 0);
    *stack = (struct unwind_memory){start, size > 0 ? (uint64_t)size : 0, remote->bytes};
    return size > 0;
}

static bool find_remote_object(void *context, uint64_t address, struct unwind_object *object)
{
    const struct unwind_space *code = ((struct remote_stack *)context)->code;
    return code->find_object(code->context, address, object);
}

static const struct probe_row *find_remote_probe(void *context, uint64_t address, uint64_t *base)
{
    const struct unwind_space *code = ((struct remote_stack *)context)->code;
    return code->find_probe(code->context, address, base);
}

static enum unwind_status unwind_blocked(struct tasks *tasks, struct task_thread *thread,
                                         const struct unwind_registers *registers)
{
    struct code_space *code = &thread->process->code;
    struct remote_stack remote = {.code = code_space_unwinder(code), .tid = thread->tid};
    remote.space = (struct unwind_space){remote.code->cache, find_remote_object, read_remote_stack,
                                         &remote, find_remote_probe};
    uint64_t *addresses = ARRAY_RESERVE(&tasks->addresses, TASKS_MOST_FRAMES);
    uint64_t *sps = ARRAY_RESERVE(&tasks->sps, TASKS_MOST_FRAMES);
    size_t *count = &tasks->addresses.count;
    struct unwind_cursor cursor;
    struct unwind_memory stack;
    read_remote_stack(&remote, registers->values[UNWIND_SP], &stack);
    unwind_begin(&cursor, &remote.space, &stack, registers);
    enum unwind_status status = unwind_frames(&cursor, addresses, sps, TASKS_MOST_FRAMES, count);
    if (status != UNWIND_OUTSIDE_STACK || cursor.rule.kind != UNWIND_RULE_FP || cursor.fp != 0)
        return status;
    uint64_t fp = arch_find_frame_pointer(code, &cursor);
    if (fp == 0)
        return status;
    size_t inner = *count - 1;
    unwind_begin_at_return(&cursor, &remote.space, &(struct unwind_memory){0},
                           unwind_address(&cursor) + 1, cursor.sp, fp);
    status =
        unwind_frames(&cursor, addresses + inner, sps + inner, TASKS_MOST_FRAMES - inner, count);
    *count += inner;
    return status;
}

/* A thread that has run on and is back in the same call looks as if it had never moved. */
static bool unwind_if_still(struct tasks *tasks, struct task_thread *thread,
                            const struct unwind_registers *registers, enum unwind_status *status)
{
    struct procfs_schedule before, after;
    if (!procfs_read_schedule(thread->process->pid, thread->tid, &before) ||
        !wait_is_blocked(thread))
        return false;
    *status = unwind_blocked(tasks, thread, registers);
    return procfs_read_schedule(thread->process->pid, thread->tid, &after) &&
           before.slices == after.slices;
}

/* False if the frames changed while they were being read. */
static bool add_python_frames(struct tasks *tasks, struct task_thread *thread,
                              const struct procfs_call *call, unsigned *reason, uint64_t time_ns)
{
    struct blocked_stack stack = {
        .tid = thread->tid,
        .futex = syscall_portable_number(call->number) == SYS_futex ? call->arguments[0] : 0,
        .addresses = tasks->addresses.items,
        .sps = tasks->sps.items,
        .count = tasks->addresses.count,
        .capacity = TASKS_MOST_FRAMES,
        .thread_state = thread->python_state};
    bool is_sound = task_python_add_frames(&thread->process->python, &stack,
                                           tasks_stream(tasks, thread), time_ns);
    tasks->addresses.count = stack.count;
    thread->python_state = stack.thread_state;
    if (stack.awaits_gil && *reason != WAIT_FOR_DEBUGGER)
        *reason = OFFCPU_LOCK;
    return is_sound;
}

bool wait_is_blocked(const struct task_thread *thread)
{
    struct procfs_call call;
    return procfs_read_call(thread->process->pid, thread->tid, &call) && call.stack_pointer;
}

bool wait_look(struct tasks *tasks, struct task_thread *thread, bool reads_code, uint64_t time_ns,
               struct offcpu_wait *wait)
{
    struct procfs_call before, after;
    if (!procfs_read_call(thread->process->pid, thread->tid, &before) || !before.stack_pointer)
        return false;
    struct unwind_registers registers = registers_of_call(&before);
    if (reads_code && time_ns - thread->process->code_read_ns > CODE_LIFE_NS)
        tasks_read_code(tasks, thread, time_ns);
    enum unwind_status status = unwind_blocked(tasks, thread, &registers);
    if (reads_code && status != UNWIND_COMPLETE && thread->process->code_read_ns != time_ns)
        tasks_read_code(tasks, thread, time_ns);
    if (status != UNWIND_COMPLETE && !unwind_if_still(tasks, thread, &registers, &status))
        return false;
    unsigned reason = reason_of_number(thread, before.number, &registers);
    if (tasks_observe_python(tasks, thread, time_ns) &&
        !add_python_frames(tasks, thread, &before, &reason, time_ns))
        return false;
    if (!procfs_read_call(thread->process->pid, thread->tid, &after) ||
        memcmp(&before, &after, sizeof before) != 0)
        return false; /* it moved while its stack was read */
    *wait = (struct offcpu_wait){tasks_intern(tasks, thread, status, time_ns), reason};
    return true;
}
