/* Splits arguments into words as a shell does. */
#pragma once

#include <stdbool.h>

#include "common/macros.h"

struct shell;

/* Zeroed is empty. */
struct words {
    int count;
    int capacity;
    char **items; /* ends with NULL */
    bool *is_operator;
};

void words_add(struct words *words, const char *word);
void words_deinit(struct words *words);

#define AUTO_WORDS CLEANUP(words_deinit)

/* Appends the words of `text`, with quotes removed and `~` and `$name`
 * expanded; an unset `$name` stays as it is. `flags` are the command's. */
void words_split(struct words *words, const struct shell *shell, const char *text, unsigned flags);

/* Appends the parts of `text` between commas that are outside C's quotes and brackets, trimmed. */
void words_split_expressions(struct words *words, const char *text);

/* The text with C's escapes replaced, and escaped line ends removed. The caller frees it. */
char *words_unescape(const char *text);

/* Text that splits into exactly these words. The caller frees it. */
char *words_quote(int count, char *const *items);

/* The words with a space between each two. The caller frees it. */
char *words_join(int count, char *const *items);
