/* Rust's types as views, which give front ends their children and `printf` their text. */
#include "debugger/languages/rust.h"

static bool take_summary(struct viewed *viewed, struct error *error, const struct value *summary,
                         struct value *result)
{
    if (error && error->kind == ERROR_NOT_FOUND)
        return !error_occurred(error);
    if (!value_view_fail(viewed, error)) {
        *result = *summary;
        viewed->is_text = rust_is_text(summary->type);
    }
    return true;
}

static bool summarize_target(struct viewed *viewed, struct value *result)
{
    struct value target = viewed->object;
    enum rust_class class = rust_class_of(target.type);
    bool has_moved;
    if (class == RUST_HEAP)
        rust_member(&target, "data", &target);
    struct error *error = target.type->kind == TYPE_ARRAY ? NULL
                          : class == RUST_CELL || class == RUST_LOCK || class == RUST_NUMBER
                              ? rust_contents(&viewed->object, &target)
                              : rust_deref(&target, &has_moved);
    return take_summary(viewed, error, &target, result);
}

static const struct value_view sequence_view = {.kind = VALUE_VIEW_SEQUENCE,
                                                .summary = summarize_target};
static const struct value_view heap_view = {.kind = VALUE_VIEW_COLLECTION,
                                            .summary = summarize_target};
static const struct value_view wrapper_view = {.kind = VALUE_VIEW_WRAPPER,
                                               .summary = summarize_target};

static bool summarize_variant(struct viewed *viewed, struct value *result)
{
    struct value variant = viewed->object;
    return take_summary(viewed, rust_open_variant(&variant), &variant, result);
}

static const struct value_view enumeration_view = {.kind = VALUE_VIEW_RECORD,
                                                   .summary = summarize_variant};

static const struct value_view *match(const struct type *constant)
{
    static const struct value_view *const views[] = {
        [RUST_ENUMERATION] = &enumeration_view,
        [RUST_VECTOR] = &sequence_view,
        [RUST_STRING] = &sequence_view,
        [RUST_OS_TEXT] = &sequence_view,
        [RUST_C_TEXT] = &sequence_view,
        [RUST_DEQUE] = &rust_deque_view,
        [RUST_HEAP] = &heap_view,
        [RUST_LIST] = &rust_list_view,
        [RUST_HASH_MAP] = &rust_hash_map_view,
        [RUST_HASH_SET] = &rust_hash_set_view,
        [RUST_TREE_MAP] = &rust_tree_map_view,
        [RUST_TREE_SET] = &rust_tree_set_view,
        [RUST_COUNTED] = &wrapper_view,
        [RUST_GUARD] = &wrapper_view,
        [RUST_PIN] = &wrapper_view,
        [RUST_COW] = &wrapper_view,
        [RUST_UNDROPPED] = &wrapper_view,
        [RUST_CELL] = &wrapper_view,
        [RUST_LOCK] = &wrapper_view,
        [RUST_NUMBER] = &wrapper_view,
    };
    struct type *type = (struct type *)constant;
    enum rust_class class = rust_class_of(type);
    if (class == RUST_WIDE_POINTER && rust_is_reference(type))
        return rust_is_called(type, "&str &[*") ? &sequence_view : &wrapper_view;
    return class < COUNT_OF(views) ? views[class] : NULL;
}

static const struct value_view_provider rust_views = {.matches = match};
REGISTRY_ADD(value_view_providers, rust_views);

struct error *rust_open_elements(const struct value *value, struct viewed *viewed)
{
    struct value plain = *value;
    plain.type = type_bare(value->type);
    if (plain.type->kind == TYPE_ARRAY ? value_view_open_as(viewed, &plain, &sequence_view)
                                       : value_view_open(viewed, &plain, VALUE_VIEW_CONTAINER))
        return value_view_check(viewed);
    viewed->view = NULL;
    return NULL;
}
