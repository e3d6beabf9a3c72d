/* One step of unwinding, with every register, from libdw's call-frame information. */
#include "debugger/values/machine.h"

#include "debugger/values/operations.h"

#include <elf.h>

#define BIT(number) (UINT32_C(1) << (number))

static const frame_register_set preserved_registers =
    BIT(REGISTER_RBX) | BIT(REGISTER_RBP) | BIT(REGISTER_RSP) | BIT(REGISTER_R12) |
    BIT(REGISTER_R13) | BIT(REGISTER_R14) | BIT(REGISTER_R15) | BIT(REGISTER_RIP);
static const frame_register_set scratch_registers =
    (BIT(FRAME_REGISTER_COUNT) - 1) & ~preserved_registers;

/* The caller's registers if the frame has saved none. */
static struct frame_registers inherit(const struct frame *frame)
{
    struct frame_registers caller = frame->registers;
    caller.is_innermost = false;
    caller.scratch |= scratch_registers;
    caller.known = (caller.known & ~BIT(REGISTER_PC)) | BIT(REGISTER_SP);
    caller.value[REGISTER_SP] = frame->cfa;
    caller.saved_at[REGISTER_SP] = 0;
    return caller;
}

static bool restore(struct process *process, struct frame_registers *caller, unsigned number,
                    const struct piece *source)
{
    uint64_t *value = &caller->value[number];
    bool is_known = source->kind == PIECE_MEMORY
                        ? process_read_cached(process, source->address, value, sizeof *value)
                        : location_read_piece(process, source, value, sizeof *value);
    caller->saved_at[number] = source->address;
    caller->known = is_known ? caller->known | BIT(number) : caller->known & ~BIT(number);
    caller->scratch &= ~BIT(number);
    return is_known;
}

static Dwarf_Frame *find_rules(const struct frame *frame)
{
    if (!frame->symbols)
        return NULL;
    uint64_t address = frame->code_pc - frame->module->bias;
    Dwarf_Frame *rules;
    if (dwarf_cfi_addrframe(symbols_eh_frame(frame->symbols), address, &rules) == 0 ||
        dwarf_cfi_addrframe(symbols_debug_frame(frame->symbols), address, &rules) == 0)
        return rules;
    return NULL;
}

static bool place_by_rules(struct frame *frame, Dwarf_Frame *rules)
{
    struct location_context context = location_context_of(frame, NULL);
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(rules, &operations, &count) != 0)
        return false;
    struct piece cfa = operations_run(&context, operations, count, NULL);
    if (cfa.kind != PIECE_MEMORY)
        return false;
    frame->cfa = cfa.address;
    bool is_signal = false;
    dwarf_frame_info(rules, NULL, NULL, &is_signal);
    if (is_signal)
        frame->kind = FRAME_SIGNAL;
    return true;
}

static enum machine_caller apply_rules(struct frame *frame, Dwarf_Frame *rules,
                                       struct frame_registers *caller)
{
    if (!place_by_rules(frame, rules))
        return MACHINE_CALLER_LOST;
    *caller = inherit(frame);
    if (frame->kind == FRAME_SIGNAL)
        caller->signal_context = frame->registers.value[REGISTER_SP];
    struct location_context context = location_context_of(frame, NULL);
    Dwarf_Op *operations, storage[3];
    size_t count;
    /* A register with no rule keeps its value: libdw's defaults wrongly count rbx as lost. */
    for (unsigned number = 0; number <= REGISTER_PC; number++) {
        if (dwarf_frame_register(rules, (int)number, storage, &operations, &count) != 0)
            return MACHINE_CALLER_LOST;
        if (count == 0 && number == REGISTER_PC)
            return MACHINE_CALLER_NONE;
        if (count > 0) {
            struct piece source = operations_run(&context, operations, count, NULL);
            restore(context.process, caller, number, &source);
        }
    }
    return caller->known & BIT(REGISTER_PC) ? MACHINE_CALLER_FOUND : MACHINE_CALLER_LOST;
}

static bool restore_from(struct frame *frame, struct frame_registers *caller, unsigned number,
                         uint64_t below_cfa)
{
    struct piece source = {.kind = PIECE_MEMORY, .address = frame->cfa - below_cfa};
    return restore(frame->thread->process, caller, number, &source);
}

/* glibc's clone and clone3 have no rules from their system call to their return, as parent and
 * child share that code: syscall; test %rax, %rax; jl; jz; ret. The parent has pushed nothing. */
static bool is_in_clone(const struct frame *frame)
{
    enum { RETURN_OFFSET = 9 };
    static const uint8_t start[] = {0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c};
    uint8_t code[RETURN_OFFSET + sizeof start];
    return process_try_read(frame->thread->process, frame->pc - RETURN_OFFSET, code, sizeof code) &&
           memmem(code, sizeof code, start, sizeof start);
}

/* glibc's loader has no rules for the few instructions at which the kernel starts a process. */
static bool is_at_loader_start(const struct frame *frame)
{
    enum { START_CODE_BYTES = 128 };
    return frame->symbols &&
           frame->module->bias == process_auxiliary_value(frame->thread->process, AT_BASE) &&
           frame->code_pc - frame->module->bias - symbols_facts(frame->symbols)->entry <
               START_CODE_BYTES;
}

/* True at a function's entry, in a stub, and after a call to an unmapped address. */
static bool has_pushed_nothing(const struct frame *frame)
{
    uint8_t byte;
    if (frame->pc != frame->code_pc)
        return false;
    if (!process_try_read(frame->thread->process, frame->pc, &byte, 1) || is_in_clone(frame))
        return true;
    if (!frame->symbols)
        return false;
    struct symbols_range range;
    uint64_t address = frame->pc - frame->module->bias;
    const struct symbols_function *function = symbols_code_at(frame->symbols, address, &range);
    return function->kind == SYMBOLS_FUNCTION_STUB || range.start == address;
}

/* Code with no call-frame information may still keep a frame pointer. */
static enum machine_caller follow_convention(struct frame *frame, struct frame_registers *caller)
{
    uint64_t stack_pointer = frame->registers.value[REGISTER_SP];
    uint64_t frame_pointer = frame->registers.value[REGISTER_RBP];
    if (frame->pc == frame->code_pc && !frame->registers.value[REGISTER_RAX] && is_in_clone(frame))
        return MACHINE_CALLER_NONE; /* the new thread */
    if (is_at_loader_start(frame))
        return MACHINE_CALLER_NONE;
    bool has_frame = !has_pushed_nothing(frame);
    if (has_frame && (frame_pointer < stack_pointer || frame_pointer % sizeof(uint64_t) != 0))
        return MACHINE_CALLER_LOST;
    frame->cfa = has_frame ? frame_pointer + 16 : stack_pointer + 8;
    *caller = inherit(frame);
    if (has_frame) {
        caller->known = BIT(REGISTER_SP);
        restore_from(frame, caller, REGISTER_RBP, 16);
    }
    return restore_from(frame, caller, REGISTER_PC, 8) ? MACHINE_CALLER_FOUND : MACHINE_CALLER_LOST;
}

enum machine_caller machine_unwind(struct frame *frame, struct frame_registers *caller)
{
    AUTO_FREE Dwarf_Frame *rules = find_rules(frame);
    return rules ? apply_rules(frame, rules, caller) : follow_convention(frame, caller);
}

bool machine_place(struct frame *frame)
{
    AUTO_FREE Dwarf_Frame *rules = find_rules(frame);
    return rules && place_by_rules(frame, rules);
}

struct frame_registers machine_tail_caller(const struct frame_registers *caller, uint64_t pc)
{
    struct frame_registers registers = *caller;
    registers.known &= preserved_registers;
    registers.value[REGISTER_SP] -= sizeof(uint64_t);
    registers.value[REGISTER_PC] = pc;
    registers.saved_at[REGISTER_PC] = 0;
    return registers;
}
