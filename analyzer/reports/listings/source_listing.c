/* Source text with the cost of each line. */
#include "analyzer/model/openmp.h"
#include "analyzer/reports/listings/annotation.h"
#include "analyzer/reports/report.h"
#include "common/symbols/names.h"

#include <limits.h>

/* How far past a function's last line with code its closing brace is looked for. */
enum { CLOSING_BRACE_REACH = 12 };

/* Lines of one file, counted from 1. */
struct excerpt {
    const char *file;
    const char *name; /* of the function; NULL for the whole file */
    uint32_t first, last;
    bool is_python;
};

typedef ARRAY(struct excerpt) excerpt_array;

static bool is_same_file(const char *a, const char *b)
{
    return a && b && (a == b || strcmp(a, b) == 0);
}

/* The copies of a template, and one function in several programs, are one excerpt. */
static void add_excerpt(excerpt_array *excerpts, struct excerpt excerpt)
{
    ARRAY_FOREACH(known, excerpts) {
        if (is_same_file(known->file, excerpt.file) && known->first == excerpt.first) {
            known->last = MAX(known->last, excerpt.last);
            return;
        }
    }
    ARRAY_PUSH(excerpts, excerpt);
}

/* Extends `excerpt` over the body of an OpenMP region or task, if one that starts within it has
 * code at `address`. The same is done for the bodies that its instructions refer to. */
static void include_body(struct excerpt *excerpt, struct symbols *symbols, uint64_t address,
                         struct table *included)
{
    struct symbols_range range;
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    if (!openmp_is_body(symbols_code_at(symbols, address, &range)->name) ||
        table_find(included, range.start))
        return;
    /* gfortran does not say where a body is declared, so its first instruction must. */
    struct symbols_frame entry = levels[symbols_resolve(symbols, range.start, levels) - 1];
    if (!is_same_file(entry.file, excerpt->file) || (uint32_t)entry.line < excerpt->first ||
        (uint32_t)entry.line > excerpt->last + 1)
        return;
    table_insert(included, range.start);
    FOREACH_INSTRUCTION(instruction, symbols, range) {
        size_t level = symbols_resolve(symbols, instruction.address, levels) - 1;
        while (level > 0 && openmp_is_body(levels[level - 1].function->name))
            level--;
        if (is_same_file(levels[level].file, excerpt->file))
            excerpt->last = MAX(excerpt->last, (uint32_t)levels[level].line);
        if (instruction.reference || instruction.target)
            include_body(excerpt, symbols, instruction.reference ?: instruction.target, included);
    }
}

/* Code that is not position-independent refers to a body by a plain number, so the bodies that were
 * sampled are tried too. */
static void include_bodies(struct excerpt *excerpt, const struct stacks *stacks,
                           const struct listed_function *listed)
{
    struct symbols *symbols = listed->code.symbols;
    CLEANUP(table_deinit) struct table included = {0};
    ARRAY_FOREACH(each, &listed->code.instructions)
        if (each->instruction.reference)
            include_body(excerpt, symbols, each->instruction.reference, &included);
    ARRAY_FOREACH(frame, &stacks->frames) {
        const struct function *function = &stacks->functions.items[frame->function];
        if (symbols && function->object == listed->function.object &&
            openmp_is_body(function->name))
            include_body(excerpt, symbols, frame->address, &included);
    }
}

static struct excerpt excerpt_of_function(const struct stacks *stacks,
                                          const struct listed_function *listed)
{
    const struct function *function = &listed->function;
    struct excerpt excerpt = {function->file, function->name, function->line, function->line,
                              function->is_python};
    ARRAY_FOREACH(instruction, &listed->code.instructions) {
        /* Assembly has a line table, but nothing that says where a function is declared. */
        if (!excerpt.file)
            excerpt = (struct excerpt){instruction->own_file, function->name, instruction->own_line,
                                       0, false};
        if (is_same_file(instruction->own_file, excerpt.file))
            excerpt.last = MAX(excerpt.last, (uint32_t)instruction->own_line);
    }
    /* Generated code has no file to read, only the lines that it announced. */
    ARRAY_FOREACH(frame, &stacks->frames)
        if (stacks->functions.items[frame->function].name == function->name &&
            is_same_file(frame->file, excerpt.file))
            excerpt.last = MAX(excerpt.last, frame->line);
    excerpt.first = MAX(excerpt.first, 1);
    include_bodies(&excerpt, stacks, listed);
    return excerpt;
}

static void find_files(const struct stacks *stacks, const char *name, excerpt_array *excerpts)
{
    ARRAY_FOREACH(frame, &stacks->frames)
        if (frame->file && symbols_path_matches(frame->file, name))
            add_excerpt(excerpts, (struct excerpt){frame->file, NULL, 1, INT_MAX, false});
    ARRAY_FOREACH(object, &stacks->objects) {
        const char *file = excerpts->count == 0 && object->symbols
                               ? symbols_find_file(object->symbols, name)
                               : NULL;
        if (file)
            add_excerpt(excerpts, (struct excerpt){file, NULL, 1, INT_MAX, false});
    }
}

/* Only the lines with a cost are known, so the body of a Python function is found by its indent. */
static uint32_t last_python_line(const struct source_file *source, const struct excerpt *excerpt)
{
    if (strcmp(excerpt->name, "<module>") == 0)
        return source->line_count;
    size_t indent = strspn(source->lines[excerpt->first - 1], " \t");
    uint32_t last = excerpt->last;
    for (uint32_t line = last + 1; line <= (uint32_t)source->line_count; line++) {
        const char *text = source->lines[line - 1];
        size_t its_indent = strspn(text, " \t");
        if (strchr("#\r\n", text[its_indent]))
            continue;
        if (its_indent <= indent)
            break;
        last = line;
    }
    return last;
}

/* Optimised code often has no instruction for the last lines of a function. */
static uint32_t last_line(const struct source_file *source, const struct excerpt *excerpt)
{
    uint32_t count = source->line_count;
    if (excerpt->last >= count || excerpt->first > count)
        return count;
    if (excerpt->is_python)
        return last_python_line(source, excerpt);
    size_t indent = strspn(source->lines[excerpt->first - 1], " \t");
    for (uint32_t line = excerpt->last; line <= MIN(count, excerpt->last + CLOSING_BRACE_REACH);
         line++) {
        const char *text = source->lines[line - 1];
        size_t its_indent = strspn(text, " \t");
        if (its_indent <= indent &&
            (text[its_indent] == '}' || (line == excerpt->first && strchr(text, '}'))))
            return line;
    }
    return excerpt->last;
}

/* Groups by line number. */
static void group_by_line(const struct annotation *annotation, const char *file, uint32_t last,
                          struct grouping *result)
{
    const struct stacks *stacks = annotation->stacks;
    AUTO_FREE uint32_t *groups = memory_allocate_array(stacks->stacks.count, sizeof *groups);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        const struct code_frame *frame = stacks_frame(stacks, stack);
        groups[stack] =
            frame->line <= last && is_same_file(frame->file, file) ? frame->line : NO_GROUP;
    }
    profile_group(annotation->profile, stacks, groups, last + 1, result);
}

static const struct finding *note_findings(const struct annotation *annotation, const char *file,
                                           uint32_t line)
{
    const struct finding *first = NULL;
    ARRAY_FOREACH(finding, &annotation->findings) {
        if (finding->place.line != line || !is_same_file(finding->place.file, file))
            continue;
        annotation_note_finding(annotation, finding);
        first = first ? first : finding;
    }
    return first;
}

static void add_columns(struct sheet *sheet)
{
    sheet_add_program_column(sheet, "file", COLUMN_TEXT);
    sheet_add_column(sheet, "line", "Line", COLUMN_COUNT);
    sheet_add_column(sheet, "source", "Source", COLUMN_TEXT);
}

static struct error *list_excerpt(const struct annotation *annotation,
                                  const struct excerpt *excerpt)
{
    const struct source_file *source = NULL;
    TRY(annotation_open_source(annotation->view, excerpt->file, annotation->report, &source));
    uint32_t last = last_line(source, excerpt);
    AUTO_GROUPING struct grouping costs;
    group_by_line(annotation, excerpt->file, last, &costs);

    AUTO_FREE char *title = excerpt->name
                                ? string_format("Source of %s in %s", excerpt->name, excerpt->file)
                                : string_format("Source of %s", excerpt->file);
    struct sheet *sheet = annotation_add_sheet(annotation, title, add_columns);
    for (uint32_t line = excerpt->first; line <= last; line++) {
        AUTO_FREE char *text = annotation_source_text(source->lines[line - 1]);
        annotation_add_row(annotation, sheet, &costs, line,
                           note_findings(annotation, excerpt->file, line));
        sheet_put_text(sheet, excerpt->file);
        sheet_put_number(sheet, line);
        sheet_put_text(sheet, text);
    }
    return NULL;
}

/* A file that is missing is an error only if nothing else can be shown. */
static struct error *list_excerpts(const struct annotation *annotation,
                                   const excerpt_array *excerpts)
{
    ARRAY_FOREACH(excerpt, excerpts) {
        AUTO_ERROR struct error *error = list_excerpt(annotation, excerpt);
        if (error && excerpt == ARRAY_LAST(excerpts) && annotation->report->sheets.count == 0)
            return TAKE(error);
        if (error)
            report_warn(annotation->report, "%s", error->message);
    }
    return NULL;
}

static struct error *build_source(const struct view *view, struct report *report)
{
    const char *name = report->argument;
    AUTO_ANNOTATION struct annotation annotation;
    TRY(annotation_init(&annotation, view, report));
    AUTO_ARRAY excerpt_array excerpts = {0};
    ARRAY_FOREACH(listed, &annotation.functions) {
        struct excerpt excerpt = excerpt_of_function(annotation.stacks, listed);
        if (excerpt.file)
            add_excerpt(&excerpts, excerpt);
    }
    if (excerpts.count == 0)
        find_files(annotation.stacks, name, &excerpts);
    if (excerpts.count > 0)
        return list_excerpts(&annotation, &excerpts);
    if (annotation.functions.count > 0)
        return error_format("%s has no line information; build it with -g or install its debug "
                            "package, or use `disasm`",
                            name);
    return annotation_not_found(&annotation, "function or source file", name);
}

static const struct report_kind source = {
    .name = "source",
    .synonyms = "src",
    .argument = "FUNCTION|FILE",
    .summary = "Source of a function or file, with the cost of each line",
    .help = "Inlined code is charged to its own line and, inclusively, to the line that\n"
            "called it. A `!` marks a line that `advice` has something to say about.",
    .example = "source main",
    .shows_costs = true,
    .build = build_source,
};
REGISTRY_ADD(reports, source);
