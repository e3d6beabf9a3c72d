/* How each kind of event is typed: the words between its name and the modifiers. */
#pragma once

#include "commands/shell/shell.h"
#include "engine/handlers.h"

/* A handler as it is being read. */
struct handler_draft {
    struct session *session;
    struct handler_request request; /* `event.kind` and `typed` are set before the words are read */
    string_array strings;           /* owns what `request` points to */
};

/* Gives `text` to the draft, and returns it. */
const char *handler_draft_keep(struct handler_draft *draft, char *text);
void handler_draft_deinit(struct handler_draft *draft);

/* "stop", "wheni" and so on. */
const char *handler_command_name(const struct handler_request *request);

struct event_syntax {
    const char *name;
    const char *usage; /* its arguments, such as "FUNCTION TIME" */
    /* NULL if the event takes no words. */
    struct error *(*parse)(struct handler_draft *draft, int count, char *const *words);
    void (*complete)(struct shell *shell, struct completion *completion); /* optional */
};

/* The table ends with an entry that has no name. */
extern const struct event_syntax event_syntaxes[];

/* NULL if there is no such event. */
const struct event_syntax *event_syntax_find(const char *name);

/* Fills in the event of `draft`, whose kind must be one of the table's. */
MUST_USE struct error *event_syntax_parse(struct handler_draft *draft, int count,
                                          char *const *words);

/* [FILE:]LINE, without quotes. The caller frees `*file`, which is NULL if none is given.
 * Without a `current_file`, one must be given. */
MUST_USE struct error *event_syntax_parse_line(const char *text, const char *current_file,
                                               char **file, int *line);

/* Cuts FILE:FUNCTION or dbx's `FILE`FUNCTION in two, and returns the function. The caller frees
 * `*file`, which is NULL if none is given. */
const char *event_syntax_split_function(const char *text, char **file);

/* A name as one word of an event. The caller frees it. */
char *event_syntax_quote(const char *name);
