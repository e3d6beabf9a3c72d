/* The arguments of a frame, and the result of a call, as text. */
#include "debugger/values/format.h"

#include "common/buffer.h"
#include "debugger/values/convenience.h"
#include "debugger/values/variable.h"

enum { ARGUMENT_MAX_STRING = 200 };

char *format_arguments(const struct frame *frame)
{
    struct format_options options = {.brief = true, .max_string = ARGUMENT_MAX_STRING};
    struct buffer out = {0};
    CLEANUP(type_pool_deinit) struct type_pool types = {.process = frame->thread->process};
    CLEANUP(value_context_deinit)
    struct value_context context = {.process = types.process, .types = &types};
    AUTO_ARRAY frame_variable_array variables = {0};
    variable_list(&context, frame, VARIABLE_PARAMETERS, &variables);
    ARRAY_FOREACH(variable, &variables) {
        AUTO_FREE char *text = format_value(&variable->value, &options);
        buffer_format(&out, "%s%s = %s", out.size ? ", " : "", variable->name, text);
    }
    return buffer_take(&out);
}

char *format_returned_value(struct thread *thread, uint64_t function_address)
{
    CLEANUP(type_pool_deinit) struct type_pool types = {.process = thread->process};
    CLEANUP(value_context_deinit)
    struct value_context context = {.process = thread->process, .types = &types};
    struct value value;
    AUTO_ERROR struct error *error = variable_returned(&context, thread, function_address, &value);
    if (thread->process->host->convenience)
        convenience_hold_result(thread->process->host->convenience, error ? NULL : &value);
    if (error)
        return string_format("<%s>", error->message);
    return value.type->kind == TYPE_VOID ? NULL : format_value(&value, &(struct format_options){0});
}
