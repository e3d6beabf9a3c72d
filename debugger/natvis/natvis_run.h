/* Applying the entries of Natvis files to objects. All that is made here lives as long as the
 * objects' value_context. */
#pragma once

#include "debugger/natvis/natvis_tree.h"
#include "debugger/values/children.h"
#include "debugger/values/expression_tree.h"

/* An entry whose pattern fits one type. */
struct natvis_match {
    const struct natvis_pattern *pattern;
    struct type *type;
    struct natvis_captures captures;
    struct natvis_match *next; /* the one to try after it */
};

struct natvis_variable {
    const char *name;
    struct value value;
};

/* What the names in an expression mean. */
struct natvis_scope {
    const struct natvis_match *match;
    struct value owner; /* the object that the entry is applied to */
    struct value self;  /* `*this`: the owner, or a node of its list or tree */
    const char *view_name;
    struct natvis_variable *variables;
    size_t variable_count;
    bool has_index;
    int64_t index; /* $i */
};

/* A context's `cache`. */
struct natvis_state {
    struct value_cache cache;
    struct natvis_library *library;
    uint64_t version;      /* of the library, when `matches` were found */
    uint64_t generation;   /* of the process, when the deadline was set */
    struct table matches;  /* by the entry of a type: its first match, or 0 */
    struct table compiled; /* see natvis_expression.c */
    ARRAY(struct syntax *) syntaxes;
    const struct natvis_scope *scope;             /* of the expression that is being evaluated */
    const struct natvis_element *typed_intrinsic; /* being evaluated for its type alone */
    unsigned steps, depth;
    bool is_out_of_time;
    unsigned text_depth, holes_written;
};

/* natvis_state.c */

/* NULL if no file is loaded and none has been used in the context. */
struct natvis_state *natvis_state_of(struct value_context *context);

/* The entries for exactly this type, the best first. */
const struct natvis_match *natvis_matches(struct value_context *context, struct type *type);

/* Counts a step, and fails once the views of one value have used up their time. */
MUST_USE struct error *natvis_step(struct value_context *context);
void natvis_allow_time(struct value_context *context, uint64_t more_ns);

/* Counts a level of views or functions that use one another, to be undone with natvis_ascend()
 * even if it fails. */
MUST_USE struct error *natvis_descend(struct value_context *context);
void natvis_ascend(struct value_context *context);

/* Zeroed memory. */
void *natvis_allocate(struct value_context *context, size_t size);
/* Makes room for one more item in an array from natvis_allocate() that has `count`. */
void *natvis_grow(struct value_context *context, void *items, size_t count, size_t item_size);

/* natvis_expression.c */

/* Ignores the format. An error does not name the file and line. */
MUST_USE struct error *natvis_compute(const struct natvis_scope *scope,
                                      const struct natvis_expression *expression,
                                      struct value *result);

/* The same, with an error that does. */
MUST_USE struct error *natvis_evaluate(const struct natvis_scope *scope,
                                       const struct natvis_expression *expression,
                                       struct value *result);

/* By its Condition, IncludeView and ExcludeView. Where only types matter, any condition holds. */
MUST_USE struct error *natvis_applies(const struct natvis_scope *scope,
                                      const struct natvis_element *element, bool *applies);

/* Drops the error if the element is Optional, and time has not run out. */
MUST_USE struct error *natvis_unless_optional(const struct natvis_scope *scope,
                                              const struct natvis_element *element,
                                              struct error *error);

/* The first child of a kind that applies and can be evaluated, or NULL; and its value. */
MUST_USE struct error *natvis_choose(const struct natvis_scope *scope,
                                     const struct natvis_element *parent, enum natvis_kind kind,
                                     const struct natvis_element **chosen, struct value *result);

/* natvis_functions.c */

/* Whether the scope has an Intrinsic or a built-in function of this name. */
bool natvis_has_function(const struct natvis_scope *scope, const char *name);

/* Answers the call from one of those; with `as_method`, only from an Intrinsic of the entry. */
MUST_USE struct error *natvis_call(const struct natvis_scope *scope, bool as_method,
                                   struct view_call *call);

/* natvis_text.c */

/* The value of an expression, made to be shown as its format says. What cannot be read is no error,
 * but a missing value. */
MUST_USE struct error *natvis_present(const struct natvis_scope *scope,
                                      const struct natvis_expression *expression,
                                      struct value *result);
void natvis_apply_format(const struct natvis_format *format, struct value *value);

/* A template with the values of its holes. */
struct natvis_text {
    const struct natvis_template *template; /* NULL if there is no text */
    struct value *values;
};

MUST_USE struct error *natvis_fill(const struct natvis_scope *scope,
                                   const struct natvis_template *template,
                                   struct natvis_text *result);

/* With `is_heading`, children will follow, and so containers are abridged. */
void natvis_write(const struct natvis_text *text, const struct value_writer *writer,
                  bool is_heading);

/* An item's Name, or NULL if it has none. */
MUST_USE struct error *natvis_label(const struct natvis_scope *scope,
                                    const struct natvis_element *item, const char **result);

/* natvis_lists.c */

struct natvis_item {
    const char *label; /* NULL for its index */
    struct value value;
};

enum { NATVIS_MOST_RANK = 16 };

/* The elements from one child of Expand. */
struct natvis_list {
    const struct natvis_element *element;
    struct natvis_scope scope;
    uint64_t count;
    bool has_more, has_labels;
    struct type *type; /* of the first element */
    int64_t first_index;

    /* Private. */
    struct children *children; /* of an ExpandedItem */
    struct natvis_array *array;
    struct natvis_walk *walk;
};

/* `list` has its `element` and `scope`. It has no `type` afterwards if it does not apply. */
MUST_USE struct error *natvis_list_open(struct natvis_list *list);
void natvis_list_of_children(struct natvis_list *list, const struct children *children);
/* Whether one index chooses an element. */
bool natvis_list_is_flat(const struct natvis_list *list);
void natvis_list_count(struct natvis_list *list, uint64_t wanted);
MUST_USE struct error *natvis_list_item(struct natvis_list *list, uint64_t index,
                                        struct natvis_item *item);

/* natvis_walks.c */

/* The items of a linked list, tree or custom list. They can be found only in order, and are kept.
 */
struct natvis_walk {
    struct natvis_item *items;
    uint64_t count;
    bool has_ended;
    const char *problem; /* why it has ended early, or NULL */

    /* Private. */
    struct value next;    /* a pointer to the next node of a list, or subtree */
    uint64_t head, noted; /* addresses of nodes, to tell a ring and a cycle */
    uint64_t node_count;
    struct value *ancestors; /* in a tree, those that are still to be listed */
    size_t ancestor_count, ancestor_room;
    const struct natvis_element *statement; /* the next one of a custom list */
};

/* Sets up `list->walk` and, for a custom list, the variables of `list->scope`. */
MUST_USE struct error *natvis_walk_start(struct natvis_list *list);
/* Adds an item, or else sets `has_ended`. */
MUST_USE struct error *natvis_walk_on(struct natvis_list *list);

/* natvis_view.c */

struct natvis_request {
    const char *view_name;
    bool dynamic_types;
    bool wants_text_alone; /* the view is opened only if it has text, and gets no children */
};

bool natvis_open(struct viewed *viewed, const struct value *object,
                 const struct natvis_request *request);
/* Writes the text of a view from natvis_open(). */
void natvis_write_viewed(struct viewed *viewed, const struct value_writer *writer, bool is_heading);
