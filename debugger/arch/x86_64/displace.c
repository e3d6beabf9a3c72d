#include "debugger/process/displace.h"

#include "common/symbols/disassemble.h"
#include "debugger/arch/x86_64/shadow_stack.h"
#include "debugger/process/process.h"

#include <Zydis/Zydis.h>
#include <sys/uio.h>

enum { NEARBY_BYTES = 1 << 30 };

enum emulation {
    EMULATE_NONE,
    EMULATE_SKIP,
    EMULATE_JUMP,
    EMULATE_BRANCH,
    EMULATE_CALL,
    EMULATE_INDIRECT_CALL
};

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct process *process, uint64_t address, struct decoded *result)
{
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    size_t size = process_read_some(process, address, bytes, sizeof bytes);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size, &result->instruction, result->operands));
}

static enum emulation emulation_for(const ZydisDecodedInstruction *instruction)
{
    bool is_direct = instruction->raw.imm[0].is_relative;
    uint8_t group = instruction->opcode & 0xf0;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
        return EMULATE_SKIP;
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? EMULATE_CALL : EMULATE_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? EMULATE_JUMP : EMULATE_NONE;
    default:
        return is_direct && (group == 0x70 || group == 0x80) ? EMULATE_BRANCH : EMULATE_NONE;
    }
}

static enum displace_method method_for(const ZydisDecodedInstruction *instruction)
{
    if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return DISPLACE_IMPOSSIBLE;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        return DISPLACE_SYSCALL;
    if (emulation_for(instruction) != EMULATE_NONE)
        return DISPLACE_EMULATE;
    return instruction->raw.imm[0].is_relative ? DISPLACE_IMPOSSIBLE : DISPLACE_COPY;
}

struct displacement displace_examine(struct process *process, uint64_t address)
{
    struct decoded decoded;
    if (!decode(process, address, &decoded))
        return (struct displacement){.method = DISPLACE_IMPOSSIBLE};
    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    struct displacement result = {
        .method = method_for(instruction),
        .size = instruction->length,
        .instruction.emulation = emulation_for(instruction),
        .instruction.condition = instruction->opcode & 0x0f,
        .instruction.target =
            address + instruction->length + (uint64_t)instruction->raw.imm[0].value.s,
    };
    for (int index = 0; index < instruction->operand_count; index++) {
        const ZydisDecodedOperand *operand = &decoded.operands[index];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            ZydisRegisterGetClass(operand->mem.base) == ZYDIS_REGCLASS_IP) {
            result.instruction.relative_offset = instruction->raw.disp.offset;
            result.reach = NEARBY_BYTES;
        }
    }
    return result;
}

bool displace_relocate(const struct site *site, uint64_t slot, uint8_t code[DISPLACE_SLOT_SIZE])
{
    static const uint8_t jump_to_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    const struct displacement *known = &site->displacement;
    if (known->instruction.relative_offset) {
        int32_t distance;
        memcpy(&distance, code + known->instruction.relative_offset, sizeof distance);
        if (__builtin_add_overflow(distance, (int64_t)(site->patch.address - slot), &distance))
            return false;
        memcpy(code + known->instruction.relative_offset, &distance, sizeof distance);
    }
    uint64_t next = site->patch.address + known->size;
    memcpy(code + known->size, jump_to_next_word, sizeof jump_to_next_word);
    memcpy(code + known->size + sizeof jump_to_next_word, &next, sizeof next);
    return true;
}

static bool branch_is_taken(uint8_t condition, uint64_t flags)
{
    bool carry = flags & 0x1, parity = flags & 0x4, zero = flags & 0x40, sign = flags & 0x80,
         overflow = flags & 0x800;
    const bool holds[] = {
        overflow,
        carry,
        zero,
        carry || zero,
        sign,
        parity,
        sign != overflow,
        zero || sign != overflow,
    };
    return holds[condition >> 1] != (condition & 1);
}

/* Unlike /proc/PID/mem, this function and the next respect page protections. If they fail, the
 * real instruction runs, and faults as it would without a debugger. */
static bool load_word(const struct thread *thread, uint64_t address, uint64_t *word)
{
    struct iovec local = {word, sizeof *word}, remote = {(void *)address, sizeof *word};
    return process_vm_readv(thread->tid, &local, 1, &remote, 1, 0) == sizeof *word;
}

static bool push_return_address(struct thread *thread, uint64_t word)
{
    uint64_t top = thread->registers.value[REGISTER_SP] - sizeof word;
    struct iovec local = {&word, sizeof word}, remote = {(void *)top, sizeof word};
    if (process_vm_writev(thread->tid, &local, 1, &remote, 1, 0) != sizeof word ||
        !shadow_stack_push(thread, word))
        return false;
    thread_cache_register(thread, REGISTER_SP, top);
    return true;
}

static uint64_t operand_register(const struct thread *thread, ZydisRegister name, uint64_t next)
{
    static const enum register_number low[] = {REGISTER_RAX, REGISTER_RCX, REGISTER_RDX,
                                               REGISTER_RBX, REGISTER_RSP, REGISTER_RBP,
                                               REGISTER_RSI, REGISTER_RDI};
    if (name == ZYDIS_REGISTER_NONE)
        return 0;
    if (name == ZYDIS_REGISTER_RIP)
        return next;
    size_t index = name - ZYDIS_REGISTER_RAX;
    return thread->registers.value[index < COUNT_OF(low) ? low[index] : index];
}

static bool find_call_target(struct thread *thread, uint64_t address, uint64_t *target)
{
    struct decoded decoded;
    if (!decode(thread->process, address, &decoded))
        return false;
    const ZydisDecodedOperand *operand = &decoded.operands[0];
    uint64_t next = address + decoded.instruction.length;
    if (operand->size != 64 || decoded.instruction.address_width != 64)
        return false;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        *target = operand_register(thread, operand->reg.value, next);
        return true;
    }
    /* A watchpoint would miss the read. */
    if (thread->process->watches.generation || operand->mem.segment == ZYDIS_REGISTER_FS ||
        operand->mem.segment == ZYDIS_REGISTER_GS)
        return false;
    return load_word(thread,
                     operand_register(thread, operand->mem.base, next) +
                         operand_register(thread, operand->mem.index, next) * operand->mem.scale +
                         (uint64_t)operand->mem.disp.value,
                     target);
}

bool displace_emulate(struct thread *thread, const struct site *site)
{
    const struct decoded_instruction *known = &site->displacement.instruction;
    enum emulation emulation = known->emulation;
    uint64_t next = site->patch.address + site->displacement.size, target = known->target;
    if (emulation == EMULATE_SKIP ||
        (emulation == EMULATE_BRANCH &&
         !branch_is_taken(known->condition, thread->registers.value[REGISTER_EFLAGS])))
        target = next;
    if (emulation == EMULATE_INDIRECT_CALL &&
        !find_call_target(thread, site->patch.address, &target))
        return false;
    if ((emulation == EMULATE_CALL || emulation == EMULATE_INDIRECT_CALL) &&
        !push_return_address(thread, next))
        return false;
    thread_cache_register(thread, REGISTER_PC, target);
    return true;
}
