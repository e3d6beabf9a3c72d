/* The rules of the Natvis schema. An entry that breaks one is left out, and the others are used. */
#include "debugger/natvis/natvis_tree.h"

#include "common/suggestion.h"
#include "common/text.h"

#include <ctype.h>

#define KIND(name) (UINT64_C(1) << NATVIS_##name)
#define SHOWN (KIND(TYPE) | KIND(SYNTHETIC))
#define NODES (KIND(LINKED_LIST_ITEMS) | KIND(TREE_ITEMS))
#define CODE (KIND(CUSTOM_LIST_ITEMS) | KIND(LOOP) | KIND(IF) | KIND(ELSEIF) | KIND(ELSE))

static const struct element_rule {
    const char *tag;
    uint64_t parents;
    bool has_expression;   /* as its text */
    const char *attribute; /* that it must have */
    uint64_t children;     /* that it must have */
} rules[] = {
    [NATVIS_ROOT] = {"AutoVisualizer", .parents = 0},
    [NATVIS_TYPE] = {"Type", KIND(ROOT), .attribute = "Name"},
    [NATVIS_ALTERNATIVE_TYPE] = {"AlternativeType", KIND(TYPE), .attribute = "Name"},
    [NATVIS_INTRINSIC] = {"Intrinsic", KIND(ROOT) | KIND(TYPE), .attribute = "Name"},
    [NATVIS_PARAMETER] = {"Parameter", KIND(INTRINSIC), .attribute = "Type"},
    [NATVIS_DISPLAY_STRING] = {"DisplayString", .parents = SHOWN},
    [NATVIS_STRING_VIEW] = {"StringView", SHOWN, .has_expression = true},
    [NATVIS_EXPAND] = {"Expand", .parents = SHOWN},
    [NATVIS_ITEM] = {"Item", KIND(EXPAND) | CODE, .has_expression = true},
    [NATVIS_SYNTHETIC] = {"Synthetic", KIND(EXPAND), .attribute = "Name"},
    [NATVIS_EXPANDED_ITEM] = {"ExpandedItem", KIND(EXPAND), .has_expression = true},
    [NATVIS_ARRAY_ITEMS] = {"ArrayItems", KIND(EXPAND),
                            .children = KIND(SIZE) | KIND(VALUE_POINTER)},
    [NATVIS_INDEX_LIST_ITEMS] = {"IndexListItems", KIND(EXPAND),
                                 .children = KIND(SIZE) | KIND(VALUE_NODE)},
    [NATVIS_LINKED_LIST_ITEMS] = {"LinkedListItems", KIND(EXPAND),
                                  .children =
                                      KIND(HEAD_POINTER) | KIND(NEXT_POINTER) | KIND(VALUE_NODE)},
    [NATVIS_TREE_ITEMS] = {"TreeItems", KIND(EXPAND),
                           .children = KIND(HEAD_POINTER) | KIND(LEFT_POINTER) |
                                       KIND(RIGHT_POINTER) | KIND(VALUE_NODE)},
    [NATVIS_CUSTOM_LIST_ITEMS] = {"CustomListItems", .parents = KIND(EXPAND)},
    [NATVIS_SIZE] = {"Size",
                     KIND(ARRAY_ITEMS) | KIND(INDEX_LIST_ITEMS) | NODES | KIND(CUSTOM_LIST_ITEMS),
                     .has_expression = true},
    [NATVIS_RANK] = {"Rank", KIND(ARRAY_ITEMS), .has_expression = true},
    [NATVIS_LOWER_BOUND] = {"LowerBound", KIND(ARRAY_ITEMS), .has_expression = true},
    [NATVIS_DIRECTION] = {"Direction", .parents = KIND(ARRAY_ITEMS)},
    [NATVIS_VALUE_POINTER] = {"ValuePointer", KIND(ARRAY_ITEMS), .has_expression = true},
    [NATVIS_VALUE_NODE] = {"ValueNode", KIND(INDEX_LIST_ITEMS) | NODES, .has_expression = true},
    [NATVIS_HEAD_POINTER] = {"HeadPointer", NODES, .has_expression = true},
    [NATVIS_NEXT_POINTER] = {"NextPointer", KIND(LINKED_LIST_ITEMS), .has_expression = true},
    [NATVIS_LEFT_POINTER] = {"LeftPointer", KIND(TREE_ITEMS), .has_expression = true},
    [NATVIS_RIGHT_POINTER] = {"RightPointer", KIND(TREE_ITEMS), .has_expression = true},
    [NATVIS_VARIABLE] = {"Variable", KIND(CUSTOM_LIST_ITEMS), .attribute = "InitialValue"},
    [NATVIS_LOOP] = {"Loop", .parents = CODE},
    [NATVIS_IF] = {"If", CODE, .attribute = "Condition"},
    [NATVIS_ELSEIF] = {"Elseif", CODE, .attribute = "Condition"},
    [NATVIS_ELSE] = {"Else", .parents = CODE},
    [NATVIS_EXEC] = {"Exec", CODE, .has_expression = true},
    [NATVIS_BREAK] = {"Break", .parents = CODE},
};

static enum natvis_kind kind_of(const char *tag)
{
    static const char *const ignored[] = {"Version", "UIVisualizer",     "CustomVisualizer",
                                          "HResult", "LocalizedStrings", "MostDerivedType",
                                          "Skip",    "SmartPointer"};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcmp(rules[i].tag, tag) == 0)
            return i;
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        if (strcmp(ignored[i], tag) == 0)
            return NATVIS_IGNORED;
    return NATVIS_UNKNOWN;
}

static struct error *unknown(const char *tag)
{
    struct suggestion guess = {.typed = tag};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        suggestion_consider(&guess, rules[i].tag);
    return guess.best
               ? error_format("there is no element <%s>; did you mean <%s>?", tag, guess.best)
               : error_format("there is no element <%s>", tag);
}

static bool is_blank(const char *text)
{
    return !text[strspn(text, " \t\r\n")];
}

static bool is_set(const struct natvis_element *element, const char *name, bool fallback)
{
    const char *text = natvis_attribute(element, name);
    return text ? strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0 : fallback;
}

static struct error *require(const struct natvis_element *element, const char *attribute)
{
    return attribute && !natvis_attribute(element, attribute)
               ? error_format("<%s> needs the attribute %s", element->tag, attribute)
               : NULL;
}

static struct error *check_place(const struct natvis_element *element,
                                 const struct natvis_element *before)
{
    const struct element_rule *rule = &rules[element->kind];
    enum natvis_kind kind = element->kind;
    if (!(rule->parents >> element->parent->kind & 1))
        return error_format("<%s> cannot stand in <%s>", element->tag, element->parent->tag);
    if ((kind == NATVIS_ELSEIF || kind == NATVIS_ELSE) &&
        (!before || (before->kind != NATVIS_IF && before->kind != NATVIS_ELSEIF)))
        return error_format("<%s> must follow <If> or <Elseif>", element->tag);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if ((rule->children >> i & 1) && !natvis_child(element, i))
            return error_format("<%s> needs a <%s>", element->tag, rules[i].tag);
    if (kind == NATVIS_VARIABLE || (kind == NATVIS_ITEM && element->parent->kind == NATVIS_EXPAND))
        TRY(require(element, "Name"));
    if (kind == NATVIS_DIRECTION && !strstr(element->text, "Forward") &&
        !strstr(element->text, "Backward"))
        return error_format("<Direction> is Forward or Backward");
    return require(element, rule->attribute);
}

/* The text of the element's own expression, or NULL. The caller frees it. */
static char *expression_text(const struct natvis_element *element)
{
    const char *name = natvis_attribute(element, "Name");
    const char *body = natvis_attribute(element, "Expression");
    const char *result_type = natvis_attribute(element, "ReturnType");
    switch (element->kind) {
    case NATVIS_VARIABLE:
        return string_copy(natvis_attribute(element, "InitialValue"));
    case NATVIS_PARAMETER:
        return name ? string_format("(%s)%s", natvis_attribute(element, "Type"), name) : NULL;
    case NATVIS_INTRINSIC:
        return body && result_type ? string_format("(%s)(%s)", result_type, body)
                                   : string_copy(body);
    case NATVIS_VALUE_NODE:
        return string_copy(is_blank(element->text) ? "*this" : element->text);
    default:
        return rules[element->kind].has_expression ? string_copy(element->text) : NULL;
    }
}

static struct error *split_texts(struct arena *arena, struct natvis_element *element)
{
    const char *condition = natvis_attribute(element, "Condition");
    const char *name = natvis_attribute(element, "Name");
    AUTO_FREE char *text = expression_text(element);
    if (text && is_blank(text))
        return error_format("<%s> needs an expression", element->tag);
    element->expression = text ? natvis_split_expression(arena, element, text) : NULL;
    element->condition = condition ? natvis_split_expression(arena, element, condition) : NULL;
    element->is_optional = is_set(element, "Optional", false);
    if (element->kind == NATVIS_DISPLAY_STRING)
        return natvis_split_template(arena, element, element->text, &element->template);
    if (name && (element->kind == NATVIS_ITEM || element->kind == NATVIS_SYNTHETIC ||
                 element->kind == NATVIS_VALUE_NODE))
        return natvis_split_template(arena, element, name, &element->template);
    return NULL;
}

static struct error *check_element(struct arena *arena, struct natvis_element *element,
                                   const struct natvis_element *before)
{
    if (element->kind == NATVIS_IGNORED)
        return NULL;
    if (element->kind == NATVIS_UNKNOWN)
        return natvis_locate(element, unknown(element->tag));
    for (struct natvis_element *child = element->first_child; child; child = child->next)
        child->kind = kind_of(child->tag);
    const struct natvis_element *unknown_child = natvis_child(element, NATVIS_UNKNOWN);
    if (unknown_child)
        return natvis_locate(unknown_child, unknown(unknown_child->tag));
    TRY(natvis_locate(element, check_place(element, before) ?: split_texts(arena, element)));
    before = NULL;
    for (struct natvis_element *child = element->first_child; child;
         before = child, child = child->next)
        TRY(check_element(arena, child, before));
    return NULL;
}

static struct error *add_pattern(struct natvis_file *file, const struct natvis_element *entry,
                                 const struct natvis_element *named)
{
    static const char *const priorities[] = {"Low", "MediumLow", "Medium", "MediumHigh", "High"};
    const char *priority =
        natvis_attribute(named, "Priority") ?: natvis_attribute(entry, "Priority") ?: "Medium";
    struct natvis_pattern pattern = {
        .text = natvis_attribute(named, "Name"),
        .entry = entry,
        .is_inheritable = is_set(named, "Inheritable", is_set(entry, "Inheritable", true))};
    while (strcmp(priorities[pattern.priority], priority) != 0)
        if (++pattern.priority == COUNT_OF(priorities))
            return error_format("Priority is Low, MediumLow, Medium, MediumHigh or High");
    int depth = 0;
    for (const char *at = pattern.text; *at && depth >= 0; at++) {
        depth += (*at == '<') - (*at == '>');
        pattern.specificity += isalnum((unsigned char)*at) != 0;
    }
    if (depth != 0)
        return error_format("the brackets of the Name do not match");
    pattern.head = arena_adopt(&file->memory, natvis_head_of(pattern.text));
    ARRAY_PUSH(&file->patterns, pattern);
    return NULL;
}

static struct error *add_entry(struct natvis_file *file, const struct natvis_element *entry)
{
    TRY(natvis_locate(entry, add_pattern(file, entry, entry)));
    NATVIS_FOREACH(child, entry)
    if (child->kind == NATVIS_ALTERNATIVE_TYPE)
        TRY(natvis_locate(child, add_pattern(file, entry, child)));
    ARRAY_PUSH(&file->names, string_copy(natvis_attribute(entry, "Name")));
    return NULL;
}

void natvis_check(struct natvis_file *file)
{
    for (struct natvis_element *entry = file->root->first_child; entry; entry = entry->next) {
        size_t pattern_count = file->patterns.count;
        entry->kind = kind_of(entry->tag);
        AUTO_ERROR struct error *error = check_element(&file->memory, entry, NULL);
        if (!error && entry->kind == NATVIS_TYPE)
            error = add_entry(file, entry);
        if (error) {
            file->patterns.count = pattern_count;
            entry->kind = NATVIS_IGNORED;
            ARRAY_PUSH(&file->problems, string_copy(error->message));
        }
    }
}
