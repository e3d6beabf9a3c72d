#include "collector/live/debugging_state.h"

#include "collector/live/live.h"
#include "common/symbols/symbols.h"

struct module *debugging_state_find_export(struct process *process, const char *name,
                                           uint64_t *address)
{
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = live_is_collector(module) ? module_symbols(module) : NULL;
        struct symbols_symbol symbol;

        if (symbols && symbols_find_export(symbols, name, &symbol)) {
            *address = symbol.address;
            return module;
        }
    }
    return NULL;
}

bool debugging_state_read(struct process *process, struct debugging_state *state)
{
    const struct module *module =
        debugging_state_find_export(process, CONTROL_DEBUGGING_SYMBOL, &state->address);

    if (!module || process->sites.lender)
        return false;
    state->address += module->bias;
    if (!process_try_read(process, state->address, &state->found, sizeof state->found))
        return false;
    memcpy(&state->wanted, &state->found, sizeof state->wanted);
    return true;
}

/* It fails only for a process that has been killed meanwhile. */
void debugging_state_write(struct process *process, const struct debugging_state *state)
{
    if (memcmp((const char *)&state->wanted, (const char *)&state->found, sizeof state->found) != 0)
        error_destroy(process_write(process, state->address, &state->wanted, sizeof state->wanted));
}
