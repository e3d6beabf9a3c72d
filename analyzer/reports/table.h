/* What every report builds: tables and notes. Text, CSV and JSON are three printers of it.
 *
 *     struct table *table = report_add_table(report, "rows", TABLE_COLUMNS, "Locks");
 *     table_add_column(table, "wait", "Wait", COLUMN_TIME);
 *     table_add_column(table, "name", "Name", COLUMN_TEXT);
 *     table_add_row(table, 0);
 *     table_put_number(table, wait_ns);
 *     table_put_text(table, name);
 *
 * In JSON a report is {"report": NAME, KEY: [ROW, ...], ..., "notes": [...], "warnings": [...]}.
 * All strings are copied, and printers escape them. */
#ifndef ANALYZER_REPORTS_TABLE_H
#define ANALYZER_REPORTS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum column_type {
    COLUMN_TEXT,
    COLUMN_COUNT,   /* a whole number */
    COLUMN_BYTES,   /* a whole number */
    COLUMN_TIME,    /* put in nanoseconds; printed in seconds, in text to three places */
    COLUMN_LATENCY, /* the same, but in text to six places */
    COLUMN_PERCENT, /* 0 to 100 */
    COLUMN_REAL,
    COLUMN_LINES, /* text with '\n' between lines: in text under its row; in JSON an array */
};

enum column_flags {
    COLUMN_NOT_IN_TEXT = 1 << 0, /* only for programs: CSV and JSON */
    COLUMN_ONLY_IN_TEXT = 1 << 1,
    COLUMN_SIGNED = 1 << 2, /* a difference: text shows its + */
};

enum table_layout {
    TABLE_COLUMNS, /* in text, aligned under headings; the last column is never padded */
    TABLE_TREE,    /* the same, the last column indented by depth; CSV and JSON gain "depth" */
    TABLE_RECORDS, /* in text, each row is a paragraph of "Heading: value" lines */
};

struct column {
    char *key;     /* in CSV and JSON */
    char *heading; /* in text; '\n' stacks it */
    enum column_type type;
    unsigned flags;
};

/* An empty cell is blank in text and CSV, and absent from JSON. */
struct cell {
    bool is_set;
    union {
        double number;
        char *text;
    };
};

struct row {
    unsigned depth;
    bool starts_group; /* in text, a blank line comes before it */
    struct cell *cells;
};

struct table {
    char *key, *title;
    enum table_layout layout;
    struct column *columns;
    struct row *rows;
    size_t column_count, row_count;
    size_t column_capacity, row_capacity, next_cell;
};

struct report_lines {
    char **lines;
    size_t count, capacity;
};

struct report {
    const char *name;
    struct table **tables;
    size_t table_count, table_capacity;
    struct report_lines notes;    /* sentences that explain the tables */
    struct report_lines warnings; /* why the numbers may be wrong */
    char *failure;                /* if set, the command fails with it after printing */
};

/* `name` must outlive the report. */
void report_init(struct report *report, const char *name);
void report_deinit(struct report *report);
/* A report's main table has the key "rows". `title` may be NULL. */
struct table *report_add_table(struct report *report, const char *key, enum table_layout layout,
                               const char *title);
void report_note(struct report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void report_warn(struct report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* All columns come before the first row. The result, for setting flags, lasts until the next. */
struct column *table_add_column(struct table *table, const char *key, const char *heading,
                                enum column_type type);
/* Starts a row of empty cells, which the table_put functions fill from left to right. The result
 * lasts until the next. */
struct row *table_add_row(struct table *table, unsigned depth);
void table_put_number(struct table *table, double number);
/* NULL leaves the cell empty. */
void table_put_text(struct table *table, const char *text);
void table_put_format(struct table *table, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void table_skip(struct table *table);

#endif
