#include "collector/sources/kernel/waits.h"

#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/text.h"
#include "common/units.h"
#include "common/unwind/frame_rules.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>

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
    {SYS_select, "do_select", OFFCPU_IDLE},
    {SYS_pselect6, "core_sys_select", OFFCPU_IDLE},
    {SYS_poll, "do_sys_poll", OFFCPU_IDLE},
    {SYS_ppoll, "do_poll", OFFCPU_IDLE},
    {SYS_epoll_wait, "ep_poll", OFFCPU_IDLE},
    {SYS_epoll_pwait, "do_epoll_wait", OFFCPU_IDLE},
    {SYS_epoll_pwait2, "do_epoll_pwait", OFFCPU_IDLE},
    {SYS_accept, "do_accept", OFFCPU_IDLE},
    {SYS_accept4, "__sys_accept4", OFFCPU_IDLE},
    {SYS_wait4, "do_wait", OFFCPU_IDLE},
    {SYS_waitid, "kernel_waitid", OFFCPU_IDLE},
    {SYS_vfork, "kernel_clone", OFFCPU_IDLE},
    {SYS_clone, "kernel_clone", OFFCPU_IDLE},
    {SYS_clone3, "kernel_clone", OFFCPU_IDLE},
    {SYS_pause, "__do_sys_pause", OFFCPU_IDLE},
    {SYS_rt_sigsuspend, "sigsuspend", OFFCPU_IDLE},
    {SYS_rt_sigtimedwait, "do_sigtimedwait", OFFCPU_IDLE},
    {SYS_msgrcv, "do_msgrcv", OFFCPU_IDLE},
    {SYS_mq_timedreceive, "do_mq_timedreceive", OFFCPU_IDLE},
};

/*
 * glibc's mutex waits with FUTEX_WAIT. Its read-write lock, its timed mutex and Rust's mutex wait
 * with a bit set for the value 2 or 3. Conditions, semaphores and joins expect other values.
 */
static enum record_offcpu_reason futex_reason(uint64_t operation, uint32_t value)
{
    bool is_for_news =
        (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET && value != 2 && value != 3;
    return is_for_news ? OFFCPU_IDLE : OFFCPU_LOCK;
}

static enum record_offcpu_reason reason_of_call(const struct waiting_call *call,
                                                const struct unwind_registers *arguments)
{
    const uint64_t *values = arguments->values;
    bool watches_nothing = false;
    if (call->number == SYS_futex)
        return futex_reason(values[UNWIND_RSI], (uint32_t)values[UNWIND_RDX]);
    if (call->number == SYS_select || call->number == SYS_pselect6)
        watches_nothing = (uint32_t)values[UNWIND_RDI] == 0;
    if (call->number == SYS_poll || call->number == SYS_ppoll)
        watches_nothing = (uint32_t)values[UNWIND_RSI] == 0;
    return watches_nothing ? OFFCPU_SLEEP : call->reason;
}

/* A sample does not carry the number of the system call. */
unsigned wait_reason_of_sample(const struct kernel_symbols *kernel,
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
                return reason_of_call(call, &sample->registers);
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
        if (waiting_calls[i].number == number)
            return reason_of_call(&waiting_calls[i], arguments);
    return OFFCPU_IO;
}

static struct unwind_registers registers_of_call(const struct procfs_call *call)
{
    static const uint8_t order[PROCFS_CALL_ARGUMENTS] = {UNWIND_RDI,    UNWIND_RSI, UNWIND_RDX,
                                                         UNWIND_R8 + 2, UNWIND_R8,  UNWIND_R8 + 1};
    struct unwind_registers registers = {
        .values = {[UNWIND_SP] = call->stack_pointer, [UNWIND_PC] = call->pc},
        .known = 1U << UNWIND_SP | 1U << UNWIND_PC};
    for (size_t i = 0; call->number != PROCFS_NO_CALL && i < COUNT_OF(order); i++) {
        registers.values[order[i]] = call->arguments[i];
        registers.known |= 1U << order[i];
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
    uint64_t start = address & ~UINT64_C(0xfff);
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

enum call_evidence { CALLS_NOTHING, CALLS_SOMETHING, CALLS_FUNCTION };

/* What the instruction before a supposed return address says. */
static enum call_evidence judge_call(const struct code_space *code, uint64_t address,
                                     uint64_t function)
{
    enum { LONGEST_CALL = 7, DIRECT = 0xe8, INDIRECT = 0xff, INDIRECT_CALL_FIELD = 2 };
    const uint8_t *bytes = code_space_bytes(code, address - LONGEST_CALL, LONGEST_CALL);
    if (!bytes)
        return CALLS_NOTHING;
    int32_t distance;
    memcpy(&distance, bytes + LONGEST_CALL - sizeof distance, sizeof distance);
    if (bytes[LONGEST_CALL - 1 - sizeof distance] == DIRECT)
        return address + (uint64_t)distance == function ? CALLS_FUNCTION : CALLS_SOMETHING;
    for (size_t i = 0; i + 1 < LONGEST_CALL; i++)
        if (bytes[i] == INDIRECT && (bytes[i + 1] >> 3 & 7) == INDIRECT_CALL_FIELD)
            return CALLS_SOMETHING;
    return CALLS_NOTHING;
}

static bool reaches_outermost(const struct unwind_cursor *frame, uint64_t fp)
{
    struct unwind_cursor cursor;
    enum unwind_status status;
    unwind_begin_at_return(&cursor, frame->space, &(struct unwind_memory){0}, frame->pc, frame->sp,
                           fp);
    while ((status = unwind_step(&cursor)) == UNWIND_STEPPED)
        continue;
    return status == UNWIND_COMPLETE && cursor.rule.kind == UNWIND_RULE_OUTERMOST;
}

/*
 * /proc gives no rbp. For the first frame that is based on it, this searches the stack for the
 * frame's return address. Old ones lie about in unused locals, so a direct call of this very
 * function is preferred, and the walk from there must reach the outermost frame.
 */
static uint64_t find_frame_pointer(const struct code_space *code, struct unwind_cursor *frame)
{
    enum { LARGEST_FRAME = 128 * KILOBYTE, LARGEST_DOUBT = 4 * KILOBYTE };
    struct unwind_object object;
    struct unwind_function function;
    if (!frame->space->find_object(frame->space->context, unwind_address(frame), &object) ||
        !unwind_find_function(&object, unwind_address(frame), &function))
        return 0;
    uint64_t found = 0, end = frame->sp + LARGEST_FRAME, address;
    frame->stack.size = 0;
    for (uint64_t fp = frame->sp; fp < end && unwind_read_stack(frame, fp + 8, &address); fp += 8) {
        enum call_evidence evidence = judge_call(code, address, function.start);
        if (evidence == CALLS_NOTHING || (found && evidence != CALLS_FUNCTION))
            continue;
        bool is_sound = reaches_outermost(frame, fp);
        frame->stack.size = 0; /* that walk has reused the buffer */
        if (is_sound && evidence == CALLS_FUNCTION)
            return fp;
        if (is_sound) {
            found = fp;
            end = fp + LARGEST_DOUBT;
        }
    }
    return found;
}

static enum unwind_status unwind_blocked(struct tasks *tasks, struct task_thread *thread,
                                         const struct unwind_registers *registers)
{
    struct code_space *code = &thread->process->code;
    struct remote_stack remote = {.code = code_space_unwinder(code), .tid = thread->tid};
    remote.space =
        (struct unwind_space){remote.code->cache, find_remote_object, read_remote_stack, &remote};
    uint64_t *addresses = ARRAY_RESERVE(&tasks->addresses, TASKS_MOST_FRAMES);
    size_t *count = &tasks->addresses.count;
    struct unwind_cursor cursor;
    struct unwind_memory stack;
    read_remote_stack(&remote, registers->values[UNWIND_SP], &stack);
    unwind_begin(&cursor, &remote.space, &stack, registers);
    enum unwind_status status = unwind_stack(&cursor, addresses, TASKS_MOST_FRAMES, count);
    if (status != UNWIND_OUTSIDE_STACK || cursor.rule.kind != UNWIND_RULE_FP || cursor.fp != 0)
        return status;
    uint64_t fp = find_frame_pointer(code, &cursor);
    if (fp == 0)
        return status;
    size_t inner = *count - 1;
    unwind_begin_at_return(&cursor, &remote.space, &(struct unwind_memory){0},
                           unwind_address(&cursor) + 1, cursor.sp, fp);
    status = unwind_stack(&cursor, addresses + inner, TASKS_MOST_FRAMES - inner, count);
    *count += inner;
    return status;
}

bool wait_look(struct tasks *tasks, struct task_thread *thread, bool reads_code, uint64_t time_ns,
               struct wait *wait)
{
    struct procfs_call before, after;
    if (!procfs_read_call(thread->process->pid, thread->tid, &before) || !before.stack_pointer)
        return false;
    struct unwind_registers registers = registers_of_call(&before);
    if (reads_code && time_ns - thread->process->code_read_ns > CODE_LIFE_NS)
        tasks_read_code(tasks, thread, time_ns);
    enum unwind_status status = unwind_blocked(tasks, thread, &registers);
    if (reads_code && status != UNWIND_COMPLETE && thread->process->code_read_ns != time_ns) {
        tasks_read_code(tasks, thread, time_ns);
        status = unwind_blocked(tasks, thread, &registers);
    }
    unsigned reason = reason_of_number(thread, before.number, &registers);
    if (!procfs_read_call(thread->process->pid, thread->tid, &after) ||
        memcmp(&before, &after, sizeof before) != 0)
        return false; /* it moved while its stack was read */
    *wait = (struct wait){tasks_intern(tasks, thread, status, time_ns), reason};
    return true;
}
