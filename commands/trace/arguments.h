/* The command line of cdbx-trace, which is Perfetto's with a target added. */
#pragma once

#include "collector/trace/config.h"
#include "commands/shell/options.h"
#include "common/array.h"

enum trace_action { TRACE_RECORD, TRACE_QUERY, TRACE_QUERY_RAW, TRACE_RESET_GUARDRAILS };

/* Strings are borrowed from argv. */
struct trace_arguments {
    const char *output, *dropbox_tag, *config_path;
    /* getopt_long() sets these, so they are ints. */
    int action; /* an enum trace_action */
    int is_text, has_no_guardrails, keeps_old_file;
    bool in_background, names_app;
    struct trace_light_request light;
    string_array words;
    uint64_t pid;
    char *const *command; /* NULL without `-- PROGRAM` */
};

extern const char trace_usage[];

/* Release `words` with ARRAY_DEINIT whether or not this fails. */
MUST_USE struct error *trace_arguments_parse(struct trace_arguments *arguments,
                                             struct options *options, int argc, char **argv);
