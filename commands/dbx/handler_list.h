/* Naming handlers by their IDs, and showing them. */
#pragma once

#include "commands/dbx/dbx.h"
#include "engine/handlers.h"

#define HANDLER_FOREACH(handler, session)                                                          \
    for (struct handler_info handler = {0};                                                        \
         session_handler(session, session_handler_after(session, (handler).id), &(handler));)

typedef ARRAY(struct handler_info) handler_info_array;

/* Appends the handlers that `word` names: IDs, ranges of them, "all", "-all" or "-temp". A word may
 * hold several, as $firedhandlers does. */
MUST_USE struct error *handler_list_add(const struct session *session, const char *word,
                                        handler_info_array *handlers);

/* The same for each of `words`, which ends with NULL. */
MUST_USE struct error *handler_list_parse(const struct session *session, char *const *words,
                                          handler_info_array *handlers);

/* Prints the handler's line of `status`. */
void handler_list_show(const struct handler_info *handler);

/* Fits `command.complete`. */
void handler_list_complete(struct shell *shell, struct completion *completion);
