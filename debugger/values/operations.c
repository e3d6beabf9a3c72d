#include "debugger/values/operations.h"

#include "common/symbols/die.h"
#include "debugger/values/call_site.h"
#include "debugger/values/enclosing.h"
#include "debugger/values/machine.h"
#include "debugger/values/operand.h"
#include "debugger/values/value.h"

enum { MAX_OPERANDS = 64, MAX_STEPS = 10000, MAX_NESTING = 12 };

/* The address that DW_OP_push_object_address gives an object that is not in memory. No process has
 * memory there. */
#define OBJECT_ADDRESS (UINT64_C(1) << 63)
enum { MAX_OBJECT_BYTES = 1 << 12 };

static const char unsupported[] = "location not understood";

struct interpreter {
    const struct location_context *context;
    struct operand stack[MAX_OPERANDS];
    size_t depth;
    bool is_done; /* `result` is final */
    struct piece result;
};

static void finish(struct interpreter *interpreter, struct piece result)
{
    if (!interpreter->is_done)
        interpreter->result = result;
    interpreter->is_done = true;
}

static void give_up(struct interpreter *interpreter, const char *problem)
{
    finish(interpreter, (struct piece){.kind = PIECE_MISSING, .problem = problem});
}

static void push(struct interpreter *interpreter, struct operand operand)
{
    if (interpreter->depth == MAX_OPERANDS)
        give_up(interpreter, unsupported);
    else
        interpreter->stack[interpreter->depth++] = operand;
}

static void push_number(struct interpreter *interpreter, uint64_t number)
{
    push(interpreter, operand_of(number, OPERAND_ADDRESS_TYPE));
}

static struct operand peek(struct interpreter *interpreter, uint64_t below_top)
{
    if (below_top < interpreter->depth)
        return interpreter->stack[interpreter->depth - 1 - below_top];
    give_up(interpreter, unsupported);
    return operand_of(0, OPERAND_ADDRESS_TYPE);
}

static struct operand pop(struct interpreter *interpreter)
{
    struct operand top = peek(interpreter, 0);
    interpreter->depth -= interpreter->depth > 0;
    return top;
}

static struct location_context nested(const struct interpreter *interpreter)
{
    struct location_context inner = *interpreter->context;
    inner.depth++;
    inner.yields_value = inner.holds_since_entry = false;
    return inner;
}

/* The base type that a typed operation names. */
static struct operand_type type_of(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    Dwarf_Die die;
    int size = 0;
    if (dwarf_getlocation_die(interpreter->context->attribute, operation, &die) == 0)
        size = dwarf_bytesize(&die);
    if (size <= 0 || size > PIECE_BYTES) {
        give_up(interpreter, unsupported);
        return OPERAND_ADDRESS_TYPE;
    }
    uint64_t encoding = die_constant(&die, DW_AT_encoding, 0);
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    enum operand_kind kind = is_signed ? OPERAND_SIGNED : OPERAND_UNSIGNED;
    return (struct operand_type){encoding == DW_ATE_float ? OPERAND_FLOAT : kind, size};
}

static void push_contents(struct interpreter *interpreter, const struct piece *piece, size_t size,
                          struct operand_type type)
{
    unsigned __int128 bits = 0;
    if (size <= sizeof bits &&
        location_read_piece(interpreter->context->process, piece, &bits, size))
        push(interpreter, operand_of(bits, type));
    else
        give_up(interpreter, piece->kind == PIECE_MEMORY ? "unreadable memory" : piece->problem);
}

/* Evaluates a call site's expression for an argument, in the frame that made the call. */
static struct piece passed_value(const struct location_context *context, const struct frame *caller,
                                 Dwarf_Attribute *expression)
{
    struct location_context outer = location_context_of(caller, context->arena);
    outer.depth = context->depth + 1;
    outer.yields_value = true;
    return location_of_attribute(&outer, expression, NULL);
}

static struct piece incoming_argument(const struct location_context *context,
                                      const struct call_site_key *key)
{
    const struct frame *caller;
    Dwarf_Attribute expression;
    if (!context->frame || !call_site_argument(context->frame, key, &caller, &expression))
        return (struct piece){.kind = PIECE_MISSING};
    return passed_value(context, caller, &expression);
}

/* A register that a callee may have changed is still known if it held an argument of the call
 * that is under way, or one that arrived in it and has not moved since. */
static struct piece register_piece(const struct interpreter *interpreter, uint64_t number)
{
    const struct location_context *context = interpreter->context;
    if (!context->frame || number > UINT16_MAX)
        return (struct piece){.kind = PIECE_MISSING};
    struct piece piece = machine_register(context->frame, number, context->trusts_scratch);
    if (piece.kind != PIECE_MISSING || !context->attribute || context->yields_value)
        return piece;
    struct call_site_key key = {.register_number = number};
    Dwarf_Attribute expression;
    if (call_site_outgoing(context->frame, &key, &expression))
        piece = passed_value(context, context->frame, &expression);
    return piece.kind == PIECE_MISSING && context->holds_since_entry
               ? incoming_argument(context, &key)
               : piece;
}

static void push_register(struct interpreter *interpreter, uint64_t number, uint64_t offset)
{
    struct piece piece = register_piece(interpreter, number);
    push_contents(interpreter, &piece, sizeof(uint64_t), OPERAND_ADDRESS_TYPE);
    if (!interpreter->is_done)
        push_number(interpreter, (uint64_t)pop(interpreter).bits + offset);
}

static void dereference(struct interpreter *interpreter, size_t size, struct operand_type type)
{
    struct piece piece = {.kind = PIECE_MEMORY, .address = (uint64_t)pop(interpreter).bits};
    const struct value *object = interpreter->context->object;
    if (object && piece.address - OBJECT_ADDRESS < MAX_OBJECT_BYTES && size <= PIECE_BYTES) {
        struct value part = value_part(object, object->type, piece.address - OBJECT_ADDRESS);
        piece.kind =
            error_occurred(value_read(&part, piece.bytes, size)) ? PIECE_MISSING : PIECE_COMPUTED;
    }
    push_contents(interpreter, &piece, size, type);
}

static void push_object_address(struct interpreter *interpreter)
{
    const struct value *object = interpreter->context->object;
    if (!object || (object->place != VALUE_IN_MEMORY && object->context->types_only))
        give_up(interpreter, unsupported);
    else
        push_number(interpreter,
                    object->place == VALUE_IN_MEMORY ? object->offset : OBJECT_ADDRESS);
}

/* Pushes the value of another variable, or for a call goes on from its location. */
static void use_variable(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    struct location_context inner = nested(interpreter);
    Dwarf_Die variable;
    if (!inner.arena || dwarf_getlocation_die(inner.attribute, operation, &variable) != 0) {
        give_up(interpreter, unsupported);
        return;
    }
    const struct piece *piece = enclosing_locate(&inner, &variable)->pieces;
    if (operation->atom == DW_OP_GNU_variable_value)
        push_contents(interpreter, piece, sizeof(uint64_t), OPERAND_ADDRESS_TYPE);
    else if (piece->kind == PIECE_MEMORY)
        push_number(interpreter, piece->address);
    else
        finish(interpreter, *piece);
}

static void push_frame_offset(struct interpreter *interpreter, uint64_t offset)
{
    struct location_context inner = nested(interpreter);
    struct symbols_frame host = inner.frame ? inner.frame->host->source : (typeof(host)){0};
    Dwarf_Attribute attribute;
    struct piece base = {.kind = PIECE_MISSING};
    if (host.has_die && dwarf_attr(&host.die, DW_AT_frame_base, &attribute))
        base = location_of_attribute(&inner, &attribute, NULL);
    if (base.kind == PIECE_REGISTER)
        memcpy(&base.address, base.bytes, sizeof base.address);
    else if (base.kind != PIECE_MEMORY)
        give_up(interpreter, base.problem);
    push_number(interpreter, base.address + offset);
}

static void push_indexed(struct interpreter *interpreter, const Dwarf_Op *operation,
                         bool is_address)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    if (dwarf_getlocation_attr(interpreter->context->attribute, operation, &attribute) != 0 ||
        (is_address ? dwarf_formaddr(&attribute, &number) : dwarf_formudata(&attribute, &number)))
        give_up(interpreter, unsupported);
    push_number(interpreter, number + (is_address ? interpreter->context->module->bias : 0));
}

static void push_typed_constant(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    Dwarf_Attribute attribute;
    struct piece piece = {.kind = PIECE_CONSTANT};
    if (dwarf_getlocation_attr(interpreter->context->attribute, operation, &attribute) != 0 ||
        dwarf_formblock(&attribute, &piece.block) != 0)
        piece.kind = PIECE_MISSING;
    push_contents(interpreter, &piece, piece.block.length, type_of(interpreter, operation));
}

static void push_thread_local(struct interpreter *interpreter)
{
    const struct location_context *context = interpreter->context;
    struct piece piece = machine_thread_local(context->frame ? context->frame->thread : NULL,
                                              context->module, (uint64_t)pop(interpreter).bits);
    if (piece.kind == PIECE_MISSING)
        finish(interpreter, piece);
    push_number(interpreter, piece.address);
}

/* Pushes the value of an argument at the function's entry, from the caller's call site. */
static void push_argument(struct interpreter *interpreter, const struct call_site_key *key,
                          struct operand_type type)
{
    struct piece piece = incoming_argument(interpreter->context, key);
    push_contents(interpreter, &piece, type.size, type);
}

static bool is_at_entry(const struct frame *frame)
{
    return frame && frame->module && frame->pc == frame->code_pc &&
           frame->pc - frame->module->bias == frame->host->source.entry;
}

static void push_entry_value(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *inside;
    size_t count;
    if (dwarf_getlocation_attr(interpreter->context->attribute, operation, &attribute) != 0 ||
        dwarf_getlocation(&attribute, &inside, &count) != 0 || count == 0) {
        give_up(interpreter, unsupported);
        return;
    }
    struct call_site_key key = {.register_number = inside->number};
    struct operand_type type = OPERAND_ADDRESS_TYPE;
    if (count == 1 && inside->atom >= DW_OP_reg0 && inside->atom <= DW_OP_reg31) {
        key.register_number = inside->atom - DW_OP_reg0;
    } else if (count == 1 &&
               (inside->atom == DW_OP_regval_type || inside->atom == DW_OP_GNU_regval_type)) {
        type = type_of(interpreter, inside);
    } else if (count == 2 && inside->atom >= DW_OP_breg0 && inside->atom <= DW_OP_breg31 &&
               inside->number == 0) {
        key.register_number = inside->atom - DW_OP_breg0;
        key.wants_target = true;
    } else if (count != 1 || inside->atom != DW_OP_regx) {
        give_up(interpreter, NULL);
        return;
    }
    if (key.wants_target || !is_at_entry(interpreter->context->frame)) {
        push_argument(interpreter, &key, type);
        return;
    }
    struct piece piece = register_piece(interpreter, key.register_number);
    push_contents(interpreter, &piece, type.size, type);
}

static void push_removed_parameter(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    Dwarf_Die parameter;
    if (dwarf_getlocation_die(interpreter->context->attribute, operation, &parameter) == 0)
        push_argument(interpreter, &(struct call_site_key){.parameter = &parameter},
                      OPERAND_ADDRESS_TYPE);
    else
        give_up(interpreter, unsupported);
}

static void finish_as_pointer(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    struct location_context inner = nested(interpreter);
    Dwarf_Die target;
    if (!inner.arena || dwarf_getlocation_die(inner.attribute, operation, &target) != 0) {
        give_up(interpreter, unsupported);
        return;
    }
    finish(interpreter, (struct piece){.kind = PIECE_POINTER,
                                       .address = operation->number2,
                                       .target = location_of_variable(&inner, &target)});
}

static struct piece pop_as_value(struct interpreter *interpreter)
{
    struct piece piece = {.kind = PIECE_COMPUTED};
    memcpy(piece.bytes, &(unsigned __int128){pop(interpreter).bits}, sizeof piece.bytes);
    return piece;
}

/* The operations that say what kind of location this is. */
static bool run_ending(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    struct piece piece = {0};
    switch (operation->atom) {
    case DW_OP_reg0 ... DW_OP_reg31:
        finish(interpreter, register_piece(interpreter, operation->atom - DW_OP_reg0));
        return true;
    case DW_OP_regx:
        finish(interpreter, register_piece(interpreter, operation->number));
        return true;
    case DW_OP_stack_value:
        finish(interpreter, pop_as_value(interpreter));
        return true;
    case DW_OP_implicit_value:
        piece.kind = dwarf_getlocation_implicit_value(interpreter->context->attribute, operation,
                                                      &piece.block) == 0
                         ? PIECE_CONSTANT
                         : PIECE_MISSING;
        finish(interpreter, piece);
        return true;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        finish_as_pointer(interpreter, operation);
        return true;
    default:
        return false;
    }
}

/* The operations that push something from the expression or from the target. */
static bool run_load(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    const struct location_context *context = interpreter->context;
    uint64_t number = operation->number;
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push_number(interpreter, operation->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push_number(interpreter, number);
        break;
    case DW_OP_addr:
        push_number(interpreter, number + context->module->bias);
        break;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        push_indexed(interpreter, operation, true);
        break;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        push_indexed(interpreter, operation, false);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(interpreter, operation->atom - DW_OP_breg0, number);
        break;
    case DW_OP_bregx:
        push_register(interpreter, number, operation->number2);
        break;
    case DW_OP_fbreg:
        push_frame_offset(interpreter, number);
        break;
    case DW_OP_call_frame_cfa:
        if (context->frame && context->frame->cfa)
            push_number(interpreter, context->frame->cfa);
        else
            give_up(interpreter, "frame not found");
        break;
    case DW_OP_deref:
        dereference(interpreter, sizeof(uint64_t), OPERAND_ADDRESS_TYPE);
        break;
    case DW_OP_deref_size:
        dereference(interpreter, number, OPERAND_ADDRESS_TYPE);
        break;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        push_thread_local(interpreter);
        break;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        push_entry_value(interpreter, operation);
        break;
    case DW_OP_push_object_address:
        push_object_address(interpreter);
        break;
    case DW_OP_call2:
    case DW_OP_call4:
    case DW_OP_GNU_variable_value:
        use_variable(interpreter, operation);
        break;
    case DW_OP_GNU_parameter_ref:
        push_removed_parameter(interpreter, operation);
        break;
    default:
        return false;
    }
    return true;
}

static bool run_typed(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    struct operand_type type = OPERAND_ADDRESS_TYPE;
    struct piece piece;
    switch (operation->atom) {
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        push_typed_constant(interpreter, operation);
        break;
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        type = type_of(interpreter, operation);
        piece = register_piece(interpreter, operation->number);
        push_contents(interpreter, &piece, type.size, type);
        break;
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        dereference(interpreter, operation->number, type_of(interpreter, operation));
        break;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        type = operation->number ? type_of(interpreter, operation) : type;
        push(interpreter, operand_convert(pop(interpreter), type));
        break;
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        type = operation->number ? type_of(interpreter, operation) : type;
        push(interpreter, operand_of(pop(interpreter).bits, type));
        break;
    default:
        return false;
    }
    return true;
}

/* Makes the top entry the lowest of the top `count` entries. */
static void move_top_down(struct interpreter *interpreter, size_t count)
{
    struct operand top = peek(interpreter, 0);
    (void)peek(interpreter, count - 1);
    if (interpreter->is_done)
        return;
    struct operand *lowest = &interpreter->stack[interpreter->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static bool run_shuffle(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(interpreter);
        break;
    case DW_OP_dup:
        push(interpreter, peek(interpreter, 0));
        break;
    case DW_OP_over:
        push(interpreter, peek(interpreter, 1));
        break;
    case DW_OP_pick:
        push(interpreter, peek(interpreter, operation->number));
        break;
    case DW_OP_swap:
        move_top_down(interpreter, 2);
        break;
    case DW_OP_rot:
        move_top_down(interpreter, 3);
        break;
    default:
        return false;
    }
    return true;
}

static void run_arithmetic(struct interpreter *interpreter, const Dwarf_Op *operation)
{
    struct operand top = pop(interpreter);
    if (operation->atom == DW_OP_plus_uconst) {
        top = operand_of(top.bits + operation->number, top.type);
    } else if (!operand_apply_unary(operation->atom, &top)) {
        struct operand right = top;
        top = pop(interpreter);
        if (!operand_apply_binary(operation->atom, &top, right))
            give_up(interpreter, unsupported);
    }
    push(interpreter, top);
}

static size_t branch_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *branch)
{
    enum { BRANCH_BYTES = 3 };
    uint64_t offset = branch->offset + BRANCH_BYTES + (int16_t)branch->number;
    size_t index = 0;
    while (index < count && operations[index].offset != offset)
        index++;
    return index;
}

static void run(struct interpreter *interpreter, const Dwarf_Op *operations, size_t count)
{
    if (interpreter->context->depth > MAX_NESTING)
        give_up(interpreter, NULL);
    for (size_t next = 0, steps = 0; next < count && !interpreter->is_done; steps++) {
        const Dwarf_Op *operation = &operations[next++];
        if (steps == MAX_STEPS) {
            give_up(interpreter, unsupported);
        } else if (operation->atom == DW_OP_skip || operation->atom == DW_OP_bra) {
            if (operation->atom == DW_OP_skip || pop(interpreter).bits != 0)
                next = branch_target(operations, count, operation);
        } else if (!run_load(interpreter, operation) && !run_ending(interpreter, operation) &&
                   !run_typed(interpreter, operation) && !run_shuffle(interpreter, operation)) {
            run_arithmetic(interpreter, operation);
        }
    }
}

struct piece operations_run(const struct location_context *context, const Dwarf_Op *operations,
                            size_t count, const uint64_t *initial)
{
    struct interpreter interpreter;
    interpreter.context = context;
    interpreter.depth = 0;
    interpreter.is_done = false;
    if (initial)
        push_number(&interpreter, *initial);
    run(&interpreter, operations, count);
    if (interpreter.is_done)
        return interpreter.result;
    if (interpreter.depth == 0)
        return (struct piece){.kind = PIECE_MISSING};
    if (context->yields_value)
        return pop_as_value(&interpreter);
    return (struct piece){.kind = PIECE_MEMORY, .address = (uint64_t)pop(&interpreter).bits};
}
