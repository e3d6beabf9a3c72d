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

enum contents_kind {
    CONTENTS_OTHER,
    CONTENTS_INTEGER,
    CONTENTS_REAL,
    CONTENTS_POINTER,
    CONTENTS_UNAVAILABLE
};

/* What a value holds, for a reader that is a program. */
struct variable_contents {
    enum contents_kind kind;
    __int128 integer; /* also of a pointer, character, enumeration or truth value */
    double real;
    uint64_t address; /* of the value itself; 0 unless it is in memory */
    bool is_object;   /* it refers to an object of Python, which the other members describe */
    bool has_text, is_text_cut; /* it is a string of any kind, or points to one */
    struct buffer text;         /* unescaped; the caller releases it */
};

/* Reads at most `max_string` characters. */
MUST_USE struct error *session_variable_contents(struct session *session, variable_handle variable,
                                                 size_t max_string,
                                                 struct variable_contents *result);
