/* The Natvis files that a session has loaded. They hold for every program that it debugs. */
#pragma once

#include "debugger/natvis/natvis.h"
#include "engine/session.h"

/* A file that is loaded again takes the place of its earlier copy. Entries that are not valid are
 * left out, each with a SESSION_EVENT_NOTICE; a file that is not Natvis at all is an error. */
MUST_USE struct error *session_load_views(struct session *session, const char *path);
MUST_USE struct error *session_unload_views(struct session *session, const char *path);

/* Describes the files in the order of loading; false past the last. */
bool session_view_file(const struct session *session, size_t index, struct natvis_summary *result);
