#include "common/probes/code_part.h"

enum { SUM_DISTANCE = 16 /* instructions */, NEIGHBOURHOOD_REACHES = 3 };

/* Of the gap after a function, which may be data, only so much is decoded. */
enum { DECODED_GAP_BYTES = 1 << 14 };

bool code_part_jumps_to_sum(const struct part_details *details, size_t index)
{
    const struct probe_instruction *jump = &details->instructions[index];
    for (size_t at = index; jump->operand && at-- > index - MIN(index, SUM_DISTANCE);)
        if (details->instructions[at].operand == jump->operand)
            return details->instructions[at].is_sum;
    return false;
}

static bool is_label(const struct code_part *part, uint64_t address)
{
    return code_part_holds(part, address) && address != part->start;
}

/* A label that the code itself names may be the base of a table of offsets, however the sum gets to
 * the jump. One that only data names, as a switch's are, is a base only if a sum is seen. */
static bool computes_jumps(struct code_survey *survey, const struct code_part *part,
                           const struct part_details *details)
{
    bool names_label = false, has_label = false, has_jump = false, has_sum = false;
    for (size_t index = 0; index < details->count; index++) {
        const struct probe_instruction *each = &details->instructions[index];
        uint64_t named = each->reference ?: survey->is_absolute ? each->constant : 0;
        bool is_jump = each->flow == FLOW_JUMP && !each->target;
        if (is_label(part, named)) {
            names_label = true;
            code_survey_mark(survey, MARK_ENTERED, named);
            code_survey_mark(survey, MARK_ADDRESS_TAKEN, named);
        }
        has_label |= is_label(part, each->address) &&
                     code_survey_has(survey, MARK_ADDRESS_TAKEN, each->address);
        has_jump |= is_jump;
        has_sum |= is_jump && code_part_jumps_to_sum(details, index);
    }
    return (names_label && has_jump) || (has_label && has_sum);
}

/* Code that nothing known leads to must have some other way in. If the part computes its jumps,
 * so must all its code but the straight run that a jump at its start would cover. */
static void mark_entries(struct code_survey *survey, const struct code_part *part,
                         const struct part_details *details)
{
    const struct probe_instruction *first = details->instructions, *end = first + details->count;
    for (const struct probe_instruction *each = first; each < end; each++) {
        bool is_local = code_part_holds(part, each->target) && each->flow != FLOW_CALL;
        if (each->target)
            code_survey_mark(survey, MARK_CERTAIN, each->target);
        if (each->target && !is_local)
            code_survey_mark(survey, MARK_ENTERED, each->target);
        if (each->flow == FLOW_CALL)
            code_survey_mark(survey, MARK_ENTERED, each->address + each->size);
    }
    bool is_reached = true, is_past_start = false;
    for (const struct probe_instruction *each = first; each < end; each++) {
        is_reached |= code_part_is_entered(survey, each->address);
        is_past_start |= each->address - part->start >= probe_machine_jumps.size ||
                         (each > first && code_part_is_entered(survey, each->address));
        if ((!is_reached && each->flow != FLOW_PADDING) ||
            (details->computes_jumps && is_past_start && is_reached)) {
            code_survey_mark(survey, MARK_ENTERED, each->address);
            is_reached = true;
        }
        is_reached &= !code_part_ends_flow(each);
        is_past_start |= each->flow != FLOW_NEXT && each->flow != FLOW_PADDING;
    }
}

const struct part_details *code_part_decode(struct code_survey *survey, struct code_part *part)
{
    if (part->details)
        return part->details;
    AUTO_ARRAY ARRAY(struct probe_instruction) found = {0};
    struct probe_instruction next;
    uint64_t address = part->start, end = MIN(part->end, part->code_end + DECODED_GAP_BYTES);
    for (; address < end && probe_machine_decode(part->bytes + (address - part->start),
                                                 part->end - address, address, &next);
         address += next.size)
        ARRAY_PUSH(&found, next);
    part->details = memory_allocate(sizeof *part->details + found.count * sizeof next);
    part->details->is_decoded = address >= part->code_end;
    part->details->count = found.count;
    if (found.count)
        memcpy(part->details->instructions, found.items, found.count * sizeof next);
    part->details->computes_jumps = computes_jumps(survey, part, part->details);
    mark_entries(survey, part, part->details);
    return part->details;
}

enum probe_refusal code_part_locate(struct probe_planner *planner, uint64_t address,
                                    struct code_part **part, size_t *index)
{
    struct code_survey *survey = &planner->survey;
    if (!planner->has_survey)
        code_survey_init(survey, planner->symbols);
    planner->has_survey = true;
    if (intervals_find(&survey->managed, address))
        return PROBE_MANAGED_CODE;
    *part = code_survey_part_at(survey, address);
    if (!*part || address >= (*part)->code_end)
        return PROBE_NO_FUNCTION;
    uint64_t reach = (uint64_t)NEIGHBOURHOOD_REACHES * probe_machine_jumps.short_reach;
    struct code_part *near = *part, *end = survey->parts.items + survey->parts.count;
    while (near > survey->parts.items && near[-1].end + reach > address)
        near--;
    for (; near < end && near->start <= address + reach; near++)
        code_part_decode(survey, near);
    const struct part_details *details = (*part)->details;
    *index = PARTITION_POINT(at, details->count, details->instructions[at].address < address);
    return details->is_decoded && *index < details->count &&
                   details->instructions[*index].address == address
               ? PROBE_ACCEPTED
               : PROBE_NO_INSTRUCTION;
}

size_t code_part_dead_bytes(const struct code_survey *survey, const struct part_details *details,
                            size_t index)
{
    const struct probe_instruction *last = &details->instructions[index];
    uint64_t start = last->address + last->size, end = start;
    while (code_part_ends_flow(last) && ++index < details->count &&
           details->instructions[index].flow == FLOW_PADDING)
        end += details->instructions[index].size;
    for (uint64_t address = start; address < end; address++)
        if (code_part_is_entered(survey, address))
            return address - start;
    return end - start;
}
