/* Stacks are made anew for each generation of the process, but the user's choices outlast an
 * assignment or a call. They are forgotten when the current thread, or its pc or SP, changes. */
#include "engine/focus.h"

#include "common/symbols/source_file.h"
#include "debugger/process/python_process.h"
#include "engine/session_state.h"
#include "engine/step_control.h"

#include <sys/stat.h>

enum { SOURCE_SEARCH_FRAMES = 64 };

static void forget_choices(struct focus *focus)
{
    focus->index = 0;
    focus->caller = NULL;
    focus->has_index = focus->has_scope = focus->has_source = false;
    focus->number++;
}

static void forget_stacks(struct focus *focus)
{
    ARRAY_FOREACH(each, &focus->stacks)
        stack_destroy(each->stack);
    ARRAY_DEINIT(&focus->stacks);
}

void focus_reset(struct focus *focus)
{
    forget_choices(focus);
    forget_stacks(focus);
}

static struct thread *stopped_thread(const struct session *session)
{
    return session_state(session) == SESSION_RUNNING ? NULL : debugger_thread(session->debugger);
}

/* The focus, with whatever is out of date forgotten. */
static struct focus *current_focus(struct session *session)
{
    struct focus *focus = &session->focus;
    struct thread *thread = stopped_thread(session);
    struct thread_position now = {.process = debugger_process(session->debugger)};
    if (thread)
        now =
            (struct thread_position){now.process, thread->tid, thread_register(thread, REGISTER_PC),
                                     thread_register(thread, REGISTER_SP)};
    const struct thread_position *then = &focus->position;
    if (now.process != then->process || now.tid != then->tid || now.pc != then->pc ||
        now.stack_pointer != then->stack_pointer)
        forget_choices(focus);
    focus->position = now;
    return focus;
}

struct stack *focus_create_stack(const struct session *session, struct thread *thread)
{
    unsigned unentered = debugger_unentered_inlines(session->debugger, thread);
    return session->focus.hides_python ? stack_create(thread, unentered)
                                       : stack_create_with_python(thread, unentered);
}

void session_show_python_frames(struct session *session, bool shows)
{
    if (session->focus.hides_python != shows)
        return;
    session->focus.hides_python = !shows;
    focus_reset(&session->focus);
}

struct stack *focus_stack(struct session *session, struct thread *thread)
{
    struct focus *focus = &session->focus;
    if (focus->generation != thread->process->generation)
        forget_stacks(focus);
    focus->generation = thread->process->generation;
    ARRAY_FOREACH(each, &focus->stacks)
        if (each->thread == thread->number)
            return each->stack;
    struct stack *stack = focus_create_stack(session, thread);
    return ARRAY_PUSH(&focus->stacks, (struct thread_stack){thread->number, stack})->stack;
}

const struct frame *focus_frame(struct session *session)
{
    const struct focus *focus = current_focus(session);
    struct thread *thread = stopped_thread(session);
    if (!thread)
        return NULL;
    struct stack *stack = focus_stack(session, thread);
    const struct frame *frame = stack_frame(stack, focus->index) ?: stack_frame(stack, 0);
    /* A step ends in hidden code only if it was by instruction, and then that frame is wanted. */
    return focus->has_index || session_last_stop(session)->reason == STOP_STEP
               ? frame
               : frame_skip_hidden(frame);
}

static struct error *explain_no_frame(struct session *session)
{
    TRY(session_need_program(session));
    return error_of_kind(ERROR_STATE,
                         session_state(session) == SESSION_RUNNING
                             ? "the program is running; interrupt it first"
                             : "the program is not running; use `run` or `attach` first");
}

struct scope focus_scope(struct session *session)
{
    const struct frame *frame = focus_frame(session);
    if (session->focus.has_scope)
        return session->focus.scope;
    return frame ? scope_of_frame(frame) : scope_global(debugger_process(session->debugger));
}

static void choose_frame(struct session *session, const struct frame *frame)
{
    debugger_select_thread(session->debugger, frame->thread);
    struct focus *focus = current_focus(session);
    forget_choices(focus);
    focus->has_index = true;
    focus->index = frame->index;
}

static void choose_scope(struct session *session, struct scope scope, struct source_position source)
{
    struct focus *focus = current_focus(session);
    focus->has_scope = focus->has_source = true;
    focus->scope = scope;
    focus->caller = NULL;
    focus->source = source;
    focus->number++;
}

void focus_on_causes(struct session *session, const struct stop_cause *causes, size_t count)
{
    const struct frame *frame = NULL;
    for (size_t index = 0; index < count; index++) {
        const struct cause_field *named = cause_field(&causes[index], "frame_index");
        if (named && (frame = focus_frame(session)))
            choose_frame(session, stack_native_frame(frame->stack, (size_t)named->number) ?: frame);
        else if (causes[index].is_inside_library && (frame = focus_frame(session)))
            choose_frame(session, live_user_frame(frame->stack));
    }
    /* Only a step reads `index_at_stop`. An action cannot step, so it skips the unwinding. */
    if (session_state(session) != SESSION_ACTING)
        session->focus.index_at_stop = (frame = focus_frame(session)) ? frame->native_index : 0;
}

const struct source_file *session_source_file(struct session *session, const char *path)
{
    const struct source_file *source = NULL;
    if (!path || error_occurred(source_files_open(session->sources, path, &source)))
        return NULL;
    return source;
}

void session_check_source_age(struct session *session, const struct frame_info *frame)
{
    const struct source_file *source = session_source_file(session, frame->file);
    struct stat object;
    if (source && frame->module_path &&
        (*table_insert(&session->checked_sources, (uintptr_t)source))++ == 0 &&
        strcmp(source->path, frame->file) == 0 && stat(frame->module_path, &object) == 0 &&
        source->modified_s > object.st_mtime)
        notifier_send(&session->notifier, NOTICE_WARNING,
                      "%s is newer than %s, so its lines may not match; rebuild",
                      basename(source->path), frame->module);
}

static bool has_readable_source(struct session *session, const struct frame *frame)
{
    return !frame_is_hidden(frame) && session_source_file(session, frame->source.file);
}

/* `frame` or its nearest native caller with source that can be read, or NULL. While steps skip the
 * standard library's wrappers, a wrapper is chosen only if no other frame has source. */
static const struct frame *nearest_with_source(struct session *session, const struct frame *frame)
{
    const struct frame *wrapper = NULL;
    for (; frame && frame->native_index < SOURCE_SEARCH_FRAMES;
         frame = frame_native_caller(frame)) {
        if (!has_readable_source(session, frame))
            continue;
        if (!session_step_options(session)->skips_wrappers ||
            !step_options_is_wrapper_file(frame->source.file))
            return frame;
        wrapper = wrapper ?: frame;
    }
    return wrapper;
}

bool session_python_caller(struct session *session, struct frame_info *result)
{
    const struct frame *frame = focus_frame(session);
    if (!frame || !python_module(frame->thread->process))
        return false;
    for (size_t index = 0;
         index < SOURCE_SEARCH_FRAMES && (frame = stack_frame(frame->stack, index)); index++) {
        if (frame->kind == FRAME_PYTHON && has_readable_source(session, frame)) {
            *result = frames_describe(session, frame);
            return true;
        }
    }
    return false;
}

void session_focus_on_source(struct session *session)
{
    const struct frame *frame = focus_frame(session);
    enum stop_reason reason = session_last_stop(session)->reason;
    if (!frame || frame->index > 0 || reason == STOP_STEP ||
        (frame->source.has_die && reason == STOP_HANDLER))
        return;
    const struct frame *caller = nearest_with_source(session, frame);
    if (!caller || caller == frame)
        return;
    choose_scope(session, scope_of_frame(caller),
                 (struct source_position){caller->source.file, caller->source.line});
    session->focus.caller = frame_function_name(caller);
}

const char *session_focused_caller(struct session *session)
{
    return current_focus(session)->caller;
}

int session_current_thread(const struct session *session)
{
    const struct thread *thread = debugger_thread(session->debugger);
    return thread ? thread->number : 0;
}

struct error *session_select_thread(struct session *session, int number)
{
    struct thread *thread;
    TRY(threads_find(session, number, &thread));
    debugger_select_thread(session->debugger, thread);
    return NULL;
}

struct error *session_current_frame(struct session *session, struct frame_info *result)
{
    const struct frame *frame = focus_frame(session);
    if (!frame)
        return explain_no_frame(session);
    *result = frames_describe(session, frame);
    return NULL;
}

struct error *session_select_frame(struct session *session, struct frame_handle handle)
{
    const struct frame *frame;
    TRY(frames_find(session, handle, &frame));
    choose_frame(session, frame);
    return NULL;
}

struct error *session_frame_numbered(struct session *session, size_t number,
                                     struct frame_handle *result)
{
    const struct frame *frame = focus_frame(session);
    if (!frame)
        return explain_no_frame(session);
    if (!(frame = stack_frame_numbered(frame->stack, number)))
        return error_of_kind(ERROR_NOT_FOUND, "there is no frame %zu", number);
    *result = frames_describe(session, frame).handle;
    return NULL;
}

struct error *session_python_frame_numbered(struct session *session, size_t number,
                                            struct frame_handle *result)
{
    const struct frame *frame = focus_frame(session);
    if (!frame)
        return explain_no_frame(session);
    for (size_t index = 0; (frame = stack_frame(frame->stack, index)); index++) {
        if (frame->kind == FRAME_PYTHON && frame_number(frame) == number) {
            *result = frames_describe(session, frame).handle;
            return NULL;
        }
    }
    return error_of_kind(ERROR_NOT_FOUND, "there is no frame p%zu; `where -p` lists Python's",
                         number);
}

/* The next frame outwards or inwards, or NULL. */
static const struct frame *neighbour(const struct frame *frame, bool is_outwards)
{
    return is_outwards    ? stack_frame(frame->stack, frame->index + 1)
           : frame->index ? stack_frame(frame->stack, frame->index - 1)
                          : NULL;
}

struct error *session_python_frame_beyond(struct session *session, int64_t distance,
                                          struct frame_handle *result)
{
    const struct frame *start = focus_frame(session), *reached = start, *next = start;
    if (!start)
        return explain_no_frame(session);
    for (int64_t left = llabs(distance); left > 0 && (next = neighbour(next, distance > 0));) {
        if (next->kind == FRAME_PYTHON) {
            reached = next;
            left--;
        }
    }
    if (reached == start && distance != 0)
        return error_of_kind(ERROR_NOT_FOUND,
                             "there is no Python frame further %s; `frame NUMBER` chooses a "
                             "native one",
                             distance > 0 ? "up" : "down");
    *result = frames_describe(session, reached).handle;
    return NULL;
}

struct error *session_frame_beyond(struct session *session, int64_t distance, bool with_hidden,
                                   struct frame_handle *result)
{
    const struct frame *start = focus_frame(session);
    if (!start)
        return explain_no_frame(session);
    if (start->kind == FRAME_PYTHON)
        return session_python_frame_beyond(session, distance, result);
    const struct frame *shown = session->focus.caller && !with_hidden
                                    ? nearest_with_source(session, stack_frame(start->stack, 0))
                                    : NULL;
    start = shown ?: start;
    const struct frame *reached = start, *next = start;
    for (int64_t left = llabs(distance); left > 0;) {
        if ((distance > 0 && !with_hidden && frame_is_main(next)) ||
            !(next = neighbour(next, distance > 0)))
            break;
        if (next->kind != FRAME_PYTHON && (with_hidden || !frame_is_hidden(next))) {
            reached = next;
            left--;
        }
    }
    if (reached == start && distance != 0 && !(shown && distance > 0))
        return error_of_kind(ERROR_NOT_FOUND, "already at the %s frame",
                             distance > 0 ? "outermost" : "innermost");
    *result = frames_describe(session, reached).handle;
    return NULL;
}

static bool has_native_source(struct session *session, struct process *process, const char *name)
{
    struct scope scope;
    struct symbols_frame place;
    return scope_find_function(process, NULL, name, &scope) && scope_function(&scope, &place) &&
           session_source_file(session, place.function->file);
}

/* The innermost frame of the function `name`, or NULL. Frames of the same kind as `current` come
 * first, and from a native frame so does a native function that is not active but has source. */
static const struct frame *find_active(struct session *session, const struct frame *current,
                                       const char *name)
{
    bool is_in_python = current->kind == FRAME_PYTHON;
    const struct frame *other = NULL, *frame;
    for (size_t index = 0; (frame = stack_frame(current->stack, index)); index++) {
        if (!frame_is_named(frame, name))
            continue;
        if ((frame->kind == FRAME_PYTHON) == is_in_python)
            return frame;
        other = other ?: frame;
    }
    return other && (is_in_python || !has_native_source(session, current->thread->process, name))
               ? other
               : NULL;
}

struct error *session_frame_of_function(struct session *session, const char *name,
                                        struct frame_handle *result)
{
    const struct focus *focus = &session->focus;
    const struct frame *frame = focus_frame(session);
    struct symbols_frame wanted;
    if (!frame)
        return explain_no_frame(session);
    if (name)
        frame = find_active(session, frame, name);
    else if (focus->has_scope && !focus->scope.is_file && scope_function(&focus->scope, &wanted))
        while (frame && frame->source.function != wanted.function)
            frame = stack_frame(frame->stack, frame->index + 1);
    if (!frame)
        return error_of_kind(ERROR_NOT_FOUND,
                             "%s is not active in this thread; `where` shows what is",
                             name ?: "the function being visited");
    *result = frames_describe(session, frame).handle;
    return NULL;
}

static struct error *find_function(struct session *session, const char *name, struct scope *scope,
                                   struct source_position *result)
{
    struct process *process = debugger_process(session->debugger);
    struct symbols_frame place;
    if (!process || !scope_find_function(process, NULL, name, scope) ||
        !scope_function(scope, &place))
        return error_of_kind(ERROR_NOT_FOUND,
                             "there is no function %s; those of a library appear once it is loaded",
                             name);
    *result = (struct source_position){.file = place.function->file, .line = place.function->line};
    return NULL;
}

static struct error *find_file(struct session *session, const char *name, struct scope *scope,
                               const char **path)
{
    TRY(session_need_program(session));
    *path = scope_find_file(debugger_process(session->debugger), name, scope);
    return *path ? NULL
                 : error_of_kind(ERROR_NOT_FOUND, "no debug information names a source file %s",
                                 name);
}

struct error *session_find_function(struct session *session, const char *name,
                                    struct source_position *result)
{
    const struct frame *frame = focus_frame(session);
    const struct frame *active =
        frame && python_module(frame->thread->process) ? find_active(session, frame, name) : NULL;
    if (!active || active->kind != FRAME_PYTHON)
        return find_function(session, name, &(struct scope){0}, result);
    *result = (struct source_position){active->source.file, active->source.function->line};
    return NULL;
}

struct error *session_find_file(struct session *session, const char *name, const char **path)
{
    return find_file(session, name, &(struct scope){0}, path);
}

struct error *session_select_function(struct session *session, const char *name)
{
    const struct frame *frame = focus_frame(session);
    const struct frame *active = frame ? find_active(session, frame, name) : NULL;
    struct source_position start = {0};
    struct scope scope = {0};
    if (active) {
        choose_frame(session, active);
        return NULL;
    }
    TRY(find_function(session, name, &scope, &start));
    choose_scope(session, scope, start);
    return NULL;
}

struct error *session_select_file(struct session *session, const char *name)
{
    struct source_position start = {.line = 1};
    struct scope scope = {0};
    TRY(find_file(session, name, &scope, &start.file));
    choose_scope(session, scope, start);
    return NULL;
}

const char *session_scope_function(struct session *session)
{
    struct scope scope = focus_scope(session);
    struct symbols_frame place;
    return !scope.is_file && scope_function(&scope, &place) ? place.function->name : NULL;
}

struct source_position session_source_position(struct session *session)
{
    const struct frame *frame = focus_frame(session);
    struct process *process = debugger_process(session->debugger);
    if (session->focus.has_source)
        return session->focus.source;
    struct scope scope;
    struct symbols_frame place = frame ? frame->source : (struct symbols_frame){0};
    if (!place.file && process && scope_find_function(process, NULL, "main", &scope))
        scope_function(&scope, &place);
    session_set_source_position(session, place.file, place.line);
    return session->focus.source;
}

void session_set_source_position(struct session *session, const char *file, int line)
{
    struct focus *focus = current_focus(session);
    focus->has_source = true;
    focus->source = (struct source_position){.file = file, .line = line};
}

unsigned session_focus_number(struct session *session)
{
    return current_focus(session)->number;
}

struct source_files *session_sources(const struct session *session)
{
    return session->sources;
}
