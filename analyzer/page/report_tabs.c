/* The reports that get a tab each. The page shows their sheets, and computes nothing of its own. */
#include "analyzer/page/page.h"
#include "analyzer/reports/report.h"

#include <math.h>

enum { MOST_ROWS = 500 };

static const struct report_tab {
    const char *report, *title;
    enum data_kind kind; /* that it needs; 0 for spans */
} tabs[] = {
    {"locks", "Locks", DATA_LOCKS}, {"spans", "Spans", 0},
    {"io", "I/O", DATA_IO},         {"mpi", "MPI", DATA_MPI},
    {"races", "Races", DATA_RACES}, {"deadlocks", "Deadlocks", DATA_DEADLOCKS},
};

static bool is_shown(const struct sheet_column *column)
{
    return !(column->flags & COLUMN_NOT_IN_TEXT);
}

static json_t *describe_column(const struct sheet_column *column)
{
    static const char *const types[COLUMN_TYPES] = {
        [COLUMN_TEXT] = "text",  [COLUMN_COUNT] = "count", [COLUMN_BYTES] = "bytes",
        [COLUMN_TIME] = "ns",    [COLUMN_LATENCY] = "ns",  [COLUMN_PERCENT] = "percent",
        [COLUMN_REAL] = "real",  [COLUMN_FLAG] = "flag",   [COLUMN_LINES] = "stack",
        [COLUMN_COUNTS] = "text"};
    AUTO_FREE char *heading = string_copy(column->heading);
    for (char *end = heading; (end = strchr(end, '\n'));)
        *end = ' ';
    return json_pack("{so so ss}", "key", export_json_text(column->key), "heading",
                     export_json_text(heading), "type", types[column->type]);
}

static json_int_t link_stack(struct page *page, uint32_t stack)
{
    if (stack != ROOT_STACK)
        ARRAY_PUSH(&page->linked_stacks, stack);
    return stack;
}

/* The page words a stack or a place itself, in the reader's choice of frames. */
static json_t *describe_cell(struct page *page, const struct sheet_column *column,
                             const struct cell *cell)
{
    if (cell->stack != ROOT_STACK)
        return json_pack("{sI}", "stack", link_stack(page, cell->stack));
    if (!cell->is_set || (!column_holds_text(column) && !isfinite(cell->number)))
        return json_null();
    return column_holds_text(column) ? export_json_text(cell->text) : json_real(cell->number);
}

static json_t *describe_example(struct page *page, const struct occurrence *example)
{
    if (!example->end_ns || example->thread == ANY_THREAD)
        return NULL;
    uint32_t process = page->catalog->threads.items[example->thread].process;
    return json_pack("{sI sI si sI}", "fromUs", page_time_us(page, process, example->start_ns),
                     "toUs", page_time_us(page, process, example->end_ns), "thread",
                     example->thread, "stack", link_stack(page, example->stack));
}

static json_t *describe_sheet(struct page *page, const struct sheet *sheet)
{
    json_t *columns = json_array(), *rows = json_array();
    ARRAY_FOREACH(column, &sheet->columns)
        if (is_shown(column))
            json_array_append_new(columns, describe_column(column));
    ARRAY_FOREACH(row, &sheet->rows) {
        json_t *cells = json_array();
        for (size_t i = 0; i < sheet->columns.count; i++)
            if (is_shown(&sheet->columns.items[i]))
                json_array_append_new(
                    cells, describe_cell(page, &sheet->columns.items[i], &row->cells[i]));
        json_array_append_new(rows, json_pack("{so so*}", "cells", cells, "example",
                                              describe_example(page, &row->example)));
    }
    return json_pack("{so so so}", "title", export_json_text(sheet->title ?: ""), "columns",
                     columns, "rows", rows);
}

/* A report that fails, as `races` does without a detector, gives its reason in its own tab. */
static json_t *describe_report(struct page *page, const struct report_kind *kind, const char *title)
{
    struct view view = page->view;
    view.is_for_programs = view.is_comparing = false;
    view.has_limit = true;
    view.limit = MOST_ROWS;
    AUTO_REPORT struct report report;
    report_init(&report, kind->name);
    AUTO_ERROR struct error *error = kind->build(&view, &report);
    if (error)
        report_warn(&report, "%s", error->message);
    json_t *sheets = json_array();
    ARRAY_FOREACH(sheet, &report.sheets)
        if (!error && (*sheet)->rows.count)
            json_array_append_new(sheets, describe_sheet(page, *sheet));
    return json_pack("{ss ss so so so}", "name", kind->name, "title", title, "sheets", sheets,
                     "notes", export_json_texts(&report.notes), "warnings",
                     export_json_texts(&report.warnings));
}

void page_add_reports(struct page *page)
{
    json_t *described = json_array();
    for (const struct report_tab *tab = tabs; tab < tabs + COUNT_OF(tabs); tab++) {
        bool has_data = tab->kind ? catalog_has_data(page->catalog, tab->kind) : page->has_spans;
        REGISTRY_FOREACH(kind, reports)
            if (has_data && strcmp((*kind)->name, tab->report) == 0)
                json_array_append_new(described, describe_report(page, *kind, tab->title));
    }
    json_object_set_new(page->description, "reports", described);
}
