/* What `print` and its relatives share: print_options.c and show_value.c. */
#pragma once

#include "commands/dbx/dbx.h"
#include "commands/shell/words.h"
#include "engine/variables.h"

struct print_request {
    struct format_options format;
    bool has_no_name; /* leave "NAME = " out */
    bool ends_no_line;
    bool is_recorded;       /* in the history */
    bool has_result_object; /* the caller has opened one, so the value is no item of `values` */
    struct words expressions;
    char *pattern; /* owns format.pattern */
};

/* By the dbxenv settings, and by whether standard output is a terminal now. */
struct format_options print_default_format(struct dbx *dbx);

/* Reads the options, which override the dbxenv settings, and the expressions behind them.
 * Call print_request_deinit() whether or not it fails. */
struct error *print_request_init(struct print_request *request, struct dbx *dbx, const char *text);
void print_request_deinit(struct print_request *request);

/* Evaluates and prints the expression `text`. */
struct error *print_expression(struct dbx *dbx, const struct print_request *request,
                               const char *text);

struct error *print_variable(struct dbx *dbx, const struct print_request *request,
                             variable_handle variable);

/* Prints each with its name, and each line after `margin`. At a terminal, it cuts large values so
 * that all fit the window. In the results they are items of `list`. */
struct error *print_variables(struct dbx *dbx, const variable_handle_array *variables,
                              const char *margin, const char *list);

enum frame_variables { FRAME_VARIABLES_ALL, FRAME_VARIABLES_PARAMETERS, FRAME_VARIABLES_LOCALS };

struct error *print_frame_variables(struct dbx *dbx, struct frame_handle frame,
                                    enum frame_variables which, const char *margin,
                                    const char *list);
