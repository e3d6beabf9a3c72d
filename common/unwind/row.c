#include "common/unwind/row.h"

#include <dwarf.h>

enum {
    REMEMBERED_ROWS = 4, /* compilers use one */
    PRIMARY_OPERAND_MASK = 0x3f,
};

struct cfi_reader {
    const struct unwind_function *function;
    struct cursor in;
    uint64_t location;
    struct unwind_row *row;
    struct unwind_row initial;
    struct unwind_row remembered[REMEMBERED_ROWS];
    unsigned remembered_count;
};

static int32_t narrow(struct cfi_reader *reader, uint64_t value)
{
    reader->in.failed |= (int64_t)value != (int32_t)value;
    return (int32_t)value;
}

static uint64_t read_factored(struct cfi_reader *reader, bool is_signed)
{
    uint64_t value =
        is_signed ? (uint64_t)cursor_signed_varint(&reader->in) : cursor_varint(&reader->in);
    return value * (uint64_t)reader->function->data_alignment;
}

/* Passes over an expression and returns where it is. */
static uint64_t read_expression(struct cfi_reader *reader)
{
    uint64_t offset = unwind_offset_of(reader->function->tables, &reader->in);
    cursor_part(&reader->in, cursor_varint(&reader->in));
    return offset;
}

static void set_column(struct cfi_reader *reader, uint64_t column, enum unwind_location location,
                       uint64_t operand)
{
    if (column >= UNWIND_REGISTER_COUNT)
        return; /* a vector register */
    reader->row->locations[column] = (uint8_t)location;
    reader->row->operands[column] = narrow(reader, operand);
}

static void restore_column(struct cfi_reader *reader, uint64_t column)
{
    if (column < UNWIND_REGISTER_COUNT)
        set_column(reader, column, reader->initial.locations[column],
                   (uint64_t)reader->initial.operands[column]);
}

static void read_cfa_register(struct cfi_reader *reader)
{
    uint64_t number = cursor_varint(&reader->in);
    reader->in.failed |= number >= UNWIND_REGISTER_COUNT;
    reader->row->cfa_register = (uint8_t)number;
}

/* The instructions whose first operand is a register. */
static void run_column_instruction(struct cfi_reader *reader, uint8_t opcode)
{
    uint64_t column = cursor_varint(&reader->in);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_column(reader, column, UNWIND_AT_OFFSET,
                   read_factored(reader, opcode == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_column(reader, column, UNWIND_AT_OFFSET, -read_factored(reader, false));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_column(reader, column, UNWIND_IS_OFFSET,
                   read_factored(reader, opcode == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_restore_extended:
        restore_column(reader, column);
        break;
    case DW_CFA_undefined:
        set_column(reader, column, UNWIND_UNDEFINED, 0);
        break;
    case DW_CFA_same_value:
        set_column(reader, column, UNWIND_SAME, 0);
        break;
    case DW_CFA_register:
        set_column(reader, column, UNWIND_IN_REGISTER, cursor_varint(&reader->in));
        break;
    case DW_CFA_expression:
        set_column(reader, column, UNWIND_AT_EXPRESSION, read_expression(reader));
        break;
    case DW_CFA_val_expression:
        set_column(reader, column, UNWIND_IS_EXPRESSION, read_expression(reader));
        break;
    default:
        reader->in.failed = true;
    }
}

/* False if `opcode` does not define the CFA. */
static bool run_cfa_instruction(struct cfi_reader *reader, uint8_t opcode)
{
    struct unwind_row *row = reader->row;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register)
        read_cfa_register(reader);
    switch (opcode) {
    case DW_CFA_def_cfa_register:
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        row->cfa_operand = narrow(reader, cursor_varint(&reader->in));
        return true;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_operand = narrow(reader, read_factored(reader, true));
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa_register = UNWIND_CFA_IS_EXPRESSION;
        row->cfa_operand = narrow(reader, read_expression(reader));
        return true;
    default:
        return false;
    }
}

static void advance(struct cfi_reader *reader, uint64_t units)
{
    reader->location += units * reader->function->code_alignment;
}

static void run_extended_instruction(struct cfi_reader *reader, uint8_t opcode)
{
    struct cursor *in = &reader->in;
    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_set_loc:
        reader->location =
            unwind_read_pointer(reader->function->tables, in, reader->function->pointer_encoding);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(reader, cursor_fixed(in, 1U << (opcode - DW_CFA_advance_loc1)));
        break;
    case DW_CFA_remember_state:
        in->failed |= reader->remembered_count == REMEMBERED_ROWS;
        if (!in->failed)
            reader->remembered[reader->remembered_count++] = *reader->row;
        break;
    case DW_CFA_restore_state:
        in->failed |= reader->remembered_count == 0;
        if (!in->failed)
            *reader->row = reader->remembered[--reader->remembered_count];
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(in);
        break;
    default:
        if (!run_cfa_instruction(reader, opcode))
            run_column_instruction(reader, opcode);
    }
}

static bool run_program(struct cfi_reader *reader, const struct cursor *program, uint64_t address)
{
    reader->in = *program;
    while (!reader->in.failed && cursor_left(&reader->in) > 0 && reader->location <= address) {
        uint8_t opcode = (uint8_t)cursor_fixed(&reader->in, 1);
        uint8_t operand = opcode & PRIMARY_OPERAND_MASK;
        switch (opcode & ~PRIMARY_OPERAND_MASK) {
        case DW_CFA_advance_loc:
            advance(reader, operand);
            break;
        case DW_CFA_offset:
            set_column(reader, operand, UNWIND_AT_OFFSET, read_factored(reader, false));
            break;
        case DW_CFA_restore:
            restore_column(reader, operand);
            break;
        default:
            run_extended_instruction(reader, opcode);
        }
    }
    return !reader->in.failed;
}

bool unwind_row_at(const struct unwind_function *function, uint64_t address, struct unwind_row *row)
{
    if (function->return_column != UNWIND_RETURN)
        return false;
    *row = (struct unwind_row){.is_signal_frame = function->is_signal_frame};
    struct cfi_reader reader = {.function = function, .location = function->start, .row = row};
    if (!run_program(&reader, &function->common_program, address))
        return false;
    reader.initial = *row;
    return run_program(&reader, &function->program, address);
}
