#include "debugger/process/page_guard.h"

#include "common/file.h"
#include "common/os/mappings.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/process/address_space.h"
#include "debugger/process/forced_call.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/soft_watch.h"
#include "debugger/process/thread_control.h"
#include "debugger/process/thread_filters.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* A thread's ID and its list of robust mutexes lie within this distance above the thread pointer.
 */
enum { THREAD_RECORD_BYTES = 1024 };

static const char *add_pages(struct page_guard *guard, const struct process_mapping *mapping,
                             struct guarded_pages pages)
{
    pages.start = MAX(pages.start, mapping->start);
    pages.end = MIN(pages.end, mapping->end);
    if (pages.start >= pages.end || !(mapping->writable || (pages.reads && mapping->readable)))
        return NULL;
    if (mapping->executable)
        return "its pages hold code";
    if (pages.start == mapping->start && strcmp(mapping->path, "[stack]") == 0)
        return "the stack grows from its page";
    pages.protection = (mapping->readable ? PROT_READ : 0) | (mapping->writable ? PROT_WRITE : 0);
    ARRAY_PUSH(&guard->pages, pages);
    return NULL;
}

/* Pages that forbid reads come last, since another range may share them. */
static int compare_strictness(const void *left, const void *right)
{
    return COMPARE(((const struct guarded_pages *)left)->reads,
                   ((const struct guarded_pages *)right)->reads);
}

static const char *survey_mappings(struct process *process)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    if (error_occurred(process_mappings_read(process_live_tid(process), &mappings)))
        return "the memory map cannot be read";
    uint64_t page = process_page_size(process);
    ARRAY_FOREACH(mapping, &mappings) {
        if (text_ends_with(mapping->path, "[io_uring]") || text_ends_with(mapping->path, "[aio]"))
            return "the program uses asynchronous I/O";
        ARRAY_FOREACH(range, &process->soft.ranges) {
            struct guarded_pages pages = {range->address / page * page,
                                          roundup(range->address + range->size, page),
                                          .reads = range->reads};
            const char *obstacle = add_pages(&process->soft.guard, mapping, pages);
            if (obstacle)
                return obstacle;
        }
    }
    ARRAY_SORT(&process->soft.guard.pages, compare_strictness);
    return NULL;
}

/* The kernel writes to a thread's record and to its area for restartable sequences at any time. */
static const char *survey_thread(struct thread *thread)
{
    struct soft_thread *soft = &thread->soft;
    if (!thread_is_running(thread)) {
        struct __ptrace_rseq_configuration sequences = {0};
        if (ptrace_call(PTRACE_GET_RSEQ_CONFIGURATION, thread->tid, sizeof sequences,
                        (uintptr_t)&sequences) < 0)
            sequences.rseq_abi_size = 0;
        soft->kernel_areas[0] = (struct memory_range){
            thread_register(thread, REGISTER_THREAD_POINTER), THREAD_RECORD_BYTES, .writes = true};
        soft->kernel_areas[1] = (struct memory_range){sequences.rseq_abi_pointer,
                                                      sequences.rseq_abi_size, .writes = true};
        soft->is_sandboxed = !thread_filters_permit(thread, CALL_PROTECT_ANY) ||
                             thread_filters_idle_call(thread) < 0;
    }
    if (soft->has_queued_fault)
        return "a SIGSEGV is pending and blocked";
    if (soft->is_sandboxed)
        return "a seccomp filter may forbid mprotect";
    for (size_t index = 0; index < COUNT_OF(soft->kernel_areas); index++)
        if (page_guard_covers(&thread->process->soft.guard, &soft->kernel_areas[index]))
            return "the kernel keeps a thread's data in its page";
    return NULL;
}

void page_guard_survey(struct process *process)
{
    struct page_guard *guard = &process->soft.guard;
    guard->pages.count = 0;
    guard->is_surveyed = true;
    guard->call_address = forced_calls_find_instruction(process);
    guard->obstacle = guard->call_address ? survey_mappings(process) : "the process has no vDSO";
    /* A fault would make the kernel give the signal its default action again. */
    if (process_ignores_signal(process, SIGSEGV))
        guard->obstacle = "the program ignores SIGSEGV";
    for (size_t index = 0; index < process->thread_count; index++)
        guard->obstacle = survey_thread(process->threads[index]) ?: guard->obstacle;
}

bool page_guard_covers(const struct page_guard *guard, const struct memory_range *access)
{
    ARRAY_FOREACH(pages, &guard->pages)
        if ((access->writes || pages->reads) &&
            memory_range_overlaps(access, pages->start, pages->end - pages->start))
            return true;
    return false;
}

bool page_guard_explains(const struct process *process, const siginfo_t *signal)
{
    return process->soft.guard.is_applied && signal->si_signo == SIGSEGV &&
           signal->si_code == SEGV_ACCERR &&
           page_guard_covers(&process->soft.guard,
                             &(struct memory_range){(uintptr_t)signal->si_addr, 1, .writes = true});
}

/* Has the thread protect or restore all the pages, and leaves it as it was. Returns 0 or an errno
 * value. */
static int change_pages(struct thread *thread, bool protects)
{
    const struct page_guard *guard = &thread->process->soft.guard;
    struct forced_calls calls;
    int failure = 0;
    if (!forced_calls_begin(&calls, thread, guard->call_address))
        return ESRCH;
    ARRAY_FOREACH(pages, &guard->pages) {
        int guarded = pages->reads ? PROT_NONE : PROT_READ;
        uint64_t arguments[FORCED_CALL_ARGUMENTS] = {pages->start, pages->end - pages->start,
                                                     protects ? guarded : pages->protection};
        long result = forced_calls_make(&calls, SYS_mprotect, arguments);
        failure = failure ?: (int)-result;
    }
    forced_calls_end(&calls);
    return thread_is_ending(thread) ? ESRCH : failure;
}

void page_guard_apply(struct thread *thread)
{
    struct page_guard *guard = &thread->process->soft.guard;
    guard->is_applied = true;
    watchdog_note_all(thread->process);
    int failure = guard->pages.count ? change_pages(thread, true) : 0;
    if (!failure || failure == ESRCH)
        return;
    change_pages(thread, false);
    guard->is_applied = false;
    watchdog_note_all(thread->process);
    guard->obstacle = "the kernel refuses to protect its pages";
    process_warn(thread->process,
                 error_system(failure, "a watch now steps every instruction, which is very slow, "
                                       "because mprotect failed"));
}

static bool can_make_call(const struct thread *thread)
{
    return thread->state == THREAD_STOPPED &&
           (thread->halt == HALT_SIGNAL || thread->halt == HALT_INTERRUPT ||
            thread->halt == HALT_ENTERING);
}

static struct thread *find_thread(const struct process *process, bool is_guarded)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (is_guarded ? thread_is_running(thread) && thread->soft.run == SOFT_RUN_GUARDED
                       : can_make_call(thread))
            return thread;
    }
    return NULL;
}

void page_guard_lift(struct process *process, struct thread *thread)
{
    struct page_guard *guard = &process->soft.guard;
    if (!guard->is_applied)
        return;
    for (struct thread *guarded; (guarded = find_thread(process, true));)
        thread_stop(guarded);
    if (!thread || !can_make_call(thread))
        thread = find_thread(process, false);
    int failure = thread && guard->pages.count ? change_pages(thread, false) : 0;
    guard->is_applied = false;
    watchdog_note_all(process);
    if (failure && failure != ESRCH)
        process_warn(process, error_system(failure, "cannot restore the access to watched pages"));
}

void page_guard_take_over(struct process *process)
{
    struct page_guard *guard = &process->soft.guard;
    pid_t tid = process_live_tid(process);
    AUTO_FREE char *path = string_format("/proc/%d/auxv", tid);
    process->memory = address_space_open(tid);
    error_destroy(file_read(path, MEGABYTE, &process->auxiliary_vector));
    guard->call_address = forced_calls_find_instruction(process);
    guard->is_applied = guard->pages.count && guard->call_address;
    for (size_t index = 0; index < process->thread_count; index++) {
        struct wait_event *event = &process->threads[index]->pending.event;
        if (event->kind == WAIT_SIGNAL && page_guard_explains(process, &event->signal))
            event->kind = WAIT_NONE;
    }
    page_guard_lift(process, NULL);
}
