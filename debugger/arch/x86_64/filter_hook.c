/* The top of a program's stack is in rax, and the rest in the hook's frame, below the red zone. */
#include "debugger/process/filter_hook.h"

#include "common/arch/arch.h"
#include "common/probes/probe_machine.h"
#include "debugger/process/address_space.h"

#include <Zydis/Zydis.h>
#include <linux/futex.h>

const uint8_t filter_hook_no_operation[TRAP_SIZE] = {0x90};

struct hook_frame {
    uint64_t rax, rcx, rdx;
    uint64_t flags; /* ah from lahf, and al from seto */
    uint32_t mxcsr, default_mxcsr;
    uint8_t vectors[2][16];
    uint64_t stack[];
};

/* The `note` of a row: what the frame holds, and how far the hook has got. */
enum {
    SAVED_RAX = 1 << 0,
    SAVED_RCX = 1 << 1,
    SAVED_RDX = 1 << 2,
    SAVED_FLAGS = 1 << 3,
    SAVED_VECTORS = 1 << 4,
    HAS_SUBTRACTED = 1 << 5, /* from the budget; the sign flag says whether that has counted */
    HAS_PASSED = 1 << 6,
};

enum {
    LAHF_FLAGS = 0xd5,
    SIGN_FLAG = 0x80,
    OVERFLOW_FLAG = 0x800,
    DEFAULT_MXCSR = 0x1f80,
    DWARF_XMM0 = 17,
    /* A fault would lose the program's handler if the thread blocks SIGSEGV, so pointers that are
     * null or nearly so are caught before the load. */
    NULL_BYTES = 1 << 16,
};

/* The targets of branches that are not steps. */
enum { TO_TRAP = -1, TO_PASS = -2, TO_NEXT_CLAUSE = -3 };

struct hook_branch {
    size_t end; /* in the code */
    int64_t target;
};

struct hook_writer {
    struct probe_code *code;
    uint64_t bias;
    unsigned saved, used; /* SAVED_ bits */
    unsigned frame_bytes;
    bool has_failed;
    ARRAY(struct hook_branch) branches;
};

#define REG(name) reg(ZYDIS_REGISTER_##name)
#define SAVED(member)                                                                              \
    in_frame(offsetof(struct hook_frame, member), sizeof((struct hook_frame){0}.member))
#define ADD(writer, name, ...)                                                                     \
    add(writer, (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_##name, .operands = {__VA_ARGS__}})

static ZydisEncoderOperand reg(ZydisRegister name)
{
    return (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = name};
}

static ZydisEncoderOperand constant(int64_t number)
{
    return (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = number};
}

static ZydisEncoderOperand memory(ZydisRegister base, int64_t offset, size_t size)
{
    return (ZydisEncoderOperand){ZYDIS_OPERAND_TYPE_MEMORY,
                                 .mem = {base, .displacement = offset, .size = size}};
}

static ZydisEncoderOperand in_frame(size_t offset, size_t size)
{
    return memory(ZYDIS_REGISTER_RSP, (int64_t)offset, size);
}

static ZydisEncoderOperand slot(int index)
{
    return in_frame(sizeof(struct hook_frame) + index * sizeof(uint64_t), sizeof(uint64_t));
}

static void note_use(struct hook_writer *writer, ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    writer->used |= whole == ZYDIS_REGISTER_RCX    ? SAVED_RCX
                    : whole == ZYDIS_REGISTER_RDX  ? SAVED_RDX
                    : whole == ZYDIS_REGISTER_ZMM0 ? SAVED_VECTORS
                                                   : 0;
}

/* Notes the register that the instruction writes. */
static void add(struct hook_writer *writer, ZydisEncoderRequest request)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize size = sizeof bytes;
    request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    while (request.operands[request.operand_count].type != ZYDIS_OPERAND_TYPE_UNUSED)
        request.operand_count++;
    if (request.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
        note_use(writer, request.operands[0].reg.value);
    if (ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes, &size)))
        buffer_append(&writer->code->bytes, bytes, size);
    else
        writer->has_failed = true;
}

static void add_branch(struct hook_writer *writer, ZydisMnemonic mnemonic, int64_t target)
{
    add(writer, (ZydisEncoderRequest){.mnemonic = mnemonic,
                                      .operands = {constant(0)},
                                      .branch_type = ZYDIS_BRANCH_TYPE_NEAR,
                                      .branch_width = ZYDIS_BRANCH_WIDTH_32});
    ARRAY_PUSH(&writer->branches, (struct hook_branch){writer->code->bytes.size, target});
}

static void land_at(struct hook_writer *writer, int64_t target, size_t offset)
{
    ARRAY_FOREACH(branch, &writer->branches)
        if (branch->target == target && !writer->has_failed)
            probe_machine_aim(writer->code, branch->end, writer->code->base + offset);
    ARRAY_REMOVE_IF(branch, &writer->branches, branch->target == target);
}

static void land(struct hook_writer *writer, int64_t target)
{
    land_at(writer, target, writer->code->bytes.size);
}

static void mark(struct hook_writer *writer, unsigned note)
{
    probe_code_mark(writer->code, writer->frame_bytes, note);
}

static void load_register(struct hook_writer *writer, int64_t number)
{
    static const ZydisRegister names[] = {
        ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RBX,
        ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RBP};
    int64_t vector = number - DWARF_XMM0;
    if (number == REGISTER_RAX)
        ADD(writer, MOV, REG(RAX), SAVED(rax));
    else if (number == REGISTER_RCX && writer->saved & SAVED_RCX)
        ADD(writer, MOV, REG(RAX), SAVED(rcx));
    else if (number == REGISTER_RDX && writer->saved & SAVED_RDX)
        ADD(writer, MOV, REG(RAX), SAVED(rdx));
    else if (number == REGISTER_RSP)
        ADD(writer, LEA, REG(RAX), in_frame(writer->frame_bytes, sizeof(uint64_t)));
    else if (number == REGISTER_RIP)
        ADD(writer, MOV, REG(RAX), constant((int64_t)writer->code->origin));
    else if (number < REGISTER_RIP)
        ADD(writer, MOV, REG(RAX),
            reg(number < REGISTER_R8 ? names[number] : ZYDIS_REGISTER_R8 + number - REGISTER_R8));
    else if (vector < 2 && writer->saved & SAVED_VECTORS)
        ADD(writer, MOV, REG(RAX),
            in_frame(offsetof(struct hook_frame, vectors) + vector * 16, sizeof(uint64_t)));
    else
        ADD(writer, MOVQ, REG(RAX), reg(ZYDIS_REGISTER_XMM0 + vector));
}

/* The psABI has the thread pointer point to itself. */
static void load_thread_pointer(struct hook_writer *writer)
{
    add(writer, (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_MOV,
                                      .prefixes = ZYDIS_ATTRIB_HAS_SEGMENT_FS,
                                      .operands = {REG(RAX), memory(0, 0, sizeof(uint64_t))}});
}

static void add_push(struct hook_writer *writer, const struct probe_step *step)
{
    if (step->depth > 0)
        ADD(writer, MOV, slot(step->depth - 1), REG(RAX));
    if (step->operation == STEP_REGISTER)
        load_register(writer, step->number);
    else if (step->operation == STEP_THREAD_POINTER)
        load_thread_pointer(writer);
    else if (step->operation == STEP_COPY && step->number)
        ADD(writer, MOV, REG(RAX), slot(step->depth - 1 - (int)step->number));
    else if (step->operation != STEP_COPY)
        ADD(writer, MOV, REG(RAX),
            constant((int64_t)((uint64_t)step->number +
                               (step->operation == STEP_ADDRESS ? writer->bias : 0))));
}

static void add_pop(struct hook_writer *writer, const struct probe_step *step)
{
    if (step->operation != STEP_DROP)
        ADD(writer, TEST, REG(RAX), REG(RAX));
    if (step->depth > 1)
        ADD(writer, MOV, REG(RAX), slot(step->depth - 2));
    if (step->operation == STEP_JUMP_IF_ZERO)
        add_branch(writer, ZYDIS_MNEMONIC_JZ, step->number);
    if (step->operation == STEP_GIVE_UP_IF)
        add_branch(writer, ZYDIS_MNEMONIC_JNZ, TO_TRAP);
}

static void add_load(struct hook_writer *writer, const struct probe_step *step)
{
    ZydisEncoderOperand source = memory(ZYDIS_REGISTER_RAX, 0, (size_t)step->number);
    if (step->may_be_wild) {
        ADD(writer, CMP, REG(RAX), constant(NULL_BYTES));
        add_branch(writer, ZYDIS_MNEMONIC_JL, TO_TRAP);
    }
    if (step->number < (int64_t)sizeof(uint32_t))
        ADD(writer, MOVZX, REG(EAX), source);
    else
        ADD(writer, MOV, step->number == sizeof(uint32_t) ? REG(EAX) : REG(RAX), source);
}

static void add_extension(struct hook_writer *writer, const struct probe_step *step)
{
    if (step->number == 32 && step->is_signed) {
        ADD(writer, MOVSXD, REG(RAX), REG(EAX));
    } else if (step->number == 32) {
        ADD(writer, MOV, REG(EAX), REG(EAX));
    } else {
        ADD(writer, SHL, REG(RAX), constant(64 - step->number));
        add(writer, (ZydisEncoderRequest){.mnemonic = step->is_signed ? ZYDIS_MNEMONIC_SAR
                                                                      : ZYDIS_MNEMONIC_SHR,
                                          .operands = {REG(RAX), constant(64 - step->number)}});
    }
}

static void add_conversion(struct hook_writer *writer, enum probe_operation operation)
{
    ADD(writer, MOVQ, REG(XMM0), REG(RAX));
    if (operation == STEP_FROM_REAL) {
        ADD(writer, CVTTSD2SI, REG(RAX), REG(XMM0));
        ADD(writer, CMP, REG(RAX), constant(1)); /* overflows for the value that means failure */
        add_branch(writer, ZYDIS_MNEMONIC_JO, TO_TRAP);
        return;
    }
    if (operation == STEP_ROUND)
        ADD(writer, CVTSD2SS, REG(XMM0), REG(XMM0));
    if (operation == STEP_TO_REAL)
        ADD(writer, CVTSI2SD, REG(XMM0), REG(RAX));
    else
        ADD(writer, CVTSS2SD, REG(XMM0), REG(XMM0));
    ADD(writer, MOVQ, REG(RAX), REG(XMM0));
}

static void add_comparison_result(struct hook_writer *writer, enum probe_operation operation,
                                  bool is_signed)
{
    static const ZydisMnemonic conditions[][2] = {
        {ZYDIS_MNEMONIC_SETZ, ZYDIS_MNEMONIC_SETZ},
        {ZYDIS_MNEMONIC_SETNZ, ZYDIS_MNEMONIC_SETNZ},
        {ZYDIS_MNEMONIC_SETB, ZYDIS_MNEMONIC_SETL},
        {ZYDIS_MNEMONIC_SETBE, ZYDIS_MNEMONIC_SETLE},
        {ZYDIS_MNEMONIC_SETNBE, ZYDIS_MNEMONIC_SETNLE},
        {ZYDIS_MNEMONIC_SETNB, ZYDIS_MNEMONIC_SETNL},
    };
    add(writer, (ZydisEncoderRequest){.mnemonic = conditions[operation - STEP_EQUAL][is_signed],
                                      .operands = {REG(AL)}});
    ADD(writer, MOVZX, REG(EAX), REG(AL));
}

static void add_real_operation(struct hook_writer *writer, const struct probe_step *step)
{
    static const ZydisMnemonic mnemonics[] = {ZYDIS_MNEMONIC_ADDSD, ZYDIS_MNEMONIC_SUBSD,
                                              ZYDIS_MNEMONIC_MULSD, ZYDIS_MNEMONIC_DIVSD};
    ADD(writer, MOVQ, REG(XMM1), REG(RAX));
    ADD(writer, MOVQ, REG(XMM0), slot(step->depth - 2));
    if (step->operation >= STEP_EQUAL) {
        ADD(writer, UCOMISD, REG(XMM0), REG(XMM1));
        add_branch(writer, ZYDIS_MNEMONIC_JP, TO_TRAP);
        add_comparison_result(writer, step->operation, false);
    } else if (step->operation <= STEP_DIVIDE) {
        add(writer, (ZydisEncoderRequest){.mnemonic = mnemonics[step->operation - STEP_ADD],
                                          .operands = {REG(XMM0), REG(XMM1)}});
        ADD(writer, MOVQ, REG(RAX), REG(XMM0));
    } else {
        writer->has_failed = true;
    }
}

static void add_division(struct hook_writer *writer, const struct probe_step *step)
{
    ADD(writer, LEA, REG(RDX), memory(ZYDIS_REGISTER_RCX, 1, sizeof(uint64_t)));
    ADD(writer, CMP, REG(RDX), constant(1));
    add_branch(writer, ZYDIS_MNEMONIC_JBE, TO_TRAP);
    if (step->is_signed) {
        add(writer, (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_CQO});
        ADD(writer, IDIV, REG(RCX));
    } else {
        ADD(writer, XOR, REG(EDX), REG(EDX));
        ADD(writer, DIV, REG(RCX));
    }
    if (step->operation == STEP_REMAINDER)
        ADD(writer, MOV, REG(RAX), REG(RDX));
}

static bool is_shift(enum probe_operation operation)
{
    return operation == STEP_SHIFT_LEFT || operation == STEP_SHIFT_RIGHT;
}

/* The left operand is in rax. */
static void apply(struct hook_writer *writer, const struct probe_step *step,
                  ZydisEncoderOperand right)
{
    static const ZydisMnemonic mnemonics[] = {
        [STEP_ADD] = ZYDIS_MNEMONIC_ADD,        [STEP_SUBTRACT] = ZYDIS_MNEMONIC_SUB,
        [STEP_MULTIPLY] = ZYDIS_MNEMONIC_IMUL,  [STEP_AND] = ZYDIS_MNEMONIC_AND,
        [STEP_OR] = ZYDIS_MNEMONIC_OR,          [STEP_XOR] = ZYDIS_MNEMONIC_XOR,
        [STEP_SHIFT_LEFT] = ZYDIS_MNEMONIC_SHL, [STEP_SHIFT_RIGHT] = ZYDIS_MNEMONIC_SHR};
    if (step->operation >= STEP_EQUAL) {
        ADD(writer, CMP, REG(RAX), right);
        add_comparison_result(writer, step->operation, step->is_signed);
    } else if (step->operation == STEP_MULTIPLY && right.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        ADD(writer, IMUL, REG(RAX), REG(RAX), right);
    } else if (step->operation == STEP_SHIFT_RIGHT && step->is_signed) {
        ADD(writer, SAR, REG(RAX), right);
    } else {
        add(writer, (ZydisEncoderRequest){.mnemonic = mnemonics[step->operation],
                                          .operands = {REG(RAX), right}});
    }
}

static void add_integer_operation(struct hook_writer *writer, const struct probe_step *step)
{
    ADD(writer, MOV, REG(RCX), REG(RAX));
    ADD(writer, MOV, REG(RAX), slot(step->depth - 2));
    if (is_shift(step->operation)) {
        ADD(writer, CMP, REG(RCX), constant(64));
        add_branch(writer, ZYDIS_MNEMONIC_JNB, TO_TRAP);
    }
    if (step->operation == STEP_DIVIDE || step->operation == STEP_REMAINDER)
        add_division(writer, step);
    else
        apply(writer, step, is_shift(step->operation) ? REG(CL) : REG(RCX));
}

static void add_step(struct hook_writer *writer, const struct probe_step *step)
{
    switch (step->operation) {
    case STEP_CONSTANT ... STEP_COPY:
        add_push(writer, step);
        break;
    case STEP_DROP:
    case STEP_JUMP_IF_ZERO:
    case STEP_GIVE_UP_IF:
        add_pop(writer, step);
        break;
    case STEP_SWAP:
        ADD(writer, MOV, REG(RCX), slot(step->depth - 2));
        ADD(writer, MOV, slot(step->depth - 2), REG(RAX));
        ADD(writer, MOV, REG(RAX), REG(RCX));
        break;
    case STEP_JUMP:
        add_branch(writer, ZYDIS_MNEMONIC_JMP, step->number);
        break;
    case STEP_LOAD:
        add_load(writer, step);
        break;
    case STEP_EXTEND:
        add_extension(writer, step);
        break;
    case STEP_WIDEN ... STEP_FROM_REAL:
        add_conversion(writer, step->operation);
        break;
    default:
        (step->is_real ? add_real_operation : add_integer_operation)(writer, step);
    }
}

/* Whether the step after `step` can take it as an immediate operand. */
static bool is_immediate(const struct probe_step *step)
{
    enum probe_operation next = step[1].operation;
    return step->operation == STEP_CONSTANT && next >= STEP_ADD && !step[1].is_real &&
           next != STEP_DIVIDE && next != STEP_REMAINDER &&
           (is_shift(next) ? (uint64_t)step->number < 64 : step->number == (int32_t)step->number);
}

static void add_program(struct hook_writer *writer, const struct probe_step *steps, size_t count)
{
    AUTO_FREE bool *is_target = memory_allocate(count + 1);
    AUTO_FREE size_t *offsets = memory_allocate((count + 1) * sizeof *offsets);
    for (size_t index = 0; index < count; index++)
        if (steps[index].operation == STEP_JUMP || steps[index].operation == STEP_JUMP_IF_ZERO)
            is_target[steps[index].number] = true;
    for (size_t index = 0; index < count; index++) {
        const struct probe_step *step = &steps[index];
        offsets[index] = writer->code->bytes.size;
        if (index + 1 < count && !is_target[index + 1] && is_immediate(step))
            apply(writer, &steps[++index], constant(step->number));
        else
            add_step(writer, step);
    }
    offsets[count] = writer->code->bytes.size;
    for (size_t index = 0; index <= count; index++)
        if (is_target[index])
            land_at(writer, (int64_t)index, offsets[index]);
}

/* The last clause runs on into the trap. */
static void add_clause(struct hook_writer *writer, const struct filter_clause *clause, bool is_last)
{
    int64_t unmet = is_last ? TO_PASS : TO_NEXT_CLAUSE;
    if (clause->thread_pointer) {
        load_thread_pointer(writer);
        ADD(writer, MOV, REG(RCX), constant((int64_t)clause->thread_pointer));
        ADD(writer, CMP, REG(RAX), REG(RCX));
        add_branch(writer, ZYDIS_MNEMONIC_JNZ, unmet);
    }
    if (clause->step_count) {
        add_program(writer, clause->steps, clause->step_count);
        ADD(writer, TEST, REG(RAX), REG(RAX));
        add_branch(writer, ZYDIS_MNEMONIC_JZ, unmet);
    }
    if (clause->budget) {
        ADD(writer, MOV, REG(RAX), constant((int64_t)clause->budget));
        add(writer,
            (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_DEC,
                                  .prefixes = ZYDIS_ATTRIB_HAS_LOCK,
                                  .operands = {memory(ZYDIS_REGISTER_RAX, 0, sizeof(int64_t))}});
        mark(writer, writer->saved | HAS_SUBTRACTED);
        add_branch(writer, ZYDIS_MNEMONIC_JNS, TO_PASS);
    }
    if (!is_last)
        add_branch(writer, ZYDIS_MNEMONIC_JMP, TO_TRAP);
    land(writer, TO_NEXT_CLAUSE);
}

/* The program's modes for floating point must not apply, and its sticky flags must not change. */
static void add_saving(struct hook_writer *writer)
{
    ADD(writer, LEA, REG(RSP),
        memory(ZYDIS_REGISTER_RSP, -(int64_t)writer->frame_bytes, sizeof(uint64_t)));
    mark(writer, 0);
    ADD(writer, MOV, SAVED(rax), REG(RAX));
    if (writer->saved & SAVED_RCX)
        ADD(writer, MOV, SAVED(rcx), REG(RCX));
    if (writer->saved & SAVED_RDX)
        ADD(writer, MOV, SAVED(rdx), REG(RDX));
    if (writer->saved & SAVED_VECTORS) {
        ADD(writer, MOVUPS, SAVED(vectors[0]), REG(XMM0));
        ADD(writer, MOVUPS, SAVED(vectors[1]), REG(XMM1));
        ADD(writer, STMXCSR, SAVED(mxcsr));
        ADD(writer, MOV, SAVED(default_mxcsr), constant(DEFAULT_MXCSR));
    }
    mark(writer, writer->saved & ~SAVED_FLAGS);
    if (writer->saved & SAVED_VECTORS)
        ADD(writer, LDMXCSR, SAVED(default_mxcsr));
    add(writer, (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_LAHF});
    ADD(writer, SETO, REG(AL));
    ADD(writer, MOV, SAVED(flags), REG(RAX));
    mark(writer, writer->saved);
}

static void add_restoring(struct hook_writer *writer)
{
    if (writer->saved & SAVED_VECTORS) {
        ADD(writer, LDMXCSR, SAVED(mxcsr));
        ADD(writer, MOVUPS, REG(XMM0), SAVED(vectors[0]));
        ADD(writer, MOVUPS, REG(XMM1), SAVED(vectors[1]));
    }
    if (writer->saved & SAVED_RDX)
        ADD(writer, MOV, REG(RDX), SAVED(rdx));
    if (writer->saved & SAVED_RCX)
        ADD(writer, MOV, REG(RCX), SAVED(rcx));
    ADD(writer, MOV, REG(RAX), SAVED(flags));
    ADD(writer, ADD, REG(AL), constant(INT8_MAX)); /* overflows if al is 1 */
    add(writer, (ZydisEncoderRequest){.mnemonic = ZYDIS_MNEMONIC_SAHF});
    ADD(writer, MOV, REG(RAX), SAVED(rax));
    ADD(writer, LEA, REG(RSP), in_frame(writer->frame_bytes, sizeof(uint64_t)));
}

static void add_tests(struct hook_writer *writer, const struct site_filter *filter)
{
    if (filter->owner_word) {
        ADD(writer, MOV, REG(RAX), constant((int64_t)filter->owner_word));
        ADD(writer, TEST, memory(ZYDIS_REGISTER_RAX, 0, sizeof(uint32_t)),
            constant(FUTEX_OWNER_DIED));
        add_branch(writer, ZYDIS_MNEMONIC_JNZ, TO_PASS);
    }
    for (size_t index = 0; index < filter->count; index++)
        add_clause(writer, &filter->clauses[index], index + 1 == filter->count);
}

/* Writes the tests once to no purpose but to see which registers they use. */
static unsigned find_used(const struct site_filter *filter)
{
    CLEANUP(probe_code_deinit) struct probe_code trial = {0};
    struct hook_writer writer = {&trial, .used = SAVED_RAX | SAVED_FLAGS};
    add_tests(&writer, filter);
    ARRAY_DEINIT(&writer.branches);
    return writer.used;
}

bool filter_hook_emit(struct probe_code *code, const struct site_filter *filter, uint64_t bias,
                      uint64_t *trap)
{
    static const uint8_t trap_code[] = TRAP_INSTRUCTION;
    unsigned depth = 0;
    for (size_t index = 0; index < filter->count; index++)
        for (size_t step = 0; step < filter->clauses[index].step_count; step++)
            depth = MAX(depth, filter->clauses[index].steps[step].depth);
    struct hook_writer writer = {code, bias, find_used(filter),
                                 .frame_bytes = UNWIND_RED_ZONE + sizeof(struct hook_frame) +
                                                depth * sizeof(uint64_t)};
    add_saving(&writer);
    add_tests(&writer, filter);
    land(&writer, TO_TRAP);
    mark(&writer, writer.saved);
    *trap = probe_code_end(code);
    buffer_append(&code->bytes, trap_code, sizeof trap_code);
    land(&writer, TO_PASS);
    bool counts = filter->count && filter->clauses[filter->count - 1].budget;
    mark(&writer, writer.saved | (counts ? HAS_PASSED : 0));
    add_restoring(&writer);
    ARRAY_DEINIT(&writer.branches);
    return !writer.has_failed;
}

bool filter_hook_knows_thread(struct process *process, uint64_t thread_pointer)
{
    return thread_pointer && address_space_word(process, thread_pointer) == thread_pointer;
}

static void restore_vectors(struct thread *thread, const struct hook_frame *frame)
{
    struct float_registers registers;
    if (error_occurred(thread_float_registers(thread, &registers)))
        return;
    memcpy(registers.area.xmm_space, frame->vectors, sizeof frame->vectors);
    registers.area.mxcsr = frame->mxcsr;
    uint64_t write_count = thread->process->write_count; /* counts only the user's changes */
    error_destroy(thread_set_float_registers(thread, &registers));
    thread->process->write_count = write_count;
}

bool filter_hook_back_out(struct thread *thread, const struct probe_row *row)
{
    uint64_t top = thread_register(thread, REGISTER_RSP);
    uint64_t flags = thread_register(thread, REGISTER_EFLAGS);
    bool has_counted =
        row->note & HAS_PASSED || (row->note & HAS_SUBTRACTED && !(flags & SIGN_FLAG));
    struct hook_frame frame = {0};
    if (row->note)
        address_space_read_raw(thread->process, top, &frame, sizeof frame);
    if (row->note & SAVED_VECTORS)
        restore_vectors(thread, &frame);
    if (row->note & SAVED_RAX)
        thread_cache_register(thread, REGISTER_RAX, frame.rax);
    if (row->note & SAVED_RCX)
        thread_cache_register(thread, REGISTER_RCX, frame.rcx);
    if (row->note & SAVED_RDX)
        thread_cache_register(thread, REGISTER_RDX, frame.rdx);
    if (row->note & SAVED_FLAGS)
        thread_cache_register(thread, REGISTER_EFLAGS,
                              (flags & ~(uint64_t)(LAHF_FLAGS | OVERFLOW_FLAG)) |
                                  (frame.flags >> 8 & LAHF_FLAGS) |
                                  (frame.flags & 1 ? OVERFLOW_FLAG : 0));
    thread_cache_register(thread, REGISTER_RSP, top + row->stack_bytes);
    return has_counted;
}
