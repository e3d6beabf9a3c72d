/* A value as fields, with as many of its children as a budget allows. */
#include "commands/dbx/fields.h"

#include "engine/value_words.h"

enum {
    USUAL_LEVELS = 8,
    MOST_LEVELS = 64,
    USUAL_NODES = 10000,
    ELEMENTS_IN_CHILD_TEXT = 16,
    ARGUMENT_STRING = 200
};

struct value_walk {
    struct session *session;
    struct format_options top, child;
    unsigned levels;
};

static void fields_of_integer(__int128 integer)
{
    if (integer >= INT64_MIN && integer < 0)
        result_number("number", (int64_t)integer);
    else if (integer >= 0 && integer <= UINT64_MAX)
        result_count("number", (uint64_t)integer);
}

/* The result has no text any more. */
static struct variable_contents fields_of_contents(struct session *session,
                                                   variable_handle variable, size_t max_string)
{
    struct variable_contents contents;
    error_destroy(session_variable_contents(session, variable, max_string, &contents));
    if (contents.kind == CONTENTS_INTEGER)
        fields_of_integer(contents.integer);
    else if (contents.kind == CONTENTS_REAL)
        result_real("number", contents.real);
    else if (contents.kind == CONTENTS_POINTER)
        result_address("pointer", (uint64_t)contents.integer);
    else if (contents.kind == CONTENTS_UNAVAILABLE)
        result_flag("unavailable", true);
    if (contents.has_text)
        result_bytes("string", buffer_string(&contents.text), contents.text.size);
    if (contents.is_text_cut)
        result_flag("truncated", true);
    if (contents.address)
        result_address("address", contents.address);
    buffer_deinit(&contents.text);
    return contents;
}

static void walk_value(const struct value_walk *walk, variable_handle variable, unsigned level,
                       size_t budget);

/* The children share what is left of the budget evenly, so a large one cannot crowd out the others.
 */
static void walk_children(const struct value_walk *walk, variable_handle variable,
                          const struct variable_outline *outline, unsigned level, size_t budget)
{
    size_t count = level < walk->levels ? MIN(outline->child_count, budget) : 0, done = 0;
    if (outline->is_indexed)
        count = MIN(count, walk->top.max_elements + outline->named_count);
    for (variable_handle child; done < count; done++) {
        AUTO_ERROR struct error *error =
            session_variable_child(walk->session, variable, done, &child);
        if (error) {
            result_text("problem", error->message);
            break;
        }
        RESULT_ITEM("children");
        walk_value(walk, child, level + 1, (budget - count) / count);
        session_release_variables(walk->session, child);
    }
    if (done < outline->child_count || outline->has_more)
        result_flag("truncated", true);
}

/* Only the pointer that was asked about is followed. A string has its text in place of children. */
static void walk_value(const struct value_walk *walk, variable_handle variable, unsigned level,
                       size_t budget)
{
    const struct format_options *format = level ? &walk->child : &walk->top;
    CLEANUP(variable_outline_deinit) struct variable_outline outline = {0};
    struct variable_info info;
    AUTO_FREE char *text = NULL;
    AUTO_ERROR struct error *error = session_variable(walk->session, variable, &info)
        ?: session_format_variable(walk->session, variable, format, &text)
        ?: session_outline_variable(walk->session, variable, &walk->top, &outline);
    if (error) {
        result_text("problem", error->message);
        return;
    }
    result_text("name", info.name);
    result_text("type", outline.type);
    result_text("value", text);
    if (info.is_parameter && walk->levels)
        result_flag("parameter", true);
    struct variable_contents contents =
        fields_of_contents(walk->session, variable, format->max_string);
    /* Bytes have children if they are shown as numbers, or go on past a NUL. */
    bool is_string = contents.has_text && strchr(text, '"') &&
                     !(info.kind == TYPE_ARRAY && strstr(text, "\\000"));
    bool is_pointer = info.kind == TYPE_POINTER && !(contents.is_object && outline.is_indexed);
    if (!walk->levels || is_string || (level && is_pointer))
        return;
    if (outline.is_indexed || outline.child_count) {
        result_list("children");
        if (!outline.has_more)
            result_count("child_count", outline.child_count);
    }
    walk_children(walk, variable, &outline, level, budget);
}

void fields_of_variable(struct session *session, variable_handle variable,
                        const struct format_options *options)
{
    struct value_walk walk = {session, *options,
                              .levels = MIN(options->max_depth ?: USUAL_LEVELS, MOST_LEVELS)};
    if (!results_are_wanted())
        return;
    walk.top.multiline = false;
    walk.top.width = walk.top.first_column = 0;
    walk.top.is_too_deep = NULL;
    walk.top.children.wanted = options->max_elements;
    walk.child = walk.top;
    walk.child.max_depth = 1;
    walk.child.max_elements = MIN(options->max_elements, ELEMENTS_IN_CHILD_TEXT);
    walk_value(&walk, variable, 0, MAX(options->max_elements, USUAL_NODES));
}

void fields_of_arguments(struct session *session, struct frame_handle frame)
{
    const struct value_walk walk = {session, .top = {.brief = true, .max_string = ARGUMENT_STRING}};
    AUTO_ARRAY variable_handle_array variables = {0};
    if (!results_are_wanted() ||
        error_occurred(session_frame_variables(session, frame, &variables)))
        return;
    result_list("arguments");
    ARRAY_FOREACH(variable, &variables) {
        struct variable_info info;
        if (error_occurred(session_variable(session, *variable, &info)) || !info.is_parameter)
            continue;
        RESULT_ITEM("arguments");
        walk_value(&walk, *variable, 0, 0);
    }
    if (variables.count)
        session_release_variables(session, variables.items[0]);
}
