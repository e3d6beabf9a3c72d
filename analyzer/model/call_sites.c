#include "analyzer/model/call_sites.h"

#include "common/symbols/addresses.h"

struct instruction call_site_decode(struct symbols *symbols, uint64_t address)
{
    struct symbols_range code;
    symbols_code_at(symbols, address, &code);
    code.end = address + 1;
    FOREACH_INSTRUCTION(instruction, symbols, code)
        if (instruction.address + instruction.size == code.end &&
            instruction.kind == INSTRUCTION_CALL)
            return instruction;
    return (struct instruction){0};
}

const char *call_site_callee_name(struct symbols *symbols, uint64_t address)
{
    struct instruction call = call_site_decode(symbols, address);
    struct symbols_range range;
    if (call.target)
        return symbols_code_at(symbols, call.target, &range)->name;
    return call.reference ? symbols_slot_name(symbols, call.reference) : NULL;
}
