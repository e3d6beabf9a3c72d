#include "debugger/python/python.h"

#include "common/text.h"
#include "debugger/values/variable.h"

static char *declare(struct type *type, const char *name)
{
    while (!type->name && type->target)
        type = type->target;
    return *name ? string_format("%s: %s", name, type->name) : string_copy(type->name);
}

static char *declare_in_full(struct type *type)
{
    return declare(type, "");
}

/* Such names, which every module and class has, would bury the program's own. */
static bool is_special(const char *name)
{
    return text_starts_with(name, "__") && text_ends_with(name, "__");
}

static void list_variables(struct value_context *context, const struct frame *frame,
                           bool only_parameters, frame_variable_array *result)
{
    struct python_heap heap;
    AUTO_PYTHON_VARIABLES python_variable_array locals = {0};
    if (!python_heap_init(&heap, frame->thread->process))
        return;
    python_list_locals(&heap, frame->python.frame, frame->python.code, &locals);
    ARRAY_FOREACH(local, &locals)
        if (local->is_parameter || (!only_parameters && !is_special(local->name)))
            ARRAY_PUSH(result,
                       (struct frame_variable){
                           arena_adopt(&context->scratch.memory, TAKE(local->name)),
                           local->is_parameter, python_value(&heap, context, local->object)});
}

const struct language python_language = {
    .codes = {LANGUAGE_OF_PYTHON_FRAMES},
    .parse = python_parse,
    .declare = declare,
    .declare_in_full = declare_in_full,
    .list_variables = list_variables,
};
REGISTRY_ADD(languages, python_language);
