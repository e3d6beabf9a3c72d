/* Listing and choosing threads. */
#pragma once

#include "engine/session.h"

/* The number of the thread that `name` stands for: t@NUMBER, a bare number, or l@TID. */
MUST_USE struct error *thread_commands_find(struct session *session, const char *name, int *number);
