/* Breakpoints around the line that is being stepped, so that a loop in it runs at full speed. */
#include "common/table.h"
#include "debugger/control/step_state.h"

enum { MOST_INSTRUCTIONS = 20000 };

typedef ARRAY(uint64_t) address_array;

/* Adds where execution can go from `address`. Returns false if it needs a site instead. */
static bool follow(struct step *step, uint64_t address, address_array *ahead)
{
    struct instruction instruction;
    if (!step_is_within_line(step, address) || !step_decode(step, address, &instruction))
        return false;
    bool jumps = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH;
    if (instruction.kind == INSTRUCTION_RETURN || (jumps && !instruction.target) ||
        address == step->wanted_call)
        return false;
    if (instruction.kind == INSTRUCTION_CALL && step->request.kind == STEP_INTO &&
        !step->wanted_call) {
        if (!instruction.target)
            return false;
        if (!step_skips_address(step, address))
            step_wrappers_explore(step, instruction.target);
    }
    if (jumps)
        ARRAY_PUSH(ahead, instruction.target);
    if (instruction.kind != INSTRUCTION_JUMP)
        ARRAY_PUSH(ahead, address + instruction.size);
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
    AUTO_ARRAY address_array ahead = {0};
    uint64_t return_address;
    bool is_whole = frame_innermost_return(step->thread, &step->line_cfa, &return_address) &&
                    follow(step, step_pc(step), &ahead);
    while (is_whole && ahead.count) {
        uint64_t address = ahead.items[--ahead.count];
        if (!(*table_insert(&seen, address))++)
            is_whole = seen.count < MOST_INSTRUCTIONS &&
                       (follow(step, address, &ahead) || add_site(step, address));
    }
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
