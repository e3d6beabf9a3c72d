/* Which calls to record as spans. */
#pragma once

struct span_request {
    const char *function;
    const char *until; /* the function whose entry ends a span; NULL for the return of `function` */
    const char *label; /* an expression, or NULL */
};
