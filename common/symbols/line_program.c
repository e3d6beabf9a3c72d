#include "common/symbols/line_program.h"

#include <dwarf.h>

struct line_machine {
    struct line_program *program;
    unsigned instruction_size, line_range, opcode_base;
    int line_base;
    bool starts_as_statement;
    const uint8_t *operand_counts;
    struct line_program_row row;
    size_t first; /* The first row of the open sequence. */
};

/* Leaves `in` on the program. */
static bool read_header(struct cursor *in, struct line_machine *machine)
{
    uint64_t length = cursor_fixed(in, sizeof(uint32_t));
    size_t offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    *in = cursor_part(in, length == UINT32_MAX ? cursor_fixed(in, offset_size) : length);
    uint64_t version = cursor_fixed(in, sizeof(uint16_t));
    if (version >= 5)
        cursor_bytes(in, 2); /* the sizes of an address and of a segment selector */
    struct cursor header = cursor_part(in, cursor_fixed(in, offset_size));
    machine->instruction_size = cursor_fixed(&header, 1);
    if (version >= 4)
        cursor_bytes(&header, 1); /* the operations in an instruction */
    machine->starts_as_statement = cursor_fixed(&header, 1);
    uint64_t base = cursor_fixed(&header, 1);
    machine->line_base = (int)base - (base > INT8_MAX ? UINT8_MAX + 1 : 0);
    machine->line_range = cursor_fixed(&header, 1);
    machine->opcode_base = cursor_fixed(&header, 1);
    machine->operand_counts = cursor_bytes(&header, machine->opcode_base - 1);
    return !header.failed && machine->line_range > 0;
}

static void begin_sequence(struct line_machine *machine)
{
    machine->first = machine->program->rows.count;
    machine->row = (struct line_program_row){
        .file = 1, .line = 1, .is_statement = machine->starts_as_statement};
}

static void close_sequence(struct line_machine *machine)
{
    struct line_program *program = machine->program;
    size_t count = program->rows.count - machine->first;
    if (count > 1)
        ARRAY_PUSH(&program->sequences, (struct line_sequence){machine->first, count});
    machine->first = program->rows.count;
}

static void add_row(struct line_machine *machine)
{
    struct line_program *program = machine->program;
    if (program->rows.count > machine->first &&
        machine->row.address < ARRAY_LAST(&program->rows)->address)
        close_sequence(machine);
    ARRAY_PUSH(&program->rows, machine->row);
    machine->row.ends_prologue = machine->row.has_discriminator = false;
}

static void run_extended(struct line_machine *machine, struct cursor operation)
{
    uint64_t opcode = cursor_fixed(&operation, 1);
    if (opcode == DW_LNE_end_sequence) {
        add_row(machine);
        close_sequence(machine);
        begin_sequence(machine);
    } else if (opcode == DW_LNE_set_address) {
        size_t size = MIN(cursor_left(&operation), sizeof(uint64_t));
        machine->row.address = cursor_fixed(&operation, size);
    } else if (opcode == DW_LNE_set_discriminator) {
        machine->row.has_discriminator = cursor_varint(&operation) != 0;
    }
}

static void run_standard(struct line_machine *machine, unsigned opcode, struct cursor *in)
{
    struct line_program_row *row = &machine->row;
    uint64_t size = machine->instruction_size;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        row->address += size * cursor_varint(in);
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_signed_varint(in);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_varint(in);
        break;
    case DW_LNS_negate_stmt:
        row->is_statement = !row->is_statement;
        break;
    case DW_LNS_const_add_pc:
        row->address += size * ((UINT8_MAX - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_fixed(in, sizeof(uint16_t));
        break;
    case DW_LNS_set_prologue_end:
        row->ends_prologue = true;
        break;
    default:
        for (unsigned left = machine->operand_counts[opcode - 1]; left > 0; left--)
            cursor_varint(in);
    }
}

void line_program_run(struct cursor in, struct line_program *result)
{
    struct line_machine machine = {.program = result};
    *result = (struct line_program){0};
    if (!read_header(&in, &machine))
        return;
    begin_sequence(&machine);
    while (cursor_left(&in)) {
        unsigned opcode = *in.next++;
        if (opcode >= machine.opcode_base) {
            unsigned special = opcode - machine.opcode_base;
            machine.row.address +=
                (uint64_t)machine.instruction_size * (special / machine.line_range);
            machine.row.line += (uint32_t)(machine.line_base + (int)(special % machine.line_range));
            add_row(&machine);
        } else if (opcode == 0) {
            run_extended(&machine, cursor_part(&in, cursor_varint(&in)));
        } else {
            run_standard(&machine, opcode, &in);
        }
    }
}

void line_program_deinit(struct line_program *program)
{
    ARRAY_DEINIT(&program->rows);
    ARRAY_DEINIT(&program->sequences);
}
