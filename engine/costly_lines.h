/* The source lines that have a cost in the open experiment. */
#pragma once

#include "engine/costs.h"

struct costly_line {
    const char *file; /* equal paths are equal pointers, which last until the target next runs */
    int line;
    struct line_cost cost;
};

typedef ARRAY(struct costly_line) costly_line_array;

/* Appends what session_line_cost() gives for each line of every file, by file and line. */
MUST_USE struct error *session_costly_lines(struct session *session, costly_line_array *result);
