/* What the files of the `collector` command share. */
#pragma once

#include "commands/dbx/dbx.h"
#include "engine/collection.h"

/* One `collector` command. Its subcommands run twice: first as a trial, in which they take and
 * check their words but change and print nothing. A line with a bad subcommand thus has no effect.
 */
struct collector_line {
    struct session *session;
    const struct invocation *call;
    struct settings_words words; /* `next` is the first word after the subcommand's name */
    bool is_trial;
    /* As the subcommands before this one leave them, also in a trial. */
    struct settings *settings;
    bool is_open, is_enabled;
};

/* The next word, or NULL at the end of the line. */
static inline const char *collector_peek(const struct collector_line *line)
{
    return line->words.next < line->words.count ? line->words.words[line->words.next] : NULL;
}

/* `collector span`, and its lines in `collector show`. */
struct error *collector_span_run(struct collector_line *line);
void collector_span_show(struct session *session);

/* `collector status`, and the settings as the results of `collector show`. */
struct error *collector_status_run(struct collector_line *line);
void collector_status_name_settings(const struct settings *settings);
