#include "analyzer/reports/sheet.h"

#include <assert.h>
#include <math.h>

void report_init(struct report *report, const char *name)
{
    *report = (struct report){.name = name};
}

static void sheet_destroy(struct sheet *sheet)
{
    ARRAY_FOREACH(row, &sheet->rows) {
        for (size_t i = 0; i < sheet->columns.count; i++)
            if (column_holds_text(&sheet->columns.items[i]))
                free(row->cells[i].text);
        free(row->cells);
    }
    ARRAY_FOREACH(column, &sheet->columns) {
        free(column->key);
        free(column->heading);
    }
    ARRAY_DEINIT(&sheet->rows);
    ARRAY_DEINIT(&sheet->columns);
    free(sheet->key);
    free(sheet->title);
    free(sheet);
}

void report_deinit(struct report *report)
{
    ARRAY_FOREACH(sheet, &report->sheets)
        sheet_destroy(*sheet);
    ARRAY_DEINIT(&report->sheets);
    string_array_deinit(&report->notes);
    string_array_deinit(&report->warnings);
    free(report->failure);
}

struct sheet *report_add_sheet(struct report *report, const char *key, enum sheet_layout layout,
                               const char *title)
{
    struct sheet *sheet = memory_allocate(sizeof *sheet);
    *sheet = (struct sheet){.key = string_copy(key), .title = string_copy(title), .layout = layout};
    ARRAY_PUSH(&report->sheets, sheet);
    return sheet;
}

void report_note(struct report *report, const char *format, ...)
{
    ARRAY_PUSH(&report->notes, STRING_FORMAT_ARGUMENTS(format));
}

void report_warn(struct report *report, const char *format, ...)
{
    ARRAY_PUSH(&report->warnings, STRING_FORMAT_ARGUMENTS(format));
}

struct sheet_column *sheet_add_column(struct sheet *sheet, const char *key, const char *heading,
                                      enum column_type type)
{
    assert(!sheet->rows.count);
    struct sheet_column column = {
        .key = string_copy(key), .heading = string_copy(heading), .type = type};
    return ARRAY_PUSH(&sheet->columns, column);
}

void sheet_add_program_column(struct sheet *sheet, const char *key, enum column_type type)
{
    sheet_add_column(sheet, key, "", type)->flags = COLUMN_NOT_IN_TEXT;
}

void sheet_add_text_column(struct sheet *sheet, const char *heading)
{
    sheet_add_column(sheet, "", heading, COLUMN_TEXT)->flags = COLUMN_ONLY_IN_TEXT;
}

void sheet_add_fields(struct sheet *sheet, const struct sheet_field *fields, size_t count)
{
    for (const struct sheet_field *field = fields + sheet->columns.count; field < fields + count;
         field++)
        sheet_add_column(sheet, field->key, field->heading, field->type)->flags = field->flags;
    sheet_add_row(sheet, 0);
    for (size_t i = 0; i < count; i++)
        if (column_holds_text(&sheet->columns.items[i]))
            sheet_put_text(sheet, fields[i].text);
        else
            sheet_put_number_if(sheet, !isnan(fields[i].number), fields[i].number);
}

struct row *sheet_add_row(struct sheet *sheet, unsigned depth)
{
    struct cell *cells = memory_allocate_array(sheet->columns.count, sizeof *cells);
    sheet->next_cell = 0;
    return ARRAY_PUSH(&sheet->rows, (struct row){.depth = depth, .cells = cells});
}

static struct cell *next_cell(struct sheet *sheet, bool is_text)
{
    assert(sheet->next_cell < sheet->columns.count);
    assert(column_holds_text(&sheet->columns.items[sheet->next_cell]) == is_text);
    return &ARRAY_LAST(&sheet->rows)->cells[sheet->next_cell++];
}

void sheet_put_number(struct sheet *sheet, double number)
{
    *next_cell(sheet, false) = (struct cell){.is_set = true, .number = number};
}

void sheet_put_number_if(struct sheet *sheet, bool is_known, double number)
{
    *next_cell(sheet, false) = (struct cell){.is_set = is_known, .number = number};
}

void sheet_put_ratio(struct sheet *sheet, double dividend, double divisor)
{
    sheet_put_number_if(sheet, divisor != 0, divisor != 0 ? dividend / divisor : 0);
}

void sheet_put_text(struct sheet *sheet, const char *text)
{
    *next_cell(sheet, true) = (struct cell){.is_set = text, .text = string_copy(text)};
}

void sheet_put_format(struct sheet *sheet, const char *format, ...)
{
    *next_cell(sheet, true) =
        (struct cell){.is_set = true, .text = STRING_FORMAT_ARGUMENTS(format)};
}

void sheet_skip(struct sheet *sheet)
{
    sheet->next_cell++;
}

void sheet_link_cell(struct sheet *sheet, uint32_t stack)
{
    ARRAY_LAST(&sheet->rows)->cells[sheet->next_cell - 1].stack = stack;
}

void sheet_link_row(struct sheet *sheet, struct occurrence example)
{
    ARRAY_LAST(&sheet->rows)->example = example;
}
