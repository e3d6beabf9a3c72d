/* Extended regular expressions that a user has typed. */
#pragma once

#include "common/error.h"

#include <regex.h>
#include <stdbool.h>

/* A zeroed one matches every text. */
struct regex_search {
    regex_t compiled;
    bool is_compiled;
};

/* `pattern` may be NULL. Refuses one that would take very long to compile. */
MUST_USE struct error *regex_search_init(struct regex_search *search, const char *pattern);
void regex_search_deinit(struct regex_search *search);

/* Whether any part of `text` matches. */
bool regex_search_matches(const struct regex_search *search, const char *text);
