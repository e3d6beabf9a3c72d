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

struct dbx {
    struct shell *shell;
    struct session *session;
    const struct options *options;
    bool quiet; /* -q: no messages about loading */

    struct dbx_tables *tables; /* private to dbx.c */
};

/* A variable of `dbxenv`. */
struct dbx_setting {
    const char *name;
    const char *initial;
    const char *choices; /* "on|off", or NULL for a whole number */
    const char *summary;
    /* Optional; told of each valid value that the user sets. */
    void (*changed)(struct dbx *dbx, const char *value);
};

/* Every member is optional. Both tables end with an entry that has no name. */
struct dbx_family {
    const char *title; /* the heading in `help`; families may share one */
    int order;         /* of headings, and of `init` and `stop_shown` */
    const struct command *commands;
    const struct dbx_setting *settings;
    size_t state_size; /* this much zeroed state is kept for it */

    /* `init` runs once the session exists, and `deinit` while it still does. */
    void (*init)(struct dbx *dbx, void *state);
    void (*deinit)(struct dbx *dbx, void *state);

    /* Adds to what is printed at a stop. */
    void (*stop_shown)(struct dbx *dbx, void *state);
};

REGISTRY_DECLARE(dbx_families, struct dbx_family);
#define DBX_FAMILY(family) REGISTRY_ADD(dbx_families, family)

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

/* To be called once the place where a live process stopped has been printed. */
void dbx_stop_shown(struct dbx *dbx);

/* The state of a registered family. */
void *dbx_state(const struct dbx *dbx, const struct dbx_family *family);

/* The value of a registered setting: as text, as `on` or not, as a number. */
const char *dbx_setting(const struct dbx *dbx, const char *name);
bool dbx_setting_is_on(const struct dbx *dbx, const char *name);
long dbx_setting_number(const struct dbx *dbx, const char *name);

/* Checks the value, and sets it. */
struct error *dbx_set(struct dbx *dbx, const struct dbx_setting *description, const char *typed);

/* Every setting, sorted by name. */
size_t dbx_setting_count(const struct dbx *dbx);
const struct dbx_setting *dbx_setting_at(const struct dbx *dbx, size_t index);
