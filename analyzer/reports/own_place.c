#include "analyzer/reports/own_place.h"

#include "common/table.h"

/* Whether the innermost frame is the interpreter's, and was called by a Python function. */
static bool serves_python(const struct stacks *stacks, uint32_t stack)
{
    if (!stacks->objects.items[stacks_function(stacks, stack)->object].holds_interpreter)
        return false;
    for (uint32_t each = stack; each != ROOT_STACK; each = stacks->stacks.items[each].parent)
        if (stacks_function(stacks, each)->is_python)
            return true;
    return false;
}

static bool is_own_frame(const struct stacks *stacks, uint32_t stack)
{
    const char *file = stacks_frame(stacks, stack)->file;
    return file && !stacks->objects.items[stacks_function(stacks, stack)->object].is_external &&
           !source_is_from_system(file) && !serves_python(stacks, stack);
}

uint32_t own_place_stack(const struct view *view, uint32_t stack)
{
    const struct stacks *stacks = analysis_stacks(view->analysis);
    for (uint32_t each = stack; each != ROOT_STACK; each = stacks->stacks.items[each].parent)
        if (is_own_frame(stacks, each))
            return each;
    return stack;
}

uint64_t own_place_key(const struct view *view, uint32_t stack)
{
    const struct code_frame *frame =
        stacks_frame(analysis_stacks(view->analysis), own_place_stack(view, stack));
    return hash_number(hash_number(frame->function) + (frame->line ? frame->line : frame->address));
}

char *own_place_describe(const struct view *view, uint32_t stack)
{
    return stack == ROOT_STACK ? string_copy("an unknown place")
                               : view_describe_frame(view, own_place_stack(view, stack));
}

void own_place_add_columns(struct sheet *sheet, const char *prefix, const char *heading)
{
    AUTO_FREE char *key = string_format("%sstack", prefix);
    view_add_place_columns(sheet, prefix, heading);
    sheet_add_column(sheet, key, "Stack", COLUMN_LINES);
}

void own_place_put(const struct view *view, struct sheet *sheet, uint32_t stack)
{
    view_put_place(view, sheet, own_place_stack(view, stack));
    view_put_stack(view, sheet, stack);
}
