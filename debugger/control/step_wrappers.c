/* Runs through wrappers at full speed, and still stops in the user's code behind them. The machine
 * code is followed through every direct call. A site goes wherever the user's code begins, and on
 * each instruction whose destination is unknown, which is then single-stepped to see. */
#include "debugger/control/debugger_state.h"
#include "debugger/control/step_state.h"

/* An instruction that has been probed this often runs unwatched for the rest of the step. */
enum { MOST_PROBES = 2000, MOST_INSTRUCTIONS = 500000 };

/* The values in `seen`. Those from SEEN_UNKNOWN on count the probes. */
enum { SEEN_PLAIN = 1, SEEN_STOP, SEEN_UNKNOWN };

struct exploration {
    struct step *step;
    ARRAY(uint64_t) ahead;
    struct step_position position; /* of the last row, which is a wrapper's if `is_passing` */
    bool is_passing;
};

static void add_site(struct step *step, uint64_t address, uint64_t kind)
{
    if (!error_occurred(site_acquire(step->thread->process, address)))
        *table_insert(&step->wrappers.seen, address) = kind;
}

static void follow_stub(struct exploration *search, uint64_t address)
{
    const struct step_position *here = &search->position;
    const char *name = thunk_stub_target(here->module->symbols, here->address);
    struct symbols_symbol target;
    for (struct module *module = here->module->process->modules; name && module;
         module = module->next) {
        if (!module_symbols(module) || !symbols_find_export(module->symbols, name, &target))
            continue;
        if (target.kind == SYMBOLS_CODE)
            ARRAY_PUSH(&search->ahead, module->bias + target.address);
        if (target.kind == SYMBOLS_CODE || module_is_system(module))
            return;
        break;
    }
    add_site(search->step, address, SEEN_UNKNOWN);
}

/* Returns whether the code at `address` is a wrapper's, and is to be followed. */
static bool examine(struct exploration *search, uint64_t address)
{
    struct step *step = search->step;
    struct step_position *here = &search->position;
    if (search->is_passing && address - here->module->bias >= here->row.range.start &&
        address - here->module->bias < here->row.range.end) {
        here->address = address - here->module->bias;
        return true;
    }
    step_position_find(step->thread->process, address, here);
    search->is_passing = false;
    if (here->thunk == THUNK_BRANCH)
        follow_stub(search, address);
    else if (here->has_source && step_find_entry(step, here, here->depth) >= 0)
        add_site(step, address, SEEN_STOP);
    else if (here->has_source || here->thunk == THUNK_METHOD)
        search->is_passing = step_treatment(step, here, here->depth - 1) == TREATMENT_PASS;
    return search->is_passing;
}

static void follow(struct exploration *search, uint64_t address)
{
    const struct step_position *here = &search->position;
    struct instruction instruction;
    if (!examine(search, address) ||
        !symbols_decode(here->module->symbols, here->address, &instruction))
        return;
    enum instruction_kind kind = instruction.kind;
    if (instruction.target)
        ARRAY_PUSH(&search->ahead, instruction.target + here->module->bias);
    else if (kind == INSTRUCTION_CALL || kind == INSTRUCTION_JUMP)
        add_site(search->step, address, SEEN_UNKNOWN);
    if (kind != INSTRUCTION_JUMP && kind != INSTRUCTION_RETURN)
        ARRAY_PUSH(&search->ahead, address + instruction.size);
}

void step_wrappers_explore(struct step *step, uint64_t start)
{
    struct exploration search = {.step = step};
    struct table *seen = &step->wrappers.seen;
    ARRAY_PUSH(&search.ahead, start);
    while (search.ahead.count && seen->count < MOST_INSTRUCTIONS) {
        uint64_t address = search.ahead.items[--search.ahead.count];
        if (address == TABLE_NO_KEY || table_find(seen, address))
            continue;
        *table_insert(seen, address) = SEEN_PLAIN;
        follow(&search, address);
    }
    ARRAY_DEINIT(&search.ahead);
}

bool step_wrappers_check(struct step *step)
{
    uint64_t pc = step_pc(step), *kind = table_find(&step->wrappers.seen, pc);
    if (!kind || *kind == SEEN_PLAIN || step->goal.awaits_signal_handler)
        return false;
    if (*kind == SEEN_STOP) {
        struct step_position here;
        step_position_find(step->thread->process, pc, &here);
        step_run_to(step, (struct step_goal){0});
        step_enter_callee(step, &here);
        return true;
    }
    step->wrappers.is_probing = true;
    if (++*kind > MOST_PROBES) {
        *kind = SEEN_PLAIN;
        site_release(step->thread->process, pc);
    }
    return false;
}

bool step_wrappers_probe(struct step *step)
{
    struct step_position here;
    step_position_find(step->thread->process, step_pc(step), &here);
    step->wrappers.is_probing = here.thunk == THUNK_BRANCH || step_position_is_in_loader(&here);
    if (!step->wrappers.is_probing)
        step_wrappers_explore(step, step_pc(step));
    return !step->wrappers.is_probing;
}

void step_wrappers_release(struct step *step)
{
    TABLE_FOREACH(entry, &step->wrappers.seen)
        if (entry->value != SEEN_PLAIN)
            site_release(step->thread->process, entry->key);
    table_deinit(&step->wrappers.seen);
    memset(&step->wrappers, 0, sizeof step->wrappers);
}
