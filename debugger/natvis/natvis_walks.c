/* LinkedListItems, TreeItems and CustomListItems, each as a walk that yields one item at a time. */
#include "debugger/natvis/natvis_run.h"

#include "debugger/values/evaluate.h"

enum { MOST_TREE_HEIGHT = 1 << 16 };

static struct error *add_item(struct natvis_list *list, const struct natvis_scope *scope,
                              const struct natvis_element *source, const struct value *value)
{
    struct natvis_walk *walk = list->walk;
    struct natvis_item item = {.value = *value};
    TRY(natvis_label(scope, source, &item.label));
    walk->items = natvis_grow(value->context, walk->items, walk->count, sizeof item);
    walk->items[walk->count++] = item;
    return NULL;
}

/* Sets `walk->next` to the node that a link leads to; to one at address 0 if there is none. */
static struct error *follow(struct natvis_list *list, const struct natvis_scope *scope,
                            enum natvis_kind kind)
{
    const struct natvis_element *link;
    struct value *next = &list->walk->next, pointer;
    TRY(natvis_choose(scope, list->element, kind, &link, &pointer));
    *next = value_at(scope->self.context, scope->self.type, 0);
    if (!link)
        return NULL;
    TRY(natvis_locate(link, arithmetic_load(&pointer)));
    uint64_t address = 1;
    if (!error_occurred(value_as_integer(&pointer, &address)) && address == 0)
        return NULL;
    *next = pointer;
    return natvis_locate(link, evaluate_target(next));
}

static bool is_null(const struct value *node)
{
    return node->place == VALUE_IN_MEMORY && node->offset == 0;
}

static struct natvis_scope scope_of_node(const struct natvis_list *list, struct value node)
{
    struct natvis_scope scope = list->scope;
    scope.self = node;
    scope.has_index = true;
    scope.index = (int64_t)list->walk->count;
    return scope;
}

/* A cycle comes back to the node that was noted at the last power of two. */
static struct error *visit(struct natvis_list *list, const struct value *node)
{
    struct natvis_walk *walk = list->walk;
    if (node->offset == walk->noted && walk->node_count > 0)
        return natvis_locate(list->element,
                             error_of_kind(ERROR_UNAVAILABLE, "the links form a cycle"));
    walk->node_count++;
    if ((walk->node_count & (walk->node_count - 1)) == 0)
        walk->noted = node->offset;
    return natvis_locate(list->element, value_read(node, &(char){0}, 1));
}

/* A ring ends where it began. A node that no ValueNode applies to is passed over. */
static struct error *walk_list(struct natvis_list *list)
{
    struct natvis_walk *walk = list->walk;
    for (const struct natvis_element *source = NULL; !source;) {
        struct value value;
        if (walk->node_count > 0) {
            struct natvis_scope last = scope_of_node(list, walk->next);
            TRY(follow(list, &last, NATVIS_NEXT_POINTER));
        }
        walk->has_ended =
            is_null(&walk->next) || (walk->node_count > 0 && walk->next.offset == walk->head);
        if (walk->has_ended)
            break;
        struct natvis_scope scope = scope_of_node(list, walk->next);
        TRY(visit(list, &scope.self));
        TRY(natvis_choose(&scope, list->element, NATVIS_VALUE_NODE, &source, &value));
        if (source)
            TRY(add_item(list, &scope, source, &value));
    }
    return NULL;
}

/* A node that no ValueNode applies to stands for no node, as the sentinel of some trees does. */
static struct error *descend_left(struct natvis_list *list)
{
    struct natvis_walk *walk = list->walk;
    while (!is_null(&walk->next)) {
        struct natvis_scope scope = scope_of_node(list, walk->next);
        const struct natvis_element *source;
        struct value value;
        TRY(natvis_choose(&scope, list->element, NATVIS_VALUE_NODE, &source, &value));
        if (!source)
            break;
        TRY(visit(list, &scope.self));
        if (walk->ancestor_count == MOST_TREE_HEIGHT)
            return natvis_locate(list->element,
                                 error_of_kind(ERROR_UNAVAILABLE, "the tree is too high"));
        if (walk->ancestor_count == walk->ancestor_room)
            walk->ancestors =
                natvis_grow(value.context, walk->ancestors, walk->ancestor_room++, sizeof value);
        walk->ancestors[walk->ancestor_count++] = scope.self;
        TRY(follow(list, &scope, NATVIS_LEFT_POINTER));
    }
    return NULL;
}

static struct error *walk_tree(struct natvis_list *list)
{
    struct natvis_walk *walk = list->walk;
    TRY(descend_left(list));
    walk->has_ended = walk->ancestor_count == 0;
    if (walk->has_ended)
        return NULL;
    struct natvis_scope scope = scope_of_node(list, walk->ancestors[--walk->ancestor_count]);
    const struct natvis_element *source;
    struct value value;
    TRY(natvis_choose(&scope, list->element, NATVIS_VALUE_NODE, &source, &value));
    if (source)
        TRY(add_item(list, &scope, source, &value));
    return follow(list, &scope, NATVIS_RIGHT_POINTER);
}

/* The statement after one that has been carried out, or NULL at the end of the list. */
static const struct natvis_element *statement_after(const struct natvis_element *statement)
{
    while (statement->kind != NATVIS_CUSTOM_LIST_ITEMS) {
        const struct natvis_element *next = statement->next;
        while (next && (next->kind == NATVIS_ELSEIF || next->kind == NATVIS_ELSE))
            next = next->next;
        if (next || statement->parent->kind == NATVIS_LOOP)
            return next ?: statement->parent;
        statement = statement->parent;
    }
    return NULL;
}

static struct error *carry_out(struct natvis_list *list, const struct natvis_element *statement)
{
    struct natvis_walk *walk = list->walk;
    const struct natvis_element *next = statement->next;
    struct value value;
    bool applies;
    if (statement->kind == NATVIS_SIZE || statement->kind == NATVIS_VARIABLE ||
        statement->kind == NATVIS_IGNORED)
        return NULL;
    TRY(natvis_applies(&list->scope, statement, &applies));
    if (!applies) {
        if (next && (next->kind == NATVIS_ELSEIF || next->kind == NATVIS_ELSE))
            walk->statement = next;
        return NULL;
    }
    switch (statement->kind) {
    case NATVIS_EXEC:
        return natvis_evaluate(&list->scope, statement->expression, &value);
    case NATVIS_ITEM:
        return natvis_present(&list->scope, statement->expression, &value)
                   ?: add_item(list, &list->scope, statement, &value);
    case NATVIS_BREAK:
        while (statement->kind != NATVIS_LOOP && statement->kind != NATVIS_CUSTOM_LIST_ITEMS)
            statement = statement->parent;
        walk->statement = statement_after(statement);
        return NULL;
    default:
        walk->statement = statement->first_child
                              ?: statement->kind == NATVIS_LOOP ? statement
                                                                : walk->statement;
        return NULL;
    }
}

static struct error *walk_custom(struct natvis_list *list)
{
    struct natvis_walk *walk = list->walk;
    for (uint64_t count = walk->count; walk->count == count && walk->statement;) {
        const struct natvis_element *statement = walk->statement;
        walk->statement = statement_after(statement);
        TRY(natvis_locate(statement, natvis_step(list->scope.self.context)));
        TRY(natvis_unless_optional(&list->scope, statement, carry_out(list, statement)));
    }
    walk->has_ended = !walk->statement;
    return NULL;
}

static struct error *declare(struct natvis_scope *scope, const struct natvis_element *declaration)
{
    struct natvis_variable variable = {.name = natvis_attribute(declaration, "Name")};
    TRY(natvis_evaluate(scope, declaration->expression, &variable.value));
    enum type_kind kind = type_bare(variable.value.type)->kind;
    if (type_is_scalar(variable.value.type) ||
        (kind == TYPE_ARRAY && variable.value.place == VALUE_IN_MEMORY))
        TRY(natvis_locate(declaration, arithmetic_load(&variable.value)));
    scope->variables =
        natvis_grow(scope->self.context, scope->variables, scope->variable_count, sizeof variable);
    scope->variables[scope->variable_count++] = variable;
    return NULL;
}

struct error *natvis_walk_start(struct natvis_list *list)
{
    struct natvis_walk *walk = list->walk = natvis_allocate(list->scope.self.context, sizeof *walk);
    if (list->element->kind != NATVIS_CUSTOM_LIST_ITEMS)
        return NULL;
    NATVIS_FOREACH(child, list->element)
    if (child->kind == NATVIS_VARIABLE)
        TRY(natvis_unless_optional(&list->scope, child, declare(&list->scope, child)));
    walk->statement = list->element->first_child;
    return NULL;
}

struct error *natvis_walk_on(struct natvis_list *list)
{
    struct natvis_walk *walk = list->walk;
    if (list->element->kind == NATVIS_CUSTOM_LIST_ITEMS)
        return walk_custom(list);
    /* An empty container need not have a valid head, so that is read only when an item is wanted.
     */
    if (!walk->next.type) {
        TRY(follow(list, &list->scope, NATVIS_HEAD_POINTER));
        walk->head = walk->next.offset;
    }
    return list->element->kind == NATVIS_TREE_ITEMS ? walk_tree(list) : walk_list(list);
}
