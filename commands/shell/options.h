/* The options that all four programs share, and the configuration file. */
#pragma once

#include <stdbool.h>

#include "common/error.h"

struct options {
    /* Set by the program before options_init. */
    const char *program; /* "cdbx-print" */
    const char *usage;   /* for --help; the shared options are appended */
    bool owns_short_h;   /* -h is not help */

    char *buildid_dir; /* NULL for the cache's default place */
};

/* Sets the locale's character type and reads the configuration file. Call
 * options_deinit whether or not it fails. */
struct error *options_init(struct options *options);
void options_deinit(struct options *options);

/* Consumes the shared options that stand at argv[*index], if any, and advances
 * *index past them. Help and version print and exit, and
 * --debug configures common/log.h. With getopt_long, start
 * the option string with "+" and call this with &optind before each call. */
struct error *options_take(struct options *options, int argc, char *const *argv, int *index);
