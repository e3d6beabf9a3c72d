/*
 * Comparing what a user types with demangled names and with paths.
 */
#include <ctype.h>

#include "common/symbols/internal.h"
#include "common/symbols/rust_entries.h"
#include "common/symbols/spelling.h"
#include "common/text.h"

enum { KEEP_PARAMETERS = 1, KEEP_TEMPLATES = 2, KEEP_QUALIFIERS = 4, KEEP_ALL = 7 };

static bool is_identifier_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           !isascii(character);
}

size_t name_identifier_length(const char *name)
{
    size_t length = name[0] == '~';
    while (is_identifier_character(name[length]))
        length++;
    return length;
}

static size_t prefix_length(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? strlen(prefix) : 0;
}

/* The length of a word, or of an operator's whole name, whose brackets enclose nothing. */
static size_t word_length(const char *text)
{
    size_t length = name_identifier_length(text);
    if (length == 0 || length != prefix_length(text, "operator"))
        return length;
    length += strspn(text + length, " ");
    size_t call = prefix_length(text + length, "()");
    return length + (call ? call : strspn(text + length, "<>=!+-*/%&|^~,[]"));
}

/* The length of the bracketed group that `text` starts with. */
static size_t group_length(const char *text)
{
    size_t length = 0;
    int depth = 0;
    do {
        size_t word = word_length(text + length) + prefix_length(text + length, "->");
        if (word == 0)
            depth +=
                (strchr("(<{[", text[length]) != NULL) - (strchr(")>}]", text[length]) != NULL);
        length += word ? word : 1;
    } while (depth > 0 && text[length]);
    return length;
}

/* The length of the next piece of a name. `needs` gets the flags under which canonical_name() keeps
 * that piece. */
static size_t next_piece(const char *text, bool follows_parameters, unsigned *needs)
{
    const unsigned never = ~0U;
    size_t length = prefix_length(text, "(anonymous namespace)::");
    *needs = 0;
    if (length > 0 || prefix_length(text, "[abi:")) {
        *needs = never;
        return length ? length : group_length(text);
    }
    if (*text == '(' || *text == '<' || *text == '{') {
        *needs = *text == '(' ? KEEP_PARAMETERS : *text == '<' ? KEEP_TEMPLATES : 0;
        return group_length(text);
    }
    if (follows_parameters && *text != ':') {
        *needs = KEEP_QUALIFIERS;
        return strcspn(text, ":");
    }
    length = word_length(text);
    return length ? length : 1;
}

/* `name` without spaces and the parts outside `keep`; `present` gets the parts that it has. */
static char *canonical_name(const char *name, unsigned keep, unsigned *present)
{
    char *result = memory_allocate(strlen(name) + 1);
    char *out = result;
    unsigned needs = 0;
    *present = 0;
    while (*name) {
        size_t length = next_piece(name, needs == KEEP_PARAMETERS, &needs);
        if (needs <= KEEP_ALL)
            *present |= needs;
        for (size_t i = 0; i < length && (needs & ~keep) == 0; i++)
            if (name[i] != ' ')
                *out++ = name[i];
        name += length;
    }
    *out = '\0';
    return result;
}

/* Whether `text` is `tail`, or ends in `separator` and `tail`. */
static bool ends_in_components(const char *text, const char *tail, const char *separator)
{
    if (!text_ends_with(text, tail))
        return false;
    size_t before = strlen(text) - strlen(tail);
    return before == 0 || (before >= strlen(separator) &&
                           prefix_length(text + before - strlen(separator), separator));
}

static bool matches_as_spelled(const char *full, const char *wanted, unsigned compared)
{
    size_t anchor = prefix_length(wanted, "::");
    unsigned given = 0;
    unsigned unused = 0;
    AUTO_FREE char *tail = canonical_name(wanted + anchor, compared, &given);
    AUTO_FREE char *text = canonical_name(full, given & compared, &unused);
    return anchor ? strcmp(text, tail) == 0 : ends_in_components(text, tail, "::");
}

bool name_matches_without_types(const char *full, const char *wanted)
{
    return strstr(wanted, "operator ") ? strstr(full, "operator ") != NULL
                                       : matches_as_spelled(full, wanted, 0);
}

bool name_matches_as_written(const char *full, const char *wanted)
{
    return strcmp(full, wanted) == 0 || matches_as_spelled(full, wanted, KEEP_ALL);
}

bool symbols_name_matches(const char *full, const char *wanted)
{
    if (name_matches_as_written(full, wanted) || rust_path_matches(full, wanted))
        return true;
    if (!strpbrk(wanted, "(< ") || !name_matches_without_types(full, wanted))
        return false;
    AUTO_FREE char *full_spelled = spelling_of_name(full, NULL, NULL);
    AUTO_FREE char *wanted_spelled = spelling_of_name(wanted, NULL, NULL);
    return matches_as_spelled(full_spelled, wanted_spelled, KEEP_ALL);
}

bool symbols_frame_matches(const struct symbols_frame *frame, const char *wanted)
{
    Dwarf_Die die = frame->die;
    if (!frame->has_die || !die_is_fortran(&die))
        return symbols_name_matches(frame->function->name, wanted);
    AUTO_FREE char *lower = text_lower_case(wanted);
    return symbols_name_matches(frame->function->name, lower);
}

char *name_key(const char *name)
{
    const char *last = name;
    unsigned needs = 0;
    for (const char *next = name; *next;) {
        /* The name of a conversion operator may itself have components. */
        if (name_identifier_length(next) == strlen("operator") && prefix_length(next, "operator"))
            return string_copy("operator");
        if (prefix_length(next, "::") || prefix_length(next, "(anonymous namespace)::")) {
            next = strstr(next, "::") + 2;
            last = *next == '<' ? last : next; /* Rust's `name::<T>` */
        } else {
            next += next_piece(next, false, &needs);
        }
    }
    return string_copy_part(last, name_identifier_length(last));
}

bool symbols_path_matches(const char *path, const char *wanted)
{
    /* A leading "./" or "../" is ignored, since the compiler may have run in another folder. */
    for (size_t dots; (dots = prefix_length(wanted, "./") + prefix_length(wanted, "../"));)
        wanted += dots;
    return ends_in_components(path, wanted, "/");
}
