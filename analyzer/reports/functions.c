/* The lists of costs: functions, lines, pcs and objects. */
#include "analyzer/reports/compare.h"
#include "analyzer/reports/report.h"

#include <inttypes.h>

static const struct function *function_of(const struct stacks *stacks,
                                          const struct code_frame *frame)
{
    return &stacks->functions.items[frame->function];
}

/* NULL for a made-up function. */
static const struct load_object *object_of(const struct stacks *stacks,
                                           const struct code_frame *frame)
{
    uint32_t object = function_of(stacks, frame)->object;
    return object == NO_OBJECT ? NULL : &stacks->objects.items[object];
}

static const char *function_name(const struct stacks *stacks, const struct code_frame *frame)
{
    return function_of(stacks, frame)->name;
}

static void add_place_columns(struct sheet *sheet)
{
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_program_column(sheet, "object", COLUMN_TEXT);
    sheet_add_program_column(sheet, "file", COLUMN_TEXT);
    sheet_add_program_column(sheet, "line", COLUMN_COUNT);
}

static void put_line(struct sheet *sheet, const struct stacks *stacks,
                     const struct code_frame *frame)
{
    sheet_put_text(sheet, function_name(stacks, frame));
    sheet_put_text(sheet, stacks_object_name(stacks, frame->function));
    sheet_put_text(sheet, frame->file);
    sheet_put_number_if(sheet, frame->file, frame->line);
}

static void put_function(struct sheet *sheet, const struct stacks *stacks,
                         const struct code_frame *frame)
{
    const struct function *function = function_of(stacks, frame);
    put_line(sheet, stacks,
             &(struct code_frame){frame->function, function->line, .file = function->file});
}

static struct error *build_list(const struct cost_list_kind *kind, const struct view *view,
                                struct report *report)
{
    return view->is_comparing ? compare_build(kind, view, report)
                              : cost_list_build(kind, view, report);
}

static struct key function_key(const struct stacks *stacks, const struct code_frame *frame,
                               bool across_builds)
{
    bool by_name = across_builds && frame->function != TOTAL_FUNCTION;
    return (struct key){.first =
                            by_name ? (uintptr_t)function_name(stacks, frame) : frame->function};
}

static struct error *build_functions(const struct view *view, struct report *report)
{
    static const struct cost_list_kind kind = {.title = "Functions",
                                               .key = function_key,
                                               .name = function_name,
                                               .add_columns = add_place_columns,
                                               .put_cells = put_function,
                                               .has_call_costs = true,
                                               .has_labels = true};
    return build_list(&kind, view, report);
}

static const struct report_kind functions = {
    .name = "functions",
    .summary = "Cost of each function",
    .help = "Exclusive cost is a function's own; inclusive cost adds what it called.\n"
            "Recursion counts once. Inlined functions have rows of their own.",
    .can_compare = true,
    .needs_only_sums = true,
    .shows_costs = true,
    .is_sorted = true,
    .build = build_functions,
};
REGISTRY_ADD(reports, functions);

/* Across builds a line is its distance from the start of its function, which edits elsewhere in
 * the file leave alone. */
static struct key line_key(const struct stacks *stacks, const struct code_frame *frame,
                           bool across_builds)
{
    const struct function *function = function_of(stacks, frame);
    struct key key = function_key(stacks, frame, across_builds);
    key.second = across_builds ? frame->file == function->file : (uintptr_t)frame->file;
    key.third = across_builds && key.second ? frame->line - function->line : frame->line;
    return key;
}

static struct error *build_lines(const struct view *view, struct report *report)
{
    static const struct cost_list_kind kind = {.title = "Lines",
                                               .key = line_key,
                                               .name = function_name,
                                               .add_columns = add_place_columns,
                                               .put_cells = put_line,
                                               .starts_with_location = true,
                                               .has_labels = true};
    return build_list(&kind, view, report);
}

static const struct report_kind lines = {
    .name = "lines",
    .summary = "Cost of each source line",
    .help = "Rows start with `file:line:`, as editors expect. Inlined code is charged\n"
            "to its own line and, inclusively, to the line that called it.",
    .can_compare = true,
    .needs_only_sums = true,
    .shows_costs = true,
    .is_sorted = true,
    .build = build_lines,
};
REGISTRY_ADD(reports, lines);

/* All the inlined levels of an address are one instruction. */
static struct key instruction_key(const struct stacks *stacks, const struct code_frame *frame,
                                  UNUSED bool across_builds)
{
    return (struct key){.first = function_of(stacks, frame)->object,
                        .second = frame->address,
                        .third = frame->address ? 0 : frame->function};
}

static void add_instruction_columns(struct sheet *sheet)
{
    sheet_add_column(sheet, "address", "Address", COLUMN_TEXT);
    sheet_add_text_column(sheet, "Name");
    size_t name = sheet->columns.count;
    add_place_columns(sheet);
    sheet->columns.items[name].flags = COLUMN_NOT_IN_TEXT;
}

static void put_instruction(struct sheet *sheet, const struct stacks *stacks,
                            const struct code_frame *frame)
{
    const struct load_object *object = object_of(stacks, frame);
    const char *name = function_name(stacks, frame);
    if (frame->address)
        sheet_put_format(sheet, "0x%" PRIx64, frame->address);
    else
        sheet_skip(sheet);
    if (frame->file)
        sheet_put_format(sheet, "%s in %s, at %s:%" PRIu32, name, object ? object->name : "?",
                         basename(frame->file), frame->line);
    else
        sheet_put_format(sheet, "%s%s%s", name, object ? " in " : "", object ? object->name : "");
    put_line(sheet, stacks, frame);
}

static struct error *build_pcs(const struct view *view, struct report *report)
{
    static const struct cost_list_kind kind = {.title = "Instructions",
                                               .key = instruction_key,
                                               .name = function_name,
                                               .add_columns = add_instruction_columns,
                                               .put_cells = put_instruction};
    return cost_list_build(&kind, view, report);
}

static const struct report_kind pcs = {
    .name = "pcs",
    .summary = "Cost of each instruction",
    .help = "Addresses are as linked in the object, so objdump shows the same. That\n"
            "of a call is its last byte.",
    .needs_only_sums = true,
    .shows_costs = true,
    .is_sorted = true,
    .build = build_pcs,
};
REGISTRY_ADD(reports, pcs);

static const char *object_name(const struct stacks *stacks, const struct code_frame *frame)
{
    const struct load_object *object = object_of(stacks, frame);
    return object ? object->name : function_name(stacks, frame);
}

static struct key object_key(const struct stacks *stacks, const struct code_frame *frame,
                             bool across_builds)
{
    const struct load_object *object = object_of(stacks, frame);
    if (!object)
        return (struct key){.second = frame->function};
    return (struct key){.first = across_builds ? (uintptr_t)object->name : (uintptr_t)object};
}

static void add_object_columns(struct sheet *sheet)
{
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_column(sheet, "path", "Path", COLUMN_TEXT);
    sheet_add_program_column(sheet, "build_id", COLUMN_TEXT);
}

static void put_object_cells(struct sheet *sheet, const struct stacks *stacks,
                             const struct code_frame *frame)
{
    const struct load_object *object = object_of(stacks, frame);
    sheet_put_text(sheet, object_name(stacks, frame));
    sheet_put_text(sheet, object && strchr(object->path, '/') ? object->path : NULL);
    sheet_put_text(sheet, object && *object->build_id ? object->build_id : NULL);
}

static struct error *build_objects(const struct view *view, struct report *report)
{
    static const struct cost_list_kind kind = {.title = "Load objects",
                                               .key = object_key,
                                               .name = object_name,
                                               .add_columns = add_object_columns,
                                               .put_cells = put_object_cells};
    return build_list(&kind, view, report);
}

static const struct report_kind objects = {
    .name = "objects",
    .summary = "Cost of each program and shared library",
    .can_compare = true,
    .needs_only_sums = true,
    .shows_costs = true,
    .is_sorted = true,
    .build = build_objects,
};
REGISTRY_ADD(reports, objects);
