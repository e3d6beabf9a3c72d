#include "debugger/values/written_defaults.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/source_file.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/type_identity.h"

#include <ctype.h>

enum { MAX_DECLARATION_LINES = 64, MAX_CLASS_LINES = 20000, MAX_PARAMETERS_BYTES = 1 << 13 };

struct written_parameter {
    const char *declaration;
    const char *value; /* NULL if it has no default */
};

typedef ARRAY(struct written_parameter) written_list;

/* Source with its comments blanked. It starts one line before the line that was asked for. */
struct nearby_source {
    const char *text, *line, *line_end;
};

/* A search for the declarations of one function. */
struct declaration_search {
    struct viewpoint *view;
    const char *name;
    size_t count;                               /* of parameters */
    const struct written_parameter *definition; /* if set, the types must be written as there */
    const struct written_parameter *found;
    bool is_qualified; /* the name that was found follows `::` */
    bool is_in_doubt;  /* several were found, with different defaults */
};

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* The length of the literal that starts at `at`, or 1. A quote behind a digit separates digits. */
static size_t literal_length(const char *at)
{
    size_t length = 1;
    if (*at != '"' && (*at != '\'' || isdigit((unsigned char)at[-1])))
        return length;
    while (at[length] && at[length] != *at)
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] != '\0');
}

/* Replaces comments and line ends with spaces. */
static void blank_comments(char *text)
{
    for (char *at = text; *at;) {
        const char *end = text_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        size_t length = end                          ? (size_t)(end + 2 - at)
                        : text_starts_with(at, "//") ? strcspn(at, "\n")
                                                     : isspace((unsigned char)*at) != 0;
        memset(at, ' ', length);
        at += length ?: literal_length(at);
    }
}

/* Up to the `,` or `)` that ends a parameter; 0 if none does. `*sign` is its `=`, or NULL. */
static size_t parameter_length(const char *text, const char **sign)
{
    int brackets = 0, angles = 0;
    *sign = NULL;
    for (const char *at = text; *at && *at != '#' && at - text < MAX_PARAMETERS_BYTES;
         at += literal_length(at)) {
        if (brackets == 0 && (*at == ')' || (*at == ',' && angles == 0)))
            return (size_t)(at - text);
        brackets += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        if (brackets > 0)
            continue;
        angles += *at == '<' && (!*sign || (is_word_character(at[-1]) && !strchr("<=", at[1])));
        angles -= *at == '>' && angles > 0 && at[-1] != '-';
        if (*at == '=' && angles == 0 && !*sign)
            *sign = at;
    }
    return 0;
}

static const char *trimmed(struct viewpoint *view, const char *start, const char *end)
{
    return text_trim(arena_adopt(&view->types->memory, string_copy_part(start, end - start)));
}

/* `at` is the opening parenthesis. */
static bool read_parameters(struct viewpoint *view, const char *at, written_list *list)
{
    while (*at != ')') {
        const char *sign, *start = at + 1;
        size_t length = parameter_length(start, &sign);
        if (length == 0)
            return false;
        at = start + length;
        struct written_parameter one = {trimmed(view, start, sign ?: at),
                                        sign ? trimmed(view, sign + 1, at) : NULL};
        if (strcmp(one.declaration, "...") != 0)
            ARRAY_PUSH(list, one);
    }
    return true;
}

/* Whether the text is nothing, or one word. */
static bool may_be_name(const char *text)
{
    while (is_word_character(*text))
        text++;
    return !*text;
}

/* Whether two declarations of a parameter differ only in spaces, and in a last word. */
static bool has_same_type(const char *a, const char *b)
{
    for (bool is_first = true;; is_first = false) {
        size_t length = 0;
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (!is_first && may_be_name(a) && may_be_name(b))
            return true;
        while (is_word_character(a[length]))
            length++;
        if (!*a || strncmp(a, b, length ?: 1) != 0 || (length && is_word_character(b[length])))
            return false;
        a += length ?: 1;
        b += length ?: 1;
    }
}

/* Notes the declaration if the function's name starts at `at`. */
static void consider(struct declaration_search *search, const struct nearby_source *source,
                     const char *at)
{
    AUTO_ARRAY written_list list = {0};
    size_t length = spelling_stem_length(search->name);
    if (is_word_character(at[-1]) || strncmp(at, search->name, length) != 0)
        return;
    const char *opening = at + length + strspn(at + length, " ");
    if (*opening != '(' || !read_parameters(search->view, opening, &list) ||
        list.count != search->count)
        return;
    for (size_t i = 0; search->definition && i < list.count; i++)
        if (!has_same_type(search->definition[i].declaration, list.items[i].declaration))
            return;
    for (size_t i = 0; search->found && i < list.count; i++)
        search->is_in_doubt |= strcmp(search->found[i].value ?: "", list.items[i].value ?: "") != 0;
    search->found =
        arena_copy(&search->view->types->memory, list.items, list.count * sizeof *list.items);
    while (at > source->text && at[-1] == ' ')
        at--;
    search->is_qualified |= at - source->text >= 2 && text_starts_with(at - 2, "::");
}

static const struct nearby_source *read_excerpt(struct viewpoint *view, struct symbols *symbols,
                                                Dwarf_Die *die, int most_lines)
{
    const void **known = viewpoint_memo(view, die->addr, "<source>");
    int line = die_number(die, DW_AT_decl_line);
    const struct source_file *source =
        *known ? NULL : viewpoint_source(view, symbols, symbols_die_file(symbols, die));
    if (!source || line < 1 || line > source->line_count)
        return *known;
    struct buffer lines = {0};
    buffer_format(&lines, "\n%s\n", line > 1 ? source->lines[line - 2] : "");
    size_t start = lines.size;
    for (int i = line - 1; i < source->line_count && i < line + most_lines; i++)
        buffer_format(&lines, "%s\n", source->lines[i]);
    char *text = arena_adopt(&view->types->memory, buffer_take(&lines));
    struct nearby_source excerpt = {text, text + start, strchr(text + start, '\n')};
    blank_comments(text);
    return *known = arena_copy(&view->types->memory, &excerpt, sizeof excerpt);
}

/* The `{` that opens the class, or else any other character. */
static const char *body_of(const struct nearby_source *source, const char *name)
{
    size_t length = spelling_stem_length(name);
    for (const char *at = source->line; at < source->line_end; at++) {
        if (is_word_character(at[-1]) || strncmp(at, name, length) != 0 ||
            is_word_character(at[length]))
            continue;
        const char *end = at + strcspn(at, "{;");
        if (*end == '{')
            return end;
    }
    return "";
}

static void search_class(struct declaration_search *search, struct type *class)
{
    const struct nearby_source *source =
        read_excerpt(search->view, class->symbols, &class->die, MAX_CLASS_LINES);
    const char *name = dwarf_diename(&class->die),
               *at = source && name ? body_of(source, name) : "";
    for (int depth = 0; *at && (depth > 0 || *at == '{'); at += literal_length(at)) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 1)
            consider(search, source, at);
    }
}

static void read_declaration(struct viewpoint *view, const struct binding *function,
                             struct written_defaults *result)
{
    Dwarf_Die die = function->die, declaration = die_origin(&die, true);
    struct declaration_search search = {view, dwarf_diename(&declaration),
                                        .count = result->required};
    const struct nearby_source *source =
        read_excerpt(view, function->symbols, &declaration, MAX_DECLARATION_LINES);
    if (!source || !search.name || search.count == 0)
        return;
    for (const char *at = source->line; at < source->line_end; at += literal_length(at))
        consider(&search, source, at);
    /* GCC points to a method's definition if the unit has it. */
    if (search.found && search.is_qualified && function->holder &&
        !search.found[search.count - 1].value) {
        search = (struct declaration_search){view, search.name, search.count,
                                             .definition = search.found};
        search_class(&search, type_complete(function->holder));
    }
    if (!search.found || search.is_in_doubt)
        return;
    const char **texts = arena_allocate(&view->types->memory, search.count * sizeof *texts);
    for (; result->required > 0 && search.found[result->required - 1].value; result->required--)
        texts[result->required - 1] = search.found[result->required - 1].value;
    result->texts = texts;
    result->is_complete = function->holder && !search.is_qualified;
}

/* A unit that calls a function of another unit may describe the declaration in its header. */
static bool find_prototype(struct viewpoint *view, const char *linked_name, struct binding *result)
{
    for (const struct unit_namespace *space = viewpoint_namespaces(view); space;
         space = space->next) {
        Dwarf_Die scope = space->die;
        DIE_FOREACH_CHILD(child, &scope) {
            *result = (struct binding){BINDING_FUNCTION, view->symbols, .die = child};
            if (dwarf_tag(&child) == DW_TAG_subprogram && die_is_declaration(&child) &&
                strcmp(die_linked_name(&child) ?: "", linked_name) == 0)
                return true;
        }
    }
    return false;
}

const struct written_defaults *written_defaults_of(struct viewpoint *view,
                                                   const struct binding *function)
{
    Dwarf_Die die = function->die;
    const void **known = viewpoint_memo(view, die.addr, "<defaults>");
    if (!*known) {
        size_t count = type_signature(type_from_die(view->types, function->symbols, &die))->count;
        struct written_defaults result = {.required = count};
        result.is_complete = result.required == 0 || die_flag(&die, DW_AT_artificial);
        if (!result.is_complete)
            read_declaration(view, function, &result);
        struct binding prototype;
        if (result.required == count && !function->holder && die_flag(&die, DW_AT_external) &&
            find_prototype(view, die_linked_name(&die) ?: "", &prototype))
            read_declaration(view, &prototype, &result);
        *known = arena_copy(&view->types->memory, &result, sizeof result);
    }
    return *known;
}
