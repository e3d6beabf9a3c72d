#include "debugger/values/enclosing.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "debugger/values/call_site.h"
#include "debugger/values/machine.h"
#include "debugger/values/operations.h"

static bool local_parent(Dwarf_Die *die, Dwarf_Die *result)
{
    return symbols_die_parent(die, result) &&
           (dwarf_tag(result) == DW_TAG_lexical_block || dwarf_tag(result) == DW_TAG_subprogram);
}

bool enclosing_function(Dwarf_Die *die, Dwarf_Die *result)
{
    for (Dwarf_Die inner = die_origin(die, false); local_parent(&inner, result); inner = *result) {
        if (dwarf_tag(result) == DW_TAG_subprogram) {
            *result = die_origin(result, false);
            return true;
        }
    }
    return false;
}

void enclosing_visible(Dwarf_Die *function, die_array *result)
{
    int line = die_number(function, DW_AT_decl_line);
    Dwarf_Die block;
    for (Dwarf_Die inner = die_origin(function, false); local_parent(&inner, &block);
         inner = block) {
        DIE_FOREACH_CHILD(child, &block)
            if (die_number(&child, DW_AT_decl_line) <= line)
                ARRAY_PUSH(result, child);
    }
}

static bool is_call_of(const struct frame *frame, Dwarf_Die *function)
{
    Dwarf_Die own = frame->source.die;
    return frame->source.has_die && die_origin(&own, false).addr == function->addr;
}

/* An address in the host's frame, or 0. The static chain points into that frame. GCC's expression
 * for the static link holds only after the prologue, and gives the CFA. */
static uint64_t address_in_host(const struct frame *frame)
{
    Dwarf_Die function = frame->source.die;
    Dwarf_Attribute link;
    if (!dwarf_attr(&function, DW_AT_static_link, &link))
        return 0;
    if (frame->registers.is_innermost && frame->pc - frame->module->bias == frame->source.entry)
        return frame->registers.value[REGISTER_STATIC_CHAIN];
    struct location_context context = location_context_of(frame, NULL);
    struct piece base = location_of_attribute(&context, &link, NULL);
    for (const struct frame *outer = frame; base.kind == PIECE_MEMORY && outer;
         outer = frame_native_caller(outer))
        if (outer->cfa == base.address)
            return base.address - 1;
    /* gfortran leaves the CFA unset, but unoptimized code keeps the chain itself in the frame. */
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_getlocation(&link, &steps, &count) != 0 || count < 3 ||
        steps[0].atom != DW_OP_fbreg || steps[1].atom != DW_OP_deref)
        return 0;
    context.attribute = &link;
    base = operations_run(&context, steps, 2, NULL);
    return base.kind == PIECE_MEMORY ? base.address : 0;
}

/* If the link cannot be read, the host is still certain as long as it has been called only once. */
static struct error *follow_link(const struct frame *frame, Dwarf_Die *host,
                                 const struct frame **result)
{
    uint64_t address = address_in_host(frame);
    size_t count = 0;
    for (const struct frame *outer = frame_native_caller(frame); outer;
         outer = frame_native_caller(outer)) {
        if (!is_call_of(outer, host))
            continue;
        *result = outer;
        count++;
        if (address >= outer->registers.value[REGISTER_SP] && address < outer->cfa)
            return NULL;
    }
    if (count == 0)
        return error_of_kind(ERROR_STATE, "%s is not active in this thread", dwarf_diename(host));
    if (count > 1)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot tell which call of %s this is part of; go `up` to the one "
                             "that you mean",
                             dwarf_diename(host));
    return NULL;
}

struct error *enclosing_frame(const struct frame *frame, Dwarf_Die *host,
                              const struct frame **result)
{
    while (!is_call_of(frame, host)) {
        Dwarf_Die function = frame->source.die, parent;
        if (!frame->source.has_die || !enclosing_function(&function, &parent))
            return error_of_kind(ERROR_STATE, "%s is not inside %s", frame_function_name(frame),
                                 dwarf_diename(host));
        /* A caller that can name the function has the same hosts. */
        if (frame_native_caller(frame) &&
            (frame->kind == FRAME_INLINED || call_site_is_direct(frame)))
            frame = frame_native_caller(frame);
        else
            TRY(follow_link(frame, &parent, &frame));
    }
    *result = frame;
    return NULL;
}

bool enclosing_copy_in(const struct frame *frame, Dwarf_Die *variable)
{
    AUTO_ARRAY die_array visible = {0};
    Dwarf_Die function = frame->source.die;
    const void *original = die_origin(variable, false).addr;
    if (frame->source.has_die)
        locals_visible(&function, frame->code_pc - frame->module->bias, &visible);
    ARRAY_FOREACH(die, &visible) {
        if (die_origin(die, false).addr == original) {
            *variable = *die;
            return true;
        }
    }
    return false;
}

struct location *enclosing_locate(const struct location_context *context, Dwarf_Die *variable)
{
    struct location_context own = *context;
    Dwarf_Die copy = *variable, host;
    if (dwarf_tag(&copy) == DW_TAG_dwarf_procedure || location_is_static(&copy) ||
        (own.frame && enclosing_copy_in(own.frame, &copy)) ||
        (own.frame && enclosing_function(&copy, &host) &&
         !error_occurred(enclosing_frame(own.frame, &host, &own.frame)) &&
         enclosing_copy_in(own.frame, &copy)))
        return location_of_variable(&own, &copy);
    return location_of_piece(context->arena, &(struct piece){.kind = PIECE_MISSING});
}

/* GCC gathers the variables that nested functions use in one record, and passes its address as the
 * chain. The record also holds the host's CFA, from which the static link's last steps load it. */
static uint64_t offset_of_cfa_in_record(Dwarf_Attribute *link)
{
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_getlocation(link, &steps, &count) != 0 || count < 2)
        return 0;
    const Dwarf_Op *step = &steps[count - 2];
    bool has_offset = step->atom == DW_OP_plus_uconst ||
                      (step->atom >= DW_OP_breg0 && step->atom <= DW_OP_breg31);
    return has_offset ? step->number : 0;
}

/* The location of a variable in the record starts with the address of the record. */
static uint64_t record_from_variables(const struct frame *host, uint64_t cfa_offset)
{
    AUTO_ARRAY die_array visible = {0};
    Dwarf_Die function = host->source.die;
    locals_visible(&function, host->code_pc - host->module->bias, &visible);
    ARRAY_FOREACH(die, &visible) {
        Dwarf_Attribute attribute;
        Dwarf_Op *steps;
        size_t count;
        uint64_t word;
        if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &attribute), &steps, &count) != 0 ||
            count == 0)
            continue;
        struct location_context context = location_context_of(host, NULL);
        context.attribute = &attribute;
        struct piece start = operations_run(&context, steps, 1, NULL);
        if (start.kind == PIECE_MEMORY &&
            process_try_read(context.process, start.address + cfa_offset, &word, sizeof word) &&
            word == host->cfa)
            return start.address;
    }
    return 0;
}

struct error *enclosing_chain_for_call(const struct frame *frame, Dwarf_Die *function,
                                       uint64_t *result)
{
    Dwarf_Attribute link;
    Dwarf_Die host;
    *result = 0;
    if (!dwarf_attr(function, DW_AT_static_link, &link) || !enclosing_function(function, &host))
        return NULL;
    const struct frame *host_frame = frame;
    if (error_occurred(enclosing_frame(frame, &host, &host_frame)))
        TRY(follow_link(frame, &host, &host_frame));
    uint64_t offset = offset_of_cfa_in_record(&link);
    *result = machine_static_chain(host_frame) ?: record_from_variables(host_frame, offset);
    return *result ? NULL
                   : error_of_kind(ERROR_UNAVAILABLE,
                                   "cannot find the variables of %s, which the call needs",
                                   dwarf_diename(&host));
}
