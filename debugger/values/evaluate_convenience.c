#include "debugger/values/evaluate_convenience.h"

#include "common/symbols/names.h"
#include "debugger/values/convenience.h"
#include "debugger/values/format.h"
#include "debugger/values/machine.h"
#include "debugger/values/value_text.h"
#include "debugger/values/variable.h"

#include <regex.h>

enum { MOST_ARGUMENTS = 3, LONGEST_TEXT = 1 << 24, LONGEST_PATTERN = 1000 };

bool evaluate_is_convenience(const struct syntax_node *node)
{
    return node->kind == NODE_REGISTER &&
           !machine_find_register(node->text, &(struct machine_register){0});
}

struct error *evaluate_dollar_name(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    if (!evaluate_is_convenience(node))
        return variable_of_register(context, evaluation->frame, node->text, result);
    struct error *error =
        convenience_get(context, evaluation->frame, node->text,
                        node->is_read_as_contents && !context->types_only, result);
    context->has_open_type |= !error && result->type->kind == TYPE_VOID;
    return error;
}

static struct error *check_storable(const struct value *value)
{
    __int128 contents;
    if (type_bare(value->type)->kind == TYPE_UNKNOWN || type_is_scalar(value->type))
        return value_integer(value, &contents);
    bool is_stored = value->place == VALUE_IN_MEMORY && type_size(value->type) > 0 &&
                     type_bare(value->type)->kind != TYPE_FUNCTION;
    return is_stored ? value_read(value, &contents, 1) : NULL;
}

/* A variable takes the type of what is assigned to it. */
struct error *evaluate_convenience_assignment(const struct evaluation *evaluation,
                                              const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    const char *name = node->operands[0]->text;
    struct value old = {0}, source;
    if (convenience_is_history(name) || !context->convenience)
        return error_format("the history cannot be changed; assign to a variable, such as $v");
    if (context->is_read_only)
        return error_format("$%s cannot be changed here", name);
    if (node->kind != NODE_ASSIGN)
        TRY(evaluate_node(evaluation, node->operands[0], &old));
    TRY(evaluate_node(evaluation, node->operands[1], &source));
    *result = node->kind == NODE_ASSIGN ? source : old;
    if (node->kind != NODE_ASSIGN)
        TRY(arithmetic_binary(node->operation, result, source));
    TRY(check_storable(result));
    if (context->types_only)
        context->has_open_type |= node->kind == NODE_ASSIGN;
    else
        TRY(convenience_set(context->convenience, name, result));
    if (node->kind == NODE_POST_UPDATE)
        *result = old;
    return NULL;
}

/* The arguments of a convenience function. */
struct convenience_call {
    const struct evaluation *evaluation;
    const struct convenience_function *function;
    struct value values[MOST_ARGUMENTS];
    struct buffer texts[MOST_ARGUMENTS]; /* of those that are strings */
    size_t count;
};

struct convenience_function {
    const char *name;
    const char *parameters;
    size_t least, most, string_count; /* the strings come first */
    struct error *(*run)(const struct convenience_call *call, uint64_t *result);
    bool takes_pattern, takes_any_caller;
};

static struct error *run_streq(const struct convenience_call *call, uint64_t *result)
{
    const struct buffer *texts = call->texts;
    *result = texts[0].size == texts[1].size &&
              memcmp(buffer_string(&texts[0]), buffer_string(&texts[1]), texts[0].size) == 0;
    return NULL;
}

static struct error *run_strlen(const struct convenience_call *call, uint64_t *result)
{
    *result = call->texts[0].size;
    return NULL;
}

/* As in gdb, the pattern must match at the start of the text. */
static struct error *match(const char *text, const char *pattern, uint64_t *result)
{
    regex_t compiled;
    regmatch_t found;
    char problem[200] = "it is too long";
    int code = strlen(pattern) > LONGEST_PATTERN ? -1 : regcomp(&compiled, pattern, REG_EXTENDED);
    if (code > 0)
        regerror(code, &compiled, problem, sizeof problem);
    if (code != 0)
        return error_of_kind(ERROR_USAGE, "bad regular expression: %s", problem);
    *result = regexec(&compiled, text, 1, &found, 0) == 0 && found.rm_so == 0;
    regfree(&compiled);
    return NULL;
}

static struct error *run_regex(const struct convenience_call *call, uint64_t *result)
{
    return match(buffer_string(&call->texts[0]), buffer_string(&call->texts[1]), result);
}

static struct error *read_bytes(struct value value, void *bytes, size_t size)
{
    uint64_t address;
    if (!type_is_scalar(value.type))
        return value_read(&value, bytes, size);
    TRY(value_as_integer(&value, &address));
    value = value_at(value.context, value.type, address);
    return value_read(&value, bytes, size);
}

static struct error *run_memeq(const struct convenience_call *call, uint64_t *result)
{
    uint64_t size;
    TRY(value_as_integer(&call->values[2], &size));
    if (size > LONGEST_TEXT)
        return error_format("$_memeq compares from 0 to %d bytes", LONGEST_TEXT);
    AUTO_FREE char *bytes = memory_allocate(2 * size + 1);
    TRY(read_bytes(call->values[0], bytes, size));
    TRY(read_bytes(call->values[1], bytes + size, size));
    *result = memcmp(bytes, bytes + size, size) == 0;
    return NULL;
}

static struct error *run_caller(const struct convenience_call *call, uint64_t *result)
{
    const struct frame *frame = call->evaluation->frame;
    const char *wanted = buffer_string(&call->texts[0]);
    uint64_t distance = 1;
    if (call->count == 2)
        TRY(value_as_integer(&call->values[1], &distance));
    if (!frame)
        return error_of_kind(ERROR_STATE, "there are no callers; use `run` or `attach` first");
    for (uint64_t level = 0; frame && level <= distance && !*result; level++) {
        if (level == distance || call->function->takes_any_caller) {
            if (call->function->takes_pattern)
                TRY(match(frame_function_name(frame), wanted, result));
            else
                *result = symbols_name_matches(frame_function_name(frame), wanted);
        }
        frame = frame_skip_hidden(frame_native_caller(frame));
    }
    return NULL;
}

static const struct convenience_function functions[] = {
    {"_streq", "STRING, STRING", 2, 2, 2, .run = run_streq},
    {"_strlen", "STRING", 1, 1, 1, .run = run_strlen},
    {"_regex", "STRING, PATTERN", 2, 2, 2, .run = run_regex},
    {"_memeq", "ADDRESS, ADDRESS, SIZE", 3, 3, 0, .run = run_memeq},
    {"_caller_is", "NAME[, LEVELS]", 1, 2, 1, .run = run_caller},
    {"_caller_matches", "PATTERN[, LEVELS]", 1, 2, 1, run_caller, .takes_pattern = true},
    {"_any_caller_is", "NAME[, LEVELS]", 1, 2, 1, run_caller, .takes_any_caller = true},
    {"_any_caller_matches", "PATTERN[, LEVELS]", 1, 2, 1, run_caller, true, true},
};

static void call_deinit(struct convenience_call *call)
{
    for (size_t index = 0; index < MOST_ARGUMENTS; index++)
        buffer_deinit(&call->texts[index]);
}

static struct error *run_function(const struct evaluation *evaluation,
                                  const struct convenience_function *function,
                                  const struct syntax_node *argument, struct value *result)
{
    CLEANUP(call_deinit) struct convenience_call call = {evaluation, .function = function};
    uint64_t number = 0;
    for (; argument && call.count < function->most; argument = argument->next, call.count++) {
        TRY(evaluate_node(evaluation, argument, &call.values[call.count]));
        if (call.count < function->string_count)
            TRY(error_prefix(
                value_text(&call.values[call.count], false, SIZE_MAX, &call.texts[call.count]),
                "argument %zu of $%s", call.count + 1, function->name));
    }
    if (argument || call.count < function->least)
        return error_of_kind(ERROR_USAGE, "usage: $%s(%s)", function->name, function->parameters);
    if (!evaluation->context->types_only)
        TRY(function->run(&call, &number));
    *result = value_of_integer(evaluation->context,
                               type_builtin(evaluation->context->types, BUILTIN_INT), number);
    return NULL;
}

/* A variable that has not been set counts as void here, although it is an error anywhere else. */
static struct error *evaluate_is_void(const struct evaluation *evaluation,
                                      const struct syntax_node *argument, struct value *result)
{
    AUTO_ERROR struct error *error = evaluate_node(evaluation, argument, result);
    if (error && !evaluate_is_convenience(argument))
        return TAKE(error);
    evaluation->context->has_open_type |= error != NULL;
    *result =
        arithmetic_truth(evaluation->context, error || type_bare(result->type)->kind == TYPE_VOID);
    return NULL;
}

static struct error *evaluate_as_string(const struct evaluation *evaluation,
                                        const struct syntax_node *argument, struct value *result)
{
    struct value_context *context = evaluation->context;
    TRY(evaluate_node(evaluation, argument, result));
    AUTO_FREE char *text =
        context->types_only ? string_copy("") : format_value(result, &(struct format_options){0});
    *result = value_of_text(context, text);
    return NULL;
}

struct error *evaluate_convenience_call(const struct evaluation *evaluation,
                                        const struct syntax_node *node, struct value *result)
{
    const char *name = node->operands[0]->text;
    const struct syntax_node *argument = node->operands[1];
    bool is_void = strcmp(name, "_isvoid") == 0;
    if (is_void || strcmp(name, "_as_string") == 0) {
        if (!argument || argument->next)
            return error_of_kind(ERROR_USAGE, "usage: $%s(VALUE)", name);
        return (is_void ? evaluate_is_void : evaluate_as_string)(evaluation, argument, result);
    }
    for (size_t index = 0; index < COUNT_OF(functions); index++)
        if (strcmp(functions[index].name, name) == 0)
            return run_function(evaluation, &functions[index], argument, result);
    return error_of_kind(ERROR_NOT_FOUND, "there is no function $%s; `help set` lists them", name);
}

static void mark(struct syntax_node *node, bool as_contents)
{
    for (; node; node = node->next) {
        bool is_own = node->operands[0] && evaluate_is_convenience(node->operands[0]);
        node->is_read_as_contents = as_contents;
        mark(node->operands[0], node->kind == NODE_INDEX || node->kind == NODE_SLICE ||
                                    (node->kind == NODE_BINARY && node->operands[1] &&
                                     node->operands[1]->kind == NODE_STRING));
        mark(node->operands[1], is_own && (node->kind == NODE_CALL || node->kind == NODE_ASSIGN));
        mark(node->operands[2], false);
    }
}

void evaluate_mark_contents(struct syntax_node *root)
{
    mark(root, true);
}
