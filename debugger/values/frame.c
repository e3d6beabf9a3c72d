#include "debugger/values/frame.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/table.h"
#include "common/text.h"
#include "debugger/process/probe.h"
#include "debugger/values/call_site.h"
#include "debugger/values/machine.h"

/* More than any real stack has. It ends a damaged one that loops through signal frames. */
enum { MAX_FRAMES = 1 << 20 };

/* The tail calls between one return address and the function that was found running. */
struct tail_calls {
    uint64_t callee_pc;
    size_t count;
    uint64_t sites[CALL_SITE_MAX_TAIL_CALLS];
};

struct stack {
    struct thread *thread;
    unsigned unentered_inlines; /* left out of the first machine frame; 0 after that */
    size_t first_index;         /* of `frames` */
    size_t hidden_count;        /* how many of the frames so far are hidden */
    ARRAY(struct frame *) frames;
    struct arena memory;
    struct table tail_calls;       /* by return address: a recursion meets the same ones again */
    struct frame_registers caller; /* of the last frame */
    bool is_caller_pending;        /* the innermost frame is not unwound until that is needed */
    bool has_ended;
    const struct frame *last_native;
    bool has_python;
    size_t python_count; /* how many of the frames so far are Python's */
    struct python_calls python;
    const char *problem;
};

struct stack *stack_create(struct thread *thread, unsigned unentered_inlines)
{
    struct stack *stack = memory_allocate(sizeof *stack);
    stack->thread = thread;
    stack->unentered_inlines = unentered_inlines;
    return stack;
}

struct stack *stack_create_with_python(struct thread *thread, unsigned unentered_inlines)
{
    struct stack *stack = stack_create(thread, unentered_inlines);
    stack->has_python = true;
    return stack;
}

void stack_destroy(struct stack *stack)
{
    if (!stack)
        return;
    arena_deinit(&stack->memory);
    table_deinit(&stack->tail_calls);
    ARRAY_DEINIT(&stack->frames);
    python_calls_deinit(&stack->python);
    free(stack);
}

/* Registers are unreadable only once the thread has gone, which the callers report. */
static bool read_innermost(struct thread *thread, struct frame_registers *result)
{
    const struct registers *registers;
    if (error_occurred(thread_registers(thread, &registers)))
        return false;
    *result = (struct frame_registers){.known = ~(frame_register_set)0, .is_innermost = true};
    memcpy(result->value, registers->value, sizeof result->value);
    return true;
}

static struct frame machine_frame(struct thread *thread, const struct frame_registers *registers,
                                  bool is_return_address)
{
    struct frame frame = {.thread = thread, .registers = *registers};
    struct probe *probe;
    const struct probe_row *row =
        probe_row_at(thread->process, registers->value[REGISTER_PC] - is_return_address, &probe);
    if (row) {
        frame.registers.value[REGISTER_PC] = probe_origin(probe, row);
        frame.registers.value[REGISTER_SP] += row->stack_bytes;
        is_return_address = false;
    }
    frame.pc = frame.registers.value[REGISTER_PC];
    frame.code_pc = frame.pc - is_return_address;
    frame.module = process_module_at(thread->process, frame.code_pc);
    frame.symbols = frame.module ? module_symbols(frame.module) : NULL;
    return frame;
}

static struct frame *add_level(struct stack *stack, const struct frame *machine,
                               const struct symbols_frame *levels, size_t depth)
{
    struct frame *frame = arena_copy(&stack->memory, machine, sizeof *machine);
    frame->stack = stack;
    frame->source = levels[depth];
    frame->inline_depth = depth;
    frame->index = stack->first_index + stack->frames.count;
    return frame;
}

/* Appends the calls that are inlined in a machine frame, and then that frame. Of a caller that
 * has left by a tail call only the function that holds the jump is shown, as in gdb. */
static void append(struct stack *stack, const struct frame *machine)
{
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    size_t count = 1;
    if (machine->symbols)
        count = symbols_resolve(machine->symbols, machine->code_pc - machine->module->bias, levels);
    else
        levels[0] = (struct symbols_frame){0};
    bool is_tail_caller = machine->kind == FRAME_TAIL_CALL;
    size_t first = MIN(stack->unentered_inlines, count - 1), end = is_tail_caller ? 1 : count;
    struct frame *host = add_level(stack, machine, levels, count - 1);
    host->host = host;
    host->index += end - 1 - first;
    for (size_t depth = first; depth < end; depth++) {
        struct frame *frame = depth + 1 < count ? add_level(stack, machine, levels, depth) : host;
        frame->host = host;
        if (frame != host && !is_tail_caller)
            frame->kind = FRAME_INLINED;
        frame->hidden_count = stack->hidden_count;
        frame->native_index = frame->index - stack->python_count;
        stack->hidden_count += frame_is_hidden(frame);
        stack->last_native = *ARRAY_PUSH(&stack->frames, frame);
    }
    stack->unentered_inlines = 0;
}

static void append_python_calls(struct stack *stack, python_call_array *calls)
{
    const struct frame *host = stack->last_native;
    ARRAY_FOREACH(call, calls) {
        struct frame frame = {.stack = stack,
                              .thread = host->thread,
                              .index = stack->first_index + stack->frames.count,
                              .hidden_count = stack->hidden_count,
                              .native_index = host->native_index,
                              .kind = FRAME_PYTHON,
                              .pc = host->pc,
                              .code_pc = host->code_pc,
                              .cfa = host->cfa,
                              .source = {call->function, call->function->file, call->line},
                              .host = host,
                              .registers = host->registers,
                              .python = *call};
        ARRAY_PUSH(&stack->frames, arena_copy(&stack->memory, &frame, sizeof frame));
    }
    stack->python_count += calls->count;
    ARRAY_DEINIT(calls);
}

/* Appends the Python calls that the last machine frame runs. If the native stack ends early, the
 * other calls of the thread follow, since they are found without it. */
static void append_python(struct stack *stack)
{
    const struct frame *host = stack->last_native;
    uint64_t sp = host->registers.value[REGISTER_SP];
    python_call_array calls = {0};
    if (!stack->has_python)
        return;
    if (host->kind == FRAME_SIGNAL)
        python_calls_cross_signal(&stack->python);
    python_calls_of_frame(&stack->python, stack->thread, host->module, sp, host->cfa, &calls);
    if (stack->has_ended && (stack->problem || stack->python.module) &&
        !python_calls_finish(&stack->python, stack->thread, sp, &calls))
        stack->problem = stack->problem ?: "some of Python's frames cannot be read";
    append_python_calls(stack, &calls);
}

static const struct tail_calls *find_tail_calls(struct stack *stack, const struct frame *callee)
{
    uint64_t return_address = stack->caller.value[REGISTER_PC];
    uint64_t *slot = table_insert(&stack->tail_calls, MIN(return_address, TABLE_NO_KEY - 1));
    struct tail_calls *calls = (struct tail_calls *)(uintptr_t)*slot;
    if (calls && calls->callee_pc == callee->pc)
        return calls;
    calls = calls ?: arena_allocate(&stack->memory, sizeof *calls);
    *slot = (uintptr_t)calls;
    calls->callee_pc = callee->pc;
    calls->count = call_site_tail_calls(callee, return_address, calls->sites);
    return calls;
}

static void append_tail_callers(struct stack *stack, const struct frame *callee)
{
    const struct tail_calls *calls = find_tail_calls(stack, callee->host);
    for (size_t i = 0; i < calls->count; i++) {
        struct frame_registers registers = machine_tail_caller(&stack->caller, calls->sites[i]);
        struct frame frame = machine_frame(stack->thread, &registers, true);
        frame.kind = FRAME_TAIL_CALL;
        frame.cfa = callee->cfa;
        append(stack, &frame);
    }
}

static void end(struct stack *stack, const char *problem)
{
    stack->has_ended = true;
    stack->problem = problem;
}

static void unwind(struct stack *stack, struct frame *frame)
{
    enum machine_caller outcome = machine_unwind(frame, &stack->caller);
    bool is_signal = frame->kind == FRAME_SIGNAL;
    if (outcome == MACHINE_CALLER_LOST)
        end(stack, frame->cfa ? "the return address is unreadable; the stack may be damaged"
                              : "there is no unwind information for the last frame");
    else if (outcome == MACHINE_CALLER_NONE || (!is_signal && !stack->caller.value[REGISTER_PC]))
        end(stack, NULL);
    /* A frame that has made a call has its CFA above its stack pointer. One that was interrupted,
     * as in vfork or longjmp, may not; nor may a tool's library, which can change stacks. */
    else if (!is_signal && frame->cfa <= frame->registers.value[REGISTER_SP] &&
             frame->pc != frame->code_pc && !frame_is_hidden(frame))
        end(stack, "the caller's frame is not above the last; the stack may be damaged");
    else if (stack->first_index + stack->frames.count >= MAX_FRAMES)
        end(stack, "there are too many frames");
}

static void extend(struct stack *stack)
{
    if (stack->is_caller_pending) {
        struct frame innermost = machine_frame(stack->thread, &stack->caller, false);
        stack->is_caller_pending = false;
        unwind(stack, &innermost);
        append_python(stack);
        return;
    }
    const struct frame *callee = stack->last_native;
    bool is_return_address = callee && callee->kind != FRAME_SIGNAL;
    if (!callee && !read_innermost(stack->thread, &stack->caller)) {
        end(stack, "the thread's registers cannot be read; it may have ended");
        return;
    }
    if (is_return_address)
        append_tail_callers(stack, callee);
    struct frame frame = machine_frame(stack->thread, &stack->caller, is_return_address);
    stack->is_caller_pending = !callee && machine_place(&frame);
    if (!stack->is_caller_pending)
        unwind(stack, &frame);
    append(stack, &frame);
    if (!stack->is_caller_pending)
        append_python(stack);
}

struct stack *stack_create_from(const struct frame *frame)
{
    struct stack *stack = stack_create(frame->thread, frame->inline_depth);
    struct frame machine =
        machine_frame(frame->thread, &frame->registers, frame->pc != frame->code_pc);
    stack->first_index = frame->index;
    stack->hidden_count = frame->hidden_count;
    stack->has_python = frame->stack->has_python;
    stack->python_count = frame->index - frame->native_index;
    python_calls_copy(&stack->python, &frame->stack->python);
    unwind(stack, &machine);
    append(stack, &machine);
    append_python(stack);
    return stack;
}

const struct frame *stack_frame(struct stack *stack, size_t index)
{
    index -= stack->first_index;
    while (index >= stack->frames.count && !stack->has_ended)
        extend(stack);
    return index < stack->frames.count ? stack->frames.items[index] : NULL;
}

const struct frame *frame_native_caller(const struct frame *frame)
{
    do
        frame = stack_frame(frame->stack, frame->index + 1);
    while (frame && frame->kind == FRAME_PYTHON);
    return frame;
}

const struct frame *stack_native_frame(struct stack *stack, size_t native_index)
{
    const struct frame *frame = stack_frame(stack, MAX(native_index, stack->first_index));
    while (frame && (frame->kind == FRAME_PYTHON || frame->native_index < native_index))
        frame = frame_native_caller(frame);
    return frame;
}

const struct frame *stack_frame_numbered(struct stack *stack, size_t number)
{
    const struct frame *frame = number ? stack_frame(stack, number - 1) : NULL;
    while (frame && (frame->kind == FRAME_PYTHON || frame_number(frame) != number))
        frame = frame_native_caller(frame);
    return frame;
}

const char *stack_problem(const struct stack *stack)
{
    return stack->problem;
}

const char *frame_function_name(const struct frame *frame)
{
    return frame->source.function ? frame->source.function->short_name : "??";
}

bool frame_is_named(const struct frame *frame, const char *name)
{
    if (frame->kind == FRAME_PYTHON) {
        const char *whole = frame->source.function->name;
        return text_ends_with(whole, name) &&
               (!strcmp(whole, name) || whole[strlen(whole) - strlen(name) - 1] == '.');
    }
    return frame->symbols &&
           (strpbrk(name, "(<")
                ? symbols_function_matches(frame->symbols, frame->source.function->name, name)
                : symbols_frame_matches(&frame->source, name));
}

bool frame_is_hidden(const struct frame *frame)
{
    return frame->module && frame->module->is_hidden;
}

size_t frame_number(const struct frame *frame)
{
    if (frame->kind == FRAME_PYTHON)
        return frame->index - frame->native_index;
    return frame_is_hidden(frame) ? 0 : frame->native_index - frame->hidden_count + 1;
}

const struct frame *frame_skip_hidden(const struct frame *frame)
{
    const struct frame *caller = frame;
    while (caller && frame_is_hidden(caller))
        caller = stack_frame(caller->stack, caller->index + 1);
    return caller ?: frame;
}

bool frame_is_main(const struct frame *frame)
{
    Dwarf_Die die = frame->source.die;
    if (frame->source.has_die && die_flag(&die, DW_AT_main_subprogram) &&
        die_language(&die) == DW_LANG_Rust)
        return true;
    return frame->kind != FRAME_INLINED && frame->kind != FRAME_PYTHON &&
           strcmp(frame_function_name(frame), "main") == 0;
}

bool frame_is_called_at_start(const struct frame *frame)
{
    const struct stack *stack = frame->stack;
    size_t next = frame->index + 1 - stack->first_index;
    if (next >= stack->frames.count && stack->is_caller_pending)
        extend(frame->stack);
    bool is_last = next >= stack->frames.count;
    if (is_last && stack->has_ended)
        return false;
    uint64_t pc = is_last ? stack->caller.value[REGISTER_PC] : stack->frames.items[next]->pc;
    struct module *module = process_module_at(frame->thread->process, pc - 1);
    struct symbols_range range;
    return pc != frame->pc && module_is_c_library(module) && module_symbols(module) &&
           text_starts_with(
               symbols_code_at(module_symbols(module), pc - 1 - module->bias, &range)->name,
               "__libc_start_");
}

bool frame_innermost_return(struct thread *thread, uint64_t *cfa, uint64_t *return_address)
{
    struct frame_registers registers;
    if (!read_innermost(thread, &registers))
        return false;
    struct frame frame = machine_frame(thread, &registers, false);
    enum machine_caller outcome = machine_unwind(&frame, &registers);
    *cfa = frame.cfa;
    *return_address = outcome == MACHINE_CALLER_FOUND ? registers.value[REGISTER_PC] : 0;
    return outcome != MACHINE_CALLER_LOST;
}
