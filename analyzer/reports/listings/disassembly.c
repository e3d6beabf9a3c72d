/* Instructions with the cost of each, alone or under the source lines that they came from. */
#include "analyzer/reports/listings/annotation.h"
#include "analyzer/reports/report.h"
#include "common/symbols/abbreviate.h"
#include "common/table.h"

#include <inttypes.h>

struct listing {
    const struct annotation *annotation;
    const struct listed_function *listed;
    bool shows_source;
    struct sheet *sheet;
    struct grouping instruction_costs;
    struct grouping run_costs; /* of each run of instructions from one line, by its first */
};

static bool starts_run(const struct machine_code *code, size_t index)
{
    const struct listed_instruction *items = code->instructions.items;
    return index == 0 || items[index].instruction.address == code->entry ||
           items[index].innermost.file != items[index - 1].innermost.file ||
           items[index].innermost.line != items[index - 1].innermost.line;
}

static void group_costs(struct listing *listing)
{
    const struct stacks *stacks = listing->annotation->stacks;
    const struct machine_code *code = &listing->listed->code;
    AUTO_FREE uint32_t *groups = memory_allocate_array(stacks->stacks.count, sizeof *groups);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        const struct listed_instruction *found =
            stacks_function(stacks, stack)->object == listing->listed->function.object
                ? machine_code_find(code, stacks_frame(stacks, stack)->address)
                : NULL;
        groups[stack] = found ? found - code->instructions.items : NO_GROUP;
    }
    const struct profile *profile = listing->annotation->profile;
    profile_group(profile, stacks, groups, code->instructions.count, &listing->instruction_costs);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++)
        while (groups[stack] != NO_GROUP && !starts_run(code, groups[stack]))
            groups[stack]--;
    profile_group(profile, stacks, groups, code->instructions.count, &listing->run_costs);
}

/* Warns of each file that cannot be read or has changed, once. */
static void check_sources(const struct annotation *annotation)
{
    CLEANUP(table_deinit) struct table uses = {0}; /* by the address of the path */
    ARRAY_FOREACH(listed, &annotation->functions) {
        ARRAY_FOREACH(instruction, &listed->code.instructions) {
            const char *path = instruction->innermost.file;
            const struct source_file *source = NULL;
            if (!path || (*table_insert(&uses, (uintptr_t)path))++)
                continue;
            AUTO_ERROR struct error *error =
                annotation_open_source(annotation->view, path, annotation->report, &source);
            if (error)
                report_warn(annotation->report, "%s", error->message);
        }
    }
}

/* The text of the frame's line, or NULL. */
static char *source_text(const struct listing *listing, const struct symbols_frame *frame)
{
    const struct source_file *source = NULL;
    if (!listing->shows_source || !frame->file)
        return NULL;
    error_destroy(source_files_open(listing->annotation->view->sources, frame->file, &source));
    if (!source || frame->line < 1 || frame->line > source->line_count)
        return NULL;
    const char *line = source->lines[frame->line - 1];
    return annotation_source_text(line + strspn(line, " \t"));
}

static void add_columns(struct sheet *sheet)
{
    sheet_add_text_column(sheet, "Instructions");
    const char *const keys[] = {"address", "instruction", "name", "file", "source"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        sheet_add_program_column(sheet, keys[i], COLUMN_TEXT);
    sheet_add_program_column(sheet, "line", COLUMN_COUNT);
}

static void add_source_row(const struct listing *listing, uint32_t index, const char *text)
{
    const struct listed_instruction *first = &listing->listed->code.instructions.items[index];
    const struct symbols_frame *frame = &first->innermost;
    annotation_add_row(listing->annotation, listing->sheet, &listing->run_costs, index, NULL);
    AUTO_FREE char *name = abbreviate_name(frame->function->short_name);
    AUTO_FREE char *inlining =
        strcmp(frame->function->name, listing->listed->function.name) != 0
            ? string_format("  [%s, inlined at line %d]", name, first->own_line)
            : NULL;
    sheet_put_format(listing->sheet, "%s:%d: %s%s", basename(frame->file), frame->line,
                     text ? text : "", inlining ? inlining : "");
}

static const struct finding *note_findings(const struct listing *listing,
                                           const struct listed_instruction *instruction)
{
    const struct annotation *annotation = listing->annotation;
    const struct finding *first = NULL;
    ARRAY_FOREACH(finding, &annotation->findings) {
        if (annotation->stacks->functions.items[finding->place.function].object !=
                listing->listed->function.object ||
            machine_code_find(&listing->listed->code, finding->place.address) != instruction)
            continue;
        annotation_note_finding(annotation, finding);
        first = first ? first : finding;
    }
    return first;
}

static void add_instruction_rows(const struct listing *listing, uint32_t index)
{
    const struct machine_code *code = &listing->listed->code;
    const struct listed_instruction *item = &code->instructions.items[index];
    const struct symbols_frame *frame = &item->innermost;
    struct sheet *sheet = listing->sheet;
    size_t first_row = sheet->rows.count;
    AUTO_FREE char *source = source_text(listing, frame);
    /* For programs each cost is in one row, so that a column adds up. */
    if (listing->shows_source && frame->file && starts_run(code, index) &&
        !listing->annotation->view->is_for_programs)
        add_source_row(listing, index, source);

    annotation_add_row(listing->annotation, sheet, &listing->instruction_costs, index,
                       note_findings(listing, item));
    AUTO_FREE char *text = machine_code_text(code, &item->instruction);
    sheet_put_format(sheet, "%8" PRIx64 ":  %s", item->instruction.address, text);
    sheet_put_format(sheet, "0x%" PRIx64, item->instruction.address);
    sheet_put_text(sheet, text);
    sheet_put_text(sheet, frame->function->name);
    sheet_put_text(sheet, frame->file);
    sheet_put_text(sheet, source);
    if (frame->file)
        sheet_put_number(sheet, frame->line);
    sheet->rows.items[first_row].starts_group =
        index != machine_code_start(code) &&
        (index == 0 ||
         item[-1].instruction.address + item[-1].instruction.size != item->instruction.address);
}

static void list_function(const struct annotation *annotation, const struct listed_function *listed,
                          bool shows_source)
{
    AUTO_FREE char *title =
        string_format("Instructions of %s in %s", listed->function.name,
                      annotation->stacks->objects.items[listed->function.object].name);
    struct listing listing = {.annotation = annotation,
                              .listed = listed,
                              .shows_source = shows_source,
                              .sheet = annotation_add_sheet(annotation, title, add_columns)};
    group_costs(&listing);
    size_t count = listed->code.instructions.count;
    size_t start = machine_code_start(&listed->code);
    for (size_t i = 0; i < count; i++)
        add_instruction_rows(&listing, (start + i) % count);
    grouping_deinit(&listing.instruction_costs);
    grouping_deinit(&listing.run_costs);
}

static struct error *build_listing(const struct view *view, struct report *report)
{
    const char *name = report->argument;
    bool shows_source = strcmp(report->name, "disasm") == 0;
    AUTO_ANNOTATION struct annotation annotation;
    TRY(annotation_init(&annotation, view, report));
    if (annotation.functions.count == 0)
        return annotation_not_found(&annotation, "function", name);
    ARRAY_FOREACH(listed, &annotation.functions)
        if (listed->code.instructions.count > 0)
            list_function(&annotation, listed, shows_source);
    if (report->sheets.count == 0 && annotation.functions.items[0].function.is_python)
        return error_format("%s is a Python function, which has no machine code; use `source`",
                            name);
    if (report->sheets.count == 0)
        return error_format("%s has no instructions to read: it is generated code, part of the "
                            "kernel, or in a file that is gone; `pcs` lists its addresses",
                            name);
    if (shows_source)
        check_sources(&annotation);
    return NULL;
}

static const struct report_kind disasm = {
    .name = "disasm",
    .argument = "FUNCTION",
    .summary = "Instructions of a function under their source lines, with costs",
    .help = "A sample is usually charged to the instruction after the one that was slow.\n"
            "A source line shows the sum of the instructions under it.",
    .example = "disasm main",
    .shows_costs = true,
    .build = build_listing,
};
REGISTRY_ADD(reports, disasm);

static const struct report_kind assembly = {
    .name = "asm",
    .argument = "FUNCTION",
    .summary = "Instructions of a function with costs, without the source",
    .example = "asm main",
    .shows_costs = true,
    .build = build_listing,
};
REGISTRY_ADD(reports, assembly);
