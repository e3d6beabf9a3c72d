#include "commands/print/printers.h"

#include "commands/print/screen_text.h"
#include "commands/shell/terminal.h"
#include "common/clock.h"
#include "common/text.h"

enum {
    COLUMN_GAP = 2,
    STACK_INDENT = 4,
    NARROWEST_NAME = 32, /* a line wraps rather than cut a name further */
    /* Deeper rows of a tree show their depth as a number, so that output stays linear in size. */
    DEEPEST_INDENT = 100,
};

/* A sheet being laid out. */
struct text_layout {
    FILE *output;
    const struct sheet *sheet;
    size_t *widths;      /* 0 for a column that is not in the grid */
    size_t last_column;  /* of the grid */
    size_t screen_width; /* 0 if the output is no terminal */
    struct buffer line, cell;
};

static void format_number(struct buffer *out, const struct sheet_column *column, double number)
{
    static const int decimal_places[COLUMN_TYPES] = {
        [COLUMN_TIME] = 3, [COLUMN_LATENCY] = 6, [COLUMN_PERCENT] = 2, [COLUMN_REAL] = 2};
    int places = decimal_places[column->type];
    if (column->type == COLUMN_TIME || column->type == COLUMN_LATENCY)
        number /= NS_PER_S;
    if (column->type == COLUMN_FLAG)
        buffer_append_string(out, number != 0 ? "yes" : "no");
    else if (number == 0) /* "0." is exactly zero, unlike "0.000" */
        buffer_format(out, "0%-*s", places ? places + 1 : 0, places ? "." : "");
    else
        buffer_format(out, column->flags & COLUMN_SIGNED ? "%+.*f" : "%.*f", places, number);
}

static void append_name(struct buffer *out, const char *text, size_t width)
{
    AUTO_FREE char *safe = text_safe(text);
    AUTO_FREE char *fitting = screen_text_fit(safe, MAX(width, NARROWEST_NAME));
    buffer_append_string(out, fitting);
}

/* The last column has the rest of the line, and any other a third of it. */
static size_t room_for(struct text_layout *layout, size_t index)
{
    size_t used = text_width(buffer_string(&layout->line));
    bool is_last = layout->sheet->layout == SHEET_RECORDS || index == layout->last_column;
    return is_last ? layout->screen_width - MIN(used, layout->screen_width)
                   : layout->screen_width / 3;
}

static const char *format_cell(struct text_layout *layout, const struct row *row, size_t index)
{
    const struct sheet_column *column = &layout->sheet->columns.items[index];
    const struct cell *cell = &row->cells[index];
    buffer_truncate(&layout->cell, 0);
    bool is_name = layout->sheet->has_long_names || cell->stack != ROOT_STACK;
    if (cell->is_set && column_holds_text(column) && is_name && layout->screen_width)
        append_name(&layout->cell, cell->text, room_for(layout, index));
    else if (cell->is_set && column_holds_text(column))
        text_append_safe(&layout->cell, cell->text);
    else if (cell->is_set)
        format_number(&layout->cell, column, cell->number);
    return buffer_string(&layout->cell);
}

static void append_spaces(struct buffer *out, size_t count)
{
    buffer_format(out, "%*s", (int)count, "");
}

static void end_line(struct text_layout *layout)
{
    struct buffer *line = &layout->line;
    while (line->size && line->bytes[line->size - 1] == ' ')
        buffer_truncate(line, line->size - 1);
    fprintf(layout->output, "%s\n", buffer_string(line));
    buffer_truncate(line, 0);
}

static void append_aligned(struct text_layout *layout, size_t index, const char *text)
{
    size_t width = text_width(text);
    size_t padding = layout->widths[index] > width ? layout->widths[index] - width : 0;
    bool is_left = column_holds_text(&layout->sheet->columns.items[index]);
    if (!is_left)
        append_spaces(&layout->line, padding);
    buffer_append_string(&layout->line, text);
    if (index != layout->last_column)
        append_spaces(&layout->line, (is_left ? padding : 0) + COLUMN_GAP);
}

static size_t count_lines(const char *text)
{
    size_t count = 1;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

/* Line `from_end` of a heading, counting from 0 at its last; "" above its first. */
static char *heading_line(const char *heading, size_t from_end)
{
    size_t count = count_lines(heading);
    if (from_end >= count)
        return string_copy("");
    for (size_t i = from_end + 1; i < count; i++)
        heading = strchrnul(heading, '\n') + 1;
    AUTO_FREE char *line = string_copy_part(heading, strcspn(heading, "\n"));
    return text_safe(line);
}

static bool is_in_grid(const struct sheet_column *column)
{
    return !(column->flags & COLUMN_NOT_IN_TEXT) && column->type != COLUMN_LINES;
}

/* Sets the widths and returns the number of heading lines. */
static size_t measure(struct text_layout *layout)
{
    const struct sheet *sheet = layout->sheet;
    size_t heading_lines = 0;
    for (size_t i = 0; i < sheet->columns.count; i++)
        if (is_in_grid(&sheet->columns.items[i]))
            layout->last_column = i;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct sheet_column *column = &sheet->columns.items[i];
        if (!is_in_grid(column))
            continue;
        size_t width = 1;
        for (size_t line = 0; line < count_lines(column->heading); line++) {
            AUTO_FREE char *text = heading_line(column->heading, line);
            width = MAX(width, text_width(text));
        }
        ARRAY_FOREACH(row, &sheet->rows) {
            size_t cell_width = text_width(format_cell(layout, row, i));
            width = MAX(width, cell_width);
        }
        layout->widths[i] = width;
        if (*column->heading)
            heading_lines = MAX(heading_lines, count_lines(column->heading));
    }
    return heading_lines;
}

static void print_headings(struct text_layout *layout, size_t line_count)
{
    terminal_set_style(layout->output, TERMINAL_DIM);
    while (line_count--) {
        for (size_t i = 0; i <= layout->last_column; i++) {
            AUTO_FREE char *text =
                heading_line(layout->sheet->columns.items[i].heading, line_count);
            if (layout->widths[i])
                append_aligned(layout, i, text);
        }
        end_line(layout);
    }
    terminal_set_style(layout->output, TERMINAL_PLAIN);
}

static void print_indented_lines(struct text_layout *layout, const struct cell *cell)
{
    size_t width = cell->stack == ROOT_STACK ? 0 : layout->screen_width;
    for (const char *text = cell->text; *text;) {
        AUTO_FREE char *line = string_copy_part(text, strcspn(text, "\n"));
        text += strlen(line);
        text += *text == '\n';
        append_spaces(&layout->line, STACK_INDENT);
        if (width)
            append_name(&layout->line, line, width - MIN(width, STACK_INDENT));
        else
            text_append_safe(&layout->line, line);
        end_line(layout);
    }
}

/* The COLUMN_LINES cells, under their row. Only the first goes without its heading. */
static void print_details(struct text_layout *layout, const struct row *row)
{
    bool is_first = true;
    for (size_t i = 0; i < layout->sheet->columns.count; i++) {
        const struct sheet_column *column = &layout->sheet->columns.items[i];
        if (column->type != COLUMN_LINES || column->flags & COLUMN_NOT_IN_TEXT)
            continue;
        if (row->cells[i].is_set) {
            if (!is_first)
                terminal_print(layout->output, "  %s:\n", column->heading);
            print_indented_lines(layout, &row->cells[i]);
        }
        is_first = false;
    }
}

/* For each row of a tree, whether a later row has the same parent. The caller frees it. */
static bool *find_later_siblings(const struct sheet *sheet)
{
    bool *has_sibling = memory_allocate_array(sheet->rows.count, sizeof *has_sibling);
    AUTO_ARRAY ARRAY(bool) seen_at_depth = {0};
    for (size_t i = sheet->rows.count; i--;) {
        ARRAY_RESIZE(&seen_at_depth, sheet->rows.items[i].depth + (size_t)1);
        has_sibling[i] = *ARRAY_LAST(&seen_at_depth);
        *ARRAY_LAST(&seen_at_depth) = true;
    }
    return has_sibling;
}

static void append_branch(struct buffer *line, const bool *continues, unsigned depth)
{
    for (unsigned level = 0; level < MIN(depth, DEEPEST_INDENT); level++)
        buffer_append_string(line, continues[level] ? "| " : "  ");
    if (depth > DEEPEST_INDENT)
        buffer_format(line, "[%u] ", depth);
    buffer_append_string(line, "+-");
}

static void print_grid(struct text_layout *layout)
{
    const struct sheet *sheet = layout->sheet;
    AUTO_FREE bool *has_sibling = find_later_siblings(sheet);
    bool continues[DEEPEST_INDENT] = {0};
    print_headings(layout, measure(layout));
    for (size_t number = 0; number < sheet->rows.count; number++) {
        const struct row *row = &sheet->rows.items[number];
        if (row->starts_group && number)
            end_line(layout);
        if (row->depth < DEEPEST_INDENT)
            continues[row->depth] = has_sibling[number];
        for (size_t i = 0; i <= layout->last_column; i++) {
            if (sheet->layout == SHEET_TREE && i == layout->last_column)
                append_branch(&layout->line, continues, row->depth);
            if (layout->widths[i])
                append_aligned(layout, i, format_cell(layout, row, i));
        }
        end_line(layout);
        print_details(layout, row);
    }
}

static void print_record_field(struct text_layout *layout, const struct row *row, size_t index,
                               size_t heading_width)
{
    const struct sheet_column *column = &layout->sheet->columns.items[index];
    text_append_safe(&layout->line, column->heading);
    buffer_append_char(&layout->line, ':');
    if (column->type == COLUMN_LINES) {
        end_line(layout);
        print_indented_lines(layout, &row->cells[index]);
        return;
    }
    append_spaces(&layout->line, heading_width + 1 - text_width(column->heading));
    buffer_append_string(&layout->line, format_cell(layout, row, index));
    end_line(layout);
}

static void print_records(struct text_layout *layout)
{
    const struct sheet *sheet = layout->sheet;
    size_t width = 0;
    ARRAY_FOREACH(column, &sheet->columns)
        if (!(column->flags & COLUMN_NOT_IN_TEXT))
            width = MAX(width, text_width(column->heading));
    ARRAY_FOREACH(row, &sheet->rows) {
        if (row != sheet->rows.items)
            end_line(layout);
        for (size_t i = 0; i < sheet->columns.count; i++)
            if (row->cells[i].is_set && !(sheet->columns.items[i].flags & COLUMN_NOT_IN_TEXT))
                print_record_field(layout, row, i, width);
    }
}

static void print_sheet(FILE *output, const struct sheet *sheet, size_t screen_width)
{
    AUTO_FREE size_t *widths = memory_allocate_array(sheet->columns.count, sizeof *widths);
    struct text_layout layout = {
        .output = output, .sheet = sheet, .widths = widths, .screen_width = screen_width};
    if (sheet->title) {
        terminal_set_style(output, TERMINAL_BOLD);
        text_append_safe(&layout.line, sheet->title);
        end_line(&layout);
        terminal_set_style(output, TERMINAL_PLAIN);
        end_line(&layout);
    }
    if (sheet->layout == SHEET_RECORDS)
        print_records(&layout);
    else
        print_grid(&layout);
    if (screen_width && sheet->rows_left_out)
        fprintf(output, "... and %zu more; `limit none` shows all\n", sheet->rows_left_out);
    end_line(&layout);
    buffer_deinit(&layout.line);
    buffer_deinit(&layout.cell);
}

void print_text(FILE *output, const struct report *report, size_t screen_width)
{
    ARRAY_FOREACH(sheet, &report->sheets)
        if ((*sheet)->rows.count && (*sheet)->columns.count)
            print_sheet(output, *sheet, screen_width);
    ARRAY_FOREACH(note, &report->notes) {
        AUTO_FREE char *safe = text_safe(*note);
        fprintf(output, "%s\n", safe);
    }
    if (report->notes.count)
        fputc('\n', output);
}
