#include "debugger/control/line_exits.h"

#include "common/symbols/disassemble.h"
#include "common/table.h"
#include "debugger/values/frame.h"

enum { MOST_INSTRUCTIONS = 20000 };

typedef ARRAY(uint64_t) address_array;

/* Adds where execution can go from `address`. Returns false if it needs a site instead. */
static bool follow(struct process *process, const struct line_exits_plan *plan, uint64_t address,
                   address_array *ahead)
{
    uint8_t bytes[INSTRUCTION_MAX_SIZE];
    struct instruction instruction;
    if (!plan->is_inside(plan->data, address) ||
        !instruction_decode(bytes, process_read_some(process, address, bytes, sizeof bytes),
                            address, &instruction))
        return false;
    bool jumps = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH;
    if (instruction.kind == INSTRUCTION_RETURN || (jumps && !instruction.target) ||
        (instruction.kind == INSTRUCTION_CALL && plan->stops_at_calls))
        return false;
    if (jumps)
        ARRAY_PUSH(ahead, instruction.target);
    if (instruction.kind != INSTRUCTION_JUMP)
        ARRAY_PUSH(ahead, address + instruction.size);
    return true;
}

static bool add_site(struct line_exits *exits, struct process *process, uint64_t address)
{
    AUTO_ERROR struct error *error = site_acquire(process, address);
    if (!error)
        ARRAY_PUSH(&exits->sites, address);
    return !error;
}

bool line_exits_plant(struct line_exits *exits, struct thread *thread,
                      const struct line_exits_plan *plan)
{
    struct process *process = thread->process;
    CLEANUP(table_deinit) struct table seen = {0};
    AUTO_ARRAY address_array ahead = {0};
    uint64_t return_address;
    bool is_whole = frame_innermost_return(thread, &exits->cfa, &return_address) &&
                    follow(process, plan, thread_register(thread, REGISTER_PC), &ahead);
    while (is_whole && ahead.count) {
        uint64_t address = ahead.items[--ahead.count];
        if (!(*table_insert(&seen, address))++)
            is_whole = seen.count < MOST_INSTRUCTIONS && (follow(process, plan, address, &ahead) ||
                                                          add_site(exits, process, address));
    }
    if (!is_whole)
        line_exits_remove(exits, process);
    return exits->sites.count > 0;
}

void line_exits_remove(struct line_exits *exits, struct process *process)
{
    ARRAY_FOREACH(site, &exits->sites)
        site_release(process, *site);
    ARRAY_DEINIT(&exits->sites);
}

bool line_exits_are_reached(const struct line_exits *exits, struct thread *thread)
{
    uint64_t cfa, return_address;
    ARRAY_FOREACH(site, &exits->sites)
        if (*site == thread_register(thread, REGISTER_PC))
            return !frame_innermost_return(thread, &cfa, &return_address) || cfa >= exits->cfa;
    return false;
}
