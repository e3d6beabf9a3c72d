/* The context of every cdbx command, and the way a family of commands joins
 * the program without a change to any other file:
 *
 *     static const struct session_family family = {
 *         .title = "Breakpoints", .order = 20, .commands = commands,
 *         .state_size = sizeof(struct handler_state),
 *     };
 *     SESSION_FAMILY(family);
 */
#ifndef COMMANDS_DBX_SESSION_H
#define COMMANDS_DBX_SESSION_H

#include "commands/shell/options.h"
#include "commands/shell/shell.h"
#include "common/registry.h"
#include "debugger/control/debugger.h"

struct debugger;

struct session {
    struct shell *shell;
    struct debugger *debugger; /* the same one for the whole session */
    const struct options *options;
    bool quiet; /* -q: no messages about loading */

    struct session_tables *tables; /* private to session.c */
};

/* A variable of `dbxenv`. */
struct session_setting {
    const char *name;
    const char *initial;
    const char *choices; /* "on|off", or NULL for a whole number */
    const char *summary;
    /* Optional; told of each valid value that the user sets. */
    void (*changed)(struct session *session, const char *value);
};

/* Every member is optional. Both tables end with an entry that has no name. */
struct session_family {
    const char *title; /* the heading in `help`; families may share one */
    int order;         /* of `init`, and of headings; `deinit` runs in reverse */
    const struct command *commands;
    const struct session_setting *settings;
    size_t state_size; /* the session owns this much zeroed state */

    /* `init` runs once the debugger exists: the place to subscribe to its
     * events. At the end every `finish` runs, while all families still live;
     * then the target is killed or let go, every `deinit` runs, and the
     * debugger is destroyed. */
    void (*init)(struct session *session, void *state);
    void (*finish)(struct session *session, void *state);
    void (*deinit)(struct session *session, void *state);

    /* Adds to the report of a stop; see session_stop_shown(). */
    void (*stop_shown)(struct session *session, void *state);
};

REGISTRY_DECLARE(session_families, struct session_family);
#define SESSION_FAMILY(family) REGISTRY_ADD(session_families, family)

struct error *session_create(const struct options *options, struct session **result);
void session_destroy(struct session *session);

static inline struct session *session_of(const struct shell *shell)
{
    return shell_context(shell);
}

/* To be called once the place where a live process stopped has been printed. */
void session_stop_shown(struct session *session);

/* The state of a registered family. */
void *session_state(const struct session *session, const struct session_family *family);

/* The value of a registered setting: as text, as `on` or not, as a number. */
const char *session_setting(const struct session *session, const char *name);
bool session_setting_is_on(const struct session *session, const char *name);
long session_setting_number(const struct session *session, const char *name);

/* Checks the value, and sets it. */
struct error *session_set(struct session *session, const struct session_setting *description,
                          const char *typed);

/* Every setting, sorted by name. */
size_t session_setting_count(const struct session *session);
const struct session_setting *session_setting_at(const struct session *session, size_t index);

#endif
