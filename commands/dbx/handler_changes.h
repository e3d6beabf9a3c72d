/* Changing and deleting handlers that exist. */
#pragma once

#include "commands/dbx/handler_list.h"

/* Gives the handlers commands to run at their events; a blank `body` takes them away. */
MUST_USE struct error *handler_changes_set_body(struct session *session,
                                                const handler_info_array *handlers,
                                                const char *body);
