#include "analyzer/reports/own_place.h"

#include "common/symbols/abbreviate.h"
#include "common/table.h"
#include "common/text.h"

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

/* Without debug information, only its name shows that a function came from a library's header. */
static bool has_library_name(const char *name)
{
    static const char *const starts[] = {
        "std::",   "__gnu_cxx::", "__gthread_",       "operator new",
        "__rust_", "__rdl_",      "alloc::raw_vec::", "alloc::alloc::"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(name, starts[i]))
            return true;
    return false;
}

static bool is_library_frame(const struct stacks *stacks, uint32_t stack)
{
    const struct code_frame *frame = stacks_frame(stacks, stack);
    const struct function *function = stacks_function(stacks, stack);
    return frame->function == EXTERNAL_FUNCTION ||
           stacks->objects.items[function->object].is_external ||
           source_is_from_system(frame->file) || has_library_name(function->name) ||
           serves_python(stacks, stack);
}

uint32_t own_place_head(const struct view *view, uint32_t stack)
{
    const struct stacks *stacks = analysis_known_stacks(view->analysis);
    uint32_t head = stack;
    while (head != ROOT_STACK && is_library_frame(stacks, head))
        head = stacks->stacks.items[head].parent;
    bool is_entry_point =
        stacks->stacks.items[head].depth == 1 && !stacks_frame(stacks, head)->file;
    return is_entry_point || stacks_function(stacks, head)->object == NO_OBJECT ? stack : head;
}

void own_place_put_stack(const struct view *view, struct sheet *sheet, uint32_t stack)
{
    const struct stacks *stacks = analysis_known_stacks(view->analysis);
    uint32_t head = view->is_for_programs ? stack : own_place_head(view, stack);
    AUTO_BUFFER struct buffer lines = {0};
    view_describe_stack(view, head, &lines);
    if (head != stack) {
        uint32_t callee = stack;
        while (stacks->stacks.items[callee].parent != head)
            callee = stacks->stacks.items[callee].parent;
        AUTO_FREE char *name = abbreviate_name(stacks_function(stacks, callee)->name);
        buffer_append_string(&lines, "(inside a call of ");
        text_append_safe(&lines, name);
        buffer_append_string(&lines, ")\n");
    }
    sheet_put_text(sheet, lines.bytes);
    sheet_link_cell(sheet, stack);
}

void own_place_add_head_columns(struct sheet *sheet)
{
    sheet_add_program_column(sheet, "function", COLUMN_TEXT);
    sheet_add_program_column(sheet, "object", COLUMN_TEXT);
    sheet_add_program_column(sheet, "file", COLUMN_TEXT);
    sheet_add_program_column(sheet, "line", COLUMN_COUNT);
}

void own_place_put_head(const struct view *view, struct sheet *sheet, uint32_t stack)
{
    const struct stacks *stacks = analysis_known_stacks(view->analysis);
    uint32_t head = own_place_head(view, stack);
    const struct code_frame *frame = stacks_frame(stacks, head);
    sheet_put_text(sheet, head == ROOT_STACK ? NULL : stacks_function(stacks, head)->name);
    sheet_put_text(sheet, stacks_object_name(stacks, frame->function));
    sheet_put_text(sheet, frame->file);
    sheet_put_number_if(sheet, frame->file, frame->line);
}

void own_place_add_site_columns(struct sheet *sheet)
{
    sheet->has_long_names = true;
    sheet_add_program_column(sheet, "name", COLUMN_TEXT);
    sheet_add_text_column(sheet, "Function");
    sheet_add_column(sheet, "stack", "Stack", COLUMN_LINES);
    own_place_add_head_columns(sheet);
}

void own_place_put_site(const struct view *view, struct sheet *sheet, uint32_t stack)
{
    const struct stacks *stacks = analysis_known_stacks(view->analysis);
    sheet_put_text(sheet, stacks_function(stacks, stack)->name);
    sheet_put_text(sheet, stacks_function(stacks, own_place_head(view, stack))->name);
    own_place_put_stack(view, sheet, stack);
    own_place_put_head(view, sheet, stack);
}
