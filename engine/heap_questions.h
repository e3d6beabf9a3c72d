/* Questions about the traced heap. Each fills in a zeroed report, which the caller must deinit
 * whether or not it fails. */
#pragma once

#include "analyzer/reports/sheet.h"
#include "engine/session.h"

/* An ERROR_STATE that names `question` if the experiment has no heap data. */
MUST_USE struct error *session_require_heap(struct session *session, const char *question);

/* The block that holds the address that `expression` gives, and who allocated and released it. */
MUST_USE struct error *session_heap_block(struct session *session, const char *expression,
                                          struct report *report);

/* The same for the fault address, if the last stop is a fault in a released block. */
MUST_USE struct error *session_heap_fault(struct session *session, struct report *report,
                                          bool *is_found);

/* Live memory by stack, and its growth since the last call. `limit` is the most stacks to list: 0
 * for all, or SIZE_MAX for the view's own limit. */
MUST_USE struct error *session_heap_use(struct session *session, size_t limit,
                                        struct report *report);

/* Searches the stopped process for blocks that nothing points to. */
MUST_USE struct error *session_heap_leaks(struct session *session, size_t limit,
                                          struct report *report);
