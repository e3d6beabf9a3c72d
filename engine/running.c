#include "engine/running.h"

#include "common/file.h"
#include "common/symbols/names.h"
#include "engine/session_state.h"
#include "engine/step_control.h"

#include <errno.h>
#include <unistd.h>

struct launch *session_launch(struct session *session)
{
    return debugger_launch(session->debugger);
}

void session_set_arguments(struct session *session, char *const *arguments,
                           const struct redirection *redirections, size_t redirection_count)
{
    struct launch *launch = debugger_launch(session->debugger);
    launch_clear_arguments(launch);
    while (*arguments)
        launch_add_argument(launch, *arguments++);
    for (size_t index = 0; index < redirection_count; index++)
        launch_add_redirection(launch, &redirections[index]);
}

struct error *session_set_directory(struct session *session, const char *folder)
{
    struct launch *launch = debugger_launch(session->debugger);
    AUTO_FREE char *inside = folder ? path_join(folder, ".") : NULL;
    char *absolute = NULL;
    if (folder && (access(inside, X_OK) != 0 || !(absolute = realpath(folder, NULL))))
        return error_system(errno, "cannot enter %s", folder);
    free(launch->directory);
    launch->directory = absolute;
    return NULL;
}

static enum fork_mode mode_of(enum fork_choice follow)
{
    return follow == FORK_BOTH ? FOLLOW_BOTH : follow == FORK_CHILD ? FOLLOW_CHILD : FOLLOW_PARENT;
}

void session_follow_forks(struct session *session, enum fork_choice follow)
{
    session->fork_mode = mode_of(follow);
    debugger_set_fork_mode(session->debugger, session->fork_mode);
    if (follow == FORK_BOTH)
        debugger_attach_descendants(session->debugger);
}

struct error *session_run(struct session *session)
{
    return debugger_run(session->debugger);
}

struct error *session_continue(struct session *session, int signal, enum fork_choice follow)
{
    TRY(debugger_continue(session->debugger, signal));
    if (follow != FORK_AS_SET)
        debugger_set_fork_mode(session->debugger, mode_of(follow));
    return NULL;
}

struct error *session_step(struct session *session, struct step_request request)
{
    const struct frame *frame = request.kind == STEP_UP ? focus_frame(session) : NULL;
    const struct thread *thread = debugger_thread(session->debugger);
    bool has_stopped = thread && thread->number == session_last_stop(session)->thread;
    if (frame && frame->kind == FRAME_PYTHON)
        return error_of_kind(
            ERROR_STATE,
            "cdbx steps only in native code, and %s is a Python function; choose a "
            "native frame with `frame NUMBER`",
            frame_function_name(frame));
    request.frame = frame ? frame->native_index : has_stopped ? session->focus.index_at_stop : 0;
    return step_begin(session->debugger, &request);
}

void session_interrupt(struct session *session)
{
    debugger_interrupt(session->debugger);
}

void session_hold(struct session *session)
{
    debugger_hold(session->debugger);
}

struct error *session_jump_file(struct session *session, const char **file)
{
    const struct frame *current = focus_frame(session);
    const struct frame *frame = current ? stack_frame(current->stack, 0) : NULL;
    if (!frame || !frame->source.file)
        return error_of_kind(
            ERROR_STATE, "\"cont at\" needs a program that is stopped in a function with source");
    *file = frame->source.file;
    return NULL;
}

/* A line of another function is refused, as that function's frame is not on the stack. */
struct error *session_jump(struct session *session, const char *file, int line)
{
    const char *own_file = NULL;
    TRY(session_jump_file(session, &own_file));
    const struct frame *frame = stack_frame(focus_frame(session)->stack, 0);
    AUTO_FREE struct symbols_place *places = NULL;
    size_t count = symbols_find_line(frame->symbols, file ?: own_file, line, &places);
    for (size_t index = 0; index < count; index++)
        if (places[index].entry == frame->source.entry)
            return thread_set_register(frame->thread, REGISTER_PC,
                                       places[index].address + frame->module->bias);
    return error_of_kind(ERROR_NOT_FOUND, "line %d is not in %s", line, frame_function_name(frame));
}

void session_stop_after_action(struct session *session, int thread)
{
    struct debugger *debugger = session->debugger;
    debugger_request_stop(debugger, process_thread_by_number(debugger_process(debugger), thread),
                          NULL);
}

struct error *session_cancel_signal(struct session *session)
{
    if (session_state(session) != SESSION_ACTING)
        return error_of_kind(ERROR_STATE, "\"cancel\" belongs in the body of \"when sig\"");
    debugger_cancel_signal(session->debugger);
    return NULL;
}

bool session_catches(const struct session *session, int signal)
{
    return debugger_catches(session->debugger, signal);
}

void session_set_catch(struct session *session, int signal, bool catches)
{
    bool serves_debugger = catches && (signal == SIGINT || signal == SIGTRAP);
    session_set_signal_policy(session, signal,
                              (struct signal_policy){.stops = catches, .passes = !serves_debugger});
}
