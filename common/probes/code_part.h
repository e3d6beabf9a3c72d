/* The instructions of one part of a file's code, and the planner that holds the parts. */
#pragma once

#include "common/probes/code_survey.h"
#include "common/probes/probe_machine.h"

struct probe_planner {
    struct symbols *symbols;
    bool has_survey;
    struct code_survey survey;
};

struct part_details {
    bool is_decoded;     /* up to `code_end`, with no fault */
    bool computes_jumps; /* it may add to the address of its own code, and jump there */
    size_t count;
    struct probe_instruction instructions[];
};

/* Also marks what the part's own branches, calls and computed jumps can enter. */
const struct part_details *code_part_decode(struct code_survey *survey, struct code_part *part);

/* Finds the instruction at `address`. Decodes its part, and every part that is so near that a
 * short branch can lead from there to a byte that a probe at the address may use. */
enum probe_refusal code_part_locate(struct probe_planner *planner, uint64_t address,
                                    struct code_part **part, size_t *index);

/* Whether the jump at `index` goes through a register that was last written by an addition. */
bool code_part_jumps_to_sum(const struct part_details *details, size_t index);

static inline bool code_part_holds(const struct code_part *part, uint64_t address)
{
    return address >= part->start && address < part->end;
}

static inline bool code_part_ends_flow(const struct probe_instruction *instruction)
{
    return instruction->flow == FLOW_JUMP || instruction->flow == FLOW_RETURN ||
           instruction->flow == FLOW_HALT;
}

static inline bool code_part_is_entered(const struct code_survey *survey, uint64_t address)
{
    return code_survey_has(survey, MARK_ENTERED, address) ||
           code_survey_has(survey, MARK_CERTAIN, address);
}

/* How many bytes of padding that nothing can reach follow the instruction at `index`. */
size_t code_part_dead_bytes(const struct code_survey *survey, const struct part_details *details,
                            size_t index);
