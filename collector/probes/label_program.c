#include "collector/probes/label_program.h"

#include "collector/recording/span_request.h"
#include "common/arch/arch.h"
#include "common/format/call_blocks.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/process/process.h"
#include "debugger/values/format.h"
#include "debugger/values/locals.h"
#include "debugger/values/lowering.h"
#include "debugger/values/value_view.h"

enum { MOST_STEPS = 4096, LONGEST_ARGUMENT = 200 };

/* A process that never runs and holds only the one file, and the program so far. */
struct label_compiler {
    struct process_host host;
    struct process *process;
    struct scope scope;
    ARRAY(struct probe_step) steps;
    bool is_argument; /* It is written as in a list of arguments. */
};

static void ignore_unloading(UNUSED void *data, UNUSED struct module *module)
{
}

static void ignore_warning(UNUSED void *data, struct error *error)
{
    error_destroy(error);
}

static void compiler_init(struct label_compiler *compiler, const struct label_place *place)
{
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    size_t count = symbols_resolve(place->symbols, place->address, frames);
    unsigned depth = 0;
    while (depth + 1 < count &&
           !symbols_name_matches(frames[depth].function->name, place->function))
        depth++;
    compiler->host.module_unloaded = ignore_unloading;
    compiler->host.warning = ignore_warning;
    compiler->process =
        process_create_image_of(&compiler->host, symbols_path(place->symbols), place->symbols);
    compiler->scope = scope_at(compiler->process, place->address, depth);
}

static void compiler_deinit(struct label_compiler *compiler)
{
    process_destroy(compiler->process);
    module_pool_deinit(&compiler->host.pool);
    ARRAY_DEINIT(&compiler->steps);
}

static size_t add(struct label_compiler *compiler, unsigned operation, unsigned depth,
                  int64_t number)
{
    ARRAY_PUSH(&compiler->steps,
               (struct probe_step){number, (uint8_t)operation, .depth = (uint8_t)depth});
    return compiler->steps.count - 1;
}

/* Makes the step at `index` lead to the next one that is added. */
static void land(struct label_compiler *compiler, size_t index)
{
    compiler->steps.items[index].number = (int64_t)compiler->steps.count;
}

static void add_text(struct label_compiler *compiler, const char *text)
{
    size_t length = strlen(text), first = add(compiler, LABEL_TEXT, 0, (int64_t)length) + 1;
    ARRAY_RESIZE(&compiler->steps,
                 first + (length + sizeof(struct probe_step) - 1) / sizeof(struct probe_step));
    memcpy(compiler->steps.items + first, text, length);
}

static struct error *needs_debugger(const char *what)
{
    return error_of_kind(ERROR_UNAVAILABLE, "only the debugger can %s", what);
}

static struct error *add_program(struct label_compiler *compiler,
                                 const struct probe_program *program)
{
    size_t first = compiler->steps.count;
    if (program->is_bound || program->is_partial)
        return needs_debugger("evaluate all of it");
    ARRAY_FOREACH(each, &program->steps) {
        struct probe_step *step = ARRAY_PUSH(&compiler->steps, *each);
        if (step->is_real || (step->operation >= STEP_WIDEN && step->operation <= STEP_FROM_REAL) ||
            (step->operation == STEP_REGISTER && step->number >= UNWIND_REGISTER_COUNT))
            return needs_debugger("use floating-point registers");
        if (step->operation == STEP_JUMP || step->operation == STEP_JUMP_IF_ZERO)
            step->number += (int64_t)first;
        if (step->operation == STEP_ADDRESS)
            step->number -= (int64_t)compiler->scope.address;
    }
    return NULL;
}

typedef ARRAY(size_t) step_index_array;

/* Writes `text` and skips to the value's end if the value is `number`. */
static void add_case(struct label_compiler *compiler, int64_t number, const char *text,
                     step_index_array *exits)
{
    add(compiler, STEP_COPY, 1, 0);
    add(compiler, STEP_CONSTANT, 2, number);
    add(compiler, STEP_EQUAL, 3, 0);
    size_t differs = add(compiler, STEP_JUMP_IF_ZERO, 2, 0);
    add_text(compiler, text);
    ARRAY_PUSH(exits, add(compiler, STEP_JUMP, 0, 0));
    land(compiler, differs);
}

static void add_string(struct label_compiler *compiler, enum label_operation operation)
{
    add(compiler, operation, 2, compiler->is_argument ? LONGEST_ARGUMENT : SPAN_LONGEST_LABEL);
    ARRAY_LAST(&compiler->steps)->is_signed = compiler->is_argument;
}

static void add_decimal(struct label_compiler *compiler, const struct type *type)
{
    add(compiler, LABEL_DECIMAL, 1, 0);
    ARRAY_LAST(&compiler->steps)->is_signed = type->is_signed;
}

static struct error *add_pointer(struct label_compiler *compiler, struct type *target,
                                 step_index_array *exits)
{
    bool is_text = format_is_character(target);
    if (is_text && type_size(target) != 1)
        return needs_debugger("show wide characters");
    add_case(compiler, 0, "(nil)", exits);
    if (!is_text || compiler->is_argument)
        add(compiler, LABEL_HEXADECIMAL, 1, 0);
    if (is_text && compiler->is_argument)
        add_text(compiler, " ");
    if (is_text) {
        add(compiler, STEP_CONSTANT, 1, INT64_MAX);
        add_string(compiler, LABEL_STRING);
    }
    return NULL;
}

/* Several of the bits of an enumeration of flags would be shown as (A | B). */
static struct error *add_enumeration(struct label_compiler *compiler, struct type *type,
                                     step_index_array *exits)
{
    size_t count = 0;
    bool has_only_bits = true;
    DIE_FOREACH_CHILD(child, &type->die) {
        int64_t number = (int64_t)number_extend((int64_t)die_constant(&child, DW_AT_const_value, 0),
                                                type->size * 8, type->is_signed);
        has_only_bits &= number >= 0 && !(number & (number - 1));
        count++;
        add_case(compiler, number, dwarf_diename(&child) ?: "?", exits);
    }
    add_decimal(compiler, type);
    return has_only_bits && count > 3 ? needs_debugger("show a set of flags") : NULL;
}

/* Writes the value that is on the stack. A step leaves the word that it pops where it was. */
static struct error *add_value(struct label_compiler *compiler, struct type *declared,
                               step_index_array *exits)
{
    struct type *type = type_bare(declared);
    switch (type->kind) {
    case TYPE_POINTER:
        return add_pointer(compiler, type->target, exits);
    case TYPE_ARRAY:
        if (!format_is_character(type->target) ||
            strcmp(type_bare(type->target)->name, "char") != 0)
            return needs_debugger("show such an array");
        add(compiler, STEP_CONSTANT, 1, type->is_incomplete ? INT64_MAX : (int64_t)type->count);
        add_string(compiler, type->is_counted ? LABEL_BYTES : LABEL_STRING);
        return NULL;
    case TYPE_ENUM:
        return add_enumeration(compiler, type, exits);
    case TYPE_BOOL:
        add_case(compiler, 0, "false", exits);
        add_case(compiler, 1, "true", exits);
        add_decimal(compiler, type);
        return NULL;
    case TYPE_INTEGER:
        if (format_is_character(declared) && type->size != 1)
            return needs_debugger("show wide characters");
        if (!format_is_character(declared) || strstr(type->name, "signed char"))
            add_decimal(compiler, type);
        if (!format_is_character(declared) && !compiler->is_argument)
            ARRAY_LAST(&compiler->steps)->operation = LABEL_NUMBER;
        if (format_is_character(declared) && strstr(type->name, "signed char"))
            add_text(compiler, " ");
        if (format_is_character(declared))
            add(compiler, LABEL_CHARACTER, 1, 0);
        return NULL;
    default:
        return needs_debugger("show a value of that type");
    }
}

static struct error *add_object(struct label_compiler *compiler, struct expression *expression,
                                struct type *type)
{
    CLEANUP(probe_program_deinit) struct probe_program program = {0};
    if (compiler->is_argument && !value_view_of_type(type)) {
        add_text(compiler, "{...}");
        return NULL;
    }
    TRY(lowering_make_text(expression, &compiler->scope, &program));
    TRY(add_program(compiler, &program));
    add_string(compiler, LABEL_BYTES);
    return NULL;
}

static struct error *add_expression(struct label_compiler *compiler, const char *text)
{
    AUTO_EXPRESSION struct expression *expression = NULL;
    CLEANUP(probe_program_deinit) struct probe_program program = {0};
    AUTO_ARRAY step_index_array exits = {0};
    struct type *type;
    TRY(expression_compile(&compiler->scope, text, &expression));
    TRY(expression_type(expression, NULL, &type));
    type = type_bare(type)->kind == TYPE_REFERENCE ? type_bare(type)->target : type;
    if (type_bare(type)->kind == TYPE_STRUCT)
        return add_object(compiler, expression, type_bare(type));
    TRY(lowering_make_value(expression, &compiler->scope, &program, &type));
    TRY(add_program(compiler, &program));
    TRY(add_value(compiler, type, &exits));
    ARRAY_FOREACH(exit, &exits)
        land(compiler, *exit);
    return NULL;
}

static struct error *take_program(const struct label_compiler *compiler, struct buffer *program)
{
    if (compiler->steps.count > MOST_STEPS)
        return needs_debugger("evaluate so much");
    if (compiler->steps.count)
        buffer_append(program, compiler->steps.items,
                      compiler->steps.count * sizeof *compiler->steps.items);
    return NULL;
}

struct error *label_compile(const struct label_place *place, const char *text,
                            struct buffer *program)
{
    CLEANUP(compiler_deinit) struct label_compiler compiler = {0};
    compiler_init(&compiler, place);
    return add_expression(&compiler, text) ?: take_program(&compiler, program);
}

static void add_registers(struct label_compiler *compiler)
{
    for (unsigned i = 0; i < REGISTER_INTEGER_ARGUMENTS; i++) {
        AUTO_FREE char *name = string_format("%s$arg%u = ", i ? ", " : "", i + 1);
        AUTO_ARRAY step_index_array exits = {0};
        add_text(compiler, name);
        add(compiler, STEP_REGISTER, 0, registers_argument(i));
        add_case(compiler, 0, "0", &exits);
        add(compiler, LABEL_HEXADECIMAL, 1, 0);
        land(compiler, exits.items[0]);
    }
}

struct error *label_compile_arguments(const struct label_place *place, struct buffer *program)
{
    CLEANUP(compiler_deinit) struct label_compiler compiler = {.is_argument = true};
    AUTO_ARRAY die_array parameters = {0};
    struct symbols_frame function;
    compiler_init(&compiler, place);
    if (scope_function(&compiler.scope, &function) && function.has_die)
        locals_parameters(&function.die, &parameters);
    else
        add_registers(&compiler);
    ARRAY_FOREACH(parameter, &parameters) {
        const char *name = dwarf_diename(parameter);
        if (!name)
            continue;
        AUTO_FREE char *lead = string_format("%s%s = ", compiler.steps.count ? ", " : "", name);
        add_text(&compiler, lead);
        size_t part = add(&compiler, LABEL_PART, 0, 0);
        TRY(error_prefix(add_expression(&compiler, name), "%s", name));
        land(&compiler, part);
    }
    return take_program(&compiler, program);
}
