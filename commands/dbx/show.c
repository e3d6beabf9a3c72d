#include "commands/dbx/show.h"

#include "commands/dbx/analyze_cost.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/highlight.h"
#include "commands/shell/terminal.h"
#include "common/symbols/source_file.h"
#include "common/text.h"
#include "engine/machine_state.h"

#include <inttypes.h>
#include <limits.h>

/* Cuts safe text to `width` columns, the last of which then show that it goes on. */
static void cut_to_width(char *text, size_t width)
{
    size_t length = MIN(strlen(text), width * MB_LEN_MAX);
    if (text_width(text) <= width)
        return;
    do {
        while (length > 0 && (text[--length] & 0xc0) == 0x80)
            continue;
        text[length] = '\0';
    } while (length > 0 && text_width(text) >= width);
    memcpy(text + length, ">", sizeof ">");
}

/* How the lines of one listing are shown at a terminal. */
struct listing_style {
    bool has_colours, is_in_comment;
    size_t width;  /* of the text; 0 for any */
    size_t indent; /* blank columns that are left out of each line */
};

static void show_line_on_screen(const struct source_file *source, int line, bool is_current,
                                struct listing_style *style)
{
    AUTO_FREE char *spaced = terminal_expand_tabs(source->lines[line - 1]);
    AUTO_FREE char *text = text_safe(spaced + MIN(style->indent, strspn(spaced, " ")));
    if (style->width && !is_current)
        cut_to_width(text, style->width);
    if (is_current) {
        terminal_print_styled(stdout, TERMINAL_BOLD, "=>%5d   %s", line, text);
    } else {
        terminal_print_styled(stdout, TERMINAL_DIM, "  %5d   ", line);
        if (style->has_colours)
            highlight_print_source(text, style->is_in_comment);
        else
            fputs(text, stdout);
    }
    putchar('\n');
    style->is_in_comment = highlight_skip_source(spaced, style->is_in_comment);
}

void show_source_line(struct dbx *dbx, const char *file, int line)
{
    const struct source_file *source = session_source_file(dbx->session, file);
    if (source && line >= 1 && line <= source->line_count)
        terminal_print(stdout, "%5d   %s\n", line, source->lines[line - 1]);
}

/* How much of the lines' common indentation must go for the longest to fit in `width`. */
static size_t excess_indent(const struct source_file *source, int first, int last, size_t width)
{
    size_t indent = SIZE_MAX, longest = width;
    for (int line = first; line <= last; line++) {
        AUTO_FREE char *text = terminal_expand_tabs(source->lines[line - 1]);
        if (!text[strspn(text, " ")])
            continue;
        indent = MIN(indent, strspn(text, " "));
        longest = MAX(longest, text_width(text));
    }
    return MIN(indent, longest - width);
}

/* A narrow window has room for the percentage alone, which is the last word. */
static struct units_text cost_of_line(struct dbx *dbx, const char *file, int line)
{
    enum { NARROW_WIDTH = 60 };
    struct units_text cost = analyze_cost_of_line(dbx, file, line);
    const char *last_blank = strrchr(cost.text, ' ');
    if (last_blank && terminal_width(stdout) > 0 && terminal_width(stdout) < NARROW_WIDTH)
        memmove(cost.text, last_blank + 1, strlen(last_blank));
    return cost;
}

void show_source_lines(struct dbx *dbx, const struct source_range *range, int current, bool cuts)
{
    enum { MARGIN = 10, LEAST_TEXT_WIDTH = 10 };
    const struct source_file *source = session_source_file(dbx->session, range->file);
    int last = source ? MIN(range->last, source->line_count) : 0, cost_width = 0;
    bool is_screen = terminal_is_screen(stdout);
    if (range->first > last)
        return;
    for (int line = range->first; line <= last; line++)
        cost_width = MAX(cost_width, (int)strlen(cost_of_line(dbx, range->file, line).text));
    int room = terminal_width(stdout) - MARGIN - (cost_width ? cost_width + 1 : 0);
    struct listing_style style = {highlight_knows_language(range->file),
                                  is_screen && highlight_is_in_comment(source, range->first),
                                  cuts && room >= LEAST_TEXT_WIDTH ? room : 0, 0};
    if (style.width)
        style.indent = excess_indent(source, range->first, last, style.width);
    for (int line = range->first; line <= last; line++) {
        if (cost_width > 0)
            terminal_print_styled(stdout, TERMINAL_CYAN, "%*s ", cost_width,
                                  cost_of_line(dbx, range->file, line).text);
        if (is_screen)
            show_line_on_screen(source, line, line == current, &style);
        else
            show_source_line(dbx, range->file, line);
    }
}

void show_source_around(struct dbx *dbx, const char *file, int line)
{
    if (!terminal_is_screen(stdout) || line < 1) {
        show_source_line(dbx, file, line);
        return;
    }
    int count = (int)MIN(MAX(dbx_setting_number(dbx, "output_stop_lines"), 1), 1000);
    show_source_lines(
        dbx, &(struct source_range){file, MAX(line - (count - 1) / 2, 1), line + count / 2}, line,
        true);
}

static void append_name(struct buffer *out, const char *format, struct dbx *dbx, uint64_t address)
{
    AUTO_FREE char *name = address ? session_address_name(dbx->session, address) : NULL;
    if (name)
        buffer_format(out, format, name);
}

static void append_bytes(struct buffer *out, struct dbx *dbx, const struct instruction *instruction)
{
    enum { USUAL_BYTES = 8 };
    for (size_t i = 0; i < MAX(instruction->size, USUAL_BYTES); i++) {
        AUTO_BUFFER struct buffer byte = {0};
        if (i < instruction->size)
            session_format_memory(dbx->session, instruction->address + i,
                                  (struct memory_format){'x', 1}, &byte);
        buffer_format(out, "%2s ", byte.size ? byte.bytes + strlen("0x") : "");
    }
}

size_t show_instruction(struct dbx *dbx, uint64_t address)
{
    return show_instruction_with(dbx, address, false);
}

size_t show_instruction_with(struct dbx *dbx, uint64_t address, bool with_bytes)
{
    struct instruction instruction;
    AUTO_BUFFER struct buffer line = {0};
    if (!session_disassemble(dbx->session, address, &instruction))
        return 0;
    RESULT_ITEM("instructions");
    fields_of_instruction(dbx->session, &instruction);
    append_name(&line, "%s:", dbx, address);
    buffer_format(&line, "%*s ", MAX(0, 20 - (int)line.size), "");
    if (with_bytes)
        append_bytes(&line, dbx, &instruction);
    buffer_append_string(&line, instruction.text);
    if (instruction.reference)
        buffer_format(&line, "  # 0x%" PRIx64, instruction.reference);
    append_name(&line, " <%s>", dbx, instruction.target ?: instruction.reference);
    terminal_print(stdout, "0x%016" PRIx64 ": %s\n", address, line.bytes);
    return instruction.size;
}

void show_place_line(const struct frame_info *frame, FILE *stream)
{
    fputs("in ", stream);
    terminal_print_styled(stream, TERMINAL_YELLOW, "%s", frame->function);
    if (frame->file) {
        fprintf(stream, " at line %d in file ", frame->line);
        terminal_print_styled(stream, TERMINAL_GREEN, "\"%s\"", frame->file_label);
    } else {
        fprintf(stream, " at 0x%" PRIx64, frame->pc);
    }
    fputc('\n', stream);
}

/* Once in a session, and only at a terminal. */
static void note_missing_source(struct dbx *dbx, const char *file)
{
    if (!file || dbx->has_noted_missing_source || !terminal_is_screen(stdout) ||
        session_source_file(dbx->session, file))
        return;
    dbx->has_noted_missing_source = true;
    terminal_note("cannot read %s; `pathmap` and `use` say where sources are", file);
}

static void show_python_caller(struct dbx *dbx)
{
    struct frame_info frame;
    if (!session_python_caller(dbx->session, &frame))
        return;
    RESULT_OBJECT("python");
    fields_of_frame(dbx->session, &frame);
    fields_of_source(dbx->session, frame.file, frame.line);
    printf("Python is ");
    show_place_line(&frame, stdout);
    show_source_around(dbx, frame.file, frame.line);
    printf("`frame p%zu` goes there\n", frame.number);
}

void show_place(struct dbx *dbx, const struct frame_info *frame)
{
    fields_of_focus(dbx->session);
    fields_of_place(frame);
    fields_of_source(dbx->session, frame->file, frame->line);
    show_place_line(frame, stdout);
    show_source_around(dbx, frame->file, frame->line);
    session_check_source_age(dbx->session, frame);
    if (!frame->file)
        show_instruction(dbx, frame->pc);
    const char *caller = session_focused_caller(dbx->session);
    if (!caller) {
        note_missing_source(dbx, frame->file);
        enum stop_reason reason = session_last_stop(dbx->session)->reason;
        if (reason != STOP_STEP && reason != STOP_HANDLER &&
            !session_source_file(dbx->session, frame->file))
            show_python_caller(dbx);
        return;
    }
    struct source_position position = session_source_position(dbx->session);
    RESULT_OBJECT("scope");
    result_text("function", caller);
    result_text("file", position.file);
    result_number("line", position.line);
    fields_of_source(dbx->session, position.file, position.line);
    terminal_print(stdout, "Current function is %s\n", caller);
    show_source_around(dbx, position.file, position.line);
}

static void append_details(struct buffer *line, const struct frame_info *frame)
{
    if (frame->file)
        buffer_format(line, ", at 0x%" PRIx64, frame->pc);
    if (frame->cfa)
        buffer_format(line, ", frame 0x%" PRIx64, frame->cfa);
    if (frame->kind == FRAME_INLINED || frame->kind == FRAME_TAIL_CALL)
        buffer_append_string(line, frame->kind == FRAME_INLINED ? " (inlined)" : " (tail call)");
}

char *show_frame_label(const struct frame_info *frame)
{
    if (frame->kind == FRAME_PYTHON)
        return string_format("[p%zu]", frame->number);
    return frame->number ? string_format("[%zu]", frame->number) : string_copy("[-]");
}

/* The line of a frame, which at a terminal breaks between its parts to fit the window. */
struct frame_line {
    size_t column, width; /* `width` is 0 for any */
};

/* Prints the blank before a part of `width` columns, or starts a line if the part would not fit. */
static void begin_part(struct frame_line *line, const char *blank, size_t width)
{
    static const char margin[] = "      ";
    bool breaks = line->width && line->column + strlen(blank) + width > line->width;
    if (breaks)
        printf("\n%s", margin);
    else
        fputs(blank, stdout);
    line->column = (breaks ? strlen(margin) : line->column + strlen(blank)) + width;
}

static void show_arguments(struct frame_line *line, const char *text)
{
    for (const char *blank = ""; *text; text += *blank != '\0') {
        size_t length = text_unnested_length(text, ",");
        while (text[length] && text[length + 1] != ' ')
            length += 1 + text_unnested_length(text + length + 1, ",");
        AUTO_FREE char *argument = string_copy_part(text, length + (text[length] == ','));
        text += strlen(argument);
        begin_part(line, blank, text_width(argument) + (*text ? 0 : strlen("),")));
        highlight_print_value(argument);
        blank = *text ? " " : "";
    }
}

void show_frame(const struct frame_info *frame, unsigned style)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_FREE char *label = show_frame_label(frame);
    buffer_format(&line, "%s%s ", style & SHOW_CURRENT ? "=>" : "  ", label);
    if (frame->kind == FRAME_SIGNAL) {
        terminal_print(stdout, "%s---- called from signal handler ----\n", line.bytes);
        return;
    }
    if ((style & SHOW_MODULE) && frame->module)
        buffer_format(&line, "%s:", frame->module);
    terminal_print(stdout, "%s", line.bytes);
    terminal_print_styled(stdout, TERMINAL_YELLOW, "%s", frame->function);
    putchar('(');

    bool has_arguments = frame->arguments && *frame->arguments;
    struct frame_line layout = {text_width(line.bytes) + text_width(frame->function) +
                                    strlen(has_arguments ? "(" : "(),"),
                                terminal_width(stdout)};
    const char *file = style & SHOW_DETAILS ? frame->file : frame->file_label;
    AUTO_FREE char *place = frame->file ? string_format("line %d in ", frame->line)
                                        : string_format("at 0x%" PRIx64, frame->pc);
    show_arguments(&layout, frame->arguments ?: "");
    fputs("),", stdout);
    begin_part(&layout, " ", strlen(place) + (frame->file ? text_width(file) + strlen("\"\"") : 0));
    fputs(place, stdout);
    if (frame->file)
        terminal_print_styled(stdout, TERMINAL_GREEN, "\"%s\"", file);
    buffer_truncate(&line, 0);
    if (style & SHOW_DETAILS)
        append_details(&line, frame);
    terminal_print(stdout, "%s\n", line.bytes);
}
