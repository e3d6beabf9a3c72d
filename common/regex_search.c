#include "common/regex_search.h"

#include "common/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_EXPANSION = 4096 };

/* regcomp() writes out each repetition, so nested counts multiply. This is an upper bound. */
static bool is_too_large(const char *pattern)
{
    uint64_t size = strlen(pattern);
    for (const char *at = pattern; size <= LARGEST_EXPANSION && (at = strchr(at, '{')); at++) {
        char *end;
        uint64_t least = strtoull(at + 1, &end, 10);
        uint64_t most = *end == ',' ? strtoull(end + 1, NULL, 10) : 0;
        size *= MIN(MAX(MAX(least, most), 1), LARGEST_EXPANSION + 1);
    }
    return size > LARGEST_EXPANSION;
}

struct error *regex_search_init(struct regex_search *search, const char *pattern)
{
    char reason[128];
    search->is_compiled = false;
    if (!pattern || !*pattern)
        return NULL;
    if (is_too_large(pattern))
        return error_of_kind(ERROR_USAGE,
                             "the regular expression is too long, or its counts are too high");
    int code = regcomp(&search->compiled, pattern, REG_EXTENDED | REG_NOSUB);
    search->is_compiled = code == 0;
    if (code == 0)
        return NULL;
    regerror(code, &search->compiled, reason, sizeof reason);
    return error_of_kind(ERROR_USAGE, "%s is not a regular expression: %s", pattern, reason);
}

void regex_search_deinit(struct regex_search *search)
{
    if (search->is_compiled)
        regfree(&search->compiled);
}

bool regex_search_matches(const struct regex_search *search, const char *text)
{
    return !search->is_compiled || regexec(&search->compiled, text, 0, NULL, 0) == 0;
}
