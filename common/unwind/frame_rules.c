#include "common/unwind/frame_rules.h"

static enum unwind_status compute_cfa(const struct unwind_frame *frame,
                                      const struct unwind_row *row, uint64_t *cfa)
{
    if (row->cfa_register == UNWIND_CFA_IS_EXPRESSION)
        return unwind_evaluate(frame, (uint64_t)row->cfa_operand, NULL, cfa);
    if (!unwind_get_register(frame->registers, row->cfa_register, cfa))
        return UNWIND_BAD_RULE;
    *cfa += (uint64_t)row->cfa_operand;
    return UNWIND_STEPPED;
}

static enum unwind_status recover_register(const struct unwind_frame *frame,
                                           const struct unwind_row *row, unsigned column,
                                           uint64_t cfa, uint64_t *value)
{
    enum unwind_location location = row->locations[column];
    uint64_t operand = (uint64_t)row->operands[column];
    uint64_t computed = cfa + operand;
    if (location == UNWIND_UNDEFINED)
        return UNWIND_BAD_RULE;
    if (location == UNWIND_SAME || location == UNWIND_IN_REGISTER) {
        uint64_t source = location == UNWIND_SAME ? column : operand;
        return unwind_get_register(frame->registers, source, value) ? UNWIND_STEPPED
                                                                    : UNWIND_BAD_RULE;
    }
    if (location == UNWIND_AT_EXPRESSION || location == UNWIND_IS_EXPRESSION) {
        enum unwind_status status = unwind_evaluate(frame, operand, &cfa, &computed);
        if (status != UNWIND_STEPPED)
            return status;
    }
    if (location == UNWIND_IS_OFFSET || location == UNWIND_IS_EXPRESSION) {
        *value = computed;
        return UNWIND_STEPPED;
    }
    bool may_be_popped =
        column != UNWIND_RETURN && unwind_get_register(frame->registers, column, value);
    bool read =
        may_be_popped
            ? unwind_read_saved(frame->cursor, frame->registers->values[UNWIND_SP], computed, value)
            : unwind_read_stack(frame->cursor, computed, value);
    return read ? UNWIND_STEPPED : UNWIND_OUTSIDE_STACK;
}

enum unwind_status unwind_apply_row(const struct unwind_frame *frame, const struct unwind_row *row,
                                    struct unwind_registers *caller)
{
    /* Only a link register can hold the return address without a rule. */
    if (UNWIND_RETURN == UNWIND_PC && row->locations[UNWIND_RETURN] == UNWIND_SAME)
        return UNWIND_BAD_RULE;
    uint64_t cfa;
    enum unwind_status status = compute_cfa(frame, row, &cfa);
    if (status != UNWIND_STEPPED)
        return status;
    *caller = (struct unwind_registers){.values[UNWIND_SP] = cfa, .known = UNWIND_BIT(UNWIND_SP)};
    for (unsigned column = 0; column < UNWIND_REGISTER_COUNT; column++) {
        if (column == UNWIND_SP && row->locations[column] == UNWIND_SAME)
            continue;
        status = recover_register(frame, row, column, cfa, &caller->values[column]);
        if (status == UNWIND_STEPPED)
            caller->known |= UNWIND_BIT(column);
        else if (column == UNWIND_SP || column == UNWIND_RETURN)
            return status;
    }
    caller->values[UNWIND_PC] = caller->values[UNWIND_RETURN];
    return UNWIND_STEPPED;
}
