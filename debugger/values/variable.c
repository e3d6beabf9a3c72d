#include "debugger/values/variable.h"

#include "common/symbols/die.h"
#include "debugger/values/convention.h"
#include "debugger/values/enclosing.h"
#include "debugger/values/language.h"
#include "debugger/values/machine.h"
#include "debugger/values/object.h"
#include "debugger/values/runtime_type.h"
#include "debugger/values/type_identity.h"

static struct module *find_module(struct process *process, struct symbols *symbols)
{
    struct module *module = process ? process->modules : NULL;
    while (module && module_symbols(module) != symbols)
        module = module->next;
    return module;
}

static void complete(const struct value_origin *origin, struct value *value)
{
    const struct language *language = value->type->language;
    if (language && language->complete)
        language->complete(origin, value);
    else
        runtime_complete(value, origin->place);
}

bool variable_needs_completion(struct type *type)
{
    const struct language *language = type->language;
    return type->is_variable ||
           (language && language->complete && (!language->completes || language->completes(type)));
}

void variable_complete_member(const struct value *holder, const struct member *member,
                              struct value *value)
{
    struct value_context *context = holder->context;
    if (member->has_variable_offset || type_bare(member->type)->has_lost_layout)
        *value = value_missing(context, member->type, NULL);
    else if (!context->types_only && variable_needs_completion(member->type)) {
        struct location_context place = {
            .process = context->process,
            .module = find_module(context->process, type_complete(holder->type)->symbols),
            .arena = &context->scratch.memory};
        place.module = place.module ?: (context->process ? context->process->modules : NULL);
        if (place.module)
            complete(&(struct value_origin){&place, .holder = holder, .member = member}, value);
    }
}

struct type *variable_complete_type(struct value_context *context, const struct frame *frame,
                                    struct type *type)
{
    struct type *declared = type;
    Dwarf_Die function;
    while (!declared->symbols && declared->target)
        declared = declared->target;
    if (!declared->is_variable || !frame || !enclosing_function(&declared->die, &function) ||
        error_occurred(enclosing_frame(frame, &function, &frame)))
        return type;
    struct location_context place = location_context_of(frame, &context->scratch.memory);
    return runtime_type(type, &context->scratch, &place);
}

static struct value locate(struct value_context *context, const struct location_context *place,
                           struct symbols *symbols, Dwarf_Die *die)
{
    struct value value = value_in(context, type_of_die(context->types, symbols, die),
                                  location_of_variable(place, die));
    complete(&(struct value_origin){place, .variable = die}, &value);
    return value;
}

static struct value variable_in_frame(struct value_context *context, const struct frame *frame,
                                      Dwarf_Die *die)
{
    struct location_context place = location_context_of(frame, &context->scratch.memory);
    return locate(context, &place, frame->symbols, die);
}

/* Clang keeps the lengths of arrays in variables of its own. */
static bool is_users_variable(Dwarf_Die *die)
{
    return !die_flag(die, DW_AT_artificial) || strncmp(dwarf_diename(die), "__", 2) != 0;
}

/* Clang describes a lambda's captures only as the members of what its `this` points to. */
static void list_captures(frame_variable_array *variables, size_t first)
{
    struct value closure, capture;
    const struct frame_variable *self = first < variables->count ? &variables->items[first] : NULL;
    if (!self || strcmp(self->name, "this") != 0 ||
        type_bare(self->value.type)->kind != TYPE_POINTER ||
        !type_is_closure(type_bare(self->value.type)->target) ||
        error_occurred(value_follow(&self->value, &closure)))
        return;
    ARRAY_FOREACH(member, type_members(closure.type)) {
        if (!member->name || error_occurred(object_member(&closure, member, &capture)))
            continue;
        if (strcmp(member->name, "this") == 0)
            variables->items[first].value = capture;
        else
            ARRAY_PUSH(variables, (struct frame_variable){member->name, false, capture});
    }
}

void variable_list(struct value_context *context, const struct frame *frame, enum variable_set set,
                   frame_variable_array *result)
{
    AUTO_ARRAY die_array dies = {0};
    Dwarf_Die function = frame->source.die;
    if (frame->kind == FRAME_PYTHON) {
        struct scope scope = scope_of_frame(frame);
        language_of_scope(&scope)->list_variables(context, frame, set == VARIABLE_PARAMETERS,
                                                  result);
    }
    if (!frame->source.has_die)
        return;
    locals_parameters(&function, &dies);
    size_t parameter_count = dies.count, first = result->count;
    if (set == VARIABLE_PARAMETERS_AND_LOCALS)
        locals_visible(&function, frame->code_pc - frame->module->bias, &dies);
    const struct language *language = language_of_function(&function);
    for (size_t i = 0; i < dies.count; i++) {
        Dwarf_Die *die = &dies.items[i];
        bool is_parameter = i < parameter_count;
        const char *name = dwarf_diename(die);
        if (!name || (!is_parameter &&
                      (dwarf_tag(die) == DW_TAG_formal_parameter || !locals_is_variable(die))))
            continue;
        if (language->listed_name)
            name = language->listed_name(&function, die);
        else if (!is_parameter && !is_users_variable(die))
            name = NULL;
        if (name)
            ARRAY_PUSH(result, (struct frame_variable){name, is_parameter,
                                                       variable_in_frame(context, frame, die)});
    }
    list_captures(result, first);
    ARRAY_REMOVE_IF(variable, result,
                    set == VARIABLE_PARAMETERS && variable >= result->items + first &&
                        !variable->is_parameter);
}

struct error *variable_returned(struct value_context *context, struct thread *thread,
                                uint64_t function_address, struct value *result)
{
    struct scope scope = scope_at(thread->process, function_address, SYMBOLS_MAX_FRAMES);
    struct symbols_frame function;
    *result = value_at(context, type_builtin(context->types, BUILTIN_VOID), 0);
    if (!scope_function(&scope, &function) || !function.has_die || die_is_assembly(&function.die))
        return NULL;
    struct type *type = type_of_die(context->types, module_symbols(scope.module), &function.die);
    /* The compiler marks a function whose result or parameters it has removed or changed. */
    if (die_constant(&function.die, DW_AT_calling_convention, 0) == DW_CC_nocall &&
        type->kind != TYPE_VOID)
        return error_of_kind(ERROR_UNAVAILABLE, "optimized out");
    if (type_bare(type)->kind == TYPE_VOID || type_bare(type)->kind == TYPE_UNKNOWN)
        return NULL;
    const struct language *language = language_of_function(&function.die);
    if (language->read_result)
        return language->read_result(context, thread, &function, type, result);
    const struct registers *registers;
    struct float_registers float_registers;
    TRY(thread_registers(thread, &registers));
    TRY(thread_float_registers(thread, &float_registers));
    TRY(convention_result(context, type, registers, &float_registers, result));
    if (result->place == VALUE_IN_MEMORY && !die_is_from_gcc(&function.die) &&
        !die_flag(&function.die, DW_AT_external) &&
        !convention_returns_address(module_symbols(scope.module), &function.die))
        return error_of_kind(ERROR_UNAVAILABLE, "optimized out");
    return NULL;
}

static struct error *find_local(struct value_context *context, const struct frame *frame,
                                const struct binding *binding, struct value *result)
{
    Dwarf_Die die = binding->die;
    const char *name = dwarf_diename(&die);
    while (frame && frame->source.function != binding->function)
        frame = stack_frame(frame->stack, frame->index + 1);
    if (!frame && context->types_only) {
        *result = value_at(context, type_of_die(context->types, binding->symbols, &die), 0);
        return NULL;
    }
    if (!frame)
        return error_of_kind(ERROR_STATE,
                             "%s is local to %s, which is not active; stop in it first", name,
                             binding->function->short_name);
    Dwarf_Die function = frame->source.die, host = binding->host;
    uint64_t address = frame->code_pc - frame->module->bias;
    if (host.addr)
        TRY(enclosing_frame(frame, &host, &frame));
    if (host.addr ? !enclosing_copy_in(frame, &die)
                  : address != binding->address && !lookup_local(&function, address, name, &die))
        return error_of_kind(ERROR_NOT_FOUND, "%s is not in scope at this point of %s", name,
                             binding->function->short_name);
    *result = variable_in_frame(context, frame, &die);
    return NULL;
}

static struct type *function_type(struct value_context *context, const struct binding *binding)
{
    Dwarf_Die die = binding->die;
    struct type *type = binding->symbols && !die_is_assembly(&die)
                            ? type_from_die(context->types, binding->symbols, &die)
                            : NULL;
    /* The entry of an indirect function describes its resolver, which returns a pointer to it. */
    if (type && binding->definer && binding->symbol.kind == SYMBOLS_INDIRECT_CODE &&
        !die_is_declaration(&die)) {
        struct type *pointer = type_bare(type->target);
        type = pointer->kind == TYPE_POINTER ? type_bare(pointer->target) : NULL;
    }
    if (type && type->kind == TYPE_FUNCTION)
        return type;
    struct type unknown = {.kind = TYPE_FUNCTION,
                           .target = type_builtin(context->types, BUILTIN_UNKNOWN)};
    return type_create(&context->scratch, &unknown);
}

static struct type *type_of_binding(struct value_context *context, const struct binding *binding)
{
    Dwarf_Die die = binding->die;
    if (binding->kind == BINDING_FUNCTION)
        return function_type(context, binding);
    if (binding->symbols)
        return type_of_die(context->types, binding->symbols, &die);
    /* The C standard gives errno its type. */
    bool is_errno = strcmp(binding->symbol.name, "errno") == 0;
    return type_builtin(context->types, is_errno ? BUILTIN_INT : BUILTIN_UNKNOWN);
}

/* The entry of a function that the linker has dropped keeps a false address. */
static bool is_linked(struct symbols *symbols, uint64_t start, uint64_t end)
{
    struct symbols_range code;
    symbols_code_at(symbols, start, &code);
    return start > 1 && start < end && end <= code.end;
}

static struct error *find_static(struct value_context *context, const struct frame *frame,
                                 const struct binding *binding, struct value *result)
{
    struct location_context place = {
        .process = context->process, .frame = frame, .arena = &context->scratch.memory};
    Dwarf_Die die = binding->die;
    Dwarf_Addr base, start, end;
    *result = value_at(context, type_of_binding(context, binding), 0);
    if (context->types_only)
        return NULL;
    struct symbols *owner = binding->definer ?: binding->symbols;
    place.module = find_module(context->process, owner);
    if (!place.module)
        return error_of_kind(ERROR_STATE, "%s is not loaded now", symbols_name(owner));
    if (binding->definer && binding->symbol.kind == SYMBOLS_THREAD_DATA) {
        struct piece piece = machine_thread_local(frame ? frame->thread : NULL, place.module,
                                                  binding->symbol.address);
        *result = value_in(context, result->type, location_of_piece(place.arena, &piece));
    } else if (binding->definer) {
        result->offset = binding->symbol.address + place.module->bias;
    } else if (binding->kind == BINDING_VARIABLE) {
        *result = locate(context, &place, binding->symbols, &die);
    } else if (!dwarf_hasattr(&die, DW_AT_abstract_origin) &&
               dwarf_ranges(&die, 0, &base, &start, &end) > 0 && is_linked(owner, start, end)) {
        result->offset = start + place.module->bias;
    } else {
        return error_of_kind(ERROR_UNAVAILABLE,
                             "the program has no callable copy of %s: it was inlined, specialized "
                             "or never used",
                             dwarf_diename(&die) ?: "the function");
    }
    place.module = find_module(context->process, binding->symbols);
    if (binding->definer && binding->kind == BINDING_VARIABLE && place.module)
        complete(&(struct value_origin){&place, .variable = &die}, result);
    return NULL;
}

struct error *variable_of_binding(struct value_context *context, const struct frame *frame,
                                  const struct binding *binding, struct value *result)
{
    Dwarf_Die die = binding->die, enumeration = binding->enumeration;
    switch (binding->kind) {
    case BINDING_LOCAL:
    case BINDING_MEMBER:
        return find_local(context, frame, binding, result);
    case BINDING_SUPPLIED:
        return error_format("a name of a view cannot be used here");
    case BINDING_ENUMERATOR:
        *result =
            value_of_integer(context, type_from_die(context->types, binding->symbols, &enumeration),
                             (int64_t)die_constant(&die, DW_AT_const_value, 0));
        return NULL;
    case BINDING_TYPE:
        return error_format("%s is a type, not a value; `whatis` shows it", dwarf_diename(&die));
    default:
        return find_static(context, frame, binding, result);
    }
}

/* A union of the ways to divide a vector register into lanes. gdb's names for them, such as
 * v4_float, work too, but are not listed. */
static struct type *vector_type(struct value_context *context, unsigned size)
{
    static const struct {
        const char *name, *gdb_name;
        enum type_builtin element;
    } lanes[] = {{"f32", "float", BUILTIN_FLOAT},     {"f64", "double", BUILTIN_DOUBLE},
                 {"i8", "int8", BUILTIN_SIGNED_CHAR}, {"i16", "int16", BUILTIN_SHORT},
                 {"i32", "int32", BUILTIN_INT},       {"i64", "int64", BUILTIN_LONG},
                 {"i128", "int128", BUILTIN_INT128}};
    struct type_pool *pool = &context->scratch;
    struct type vector = {.kind = TYPE_STRUCT, .name = "vector", .size = size};
    for (size_t i = 0; i < COUNT_OF(lanes); i++) {
        struct type *element = type_builtin(context->types, lanes[i].element);
        struct type *array = type_array_of(pool, element, size / element->size);
        char *other = string_format("v%u_%s", (unsigned)array->count, lanes[i].gdb_name);
        array->is_vector = true;
        ARRAY_PUSH(&vector.members, (struct member){lanes[i].name, array,
                                                    .is_hidden = element->size % PIECE_BYTES < 2});
        ARRAY_PUSH(&vector.members,
                   (struct member){arena_adopt(&pool->memory, other), array, .is_hidden = true});
    }
    arena_adopt(&pool->memory, vector.members.items);
    return type_create(pool, &vector);
}

static struct type *register_type(struct value_context *context,
                                  const struct machine_register *description)
{
    switch (description->kind) {
    case MACHINE_CODE_ADDRESS:
    case MACHINE_DATA_ADDRESS:
        return type_pointer_to(type_builtin(context->types, BUILTIN_VOID));
    case MACHINE_VECTOR:
        return vector_type(context, description->size);
    case MACHINE_EXTENDED_FLOAT:
        return type_builtin(context->types, BUILTIN_LONG_DOUBLE);
    default:
        return type_integer(context->types, description->size, true);
    }
}

struct error *variable_of_register(struct value_context *context, const struct frame *frame,
                                   const char *name, struct value *result)
{
    struct machine_register description;
    if (!machine_find_register(name, &description))
        return error_of_kind(ERROR_NOT_FOUND,
                             "there is no register $%s; `regs` lists them, and $arg1 to $arg%d "
                             "are a function's arguments",
                             name, REGISTER_INTEGER_ARGUMENTS);
    *result = value_at(context, register_type(context, &description), 0);
    if (context->types_only)
        return NULL;
    if (!frame)
        return error_of_kind(ERROR_STATE, "registers need a process; use `run` or `attach` first");
    struct piece piece = machine_register(frame, description.number, false);
    piece.problem = piece.problem ?: "not saved in this frame";
    *result = value_in(context, result->type, location_of_piece(&context->scratch.memory, &piece));
    return NULL;
}
