#include "debugger/values/python_calls.h"

enum { FIRST_CAPACITY = 256, MOST_CALLS = 1 << 18 };

void python_calls_deinit(struct python_calls *calls)
{
    ARRAY_DEINIT(&calls->frames);
}

void python_calls_copy(struct python_calls *copy, const struct python_calls *calls)
{
    *copy = (struct python_calls){
        .module = calls->module, .is_whole = calls->is_whole, .is_own = calls->is_own};
    ARRAY_FOREACH(frame, &calls->frames)
        ARRAY_PUSH(&copy->frames, *frame);
}

/* Reads the frames of the thread state that runs innermost above `sp`. If this thread has none,
 * they may be another's, and then no native frame claims them. */
static void seek(struct python_calls *calls, struct thread *thread, struct python_memory *memory,
                 uint64_t sp)
{
    const struct python_reader *reader = &memory->reader;
    uint64_t state = python_find_thread(reader, sp, UINT64_MAX);
    calls->has_sought = true;
    if (!state)
        return;
    calls->next = calls->frames.count = 0;
    enum python_walk status = PYTHON_TOO_DEEP;
    for (size_t capacity = FIRST_CAPACITY; status == PYTHON_TOO_DEEP && capacity <= MOST_CALLS;
         capacity *= 4)
        status = python_read_frames(reader, state, ARRAY_RESERVE(&calls->frames, capacity),
                                    capacity, &calls->frames.count);
    calls->is_whole = status == PYTHON_WHOLE;
    calls->is_own = python_word(reader, state + reader->interpreter->layout.thread_handle) ==
                    thread_register(thread, REGISTER_THREAD_POINTER);
}

static void take_calls(struct python_calls *calls, const struct python_reader *reader, size_t count,
                       python_call_array *result)
{
    struct python_call call = {0};
    for (; count > 0; count--) {
        const struct python_frame *frame = &calls->frames.items[calls->next++];
        struct python_function function;
        if (!call.function || frame->code != call.code) {
            if (python_code_is_internal(reader, frame->code))
                continue;
            if (!python_read_function(reader, frame->code, &function))
                function = (struct python_function){.name = "??"};
            call.function = symbols_add_function(module_symbols(calls->module), function.name,
                                                 *function.file ? function.file : NULL,
                                                 (int)function.first_line);
        }
        call.frame = frame->address;
        call.code = frame->code;
        call.line = (int)python_code_line(reader, frame->code, python_frame_offset(reader, frame))
                        ?: call.function->line;
        ARRAY_PUSH(result, call);
    }
}

void python_calls_of_frame(struct python_calls *calls, struct thread *thread, struct module *module,
                           uint64_t sp, uint64_t caller_sp, python_call_array *result)
{
    struct python_memory memory;
    if (!python_memory_init(&memory, module))
        return;
    calls->module = module;
    if (calls->next == calls->frames.count && !calls->has_sought)
        seek(calls, thread, &memory, sp);
    /* A copy starts again with the frames of calls that are further in. */
    while (calls->next < calls->frames.count && calls->frames.items[calls->next].anchor < sp)
        calls->next++;
    size_t left = calls->frames.count - calls->next;
    size_t count =
        left ? python_frames_run_by(calls->frames.items + calls->next, left, sp, caller_sp) : 0;
    take_calls(calls, &memory.reader, count, result);
    /* Each subinterpreter on the stack has a thread state of its own. */
    calls->has_sought &= count == 0;
}

void python_calls_cross_signal(struct python_calls *calls)
{
    if (calls->next == 0 && !calls->is_own)
        calls->frames.count = 0;
    calls->has_sought = false;
}

bool python_calls_finish(struct python_calls *calls, struct thread *thread, uint64_t sp,
                         python_call_array *result)
{
    struct python_memory memory;
    calls->module = calls->module ?: python_module(thread->process);
    if (!python_memory_init(&memory, calls->module))
        return true;
    if (calls->frames.count == 0)
        seek(calls, thread, &memory, sp);
    if (!calls->is_own)
        return true;
    take_calls(calls, &memory.reader, calls->frames.count - calls->next, result);
    return calls->is_whole;
}
