/* What several exports need. */
#pragma once

#include "analyzer/export/export.h"

#include <jansson.h>

typedef ARRAY(uint32_t) number_array;

/* Replaces `path` with the stack's ancestors and itself, outermost first, without ROOT_STACK. */
void export_stack_path(const struct stacks *stacks, uint32_t stack, number_array *path);

/* The metrics to export, the main one first: all that were recorded, or those that `metrics` names.
 * Fails if there are none. */
MUST_USE struct error *export_metrics(const struct view *view, number_array *metrics);

/* "rank 3: ./app", or the command alone. */
ALLOCATOR char *export_process_name(const struct catalog *catalog, uint32_t process);
/* The thread's own name, or "thread 3". */
ALLOCATOR char *export_thread_name(const struct catalog *catalog, uint32_t thread);

/* The date at the catalog's start. */
uint64_t export_realtime_ns(const struct catalog *catalog);

/* A JSON string of any bytes: made, and written. */
json_t *export_json_text(const char *text);
void export_json_string(FILE *output, const char *text);
json_t *export_json_texts(const string_array *texts);

/* Returns whether `number` was unmarked, and marks it. */
static inline bool export_mark(number_array *marks, uint32_t number)
{
    uint32_t *mark = ARRAY_EXTEND_TO(marks, number);
    bool is_new = !*mark;
    *mark = 1;
    return is_new;
}
