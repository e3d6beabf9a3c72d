#include "analyzer/model/frame_choice.h"

#include "common/format/python_address.h"
#include "common/text.h"

/* Stands for the interpreter where it runs no Python code, as when it starts. */
static const char interpreter_name[] = "<Python-interpreter>";

void frame_choice_deinit(struct frame_choice *choice)
{
    ARRAY_DEINIT(&choice->stacks);
}

static bool is_named_as_python(const char *object)
{
    return text_starts_with(object, "python3") || text_starts_with(object, "libpython3") ||
           strcmp(object, "python") == 0;
}

/* For a program that has the interpreter linked into it, beside code of its own. */
static bool looks_like_interpreter(const struct function *function)
{
    static const char *const folders[] = {"/Objects/", "/Python/", "/Parser/", "/Modules/",
                                          "/Include/"};
    const char *name = function->name + (function->name[0] == '_');
    for (size_t i = 0; function->file && i < COUNT_OF(folders); i++)
        if (strstr(function->file, folders[i]))
            return true;
    return text_starts_with(name, "Py") || (name[0] == '<' && !function->file);
}

static bool is_of_interpreter(const struct stacks *stacks, const struct function *function)
{
    const struct load_object *object = &stacks->objects.items[function->object];
    return object->holds_interpreter &&
           (is_named_as_python(object->name) || looks_like_interpreter(function));
}

/* Leaves out the frames at the end of `stack` that only start a process, a thread or Python. */
static uint32_t without_startup(const struct stacks *stacks, uint32_t stack)
{
    for (;; stack = stacks->stacks.items[stack].parent) {
        const struct function *function = stacks_function(stacks, stack);
        if (strcmp(function->name, interpreter_name) != 0 &&
            strcmp(function->name, "_start") != 0 &&
            !text_starts_with(stacks->objects.items[function->object].name, "libc.so"))
            return stack;
    }
}

static struct chosen_stack call_in_python(struct stack_builder *builder, struct chosen_stack caller,
                                          uint32_t frame)
{
    const struct stacks *stacks = &builder->stacks;
    const struct function *function =
        &stacks->functions.items[stacks->frames.items[frame].function];
    bool is_python = function->is_python;
    if (caller.has_python &&
        (is_of_interpreter(stacks, function) ||
         strcmp(stacks_function(stacks, caller.shown)->name, PYTHON_GIL_FUNCTION) == 0))
        return caller;
    if (!caller.has_python && (is_python || is_of_interpreter(stacks, function))) {
        caller.shown = without_startup(stacks, caller.shown);
        frame = is_python ? frame : stack_builder_made_up_frame(builder, interpreter_name);
    }
    return (struct chosen_stack){stack_builder_call_frame(builder, caller.shown, frame),
                                 caller.has_python || is_python};
}

/* A parent has a lower number than its child, so each answer follows from an earlier one. */
uint32_t frame_choice_apply(struct frame_choice *choice, struct stack_builder *builder,
                            uint32_t stack)
{
    if (choice->frames == FRAMES_MIXED)
        return stack;
    if (choice->stacks.count == 0)
        ARRAY_PUSH(&choice->stacks, (struct chosen_stack){ROOT_STACK, false});
    for (uint32_t number = choice->stacks.count; number <= stack; number++) {
        struct stack_node node = builder->stacks.stacks.items[number];
        struct chosen_stack result = choice->stacks.items[node.parent];
        if (choice->frames == FRAMES_PYTHON)
            result = call_in_python(builder, result, node.frame);
        else if (!stacks_function(&builder->stacks, number)->is_python)
            result.shown = stack_builder_call_frame(builder, result.shown, node.frame);
        ARRAY_PUSH(&choice->stacks, result);
    }
    return choice->stacks.items[stack].shown;
}
