/* What the parts of the HTML export share. script/data.js describes the result. */
#pragma once

#include "analyzer/export/support.h"
#include "common/buffer.h"

#include <jansson.h>

struct page {
    struct view view; /* borrowed, with external code unfolded: the page folds it itself */
    const struct catalog *catalog;
    const struct stacks *stacks;
    uint64_t duration_us; /* of the longest experiment */
    number_array metrics;
    json_t *description;
    struct buffer series;       /* the columns of each metric */
    struct page_file *files;    /* by path, in order of their numbers */
    struct report report;       /* gathers warnings */
    bool has_spans;             /* known after page_add_timeline() */
    number_array linked_stacks; /* of the rows of reports, which need their sources */
};

/* Initialises all but `metrics`. */
void page_init(struct page *page, const struct view *view);
void page_deinit(struct page *page);

/* Microseconds since the origin of the process's experiment, rounded up so that ranges select as
 * `time_select` does. */
json_int_t page_time_us(const struct page *page, uint32_t process, uint64_t time_ns);
/* Whose an event is. The threads come first; then each process, for the events that have no thread;
 * then one owner for the events that have neither. */
uint32_t page_owner(const struct page *page, uint32_t process, uint32_t thread);
/* Appends an unsigned LEB128 number. */
void page_put_number(struct buffer *column, uint64_t number);

/* These add to the description, in this order. Each reads events, which may add stacks. */
MUST_USE struct error *page_add_metrics(struct page *page);
MUST_USE struct error *page_add_live_heap(struct page *page);
MUST_USE struct error *page_add_timeline(struct page *page);
MUST_USE struct error *page_add_kernel_lanes(struct page *page);
void page_add_reports(struct page *page);
MUST_USE struct error *page_add_code(struct page *page);

/* The number of a source file, or -1 for NULL. All are known before page_add_files(). */
json_int_t page_file_number(struct page *page, const char *path);
void page_add_files(struct page *page);
void page_files_deinit(struct page *page);
