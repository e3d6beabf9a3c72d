/* DWARF's descriptions of where a variable is, as steps of a program. */
#include "common/symbols/die.h"
#include "debugger/values/lowering_state.h"
#include "debugger/values/machine.h"

enum { MOST_NESTING = 3 };

struct description {
    struct lowering *lowering;
    struct module *module;
    Dwarf_Attribute *attribute; /* NULL for a call-frame rule */
    unsigned nesting;
    int base_depth; /* of the stack at the start */
    bool is_value;  /* the top word is the object, and not its address */
    bool is_typed;  /* a word has been converted to a type in which arithmetic differs */
};

static struct error *lower_operations(struct description *description,
                                      struct location_operations operations);

static struct error *too_complex(void)
{
    return error_of_kind(ERROR_UNAVAILABLE, "the location of a variable is too complex there");
}

static struct error *only_from_caller(void)
{
    return error_of_kind(ERROR_UNAVAILABLE, "a variable is known there only from the caller");
}

static uint64_t linked_address(const struct lowering *lowering)
{
    return lowering->scope.address - lowering->scope.module->bias;
}

static struct error *push_register(struct description *description, uint64_t number, int64_t offset)
{
    if (!machine_probe_reads(number))
        return too_complex();
    lowering_add_plain(description->lowering, STEP_REGISTER, (int64_t)number);
    lowering_apply(description->lowering, STEP_ADD, offset);
    return NULL;
}

static struct error *lower_inner(const struct description *outer, Dwarf_Attribute *attribute,
                                 struct location_operations operations)
{
    struct description inner = {outer->lowering, outer->module, attribute, outer->nesting + 1,
                                .base_depth = outer->lowering->depth};
    return inner.nesting > MOST_NESTING ? too_complex() : lower_operations(&inner, operations);
}

static struct error *push_frame_base(struct description *description)
{
    struct lowering *lowering = description->lowering;
    Dwarf_Attribute base;
    if (!lowering->host.has_die || !dwarf_attr(&lowering->host.die, DW_AT_frame_base, &base))
        return too_complex();
    return lower_inner(
        description, &base,
        location_operations_at(&base, linked_address(lowering), lowering->host.entry));
}

static struct error *push_frame_address(struct description *description)
{
    struct symbols *symbols = module_symbols(description->lowering->scope.module);
    uint64_t address = linked_address(description->lowering);
    AUTO_FREE Dwarf_Frame *rules = NULL;
    struct location_operations rule;
    if ((dwarf_cfi_addrframe(symbols_eh_frame(symbols), address, &rules) != 0 &&
         dwarf_cfi_addrframe(symbols_debug_frame(symbols), address, &rules) != 0) ||
        dwarf_frame_cfa(rules, &rule.items, &rule.count) != 0)
        return too_complex();
    return lower_inner(description, NULL, rule);
}

static struct error *push_indexed(struct description *description, const Dwarf_Op *operation,
                                  bool is_address)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    if (dwarf_getlocation_attr(description->attribute, operation, &attribute) != 0 ||
        (is_address ? dwarf_formaddr(&attribute, &number) : dwarf_formudata(&attribute, &number)))
        return too_complex();
    if (is_address)
        lowering_add_address(description->lowering, description->module, number);
    else
        lowering_add_plain(description->lowering, STEP_CONSTANT, (int64_t)number);
    return NULL;
}

/* Anywhere but at the entry, the value has to be found in the caller. */
static struct error *push_entry_value(struct description *description, const Dwarf_Op *operation)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *inside;
    size_t count;
    if (linked_address(description->lowering) != description->lowering->host.entry ||
        dwarf_getlocation_attr(description->attribute, operation, &attribute) != 0 ||
        dwarf_getlocation(&attribute, &inside, &count) != 0 || count != 1 ||
        inside->atom < DW_OP_reg0 || inside->atom > DW_OP_reg31)
        return only_from_caller();
    return push_register(description, inside->atom - DW_OP_reg0, 0);
}

static struct error *push_implicit_value(struct description *description, const Dwarf_Op *operation)
{
    Dwarf_Block block;
    int64_t number = 0;
    if (dwarf_getlocation_implicit_value(description->attribute, operation, &block) != 0 ||
        block.length > sizeof number)
        return too_complex();
    memcpy(&number, block.data, block.length);
    lowering_add_plain(description->lowering, STEP_CONSTANT, number);
    description->is_value = true;
    return NULL;
}

struct error *lowering_thread_local(struct lowering *lowering, struct module *module)
{
    int64_t offset;
    if (!machine_thread_local_offset(module, &offset))
        return lowering_refuse("a thread-local variable of that library");
    lowering->program->is_bound |= module != module->process->modules;
    lowering_apply(lowering, STEP_ADD, offset);
    lowering_add_plain(lowering, STEP_THREAD_POINTER, 0);
    lowering_add_plain(lowering, STEP_ADD, 0);
    return NULL;
}

/* Sets `*is_known` if the operation pushes a word. */
static struct error *lower_source(struct description *description, const Dwarf_Op *operation,
                                  bool *is_known)
{
    struct lowering *lowering = description->lowering;
    int64_t number = (int64_t)operation->number;
    *is_known = true;
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        lowering_add_plain(lowering, STEP_CONSTANT, operation->atom - DW_OP_lit0);
        return NULL;
    case DW_OP_const1u ... DW_OP_consts:
        lowering_add_plain(lowering, STEP_CONSTANT, number);
        return NULL;
    case DW_OP_addr:
        lowering_add_address(lowering, description->module, operation->number);
        return NULL;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return push_indexed(description, operation, true);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return push_indexed(description, operation, false);
    case DW_OP_reg0 ... DW_OP_reg31:
        description->is_value = true;
        return push_register(description, operation->atom - DW_OP_reg0, 0);
    case DW_OP_regx:
        description->is_value = true;
        return push_register(description, operation->number, 0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(description, operation->atom - DW_OP_breg0, number);
    case DW_OP_bregx:
        return push_register(description, operation->number, (int64_t)operation->number2);
    case DW_OP_fbreg:
        TRY(push_frame_base(description));
        lowering_apply(lowering, STEP_ADD, number);
        return NULL;
    case DW_OP_call_frame_cfa:
        return push_frame_address(description);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return push_entry_value(description, operation);
    case DW_OP_GNU_parameter_ref:
        return only_from_caller();
    case DW_OP_implicit_value:
        return push_implicit_value(description, operation);
    default:
        *is_known = false;
        return NULL;
    }
}

static struct error *lower_conversion(struct description *description, const Dwarf_Op *operation)
{
    Dwarf_Die type;
    description->is_typed = true;
    if (!operation->number)
        return NULL;
    if (dwarf_getlocation_die(description->attribute, operation, &type) != 0)
        return too_complex();
    uint64_t encoding = die_constant(&type, DW_AT_encoding, 0);
    int size = dwarf_bytesize(&type);
    if (encoding == DW_ATE_float || size < 1 || size > (int)sizeof(uint64_t))
        return too_complex();
    lowering_add_extension(description->lowering, size * 8,
                           encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
    return NULL;
}

static struct error *lower_binary(struct description *description, unsigned atom)
{
    static const struct {
        uint8_t atom, operation;
        bool is_signed;
    } operations[] = {
        {DW_OP_plus, STEP_ADD, false},        {DW_OP_minus, STEP_SUBTRACT, false},
        {DW_OP_mul, STEP_MULTIPLY, false},    {DW_OP_div, STEP_DIVIDE, true},
        {DW_OP_and, STEP_AND, false},         {DW_OP_or, STEP_OR, false},
        {DW_OP_xor, STEP_XOR, false},         {DW_OP_shl, STEP_SHIFT_LEFT, false},
        {DW_OP_shr, STEP_SHIFT_RIGHT, false}, {DW_OP_shra, STEP_SHIFT_RIGHT, true},
        {DW_OP_eq, STEP_EQUAL, true},         {DW_OP_ne, STEP_UNEQUAL, true},
        {DW_OP_lt, STEP_LESS, true},          {DW_OP_le, STEP_AT_MOST, true},
        {DW_OP_gt, STEP_GREATER, true},       {DW_OP_ge, STEP_AT_LEAST, true},
        {DW_OP_swap, STEP_SWAP, false},
    };
    struct lowering *lowering = description->lowering;
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        if (operations[i].atom == atom && lowering->depth >= description->base_depth + 2) {
            lowering_add(lowering, (struct probe_step){.operation = operations[i].operation,
                                                       .is_signed = operations[i].is_signed});
            return NULL;
        }
    }
    return too_complex();
}

static struct error *lower_computation(struct description *description, const Dwarf_Op *operation)
{
    struct lowering *lowering = description->lowering;
    uint64_t size = operation->atom == DW_OP_deref ? sizeof(uint64_t) : operation->number;
    switch (operation->atom) {
    case DW_OP_deref:
    case DW_OP_deref_size:
        lowering_add_load(lowering, size, true);
        return size <= sizeof(uint64_t) && __builtin_popcountll(size) == 1 ? NULL : too_complex();
    case DW_OP_plus_uconst:
        lowering_apply(lowering, STEP_ADD, (int64_t)operation->number);
        return NULL;
    case DW_OP_neg:
    case DW_OP_not:
        lowering_apply(lowering, operation->atom == DW_OP_neg ? STEP_MULTIPLY : STEP_XOR, -1);
        return NULL;
    case DW_OP_dup:
    case DW_OP_over:
        lowering_add_plain(lowering, STEP_COPY, operation->atom == DW_OP_over);
        return lowering->depth > description->base_depth + 2 || operation->atom == DW_OP_dup
                   ? NULL
                   : too_complex();
    case DW_OP_drop:
        lowering_add_plain(lowering, STEP_DROP, 0);
        return NULL;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return lowering_thread_local(lowering, description->module);
    default:
        return lower_binary(description, operation->atom);
    }
}

static struct error *lower_operations(struct description *description,
                                      struct location_operations operations)
{
    const struct lowering *lowering = description->lowering;
    if (!operations.count)
        return error_of_kind(ERROR_UNAVAILABLE, "a variable is optimized out there");
    for (size_t index = 0; index < operations.count && !description->is_value; index++) {
        const Dwarf_Op *operation = &operations.items[index];
        bool is_known;
        TRY(lower_source(description, operation, &is_known));
        if (is_known)
            continue;
        if (lowering->depth == description->base_depth)
            return too_complex();
        if (operation->atom == DW_OP_stack_value)
            description->is_value = true;
        else if (operation->atom == DW_OP_convert || operation->atom == DW_OP_GNU_convert)
            TRY(lower_conversion(description, operation));
        else
            TRY(description->is_typed ? too_complex() : lower_computation(description, operation));
    }
    return lowering->depth == description->base_depth + 1 ? NULL : too_complex();
}

/* Narrows `*operations` to the piece that has all `size` bytes at `*offset`. */
static bool choose_piece(struct location_operations *operations, uint64_t *offset, size_t size)
{
    size_t start = 0;
    for (size_t index = 0; index < operations->count; index++) {
        const Dwarf_Op *end = &operations->items[index];
        if (end->atom == DW_OP_bit_piece)
            return false;
        if (end->atom != DW_OP_piece)
            continue;
        if (*offset < end->number) {
            *operations = (struct location_operations){operations->items + start, index - start};
            return size <= end->number - *offset;
        }
        *offset -= end->number;
        start = index + 1;
    }
    return start == 0;
}

struct error *lowering_variable(struct lowering *lowering, const struct lowered *operand,
                                size_t size, bool *is_address)
{
    Dwarf_Die variable = operand->variable;
    Dwarf_Attribute attribute;
    struct location_operations operations = {0};
    bool is_here = operand->module == lowering->scope.module;
    if (dwarf_attr_integrate(&variable, DW_AT_location, &attribute))
        operations = location_operations_at(
            &attribute, is_here ? linked_address(lowering) : UINT64_MAX, lowering->host.entry);
    uint64_t offset = operand->offset;
    if (!choose_piece(&operations, &offset, size))
        return too_complex();
    struct description description = {lowering, operand->module, &attribute,
                                      .base_depth = lowering->depth};
    TRY(lower_operations(&description, operations));
    *is_address = !description.is_value;
    if (description.is_value && offset + size > sizeof(uint64_t))
        return too_complex();
    lowering_apply(lowering, *is_address ? STEP_ADD : STEP_SHIFT_RIGHT,
                   (int64_t)(*is_address ? offset : offset * 8));
    return NULL;
}
