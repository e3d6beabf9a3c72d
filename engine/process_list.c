#include "engine/process_list.h"

#include "common/os/procfs.h"
#include "debugger/control/observer.h"
#include "engine/session_state.h"
#include "engine/thread_list.h"

bool session_has_family(const struct session *session)
{
    return debugger_has_family(session->debugger);
}

int session_current_process(const struct session *session)
{
    return debugger_is_live(session->debugger) ? debugger_process(session->debugger)->number : 0;
}

/* The child that waits at its fork; its `pid` and `number` are 0 if there is none. */
static struct process_info newborn_of(const struct session *session)
{
    struct process_info child = {.activity = PROCESS_NEWBORN, .thread_count = 1};
    child.pid = debugger_waiting_child(session->debugger, &child.number, &child.parent);
    return child.pid ? child : (struct process_info){0};
}

int session_process_after(const struct session *session, int number)
{
    const struct process *process = debugger_process_after(session->debugger, number);
    int newborn = newborn_of(session).number;
    return process ? process->number : newborn > number ? newborn : 0;
}

int session_process_by_pid(const struct session *session, pid_t pid)
{
    const struct process *process = debugger_process_of(session->debugger, pid);
    struct process_info newborn = newborn_of(session);
    return process ? process->number : newborn.pid == pid ? newborn.number : 0;
}

pid_t session_process_pid(const struct session *session, int number)
{
    const struct process *process = debugger_process_numbered(session->debugger, number);
    struct process_info newborn = newborn_of(session);
    return process ? process->pid : newborn.number == number ? newborn.pid : 0;
}

static struct error *check_number(const struct session *session, int number)
{
    TRY(debugger_require_live(session->debugger));
    if (session_state(session) == SESSION_RUNNING)
        return error_of_kind(ERROR_STATE, "the program is running; interrupt it first");
    return session_process_pid(session, number)
               ? NULL
               : error_of_kind(ERROR_NOT_FOUND, "there is no process %d", number);
}

/* A newborn child joins the session first. */
static struct error *find_process(struct session *session, int number, struct process **result)
{
    TRY(check_number(session, number));
    *result = debugger_process_numbered(session->debugger, number)
                  ?: debugger_keep_waiting_child(session->debugger);
    return *result ? NULL : error_format("process %d cannot be debugged", number);
}

static enum process_activity activity_of(const struct debugger *debugger,
                                         const struct process *process)
{
    const struct thread *thread = debugger_thread_of(process);
    if (thread && debugger_stopped_process(debugger) == process->number)
        return PROCESS_CAUSED_STOP;
    if (debugger_process_waits(debugger, process))
        return PROCESS_HAS_STOP_DUE;
    return !thread || thread_is_ending(thread) ? PROCESS_ENDING : PROCESS_HELD;
}

struct error *session_process(struct session *session, int number, struct process_info *result)
{
    struct debugger *debugger = session->debugger;
    TRY(check_number(session, number));
    struct process *process = debugger_process_numbered(debugger, number);
    if (!process) {
        *result = newborn_of(session);
        result->title = procfs_title(result->pid);
        return NULL;
    }
    DEBUGGER_VISIT(debugger, process);
    debugger_hold(debugger);
    struct thread_details details = {0};
    error_destroy(session_thread_details(session, session_current_thread(session), &details));
    free(details.name);
    *result = (struct process_info){.number = number,
                                    .parent = debugger_parent_number(process),
                                    .pid = process->pid,
                                    .activity = activity_of(debugger, process),
                                    .signal = debugger_last_stop(debugger)->signal.si_signo,
                                    .thread_count = process->thread_count,
                                    .function = details.function,
                                    .title = procfs_title(process->pid)};
    return NULL;
}

struct error *session_select_process(struct session *session, int number)
{
    struct process *process;
    TRY(find_process(session, number, &process));
    if (!debugger_thread_of(process))
        return error_of_kind(ERROR_STATE, "process %d has run its last instruction", number);
    debugger_select_process(session->debugger, process);
    session_refocus(session);
    return NULL;
}

struct error *session_kill_process(struct session *session, int number)
{
    struct process *process;
    TRY(find_process(session, number, &process));
    TRY(debugger_kill_process(session->debugger, process));
    session_refocus(session);
    return NULL;
}

struct error *session_detach_process(struct session *session, int number)
{
    struct process *process;
    TRY(find_process(session, number, &process));
    TRY(debugger_detach_process(session->debugger, process));
    session_refocus(session);
    return NULL;
}

bool session_has_free_children(const struct session *session)
{
    AUTO_BUFFER struct buffer children = {0};
    pid_t pid = session_pid(session);
    if (!pid || !procfs_read_text(&children, "/proc/%d/task/%d/children", pid, pid))
        return false;
    char *at = children.bytes;
    for (pid_t child; (child = (pid_t)strtol(at, &at, 10));)
        if (!session_process_by_pid(session, child))
            return true;
    return false;
}

static void send_about(void *session, enum session_event_kind kind, const struct process *process,
                       struct session_event event)
{
    event.kind = kind;
    event.process = process->number;
    event.parent = debugger_parent_number(process);
    event.pid = process->pid;
    session_send_event(session, event);
}

static void on_joined(void *session, struct process *process, bool was_forked)
{
    send_about(session, was_forked ? SESSION_EVENT_PROCESS_FORKED : SESSION_EVENT_PROCESS_ATTACHED,
               process, (struct session_event){0});
}

static void on_executed(void *session, struct process *process)
{
    send_about(session, SESSION_EVENT_PROCESS_EXECUTED, process,
               (struct session_event){.text = process->modules ? process->modules->path : "??"});
}

static void on_left(void *session, struct process *process, const struct stop *how)
{
    send_about(session, SESSION_EVENT_PROCESS_LEFT, process, (struct session_event){.stop = how});
}

static void on_child_let_go(void *session, pid_t child, bool shares_memory)
{
    session_send_event(session, (struct session_event){shares_memory ? SESSION_EVENT_SPAWN_LET_GO
                                                                     : SESSION_EVENT_CHILD_LET_GO,
                                                       .pid = child});
}

static void on_child_killed(void *session, pid_t child, int signal)
{
    session_send_event(session, (struct session_event){SESSION_EVENT_CHILD_KILLED, .pid = child,
                                                       .signal = signal});
}

const struct observer process_list_observer = {.process_joined = on_joined,
                                               .executed = on_executed,
                                               .process_left = on_left,
                                               .child_let_go = on_child_let_go,
                                               .child_killed = on_child_killed};
