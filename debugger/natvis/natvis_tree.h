/* A Natvis file as a tree of checked elements, whose expressions are split off but not parsed: the
 * meaning of their names depends on the type that they are applied to. */
#pragma once

#include "common/buffer.h"
#include "debugger/natvis/natvis.h"
#include "debugger/values/arena.h"

enum natvis_kind {
    NATVIS_ROOT,
    NATVIS_TYPE,
    NATVIS_ALTERNATIVE_TYPE,
    NATVIS_INTRINSIC,
    NATVIS_PARAMETER,
    NATVIS_DISPLAY_STRING,
    NATVIS_STRING_VIEW,
    NATVIS_EXPAND,
    NATVIS_ITEM,
    NATVIS_SYNTHETIC,
    NATVIS_EXPANDED_ITEM,
    NATVIS_ARRAY_ITEMS,
    NATVIS_INDEX_LIST_ITEMS,
    NATVIS_LINKED_LIST_ITEMS,
    NATVIS_TREE_ITEMS,
    NATVIS_CUSTOM_LIST_ITEMS,
    NATVIS_SIZE,
    NATVIS_RANK,
    NATVIS_LOWER_BOUND,
    NATVIS_DIRECTION,
    NATVIS_VALUE_POINTER,
    NATVIS_VALUE_NODE,
    NATVIS_HEAD_POINTER,
    NATVIS_NEXT_POINTER,
    NATVIS_LEFT_POINTER,
    NATVIS_RIGHT_POINTER,
    NATVIS_VARIABLE,
    NATVIS_LOOP,
    NATVIS_IF,
    NATVIS_ELSEIF,
    NATVIS_ELSE,
    NATVIS_EXEC,
    NATVIS_BREAK,
    NATVIS_IGNORED, /* it has a meaning only in Visual Studio */
    NATVIS_UNKNOWN,
};

/* The format specifiers behind an expression. All zeros is none. */
struct natvis_format {
    char letter;         /* d, o, x, X, b, c, e, f or g; s for text */
    unsigned text_width; /* of a character, if the specifier gives it */
    bool is_bare;        /* no quotes, or no 0x */
    bool has_no_address, has_no_dynamic_type, is_raw;
    const char *view_name;
    const struct natvis_expression *length; /* of the array that a pointer points to */
};

struct natvis_expression {
    const char *text;
    struct natvis_format format;
    const struct natvis_element *element; /* that it is written in */
};

/* Text with expressions between braces, as a list of parts. */
struct natvis_template {
    const char *literal;
    const struct natvis_expression *hole; /* follows the literal; NULL in the last part */
    const struct natvis_template *next;
};

struct natvis_element {
    enum natvis_kind kind;
    const char *tag, *text;
    const char **attributes; /* names and values in turn, and then NULL */
    const struct natvis_file *file;
    unsigned long line;
    struct natvis_element *parent, *first_child, *next;

    /* Set by natvis_check(). */
    const struct natvis_expression *condition, *expression;
    const struct natvis_template *template; /* a DisplayString's text, or an item's Name */
    bool is_optional;
};

#define NATVIS_FOREACH(child, element)                                                             \
    for (const struct natvis_element *child = (element)->first_child; child; child = child->next)

/* The Name of a Type or AlternativeType. */
struct natvis_pattern {
    const char *text;
    const char *head; /* natvis_head_of() the text */
    const struct natvis_element *entry;
    int priority;       /* higher is tried first */
    size_t specificity; /* the characters of names in it */
    bool is_inheritable;
};

struct natvis_file {
    char *path, *real_path;
    struct arena memory;
    struct natvis_element *root;
    ARRAY(struct natvis_pattern) patterns;
    string_array names, problems;
};

/* natvis_read.c */

MUST_USE struct error *natvis_read(struct natvis_file *file);

/* NULL if the element does not have it. */
const char *natvis_attribute(const struct natvis_element *element, const char *name);
const struct natvis_element *natvis_child(const struct natvis_element *element,
                                          enum natvis_kind kind);

/* Puts the element's file and line in front of the message. Passes NULL through. */
MUST_USE struct error *natvis_locate(const struct natvis_element *element, struct error *error);

/* natvis_check.c */

/* Completes the elements, and fills in `patterns`, `names` and `problems`. */
void natvis_check(struct natvis_file *file);

/* natvis_split.c */

const struct natvis_expression *natvis_split_expression(struct arena *arena,
                                                        const struct natvis_element *element,
                                                        const char *text);
MUST_USE struct error *natvis_split_template(struct arena *arena,
                                             const struct natvis_element *element, const char *text,
                                             const struct natvis_template **result);

/* natvis_names.c */

enum { NATVIS_MOST_CAPTURES = 32 };

/* What the wildcards of a pattern stand for: $T1, $T2 and so on. */
struct natvis_captures {
    size_t count;
    struct {
        const char *text;
        size_t length;
        int argument; /* its position among the type's own arguments, or -1 if it lies deeper */
    } items[NATVIS_MOST_CAPTURES];
};

/* A name up to its first `<`, in a spelling that all compilers share. The caller frees it. */
char *natvis_head_of(const char *name);
bool natvis_name_matches(const char *pattern, const char *name, struct natvis_captures *captures);
