#include "debugger/process/displace.h"

#include "common/symbols/disassemble.h"
#include "debugger/process/address_space.h"
#include "debugger/process/syscall.h"

#include <Zydis/Zydis.h>
#include <sys/uio.h>

enum { SLOT_SIZE = 32, NEARBY_BYTES = 1 << 30 };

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

static enum displace_method method_for(const ZydisDecodedInstruction *instruction)
{
    bool is_direct = instruction->raw.imm[0].is_relative;
    if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return DISPLACE_IMPOSSIBLE;
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
        return DISPLACE_SKIP;
    case ZYDIS_MNEMONIC_SYSCALL:
        return DISPLACE_SYSCALL;
    case ZYDIS_MNEMONIC_CALL:
        return is_direct ? DISPLACE_CALL : DISPLACE_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? DISPLACE_JUMP : DISPLACE_COPY;
    default:
        break;
    }
    if (!is_direct)
        return DISPLACE_COPY;
    uint8_t group = instruction->opcode & 0xf0;
    return group == 0x70 || group == 0x80 ? DISPLACE_BRANCH : DISPLACE_IMPOSSIBLE;
}

static struct displacement examine(struct process *process, uint64_t address)
{
    struct decoded decoded;
    if (!decode(process, address, &decoded))
        return (struct displacement){.method = DISPLACE_IMPOSSIBLE};
    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    struct displacement result = {
        .method = method_for(instruction),
        .size = instruction->length,
        .condition = instruction->opcode & 0x0f,
        .target = address + instruction->length + (uint64_t)instruction->raw.imm[0].value.s,
    };
    for (int index = 0; index < instruction->operand_count; index++) {
        const ZydisDecodedOperand *operand = &decoded.operands[index];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            ZydisRegisterGetClass(operand->mem.base) == ZYDIS_REGCLASS_IP)
            result.relative_offset = instruction->raw.disp.offset;
    }
    return result;
}

/* Copies */

static bool slot_has_thread(const struct process *process, uint64_t slot)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (process->threads[index]->displaced.slot == slot)
            return true;
    return false;
}

static struct site *slot_owner(const struct process *process, uint64_t slot)
{
    ARRAY_FOREACH(site, &process->sites.all)
        if (site->displacement.slot == slot)
            return site;
    return NULL;
}

/* A slot that no thread is in, taken from another site if `evict` allows; or 0. */
static uint64_t take_slot(struct process *process, const struct site *site, bool evict)
{
    for (const struct module *module = process->modules; module; module = module->next) {
        uint64_t slot = roundup(module->spare_start, SLOT_SIZE);
        uint64_t distance = slot > site->address ? slot - site->address : site->address - slot;
        if (site->displacement.relative_offset && distance > NEARBY_BYTES)
            continue;
        /* Another library could be unloaded while a thread is in its slot. */
        if (module != process->modules && module != process_module_at(process, site->address) &&
            module != process_module_at(process, process->loader_hook))
            continue;
        for (; slot + SLOT_SIZE <= module->spare_end; slot += SLOT_SIZE) {
            struct site *owner = slot_owner(process, slot);
            if ((owner && owner->users && !evict) || slot_has_thread(process, slot))
                continue;
            if (owner)
                owner->displacement.slot = 0;
            return slot;
        }
    }
    return 0;
}

static bool write_copy(struct process *process, const struct site *site, uint64_t slot)
{
    static const uint8_t jump_to_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
    const struct displacement *known = &site->displacement;
    uint8_t code[SLOT_SIZE] = {0};
    if (process_read_some(process, site->address, code, known->size) != known->size)
        return false;
    if (known->relative_offset) {
        int32_t distance;
        memcpy(&distance, code + known->relative_offset, sizeof distance);
        if (__builtin_add_overflow(distance, (int64_t)(site->address - slot), &distance))
            return false;
        memcpy(code + known->relative_offset, &distance, sizeof distance);
    }
    uint64_t next = site->address + known->size;
    memcpy(code + known->size, jump_to_next_word, sizeof jump_to_next_word);
    memcpy(code + known->size + sizeof jump_to_next_word, &next, sizeof next);
    return memory_write_raw(process, slot, code, sizeof code);
}

static void set_pc(struct thread *thread, uint64_t pc)
{
    thread->registers.value[REGISTER_PC] = pc;
    thread->pc_changed = true;
}

static enum displace_outcome enter_copy(struct thread *thread, struct site *site)
{
    struct process *process = thread->process;
    struct displacement *known = &site->displacement;
    if (!known->slot) {
        uint64_t slot = take_slot(process, site, false);
        if (!slot)
            slot = take_slot(process, site, true);
        if (!slot || !write_copy(process, site, slot))
            return DISPLACE_REFUSED;
        known->slot = slot;
    }
    thread->displaced.origin = site->address;
    thread->displaced.slot = known->slot;
    thread->displaced.size = known->size;
    set_pc(thread, known->slot);
    return DISPLACED;
}

void displace_finish(struct thread *thread)
{
    uint64_t slot = thread->displaced.slot, origin = thread->displaced.origin;
    if (!slot)
        return;
    thread->displaced.slot = 0;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    if (pc == slot)
        thread->arrived_at = origin;
    if (pc == slot || pc == slot + thread->displaced.size)
        set_pc(thread, origin + (pc - slot));
    siginfo_t *signal = &thread->event.signal;
    if ((signal->si_signo == SIGILL || signal->si_signo == SIGFPE) &&
        (uintptr_t)signal->si_addr == slot) {
        signal->si_addr = (void *)origin;
        thread->kernel_has_signal = false;
    }
}

/* Emulation */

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

/* Unlike /proc/PID/mem these respect page protections, so that the real instruction gets to fault
 * where it would. */
static bool load_word(const struct thread *thread, uint64_t address, uint64_t *word)
{
    struct iovec local = {word, sizeof *word}, remote = {(void *)address, sizeof *word};
    return process_vm_readv(thread->tid, &local, 1, &remote, 1, 0) == sizeof *word;
}

static bool store_word(const struct thread *thread, uint64_t address, uint64_t word)
{
    struct iovec local = {&word, sizeof word}, remote = {(void *)address, sizeof word};
    return process_vm_writev(thread->tid, &local, 1, &remote, 1, 0) == sizeof word;
}

static enum displace_outcome emulate_call(struct thread *thread, uint64_t target, uint64_t next)
{
    uint64_t top = thread->registers.value[REGISTER_SP] - sizeof next;
    if (!store_word(thread, top, next))
        return DISPLACE_REFUSED;
    thread->registers.value[REGISTER_SP] = top;
    thread->registers_changed = true;
    set_pc(thread, target);
    return DISPLACE_DONE;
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

enum displace_outcome displace_begin(struct thread *thread, struct site *site)
{
    struct displacement *known = &site->displacement;
    if (known->method == DISPLACE_UNDECIDED)
        *known = examine(thread->process, site->address);
    uint64_t next = site->address + known->size, target = known->target;
    switch (known->method) {
    case DISPLACE_SYSCALL:
        return syscall_next_clones(thread) ? DISPLACE_REFUSED : enter_copy(thread, site);
    case DISPLACE_COPY:
        return enter_copy(thread, site);
    case DISPLACE_SKIP:
        set_pc(thread, next);
        return DISPLACE_DONE;
    case DISPLACE_BRANCH:
        if (!branch_is_taken(known->condition, thread->registers.value[REGISTER_EFLAGS]))
            target = next;
        set_pc(thread, target);
        return DISPLACE_DONE;
    case DISPLACE_JUMP:
        set_pc(thread, target);
        return DISPLACE_DONE;
    case DISPLACE_INDIRECT_CALL:
        if (!find_call_target(thread, site->address, &target))
            return DISPLACE_REFUSED;
        return emulate_call(thread, target, next);
    case DISPLACE_CALL:
        return emulate_call(thread, target, next);
    default:
        return DISPLACE_REFUSED;
    }
}
