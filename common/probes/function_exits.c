/* Finding the ways out of a function, which may lie in several parts. */
#include "common/arch/arch.h"
#include "common/probes/code_part.h"
#include "common/symbols/internal.h"

struct exit_search {
    struct probe_planner *planner;
    uint64_t entry;
    ARRAY(struct code_part *) parts;
    probe_point_array *exits;
};

enum frame_presence { FRAME_UNKNOWN, FRAME_ABSENT, FRAME_PRESENT };

/* Whether the function has anything of its own on the stack at `address`. */
static enum frame_presence frame_at(struct symbols *symbols, uint64_t address)
{
    Dwarf_CFI *tables = symbols_eh_frame(symbols);
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!tables || dwarf_cfi_addrframe(tables, address, &frame) != 0)
        return FRAME_UNKNOWN;
    Dwarf_Op *rule;
    size_t count;
    if (dwarf_frame_cfa(frame, &rule, &count) != 0 || count == 0)
        return FRAME_UNKNOWN;
    return count == 1 && rule->atom == DW_OP_bregx && rule->number == UNWIND_SP &&
                   rule->number2 == UNWIND_PUSHED_BY_CALL
               ? FRAME_ABSENT
               : FRAME_PRESENT;
}

static bool is_known_part(const struct exit_search *search, uint64_t address)
{
    ARRAY_FOREACH(part, &search->parts)
        if (code_part_holds(*part, address))
            return true;
    return false;
}

static bool jumps_back(const struct exit_search *search, struct code_part *part)
{
    const struct part_details *details = code_part_decode(&search->planner->survey, part);
    for (size_t index = 0; index < details->count; index++) {
        const struct probe_instruction *each = &details->instructions[index];
        if (each->flow != FLOW_CALL && each->target > search->entry &&
            each->address < part->code_end && is_known_part(search, each->target))
            return true;
    }
    return false;
}

/* Whether the code at `address` is the function's, and adds its part if so. `has_frame` says that
 * the function cannot be leaving. */
static bool adopt(struct exit_search *search, uint64_t address, bool has_frame)
{
    struct symbols *symbols = search->planner->symbols;
    struct code_part *part = code_survey_part_at(&search->planner->survey, address);
    if (!part || is_known_part(search, address))
        return part != NULL;
    const char *name = symbols_linked_name_at(symbols, address);
    const char *own_name = symbols_linked_name_at(symbols, search->entry);
    bool is_own = name ? name == own_name || strstr(name, ".cold") || strstr(name, ".__part")
                       : jumps_back(search, part);
    if (is_own || has_frame)
        ARRAY_PUSH(&search->parts, part);
    return is_own || has_frame;
}

/* Whether `table` is one of the function's jump tables. Adds the parts that it leads to. */
static bool follow_table(struct exit_search *search, uint64_t table)
{
    size_t count = 0;
    for (uint64_t target;
         (target = code_survey_table_entry(&search->planner->survey, table, count)) &&
         target != search->entry;
         count++) {
        const struct code_part *part = code_survey_part_at(&search->planner->survey, target);
        if (!part || !adopt(search, target,
                            !is_known_part(search, target) &&
                                frame_at(search->planner->symbols, part->start) == FRAME_PRESENT))
            break;
    }
    return count > 0;
}

static bool has_label(const struct code_survey *survey, const struct code_part *part)
{
    for (size_t index = 1; index < part->details->count; index++)
        if (code_survey_has(survey, MARK_ADDRESS_TAKEN, part->details->instructions[index].address))
            return true;
    return false;
}

static void add_exit(struct exit_search *search, uint64_t address, enum probe_moment moment,
                     bool is_tail_call)
{
    ARRAY_PUSH(search->exits, (struct probe_point){address, moment, is_tail_call});
}

/* A return that is too short for any jump is caught on each way to it instead. */
static void add_return(struct exit_search *search, const struct code_part *part, size_t index)
{
    const struct code_survey *survey = &search->planner->survey;
    const struct probe_instruction *all = part->details->instructions;
    struct probe_point point = {all[index].address, .moment = PROBE_BEFORE};
    CLEANUP(probe_plan_deinit) struct probe_plan trial = {0};
    if (probe_plan_make(search->planner, &point, 1, NULL, &trial) != PROBE_NO_ROOM ||
        code_survey_has(survey, MARK_ENTERED, point.address)) {
        ARRAY_PUSH(search->exits, point);
        return;
    }
    for (size_t at = 0; at < part->details->count; at++)
        if (all[at].target == point.address)
            add_exit(search, all[at].address, PROBE_TAKING, false);
    size_t last = index - 1;
    while (last > 0 && all[last].flow == FLOW_PADDING)
        last--;
    if (all[last].address + all[last].size + code_part_dead_bytes(survey, part->details, last) <
            point.address ||
        !code_part_ends_flow(&all[last]))
        add_exit(search, all[index - 1].address, PROBE_AFTER, false);
}

static enum probe_refusal add_indirect_jump(struct exit_search *search,
                                            const struct code_part *part, size_t index,
                                            bool has_table)
{
    const struct probe_instruction *jump = &part->details->instructions[index];
    if (frame_at(search->planner->symbols, jump->address) == FRAME_PRESENT ||
        (jump->reference && follow_table(search, jump->reference)) ||
        ((has_table || part->details->computes_jumps) &&
         code_part_jumps_to_sum(part->details, index)))
        return PROBE_ACCEPTED;
    if (!jump->is_fixed_jump && has_label(&search->planner->survey, part))
        return PROBE_UNKNOWN_JUMP;
    add_exit(search, jump->address, PROBE_BEFORE, true);
    return PROBE_ACCEPTED;
}

static bool leaves(struct exit_search *search, uint64_t from, uint64_t to)
{
    return !is_known_part(search, to) &&
           !adopt(search, to, frame_at(search->planner->symbols, from) == FRAME_PRESENT);
}

static enum probe_refusal search_part(struct exit_search *search, struct code_part *part)
{
    const struct part_details *details = code_part_decode(&search->planner->survey, part);
    enum probe_refusal refusal = details->is_decoded ? PROBE_ACCEPTED : PROBE_NO_INSTRUCTION;
    const struct probe_instruction *all = details->instructions, *last = NULL;
    size_t count = PARTITION_POINT(at, details->count, all[at].address < part->code_end);
    bool has_indirect_jump = false, has_table = false;
    for (size_t index = 0; index < count; index++)
        has_indirect_jump |= all[index].flow == FLOW_JUMP && !all[index].target;
    for (size_t index = 0; has_indirect_jump && index < count; index++)
        has_table |= all[index].reference && follow_table(search, all[index].reference);
    for (size_t index = 0; index < count && !refusal; index++) {
        const struct probe_instruction *each = &all[index];
        last = each->flow == FLOW_PADDING ? last : each;
        if (each->flow == FLOW_RETURN)
            add_return(search, part, index);
        else if (each->flow == FLOW_JUMP && !each->target)
            refusal = add_indirect_jump(search, part, index, has_table);
        else if (each->target && each->flow != FLOW_CALL &&
                 leaves(search, each->address, each->target))
            add_exit(search, each->address, each->flow == FLOW_JUMP ? PROBE_BEFORE : PROBE_TAKING,
                     true);
    }
    /* Assembly may run on into the next function. A last call is to one that does not return. */
    if (!refusal && last && !code_part_ends_flow(last) && last->flow != FLOW_CALL &&
        (frame_at(search->planner->symbols, last->address) != FRAME_PRESENT) &&
        !adopt(search, part->end, false))
        add_exit(search, last->address, PROBE_AFTER, true);
    return refusal;
}

enum probe_refusal probe_planner_exits(struct probe_planner *planner, uint64_t entry,
                                       probe_point_array *exits)
{
    struct code_part *part;
    size_t index, old_count = exits->count;
    enum probe_refusal refusal = code_part_locate(planner, entry, &part, &index);
    if (refusal)
        return refusal;
    struct exit_search search = {planner, entry, .exits = exits};
    ARRAY_PUSH(&search.parts, part);
    for (size_t next = 0; next < search.parts.count && !refusal; next++)
        refusal = search_part(&search, search.parts.items[next]);
    ARRAY_DEINIT(&search.parts);
    if (refusal)
        exits->count = old_count;
    return refusal;
}
