#include "engine/user_variables.h"

#include "common/text.h"
#include "debugger/values/convenience.h"
#include "debugger/values/kept_value.h"
#include "debugger/values/object.h"
#include "debugger/values/signal_value.h"
#include "debugger/values/thrown.h"
#include "debugger/values/value_text.h"
#include "engine/session_state.h"

enum { THROWER_SEARCH_FRAMES = 8 };

static struct value integer_value(struct value_context *context, int64_t number)
{
    enum type_builtin type = number == (int)number ? BUILTIN_INT : BUILTIN_LONG;
    return value_of_integer(context, type_builtin(context->types, type), number);
}

/* A thread has its signal pending while a condition or an action runs, and not after a stop. */
static const siginfo_t *find_signal(struct session *session, const struct frame *frame)
{
    const struct stop *stop = session_last_stop(session);
    enum session_state state = session_state(session);
    if (frame && frame->thread->pending.signal.si_signo)
        return &frame->thread->pending.signal;
    bool is_current = state != SESSION_RUNNING && state != SESSION_ACTING &&
                      (!frame || frame->thread->number == stop->thread);
    return is_current && stop->signal.si_signo ? &stop->signal : NULL;
}

static struct error *provide_exception(struct value_context *context, const struct frame *frame,
                                       struct value *result)
{
    if (!frame || !thrown_is_known(frame->thread)) {
        context->has_open_type = true;
        return error_of_kind(ERROR_NOT_FOUND, "there is an exception only at `stop throw`");
    }
    AUTO_FREE char *name = thrown_type(frame->thread);
    AUTO_FREE char *text =
        string_format("*(%s *)%#llx", name, (unsigned long long)thrown_address(frame->thread));
    /* The type may be local to the function that throws. */
    for (size_t index = 1; index < THROWER_SEARCH_FRAMES && stack_frame(frame->stack, index);
         index++) {
        struct scope scope = scope_of_frame(stack_frame(frame->stack, index));
        AUTO_EXPRESSION struct expression *expression = NULL;
        struct value *value;
        if (error_occurred(expression_compile(&scope, text, &expression)))
            continue;
        TRY(expression_evaluate(expression, context->process, NULL, &value));
        *result =
            value_at(context, kept_value_copy_type(context->types, value->type), value->offset);
        return NULL;
    }
    return error_of_kind(ERROR_UNAVAILABLE,
                         "the exception is at $arg1, but no debug information defines its type, %s",
                         name);
}

static bool find_number(struct session *session, const struct frame *frame, const char *name,
                        int64_t *number)
{
    const struct stop *stop = session_last_stop(session);
    if (strcmp(name, "_thread") == 0 || strcmp(name, "_gthread") == 0) {
        *number = frame ? frame->thread->number : 0;
        return true;
    }
    if (strcmp(name, "_inferior") == 0) {
        *number = frame ? frame->thread->process->number : 1;
        return true;
    }
    if (strcmp(name, "_exitcode") == 0) {
        *number = stop->exit_code;
        return stop->reason == STOP_EXITED;
    }
    if (strcmp(name, "_exitsignal") == 0) {
        *number = stop->signal.si_signo;
        return stop->reason == STOP_KILLED || (session_state(session) == SESSION_CORE && *number);
    }
    *number = session->user.hit_handler;
    return strcmp(name, "_hit_bpnum") == 0 && *number;
}

static struct error *provide(void *data, struct value_context *context, const struct frame *frame,
                             const char *name, struct value *result)
{
    struct session *session = data;
    int64_t number;
    if (strcmp(name, "_siginfo") == 0)
        return signal_value(context, find_signal(session, frame), result);
    if (strcmp(name, "_exception") == 0)
        return provide_exception(context, frame, result);
    if (find_number(session, frame, name, &number)) {
        *result = integer_value(context, number);
        return NULL;
    }
    const char *text = session->user.find && *name != '_'
                           ? session->user.find(session->options.context, name)
                           : NULL;
    if (text)
        *result = text_is_number(text + (*text == '-'))
                      ? integer_value(context, strtoll(text, NULL, 10))
                      : value_of_text(context, text);
    return NULL;
}

void user_variables_init(struct session *session)
{
    session->user.convenience = convenience_create(provide, session);
    debugger_set_convenience(session->debugger, session->user.convenience);
}

void user_variables_deinit(struct session *session)
{
    convenience_destroy(session->user.convenience);
}

void user_variables_note_causes(struct session *session, const struct stop_cause *causes,
                                size_t count)
{
    session->user.result_number = 0;
    for (size_t index = 0; index < count; index++) {
        session->user.hit_handler = causes[index].handler ?: session->user.hit_handler;
        if (strcmp(causes[index].kind, CAUSE_STEPPED) == 0 && cause_text(&causes[index], "value"))
            session->user.result_number = convenience_record_result(session->user.convenience);
    }
}

struct error *session_record_value(struct session *session, variable_handle variable,
                                   bool as_whole_object, uint64_t *number)
{
    struct value value;
    TRY(variables_value(session, variable, &value));
    if (as_whole_object && type_bare(value.type)->kind == TYPE_STRUCT)
        value = object_most_derived(&value);
    *number = convenience_record(session->user.convenience, &value);
    return NULL;
}

uint64_t session_last_value_number(const struct session *session)
{
    return convenience_last_number(session->user.convenience);
}

uint64_t session_result_number(const struct session *session)
{
    return session->user.result_number;
}

static void set_scalar(struct session *session, const char *name, int64_t number, bool is_address)
{
    CLEANUP(type_pool_deinit) struct type_pool types = {0};
    CLEANUP(value_context_deinit)
    struct value_context context = {.process = debugger_process(session->debugger),
                                    .types = &types};
    struct value value = integer_value(&context, number);
    if (is_address)
        value.type = type_pointer_to(type_builtin(&types, BUILTIN_VOID));
    error_destroy(convenience_set(session->user.convenience, name, &value));
}

void session_set_integer(struct session *session, const char *name, int64_t number)
{
    set_scalar(session, name, number, false);
}

void session_set_address(struct session *session, const char *name, uint64_t address)
{
    set_scalar(session, name, (int64_t)address, true);
}

void session_unset_variable(struct session *session, const char *name)
{
    error_destroy(convenience_set(session->user.convenience, name, NULL));
}

const char *session_variable_name(const struct session *session, size_t index)
{
    return convenience_name(session->user.convenience, index);
}

bool session_has_variable(const struct session *session, const char *name)
{
    const char *known;
    for (size_t index = 0; (known = session_variable_name(session, index)); index++)
        if (strcmp(known, name) == 0)
            return true;
    return false;
}

void session_lend_variables(struct session *session,
                            const char *(*find)(void *context, const char *name))
{
    session->user.find = find;
}
