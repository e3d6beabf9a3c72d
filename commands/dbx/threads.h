#ifndef COMMANDS_DBX_THREADS_H
#define COMMANDS_DBX_THREADS_H

#include "commands/dbx/session.h"
#include "debugger/control/debugger.h"

/* The thread that `name` stands for: t@NUMBER, a bare number, or l@TID. */
struct error *threads_find(struct session *session, const char *name, struct thread **result);

#endif
