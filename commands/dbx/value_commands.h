/* What `print` and `display` share. */
#pragma once

#include "commands/dbx/dbx.h"
#include "commands/shell/words.h"
#include "engine/variables.h"

struct print_request {
    struct format_options format;
    bool has_no_name; /* leave "NAME = " out */
    struct words expressions;
    char *pattern; /* owns format.pattern */
};

/* Reads the options, which override the dbxenv settings, and the expressions behind them.
 * Call print_request_deinit() whether or not it fails. */
struct error *print_request_init(struct print_request *request, struct dbx *dbx, const char *text);
void print_request_deinit(struct print_request *request);

/* Evaluates and prints the expression `text`. */
struct error *print_expression(struct dbx *dbx, const struct print_request *request,
                               const char *text);
