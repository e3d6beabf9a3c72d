#include "debugger/control/frame_pop.h"

#include "common/symbols/die.h"
#include "common/symbols/disassemble.h"
#include "debugger/control/debugger_state.h"
#include "debugger/control/step.h"
#include "debugger/process/thread_control.h"
#include "debugger/values/arithmetic.h"
#include "debugger/values/convention.h"
#include "debugger/values/language.h"

static struct error *find_caller(const struct debugger *debugger, const struct frame *frame,
                                 const struct frame **caller)
{
    TRY(run_check(debugger));
    if (frame->kind == FRAME_PYTHON)
        return error_format("%s is a Python function, which only the interpreter can leave",
                            frame_function_name(frame));
    if (frame->kind == FRAME_INLINED || frame->kind == FRAME_TAIL_CALL)
        return error_format(
            "%s %s, so it has no frame to remove; use \"step up\"", frame_function_name(frame),
            frame->kind == FRAME_INLINED ? "is inlined here" : "has left by a tail call");
    const struct frame *found = step_caller_of(frame);
    if (!found)
        return error_format("%s has no caller to return to", frame_function_name(frame));
    *caller = found;
    for (size_t index = 0; index <= frame->index; index++)
        if (stack_frame(frame->stack, index)->kind == FRAME_SIGNAL)
            return error_format(
                "only the kernel can return from a signal handler; use \"step up\"");
    if (thread_is_in_kernel(frame->thread) || thread_is_ending(frame->thread))
        return error_format("the thread is inside the kernel; use \"stepi\" first");
    return convention_check_return(frame->thread);
}

static struct error *restore(struct debugger *debugger, struct thread *thread,
                             const struct frame_registers *registers)
{
    for (unsigned number = 0; number < FRAME_REGISTER_COUNT; number++)
        if ((registers->known & ~registers->scratch) >> number & 1 || number == REGISTER_PC)
            TRY(thread_set_register(thread, number, registers->value[number]));
    /* The user is shown this place, so a breakpoint on it has had its stop. */
    thread->pending.arrived_at = registers->value[REGISTER_PC];
    if (thread->number == debugger->stop.thread)
        debugger->stop.unentered_inlines =
            step_starting_inlines(thread->process, registers->value[REGISTER_PC]);
    return NULL;
}

static struct error *convert_result(const struct frame *frame, struct value *value)
{
    Dwarf_Die die = frame->source.die;
    if (!frame->source.has_die || die_is_assembly(&die))
        return arithmetic_load(value);
    struct type *type = type_of_die(value->context->types, frame->symbols, &die);
    if (type_bare(type)->kind == TYPE_VOID)
        return error_format("%s returns nothing; use \"return\" alone", frame_function_name(frame));
    if (die_constant(&die, DW_AT_calling_convention, 0) == DW_CC_nocall)
        return error_format("the compiler has changed how %s returns its result",
                            frame_function_name(frame));
    if (type_bare(type)->kind != TYPE_REFERENCE)
        return arithmetic_convert(value, type);
    uint64_t address;
    TRY(value_address(value, &address));
    *value = value_of_integer(value->context, type_pointer_to(value->type), address);
    return NULL;
}

struct error *frame_force_return(struct debugger *debugger, const struct frame *frame,
                                 const struct value *result)
{
    const struct frame *caller = frame;
    TRY(find_caller(debugger, frame, &caller));
    struct thread *thread = frame->thread;
    struct frame_registers registers = caller->registers;
    if (result) {
        struct value value = *result;
        TRY(convert_result(frame, &value));
        if (language_of_type(value.type)->read_result && !type_is_scalar(value.type))
            return error_format("only a number or pointer can be returned in this language");
        TRY(convention_set_result(thread, &value));
    }
    return restore(debugger, thread, &registers);
}

/* Whether a jump from further on, or over other lines, leads to `address`, as in a loop. */
static bool begins_statement(struct symbols *symbols, struct symbols_range code, uint64_t address,
                             int line)
{
    struct symbols_line passed;
    FOREACH_INSTRUCTION(instruction, symbols, code)
        if (instruction.kind != INSTRUCTION_CALL && instruction.target == address &&
            (instruction.address > address ||
             !symbols_line_at(symbols, instruction.address + instruction.size, &passed) ||
             passed.line != line))
            return true;
    return false;
}

/* The code for the arguments, which may be on later lines, comes before that of the call. */
static uint64_t start_of_statement(struct symbols *symbols, const struct symbols_line *call)
{
    struct symbols_range code;
    struct symbols_line before;
    uint64_t start = call->range.start;
    symbols_code_at(symbols, start, &code);
    uint64_t body = symbols_skip_prologue(symbols, code.start);
    while (start > body && symbols_line_at(symbols, start - 1, &before) &&
           before.file == call->file && before.line >= call->line &&
           !begins_statement(symbols, code, start, call->line))
        start = before.range.start;
    return MAX(start, body);
}

struct error *frame_pop(struct debugger *debugger, const struct frame *frame)
{
    const struct frame *caller = frame;
    struct symbols_line call;
    TRY(find_caller(debugger, frame, &caller));
    uint64_t bias = caller->module ? caller->module->bias : 0;
    if (!caller->symbols || !symbols_line_at(caller->symbols, caller->code_pc - bias, &call) ||
        symbols_optimization_at(caller->symbols, caller->code_pc - bias) != SYMBOLS_UNOPTIMIZED)
        return error_format("%s was not compiled with -g and -O0, so its line cannot run again; "
                            "\"return\" goes on after the call",
                            frame_function_name(caller));
    struct frame_registers registers = caller->registers;
    registers.value[REGISTER_PC] = start_of_statement(caller->symbols, &call) + bias;
    return restore(debugger, frame->thread, &registers);
}
