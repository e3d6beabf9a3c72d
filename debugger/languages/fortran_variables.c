/* What gfortran's conventions add to the description of a variable or component. */
#include "debugger/languages/fortran.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/locals.h"
#include "debugger/values/runtime_type.h"

const char fortran_absent[] = "not present",
           fortran_no_target[] = "not allocated or not associated";

bool fortran_is_hidden(const char *name)
{
    return name[0] == '_' || name[0] == '.';
}

const char *fortran_listed_name(Dwarf_Die *function, Dwarf_Die *variable)
{
    const char *name = dwarf_diename(variable);
    if (strcmp(name, "__result") == 0 || text_starts_with(name, "__result_"))
        return dwarf_diename(function);
    return fortran_is_hidden(name) ? NULL : name;
}

struct value fortran_target(const struct value *pointer)
{
    struct value_context *context = pointer->context;
    struct type *type = type_bare(pointer->type)->target;
    struct value target;
    AUTO_ERROR struct error *error = value_follow(pointer, &target);
    if (error)
        return value_missing(context, type,
                             value_problem(pointer)
                                 ?: arena_adopt(&context->scratch.memory, TAKE(error->message)));
    bool is_null = target.place == VALUE_IN_MEMORY && target.offset == 0 && !context->types_only;
    return is_null ? value_missing(context, type, fortran_no_target) : target;
}

/* The length of a string and the presence of a value are named after their variable. */
static bool find_companion(const struct value_origin *origin, struct value_context *context,
                           struct value *result)
{
    AUTO_ARRAY die_array visible = {0};
    const struct frame *frame = origin->place->frame;
    const char *name = dwarf_diename(origin->variable);
    if (!frame || !frame->source.has_die || !name)
        return false;
    Dwarf_Die function = frame->source.die;
    locals_visible(&function, frame->code_pc - frame->module->bias, &visible);
    ARRAY_FOREACH(die, &visible) {
        const char *own = dwarf_diename(die);
        if (own && fortran_is_hidden(own) && strcmp(own + 1, name) == 0) {
            *result = value_in(context, type_of_die(context->types, frame->symbols, die),
                               location_of_variable(origin->place, die));
            return true;
        }
    }
    return false;
}

static bool find_length(const struct value_origin *origin, struct value_context *context,
                        struct value *result)
{
    if (origin->variable)
        return find_companion(origin, context, result);
    AUTO_FREE char *name = string_format("_%s_length", origin->member->name ?: "");
    const struct member *length = fortran_component(origin->holder->type, name);
    if (length)
        *result = value_part(origin->holder, length->type, length->bit_offset / 8);
    return length != NULL;
}

static bool is_parameter(const struct value_origin *origin)
{
    return origin->variable && dwarf_tag(origin->variable) == DW_TAG_formal_parameter;
}

/* Returns why an optional argument has no value, or NULL. */
static const char *absence(const struct value_origin *origin, const struct value *value)
{
    struct value flag;
    __int128 is_present;
    if (value->place == VALUE_IN_MEMORY && value->offset == 0)
        return fortran_absent;
    if (!find_companion(origin, value->context, &flag) || type_bare(flag.type)->kind != TYPE_BOOL)
        return NULL;
    if (error_occurred(value_integer(&flag, &is_present)))
        return "optimized out";
    return is_present ? NULL : fortran_absent;
}

/* An assumed-shape argument has bounds of its own, which only the type of the compiler's unnamed
 * pointer to its elements gives. That type refers to the argument's length. */
static void find_own_bounds(const struct value_origin *origin, struct value_context *context,
                            int64_t *lower)
{
    const struct frame *frame = origin->place->frame;
    Dwarf_Die function = frame->source.die, length;
    function = die_origin(&function, false);
    DIE_FOREACH_CHILD(child, &function) {
        if (dwarf_tag(&child) != DW_TAG_variable || dwarf_diename(&child))
            continue;
        struct type *type = type_bare(type_of_die(context->types, frame->symbols, &child));
        if (type->kind != TYPE_POINTER)
            continue;
        struct fortran_shape shape =
            fortran_shape_of(runtime_type(type->target, &context->scratch, origin->place));
        if (shape.element->symbols &&
            die_reference(&shape.element->die, DW_AT_string_length, &length) &&
            text_ends_with(dwarf_diename(&length) ?: "", dwarf_diename(origin->variable)))
            memcpy(lower, shape.lower, shape.rank * sizeof *lower);
    }
}

/* Arrays of strings of assumed or deferred length are described by their descriptor alone. */
static void follow_undescribed(const struct value_origin *origin, struct value *value)
{
    struct value_context *context = value->context;
    struct fortran_descriptor descriptor;
    struct value companion;
    __int128 length = 0;
    bool has_length = find_length(origin, context, &companion);
    bool is_deferred = has_length && (!is_parameter(origin) || fortran_is_pointer(companion.type));
    if (has_length && fortran_is_pointer(companion.type))
        companion = fortran_target(&companion);
    if (has_length)
        error_destroy(value_integer(&companion, &length));
    if (error_occurred(fortran_descriptor_read(value, &descriptor))) {
        *value = value_missing(context, value->type, value_problem(value) ?: runtime_bad_bounds);
        return;
    }
    struct type *element = fortran_descriptor_element(&context->scratch, &descriptor, length);
    if (!descriptor.address || !element) {
        *value = value_missing(context, value->type,
                               descriptor.address ? "type not understood" : fortran_no_target);
        return;
    }
    int64_t lower[VALUE_MAX_RANK];
    bool has_own_bounds = is_parameter(origin) && !is_deferred;
    for (size_t i = 0; i < VALUE_MAX_RANK; i++)
        lower[i] = 1;
    if (has_own_bounds && origin->place->frame)
        find_own_bounds(origin, context, lower);
    fortran_descriptor_follow(value, &descriptor, element, has_own_bounds ? lower : NULL);
}

/* Before DWARF 5, an array of assumed rank is described as having every possible dimension. */
static void follow_any_rank(struct value *value)
{
    struct fortran_descriptor descriptor;
    struct fortran_shape declared = fortran_shape_of(value->type);
    bool keeps_bounds = runtime_array_has(value->type, DW_AT_allocated) ||
                        runtime_array_has(value->type, DW_AT_associated);
    if (error_occurred(fortran_descriptor_read(value, &descriptor)) ||
        declared.element->is_variable)
        *value = value_missing(value->context, value->type, value_problem(value));
    else if (!descriptor.address)
        *value = value_missing(value->context, value->type, fortran_no_target);
    else
        fortran_descriptor_follow(value, &descriptor, declared.element,
                                  keeps_bounds ? NULL : declared.lower);
}

static void set_deferred_length(struct value *pointer, uint64_t length)
{
    struct type_pool *pool = &pointer->context->scratch;
    pointer->type = type_create(pool, type_bare(pointer->type));
    pointer->type->target = fortran_type(pool, fortran_kind_of(pointer->type->target), length);
    pointer->type->target->is_deferred = true;
}

static void apply_length(struct value *pointer, const struct value *companion)
{
    __int128 length;
    if (error_occurred(value_integer(companion, &length)))
        *pointer = value_missing(pointer->context, pointer->type, value_problem(companion));
    else
        set_deferred_length(pointer, length > 0 && length < INT64_MAX / 4 ? (uint64_t)length : 0);
}

static void complete_component(const struct value_origin *origin, struct value *value)
{
    struct value companion;
    if (!find_length(origin, value->context, &companion))
        runtime_complete(value, origin->place);
    else if (!fortran_is_pointer(value->type))
        follow_undescribed(origin, value);
    else
        apply_length(value, &companion);
}

static bool take_entry(const struct symbols_entry *entry, void *die)
{
    *(Dwarf_Die *)die = entry->die;
    return true;
}

/* The length of a module's deferred string __m_MOD_s is in the variable _F.m_MOD_s. */
static bool find_module_length(const struct value_origin *origin, const struct value *value,
                               struct value *result)
{
    struct type *type = type_bare(value->type);
    const char *linked = die_linked_name(origin->variable);
    if (type->kind != TYPE_POINTER || !type->target->is_deferred || !linked ||
        !text_starts_with(linked, "__"))
        return false;
    AUTO_FREE char *name = string_format("_F.%s", linked + 2);
    struct symbols *symbols = module_symbols(origin->place->module);
    Dwarf_Die die;
    if (!symbols_find_entries(symbols, name, SYMBOLS_ENTRY_VARIABLE, take_entry, &die))
        return false;
    *result = value_in(value->context, type_of_die(value->context->types, symbols, &die),
                       location_of_variable(origin->place, &die));
    return true;
}

/* A library describes its own copy of a common block, but uses the first that the loader finds. */
static void move_to_shared_block(const struct value_origin *origin, struct value *value)
{
    struct module *module = origin->place->module;
    struct symbols_symbol own;
    Dwarf_Die block;
    if (module == module->process->modules || !die_flag(origin->variable, DW_AT_external) ||
        !symbols_die_parent(origin->variable, &block) || dwarf_tag(&block) != DW_TAG_common_block ||
        !die_linked_name(&block) ||
        !symbols_find_export(module_symbols(module), die_linked_name(&block), &own) ||
        own.kind != SYMBOLS_DATA)
        return;
    for (struct module *other = module->process->modules; other; other = other->next) {
        struct symbols_symbol first;
        if (module_symbols(other) && symbols_find_export(module_symbols(other), own.name, &first)) {
            value->offset += first.address + other->bias - own.address - module->bias;
            return;
        }
    }
}

/* Unoptimized code works out bounds on entry, under the procedure's first and last lines, and
 * until then their variables hold stale numbers. */
static bool is_setting_up(const struct frame *frame)
{
    struct symbols_line row, first, last;
    struct symbols_range code;
    if (!frame || !frame->source.has_die || frame->kind == FRAME_INLINED)
        return false;
    uint64_t pc = frame->code_pc - frame->module->bias;
    symbols_code_at(frame->symbols, pc, &code);
    if (symbols_optimization_at(frame->symbols, pc) != SYMBOLS_UNOPTIMIZED ||
        !symbols_line_at(frame->symbols, code.start, &first) ||
        !symbols_line_at(frame->symbols, code.end - 1, &last) || first.line == last.line)
        return false;
    for (uint64_t address = code.start; address <= pc; address = row.range.end)
        if (!symbols_line_at(frame->symbols, address, &row) || row.range.end <= address ||
            (row.line != first.line && row.line != last.line))
            return false;
    return true;
}

/* The length of a string argument is an argument too, and so is set from the start. */
static bool has_unset_bounds(const struct value_origin *origin, struct type *type)
{
    bool has_own_bounds = !is_parameter(origin);
    if (type->kind != TYPE_ARRAY || !type->is_variable || runtime_has_descriptor(type))
        return false;
    for (; type->kind == TYPE_ARRAY && !type->is_string; type = type_bare(type->target))
        has_own_bounds |= type->is_incomplete && type_array_bound(type, &(Dwarf_Attribute){0});
    return has_own_bounds && is_setting_up(origin->place->frame);
}

/* The elements of a list can be found without its upper bound. */
static void leave_bounds_open(const struct value_origin *origin, struct value *value)
{
    struct type *type = type_bare(value->type);
    Dwarf_Attribute lower;
    if (!is_parameter(origin) || type->target->is_variable ||
        (dwarf_attr(&type->die, DW_AT_lower_bound, &lower) &&
         !type_attribute_is_constant(&lower, &(int64_t){0})))
        *value =
            value_missing(value->context, type, "its bounds are not set until the first statement");
}

void fortran_complete(const struct value_origin *origin, struct value *value)
{
    const char *problem = NULL;
    struct value length;
    if (is_parameter(origin))
        problem = absence(origin, value);
    else if (origin->variable && origin->place->frame && !location_is_static(origin->variable))
        problem = fortran_construct_problem(origin->place->frame, origin->variable);
    struct type *type = type_bare(value->type);
    if (problem) {
        *value = value_missing(value->context, value->type, problem);
    } else if (fortran_is_undescribed(type)) {
        follow_undescribed(origin, value);
    } else if (runtime_has_descriptor(type) && fortran_shape_of(type).rank == VALUE_MAX_RANK) {
        follow_any_rank(value);
    } else if (origin->member) {
        complete_component(origin, value);
    } else if (find_module_length(origin, value, &length)) {
        apply_length(value, &length);
    } else if (has_unset_bounds(origin, type)) {
        leave_bounds_open(origin, value);
    } else {
        if (value->place == VALUE_IN_MEMORY)
            move_to_shared_block(origin, value);
        runtime_complete(value, origin->place);
        struct type *target = type_bare(value->type)->target;
        if (fortran_is_pointer(type) && type->is_variable && target->is_string &&
            !target->has_lost_layout)
            set_deferred_length(value, target->count);
    }
}
