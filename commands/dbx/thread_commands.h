/* Listing and choosing threads. */
#ifndef COMMANDS_DBX_THREAD_COMMANDS_H
#define COMMANDS_DBX_THREAD_COMMANDS_H

#include "engine/session.h"

/* The number of the thread that `name` stands for: t@NUMBER, a bare number, or l@TID. */
MUST_USE struct error *thread_commands_find(struct session *session, const char *name, int *number);

#endif
