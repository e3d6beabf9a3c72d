/* "Did you mean": of the names considered, the nearest to a mistyped one. */
#pragma once

/* Start with `{.typed = name}`. */
struct suggestion {
    const char *typed;
    const char *best; /* borrowed; NULL while no candidate is near enough */
    unsigned distance;
    char copy[128]; /* holds `best` for suggestion_consider_copy(); no near name is longer */
};

/* Case, swapped neighbours and about one slip in three letters are forgiven. */
void suggestion_consider(struct suggestion *suggestion, const char *candidate);

/* The same as a callback, for a candidate that is valid only during the call. */
void suggestion_consider_copy(const char *candidate, void *context);
