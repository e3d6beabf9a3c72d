/* `collector span`: records the calls of chosen functions as labelled spans. */
#pragma once

#include "collector/live/live.h"
#include "collector/live/span_request.h"

struct span_set;

/* The set listens to the extension, so it must last until that is disabled for good. */
struct span_set *span_set_create(struct live *live);
void span_set_destroy(struct span_set *set);

/* Replaces any earlier request for the same function. `*missing` is one of its functions that no
 * loaded object has, or NULL. */
MUST_USE struct error *span_set_add(struct span_set *set, const struct span_request *request,
                                    const char **missing);

/* Removes the request for `function`, or all for NULL. */
void span_set_remove(struct span_set *set, const char *function);

/* NULL past the last. */
const struct span_request *span_set_request(const struct span_set *set, size_t index);
