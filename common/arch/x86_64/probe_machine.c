#include "common/probes/probe_machine.h"

#include <Zydis/Zydis.h>

enum {
    OPCODE_NOP = 0x90,
    OPCODE_TRAP = 0xcc,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_BRANCH = 0x80, /* after the escape, plus the condition */
    OPCODE_LEA = 0x8d,
    OPCODE_PUSH_CONSTANT = 0x68,
    OPCODE_LOAD_CONSTANT = 0xb8, /* plus the register */
    OPCODE_STORE_CONSTANT = 0xc7,
    CONDITION_MASK = 0x0f,
    MODRM_OPERATION_MASK = 0x38,
    MODRM_JUMP = 0x20,
    MODRM_RELATIVE = 0x05,
    JUMP_SIZE = 5,
    SHORT_JUMP_SIZE = 2,
    CODE_ALIGNMENT = 32,
};

const struct probe_jumps probe_machine_jumps = {JUMP_SIZE, SHORT_JUMP_SIZE, INT8_MAX};

struct full_instruction {
    ZydisDecodedInstruction head;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const uint8_t *bytes, size_t available, struct full_instruction *result)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, available, &result->head, result->operands));
}

static enum probe_flow flow_of(const ZydisDecodedInstruction *head)
{
    switch (head->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return FLOW_PADDING;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_HALT;
    default:
        return head->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_NEXT;
    }
}

/* A thread can stay long in a system call or a repeated string instruction, so those never move.
 * An x87 instruction records its own address, but nothing depends on that. */
static bool is_movable(const struct full_instruction *full, enum probe_flow flow)
{
    const ZydisDecodedInstruction *head = &full->head;
    const ZydisDecodedOperand *first = &full->operands[0];
    enum { REPEATED = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE };
    if (flow == FLOW_HALT || head->meta.category == ZYDIS_CATEGORY_SYSCALL ||
        head->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
        head->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        (head->attributes & (REPEATED | ZYDIS_ATTRIB_IS_PRIVILEGED)) ||
        ((head->attributes & ZYDIS_ATTRIB_IS_RELATIVE) && head->address_width != 64))
        return false;
    if (flow == FLOW_BRANCH) /* not loop, jrcxz or xbegin */
        return (head->opcode & ~CONDITION_MASK) ==
               (head->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : OPCODE_BRANCH);
    if (flow == FLOW_CALL && first->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return first->mem.base != ZYDIS_REGISTER_RSP;
    return flow != FLOW_CALL || first->type != ZYDIS_OPERAND_TYPE_REGISTER ||
           first->reg.value != ZYDIS_REGISTER_RSP;
}

static void describe_memory(const struct full_instruction *full, const ZydisDecodedOperand *operand,
                            struct probe_instruction *result)
{
    bool is_lea = full->head.mnemonic == ZYDIS_MNEMONIC_LEA;
    uint64_t offset = (uint64_t)operand->mem.disp.value;
    if (operand->mem.base == ZYDIS_REGISTER_RIP && is_lea)
        result->reference = result->address + result->size + offset;
    else if (operand->mem.base == ZYDIS_REGISTER_RIP)
        result->is_fixed_jump = result->flow == FLOW_JUMP;
    else if (!operand->mem.base && operand->mem.scale == sizeof(uint64_t) && !is_lea)
        result->reference = offset;
    else if (is_lea)
        result->constant = offset;
    result->is_sum = full->head.mnemonic == ZYDIS_MNEMONIC_ADD ||
                     (is_lea && operand->mem.base && operand->mem.index);
}

bool probe_machine_decode(const uint8_t *bytes, size_t available, uint64_t address,
                          struct probe_instruction *result)
{
    struct full_instruction full;
    if (!decode(bytes, available, &full))
        return false;
    enum probe_flow flow = flow_of(&full.head);
    *result = (struct probe_instruction){.address = address,
                                         .size = full.head.length,
                                         .flow = flow,
                                         .is_movable = is_movable(&full, flow)};
    if (full.head.raw.imm[0].is_relative)
        result->target = address + result->size + (uint64_t)full.head.raw.imm[0].value.s;
    else
        result->constant = full.head.raw.imm[0].value.u;
    for (size_t i = 0; flow != FLOW_PADDING && i < full.head.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &full.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            describe_memory(&full, operand, result);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        if (i == 0 && (flow == FLOW_JUMP || (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)))
            result->operand =
                ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
        result->is_sum |= i == 1 && full.head.mnemonic == ZYDIS_MNEMONIC_ADD;
    }
    return true;
}

static uint64_t read_offset(const uint8_t *bytes)
{
    int32_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return (uint64_t)(int64_t)offset;
}

/* Whether the four bytes after `last` may be a constant that is loaded, pushed or stored. */
static bool precedes_constant(const uint8_t *start, const uint8_t *last)
{
    static const uint8_t distances[] = {1, 2, 3, 5, 6}; /* the sizes of an operand's encoding */
    if ((*last & ~7) == OPCODE_LOAD_CONSTANT || *last == OPCODE_PUSH_CONSTANT)
        return true;
    for (size_t i = 0; i < COUNT_OF(distances); i++)
        if (last - start >= distances[i] && last[-distances[i]] == OPCODE_STORE_CONSTANT)
            return true;
    return false;
}

void probe_machine_scan(const uint8_t *bytes, size_t size, uint64_t address, bool is_absolute,
                        probe_reference_visitor *visit, void *context)
{
    for (size_t at = 0; at + JUMP_SIZE <= size; at++) {
        uint8_t byte = bytes[at], before = at ? bytes[at - 1] : 0;
        bool is_branch = byte == OPCODE_CALL || byte == OPCODE_JUMP ||
                         (before == OPCODE_ESCAPE && (byte & ~CONDITION_MASK) == OPCODE_BRANCH);
        if (is_branch || (before == OPCODE_LEA && (byte & ~MODRM_OPERATION_MASK) == MODRM_RELATIVE))
            visit(context, address + at + JUMP_SIZE + read_offset(bytes + at + 1), is_branch);
        if (is_absolute && precedes_constant(bytes, bytes + at))
            visit(context, read_offset(bytes + at + 1), false);
    }
}

static bool write_offset(void *bytes, uint64_t from, uint64_t to)
{
    int32_t offset = (int32_t)(to - from);
    memcpy(bytes, &offset, sizeof offset);
    return from + (uint64_t)(int64_t)offset == to;
}

bool probe_machine_write_jump(uint8_t *bytes, size_t size, uint64_t from, uint64_t to)
{
    bytes[0] = size == JUMP_SIZE ? OPCODE_JUMP : OPCODE_SHORT_JUMP;
    if (size == JUMP_SIZE)
        return write_offset(bytes + 1, from + size, to);
    bytes[1] = (uint8_t)(to - from - size);
    return from + size + (uint64_t)(int64_t)(int8_t)bytes[1] == to;
}

void probe_machine_add_gate(struct probe_code *code)
{
    buffer_append_char(&code->bytes, (char)OPCODE_NOP);
}

void probe_machine_align(struct probe_code *code)
{
    while (probe_code_end(code) % CODE_ALIGNMENT)
        buffer_append_char(&code->bytes, (char)OPCODE_TRAP);
}

bool probe_machine_aim(struct probe_code *code, size_t end, uint64_t to)
{
    return write_offset(code->bytes.bytes + end - sizeof(int32_t), code->base + end, to);
}

void probe_machine_add_branch(struct probe_code *code, const uint8_t *bytes, size_t size)
{
    struct full_instruction full;
    uint8_t condition = decode(bytes, size, &full) ? full.head.opcode & CONDITION_MASK : 0;
    uint8_t branch[JUMP_SIZE + 1] = {OPCODE_ESCAPE, OPCODE_BRANCH | condition};
    buffer_append(&code->bytes, branch, sizeof branch);
}

static bool copy(struct probe_code *code, const uint8_t *bytes, const ZydisDecodedInstruction *head)
{
    size_t start = code->bytes.size;
    buffer_append(&code->bytes, bytes, head->length);
    if (!(head->attributes & ZYDIS_ATTRIB_IS_RELATIVE))
        return true;
    bool is_branch = head->raw.imm[0].is_relative;
    int64_t offset = is_branch ? head->raw.imm[0].value.s : head->raw.disp.value;
    return write_offset(code->bytes.bytes + start +
                            (is_branch ? head->raw.imm[0].offset : head->raw.disp.offset),
                        probe_code_end(code), code->origin + head->length + (uint64_t)offset);
}

/* The callee gets the original return address, so that unwinders and exceptions see no change. */
static bool move_call(struct probe_code *code, const uint8_t *bytes,
                      const ZydisDecodedInstruction *head)
{
    uint8_t push[] = {0xff, 0x35, head->length, 0, 0, 0}; /* push LENGTH(%rip) */
    uint64_t return_address = code->origin + head->length;
    buffer_append(&code->bytes, push, sizeof push);
    probe_code_add_row(code, PROBE_ROW_PARTIAL, sizeof return_address);
    size_t start = code->bytes.size;
    bool is_in_reach = copy(code, bytes, head);
    uint8_t *jump = (uint8_t *)code->bytes.bytes + start;
    if (head->raw.imm[0].is_relative)
        jump[head->raw.imm[0].offset - 1] = OPCODE_JUMP;
    else
        jump[head->raw.modrm.offset] =
            (jump[head->raw.modrm.offset] & ~MODRM_OPERATION_MASK) | MODRM_JUMP;
    buffer_append(&code->bytes, &return_address, sizeof return_address);
    return is_in_reach;
}

bool probe_machine_move(struct probe_code *code, const uint8_t *bytes, size_t size)
{
    struct full_instruction full;
    if (!decode(bytes, size, &full))
        return false;
    return full.head.mnemonic == ZYDIS_MNEMONIC_CALL ? move_call(code, bytes, &full.head)
                                                     : copy(code, bytes, &full.head);
}
