/* Calls of Fortran procedures. The debug information lists the hidden arguments too: `__result` and
 * its length `.__result` first, and `_name` for a length or a presence last. */
#include "debugger/languages/fortran_call.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "debugger/process/call.h"
#include "debugger/values/convention.h"
#include "debugger/values/declaration.h"
#include "debugger/values/enclosing.h"
#include "debugger/values/runtime_type.h"
#include "debugger/values/variable.h"

#include <strings.h>

struct fortran_dummy {
    const char *name;
    Dwarf_Die die;
    struct type *type;
    const struct syntax_node *node; /* of the actual argument; NULL if there is none */
    struct value actual;
    struct value passed; /* has no type if `address` is passed */
    struct fortran_address address;
};

struct fortran_invocation {
    const struct evaluation *evaluation;
    const char *name;
    struct symbols *symbols;
    struct symbols_frame function;
    ARRAY(struct fortran_dummy) dummies;
    struct fortran_block block;
    struct fortran_address result_data; /* of an array that the caller provides */
    struct type *result_type;
};

static void invocation_deinit(struct fortran_invocation *call)
{
    ARRAY_DEINIT(&call->dummies);
    ARRAY_DEINIT(&call->block.pointers);
    ARRAY_DEINIT(&call->block.copies);
    buffer_deinit(&call->block.bytes);
}

static struct fortran_dummy *find_dummy(struct fortran_invocation *call, const char *name)
{
    ARRAY_FOREACH(dummy, &call->dummies)
        if (strcasecmp(dummy->name, name) == 0)
            return dummy;
    return NULL;
}

static struct error *read_dummies(struct fortran_invocation *call, uint64_t address)
{
    struct value_context *context = call->evaluation->context;
    struct scope scope = scope_at(context->process, address, SYMBOLS_MAX_FRAMES);
    AUTO_ARRAY die_array parameters = {0};
    if (!scope_function(&scope, &call->function) || !call->function.has_die ||
        call->function.entry + scope.module->bias != address)
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information tells how to call %s",
                             call->name);
    call->symbols = module_symbols(scope.module);
    locals_parameters(&call->function.die, &parameters);
    ARRAY_FOREACH(die, &parameters)
        ARRAY_PUSH(&call->dummies,
                   (struct fortran_dummy){
                       dwarf_diename(die) ?: "_", *die,
                       .type = type_bare(type_of_die(context->types, call->symbols, die))});
    return NULL;
}

static bool is_given_by_keyword(const struct fortran_dummy *dummy, const struct syntax_node *item)
{
    for (; item; item = item->next)
        if (item->text && strcasecmp(item->text, dummy->name) == 0)
            return true;
    return false;
}

/* The debug information has neither `pass` nor `nopass`. The object is passed if the other
 * arguments leave room for it, to the polymorphic argument that can take it. */
static struct error *assign_object(struct fortran_invocation *call,
                                   const struct syntax_node *object,
                                   const struct syntax_node *items)
{
    struct fortran_dummy *chosen = NULL, *named = NULL;
    struct value value;
    int room = 0, candidates = 0;
    struct evaluation reading = *call->evaluation;
    reading.forbids_calls = true;
    TRY(fortran_evaluate(&reading, object, &value));
    for (const struct syntax_node *item = items; item; item = item->next)
        room--;
    ARRAY_FOREACH(dummy, &call->dummies) {
        room += !fortran_is_hidden(dummy->name);
        if (fortran_is_hidden(dummy->name) || is_given_by_keyword(dummy, items) ||
            !fortran_can_be_passed_object(value.type, dummy->type))
            continue;
        chosen = dummy;
        candidates++;
        if (!strcmp(dummy->name, "self") || !strcmp(dummy->name, "this") ||
            !strcmp(dummy->name, "me"))
            named = dummy;
    }
    if (room <= 0 || !chosen)
        return NULL;
    if (candidates > 1 && !named)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot tell which argument of %s takes the object; give the others "
                             "by keyword, as in %s(%s=...)",
                             call->name, call->name, chosen->name);
    (named ?: chosen)->node = object;
    return NULL;
}

static struct error *assign_actuals(struct fortran_invocation *call, const struct syntax_node *item)
{
    for (; item; item = item->next) {
        struct fortran_dummy *chosen = item->text ? find_dummy(call, item->text) : NULL;
        ARRAY_FOREACH(dummy, &call->dummies)
            if (!item->text && !chosen && !dummy->node && !fortran_is_hidden(dummy->name))
                chosen = dummy;
        if (item->kind == NODE_SLICE)
            return fortran_refuse("%s is a procedure, and takes no range", call->name);
        if (!chosen || chosen->node)
            return item->text
                       ? fortran_refuse("%s has no further argument %s", call->name, item->text)
                       : fortran_refuse("too many arguments for %s; `whatis` lists them",
                                        call->name);
        chosen->node = item->operands[0];
    }
    return NULL;
}

static bool is_argument_register(unsigned number)
{
    for (unsigned i = 0; i < REGISTER_INTEGER_ARGUMENTS; i++)
        if (registers_argument(i) == number)
            return true;
    return false;
}

/* Only its location tells: an argument that is passed by reference lies where another place points.
 * One that is never used may have no location, and then only the kind of its register matters. */
static struct error *is_by_reference(struct fortran_dummy *dummy, bool *result)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end;
    Dwarf_Op *steps;
    size_t count = 0;
    *result = true;
    if (!dwarf_attr(&dummy->die, DW_AT_location, &attribute) ||
        dwarf_getlocations(&attribute, 0, &base, &start, &end, &steps, &count) <= 0 || count == 0)
        return type_is_integral(dummy->type) || dummy->type->kind == TYPE_ARRAY ||
                       dummy->type->kind == TYPE_POINTER
                   ? NULL
                   : error_of_kind(ERROR_UNAVAILABLE,
                                   "no debug information tells how it is passed");
    unsigned last = steps[count - 1].atom;
    *result = last == DW_OP_deref || last == DW_OP_entry_value || last == DW_OP_GNU_entry_value ||
              (count == 1 && last >= DW_OP_breg0 && last <= DW_OP_breg31 &&
               is_argument_register(last - DW_OP_breg0) && steps->number == 0) ||
              runtime_has_descriptor(dummy->type);
    return NULL;
}

static struct value zero_of(struct value_context *context, struct type *type)
{
    return value_of_bytes(context, type, (char[2 * PIECE_BYTES]){0}, 2 * PIECE_BYTES);
}

static bool has_presence_flag(struct fortran_invocation *call, const char *name)
{
    ARRAY_FOREACH(dummy, &call->dummies)
        if (fortran_is_hidden(dummy->name) && dummy->type->kind == TYPE_BOOL &&
            strcmp(dummy->name + 1, name) == 0)
            return true;
    return false;
}

static struct error *pass_dummy(struct fortran_invocation *call, struct fortran_dummy *dummy)
{
    struct value declared = {0};
    bool by_reference;
    TRY(is_by_reference(dummy, &by_reference));
    if (dummy->node)
        TRY(evaluate_node(call->evaluation, dummy->node, &declared));
    if (dummy->node && value_problem(&declared) == fortran_absent)
        dummy->node = NULL;
    if (!dummy->node) {
        if (by_reference || dummy->type->kind == TYPE_POINTER)
            return NULL;
        dummy->passed = zero_of(call->evaluation->context, dummy->type);
        return has_presence_flag(call, dummy->name) ? NULL : fortran_refuse("it is not optional");
    }
    dummy->actual = declared;
    TRY(fortran_load(&dummy->actual));
    if (!by_reference && type_is_arithmetic(dummy->type) && type_is_arithmetic(dummy->actual.type))
        TRY(arithmetic_load(&dummy->actual));
    TRY(fortran_match_argument(&dummy->actual, dummy->type));
    if (by_reference)
        return fortran_pass_by_reference(&call->block, &declared, &dummy->actual, dummy->type,
                                         &dummy->address);
    dummy->passed = value_part(&dummy->actual, dummy->type, 0);
    return NULL;
}

static struct error *pass_companion(struct fortran_invocation *call, struct fortran_dummy *hidden)
{
    struct fortran_dummy *dummy = find_dummy(call, hidden->name + 1);
    if (!dummy || !type_is_integral(hidden->type))
        return error_format("cannot call %s: an argument of deferred length, or of another kind "
                            "that needs the hidden argument %s, cannot be passed",
                            call->name, hidden->name);
    uint64_t number = dummy->node != NULL;
    if (number && hidden->type->kind != TYPE_BOOL)
        number = fortran_shape_of(dummy->actual.type).element->count;
    hidden->passed = value_of_integer(call->evaluation->context, hidden->type, number);
    return NULL;
}

/* The type of the compiler's unnamed pointer to the result's elements has its fixed bounds. */
static struct type *fixed_result_type(struct fortran_invocation *call, struct type *declared)
{
    struct fortran_shape wanted = fortran_shape_of(declared);
    Dwarf_Die function = die_origin(&call->function.die, false);
    DIE_FOREACH_CHILD(child, &function) {
        if (dwarf_tag(&child) != DW_TAG_variable || dwarf_diename(&child))
            continue;
        struct type *type = type_bare(type_of_die(declared->pool, call->symbols, &child));
        if (type->kind != TYPE_POINTER || type->is_variable)
            continue;
        struct fortran_shape shape = fortran_shape_of(type->target);
        if (shape.rank == wanted.rank && !shape.is_open &&
            type_equal(shape.element, wanted.element))
            return fortran_array_type(declared->pool, &shape);
    }
    return NULL;
}

static bool allocates_result(struct type *type)
{
    return fortran_is_pointer(type) || runtime_array_has(type, DW_AT_allocated) ||
           runtime_array_has(type, DW_AT_associated);
}

static struct error *pass_result(struct fortran_invocation *call, struct fortran_dummy *result)
{
    struct fortran_dummy *length = find_dummy(call, ".__result");
    struct type *type =
        result->type->kind == TYPE_REFERENCE ? type_bare(result->type->target) : result->type;
    struct fortran_block *block = &call->block;
    bool is_array = runtime_has_descriptor(type);
    call->result_type = is_array && !allocates_result(type) ? fixed_result_type(call, type) : type;
    if (!call->result_type || (!allocates_result(type) && type_lacks_size(call->result_type)) ||
        (is_array && type_lacks_size(fortran_shape_of(type).element)))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot call %s: its caller works out the size of the result, and the "
                             "debug information does not say how",
                             call->name);
    struct fortran_shape shape = fortran_shape_of(call->result_type);
    if (length && length->type->kind == TYPE_POINTER)
        TRY(fortran_block_add(block, NULL, sizeof(uint64_t), &length->address));
    else if (length)
        length->passed = value_of_integer(
            call->evaluation->context, length->type,
            (fortran_is_pointer(type) ? type_bare(type->target) : shape.element)->count);
    if (allocates_result(type))
        return fortran_block_add(block, NULL, sizeof(struct fortran_descriptor), &result->address);
    TRY(fortran_block_add(block, NULL, type_size(call->result_type), &call->result_data));
    result->address = call->result_data;
    if (!is_array)
        return NULL;
    struct fortran_descriptor descriptor = fortran_describe_dense(&shape);
    TRY(fortran_block_add(block, &descriptor, sizeof descriptor, &result->address));
    fortran_block_set_pointer(block, result->address.number, call->result_data);
    return NULL;
}

static struct error *lay_out(struct fortran_invocation *call)
{
    ARRAY_FOREACH(dummy, &call->dummies) {
        if (strcmp(dummy->name, "__result") == 0)
            TRY(pass_result(call, dummy));
        else if (!fortran_is_hidden(dummy->name))
            TRY(error_prefix(pass_dummy(call, dummy), "argument %s of %s", dummy->name,
                             call->name));
        else if (strcmp(dummy->name, ".__result") != 0)
            TRY(pass_companion(call, dummy));
    }
    return NULL;
}

static struct error *run(struct fortran_invocation *call, uint64_t address, struct value *result)
{
    struct value_context *context = call->evaluation->context;
    struct fortran_block *block = &call->block;
    AUTO_ARRAY ARRAY(struct convention_argument) arguments = {0};
    struct convention_call request = {
        .thread = call->evaluation->frame->thread,
        .function = address,
        .result_type = type_of_die(context->types, call->symbols, &call->function.die),
        .block = block->bytes.bytes,
        .block_size = block->bytes.size};
    uint64_t base = call_data_address(request.thread, request.block_size), word;
    ARRAY_FOREACH(offset, &block->pointers) {
        memcpy(&word, block->bytes.bytes + *offset, sizeof word);
        memcpy(block->bytes.bytes + *offset, &(uint64_t){word + base}, sizeof word);
    }
    ARRAY_FOREACH(dummy, &call->dummies) {
        if (!dummy->passed.type)
            dummy->passed =
                value_of_integer(context, type_builtin(context->types, BUILTIN_LONG),
                                 dummy->address.number + (dummy->address.is_in_block ? base : 0));
        ARRAY_PUSH(&arguments, (struct convention_argument){.value = dummy->passed});
    }
    request.arguments = arguments.items;
    request.argument_count = arguments.count;
    TRY(enclosing_chain_for_call(call->evaluation->frame, &call->function.die,
                                 &request.static_chain));
    TRY(convention_call(context, &request, result));
    ARRAY_FOREACH(copy, &block->copies)
        TRY(value_write(&copy->original, block->bytes.bytes + copy->offset,
                        type_size(copy->original.type)));
    return NULL;
}

/* Replaces a result that the function has allocated with a copy, and frees it as a caller must. */
static struct error *release(struct fortran_invocation *call, struct value *result)
{
    struct value_context *context = result->context;
    struct convention_argument argument = {
        .value =
            value_of_integer(context, type_builtin(context->types, BUILTIN_LONG), result->offset)};
    struct convention_call request = {.thread = call->evaluation->frame->thread,
                                      .function = process_symbol_address(context->process, "free"),
                                      .result_type = type_builtin(context->types, BUILTIN_VOID),
                                      .arguments = &argument,
                                      .argument_count = 1};
    struct fortran_elements read;
    if (result->place != VALUE_IN_MEMORY || !request.function)
        return NULL;
    TRY(fortran_read(result, &read));
    *result = fortran_value_of_elements(context, &read);
    return convention_call(context, &request, &argument.value);
}

/* A string may be a pointer, which must not be freed, and nothing tells it from an allocatable. */
static struct error *take_result(struct fortran_invocation *call, struct value *result)
{
    struct value_context *context = call->evaluation->context;
    struct type *type = call->result_type;
    const char *bytes = call->block.bytes.bytes;
    struct fortran_dummy *length = find_dummy(call, ".__result");
    struct fortran_descriptor descriptor;
    if (!allocates_result(type)) {
        *result = value_of_bytes(context, type, bytes + call->result_data.number, type_size(type));
        return NULL;
    }
    memcpy(&descriptor, bytes + find_dummy(call, "__result")->address.number, sizeof descriptor);
    *result = value_missing(context, type, fortran_no_target);
    if (!descriptor.address)
        return NULL;
    if (fortran_is_pointer(type)) {
        uint64_t count = type_bare(type->target)->count;
        if (length && length->address.is_in_block)
            memcpy(&count, bytes + length->address.number, sizeof count);
        *result =
            value_at(context, fortran_type(&context->scratch, fortran_kind_of(type->target), count),
                     descriptor.address);
        return NULL;
    }
    bool is_allocated = runtime_array_has(type, DW_AT_allocated);
    descriptor.rank = fortran_shape_of(type).rank;
    descriptor.span = is_allocated ? 0 : descriptor.span;
    fortran_descriptor_follow(result, &descriptor, fortran_shape_of(type).element, NULL);
    return is_allocated ? release(call, result) : NULL;
}

struct error *fortran_call(const struct evaluation *evaluation, const char *name, uint64_t address,
                           const struct syntax_node *object, const struct syntax_node *items,
                           struct value *result)
{
    CLEANUP(invocation_deinit)
    struct fortran_invocation call = {.evaluation = evaluation, .name = name};
    evaluation->context->has_call = true;
    if (evaluation->context->types_only || evaluation->forbids_calls)
        return fortran_needs_data();
    if (!evaluation->frame || !process_is_live(evaluation->frame->thread->process))
        return error_of_kind(ERROR_STATE,
                             "a call needs a live process; use `run` or `attach` first");
    if (!address)
        return error_format("%s is not associated", name);
    TRY(read_dummies(&call, address));
    TRY(object ? assign_object(&call, object, items) : NULL);
    TRY(assign_actuals(&call, items));
    TRY(lay_out(&call));
    TRY(run(&call, address, result));
    return call.result_type ? take_result(&call, result) : NULL;
}

/* A contained procedure has no linked name, so its code is looked up by its qualified one. A copy
 * that the compiler has specialized takes other arguments. */
static struct error *find_code(struct value_context *context, const struct binding *binding,
                               uint64_t *result)
{
    Dwarf_Die die = binding->die;
    AUTO_FREE struct symbols_place *places = NULL;
    struct module *module = context->process->modules;
    while (module && module_symbols(module) != (binding->definer ?: binding->symbols))
        module = module->next;
    AUTO_FREE char *name = string_format("::%s", symbols_die_name(binding->symbols, &die));
    size_t count =
        module && !binding->definer ? symbols_find_function(binding->symbols, name, &places) : 0;
    *result = module && binding->definer ? binding->symbol.address + module->bias : 0;
    for (size_t i = 0; i < count; i++)
        if (!places[i].is_inlined && places[i].function->file &&
            !symbols_is_specialized(binding->symbols, places[i].entry))
            *result = places[i].entry + module->bias;
    return *result ? NULL
                   : error_of_kind(ERROR_UNAVAILABLE,
                                   "the program has no callable copy of %s: it was inlined, "
                                   "specialized or never used",
                                   dwarf_diename(&die));
}

struct error *fortran_evaluate_call(const struct evaluation *evaluation,
                                    const struct syntax_node *node, struct value *result)
{
    const struct syntax_node *callee = node->operands[0];
    uint64_t address = 0;
    if (!evaluation->context->types_only)
        TRY(find_code(evaluation->context, callee->binding, &address));
    return fortran_call(evaluation, callee->text, address, NULL, node->operands[1], result);
}
