#include "debugger/values/operand.h"

#include "common/macros.h"
#include "debugger/values/number.h"

#include <dwarf.h>

struct operand operand_of(unsigned __int128 bits, struct operand_type type)
{
    return (struct operand){.bits = number_extend(bits, type.size * 8, false), .type = type};
}

static __int128 integer_of(struct operand operand, bool is_signed)
{
    return number_extend(operand.bits, operand.type.size * 8, is_signed);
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
    __int128 integer = integer_of(operand, operand.type.kind == OPERAND_SIGNED);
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
    bool is_signed = operand->type.kind != OPERAND_UNSIGNED;
    if (operation == DW_OP_neg ||
        (is_real ? real_of(*operand) : integer_of(*operand, is_signed)) < 0)
        *operand = is_real ? from_real(-real_of(*operand), operand->type)
                           : operand_of(-operand->bits, operand->type);
    return true;
}

static const struct binary_operation {
    unsigned atom;
    enum operator_kind kind;
} binaries[] = {
    {DW_OP_plus, OPERATOR_ADD},
    {DW_OP_minus, OPERATOR_SUBTRACT},
    {DW_OP_mul, OPERATOR_MULTIPLY},
    {DW_OP_div, OPERATOR_DIVIDE},
    {DW_OP_mod, OPERATOR_REMAINDER},
    {DW_OP_and, OPERATOR_AND},
    {DW_OP_or, OPERATOR_OR},
    {DW_OP_xor, OPERATOR_XOR},
    {DW_OP_shl, OPERATOR_SHIFT_LEFT},
    {DW_OP_shr, OPERATOR_SHIFT_RIGHT},
    {DW_OP_shra, OPERATOR_SHIFT_RIGHT},
    {DW_OP_eq, OPERATOR_EQUAL},
    {DW_OP_ne, OPERATOR_UNEQUAL},
    {DW_OP_lt, OPERATOR_LESS},
    {DW_OP_le, OPERATOR_AT_MOST},
    {DW_OP_gt, OPERATOR_GREATER},
    {DW_OP_ge, OPERATOR_AT_LEAST},
};

/* DWARF treats the generic type as signed wherever the sign matters, except in DW_OP_mod. */
static bool treats_as_signed(unsigned operation, enum operand_kind kind)
{
    if (operation == DW_OP_shr || operation == DW_OP_shra)
        return operation == DW_OP_shra;
    return operation == DW_OP_mod ? kind == OPERAND_SIGNED : kind != OPERAND_UNSIGNED;
}

bool operand_apply_binary(unsigned operation, struct operand *left, struct operand right)
{
    const struct binary_operation *binary = binaries;
    while (binary->atom != operation)
        if (++binary == binaries + COUNT_OF(binaries))
            return false;
    struct operand_type type = binary->kind >= OPERATOR_EQUAL ? OPERAND_ADDRESS_TYPE : left->type;
    if (left->type.kind == OPERAND_FLOAT) {
        long double real;
        if (!number_apply_real(binary->kind, real_of(*left), real_of(right), left->type.size,
                               &real))
            return false;
        *left = operand_convert(from_real(real, left->type), type);
        return true;
    }
    if ((operation == DW_OP_div || operation == DW_OP_mod) && right.bits == 0)
        return false;
    bool is_signed = treats_as_signed(operation, left->type.kind);
    __int128 a = integer_of(*left, is_signed), b = integer_of(right, is_signed);
    *left = operand_of(number_apply(binary->kind, a, b, is_signed), type);
    return true;
}
