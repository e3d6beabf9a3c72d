/* Breakpoints around the line that is being stepped, so that a loop in it runs at full speed. */
#include "common/symbols/disassemble.h"
#include "common/table.h"
#include "debugger/control/step_state.h"

enum { MOST_INSTRUCTIONS = 20000 };

struct line_walk {
    struct step *step;
    ARRAY(uint64_t) ahead;
    bool has_whole_function; /* in `ahead` */
};

static void walk_deinit(struct line_walk *walk)
{
    ARRAY_DEINIT(&walk->ahead);
}

/* An indirect jump goes to an instruction of its function, or is a tail call. */
static void follow_anywhere(struct line_walk *walk, uint64_t address)
{
    struct module *module = process_module_at(walk->step->thread->process, address);
    struct symbols *symbols = module_symbols(module);
    struct symbols_range code;
    if (walk->has_whole_function || !symbols)
        return;
    walk->has_whole_function = true;
    symbols_code_at(symbols, address - module->bias, &code);
    FOREACH_INSTRUCTION(instruction, symbols, code)
        ARRAY_PUSH(&walk->ahead, instruction.address + module->bias);
}

/* Adds where execution can go from `address`. Returns false if it needs a site instead. */
static bool follow(struct line_walk *walk, uint64_t address)
{
    struct step *step = walk->step;
    struct instruction instruction;
    if (!step_is_within_line(step, address) || !step_decode(step, address, &instruction) ||
        instruction.kind == INSTRUCTION_RETURN || address == step->wanted_call)
        return false;
    bool jumps = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH;
    bool enters = instruction.kind == INSTRUCTION_CALL && step->request.kind == STEP_INTO &&
                  !step->wanted_call;
    if ((jumps || enters) && !instruction.target && !step_has_looped(step, ROUNDS_BEFORE_UNWATCHED))
        return false;
    if (enters && instruction.target && !step_skips_address(step, address))
        step_wrappers_explore(step, instruction.target);
    if (jumps && instruction.target)
        ARRAY_PUSH(&walk->ahead, instruction.target);
    else if (jumps)
        follow_anywhere(walk, address);
    if (instruction.kind != INSTRUCTION_JUMP)
        ARRAY_PUSH(&walk->ahead, address + instruction.size);
    return true;
}

static bool add_site(struct step *step, uint64_t address)
{
    if (error_occurred(site_acquire(step->thread->process, address)))
        return false;
    ARRAY_PUSH(&step->line_exits, address);
    return true;
}

bool line_exits_plant(struct step *step)
{
    CLEANUP(table_deinit) struct table seen = {0};
    CLEANUP(walk_deinit) struct line_walk walk = {.step = step};
    uint64_t return_address;
    if (step->loop.step_count != step->request.count)
        step->loop.rounds = 0;
    step->loop.step_count = step->request.count;
    step->loop.rounds++;
    size_t most = step_has_looped(step, ROUNDS_BEFORE_UNWATCHED) ? SIZE_MAX : MOST_INSTRUCTIONS;
    bool is_whole = frame_innermost_return(step->thread, &step->line_cfa, &return_address) &&
                    follow(&walk, step_pc(step));
    while (is_whole && walk.ahead.count) {
        uint64_t address = walk.ahead.items[--walk.ahead.count];
        if (!(*table_insert(&seen, address))++)
            is_whole = seen.count < most && (follow(&walk, address) || add_site(step, address));
    }
    if (is_whole && walk.has_whole_function)
        is_whole = add_site(step, return_address);
    if (!is_whole)
        line_exits_remove(step);
    return step->line_exits.count > 0;
}

void line_exits_remove(struct step *step)
{
    ARRAY_FOREACH(site, &step->line_exits)
        site_release(step->thread->process, *site);
    ARRAY_DEINIT(&step->line_exits);
}

bool line_exits_are_reached(const struct step *step)
{
    uint64_t cfa, return_address;
    ARRAY_FOREACH(site, &step->line_exits)
        if (*site == step_pc(step))
            return !frame_innermost_return(step->thread, &cfa, &return_address) ||
                   cfa >= step->line_cfa;
    return false;
}
