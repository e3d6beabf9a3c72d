#include "commands/print/printers.h"

#include "analyzer/export/support.h"
#include "common/clock.h"

#include <jansson.h>
#include <math.h>

/* Enough for nanoseconds over days, and too few to show binary rounding. */
enum { SIGNIFICANT_DIGITS = 15 };

static json_t *integer_of_text(const char *text)
{
    return json_integer(strtoll(text, NULL, 10));
}

static json_t *array_of_lines(const char *text, json_t *(*convert)(const char *line))
{
    json_t *array = json_array();
    AUTO_FREE char *copy = string_copy(text);
    char *rest = copy;
    while (rest && *rest)
        json_array_append_new(array, convert(strsep(&rest, "\n")));
    return array;
}

static json_t *cell_value(enum column_type type, const struct cell *cell)
{
    switch (type) {
    case COLUMN_TEXT:
        return export_json_text(cell->text);
    case COLUMN_LINES:
        return array_of_lines(cell->text, export_json_text);
    case COLUMN_COUNTS:
        return array_of_lines(cell->text, integer_of_text);
    case COLUMN_COUNT:
    case COLUMN_BYTES:
        return fabs(cell->number) < 0x1p63 ? json_integer(llround(cell->number))
                                           : json_real(cell->number);
    case COLUMN_TIME:
    case COLUMN_LATENCY:
        return json_real(round(cell->number) / NS_PER_S);
    case COLUMN_FLAG:
        return json_boolean(cell->number != 0);
    default:
        return json_real(cell->number);
    }
}

/* Takes over the reference to `value`. */
static void print_value(FILE *output, json_t *value)
{
    AUTO_FREE char *text =
        json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    fputs(text ? text : "null", output);
    json_decref(value);
}

static void add_cells(json_t *object, const struct sheet *sheet, const struct row *row, bool names)
{
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct sheet_column *column = &sheet->columns.items[i];
        if (row->cells[i].is_set && !(column->flags & COLUMN_ONLY_IN_TEXT) &&
            (column->type == COLUMN_TEXT) == names)
            json_object_set_new(object, column->key, cell_value(column->type, &row->cells[i]));
    }
}

static void print_key(FILE *output, const char *key)
{
    fputs(", ", output);
    print_value(output, export_json_text(key));
    fputs(": ", output);
}

/* Row by row, so that a large report is never in memory twice. */
static void print_sheet(FILE *output, const struct sheet *sheet)
{
    print_key(output, sheet->key);
    fputc('[', output);
    ARRAY_FOREACH(row, &sheet->rows) {
        json_t *object = json_object();
        add_cells(object, sheet, row, true);
        if (sheet->layout == SHEET_TREE)
            json_object_set_new(object, "depth", json_integer(row->depth));
        add_cells(object, sheet, row, false);
        if (row != sheet->rows.items)
            fputs(", ", output);
        print_value(output, object);
    }
    fputc(']', output);
}

static void print_sentences(FILE *output, const char *key, const string_array *sentences)
{
    if (!sentences->count)
        return;
    print_key(output, key);
    print_value(output, export_json_texts(sentences));
}

void print_json(FILE *output, const struct report *report)
{
    fputs("{\"report\": ", output);
    print_value(output, export_json_text(report->name));
    ARRAY_FOREACH(sheet, &report->sheets)
        print_sheet(output, *sheet);
    print_sentences(output, "notes", &report->notes);
    print_sentences(output, "warnings", &report->warnings);
    fputs("}\n", output);
}
