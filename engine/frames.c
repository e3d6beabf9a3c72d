#include "engine/frames.h"

#include "common/symbols/names.h"
#include "debugger/values/format.h"
#include "debugger/values/machine.h"
#include "engine/session_state.h"

/* How many frames find_outermost() keeps in memory. */
enum { FRAMES_HELD = 1000 };

struct error *frames_find(struct session *session, struct frame_handle handle,
                          const struct frame **result)
{
    struct thread *thread;
    if (handle.stop_number != session->stop_number)
        return error_of_kind(ERROR_NOT_FOUND, "the frame is gone, as the program has run since");
    TRY(threads_find(session, handle.thread, &thread));
    *result = stack_frame(focus_stack(session, thread), handle.index);
    return *result ? NULL : error_of_kind(ERROR_NOT_FOUND, "there is no such frame");
}

static const char *label_file(const struct frame *frame)
{
    const char *file = frame->source.file;
    if (!file)
        return NULL;
    return frame->kind == FRAME_PYTHON || module_is_system(frame->module)
               ? basename(file)
               : symbols_file_label(frame->symbols, file);
}

struct frame_info frames_describe(const struct session *session, const struct frame *frame)
{
    return (struct frame_info){
        .handle = {session->stop_number, frame->thread->number, frame->index},
        .number = frame_number(frame),
        .kind = frame->kind,
        .function = frame_function_name(frame),
        .module = frame->module ? frame->module->name : NULL,
        .module_path = frame->module ? frame->module->path : NULL,
        .file = frame->source.file,
        .file_label = label_file(frame),
        .line = frame->source.line,
        .pc = frame->pc,
        .cfa = frame->cfa};
}

/* Walks on from `frame`, holding only a few frames at a time. Returns a new stack that has at least
 * the request's outermost frames, and in `*total` how many native frames the stack has. */
static struct stack *find_outermost(const struct frame *frame,
                                    const struct backtrace_request *request, size_t *total)
{
    struct stack *held = stack_create_from(frame->host);
    size_t start = frame->host->native_index;
    frame = stack_native_frame(held, start);
    while ((request->with_hidden || !frame_is_main(frame)) && frame_native_caller(frame)) {
        size_t index = frame->native_index + 1;
        const struct frame *kept = index - start > FRAMES_HELD + request->outermost
                                       ? stack_native_frame(held, index - request->outermost)
                                       : NULL;
        frame = frame_native_caller(frame);
        if (kept && kept->kind != FRAME_TAIL_CALL) {
            struct stack *outer = stack_create_from(kept);
            start = kept->native_index;
            stack_destroy(held);
            held = outer;
            frame = stack_native_frame(held, index);
        }
    }
    *total = frame->native_index + 1;
    return held;
}

static bool takes_python_frame(const struct frame *frame, const struct backtrace_request *request,
                               struct backtrace *result)
{
    if (request->only_python && frame_number(frame) < request->first)
        return false;
    bool has_room = !request->most_python || result->python_count < request->most_python;
    result->python_count += has_room;
    result->python_left_out += !has_room;
    return has_room;
}

/* Adds up to `count` frames from `index` on. Returns the last of them if more may follow it. */
static const struct frame *add_frames(struct session *session, struct stack *stack, size_t index,
                                      size_t count, const struct backtrace_request *request,
                                      struct backtrace *result)
{
    const struct frame *current = focus_frame(session), *frame = NULL;
    for (; count > 0; index++) {
        if (!(frame = stack_frame(stack, index))) {
            result->problem = string_copy(stack_problem(stack));
            return NULL;
        }
        bool is_current = current && current->thread == frame->thread && current->index == index;
        bool is_python = frame->kind == FRAME_PYTHON;
        if (is_python ? takes_python_frame(frame, request, result)
                      : !request->only_python &&
                            (is_current || request->with_hidden || !frame_is_hidden(frame))) {
            struct frame_info *added = ARRAY_PUSH(&result->frames, frames_describe(session, frame));
            if (request->with_arguments && frame->kind != FRAME_SIGNAL)
                added->arguments = format_arguments(frame);
            count -= is_python == request->only_python;
        }
        if (!request->with_hidden && (frame_is_main(frame) || (request->ends_before_start &&
                                                               frame_is_called_at_start(frame))))
            return NULL;
    }
    return frame;
}

static void add_outermost(struct session *session, const struct frame *last,
                          const struct backtrace_request *request, struct backtrace *result)
{
    struct stack *stack = last->stack;
    size_t next = last->index + 1;
    const struct frame *first_left_out = frame_native_caller(last);
    while (last->kind == FRAME_TAIL_CALL)
        last = stack_frame(stack, last->index + 1);
    struct stack *outermost = find_outermost(last, request, &result->total);
    if (result->total > last->host->native_index + 1 + request->outermost) {
        const struct frame *resumed =
            stack_native_frame(outermost, result->total - request->outermost);
        size_t hidden =
            request->with_hidden ? 0 : resumed->hidden_count - first_left_out->hidden_count;
        result->left_out = resumed->native_index - first_left_out->native_index - hidden;
        result->gap_index = result->frames.count;
        next = resumed->index;
        stack = outermost;
    }
    add_frames(session, stack, next, SIZE_MAX, request, result);
    stack_destroy(outermost);
}

static void add_last_frames(struct session *session, struct stack *stack,
                            struct backtrace_request request, struct backtrace *result)
{
    const struct frame *innermost = stack_frame(stack, 0);
    if (!innermost)
        return;
    request.outermost = request.last_count;
    struct stack *outermost = find_outermost(innermost, &request, &result->total);
    size_t first = result->total - MIN(result->total, request.last_count);
    stack = first <= innermost->host->native_index ? stack : outermost;
    add_frames(session, stack, stack_native_frame(stack, first)->index, SIZE_MAX, &request, result);
    stack_destroy(outermost);
}

static void add_python_frames(struct session *session, struct stack *stack,
                              struct backtrace_request request, struct backtrace *result)
{
    const struct frame *frame;
    for (size_t index = 0; request.last_count && (frame = stack_frame(stack, index)); index++)
        if (frame->kind == FRAME_PYTHON && frame_number(frame) >= request.last_count)
            request.first = frame_number(frame) - request.last_count + 1;
    add_frames(session, stack, 0, request.count ?: SIZE_MAX, &request, result);
}

struct error *session_backtrace(struct session *session, const struct backtrace_request *request,
                                struct backtrace *result)
{
    struct thread *thread;
    *result = (struct backtrace){0};
    TRY(threads_find(session, request->thread, &thread));
    struct stack *stack = focus_stack(session, thread);
    if (request->only_python) {
        add_python_frames(session, stack, *request, result);
        return request->first && !result->frames.count
                   ? error_of_kind(ERROR_NOT_FOUND, "there is no frame p%zu", request->first)
                   : NULL;
    }
    if (request->last_count) {
        add_last_frames(session, stack, *request, result);
        return NULL;
    }
    const struct frame *first = stack_frame_numbered(stack, request->first);
    if (request->first && !first)
        return error_of_kind(ERROR_NOT_FOUND, "there is no frame %zu", request->first);
    const struct frame *last = add_frames(session, stack, first ? first->index : 0,
                                          request->count ?: SIZE_MAX, request, result);
    if (last && request->outermost)
        add_outermost(session, last, request, result);
    return NULL;
}

void backtrace_deinit(struct backtrace *backtrace)
{
    ARRAY_FOREACH(frame, &backtrace->frames)
        free(frame->arguments);
    ARRAY_DEINIT(&backtrace->frames);
    free(TAKE(backtrace->problem));
}

static bool stacks_match(struct stack *stack, struct stack *other_stack)
{
    for (size_t index = 0;; index++) {
        const struct frame *one = stack_frame(stack, index),
                           *other = stack_frame(other_stack, index);
        if (!one || !other || one->pc != other->pc || one->python.code != other->python.code ||
            one->python.line != other->python.line)
            return !one && !other;
    }
}

void session_compare_stacks(struct session *session, thread_likeness_array *result)
{
    const struct process *process =
        focus_frame(session) ? debugger_process(session->debugger) : NULL;
    AUTO_ARRAY ARRAY(struct thread_stack) distinct = {0};
    for (size_t index = 0; process && index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        struct stack *stack = focus_stack(session, thread);
        size_t match = 0;
        while (match < distinct.count && !stacks_match(distinct.items[match].stack, stack))
            match++;
        if (match == distinct.count)
            ARRAY_PUSH(&distinct, (struct thread_stack){thread->number, stack});
        ARRAY_PUSH(result, (struct thread_likeness){thread->number, distinct.items[match].thread});
    }
}

char *session_frame_arguments(struct session *session, struct frame_handle handle)
{
    const struct frame *frame = NULL;
    return error_occurred(frames_find(session, handle, &frame)) ? NULL : format_arguments(frame);
}

struct error *session_frame_linkage(struct session *session, struct frame_handle handle,
                                    struct frame_linkage *result)
{
    const struct frame *frame = NULL, *caller;
    const struct machine_register *all;
    *result = (struct frame_linkage){0};
    struct error *error = frames_find(session, handle, &frame);
    if (!frame)
        return error;
    caller = frame = frame->host;
    do
        caller = frame_native_caller(caller);
    while (caller && caller->kind == FRAME_TAIL_CALL);
    if (!caller)
        return NULL;
    result->return_address = caller->pc;
    result->caller_cfa = caller->cfa;
    for (size_t index = 0, count = machine_registers(&all); index < count; index++) {
        unsigned number = all[index].number;
        uint64_t address = number < FRAME_REGISTER_COUNT ? caller->registers.saved_at[number] : 0;
        if (address && address != frame->registers.saved_at[number])
            ARRAY_PUSH(&result->saved, (struct saved_register){all[index].name, address});
    }
    return NULL;
}

struct frame_handle session_renew_frame(const struct session *session, struct frame_handle frame)
{
    frame.stop_number = session->stop_number;
    return frame;
}

struct error *session_describe_frame(struct session *session, struct frame_handle handle,
                                     struct frame_info *result)
{
    const struct frame *frame = NULL;
    struct error *error = frames_find(session, handle, &frame);
    if (frame)
        *result = frames_describe(session, frame);
    return error;
}
