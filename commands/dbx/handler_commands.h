/* stop, when and trace. */
#pragma once

#include "commands/dbx/dbx.h"
#include "engine/handlers.h"

/* Makes the handler, and shows it unless it is unlisted. */
MUST_USE struct error *handler_commands_add(struct shell *shell,
                                            const struct handler_request *request, int *id);
