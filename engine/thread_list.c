#include "engine/thread_list.h"

#include "common/os/procfs.h"
#include "debugger/process/syscall.h"
#include "engine/session_state.h"
#include "engine/step_control.h"

static struct error *need_stopped_threads(const struct session *session)
{
    if (session_state(session) == SESSION_RUNNING)
        return error_of_kind(ERROR_STATE, "the program is running; interrupt it first");
    if (!debugger_thread(session->debugger))
        return error_of_kind(ERROR_STATE, "the program is not running; use \"run\"");
    return NULL;
}

struct error *threads_find(struct session *session, int number, struct thread **result)
{
    TRY(need_stopped_threads(session));
    *result = process_thread_by_number(debugger_process(session->debugger), number);
    return *result ? NULL : error_of_kind(ERROR_NOT_FOUND, "there is no thread t@%d", number);
}

int session_thread_after(const struct session *session, int number)
{
    const struct process *process = debugger_process(session->debugger);
    for (size_t index = 0; process && index < process->thread_count; index++)
        if (process->threads[index]->number > number)
            return process->threads[index]->number;
    return 0;
}

int session_thread_by_tid(const struct session *session, pid_t tid)
{
    const struct process *process = debugger_process(session->debugger);
    const struct thread *thread = process ? process_thread_by_tid(process, tid) : NULL;
    return thread ? thread->number : 0;
}

bool session_is_threaded(const struct session *session)
{
    const struct process *process = debugger_process(session->debugger);
    return process && process->last_thread_number > 1;
}

struct error *session_thread(struct session *session, int number, struct thread_info *result)
{
    struct thread *thread;
    TRY(threads_find(session, number, &thread));
    long call = syscall_original_number(thread);
    *result =
        (struct thread_info){.number = number,
                             .tid = thread->tid,
                             .activity = thread->halt == HALT_EXIT      ? THREAD_ENDING
                                         : syscall_will_restart(thread) ? THREAD_WAITING_IN_KERNEL
                                                                        : THREAD_IN_USER_CODE,
                             .syscall = call,
                             .syscall_name = syscall_name(call)};
    return NULL;
}

static const char *start_function(struct stack *stack)
{
    enum { MOST_FRAMES = 10000 };
    const char *name = "??";
    const struct frame *frame;
    for (size_t index = 0; index < MOST_FRAMES && (frame = stack_frame(stack, index)); index++)
        if (frame->module && !module_is_c_library(frame->module) && !frame_is_hidden(frame) &&
            strcmp(frame_function_name(frame), "_start") != 0)
            name = frame_function_name(frame);
    return name;
}

struct error *session_thread_details(struct session *session, int number,
                                     struct thread_details *result)
{
    struct thread *thread;
    TRY(threads_find(session, number, &thread));
    /* Not focus_stack(), which would keep the whole stacks of all threads at once. */
    AUTO_STACK struct stack *stack =
        stack_create(thread, debugger_unentered_inlines(session->debugger, thread));
    const struct frame *frame = frame_of_wait(frame_skip_hidden(stack_frame(stack, 0)));
    *result = (struct thread_details){
        .function = frame ? frame_function_name(frame) : "??",
        .start_function = start_function(stack),
        .name = session_pid(session) ? procfs_status_field(thread->tid, "Name") : NULL};
    return NULL;
}
