#include "debugger/values/operand.h"

#include "debugger/values/number.h"

#include <dwarf.h>

struct operand operand_of(unsigned __int128 bits, struct operand_type type)
{
    return (struct operand){.bits = number_extend(bits, type.size * 8, false), .type = type};
}

/* DWARF treats the generic type as signed wherever the sign matters, except in DW_OP_mod. */
static __int128 integer_of(struct operand operand)
{
    return number_extend(operand.bits, operand.type.size * 8,
                         operand.type.kind != OPERAND_UNSIGNED);
}

static long double real_of(struct operand operand)
{
    return number_load_real(&operand.bits, operand.type.size);
}

static struct operand from_real(long double real, struct operand_type type)
{
    struct operand result = {.type = type};
    number_store_real(&result.bits, type.size, real);
    return result;
}

struct operand operand_convert(struct operand operand, struct operand_type type)
{
    if (operand.type.kind == OPERAND_FLOAT)
        return type.kind == OPERAND_FLOAT ? from_real(real_of(operand), type)
                                          : operand_of(number_truncate(real_of(operand)), type);
    __int128 integer =
        operand.type.kind == OPERAND_SIGNED ? integer_of(operand) : (__int128)operand.bits;
    return type.kind == OPERAND_FLOAT ? from_real((long double)integer, type)
                                      : operand_of(integer, type);
}

bool operand_apply_unary(unsigned operation, struct operand *operand)
{
    bool is_real = operand->type.kind == OPERAND_FLOAT;
    if (operation == DW_OP_not) {
        *operand = operand_of(~operand->bits, operand->type);
        return true;
    }
    if (operation != DW_OP_neg && operation != DW_OP_abs)
        return false;
    if (operation == DW_OP_neg || (is_real ? real_of(*operand) < 0 : integer_of(*operand) < 0))
        *operand = is_real ? from_real(-real_of(*operand), operand->type)
                           : operand_of(-operand->bits, operand->type);
    return true;
}

static bool compare(unsigned operation, struct operand *left, struct operand right)
{
    bool is_real = left->type.kind == OPERAND_FLOAT;
    bool less = is_real ? real_of(*left) < real_of(right) : integer_of(*left) < integer_of(right);
    bool more = is_real ? real_of(*left) > real_of(right) : integer_of(*left) > integer_of(right);
    bool same = is_real ? real_of(*left) == real_of(right) : left->bits == right.bits;
    bool outcome = operation == DW_OP_eq   ? same
                   : operation == DW_OP_ne ? !same
                   : operation == DW_OP_lt ? less
                   : operation == DW_OP_le ? less || same
                   : operation == DW_OP_gt ? more
                                           : more || same;
    *left = operand_of(outcome, OPERAND_ADDRESS_TYPE);
    return true;
}

static bool apply_to_reals(unsigned operation, struct operand *left, struct operand right)
{
    long double a = real_of(*left), b = real_of(right);
    long double result = operation == DW_OP_plus    ? a + b
                         : operation == DW_OP_minus ? a - b
                         : operation == DW_OP_mul   ? a * b
                                                    : a / b;
    *left = from_real(result, left->type);
    return operation == DW_OP_plus || operation == DW_OP_minus || operation == DW_OP_mul ||
           operation == DW_OP_div;
}

static bool apply_to_integers(unsigned operation, struct operand left, struct operand right,
                              unsigned __int128 *result)
{
    unsigned width = left.type.size * 8;
    if ((operation == DW_OP_div || operation == DW_OP_mod) && right.bits == 0)
        return false;
    switch (operation) {
    case DW_OP_and:
        *result = left.bits & right.bits;
        return true;
    case DW_OP_or:
        *result = left.bits | right.bits;
        return true;
    case DW_OP_xor:
        *result = left.bits ^ right.bits;
        return true;
    case DW_OP_plus:
        *result = left.bits + right.bits;
        return true;
    case DW_OP_minus:
        *result = left.bits - right.bits;
        return true;
    case DW_OP_mul:
        *result = left.bits * right.bits;
        return true;
    case DW_OP_shl:
        *result = right.bits < width ? left.bits << right.bits : 0;
        return true;
    case DW_OP_shr:
        *result = right.bits < width ? left.bits >> right.bits : 0;
        return true;
    case DW_OP_shra:
        *result = number_extend(left.bits, width, true) >> (right.bits < 127 ? right.bits : 127);
        return true;
    case DW_OP_div:
        *result = integer_of(right) == -1
                      ? -left.bits
                      : (unsigned __int128)(integer_of(left) / integer_of(right));
        return true;
    case DW_OP_mod:
        if (left.type.kind != OPERAND_SIGNED)
            *result = left.bits % right.bits;
        else
            *result = integer_of(right) == -1 ? 0 : integer_of(left) % integer_of(right);
        return true;
    default:
        return false;
    }
}

bool operand_apply_binary(unsigned operation, struct operand *left, struct operand right)
{
    if (operation >= DW_OP_eq && operation <= DW_OP_ne)
        return compare(operation, left, right);
    if (left->type.kind == OPERAND_FLOAT)
        return apply_to_reals(operation, left, right);
    unsigned __int128 result;
    if (!apply_to_integers(operation, *left, right, &result))
        return false;
    *left = operand_of(result, left->type);
    return true;
}
