/* Expressions as a script uses them: as tests, as words, and in a format. */
#pragma once

#include "engine/variables.h"

MUST_USE struct error *session_test(struct session *session, const char *text, bool *is_true);

/* The value as a word of a command: a string's bare text, a character's code, an address without
 * its name, and otherwise what `print` shows on one line. The caller frees it. */
MUST_USE struct error *session_evaluate_word(struct session *session, const char *text,
                                             char **result);

/* As C's printf, with the texts of expressions as the arguments; see format_printf(). With a NULL
 * `out`, it checks the format and their number, and evaluates nothing. */
MUST_USE struct error *session_printf(struct session *session, const char *format, size_t count,
                                      char *const *arguments, struct buffer *out);
