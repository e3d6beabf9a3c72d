#include "collector/inject/safe_point.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "collector/recording/preload.h"
#include "common/arch/arch.h"
#include "common/glibc.h"
#include "common/macros.h"
#include "common/text.h"
#include "debugger/process/syscall.h"
#include "debugger/values/frame.h"

enum {
    DEEPEST_FRAME = 4096,
    STACK_NEEDED_BYTES = 32 << 10, /* dlopen, with room to spare */
};

static const char in_allocator[] = "inside the memory allocator";
static const char in_loader[] = "inside the dynamic loader";
static const char in_c_library[] = "inside the C library, which may be allocating";

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static const char *function_name(const struct frame *frame)
{
    static const char *const prefixes[] = {"__GI_", "__libc_", "___", "__", "je_", "tc_", "mi_"};
    const char *name = frame_function_name(frame);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            name += strlen(prefixes[i]);
    return name;
}

static bool is_in(const struct frame *frame, const char *module_prefix)
{
    return frame->module && text_starts_with(frame->module->name, module_prefix);
}

static bool is_in_allocator_library(const struct frame *frame)
{
    struct symbols_symbol symbol;
    return frame->symbols && frame->module != frame->thread->process->modules &&
           !module_is_c_library(frame->module) && !is_in(frame, LIBRARY_NAME) &&
           symbols_find_export(frame->symbols, "malloc", &symbol);
}

/* What makes a frame dangerous, however far out it is. */
static const char *frame_hazard(const struct frame *frame)
{
    static const char *const allocator[] = {
        "malloc",   "calloc", "realloc", "reallocarray", "free",          "cfree",         "fork",
        "memalign", "valloc", "pvalloc", "malloc_trim",  "aligned_alloc", "posix_memalign"};
    static const char *const loader[] = {"dlopen", "dlmopen", "dlclose",        "dlsym",
                                         "dlvsym", "dladdr",  "dl_iterate_phdr"};
    const char *name = function_name(frame);
    if (is_in(frame, "ld-linux") || is_among(name, loader, COUNT_OF(loader)))
        return in_loader;
    if (is_among(name, allocator, COUNT_OF(allocator)) || is_in_allocator_library(frame))
        return in_allocator;
    return NULL;
}

/* A handler is as safe as the code that it interrupted, if it runs on the same stack. Some never
 * return: PostgreSQL forks its workers in one. In the C library, only the calls in which a program
 * waits for signals are known to hold no lock. */
static bool is_harmless_interruption(struct stack *stack, const struct frame *signal)
{
    static const char *const waits[] = {
        "select",      "pselect",    "poll",  "ppoll",   "epoll_wait",      "epoll_pwait",
        "sigprocmask", "sigsuspend", "pause", "sleep",   "pthread_sigmask", "nanosleep",
        "usleep",      "read",       "wait",  "waitpid", "accept",          "accept4"};
    const struct frame *handler = signal->index ? stack_frame(stack, signal->index - 1) : NULL;
    const struct frame *frame = stack_frame(stack, signal->index + 1), *called = NULL;
    if (!handler || !frame || frame->host->cfa <= handler->host->cfa)
        return false;
    for (; frame && (module_is_c_library(frame->module) || is_in(frame, LIBRARY_NAME));
         frame = stack_frame(stack, frame->index + 1))
        if (module_is_c_library(frame->module))
            called = frame;
    return frame && (called ? is_among(function_name(called), waits, COUNT_OF(waits))
                            : !is_in(stack_frame(stack, signal->index + 1), LIBRARY_NAME));
}

/* The C library's own frames mostly have no names, so the system call has to tell whether the
 * thread is merely waiting for the world outside. */
static bool is_waiting(struct thread *thread, struct stack *stack)
{
    static const long waits[] = {
        SYS_read,      SYS_readv,           SYS_write,         SYS_writev,
        SYS_ppoll,     SYS_pselect6,        SYS_epoll_pwait,   SYS_epoll_pwait2,
        SYS_nanosleep, SYS_clock_nanosleep, SYS_accept,        SYS_accept4,
        SYS_connect,   SYS_recvfrom,        SYS_recvmsg,       SYS_recvmmsg,
        SYS_sendto,    SYS_sendmsg,         SYS_wait4,         SYS_waitid,
        SYS_msgrcv,    SYS_semtimedop,      SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
        SYS_flock,     SYS_fcntl,           SYS_io_getevents,  SYS_io_uring_enter,
        SYS_semop,     SYS_mq_timedreceive, SYS_openat,        SYS_restart_syscall,
    };
    long call = syscall_portable_number(syscall_number(thread));
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (call == waits[i])
            return true;
    if (call != SYS_futex)
        return false;
    int operation = (int)thread_register(thread, registers_syscall_argument(1)) & FUTEX_CMD_MASK;
    if (operation != FUTEX_WAIT)
        return operation == FUTEX_WAIT_BITSET || operation == FUTEX_LOCK_PI;
    if ((int)thread_register(thread, registers_syscall_argument(2)) != GLIBC_LOCK_CONTENDED)
        return true;
    const struct frame *frame;
    for (size_t i = 0; (frame = stack_frame(stack, i)) && module_is_c_library(frame->module); i++)
        if (!strcmp(function_name(frame), "pthread_mutex_lock") ||
            !strcmp(function_name(frame), "syscall"))
            return true;
    return false;
}

/* A function that has not run its first instruction holds nothing yet. */
static bool is_at_entry(const struct frame *frame)
{
    struct symbols_range range;
    if (!frame->symbols)
        return false;
    uint64_t address = frame->pc - frame->module->bias;
    const struct symbols_function *function = symbols_code_at(frame->symbols, address, &range);
    return function->kind == SYMBOLS_FUNCTION_NAMED && range.start == address;
}

/* A guard page need not end a mapping, so the pages are tried. */
static bool is_readable_between(struct process *process, uint64_t start, uint64_t end)
{
    char byte;
    for (uint64_t page = start; page < end; page += ARCH_SMALLEST_PAGE)
        if (!process_try_read(process, page, &byte, sizeof byte))
            return false;
    return true;
}

/* A coroutine's stack is of unknown size. A thread's own stack is recognised by the thread's
 * control block, which glibc puts at its top, with no guard page in between. */
static bool has_stack_room(struct thread *thread, const struct process_mappings *mappings)
{
    uint64_t pointer = thread_register(thread, REGISTER_SP);
    uint64_t control_block = thread_register(thread, REGISTER_THREAD_POINTER);
    const struct process_mapping *mapping = process_mappings_find(mappings, pointer);
    if (!mapping)
        return false;
    return !strcmp(mapping->path, "[stack]") ||
           (thread->tid != thread->process->pid && control_block > pointer &&
            control_block < mapping->end && pointer - mapping->start >= STACK_NEEDED_BYTES &&
            is_readable_between(thread->process, pointer - STACK_NEEDED_BYTES, control_block));
}

static struct safe_point judge_stack(struct thread *thread, struct stack *stack)
{
    struct safe_point point = {0};
    const struct frame *frame = stack_frame(stack, 0);
    if (!frame)
        return (struct safe_point){.hazard = "in code whose stack cannot be read"};
    size_t first = is_at_entry(frame) ? frame->host->index + 1 : 0;
    /* The C library is harmless further out, where it has called back into the program. */
    bool is_innermost_run = (module_is_c_library(frame->module) || is_in(frame, LIBRARY_NAME)) &&
                            !is_waiting(thread, stack);
    for (size_t i = first; i < DEEPEST_FRAME && (frame = stack_frame(stack, i)); i++) {
        is_innermost_run &= module_is_c_library(frame->module) || is_in(frame, LIBRARY_NAME);
        const char *hazard = frame->kind == FRAME_SIGNAL && !is_harmless_interruption(stack, frame)
                                 ? "inside a signal handler"
                                 : frame_hazard(frame);
        if (!hazard && !is_innermost_run)
            continue;
        if (!point.hazard || point.hazard == in_c_library)
            point.hazard = hazard ? hazard : in_c_library;
        const struct frame *host = frame->host;
        const struct frame *caller = stack_frame(stack, host->index + 1);
        while (caller && caller->kind == FRAME_TAIL_CALL)
            caller = stack_frame(stack, caller->index + 1);
        point.exit_address = caller ? caller->pc : 0;
        point.exit_stack_pointer = host->cfa;
    }
    return point;
}

struct safe_point safe_point_judge(struct thread *thread, const struct process_mappings *mappings)
{
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    struct safe_point point = judge_stack(thread, stack);
    if (!point.hazard && !has_stack_room(thread, mappings))
        point.hazard = "on a stack that may be too small";
    return point;
}
