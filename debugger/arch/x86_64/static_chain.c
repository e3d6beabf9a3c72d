#include "debugger/values/machine.h"

#include "common/symbols/die.h"
#include "common/symbols/disassemble.h"

static bool is_nested_function(struct symbols *symbols, uint64_t entry)
{
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    struct symbols_frame *function = &levels[symbols_resolve(symbols, entry, levels) - 1];
    return function->has_die && dwarf_hasattr(&function->die, DW_AT_static_link);
}

/* Unoptimized code passes the chain with `lea OFFSET(%rbp), R` and `mov R, %r10`. The third byte of
 * each names both operands. */
static bool loads_chain(struct symbols *symbols, uint64_t address, int32_t *offset)
{
    enum { R_MASK = 0x38, RBP_AND_BYTE = 0x45, RBP_AND_WORD = 0x85, TO_R10 = 0xc2 };
    size_t available = 0;
    const uint8_t *bytes = symbols_bytes(symbols, address, &available);
    if (!bytes || available < 10 || memcmp(bytes, "\x48\x8d", 2) != 0)
        return false;
    uint8_t source = bytes[2] & ~R_MASK;
    const uint8_t move[] = {0x49, 0x89, TO_R10 | (bytes[2] & R_MASK)};
    if (source == RBP_AND_BYTE && memcmp(bytes + 4, move, sizeof move) == 0)
        *offset = bytes[3] < 0x80 ? bytes[3] : bytes[3] - 0x100;
    else if (source == RBP_AND_WORD && memcmp(bytes + 7, move, sizeof move) == 0)
        memcpy(offset, bytes + 3, sizeof *offset);
    else
        return false;
    return true;
}

uint64_t machine_static_chain(const struct frame *host)
{
    struct symbols_range code;
    struct instruction instruction;
    int32_t offset = 0;
    bool is_loaded = false;
    uint64_t pc = host->code_pc - host->module->bias;
    if (symbols_optimization_at(host->symbols, pc) != SYMBOLS_UNOPTIMIZED)
        return 0;
    symbols_code_at(host->symbols, pc, &code);
    for (uint64_t next = code.start;
         next < code.end && symbols_decode(host->symbols, next, &instruction);
         next += instruction.size) {
        is_loaded |= loads_chain(host->symbols, next, &offset);
        if (instruction.kind != INSTRUCTION_CALL)
            continue;
        if (is_loaded && is_nested_function(host->symbols, instruction.target))
            return host->registers.value[REGISTER_RBP] + offset;
        is_loaded = false;
    }
    return 0;
}
