/* whatis, which and whereis. */
#include "commands/dbx/completers.h"
#include "commands/dbx/event_syntax.h"
#include "commands/dbx/fields.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "engine/code_places.h"
#include "engine/machine_state.h"
#include "engine/program_names.h"
#include "engine/type_outline.h"
#include "engine/user_variables.h"
#include "engine/variables.h"

#include <ctype.h>
#include <inttypes.h>

static void print_gap(const struct layout_row *row)
{
    uint64_t bytes = row->bit_size / 8, bits = row->bit_size % 8;
    AUTO_BUFFER struct buffer size = {0};
    if (bytes)
        buffer_format(&size, "%" PRIu64 "-byte%s", bytes, bits ? " and " : "");
    if (bits)
        buffer_format(&size, "%" PRIu64 "-bit", bits);
    terminal_print_styled(stdout, TERMINAL_YELLOW, "%17s%*s/* %s %s */", "", (int)row->depth * 4,
                          "", buffer_string(&size), row->kind == LAYOUT_HOLE ? "hole" : "padding");
    putchar('\n');
}

/* A bit-field's offset and size are BYTES:BITS. */
static void print_layout_row(const struct layout_row *row)
{
    if (!row->text) {
        print_gap(row);
        return;
    }
    AUTO_FREE char *offset =
        row->kind == LAYOUT_VIRTUAL_BASE ? string_copy("varies")
        : row->is_bit_field
            ? string_format("%" PRIu64 ":%" PRIu64, row->bit_offset / 8, row->bit_offset % 8)
            : string_format("%" PRIu64, row->bit_offset / 8);
    AUTO_FREE char *size = row->is_bit_field ? string_format(":%" PRIu64, row->bit_size)
                                             : string_format("%" PRIu64, row->bit_size / 8);
    terminal_print(stdout, "%7s %7s  %*s%s%s\n", offset, size, (int)row->depth * 4, "", row->text,
                   row->kind == LAYOUT_MEMBER      ? ";"
                   : row->kind == LAYOUT_STRUCTURE ? ":"
                                                   : " (base)");
}

static void name_layout_row(const struct layout_row *row)
{
    static const char *const kinds[] = {
        [LAYOUT_MEMBER] = "member", [LAYOUT_STRUCTURE] = "structure",
        [LAYOUT_BASE] = "base",     [LAYOUT_VIRTUAL_BASE] = "virtual_base",
        [LAYOUT_HOLE] = "hole",     [LAYOUT_PADDING] = "padding"};
    RESULT_ITEM("layout");
    result_text("kind", kinds[row->kind]);
    result_text("declaration", row->text);
    result_count("depth", row->depth);
    if (row->kind != LAYOUT_VIRTUAL_BASE)
        result_count("offset_bits", row->bit_offset);
    result_count("size_bits", row->bit_size);
}

static struct error *print_layout(struct session *session, const char *text)
{
    CLEANUP(layout_rows_deinit) layout_row_array rows = {0};
    TRY(session_lay_out(session, text, &rows));
    printf("%7s %7s\n", "offset", "size");
    ARRAY_FOREACH(row, &rows) {
        name_layout_row(row);
        print_layout_row(row);
    }
    return NULL;
}

static void name_type(struct session *session, const char *text, bool wants_definition)
{
    struct type_outline type;
    if (!results_are_wanted() ||
        error_occurred(session_outline_type(session, text, wants_definition, &type)))
        return;
    result_text("type", type.name);
    if (type.size)
        result_count("size_bytes", type.size);
    ARRAY_FOREACH(member, &type.members) {
        RESULT_ITEM(member->type ? "members" : "enumerators");
        result_text("name", member->name);
        result_text("type", member->type);
        if (member->is_base)
            result_flag("base", true);
        if (member->is_static)
            result_flag("static", true);
        if (!member->type)
            result_number("number", member->number);
    }
    type_outline_deinit(&type);
}

static struct error *run_whatis(struct shell *shell, const struct invocation *call)
{
    const char *text = call->text;
    bool has_option =
        text[0] == '-' && text[1] && strchr("teno", text[1]) && isspace((unsigned char)text[2]);
    bool wants_definition = has_option && text[1] == 't';
    if (has_option)
        text += 2 + strspn(text + 2, " \t");
    if (has_option && call->text[1] == 'o')
        return print_layout(session_of(shell), text);
    AUTO_FREE char *declaration = NULL;
    TRY(session_declare(session_of(shell), text, wants_definition, &declaration));
    result_text("declaration", declaration);
    name_type(session_of(shell), text, wants_definition);
    terminal_print(stdout, "%s\n", declaration);
    return NULL;
}

static const char *const definition_kinds[] = {
    [DEFINITION_VARIABLE] = "variable",     [DEFINITION_FUNCTION] = "function",
    [DEFINITION_ENUMERATOR] = "enumerator", [DEFINITION_TYPE] = "type",
    [DEFINITION_NAMESPACE] = "namespace",   [DEFINITION_MEMBER] = "member"};

/* dbx's fully qualified name: `program`file.c`function`name. */
static void print_qualified(const struct definition *definition)
{
    RESULT_ITEM("definitions");
    result_text("name", definition->name);
    result_text("kind", definition_kinds[definition->kind]);
    result_text("module", definition->module);
    result_text("file", definition->file);
    result_text("function", definition->function);
    const char *parts[] = {definition->module, definition->file ? basename(definition->file) : NULL,
                           definition->function, definition->name};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            terminal_print(stdout, definition->kind == DEFINITION_MEMBER ? "this->%s" : "`%s",
                           parts[i]);
    putchar('\n');
}

static struct error *run_which(struct shell *shell, const struct invocation *call)
{
    struct definition definition;
    if (!session_resolve_name(session_of(shell), call->text, &definition))
        return error_of_kind(ERROR_NOT_FOUND,
                             "\"%s\" is not defined here; `whereis` looks everywhere", call->text);
    print_qualified(&definition);
    return NULL;
}

static struct error *name_address(struct session *session, const char *text)
{
    uint64_t address;
    TRY(session_need_program(session));
    TRY(session_evaluate_integer(session, text, &address));
    AUTO_FREE char *name = session_address_name(session, address);
    if (!name)
        return error_of_kind(ERROR_NOT_FOUND, "%s is in no function or variable that has a name",
                             text);
    fields_of_address(session, address);
    result_text("module", session_module_at(session, address));
    terminal_print(stdout, "`%s`%s\n", session_module_at(session, address), name);
    return NULL;
}

static void print_line_code(struct session *session, const struct line_code *code)
{
    AUTO_FREE char *start = session_address_name(session, code->start);
    RESULT_ITEM("ranges");
    result_text("file", code->source.file);
    result_number("line", code->source.line);
    fields_of_address(session, code->start);
    result_address("end", code->end);
    terminal_print(stdout,
                   "line %d of \"%s\" starts at 0x%" PRIx64 " <%s> and ends at 0x%" PRIx64 "\n",
                   code->source.line, session_shortest_file_name(session, code->source.file),
                   code->start, start ?: "?", code->end);
}

/* `text` is [FILE:]LINE, [FILE:]FUNCTION, or empty for the current line. `*file` owns a name. */
static struct error *parse_line(struct session *session, const char *text,
                                struct source_position *line, char **file)
{
    const char *colon = strrchr(text, ':');
    *line = session_source_position(session);
    if (text_is_number(colon ? colon + 1 : text)) {
        TRY(event_syntax_parse_line(text, line->file, file, &line->line));
        line->file = *file ?: line->file;
    } else if (*text) {
        const char *function = event_syntax_split_function(text, file);
        TRY(*file ? session_find_function_in(session, *file, function, line)
                  : session_find_function(session, function, line));
    }
    return line->file ? NULL
                      : error_of_kind(ERROR_NOT_FOUND, "there is no debug information for %s",
                                      *text ? text : "the current function");
}

/* Of an inlined or a template line, the current function's copy is the one that is meant. */
static void keep_current_code(struct session *session, line_code_array *found)
{
    struct frame_info frame;
    bool is_here = false;
    if (error_occurred(session_current_frame(session, &frame)))
        return;
    uint64_t function = session_function_start(session, frame.pc);
    ARRAY_FOREACH(code, found)
        is_here |= session_function_start(session, code->start) == function;
    ARRAY_REMOVE_IF(code, found,
                    is_here && session_function_start(session, code->start) != function);
}

static struct error *locate_line(struct session *session, const char *text)
{
    AUTO_ARRAY line_code_array found = {0};
    AUTO_FREE char *file = NULL;
    struct source_position line = {0};
    uint64_t address;
    TRY(session_need_program(session));
    if (*text == '*') {
        TRY(session_evaluate_integer(session, text + 1, &address));
        if (!session_line_code_at(session, address, ARRAY_PUSH(&found, (struct line_code){0})))
            return error_of_kind(ERROR_NOT_FOUND, "no line is known for 0x%" PRIx64, address);
    } else {
        TRY(parse_line(session, text, &line, &file));
        session_find_line_code(session, line, &found);
        if (!*text)
            keep_current_code(session, &found);
    }
    if (!found.count)
        return error_of_kind(ERROR_NOT_FOUND, "no code is loaded for line %d of \"%s\" or after it",
                             line.line, line.file);
    if (line.line && found.items[0].source.line != line.line &&
        text_is_number(text + (file ? strlen(file) + 1 : 0)))
        printf("line %d has no code\n", line.line);
    ARRAY_FOREACH(code, &found)
        print_line_code(session, code);
    session_set_address(session, "_", found.items[0].start);
    return NULL;
}

static struct error *run_whereis(struct shell *shell, const struct invocation *call)
{
    if (text_starts_with(call->text, "-a "))
        return name_address(session_of(shell), call->text + strlen("-a "));
    if (strcmp(call->text, "-l") == 0 || text_starts_with(call->text, "-l "))
        return locate_line(session_of(shell), call->text + 2 + strspn(call->text + 2, " "));
    AUTO_ARRAY definition_array found = {0};
    TRY(session_find_definitions(session_of(shell), call->text, &found));
    ARRAY_FOREACH(definition, &found) {
        AUTO_FREE char *label = string_format("%s:", definition_kinds[definition->kind]);
        printf("%-11s ", label);
        print_qualified(definition);
    }
    return found.count
               ? NULL
               : error_of_kind(
                     ERROR_NOT_FOUND,
                     "nothing is named %s; what a library defines appears once it is loaded",
                     call->text);
}

static const struct command commands[] = {
    {
        .name = "whatis",
        .arguments = "[-t | -o] NAME | EXPRESSION | TYPE",
        .summary = "Show a declaration, the type of an expression, or a type's definition",
        .help = "With -t it defines the type that an expression has or points to. -o shows "
                "the\noffsets and sizes of that type's members, and the holes between them.",
        .example = "whatis node\nwhatis -t node\nwhatis struct tree",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_REDIRECTS,
        .run = run_whatis,
        .complete = complete_expression,
    },
    {
        .name = "which",
        .arguments = "NAME",
        .summary = "Show which of the things with this name an expression would use",
        .example = "which count",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_which,
        .complete = complete_expression,
    },
    {
        .name = "whereis",
        .arguments = "NAME\n-a ADDRESS\n-l [[FILE:]LINE | [FILE:]FUNCTION | *ADDRESS]",
        .summary = "List everything that has this name, name an address, or find a line's code",
        .example = "whereis count\nwhereis -a $pc",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_REDIRECTS,
        .run = run_whereis,
        .complete = complete_expression,
    },
    {0},
};

static const struct dbx_family family = {.title = "Data", .order = 43, .commands = commands};
DBX_FAMILY(family);
