/* Type patterns. They are written for Microsoft's compiler, and GCC and Clang each spell the same
 * type in their own way. */
#include "debugger/natvis/natvis_tree.h"

#include "common/text.h"
#include "debugger/values/template_arguments.h"

#include <ctype.h>

enum { MOST_DEPTH = 64 };

struct name_span {
    const char *text;
    size_t length;
};

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static bool is_word(const char *text, const char *word)
{
    return word_length(text) == strlen(word) && text_starts_with(text, word);
}

/* Replaces words such as `long unsigned int` with one spelling, and returns what follows them. */
static const char *append_integer_type(const char *text, struct buffer *out)
{
    unsigned longs = 0;
    bool is_unsigned = false, is_signed = false, is_short = false, is_char = false;
    const char *start = text;
    for (;; text += word_length(text) + strspn(text + word_length(text), " ")) {
        if (is_word(text, "long") || is_word(text, "__int64"))
            longs += *text == 'l' ? 1 : 2;
        else if (is_word(text, "unsigned") || is_word(text, "signed"))
            *(*text == 'u' ? &is_unsigned : &is_signed) = true;
        else if (is_word(text, "short") || is_word(text, "char"))
            *(*text == 's' ? &is_short : &is_char) = true;
        else if (!is_word(text, "int"))
            break;
    }
    if (text > start)
        buffer_format(out, "%s%s",
                      is_unsigned            ? "unsigned "
                      : is_signed && is_char ? "signed "
                                             : "",
                      is_char    ? "char"
                      : is_short ? "short"
                      : longs    ? "long"
                                 : "int");
    return text;
}

static size_t ignored_length(const char *text)
{
    static const char *const words[] = {"const", "volatile", "struct", "class", "enum", "union"};
    static const char *const scopes[] = {"(anonymous namespace)::", "`anonymous namespace'::",
                                         "`anonymous-namespace'::", "__1::", "__cxx11::"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is_word(text, words[i]))
            return strlen(words[i]);
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (text_starts_with(text, scopes[i]))
            return strlen(scopes[i]);
    return isspace((unsigned char)*text) != 0;
}

static char *canonical(struct name_span span)
{
    AUTO_FREE char *copy = string_copy_part(span.text, span.length);
    const char *text = text_trim(copy), *cast_end = strrchr(text, ')');
    struct buffer out = {0};
    if (*text == '(' && cast_end && (isdigit((unsigned char)cast_end[1]) || cast_end[1] == '-'))
        text = cast_end + 1;
    while (*text) {
        const char *next = text + ignored_length(text);
        next = next > text ? next : append_integer_type(text, &out);
        size_t length = word_length(text) ?: 1;
        if (next > text)
            length = next - text;
        else if (isdigit((unsigned char)*text))
            buffer_format(&out, "%llu", strtoull(text, NULL, 0));
        else if (is_word(text, "true") || is_word(text, "false"))
            buffer_append_char(&out, *text == 't' ? '1' : '0');
        else
            buffer_append(&out, text, length);
        text += length;
    }
    return buffer_take(&out);
}

static struct name_span head_of(struct name_span span)
{
    const char *bracket = memchr(span.text, '<', span.length);
    return (struct name_span){span.text, bracket ? (size_t)(bracket - span.text) : span.length};
}

char *natvis_head_of(const char *name)
{
    name += text_starts_with(name, "::") ? strlen("::") : 0;
    return canonical(head_of((struct name_span){name, strlen(name)}));
}

static struct name_span trimmed(struct name_span span)
{
    while (span.length && *span.text == ' ')
        span = (struct name_span){span.text + 1, span.length - 1};
    while (span.length && span.text[span.length - 1] == ' ')
        span.length--;
    return span;
}

static struct name_span after(struct name_span span, size_t length)
{
    length = MIN(length, span.length);
    return (struct name_span){span.text + length, span.length - length};
}

static bool is_wildcard(struct name_span pattern)
{
    pattern = trimmed(pattern);
    return pattern.length == 1 && *pattern.text == '*';
}

static bool capture(struct natvis_captures *captures, struct name_span name, int argument)
{
    name = trimmed(name);
    if (captures->count < NATVIS_MOST_CAPTURES)
        captures->items[captures->count++] =
            (typeof(*captures->items)){name.text, name.length, argument};
    return true;
}

/* For a pattern such as `* *`, which stands for any pointer. */
static bool matches_suffix(struct name_span pattern, struct name_span name,
                           struct natvis_captures *captures)
{
    while (pattern.length > 1) {
        if (!name.length || pattern.text[pattern.length - 1] != name.text[name.length - 1])
            return false;
        pattern = trimmed((struct name_span){pattern.text, pattern.length - 1});
        name = trimmed((struct name_span){name.text, name.length - 1});
    }
    return capture(captures, name, -1);
}

static bool matches(struct name_span pattern, struct name_span name, unsigned depth,
                    struct natvis_captures *captures);

/* The argument behind the `<` or `,` at the start of `list`. */
static struct name_span next_argument(struct name_span list)
{
    list = after(list, 1);
    return (struct name_span){list.text, MIN(template_argument_length(list.text), list.length)};
}

/* Moves both past their lists. A wildcard at the end of a list takes all the other arguments. */
static bool match_arguments(struct name_span *pattern, struct name_span *name, unsigned depth,
                            struct natvis_captures *captures)
{
    for (int position = 0;; position++) {
        struct name_span wanted = next_argument(*pattern), given = next_argument(*name);
        if (is_wildcard(wanted) ? !capture(captures, given, depth == 0 ? position : -1)
                                : !matches(wanted, given, depth + 1, captures))
            return false;
        struct name_span rest = after(*pattern, 1 + wanted.length);
        *name = after(*name, 1 + given.length);
        if (!rest.length || !name->length)
            return false;
        if (*rest.text == '>' && *name->text == ',' && is_wildcard(wanted))
            continue;
        *pattern = rest;
        if (*rest.text != *name->text)
            return false;
        if (*rest.text == '>')
            break;
    }
    *pattern = after(*pattern, 1);
    *name = after(*name, 1);
    /* These were the arguments of a class around the type. */
    for (size_t i = 0; depth == 0 && trimmed(*name).length && i < captures->count; i++)
        captures->items[i].argument = -1;
    return true;
}

static bool matches(struct name_span pattern, struct name_span name, unsigned depth,
                    struct natvis_captures *captures)
{
    pattern = trimmed(pattern);
    if (pattern.length && *pattern.text == '*')
        return matches_suffix(pattern, trimmed(name), captures);
    while (depth < MOST_DEPTH) {
        struct name_span wanted = head_of(pattern), given = head_of(name);
        AUTO_FREE char *one = canonical(wanted);
        AUTO_FREE char *other = canonical(given);
        pattern = after(pattern, wanted.length);
        name = after(name, given.length);
        if (strcmp(one, other) != 0 || !pattern.length != !name.length)
            return false;
        if (!pattern.length)
            return true;
        if (!match_arguments(&pattern, &name, depth, captures))
            return false;
    }
    return false;
}

bool natvis_name_matches(const char *pattern, const char *name, struct natvis_captures *captures)
{
    captures->count = 0;
    pattern += text_starts_with(pattern, "::") ? strlen("::") : 0;
    return matches((struct name_span){pattern, strlen(pattern)},
                   (struct name_span){name, strlen(name)}, 0, captures);
}
