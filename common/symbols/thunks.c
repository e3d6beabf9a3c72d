#include "common/symbols/thunks.h"

#include "common/symbols/disassemble.h"
#include "common/symbols/internal.h"
#include "common/text.h"

/* Whether the thunk passes control to its method. GCC may put a copy of the method's body in the
 * thunk instead, and then describes no inlined call. */
static bool forwards(struct symbols *symbols, uint64_t address)
{
    struct symbols_range code, other;
    const char *name = symbols_code_at(symbols, address, &code)->name;
    const char *method = strstr(name, " to ");
    FOREACH_INSTRUCTION(instruction, symbols, code) {
        if (instruction.kind == INSTRUCTION_JUMP && instruction.reference)
            return true;
        if (!method || !instruction.target || symbols_range_holds(code, instruction.target))
            continue;
        /* The target may be the method, its PLT stub, or another thunk of it. */
        if (strstr(symbols_code_at(symbols, instruction.target, &other)->name,
                   method + strlen(" to ")))
            return true;
    }
    return false;
}

static bool has_inlined_call(struct symbols *symbols, uint64_t address)
{
    struct compile_unit *unit = units_find(symbols, address);
    struct code_scope *scope = unit ? scopes_find(symbols, unit, address) : NULL;
    if (!scope || !text_starts_with(die_linked_name(&scope->die) ?: "", "_ZT"))
        return scope && scope->parent >= 0;
    return scope != ARRAY_LAST(&unit->scopes) && scope[1].parent >= 0;
}

enum thunk_kind thunk_kind_at(struct symbols *symbols, uint64_t address)
{
    struct table_symbol *found = symbol_table_code_at(symbols, address);
    const char *name = found ? found->symbol.name : "";
    if (text_starts_with(name, "_ZT") && name[3] && strchr("hvc", name[3]))
        return has_inlined_call(symbols, address) || forwards(symbols, address) ? THUNK_METHOD
                                                                                : THUNK_NONE;
    struct symbols_range range;
    const struct symbols_function *function = symbols_code_at(symbols, address, &range);
    /* mold gives its PLT stubs symbols. */
    return function->kind == SYMBOLS_FUNCTION_STUB || strstr(name, "$plt") ||
                   thunk_is_retpoline(function->name)
               ? THUNK_BRANCH
               : THUNK_NONE;
}
