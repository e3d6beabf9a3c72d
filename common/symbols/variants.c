/*
 * The implementations among which an indirect function chooses. A stripped C library has no symbols
 * for them, but the resolver takes the address of each.
 */
#include "common/symbols/addresses.h"
#include "common/symbols/disassemble.h"
#include "common/symbols/internal.h"

bool symbols_is_variant_of(struct symbols *symbols, const struct symbols_symbol *indirect,
                           uint64_t address)
{
    if (indirect->kind != SYMBOLS_INDIRECT_CODE)
        return false;
    struct symbols_range code;
    symbols_code_at(symbols, address, &code);
    struct instruction instruction;
    for (uint64_t offset = 0; offset < indirect->size; offset += instruction.size) {
        if (!symbols_decode(symbols, indirect->address + offset, &instruction))
            return false;
        if (symbols_range_holds(code, instruction.reference))
            return true;
    }
    return false;
}
