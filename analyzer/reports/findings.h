/* What the reports of the thread analyzer share. */
#pragma once

#include "analyzer/reports/view.h"
#include "common/format/records.h"

/* The part of `stack` that ends in the program's own code: without the innermost frames that are in
 * a system library, a system header or a sanitizer. */
uint32_t findings_own_stack(const struct view *view, uint32_t stack);

/* A number for the source line of that frame or, without one, for its address. */
uint64_t findings_place_key(const struct view *view, uint32_t stack);

/* "f at file:line" for that frame. The caller frees it. */
char *findings_describe_place(const struct view *view, uint32_t stack);

/* The columns of view_add_place_columns() for that frame, and PREFIXstack. */
void findings_add_place_columns(struct sheet *sheet, const char *prefix, const char *heading);
void findings_put_place(const struct view *view, struct sheet *sheet, uint32_t stack);

/* Whether any experiment was set to record this. */
bool findings_were_sought(const struct view *view, enum data_kind contents);
