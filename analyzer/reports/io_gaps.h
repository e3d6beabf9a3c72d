/* The part of the `io` report that says what tracing could not see. */
#pragma once

#include "analyzer/reports/io_profile.h"

/* Adds the sheet "unseen", with its notes and warnings. */
void io_gaps_add(const struct view *view, const struct io_profile *profile, struct report *report);
