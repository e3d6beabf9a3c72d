#include "common/suggestion.h"

#include "common/memory.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 96, MOST_SLIPS = 3 };

/* Edits, transpositions included, that turn one word into the other. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strlen(a), columns = strlen(b) + 1;
    AUTO_FREE size_t *rows = memory_allocate_array(3 * columns, sizeof *rows);
    for (size_t j = 0; j < columns; j++)
        rows[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows + i % 3 * columns, *above = rows + (i + 2) % 3 * columns;
        size_t *two_above = rows + (i + 1) % 3 * columns;
        row[0] = i;
        for (size_t j = 1; j < columns; j++) {
            row[j] = MIN(MIN(row[j - 1], above[j]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3 * columns + columns - 1];
}

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    size_t allowed = MIN(typed_length / 3, MOST_SLIPS);

    if (typed_length > LONGEST_NAME ||
        MAX(length, typed_length) - MIN(length, typed_length) > allowed)
        return;

    size_t distance =
        strcasecmp(suggestion->typed, candidate) ? edit_distance(suggestion->typed, candidate) : 0;
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void suggestion_consider_copy(const char *candidate, void *context)
{
    struct suggestion *suggestion = context;
    suggestion_consider(suggestion, candidate);
    if (suggestion->best == candidate) {
        snprintf(suggestion->copy, sizeof suggestion->copy, "%s", candidate);
        suggestion->best = suggestion->copy;
    }
}
