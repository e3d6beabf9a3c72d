/* Which calls to record as spans. */
#pragma once

#include "common/error.h"

/* A format for the function's name. */
#define SPAN_NEVER_SEEN "there are no spans of %s: it was never called, or does not exist"

enum { SPAN_LONGEST_LABEL = 1024 }; /* characters of a string */

struct span_request {
    const char *function;
    const char *until; /* the function whose entry ends a span; NULL for the return of `function` */
    const char *label; /* an expression, or NULL */
};

/* The results of these two own their strings. The text is `F [-until G] [-label EXPRESSION]`. */
struct span_request span_request_copy(const struct span_request *request);
MUST_USE struct error *span_request_parse(const char *text, struct span_request *result);

void span_request_deinit(struct span_request *request);
