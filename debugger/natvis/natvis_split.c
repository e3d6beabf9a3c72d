/* Takes format specifiers off expressions, and expressions out of display strings. */
#include "debugger/natvis/natvis_tree.h"

#include "common/text.h"

#include <ctype.h>

static const char blanks[] = " \t\r\n";

/* Where one specifier starts with another, the longer comes first. */
static const struct specifier {
    const char *word;
    char letter;
    unsigned char text_width;
    bool is_bare;
} specifiers[] = {
    {"s32b", 's', 4, true}, {"s32", 's', 4, false}, {"s8b", 's', 1, true}, {"s8", 's', 1, false},
    {"sub", 's', 2, true},  {"su", 's', 2, false},  {"sb", 's', 0, true},  {"bstr", 's', 2, false},
    {"s", 's', 0, false},   {"xb", 'x', 0, true},   {"Xb", 'X', 0, true},  {"x", 'x', 0, false},
    {"X", 'X', 0, false},   {"hb", 'x', 0, true},   {"Hb", 'X', 0, true},  {"hr", 'x', 0, false},
    {"hv", 0, 0, false},    {"h", 'x', 0, false},   {"H", 'X', 0, false},  {"bb", 'b', 0, true},
    {"b", 'b', 0, false},   {"d", 'd', 0, false},   {"o", 'o', 0, false},  {"c", 'c', 0, false},
    {"en", 0, 0, false},    {"e", 'e', 0, false},   {"f", 'f', 0, false},  {"g", 'g', 0, false},
    {"nvo", 0, 0, false},   {"nr", 0, 0, false},    {"na", 0, 0, false},   {"nd", 0, 0, false},
    {"wc", 0, 0, false},    {"wm", 0, 0, false},    {"!", 0, 0, false},
};

static const char *keep_trimmed(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_adopt(arena, string_copy_part(text, length));
    for (char *at = copy; (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    return text_trim(copy);
}

/* These return what follows the specifier at `text`, or NULL if there is none. */

static const char *read_word(const char *text, struct natvis_format *format)
{
    for (const struct specifier *each = specifiers; each < specifiers + COUNT_OF(specifiers);
         each++) {
        if (!text_starts_with(text, each->word))
            continue;
        format->letter = each->letter ?: format->letter;
        format->text_width = each->text_width ?: format->text_width;
        format->is_bare |= each->is_bare;
        format->has_no_address |= strcmp(each->word, "na") == 0;
        format->has_no_dynamic_type |= strcmp(each->word, "nd") == 0;
        format->is_raw |= *text == '!';
        return text + strlen(each->word);
    }
    return NULL;
}

static const char *read_specifier(struct arena *arena, const struct natvis_element *element,
                                  const char *text, struct natvis_format *format)
{
    if (text_starts_with(text, "view(") || text_starts_with(text, "expand(")) {
        const char *name = strchr(text, '(') + 1, *end = strchr(name, ')');
        if (end && *text == 'v')
            format->view_name = keep_trimmed(arena, name, end - name);
        return end ? end + 1 : NULL;
    }
    if (*text != '[' && !isdigit((unsigned char)*text))
        return read_word(text, format);
    bool has_brackets = *text == '[';
    text += has_brackets;
    size_t length = has_brackets ? text_unnested_length(text, "]") : strspn(text, "0123456789");
    struct natvis_expression count = {keep_trimmed(arena, text, length), .element = element};
    format->length = arena_copy(arena, &count, sizeof count);
    return !has_brackets || text[length] ? text + length + has_brackets : NULL;
}

static bool read_format(struct arena *arena, const struct natvis_element *element, const char *text,
                        struct natvis_format *format)
{
    *format = (struct natvis_format){0};
    while (text && *(text += strspn(text, ", \t\r\n")))
        text = read_specifier(arena, element, text, format);
    return text;
}

/* A comma may also be an operator or stand between template arguments, so it starts the specifiers
 * only if nothing else follows it. */
const struct natvis_expression *
natvis_split_expression(struct arena *arena, const struct natvis_element *element, const char *text)
{
    enum { MOST_COMMAS = 64 };
    struct natvis_expression expression = {.element = element};
    bool may_have_format = element->kind != NATVIS_EXEC;
    size_t length = may_have_format ? text_unnested_length(text, ",") : strlen(text);
    for (int commas = 0; text[length]; length += 1 + text_unnested_length(text + length + 1, ",")) {
        if (commas++ < MOST_COMMAS &&
            read_format(arena, element, text + length, &expression.format))
            break;
        expression.format = (struct natvis_format){0};
    }
    expression.text = keep_trimmed(arena, text, length);
    return arena_copy(arena, &expression, sizeof expression);
}

/* Copies text up to the next expression. Blanks around a line end only lay the file out. */
static const char *read_literal(const char *text, bool is_first, struct buffer *literal)
{
    while (*text && (*text != '{' || text[1] == '{')) {
        size_t run = strspn(text, blanks);
        if (run > strcspn(text, "\r\n")) {
            if (text[run] && !(is_first && literal->size == 0))
                buffer_append_char(literal, ' ');
        } else {
            buffer_append(literal, text, run ?: 1);
        }
        text += run ?: strchr("{}", *text) && text[1] == *text ? 2 : 1;
    }
    return text;
}

struct error *natvis_split_template(struct arena *arena, const struct natvis_element *element,
                                    const char *text, const struct natvis_template **result)
{
    for (bool is_first = true;; is_first = false) {
        AUTO_BUFFER struct buffer literal = {0};
        struct natvis_template *part = arena_allocate(arena, sizeof *part);
        text = read_literal(text, is_first, &literal);
        part->literal = arena_adopt(arena, text_safe(buffer_string(&literal)));
        *result = part;
        result = &part->next;
        if (!*text++)
            return NULL;
        size_t length = text_unnested_length(text, "}");
        if (!text[length])
            return error_format("a { has no }, or a bracket or quote inside it is not closed; "
                                "write {{ for a brace");
        AUTO_FREE char *hole = string_copy_part(text, length);
        part->hole = natvis_split_expression(arena, element, hole);
        text += length + 1;
    }
}
