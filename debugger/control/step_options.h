/* The user's choices of what steps leave out, and of what the other threads do meanwhile. */
#pragma once

#include "common/array.h"
#include "common/error.h"
#include "common/symbols/addresses.h"

#include <regex.h>

/* A function is skipped if it fits both `function` and `file`. Either may be NULL. */
struct skip_rule {
    int id;
    char *function;      /* a name, a glob, or the text of `expression` */
    regex_t *expression; /* or NULL */
    char *file;          /* the end of a path, or a glob for that */
    bool is_disabled;
};

struct step_options {
    bool defers_hits;    /* the stops of other threads wait until the step has ended */
    bool holds_threads;  /* other threads do not run */
    bool skips_wrappers; /* steps pass through the standard library's headers */
    ARRAY(struct skip_rule) skips;
    int last_skip_id;
};

void step_options_deinit(struct step_options *options);

/* The strings are copied. The new rule is the last of `skips`. */
MUST_USE struct error *step_options_add_skip(struct step_options *options, const char *function,
                                             bool is_regular_expression, const char *file);
void step_options_delete_skip(struct step_options *options, int id);

enum step_treatment {
    TREATMENT_ENTER,
    TREATMENT_SKIP, /* step over it, and over all that it calls */
    TREATMENT_PASS, /* do not stop in it, but in the user's code that it calls */
};

enum step_treatment step_options_treatment(const struct step_options *options,
                                           const struct symbols_frame *frame);

/* Whether `path`, which may be NULL, is a source file of a standard library that is compiled into
 * programs. */
bool step_options_is_wrapper_file(const char *path);
