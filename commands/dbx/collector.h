/* The `collector` command, and how other files add subcommands to it:
 *
 *     static const struct collector_subcommand span = {.name = "span", .run = run_span};
 *     REGISTRY_ADD(collector_subcommands, span);
 */
#pragma once

#include "commands/dbx/dbx.h"
#include "engine/collection.h"

/* One `collector` command. Its subcommands run twice: first as a trial, in which they take their
 * words and judge them but change and print nothing, so that a bad one spoils the whole line. */
struct collector_line {
    struct session *session;
    const struct invocation *call;
    struct settings_words words; /* `next` is the first word after the subcommand's name */
    bool is_trial;
    /* As the subcommands before this one leave them, also in a trial. */
    struct settings *settings;
    bool is_open, is_enabled;
};

struct collector_subcommand {
    const char *name;        /* one word, or two, as in "hwprofile list" */
    const char *completions; /* what may follow, separated by spaces; or NULL */
    struct error *(*run)(struct collector_line *line);
    void (*show)(struct session *session); /* optional: its lines in `collector show` */
};

REGISTRY_DECLARE(collector_subcommands, struct collector_subcommand);

/* The subcommand that `words` start with, or NULL. */
const struct collector_subcommand *collector_find_subcommand(char *const *words, size_t count);
