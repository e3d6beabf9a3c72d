#include "analyzer/reports/findings.h"

#include "common/table.h"
#include "common/text.h"

static bool is_own_frame(const struct stacks *stacks, uint32_t stack)
{
    const char *file = stacks_frame(stacks, stack)->file;
    return file && !stacks->objects.items[stacks_function(stacks, stack)->object].is_external &&
           !strstr(file, "/include/c++/") && !text_starts_with(file, "/usr/include/") &&
           !text_starts_with(file, "/rustc/") && !strstr(file, "/compiler-rt/");
}

uint32_t findings_own_stack(const struct view *view, uint32_t stack)
{
    const struct stacks *stacks = analysis_stacks(view->analysis);
    for (uint32_t each = stack; each != ROOT_STACK; each = stacks->stacks.items[each].parent)
        if (is_own_frame(stacks, each))
            return each;
    return stack;
}

uint64_t findings_place_key(const struct view *view, uint32_t stack)
{
    const struct code_frame *frame =
        stacks_frame(analysis_stacks(view->analysis), findings_own_stack(view, stack));
    return hash_number(hash_number(frame->function) + (frame->line ? frame->line : frame->address));
}

char *findings_describe_place(const struct view *view, uint32_t stack)
{
    return stack == ROOT_STACK ? string_copy("an unknown place")
                               : view_describe_frame(view, findings_own_stack(view, stack));
}

static struct column *add_column(struct sheet *sheet, const char *prefix, const char *key,
                                 const char *heading, enum column_type type)
{
    AUTO_FREE char *full_key = string_format("%s%s", prefix, key);
    return sheet_add_column(sheet, full_key, heading, type);
}

void findings_add_place_columns(struct sheet *sheet, const char *prefix, const char *heading)
{
    add_column(sheet, prefix, "place", heading, COLUMN_TEXT)->flags = COLUMN_ONLY_IN_TEXT;
    add_column(sheet, prefix, "function", "", COLUMN_TEXT)->flags = COLUMN_NOT_IN_TEXT;
    add_column(sheet, prefix, "file", "", COLUMN_TEXT)->flags = COLUMN_NOT_IN_TEXT;
    add_column(sheet, prefix, "line", "", COLUMN_COUNT)->flags = COLUMN_NOT_IN_TEXT;
    add_column(sheet, prefix, "stack", "Stack", COLUMN_LINES);
}

void findings_put_place(const struct view *view, struct sheet *sheet, uint32_t stack)
{
    enum { PLACE_COLUMNS = 5 };
    if (stack == ROOT_STACK) {
        for (int i = 0; i < PLACE_COLUMNS; i++)
            sheet_skip(sheet);
        return;
    }
    const struct stacks *stacks = analysis_stacks(view->analysis);
    uint32_t own = findings_own_stack(view, stack);
    AUTO_FREE char *place = findings_describe_place(view, stack);
    sheet_put_text(sheet, place);
    sheet_put_text(sheet, stacks_function(stacks, own)->name);
    sheet_put_text(sheet, stacks_frame(stacks, own)->file);
    sheet_put_number(sheet, stacks_frame(stacks, own)->line);
    view_put_stack(view, sheet, stack);
}

bool findings_were_sought(const struct view *view, enum record_contents contents)
{
    ARRAY_FOREACH(experiment, &analysis_catalog(view->analysis)->experiments)
        if (experiment->contents & contents)
            return true;
    return false;
}
