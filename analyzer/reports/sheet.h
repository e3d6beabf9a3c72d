/* What every report builds: sheets (tables or trees) and notes. Text, CSV and JSON are three
 * printers of it.
 *
 *     struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, "Locks");
 *     sheet_add_column(sheet, "wait", "Wait", COLUMN_TIME);
 *     sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
 *     sheet_add_row(sheet, 0);
 *     sheet_put_number(sheet, wait_ns);
 *     sheet_put_text(sheet, name);
 *
 * In JSON a report is {"report": NAME, KEY: [ROW, ...], ..., "notes": [...], "warnings": [...]}.
 * All strings are copied, and printers escape them. */
#pragma once

#include "analyzer/model/event.h"
#include "common/array.h"

#include <stdbool.h>
#include <stddef.h>

enum column_type {
    COLUMN_TEXT,
    COLUMN_COUNT,   /* a whole number */
    COLUMN_BYTES,   /* a whole number */
    COLUMN_TIME,    /* put in nanoseconds; printed in seconds, in text to three places */
    COLUMN_LATENCY, /* the same, but in text to six places */
    COLUMN_PERCENT, /* 0 to 100 */
    COLUMN_REAL,
    COLUMN_FLAG,   /* 0 or 1: in JSON a boolean, otherwise "no" or "yes" */
    COLUMN_LINES,  /* text with '\n' between lines: in text under its row; in JSON an array */
    COLUMN_COUNTS, /* the same with a whole number on each line; only for programs */
    COLUMN_TYPES,
};

enum column_flags {
    COLUMN_NOT_IN_TEXT = 1 << 0, /* only for programs: CSV and JSON */
    COLUMN_ONLY_IN_TEXT = 1 << 1,
    COLUMN_SIGNED = 1 << 2, /* a difference: text shows its + */
};

enum sheet_layout {
    SHEET_COLUMNS, /* in text, aligned under headings; the last column is never padded */
    SHEET_TREE,    /* the same, the last column indented by depth; CSV and JSON gain "depth" */
    SHEET_RECORDS, /* in text, each row is a paragraph of "Heading: value" lines */
};

struct sheet_column {
    char *key;     /* in CSV and JSON */
    char *heading; /* in text; '\n' stacks it */
    enum column_type type;
    unsigned flags;
};

static inline bool column_holds_text(const struct sheet_column *column)
{
    return column->type == COLUMN_TEXT || column->type == COLUMN_LINES ||
           column->type == COLUMN_COUNTS;
}

/* A column, and its value in one row. NULL text or a number that is NAN leaves the cell empty. */
struct sheet_field {
    const char *key, *heading;
    enum column_type type;
    double number;
    const char *text;
    unsigned flags;
};

/* An empty cell is blank in text and CSV, and absent from JSON. */
struct cell {
    bool is_set;
    uint32_t stack; /* that its text describes, or ROOT_STACK */
    union {
        double number;
        char *text;
    };
};

struct row {
    unsigned depth;
    bool starts_group; /* in text, a blank line comes before it */
    struct cell *cells;
    struct occurrence example; /* see sheet_link_row() */
};

struct sheet {
    char *key, *title;
    enum sheet_layout layout;
    ARRAY(struct sheet_column) columns;
    ARRAY(struct row) rows;
    size_t next_cell;
    size_t rows_left_out; /* by view_limit_list(); a terminal shows the number */
    bool has_long_names;  /* its text is names and paths, which a terminal may shorten */
};

struct report {
    const char *name;
    const char *argument; /* as the user typed it after the name, or NULL */
    ARRAY(struct sheet *) sheets;
    string_array notes;    /* sentences that explain the sheets */
    string_array warnings; /* why the numbers may be wrong */
    char *failure;         /* if set, the command fails with it after printing */
};

/* `name` must outlive the report. */
void report_init(struct report *report, const char *name);
void report_deinit(struct report *report);
#define AUTO_REPORT CLEANUP(report_deinit)

/* A report's main sheet has the key "rows". `title` may be NULL. */
struct sheet *report_add_sheet(struct report *report, const char *key, enum sheet_layout layout,
                               const char *title);
void report_note(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);
void report_warn(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* All columns come before the first row. The result, for setting flags, lasts until the next. */
struct sheet_column *sheet_add_column(struct sheet *sheet, const char *key, const char *heading,
                                      enum column_type type);
/* The same for a column that only CSV and JSON have, and for a COLUMN_TEXT that only text has. */
void sheet_add_program_column(struct sheet *sheet, const char *key, enum column_type type);
void sheet_add_text_column(struct sheet *sheet, const char *heading);
/* Adds a whole row. The fields of the first row also make the columns. */
void sheet_add_fields(struct sheet *sheet, const struct sheet_field *fields, size_t count);
/* Starts a row of empty cells, which the sheet_put functions fill from left to right. The result
 * lasts until the next. */
struct row *sheet_add_row(struct sheet *sheet, unsigned depth);
void sheet_put_number(struct sheet *sheet, double number);
/* Leaves the cell empty unless `is_known`. */
void sheet_put_number_if(struct sheet *sheet, bool is_known, double number);
/* A divisor of 0 leaves the cell empty. */
void sheet_put_ratio(struct sheet *sheet, double dividend, double divisor);
/* NULL leaves the cell empty. */
void sheet_put_text(struct sheet *sheet, const char *text);
void sheet_put_format(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2, 3);
void sheet_skip(struct sheet *sheet);

/* The HTML page follows these links to a stack and to the timeline; printers ignore them. The first
 * is for the cell just filled. The second gives the event of the last row, or its longest. */
void sheet_link_cell(struct sheet *sheet, uint32_t stack);
void sheet_link_row(struct sheet *sheet, struct occurrence example);
