/* gdb's words for handlers, where dbx has a command of the same name. */
#pragma once

#include "commands/dbx/dbx.h"

/* Whether the arguments of `ignore` or `catch` are meant as in gdb; and running them so. */
bool gdb_handlers_is_ignore_count(const struct session *session, const struct invocation *call);
struct error *gdb_handlers_ignore(struct shell *shell, const struct invocation *call);
bool gdb_handlers_is_catchpoint(const struct invocation *call);
struct error *gdb_handlers_catch(struct shell *shell, const struct invocation *call);
