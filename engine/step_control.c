#include "engine/step_control.h"

#include "debugger/control/breakpoint.h"
#include "debugger/control/frame_pop.h"
#include "debugger/control/signal_notice.h"
#include "debugger/control/step.h"
#include "debugger/process/syscall.h"
#include "engine/session_state.h"

struct step_options *session_step_options(struct session *session)
{
    return step_options_of(session->debugger);
}

struct error *session_add_skip(struct session *session, const char *function,
                               bool is_regular_expression, const char *file)
{
    return step_options_add_skip(session_step_options(session), function, is_regular_expression,
                                 file);
}

void session_delete_skip(struct session *session, int id)
{
    step_options_delete_skip(session_step_options(session), id);
}

size_t session_waiting_threads(const struct session *session)
{
    return debugger_waiting_threads(session->debugger);
}

struct signal_policy session_signal_policy(const struct session *session, int signal)
{
    bool stops = debugger_catches(session->debugger, signal);
    return (struct signal_policy){.stops = stops,
                                  .prints = stops || debugger_announces(session->debugger, signal),
                                  .passes = !debugger_withholds(session->debugger, signal)};
}

void session_set_signal_policy(struct session *session, int signal, struct signal_policy policy)
{
    debugger_set_catch(session->debugger, signal, policy.stops);
    debugger_set_announce(session->debugger, signal, policy.prints);
    debugger_set_withhold(session->debugger, signal, !policy.passes);
}

int session_signal_to_drop(const struct session *session)
{
    return debugger_signal_to_drop(session->debugger);
}

bool session_ignore_next_hits(struct session *session, uint64_t count)
{
    bool found = false;
    ARRAY_FOREACH(cause, &session_last_stop(session)->causes) {
        struct handler *handler = handler_find(session->handlers, cause->handler);
        if (handler)
            handler->request.ignore_count = count;
        found |= handler != NULL;
    }
    return found;
}

void session_confine_handler(struct session *session, int id)
{
    struct handler *handler = handler_find(session->handlers, id);
    const struct frame *frame = focus_frame(session);
    struct symbols_frame function;
    if (!handler || !handler->breakpoint || !frame)
        return;
    ARRAY_FOREACH(location, &handler->breakpoint->locations) {
        struct scope scope =
            scope_at(frame->thread->process, location->address, SYMBOLS_MAX_FRAMES);
        if (scope_function(&scope, &function) && function.function == frame->host->source.function)
            handler->lowest_cfa = frame->cfa;
    }
}

/* Passes `error` through. Without one, the innermost frame becomes current. */
static struct error *note_removal(struct session *session, struct error *error)
{
    if (error)
        return error;
    focus_reset(&session->focus);
    session->focus.index_at_stop = 0;
    session_focus_on_source(session);
    return NULL;
}

struct error *session_return(struct session *session, const char *value)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    struct value *result = NULL;
    TRY(debugger_require_live(session->debugger));
    TRY(session_current_frame(session, &(struct frame_info){0}));
    if (value) {
        struct scope scope = focus_scope(session);
        TRY(expression_compile(&scope, value, &expression));
        TRY(expression_evaluate(expression, scope.process, focus_frame(session), &result));
        TRY(session_current_frame(session, &(struct frame_info){0})); /* a call may have ended it */
    }
    return note_removal(session,
                        frame_force_return(session->debugger, focus_frame(session), result));
}

struct error *session_pop(struct session *session, struct frame_handle handle)
{
    const struct frame *frame;
    TRY(frames_find(session, handle, &frame));
    return note_removal(session, frame_pop(session->debugger, frame));
}

/* From version 2.41, glibc makes every call that can be cancelled through three helpers. They are
 * not exported, so they have no names in a stripped library. */
static bool is_wait_helper(const struct frame *frame)
{
    return strstr(frame_function_name(frame), "syscall_cancel") ||
           (frame->symbols && frame->source.function->kind == SYMBOLS_FUNCTION_UNNAMED &&
            module_is_c_library(frame->module) && syscall_will_restart(frame->thread));
}

const struct frame *frame_of_wait(const struct frame *frame)
{
    const struct frame *call = frame;
    while (call && is_wait_helper(call))
        call = stack_frame(call->stack, call->index + 1);
    return call && call->module == frame->module ? call : frame;
}

void session_name_wait(struct session *session, struct frame_info *info)
{
    const struct frame *frame;
    if (session_last_stop(session)->reason != STOP_STEP &&
        !error_occurred(frames_find(session, info->handle, &frame)))
        *info = frames_describe(session, frame_of_wait(frame));
}
