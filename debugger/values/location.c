#include "debugger/values/location.h"

#include "common/symbols/die.h"
#include "debugger/values/operations.h"

struct location_context location_context_of(const struct frame *frame, struct arena *arena)
{
    return (struct location_context){
        .process = frame->thread->process, .module = frame->module, .frame = frame, .arena = arena};
}

struct location *location_of_pieces(struct arena *arena, const piece_array *pieces)
{
    size_t count = pieces->count, size = count * sizeof *pieces->items;
    struct location *location = arena_allocate(arena, sizeof *location + size);
    memcpy(location->pieces, pieces->items, size);
    location->count = count;
    location->inner_bit_size = count > 2 ? pieces->items[1].bit_size : 0;
    for (size_t i = 2; i + 1 < count; i++)
        if (pieces->items[i].bit_size != pieces->items[1].bit_size)
            location->inner_bit_size = 0;
    return location;
}

struct location *location_of_piece(struct arena *arena, const struct piece *piece)
{
    struct location *location = arena_allocate(arena, sizeof *location + sizeof *piece);
    location->count = 1;
    location->pieces[0] = *piece;
    location->pieces[0].bit_size = UINT64_MAX;
    return location;
}

static bool is_list(Dwarf_Attribute *attribute)
{
    unsigned form = dwarf_whatform(attribute);
    return form == DW_FORM_sec_offset || form == DW_FORM_loclistx || form == DW_FORM_data4 ||
           form == DW_FORM_data8;
}

/* Finds the range that starts at `entry` and reaches `address`. GCC describes where a parameter
 * arrives with an empty one. */
static bool find_entry_range(Dwarf_Attribute *attribute, uint64_t entry, uint64_t address,
                             struct location_operations *result)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t offset = 0;
    while ((offset = dwarf_getlocations(attribute, offset, &base, &start, &end, &result->items,
                                        &result->count)) > 0)
        if (start == entry && (address == entry || (address > entry && address < end)))
            return true;
    return false;
}

struct location_operations location_operations_at(Dwarf_Attribute *attribute, uint64_t address,
                                                  uint64_t entry)
{
    struct location_operations found = {0};
    bool is_found =
        !is_list(attribute)
            ? dwarf_getlocation(attribute, &found.items, &found.count) == 0
            : address != UINT64_MAX &&
                  ((address == entry && find_entry_range(attribute, address, address, &found)) ||
                   dwarf_getlocation_addr(attribute, address, &found.items, &found.count, 1) == 1);
    return is_found ? found : (struct location_operations){0};
}

static struct location_operations select_expression(const struct location_context *context,
                                                    Dwarf_Attribute *attribute)
{
    const struct frame *frame = context->frame;
    if (!is_list(attribute) || !frame || !frame->module || frame->module != context->module)
        return location_operations_at(attribute, UINT64_MAX, 0);
    return location_operations_at(attribute, frame->code_pc - frame->module->bias,
                                  frame->host->source.entry);
}

static bool is_unmoved_parameter(const struct frame *frame, Dwarf_Die *die,
                                 Dwarf_Attribute *attribute)
{
    struct location_operations found;
    return dwarf_tag(die) == DW_TAG_formal_parameter && frame == frame->host &&
           is_list(attribute) &&
           find_entry_range(attribute, frame->source.entry, frame->code_pc - frame->module->bias,
                            &found);
}

static struct location *evaluate_pieces(const struct location_context *context,
                                        struct location_operations expression)
{
    AUTO_ARRAY piece_array pieces = {0};
    for (size_t i = 0, start = 0; i < expression.count; i++) {
        const Dwarf_Op *end = &expression.items[i];
        if (end->atom != DW_OP_piece && end->atom != DW_OP_bit_piece)
            continue;
        struct piece piece = operations_run(context, expression.items + start, i - start, NULL);
        piece.bit_size = end->atom == DW_OP_piece ? end->number * 8 : end->number;
        piece.bit_offset = end->atom == DW_OP_piece ? 0 : end->number2;
        ARRAY_PUSH(&pieces, piece);
        start = i + 1;
    }
    if (pieces.count > 0)
        return location_of_pieces(context->arena, &pieces);
    struct piece whole = operations_run(context, expression.items, expression.count, NULL);
    return location_of_piece(context->arena, &whole);
}

static struct location *location_of_constant(struct arena *arena, Dwarf_Attribute *constant)
{
    struct piece piece = {.kind = PIECE_CONSTANT};
    unsigned form = dwarf_whatform(constant);
    const char *text = dwarf_formstring(constant);
    Dwarf_Word number = 0;
    if (text) {
        piece.block = (Dwarf_Block){.length = strlen(text) + 1, .data = (unsigned char *)text};
    } else if (dwarf_formblock(constant, &piece.block) != 0) {
        piece.kind = dwarf_formudata(constant, &number) == 0 ? PIECE_COMPUTED : PIECE_MISSING;
        bool is_signed = form == DW_FORM_sdata || form == DW_FORM_implicit_const;
        __int128 wide = is_signed ? (__int128)(int64_t)number : (__int128)number;
        memcpy(piece.bytes, &wide, sizeof wide);
    }
    return location_of_piece(arena, &piece);
}

struct location *location_of_variable(const struct location_context *context, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(die, DW_AT_location, &attribute)) {
        if (dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
            return location_of_constant(context->arena, &attribute);
        return location_of_piece(context->arena, &(struct piece){.kind = PIECE_MISSING});
    }
    struct location_context inner = *context;
    inner.attribute = &attribute;
    if (context->frame && context->frame->module && context->frame->registers.scratch) {
        /* GCC ends a range inside the call that may change the register; Clang ends it after. */
        inner.trusts_scratch = die_is_from_gcc(die);
        inner.holds_since_entry =
            !inner.trusts_scratch && is_unmoved_parameter(context->frame, die, &attribute);
    }
    return evaluate_pieces(&inner, select_expression(context, &attribute));
}

bool location_is_static(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    struct location_operations expression;
    if (!dwarf_attr_integrate(die, DW_AT_location, &attribute) || is_list(&attribute) ||
        dwarf_getlocation(&attribute, &expression.items, &expression.count) != 0 ||
        expression.count == 0)
        return false;
    unsigned last = expression.items[expression.count - 1].atom;
    return last == DW_OP_addr || last == DW_OP_addrx || last == DW_OP_GNU_addr_index ||
           last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;
}

struct piece location_of_attribute(const struct location_context *context,
                                   Dwarf_Attribute *attribute, const uint64_t *initial)
{
    struct location_context inner = *context;
    inner.attribute = attribute;
    struct location_operations expression = select_expression(context, attribute);
    return operations_run(&inner, expression.items, expression.count, initial);
}

bool location_read_piece(struct process *process, const struct piece *piece, void *buffer,
                         size_t size)
{
    switch (piece->kind) {
    case PIECE_MEMORY:
        return process_try_read(process, piece->address, buffer, size);
    case PIECE_REGISTER:
    case PIECE_COMPUTED:
        return size <= PIECE_BYTES && memcpy(buffer, piece->bytes, size);
    case PIECE_CONSTANT:
        return size <= piece->block.length && memcpy(buffer, piece->block.data, size);
    default:
        return false;
    }
}
