/* Names a stack by its innermost frame in the program's own code. */
#pragma once

#include "analyzer/reports/view.h"

/* The part of `stack` that ends in the program's own code: without the innermost frames that are in
 * a system library, a system header or a sanitizer. */
uint32_t own_place_stack(const struct view *view, uint32_t stack);

/* A number for the source line of that frame or, without one, for its address. */
uint64_t own_place_key(const struct view *view, uint32_t stack);

/* "f at file:line" for that frame. The caller frees it. */
char *own_place_describe(const struct view *view, uint32_t stack);

/* The columns of view_add_place_columns() for that frame, and PREFIXstack. */
void own_place_add_columns(struct sheet *sheet, const char *prefix, const char *heading);
void own_place_put(const struct view *view, struct sheet *sheet, uint32_t stack);

/* The part of a heap or lock stack that ends in the user's own frame, which may have no source. It
 * is `stack` if there is no such frame. */
uint32_t own_place_head(const struct view *view, uint32_t stack);

/* Like view_put_stack(), but text starts at that frame and ends by naming the call that it made. */
void own_place_put_stack(const struct view *view, struct sheet *sheet, uint32_t stack);

/* That frame's function, object, file and line, for programs. */
void own_place_add_head_columns(struct sheet *sheet);
void own_place_put_head(const struct view *view, struct sheet *sheet, uint32_t stack);

/* The last columns of a list of allocation sites: the name, the stack and those above. */
void own_place_add_site_columns(struct sheet *sheet);
void own_place_put_site(const struct view *view, struct sheet *sheet, uint32_t stack);
