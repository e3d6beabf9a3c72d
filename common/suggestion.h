/* "Did you mean": of the names considered, the nearest to a mistyped one. */
#pragma once

/* Start with `{.typed = name}`. */
struct suggestion {
    const char *typed;
    const char *best; /* borrowed; NULL while no candidate is near enough */
    unsigned distance;
};

/* Case, swapped neighbours and about one slip in three letters are forgiven. */
void suggestion_consider(struct suggestion *suggestion, const char *candidate);
