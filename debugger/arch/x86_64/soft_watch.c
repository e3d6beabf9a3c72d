#include "debugger/process/soft_watch.h"

#include "common/os/mappings.h"
#include "common/symbols/disassemble.h"
#include "debugger/process/address_space.h"

#include <Zydis/Zydis.h>
#include <unistd.h>

const uint8_t soft_watch_call_code[] = {0x0f, 0x05};

void soft_watch_set_up_call(struct thread *thread, uint64_t address, long number)
{
    thread_cache_register(thread, REGISTER_PC, address);
    thread_cache_register(thread, REGISTER_RAX, (uint64_t)number);
    thread_cache_register(thread, REGISTER_ORIG_RAX, UINT64_MAX);
}

static uint64_t register_value(struct thread *thread, ZydisRegister name, uint64_t next_pc)
{
    static const enum register_number numbers[] = {
        REGISTER_RAX, REGISTER_RCX, REGISTER_RDX, REGISTER_RBX, REGISTER_RSP, REGISTER_RBP,
        REGISTER_RSI, REGISTER_RDI, REGISTER_R8,  REGISTER_R9,  REGISTER_R10, REGISTER_R11,
        REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15};
    if (name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP)
        return next_pc;
    if (name == ZYDIS_REGISTER_FS || name == ZYDIS_REGISTER_GS)
        return thread_register(thread,
                               name == ZYDIS_REGISTER_FS ? REGISTER_FS_BASE : REGISTER_GS_BASE);
    size_t index = (size_t)ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
                   ZYDIS_REGISTER_RAX;
    return index < COUNT_OF(numbers) ? thread_register(thread, numbers[index]) : 0;
}

/* Whether the operand does not tell which bytes are touched. */
static bool has_unknown_extent(const ZydisDecodedInstruction *instruction,
                               const ZydisDecodedOperand *operands, size_t index)
{
    ZydisInstructionCategory category = instruction->meta.category;
    return operands[index].mem.type == ZYDIS_MEMOP_TYPE_VSIB || !operands[index].size ||
           category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT ||
           (category == ZYDIS_CATEGORY_BITBYTE && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER);
}

static struct memory_range find_access(struct thread *thread,
                                       const ZydisDecodedInstruction *instruction,
                                       const ZydisDecodedOperand *operand)
{
    uint64_t next_pc = thread_register(thread, REGISTER_PC) + instruction->length;
    struct memory_range access = {
        register_value(thread, operand->mem.base, next_pc) + (uint64_t)operand->mem.disp.value +
            register_value(thread, operand->mem.index, next_pc) * operand->mem.scale,
        operand->size / 8, operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE};
    if (instruction->address_width == 32)
        access.address &= UINT32_MAX;
    access.address += register_value(thread, operand->mem.segment, next_pc);
    /* A push or a call moves the stack pointer first. */
    if (access.writes && operand->mem.base == ZYDIS_REGISTER_RSP &&
        operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        access.address -= access.size;
    return access;
}

static bool touches_nothing(struct thread *thread, const ZydisDecodedInstruction *instruction)
{
    ZydisInstructionCategory category = instruction->meta.category;
    return category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
           category == ZYDIS_CATEGORY_PREFETCH ||
           (instruction->attributes &
                (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE) &&
            !thread_register(thread, REGISTER_RCX));
}

/* Whether it is a plain `rep stos` or `rep movs` that goes upward. */
static bool writes_block(struct thread *thread, const ZydisDecodedInstruction *instruction)
{
    enum { DIRECTION_FLAG = 0x400, MOVS = 0xa4, STOS = 0xaa };
    unsigned opcode = instruction->opcode & ~1U;
    return instruction->attributes & ZYDIS_ATTRIB_HAS_REP &&
           instruction->meta.category == ZYDIS_CATEGORY_STRINGOP &&
           (opcode == MOVS || opcode == STOS) && instruction->address_width == 64 &&
           !(thread_register(thread, REGISTER_EFLAGS) & DIRECTION_FLAG);
}

bool soft_watch_decode(struct thread *thread)
{
    static const struct memory_range anywhere = {0, UINT64_MAX, true, true};
    struct soft_thread *soft = &thread->soft;
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    size_t size = process_read_some(thread->process, thread_register(thread, REGISTER_PC), bytes,
                                    sizeof bytes);
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!soft->block.length)
        soft->block.refused_page = 0;
    soft->access_count = soft->block.length = 0;
    soft->stores_flags = soft->loads_flags = false;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction, operands))) {
        soft->accesses[soft->access_count++] = anywhere;
        return true;
    }
    soft->stores_flags = instruction.mnemonic == ZYDIS_MNEMONIC_PUSHF ||
                         instruction.mnemonic == ZYDIS_MNEMONIC_PUSHFQ;
    soft->loads_flags =
        instruction.mnemonic == ZYDIS_MNEMONIC_POPF || instruction.mnemonic == ZYDIS_MNEMONIC_POPFQ;
    if (touches_nothing(thread, &instruction))
        return true;
    for (size_t index = 0; index < instruction.operand_count; index++) {
        const ZydisDecodedOperand *operand = &operands[index];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN && soft->access_count < SOFT_MOST_ACCESSES)
            soft->accesses[soft->access_count++] = has_unknown_extent(&instruction, operands, index)
                                                       ? anywhere
                                                       : find_access(thread, &instruction, operand);
    }
    if (writes_block(thread, &instruction))
        soft->block.length = instruction.length;
    return instruction.mnemonic != ZYDIS_MNEMONIC_SYSCALL;
}

/* How many bytes from the start of `access` are ordinary data that the program may touch in that
 * way, and that no debug register watches. */
static uint64_t plain_bytes(const struct process *process, const struct process_mappings *mappings,
                            const struct memory_range *access)
{
    uint64_t size = 0;
    ARRAY_FOREACH(mapping, mappings)
        if (access->address + size >= mapping->start && access->address + size < mapping->end &&
            (access->writes ? mapping->writable : mapping->readable) && !mapping->executable &&
            (!mapping->shared || mapping->deleted))
            size = mapping->end - access->address;
    for (int number = 0; number < WATCH_SLOTS; number++) {
        const struct watch_slot *slot = &process->watches.slots[number];
        if (slot->size && slot->address + slot->size > access->address)
            size = MIN(size, MAX(slot->address, access->address) - access->address);
    }
    return size;
}

/* The first access of such an instruction is its destination, and the second any source. */
static uint64_t block_size(struct thread *thread)
{
    enum { MOST_BYTES = 16 << 20 };
    const struct soft_thread *soft = &thread->soft;
    const struct memory_range *to = &soft->accesses[0], *from = &soft->accesses[1];
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    if (error_occurred(process_mappings_read(thread->tid, &mappings)))
        return 0;
    uint64_t size = MIN(thread_register(thread, REGISTER_RCX), MOST_BYTES / to->size) * to->size;
    for (unsigned index = 0; index < soft->access_count; index++)
        size = MIN(size, plain_bytes(thread->process, &mappings, &soft->accesses[index]));
    /* A copy that overlaps may read what it has written. */
    if (soft->access_count > 1 &&
        MIN(to->address - from->address, from->address - to->address) < size)
        return 0;
    return size / to->size * to->size;
}

static bool write_block(struct thread *thread, uint64_t size)
{
    const struct memory_range *to = &thread->soft.accesses[0], *from = &thread->soft.accesses[1];
    AUTO_FREE uint8_t *bytes = memory_allocate(size);
    uint64_t item = thread_register(thread, REGISTER_RAX);
    if (thread->soft.access_count == 1)
        for (uint64_t offset = 0; offset < size; offset += to->size)
            memcpy(bytes + offset, &item, to->size);
    else if (address_space_read_raw(thread->process, from->address, bytes, size) != size)
        return false;
    return pwrite(thread->process->memory, bytes, size, (off_t)to->address) == (ssize_t)size;
}

static void advance(struct thread *thread, enum register_number number, uint64_t distance)
{
    thread_cache_register(thread, number, thread_register(thread, number) + distance);
}

bool soft_watch_emulate_block(struct thread *thread)
{
    struct soft_thread *soft = &thread->soft;
    uint64_t page = soft->accesses[0].address / process_page_size(thread->process);
    if (!soft->block.length || page == soft->block.refused_page ||
        site_find(thread->process, thread_register(thread, REGISTER_PC)))
        return false;
    uint64_t size = block_size(thread);
    if (!size || !write_block(thread, size)) {
        soft->block.refused_page = page;
        return false;
    }
    advance(thread, REGISTER_RCX, -(size / soft->accesses[0].size));
    advance(thread, REGISTER_RDI, size);
    if (soft->access_count > 1)
        advance(thread, REGISTER_RSI, size);
    if (!thread_register(thread, REGISTER_RCX))
        advance(thread, REGISTER_PC, soft->block.length);
    for (unsigned index = 0; index < soft->access_count; index++)
        soft->accesses[index].size = size;
    process_touch(thread->process);
    return true;
}

/* A stepped pushf stores the trap flag. After a stepped popf, the kernel takes the trap flag of
 * every further step for the program's own, and would leave it set. */
void soft_watch_hide_step(struct thread *thread, bool has_run)
{
    enum { TRAP_FLAG = 0x100 };
    struct soft_thread *soft = &thread->soft;
    uint16_t stored;
    if (has_run && soft->stores_flags) {
        uint64_t top = thread_register(thread, REGISTER_SP);
        if (address_space_read_raw(thread->process, top, &stored, sizeof stored) == sizeof stored)
            address_space_write_raw(thread->process, top, &(uint16_t){stored & ~TRAP_FLAG},
                                    sizeof stored);
    }
    if (has_run && soft->loads_flags)
        soft->has_false_trap_flag = !(thread_register(thread, REGISTER_EFLAGS) & TRAP_FLAG);
    else if (soft->has_false_trap_flag && thread_register(thread, REGISTER_EFLAGS) & TRAP_FLAG)
        thread_cache_register(thread, REGISTER_EFLAGS,
                              thread_register(thread, REGISTER_EFLAGS) & ~(uint64_t)TRAP_FLAG);
}
