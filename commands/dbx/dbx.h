/* The context of every cdbx command, and the way a family of commands joins
 * the program without a change to any other file:
 *
 *     static const struct dbx_family family = {
 *         .title = "Breakpoints", .order = 20, .commands = commands,
 *         .state_size = sizeof(struct handler_state),
 *     };
 *     DBX_FAMILY(family);
 */
#pragma once

#include "commands/shell/options.h"
#include "commands/shell/shell.h"
#include "common/registry.h"
#include "engine/session.h"

#include <stdio.h>

struct dbx;

/* A variable of `dbxenv`. */
struct dbx_setting {
    const char *name;
    const char *initial;
    const char *choices; /* "on|off" or "auto|NUMBER"; NULL for a whole number alone */
    const char *summary;
    /* Optional; told of each valid value that the user sets. */
    void (*changed)(struct dbx *dbx, const char *value);
};

/* Every member is optional. Both tables end with an entry that has no name. */
struct dbx_family {
    const char *title; /* the heading in `help`; families may share one */
    int order;         /* of headings, and of the calls of `stop_shown` */
    const struct command *commands;
    const struct dbx_setting *settings;
    size_t state_size;                   /* of the zeroed state that dbx_state() gives */
    void (*deinit)(void *state);         /* releases what the state owns */
    void (*stop_shown)(struct dbx *dbx); /* prints more after the place of a stop */
};

REGISTRY_DECLARE(dbx_families, struct dbx_family);
#define DBX_FAMILY(family) REGISTRY_ADD(dbx_families, family)

struct family_state {
    const struct dbx_family *family;
    void *state;
};

struct setting_value {
    const struct dbx_setting *description;
    char *text;
};

/* For a front end that takes the place of the prompt, and runs commands in its shell. Every member
 * is optional, and each function gets `context`. */
struct dbx_host {
    void *context;
    /* Gets each event first. False passes it on to the prompt's own listener. */
    bool (*take_event)(void *context, const struct session_event *event);
    void (*wait)(void *context); /* in place of session_wait() */
    bool (*is_interrupted)(void *context);
    bool shows_places; /* the text of a stop then leaves its place out, except for a signal */
};

/* What a handler has for the last stop. */
struct stop_commands {
    int handler;
    char *text;
};

struct dbx {
    struct dbx_host host;
    struct shell *shell;
    struct session *session;
    struct print_interpreter
        *printer; /* runs the commands of `analyze`, and keeps their settings */
    ARRAY(struct family_state) families;  /* sorted by `order` */
    ARRAY(struct setting_value) settings; /* sorted by name */

    bool quiet;             /* -q: no messages about loading */
    bool shows_instruction; /* at the stop that is awaited */
    ARRAY(struct stop_commands)
    stop_commands;                         /* that have not run */
    bool is_in_stop_commands, has_resumed; /* while those run; and once one of them has resumed */
    bool has_noted_missing_source;
    FILE *trace_file; /* NULL for standard output */
};

struct error *dbx_create(const struct options *options, struct dbx **result);
void dbx_destroy(struct dbx *dbx);

static inline struct dbx *dbx_of(const struct shell *shell)
{
    return shell_context(shell);
}

static inline struct session *session_of(const struct shell *shell)
{
    return dbx_of(shell)->session;
}

/* The state of a registered family. */
void *dbx_state(const struct dbx *dbx, const struct dbx_family *family);

/* The value of a registered setting. */
bool dbx_setting_is(const struct dbx *dbx, const char *name, const char *value);
bool dbx_setting_is_on(const struct dbx *dbx, const char *name);
long dbx_setting_number(const struct dbx *dbx, const char *name);

/* Runs the formatted text as commands, for a word that stands for another. */
struct error *dbx_run_formatted(struct shell *shell, const char *format, ...) PRINTF_LIKE(2, 3);
