#include "commands/print/printers.h"

#include "common/clock.h"
#include "common/text.h"

static void print_field(FILE *output, const char *text)
{
    AUTO_FREE char *safe = text_safe(text);
    /* A spreadsheet would run these as formulas, even in quotes. */
    char first = safe[strspn(safe, " ")];
    bool is_formula = first && strchr("=+-@", first);
    bool needs_quotes = strpbrk(safe, ",;\"");
    if (needs_quotes)
        fputc('"', output);
    if (is_formula)
        fputc('\'', output);
    for (const char *next = safe; *next; next++) {
        if (*next == '"')
            fputc('"', output);
        fputc(*next, output);
    }
    if (needs_quotes)
        fputc('"', output);
}

/* A row stays on one line, for the sake of grep and cut. */
static void print_lines_field(FILE *output, const char *text)
{
    AUTO_BUFFER struct buffer joined = {0};
    for (; *text; text++)
        if (*text != '\n')
            buffer_append_char(&joined, *text);
        else if (text[1])
            buffer_append_string(&joined, " | ");
    print_field(output, buffer_string(&joined));
}

static void print_cell(FILE *output, enum column_type type, const struct cell *cell)
{
    if (type == COLUMN_TEXT)
        print_field(output, cell->text);
    else if (type == COLUMN_LINES || type == COLUMN_COUNTS)
        print_lines_field(output, cell->text);
    else if (type == COLUMN_COUNT || type == COLUMN_BYTES)
        fprintf(output, "%.0f", cell->number);
    else if (type == COLUMN_TIME || type == COLUMN_LATENCY)
        fprintf(output, "%.9f", cell->number / NS_PER_S);
    else if (type == COLUMN_FLAG)
        fputs(cell->number != 0 ? "yes" : "no", output);
    else
        fprintf(output, "%.15g", cell->number);
}

/* Without a row, prints the keys. */
static void print_row(FILE *output, const struct sheet *sheet, const struct row *row)
{
    const char *separator = sheet->layout == SHEET_TREE ? "," : "";
    if (sheet->layout == SHEET_TREE && row)
        fprintf(output, "%u", row->depth);
    else if (sheet->layout == SHEET_TREE)
        fputs("depth", output);
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct sheet_column *column = &sheet->columns.items[i];
        if (column->flags & COLUMN_ONLY_IN_TEXT)
            continue;
        fputs(separator, output);
        separator = ",";
        if (!row)
            print_field(output, column->key);
        else if (row->cells[i].is_set)
            print_cell(output, column->type, &row->cells[i]);
    }
    fputc('\n', output);
}

void print_csv(FILE *output, const struct report *report)
{
    ARRAY_FOREACH(sheet, &report->sheets) {
        if (sheet != report->sheets.items)
            fputc('\n', output);
        print_row(output, *sheet, NULL);
        ARRAY_FOREACH(row, &(*sheet)->rows)
            print_row(output, *sheet, row);
    }
}
