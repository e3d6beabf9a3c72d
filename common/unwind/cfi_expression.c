/* The DWARF expressions that call-frame information may hold (DWARF 5, sections 2.5 and 6.4.2). */
#include "common/unwind/frame_rules.h"

#include <dwarf.h>

enum {
    MAX_VALUES = 16,
    MAX_OPERATIONS = 256, /* branches can loop */
};

struct cfi_evaluator {
    const struct unwind_frame *frame;
    struct cursor in;
    struct cursor whole;
    uint64_t values[MAX_VALUES];
    unsigned count;
    bool outside_stack;
};

static void push(struct cfi_evaluator *evaluator, uint64_t value)
{
    if (evaluator->count == MAX_VALUES)
        evaluator->in.failed = true;
    else
        evaluator->values[evaluator->count++] = value;
}

static uint64_t peek(struct cfi_evaluator *evaluator, uint64_t depth)
{
    if (depth < evaluator->count)
        return evaluator->values[evaluator->count - 1 - depth];
    evaluator->in.failed = true;
    return 0;
}

static uint64_t pop(struct cfi_evaluator *evaluator)
{
    uint64_t value = peek(evaluator, 0);
    evaluator->count -= evaluator->count > 0;
    return value;
}

static void push_register(struct cfi_evaluator *evaluator, uint64_t number)
{
    uint64_t value = 0;
    evaluator->in.failed |= !unwind_get_register(evaluator->frame->registers, number, &value);
    push(evaluator, value + (uint64_t)cursor_signed_varint(&evaluator->in));
}

static void dereference(struct cfi_evaluator *evaluator, uint64_t size)
{
    uint64_t address = pop(evaluator);
    uint64_t value = 0;
    if (!evaluator->in.failed && !unwind_read_stack(evaluator->frame->cursor, address, &value))
        evaluator->in.failed = evaluator->outside_stack = true;
    push(evaluator, size < 8 ? value & ((UINT64_C(1) << (8 * size)) - 1) : value);
}

static void branch(struct cfi_evaluator *evaluator, bool taken)
{
    struct cursor *in = &evaluator->in;
    uint64_t distance = unwind_read_signed(in, 2);
    if (!taken || in->failed)
        return;
    uint64_t offset = cursor_left(&evaluator->whole) - cursor_left(in) + distance;
    *in = evaluator->whole;
    cursor_bytes(in, offset);
}

/* Moves the top value below the `depth` values under it. */
static void rotate(struct cfi_evaluator *evaluator, unsigned depth)
{
    uint64_t top = peek(evaluator, 0);
    peek(evaluator, depth);
    if (evaluator->in.failed)
        return;
    uint64_t *slot = &evaluator->values[evaluator->count - 1];
    for (; depth > 0; depth--, slot--)
        slot[0] = slot[-1];
    *slot = top;
}

static bool compare(uint8_t opcode, int64_t left, int64_t right)
{
    if (left == right)
        return opcode == DW_OP_eq || opcode == DW_OP_le || opcode == DW_OP_ge;
    if (left < right)
        return opcode == DW_OP_ne || opcode == DW_OP_le || opcode == DW_OP_lt;
    return opcode == DW_OP_ne || opcode == DW_OP_ge || opcode == DW_OP_gt;
}

static uint64_t combine(struct cfi_evaluator *evaluator, uint8_t opcode)
{
    uint64_t right = pop(evaluator);
    uint64_t left = pop(evaluator);
    switch (opcode) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> (right < 64 ? right : 63));
    case DW_OP_eq ... DW_OP_ne:
        return compare(opcode, (int64_t)left, (int64_t)right);
    default:
        break;
    }
    if (opcode == DW_OP_mod && right != 0)
        return left % right;
    if (opcode == DW_OP_div && right != 0)
        return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    evaluator->in.failed = true;
    return 0;
}

/* The operations that push one value. */
static uint64_t produce(struct cfi_evaluator *evaluator, uint8_t opcode)
{
    struct cursor *in = &evaluator->in;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s: {
        unsigned form = opcode - DW_OP_const1u; /* unsigned and signed alternate as sizes double */
        unsigned size = 1U << (form / 2);
        return form % 2 ? unwind_read_signed(in, size) : cursor_fixed(in, size);
    }
    case DW_OP_constu:
        return cursor_varint(in);
    case DW_OP_consts:
        return (uint64_t)cursor_signed_varint(in);
    case DW_OP_dup:
        return peek(evaluator, 0);
    case DW_OP_over:
        return peek(evaluator, 1);
    case DW_OP_pick:
        return peek(evaluator, cursor_fixed(in, 1));
    case DW_OP_plus_uconst:
        return pop(evaluator) + cursor_varint(in);
    case DW_OP_neg:
        return -pop(evaluator);
    case DW_OP_not:
        return ~pop(evaluator);
    case DW_OP_abs: {
        uint64_t value = pop(evaluator);
        return (int64_t)value < 0 ? -value : value;
    }
    default:
        return combine(evaluator, opcode);
    }
}

static void run_operation(struct cfi_evaluator *evaluator, uint8_t opcode)
{
    switch (opcode) {
    case DW_OP_nop:
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(evaluator, opcode - DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(evaluator, cursor_varint(&evaluator->in));
        break;
    case DW_OP_deref:
        dereference(evaluator, 8);
        break;
    case DW_OP_deref_size:
        dereference(evaluator, cursor_fixed(&evaluator->in, 1));
        break;
    case DW_OP_drop:
        pop(evaluator);
        break;
    case DW_OP_swap:
        rotate(evaluator, 1);
        break;
    case DW_OP_rot:
        rotate(evaluator, 2);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        branch(evaluator, opcode == DW_OP_skip || pop(evaluator) != 0);
        break;
    default:
        push(evaluator, produce(evaluator, opcode));
    }
}

enum unwind_status unwind_evaluate(const struct unwind_frame *frame, uint64_t offset,
                                   const uint64_t *cfa, uint64_t *result)
{
    struct cursor tables = unwind_cursor_at(frame->tables, offset);
    struct cfi_evaluator evaluator = {
        .frame = frame,
        .in = cursor_part(&tables, cursor_varint(&tables)),
    };
    evaluator.whole = evaluator.in;
    if (cfa)
        push(&evaluator, *cfa);
    for (unsigned done = 0; !evaluator.in.failed && cursor_left(&evaluator.in) > 0; done++) {
        if (done == MAX_OPERATIONS)
            return UNWIND_BAD_RULE;
        run_operation(&evaluator, (uint8_t)cursor_fixed(&evaluator.in, 1));
    }
    *result = pop(&evaluator);
    if (evaluator.outside_stack)
        return UNWIND_OUTSIDE_STACK;
    return evaluator.in.failed ? UNWIND_BAD_RULE : UNWIND_STEPPED;
}
