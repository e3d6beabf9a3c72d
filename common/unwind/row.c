#include "common/unwind/row.h"

#include <dwarf.h>

enum {
    REMEMBERED_ROWS = 4, /* compilers use one */
    PRIMARY_OPERAND_MASK = 0x3f,
};

struct machine {
    const struct unwind_function *function;
    struct cursor in;
    uint64_t location;
    struct unwind_row *row;
    struct unwind_row initial;
    struct unwind_row remembered[REMEMBERED_ROWS];
    unsigned remembered_count;
};

static int32_t narrow(struct machine *machine, uint64_t value)
{
    machine->in.failed |= (int64_t)value != (int32_t)value;
    return (int32_t)value;
}

static uint64_t read_factored(struct machine *machine, bool is_signed)
{
    uint64_t value =
        is_signed ? (uint64_t)cursor_signed_varint(&machine->in) : cursor_varint(&machine->in);
    return value * (uint64_t)machine->function->data_alignment;
}

/* Passes over an expression and returns where it is. */
static uint64_t read_expression(struct machine *machine)
{
    uint64_t offset = unwind_offset_of(machine->function->tables, &machine->in);
    cursor_part(&machine->in, cursor_varint(&machine->in));
    return offset;
}

static void set_column(struct machine *machine, uint64_t column, enum unwind_location location,
                       uint64_t operand)
{
    if (column >= UNWIND_REGISTER_COUNT)
        return; /* a vector register */
    machine->row->locations[column] = (uint8_t)location;
    machine->row->operands[column] = narrow(machine, operand);
}

static void restore_column(struct machine *machine, uint64_t column)
{
    if (column < UNWIND_REGISTER_COUNT)
        set_column(machine, column, machine->initial.locations[column],
                   (uint64_t)machine->initial.operands[column]);
}

static void read_cfa_register(struct machine *machine)
{
    uint64_t number = cursor_varint(&machine->in);
    machine->in.failed |= number >= UNWIND_REGISTER_COUNT;
    machine->row->cfa_register = (uint8_t)number;
}

/* The instructions whose first operand is a register. */
static void run_column_instruction(struct machine *machine, uint8_t opcode)
{
    uint64_t column = cursor_varint(&machine->in);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_column(machine, column, UNWIND_AT_OFFSET,
                   read_factored(machine, opcode == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_column(machine, column, UNWIND_AT_OFFSET, -read_factored(machine, false));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_column(machine, column, UNWIND_IS_OFFSET,
                   read_factored(machine, opcode == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_restore_extended:
        restore_column(machine, column);
        break;
    case DW_CFA_undefined:
        set_column(machine, column, UNWIND_UNDEFINED, 0);
        break;
    case DW_CFA_same_value:
        set_column(machine, column, UNWIND_SAME, 0);
        break;
    case DW_CFA_register:
        set_column(machine, column, UNWIND_IN_REGISTER, cursor_varint(&machine->in));
        break;
    case DW_CFA_expression:
        set_column(machine, column, UNWIND_AT_EXPRESSION, read_expression(machine));
        break;
    case DW_CFA_val_expression:
        set_column(machine, column, UNWIND_IS_EXPRESSION, read_expression(machine));
        break;
    default:
        machine->in.failed = true;
    }
}

/* False if `opcode` does not define the CFA. */
static bool run_cfa_instruction(struct machine *machine, uint8_t opcode)
{
    struct unwind_row *row = machine->row;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register)
        read_cfa_register(machine);
    switch (opcode) {
    case DW_CFA_def_cfa_register:
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        row->cfa_operand = narrow(machine, cursor_varint(&machine->in));
        return true;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        row->cfa_operand = narrow(machine, read_factored(machine, true));
        return true;
    case DW_CFA_def_cfa_expression:
        row->cfa_register = UNWIND_CFA_IS_EXPRESSION;
        row->cfa_operand = narrow(machine, read_expression(machine));
        return true;
    default:
        return false;
    }
}

static void advance(struct machine *machine, uint64_t units)
{
    machine->location += units * machine->function->code_alignment;
}

static void run_extended_instruction(struct machine *machine, uint8_t opcode)
{
    struct cursor *in = &machine->in;
    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_set_loc:
        machine->location =
            unwind_read_pointer(machine->function->tables, in, machine->function->pointer_encoding);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(machine, cursor_fixed(in, 1U << (opcode - DW_CFA_advance_loc1)));
        break;
    case DW_CFA_remember_state:
        in->failed |= machine->remembered_count == REMEMBERED_ROWS;
        if (!in->failed)
            machine->remembered[machine->remembered_count++] = *machine->row;
        break;
    case DW_CFA_restore_state:
        in->failed |= machine->remembered_count == 0;
        if (!in->failed)
            *machine->row = machine->remembered[--machine->remembered_count];
        break;
    case DW_CFA_GNU_args_size:
        cursor_varint(in);
        break;
    default:
        if (!run_cfa_instruction(machine, opcode))
            run_column_instruction(machine, opcode);
    }
}

static bool run_program(struct machine *machine, const struct cursor *program, uint64_t address)
{
    machine->in = *program;
    while (!machine->in.failed && cursor_left(&machine->in) > 0 && machine->location <= address) {
        uint8_t opcode = (uint8_t)cursor_fixed(&machine->in, 1);
        uint8_t operand = opcode & PRIMARY_OPERAND_MASK;
        switch (opcode & ~PRIMARY_OPERAND_MASK) {
        case DW_CFA_advance_loc:
            advance(machine, operand);
            break;
        case DW_CFA_offset:
            set_column(machine, operand, UNWIND_AT_OFFSET, read_factored(machine, false));
            break;
        case DW_CFA_restore:
            restore_column(machine, operand);
            break;
        default:
            run_extended_instruction(machine, opcode);
        }
    }
    return !machine->in.failed;
}

bool unwind_row_at(const struct unwind_function *function, uint64_t address, struct unwind_row *row)
{
    if (function->return_column != UNWIND_PC)
        return false;
    *row = (struct unwind_row){.is_signal_frame = function->is_signal_frame};
    struct machine machine = {.function = function, .location = function->start, .row = row};
    if (!run_program(&machine, &function->common_program, address))
        return false;
    machine.initial = *row;
    return run_program(&machine, &function->program, address);
}
