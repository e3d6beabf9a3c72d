#include "commands/dap/previews.h"

#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MOST_BYTES = 120,
    MOST_ELEMENTS = 8,
    MOST_INNER_ELEMENTS = 4, /* of an array inside a structure */
    MOST_CHARACTERS = 24,    /* of a string inside either */
    MOST_TYPE_DEPTH = 32,
};

/* NULL if not even the first member fits. */
static char *preview_members(struct session *session, variable_handle variable,
                             struct format_options format)
{
    AUTO_FREE char *members = NULL;
    format.max_depth = 1;
    format.max_elements = MOST_INNER_ELEMENTS;
    if (error_occurred(session_format_variable(session, variable, &format, &members)) ||
        strlen(members) <= MOST_BYTES)
        return TAKE(members);
    const char *cut = memrchr(members, ',', MOST_BYTES);
    return cut ? string_format("%.*s, ...}", (int)(cut - members), members) : NULL;
}

/* Returns false if the element cannot be read. */
static bool append_element(struct session *session, variable_handle container, uint64_t position,
                           const struct format_options *format, struct buffer *out)
{
    CLEANUP(variable_outline_deinit) struct variable_outline outline = {0};
    struct variable_info info;
    variable_handle child;
    if (error_occurred(session_variable_child_by_key(session, container, position, &child)))
        return false;
    bool is_read =
        !error_occurred(session_variable(session, child, &info)
                            ?: session_outline_variable(session, child, format, &outline));
    if (is_read)
        buffer_format(out, "%s%s%s%s", out->size ? ", " : "", info.is_keyed ? info.name : "",
                      info.is_keyed ? " = " : "", outline.summary);
    session_release_variables(session, child);
    return is_read;
}

/* Formatting the whole would look through a large container for equal elements. */
static char *preview_elements(struct session *session, variable_handle variable,
                              const struct variable_outline *outline,
                              const struct format_options *format)
{
    AUTO_BUFFER struct buffer elements = {0};
    uint64_t count = outline->child_count - outline->named_count, shown = 0;
    while (shown < MIN(count, MOST_ELEMENTS) && elements.size < MOST_BYTES / 2 &&
           append_element(session, variable, outline->named_count + shown, format, &elements))
        shown++;
    if (shown == count || !shown)
        return shown ? string_format("{%s}", elements.bytes) : NULL;
    return string_format("size %" PRIu64 "%s {%s, ...}", count, outline->has_more ? " or more" : "",
                         elements.bytes);
}

char *preview_value(struct session *session, variable_handle variable,
                    const struct variable_outline *outline, const struct format_options *format)
{
    const char *summary = outline->summary;
    struct format_options brief = *format;
    brief.max_string = MOST_CHARACTERS;
    bool only_counts =
        outline->is_indexed && *summary == '{' && isdigit((unsigned char)summary[1]) &&
        (text_ends_with(summary, " element}") || text_ends_with(summary, " elements}"));
    char *preview = only_counts ? preview_elements(session, variable, outline, &brief)
                    : strcmp(summary, "{...}") == 0 ? preview_members(session, variable, brief)
                                                    : NULL;
    return preview ?: string_copy(summary);
}

static bool is_default_argument(const char *argument, const char *first)
{
    static const char *const of_first[] = {"std::char_traits", "std::less", "std::hash",
                                           "std::equal_to", "std::default_delete"};
    for (size_t index = 0; index < COUNT_OF(of_first); index++) {
        AUTO_FREE char *usual = string_format("%s<%s>", of_first[index], first);
        if (strcmp(argument, usual) == 0)
            return true;
    }
    return text_starts_with(argument, "std::allocator<") ||
           strcmp(argument, "alloc::alloc::Global") == 0 ||
           (text_starts_with(argument, "std::") && text_ends_with(argument, "::RandomState"));
}

/* The qualified name at the end of the text. */
static const char *last_name(const struct buffer *text)
{
    const char *start = buffer_string(text), *at = start + text->size;
    while (at > start && (isalnum((unsigned char)at[-1]) || at[-1] == '_' || at[-1] == ':'))
        at--;
    return at;
}

static const char *append_type(struct buffer *out, const char *at, unsigned depth);

/* `at` is just past the `<` that follows the template's name in `out`. Returns what follows the
 * `>`.
 */
static const char *append_arguments(struct buffer *out, const char *at, unsigned depth)
{
    CLEANUP(string_array_deinit) string_array arguments = {0};
    const char *name = last_name(out);
    bool is_standard = text_starts_with(name, "std::") || text_starts_with(name, "alloc::");
    do {
        AUTO_BUFFER struct buffer argument = {0};
        at = append_type(&argument, at + (*at == ','), depth + 1);
        AUTO_FREE char *text = buffer_take(&argument);
        ARRAY_PUSH(&arguments, string_copy(text_trim(text)));
    } while (*at == ',');
    /* The second part of a pair or tuple is no default, whatever its type. */
    is_standard &= !text_ends_with(name, "::pair") && !text_ends_with(name, "::tuple");
    while (is_standard && arguments.count > 1 &&
           is_default_argument(*ARRAY_LAST(&arguments), arguments.items[0]))
        free(arguments.items[--arguments.count]);
    if (strcmp(name, "std::basic_string") == 0 && arguments.count == 1 &&
        strcmp(arguments.items[0], "char") == 0) {
        buffer_truncate(out, out->size - strlen("basic_string"));
        buffer_append_string(out, "string");
        return at + (*at == '>');
    }
    ARRAY_FOREACH(argument, &arguments)
        buffer_format(out, "%s%s", argument == arguments.items ? "<" : ", ", *argument);
    buffer_append_string(out, *at ? ">" : "");
    return at + (*at == '>');
}

/* Inside a template's arguments, it ends at the comma or `>` that follows the type. */
static const char *append_type(struct buffer *out, const char *at, unsigned depth)
{
    while (*at) {
        bool is_arrow = at[0] == '-' && at[1] == '>';
        if (depth > 0 && (*at == ',' || *at == '>'))
            break;
        if (text_starts_with(at, "::__cxx11::") || text_starts_with(at, "::__1::")) {
            at = strstr(at + 2, "::");
        } else if (*at == '<' && depth < MOST_TYPE_DEPTH) {
            at = append_arguments(out, at + 1, depth);
        } else {
            buffer_append(out, at, 1 + is_arrow);
            at += 1 + is_arrow;
        }
    }
    return at;
}

char *preview_type(const char *type)
{
    struct buffer out = {0};
    append_type(&out, type, 0);
    return buffer_take(&out);
}
