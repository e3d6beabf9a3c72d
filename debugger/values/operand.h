/* The typed entries of the DWARF expression stack, and arithmetic on them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum operand_kind { OPERAND_GENERIC, OPERAND_SIGNED, OPERAND_UNSIGNED, OPERAND_FLOAT };

struct operand_type {
    enum operand_kind kind;
    unsigned size; /* 1 to 16 bytes */
};

struct operand {
    unsigned __int128 bits; /* zero beyond the size */
    struct operand_type type;
};

#define OPERAND_ADDRESS_TYPE ((struct operand_type){OPERAND_GENERIC, sizeof(uint64_t)})

struct operand operand_of(unsigned __int128 bits, struct operand_type type);
struct operand operand_convert(struct operand operand, struct operand_type type);

/* Apply the operation DW_OP_*, leaving the result in the first operand. They return false if it
 * is not such an operation, or is undefined for these operands. */
bool operand_apply_unary(unsigned operation, struct operand *operand);
bool operand_apply_binary(unsigned operation, struct operand *left, struct operand right);
