#include "collector/sources/futex_wait.h"

#include <sys/syscall.h>

#include "collector/sources/glibc_threads.h"
#include "common/glibc.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"
#include "debugger/values/frame.h"

/* Parts of the names of glibc's functions. */
static const struct {
    const char *part;
    enum record_wait_kind kind;
} waiting_functions[] = {
    {"pthread_mutex_", WAIT_MUTEX},    {"rdlock", WAIT_READ_LOCK},
    {"wrlock", WAIT_WRITE_LOCK},       {"pthread_cond_", WAIT_CONDITION},
    {"pthread_barrier", WAIT_BARRIER}, {"sem_", WAIT_SEMAPHORE},
};

/* A wait with a deadline goes on as restart_syscall after a stop, with the same registers. */
bool futex_wait_read(pid_t tid, struct futex_wait *wait)
{
    struct procfs_call call;
    if (!procfs_read_call(tid, tid, &call) ||
        (call.number != SYS_futex && call.number != SYS_restart_syscall))
        return false;
    *wait = (struct futex_wait){.address = call.arguments[0],
                                .operation = (int)call.arguments[1],
                                .value = (int)call.arguments[2],
                                .has_deadline = call.arguments[3] || call.number != SYS_futex};
    return true;
}

bool futex_wait_is_unknown(pid_t tid)
{
    struct procfs_call call;
    return procfs_read_call(tid, tid, &call) && call.number < 0;
}

pid_t futex_wait_joined_thread(struct process *process, const struct futex_wait *wait)
{
    if (!glibc_futex_may_be_join(wait->operation, wait->value))
        return 0;
    uint64_t descriptor =
        glibc_threads_descriptor_holding(process_live_tid(process), wait->address);
    if (!descriptor)
        return 0;
    uint64_t description = process_symbol_address(process, GLIBC_TID_FIELD);
    struct glibc_field field;
    pid_t tid = wait->value; /* for a static program that is stripped */
    if (description && process_try_read(process, description, &field, sizeof field))
        process_try_read(process, descriptor + field.offset, &tid, sizeof tid);
    return namespace_find_thread(process->pid, tid);
}

/* The innermost known name decides. Without debug information, a tail-called function has no name.
 */
static bool find_kind_by_name(struct thread *thread, bool *is_in_c_library,
                              enum record_wait_kind *kind)
{
    AUTO_STACK struct stack *stack = stack_create(thread, 0);
    const struct frame *frame;
    bool is_found = false;
    for (size_t i = 0;
         !is_found && (frame = stack_frame(stack, i)) && module_is_c_library(frame->module); i++) {
        *is_in_c_library = strcmp(frame_function_name(frame), "syscall") != 0;
        for (size_t each = 0; !is_found && each < COUNT_OF(waiting_functions); each++) {
            is_found = strstr(frame_function_name(frame), waiting_functions[each].part);
            *kind = waiting_functions[each].kind;
        }
    }
    return is_found;
}

static bool find_kind(struct thread *thread, const struct futex_wait *wait,
                      enum record_wait_kind *kind)
{
    bool is_in_c_library = false;
    if (find_kind_by_name(thread, &is_in_c_library, kind))
        return true;
    if (glibc_futex_is_special_mutex(wait->operation, wait->value))
        *kind = WAIT_MUTEX;
    else if (futex_wait_joined_thread(thread->process, wait))
        *kind = WAIT_JOIN;
    else if (glibc_futex_is_semaphore(wait->operation, wait->value))
        *kind = WAIT_SEMAPHORE;
    else
        return false;
    return is_in_c_library;
}

bool futex_wait_identify(struct thread *thread, const struct futex_wait *wait,
                         enum record_wait_kind *kind, uint64_t *object)
{
    glibc_threads_warn_if_unknown(thread->process);
    if (!find_kind(thread, wait, kind))
        return false;
    *object = wait->address;
    if (*kind == WAIT_READ_LOCK || *kind == WAIT_WRITE_LOCK) {
        *object = glibc_rwlock_of_futex(wait->address, wait->value);
    } else if (*kind == WAIT_CONDITION) {
        *object = glibc_condition_of_futex(wait->address);
    } else if (*kind == WAIT_BARRIER) {
        *object = glibc_barrier_of_futex(wait->address);
    } else if (*kind == WAIT_JOIN) {
        pid_t tid = futex_wait_joined_thread(thread->process, wait);
        struct thread *awaited = process_thread_by_tid(thread->process, tid);
        *object = awaited ? thread_register(awaited, REGISTER_THREAD_POINTER) : 0;
        return awaited;
    }
    return true;
}
