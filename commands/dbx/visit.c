#include "commands/dbx/visit.h"

#include "debugger/control/observer.h"

/* Tells one stop of one thread from another. */
struct position {
    const struct process *process;
    pid_t tid;
    uint64_t pc, stack_pointer;
};

struct visit {
    struct source_files *sources;
    struct debugger *debugger;
    pid_t event_tid; /* the thread that the last stop describes */

    /* The stack is rebuilt for each generation, but the user's choices outlast an assignment. */
    uint64_t generation;
    struct stack *stack;
    struct position position;
    bool has_index; /* the user has chosen a frame */
    size_t index;
    bool has_scope;
    struct scope scope;
    bool has_listing;
    struct visit_listing listing;
};

static const struct session_family family;

static void forget_choices(struct visit *visit)
{
    visit->index = 0;
    visit->has_index = visit->has_scope = visit->has_listing = false;
}

static void forget_all(struct visit *visit)
{
    forget_choices(visit);
    stack_destroy(visit->stack);
    visit->stack = NULL;
}

struct stack *visit_stack_of(struct session *session, struct thread *thread)
{
    const struct visit *visit = session_state(session, &family);
    unsigned hidden = debugger_last_stop(session->debugger)->hidden_inline_frames;
    return stack_create(thread, thread->tid == visit->event_tid ? hidden : 0);
}

static struct visit *current(struct session *session)
{
    struct visit *visit = session_state(session, &family);
    struct process *process = debugger_process(session->debugger);
    struct thread *thread = debugger_thread(session->debugger);
    struct position now = {.process = process};
    if (thread)
        now = (struct position){process, thread->tid, thread_register(thread, REGISTER_PC),
                                thread_register(thread, REGISTER_SP)};
    const struct position *then = &visit->position;
    if (now.process != then->process || now.tid != then->tid || now.pc != then->pc ||
        now.stack_pointer != then->stack_pointer)
        forget_all(visit);
    visit->position = now;
    if (thread && (!visit->stack || visit->generation != process->generation)) {
        stack_destroy(visit->stack);
        visit->stack = visit_stack_of(session, thread);
        visit->generation = process->generation;
    }
    return visit;
}

const struct frame *visit_frame(struct session *session)
{
    struct visit *visit = current(session);
    if (!visit->stack)
        return NULL;
    const struct frame *frame =
        stack_frame(visit->stack, visit->index) ?: stack_frame(visit->stack, 0);
    /* Only `stepi` ends in hidden code, and it must show where. */
    return visit->has_index || debugger_last_stop(visit->debugger)->reason == STOP_STEP
               ? frame
               : frame_skip_hidden(frame);
}

bool visit_select_frame(struct session *session, size_t index)
{
    struct visit *visit = current(session);
    if (!visit->stack || !stack_frame(visit->stack, index))
        return false;
    forget_choices(visit);
    visit->has_index = true;
    visit->index = index;
    return true;
}

struct scope visit_scope(struct session *session)
{
    const struct frame *frame = visit_frame(session);
    const struct visit *visit = current(session);
    if (visit->has_scope)
        return visit->scope;
    return frame ? scope_of_frame(frame) : scope_global(debugger_process(session->debugger));
}

void visit_set_scope(struct session *session, const struct scope *scope, const char *file, int line)
{
    struct visit *visit = current(session);
    visit->has_scope = visit->has_listing = true;
    visit->scope = *scope;
    visit->listing = (struct visit_listing){.file = file, .line = line};
}

void visit_function_of(struct session *session, const struct frame *frame)
{
    struct scope scope = scope_of_frame(frame);
    visit_set_scope(session, &scope, frame->source.file, frame->source.line);
}

const struct frame *visit_function_frame(struct session *session)
{
    const struct frame *frame = visit_frame(session);
    struct visit *visit = current(session);
    struct symbols_frame function;
    if (!visit->has_scope || visit->scope.is_file || !scope_function(&visit->scope, &function))
        return frame;
    while (frame && frame->source.function != function.function)
        frame = stack_frame(frame->stack, frame->index + 1);
    return frame;
}

struct visit_listing *visit_listing(struct session *session)
{
    const struct frame *frame = visit_frame(session);
    struct visit *visit = current(session);
    struct process *process = debugger_process(session->debugger);
    if (visit->has_listing)
        return &visit->listing;
    struct scope scope;
    struct symbols_frame place = frame ? frame->source : (struct symbols_frame){0};
    if (!place.file && process && scope_find_function(process, NULL, "main", &scope))
        scope_function(&scope, &place);
    visit->listing = (struct visit_listing){.file = place.file, .line = place.line};
    visit->has_listing = true;
    return &visit->listing;
}

const char *visit_file(struct session *session)
{
    return visit_listing(session)->file;
}

struct source_files *visit_sources(struct session *session)
{
    return ((struct visit *)session_state(session, &family))->sources;
}

struct error *visit_need_process(struct session *session, struct process **process)
{
    *process = debugger_process(session->debugger);
    return *process ? NULL : error_format("no program is loaded; use `debug PROGRAM`");
}

struct error *visit_need_frame(struct session *session, const struct frame **frame)
{
    struct process *process;
    *frame = visit_frame(session);
    TRY(visit_need_process(session, &process));
    return *frame ? NULL : error_format("the program is not running; use `run` or `attach` first");
}

struct error *visit_evaluate(struct session *session, const char *text,
                             struct expression **expression, struct value **value)
{
    struct scope scope = visit_scope(session);
    const struct frame *frame = visit_frame(session);
    TRY(expression_compile(&scope, text, expression));
    /* A stack of its own, since other threads' handlers may run commands during a call. */
    struct stack *stack =
        frame && expression_may_call(*expression) ? visit_stack_of(session, frame->thread) : NULL;
    struct error *error =
        expression_evaluate(*expression, debugger_process(session->debugger),
                            stack ? stack_frame(stack, frame->index) : frame, value);
    stack_destroy(stack);
    if (error)
        expression_destroy(TAKE(*expression));
    return error_prefix(error, "%s", text);
}

struct error *visit_evaluate_integer(struct session *session, const char *text, uint64_t *result)
{
    struct expression *expression;
    struct value *value;
    TRY(visit_evaluate(session, text, &expression, &value));
    struct error *error = value_as_integer(value, result);
    expression_destroy(expression);
    return error_prefix(error, "%s", text);
}

static void note_event(struct visit *visit, const struct thread *thread)
{
    forget_all(visit);
    visit->event_tid = thread ? thread->tid : 0;
}

static void on_stopped(void *data, UNUSED const struct stop *stop)
{
    struct visit *visit = data;
    note_event(visit, debugger_thread(visit->debugger));
}

static void on_handler_fired(void *data, UNUSED struct handler *handler, struct thread *thread,
                             UNUSED const char *message)
{
    note_event(data, thread);
}

static void on_module_unloaded(void *data, UNUSED struct module *module)
{
    forget_all(data);
}

static const struct observer observer = {.stopped = on_stopped,
                                         .handler_fired = on_handler_fired,
                                         .module_unloaded = on_module_unloaded};

static void init(struct session *session, void *state)
{
    struct visit *visit = state;
    visit->debugger = session->debugger;
    visit->sources = source_files_create();
    debugger_subscribe(session->debugger, &observer, visit);
}

static void deinit(struct session *session, void *state)
{
    struct visit *visit = state;
    debugger_unsubscribe(session->debugger, &observer, visit);
    stack_destroy(visit->stack);
    source_files_destroy(visit->sources);
}

/* It hears of each event before the families that report it. */
static const struct session_family family = {
    .order = -1, .state_size = sizeof(struct visit), .init = init, .deinit = deinit};
SESSION_FAMILY(family);
