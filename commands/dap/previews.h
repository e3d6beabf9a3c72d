/* The short texts in an editor's row for a value. The caller frees each result. */
#pragma once

#include "engine/variables.h"

/* The outline's summary; but a structure or container shows its first members or elements. */
char *preview_value(struct session *session, variable_handle variable,
                    const struct variable_outline *outline, const struct format_options *format);

/* A type as it is usually written: without the standard library's default template arguments and
 * its inline namespaces. */
char *preview_type(const char *type);
