#include "debugger/values/lowering_state.h"

static int depth_change(enum probe_operation operation)
{
    if (operation <= STEP_COPY)
        return 1;
    return -(operation == STEP_DROP || operation == STEP_JUMP_IF_ZERO ||
             operation == STEP_GIVE_UP_IF || operation >= STEP_ADD);
}

size_t lowering_add(struct lowering *lowering, struct probe_step step)
{
    step.depth = (uint8_t)MIN(lowering->depth, UINT8_MAX);
    lowering->depth += depth_change(step.operation);
    ARRAY_PUSH(&lowering->program->steps, step);
    return lowering->program->steps.count - 1;
}

size_t lowering_add_plain(struct lowering *lowering, enum probe_operation operation, int64_t number)
{
    return lowering_add(lowering, (struct probe_step){number, .operation = operation});
}

void lowering_apply(struct lowering *lowering, enum probe_operation operation, int64_t number)
{
    if ((number == 0 && (operation == STEP_ADD || operation == STEP_SHIFT_RIGHT)) ||
        (number == 1 && operation == STEP_MULTIPLY))
        return;
    lowering_add_plain(lowering, STEP_CONSTANT, number);
    lowering_add_plain(lowering, operation, 0);
}

void lowering_add_load(struct lowering *lowering, size_t size, bool may_be_wild)
{
    lowering_add(lowering,
                 (struct probe_step){(int64_t)size, STEP_LOAD, .may_be_wild = may_be_wild});
}

void lowering_add_extension(struct lowering *lowering, unsigned bits, bool is_signed)
{
    if (bits < 64)
        lowering_add(lowering, (struct probe_step){bits, STEP_EXTEND, .is_signed = is_signed});
}

void lowering_add_address(struct lowering *lowering, const struct module *module, uint64_t linked)
{
    bool is_own = module == lowering->scope.module;
    lowering->program->is_bound |= !is_own;
    lowering_add_plain(lowering, is_own ? STEP_ADDRESS : STEP_CONSTANT,
                       (int64_t)(linked + (is_own ? 0 : module->bias)));
}

void lowering_land(struct lowering *lowering, size_t jump)
{
    struct probe_step *step = &lowering->program->steps.items[jump];
    step->number = (int64_t)lowering->program->steps.count;
    lowering->depth = step->depth + depth_change(step->operation);
}

struct error *lowering_refuse(const char *what)
{
    return error_of_kind(ERROR_UNAVAILABLE, "only the debugger can evaluate %s", what);
}

void lowering_require_below(struct lowering *lowering, int64_t shift, int64_t limit)
{
    lowering_add_plain(lowering, STEP_COPY, 0);
    lowering_apply(lowering, STEP_ADD, shift);
    lowering_apply(lowering, STEP_AT_LEAST, limit);
    lowering_add_plain(lowering, STEP_GIVE_UP_IF, 0);
}

enum probe_operation lowering_operation(enum operator_kind operation)
{
    static const enum probe_operation operations[] = {
        [OPERATOR_ADD] = STEP_ADD,
        [OPERATOR_SUBTRACT] = STEP_SUBTRACT,
        [OPERATOR_MULTIPLY] = STEP_MULTIPLY,
        [OPERATOR_DIVIDE] = STEP_DIVIDE,
        [OPERATOR_REMAINDER] = STEP_REMAINDER,
        [OPERATOR_AND] = STEP_AND,
        [OPERATOR_OR] = STEP_OR,
        [OPERATOR_XOR] = STEP_XOR,
        [OPERATOR_SHIFT_LEFT] = STEP_SHIFT_LEFT,
        [OPERATOR_SHIFT_RIGHT] = STEP_SHIFT_RIGHT,
        [OPERATOR_EQUAL] = STEP_EQUAL,
        [OPERATOR_UNEQUAL] = STEP_UNEQUAL,
        [OPERATOR_LESS] = STEP_LESS,
        [OPERATOR_AT_MOST] = STEP_AT_MOST,
        [OPERATOR_GREATER] = STEP_GREATER,
        [OPERATOR_AT_LEAST] = STEP_AT_LEAST,
    };
    return operations[operation];
}
