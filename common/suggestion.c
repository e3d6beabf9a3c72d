#include "common/suggestion.h"

#include "common/text.h"

#include <string.h>

enum { LONGEST_NAME = 96, MOST_SLIPS = 3 };

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    size_t allowed = MIN(typed_length / 3, MOST_SLIPS);

    if (typed_length > LONGEST_NAME ||
        MAX(length, typed_length) - MIN(length, typed_length) > allowed)
        return;

    size_t distance =
        strcasecmp(suggestion->typed, candidate) ? text_distance(suggestion->typed, candidate) : 0;
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
