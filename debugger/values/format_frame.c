/* The variables of a frame, and the result of a call, as text. */
#include "debugger/values/format.h"

#include "common/buffer.h"
#include "common/symbols/die.h"
#include "debugger/values/convention.h"
#include "debugger/values/locals.h"
#include "debugger/values/variable.h"

enum { ARGUMENT_MAX_STRING = 200 };

static char *format_variables(const struct frame *frame, const die_array *variables,
                              const struct format_options *options, const char *separator)
{
    struct buffer out = {0};
    struct type_pool types = {.process = frame->thread->process};
    /* Unpacking the C library's debug information would double the time to a first stack. */
    struct value_context context = {
        .process = types.process, .types = &types, .ends_at_main = options->brief};
    ARRAY_FOREACH(die, variables) {
        const char *name = dwarf_diename(die);
        if (!name)
            continue;
        struct value value = variable_in_frame(&context, frame, die);
        AUTO_FREE char *text = format_value(&value, options);
        buffer_format(&out, "%s%s = %s", out.size ? separator : "", name, text);
    }
    value_context_deinit(&context);
    type_pool_deinit(&types);
    return buffer_take(&out);
}

char *format_arguments(const struct frame *frame)
{
    AUTO_ARRAY die_array parameters = {0};
    Dwarf_Die function = frame->source.die;
    if (frame->source.has_die)
        locals_parameters(&function, &parameters);
    struct format_options options = {.brief = true, .max_string = ARGUMENT_MAX_STRING};
    return format_variables(frame, &parameters, &options, ", ");
}

/* Clang keeps the lengths of arrays in variables of its own. */
static bool is_users_variable(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_variable && locals_is_variable(die) &&
           !(die_flag(die, DW_AT_artificial) && strncmp(dwarf_diename(die) ?: "", "__", 2) == 0);
}

char *format_locals(const struct frame *frame, const struct format_options *options)
{
    AUTO_ARRAY die_array variables = {0};
    AUTO_ARRAY die_array visible = {0};
    Dwarf_Die function = frame->source.die;
    if (frame->source.has_die) {
        locals_parameters(&function, &variables);
        locals_visible(&function, frame->code_pc - frame->module->bias, &visible);
    }
    ARRAY_FOREACH(die, &visible)
        if (is_users_variable(die))
            ARRAY_PUSH(&variables, *die);
    return format_variables(frame, &variables, options, "\n");
}

static char *format_result(struct value_context *context, struct thread *thread, struct type *type)
{
    const struct registers *registers;
    struct float_registers float_registers;
    struct value value;
    AUTO_ERROR struct error *error =
        thread_registers(thread, &registers) ?: thread_float_registers(thread, &float_registers);
    if (error || type_bare(type)->kind == TYPE_VOID || type_bare(type)->kind == TYPE_UNKNOWN)
        return NULL;
    error = convention_result(context, type, registers, &float_registers, &value);
    return error ? string_format("<%s>", error->message)
                 : format_value(&value, &(struct format_options){0});
}

char *format_returned_value(struct thread *thread, uint64_t function_address)
{
    struct scope scope = scope_at(thread->process, function_address, SYMBOLS_MAX_FRAMES);
    struct symbols_frame function;
    if (!scope_function(&scope, &function) || !function.has_die || die_is_assembly(&function.die))
        return NULL;
    struct type_pool types = {.process = thread->process};
    struct value_context context = {.process = thread->process, .types = &types};
    struct type *type = type_of_die(&types, module_symbols(scope.module), &function.die);
    /* The compiler marks a function that it has rid of its result, or otherwise reshaped. */
    bool is_reshaped = die_constant(&function.die, DW_AT_calling_convention, 0) == DW_CC_nocall;
    char *text = is_reshaped && type->kind != TYPE_VOID ? string_copy("<optimized out>")
                                                        : format_result(&context, thread, type);
    value_context_deinit(&context);
    type_pool_deinit(&types);
    return text;
}
