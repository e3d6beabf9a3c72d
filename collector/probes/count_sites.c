/* Which functions are counted, and their probes. */
#include "collector/probes/call_requests.h"
#include "common/file.h"
#include "common/symbols/names.h"

#include <fnmatch.h>

enum { MOST_NAMED = 3 };

struct count_search {
    struct symbols *symbols;
    struct counted_pattern *pattern;
    const char *glob;
    char *word; /* a part of every linked name that can match */
    probe_address_array *entries;
};

/* A part that the compiler has split off is entered from its function, whose call is the one. */
static bool is_split_off(const char *linked_name)
{
    return strstr(linked_name, ".cold") || strstr(linked_name, ".part.");
}

static bool consider(const struct symbols_symbol *symbol, void *context)
{
    struct count_search *search = context;
    struct symbols_range range;
    if (symbol->kind != SYMBOLS_CODE || !symbol->size || is_split_off(symbol->name) ||
        !strcasestr(symbol->name, search->word))
        return false;
    const struct symbols_function *function =
        symbols_code_at(search->symbols, symbol->address, &range);
    if (fnmatch(search->glob, symbol->name, 0) == 0 ||
        fnmatch(search->glob, function->short_name, 0) == 0 ||
        symbols_name_matches(function->name, search->glob)) {
        ARRAY_PUSH(search->entries, symbol->address);
        search->pattern->has_matched = true;
    }
    return false;
}

/* The first identifier, unless it is one that mangling abbreviates. */
static char *first_word(const char *glob)
{
    size_t length = strspn(glob, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    bool is_abbreviated =
        strncmp(glob, "std", MIN(length, 3)) == 0 || strncmp(glob, "operator", MIN(length, 8)) == 0;
    return string_copy_part(glob, is_abbreviated ? 0 : length);
}

/* As with `stop inmatch`, a pattern that starts with a wildcard leaves out the system's libraries.
 */
static bool is_meant(struct symbols *symbols, const char *pattern, const char **glob)
{
    const struct symbols_facts *facts = symbols_facts(symbols);
    const char *mark = strchr(pattern, '`');
    *glob = mark ? mark + 1 : pattern;
    if (!mark)
        return !strchr("*?[", *pattern) || facts->is_static ||
               (facts->interpreter && !facts->soname) ||
               !path_is_among_system_libraries(symbols_path(symbols));
    AUTO_FREE char *object = string_copy_part(pattern, (size_t)(mark - pattern));
    return fnmatch(object, symbols_name(symbols), 0) == 0 ||
           (facts->soname && fnmatch(object, facts->soname, 0) == 0);
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void count_sites_find(struct call_requests *requests, struct symbols *symbols,
                      probe_address_array *entries)
{
    ARRAY_FOREACH(pattern, &requests->patterns) {
        struct count_search search = {symbols, pattern, .entries = entries};
        if (!is_meant(symbols, pattern->text, &search.glob))
            continue;
        AUTO_FREE char *word = search.word = first_word(search.glob);
        symbols_visit_symbols(symbols, consider, &search);
    }
    ARRAY_SORT(entries, compare_addresses);
    size_t kept = 0;
    ARRAY_FOREACH(entry, entries)
        if (kept == 0 || entries->items[kept - 1] != *entry)
            entries->items[kept++] = *entry;
    entries->count = kept;
}

/* Two functions that shared a counter would still be counted apart, only slowly. */
static uint64_t counter_of(struct call_requests *requests, struct symbols *symbols, uint64_t entry)
{
    uint64_t *number =
        table_insert(&requests->counters, hash_number((uintptr_t)symbols ^ entry << 24) >> 1);
    *number = *number ?: requests->counters.count;
    return *number - 1;
}

void count_sites_plan(struct call_requests *requests, struct probe_object *object)
{
    AUTO_ARRAY probe_address_array entries = {0};
    AUTO_BUFFER struct buffer names = {0};
    size_t refused = 0;
    count_sites_find(requests, object->symbols, &entries);
    ARRAY_FOREACH(entry, &entries) {
        uint64_t index = counter_of(requests, object->symbols, *entry);
        struct count_site site = {(uint32_t)(index / CALL_BLOCK_COUNTERS),
                                  (uint32_t)(index % CALL_BLOCK_COUNTERS)};
        struct probe_hook hook = {
            {*entry, .moment = PROBE_CALLED}, PROBE_ENTRY_COUNT_CALL, &site, sizeof site};
        bool is_too_many = site.block >= CALL_COUNTER_BLOCKS;
        enum probe_refusal refusal = is_too_many ? PROBE_TAKEN : probe_object_add(object, &hook, 1);
        struct symbols_range range;
        if (!refusal)
            continue;
        if (refused++ < MOST_NAMED)
            buffer_format(&names, "%s%s (%s)", names.size ? ", " : "",
                          symbols_code_at(object->symbols, *entry, &range)->short_name,
                          is_too_many ? "too many functions match" : probe_refusal_text(refusal));
        ARRAY_PUSH(&requests->uncounted,
                   (struct uncounted_function){*symbols_identity(object->symbols), *entry});
    }
    if (refused && !object->recording->plan.is_debugged)
        probe_object_warn(object,
                          "the calls of %zu of the %zu functions that match in %s are not counted: "
                          "%s%s; cdbx counts them with breakpoints",
                          refused, entries.count, symbols_name(object->symbols), names.bytes,
                          refused > MOST_NAMED ? ", ..." : "");
}
