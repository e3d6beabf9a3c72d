/* Comparisons of whole values, and the search for a key. */
#include "debugger/languages/rust_evaluate.h"

#include "debugger/values/declaration.h"

enum { MOST_LEVELS = 100, MOST_VALUES = 1 << 20, CHUNK_BYTES = 4096 };

struct comparison_walk {
    enum rust_comparison how;
    unsigned depth;
    uint64_t spent; /* in values */
};

static struct error *compare_any(struct comparison_walk *state, struct value left,
                                 struct value right, int *order);

static struct error *incomparable(const struct value *left, const struct value *right)
{
    return error_format("cannot compare %s with %s", declaration_name(left->type),
                        declaration_name(right->type));
}

#define SIGN_OF_DIFFERENCE(a, b) (((a) > (b)) - ((a) < (b)))

static struct error *compare_scalars(struct value *left, struct value *right, int *order)
{
    struct type *one = type_bare(left->type), *other = type_bare(right->type);
    machine_quad x, y;
    __int128 a, b;
    TRY(value_quad(left, &x) ?: value_quad(right, &y));
    TRY(value_integer(left, &a) ?: value_integer(right, &b));
    if (one->kind == TYPE_FLOAT || other->kind == TYPE_FLOAT) {
        if (rust_is_untyped(one) && other->kind == TYPE_FLOAT)
            x = number_round(x, type_number_format(other));
        if (rust_is_untyped(other) && one->kind == TYPE_FLOAT)
            y = number_round(y, type_number_format(one));
        *order = __builtin_isunordered(x, y) ? RUST_UNORDERED : SIGN_OF_DIFFERENCE(x, y);
    } else if (one->kind == TYPE_ENUM && other->kind == TYPE_ENUM &&
               !rust_is_same_type(one, other)) {
        return incomparable(left, right);
    } else {
        *order = (x < 0) != (y < 0)
                     ? SIGN_OF_DIFFERENCE(x, y)
                     : SIGN_OF_DIFFERENCE((unsigned __int128)a, (unsigned __int128)b);
    }
    return NULL;
}

static struct error *compare_texts(const struct comparison_walk *state, const struct value *left,
                                   const struct value *right, int *order)
{
    uint64_t one = left->type->count, other = right->type->count, shared = MIN(one, other);
    char a[CHUNK_BYTES], b[CHUNK_BYTES];
    *order = state->how != RUST_ORDER && one != other;
    for (uint64_t done = 0; *order == 0 && done < shared; done += CHUNK_BYTES) {
        struct value x = value_part(left, left->type, done),
                     y = value_part(right, right->type, done);
        size_t size = MIN(shared - done, CHUNK_BYTES);
        TRY(value_read(&x, a, size) ?: value_read(&y, b, size));
        int difference = memcmp(a, b, size);
        *order = SIGN_OF_DIFFERENCE(difference, 0);
    }
    *order = *order ?: SIGN_OF_DIFFERENCE(one, other);
    return NULL;
}

static struct error *compare_lists(struct comparison_walk *state, struct viewed *left,
                                   struct viewed *right, int *order)
{
    *order = state->how != RUST_ORDER && left->count != right->count;
    for (uint64_t index = 0; *order == 0 && index < MIN(left->count, right->count); index++) {
        struct value one, other;
        TRY(value_view_child_at(left, index, &one, NULL));
        TRY(value_view_child_at(right, index, &other, NULL));
        TRY(compare_any(state, one, other, order));
    }
    *order = *order ?: SIGN_OF_DIFFERENCE(left->count, right->count);
    return NULL;
}

static struct error *compare_fields(struct comparison_walk *state, const struct value *left,
                                    const struct value *right, int *order)
{
    if (type_members(left->type)->count != type_members(right->type)->count)
        return incomparable(left, right);
    *order = 0;
    ARRAY_FOREACH(member, type_members(left->type)) {
        struct value one = value_part(left, member->type, member->bit_offset / 8), other;
        if (!member->name || !rust_member(right, member->name, &other))
            return incomparable(left, right);
        if (*order == 0)
            TRY(compare_any(state, one, other, order));
    }
    return NULL;
}

static struct error *compare_variants(struct comparison_walk *state, struct value *left,
                                      struct value *right, int *order)
{
    struct type *type = rust_has_variant_part(left->type) ? left->type : right->type;
    AUTO_RUST_VARIANTS struct rust_variants variants = rust_variants_of(type);
    struct value one = *left, other = *right;
    TRY(rust_open_variant(&one) ?: rust_open_variant(&other));
    const struct rust_variant *a = rust_variant_named(&variants, one.type->name ?: "");
    const struct rust_variant *b = rust_variant_named(&variants, other.type->name ?: "");
    if (!a || !b ||
        (left->type->symbols && right->type->symbols &&
         !rust_is_same_type(left->type, right->type)))
        return incomparable(left, right);
    if (state->how == RUST_ORDER && !rust_is_from_library(type))
        return error_format("only the program's code can order %s", declaration_name(type));
    *order = SIGN_OF_DIFFERENCE(a, b);
    return *order ? NULL : compare_fields(state, &one, &other, order);
}

static struct error *compare_structures(struct comparison_walk *state, struct value *left,
                                        struct value *right, int *order)
{
    enum rust_class class = rust_class_of(left->type);
    if (rust_has_variant_part(left->type) || rust_has_variant_part(right->type))
        return compare_variants(state, left, right, order);
    if (class == RUST_OTHER || class != rust_class_of(right->type))
        return incomparable(left, right);
    bool is_made_up = rust_is_made_up(left->type) && rust_is_made_up(right->type);
    if (class == RUST_TUPLE || (class == RUST_DURATION && !is_made_up))
        return compare_fields(state, left, right, order);
    if (state->how == RUST_ORDER || (class != RUST_RANGE && !is_made_up &&
                                     (state->how == RUST_EQUALITY || class != RUST_STRUCTURE)))
        return error_format("only the program's code can compare %s; compare its parts",
                            declaration_name(left->type));
    *order = is_made_up && strcmp(left->type->name, right->type->name) != 0;
    return *order ? NULL : compare_fields(state, left, right, order);
}

static bool is_list(const struct viewed *viewed)
{
    return viewed->view && rust_class_of(viewed->object.type) != RUST_HEAP &&
           (viewed->view->kind & (VALUE_VIEW_SEQUENCE | VALUE_VIEW_COLLECTION));
}

static bool is_address(const struct value *value)
{
    return type_bare(value->type)->kind == TYPE_POINTER && !rust_is_reference(value->type) &&
           !rust_is_borrow(value->type);
}

static struct error *compare_any(struct comparison_walk *state, struct value left,
                                 struct value right, int *order)
{
    struct viewed one, other;
    if (state->depth == MOST_LEVELS || ++state->spent > MOST_VALUES)
        return error_format("the values are too large or too deep to compare");
    if (!(is_address(&left) || is_address(&right)) || !type_is_scalar(left.type) ||
        !type_is_scalar(right.type))
        TRY(rust_unwrap(&left) ?: rust_unwrap(&right));
    if (type_is_scalar(left.type) && type_is_scalar(right.type))
        return compare_scalars(&left, &right, order);
    if (rust_is_text(left.type) && rust_is_text(right.type))
        return compare_texts(state, &left, &right, order);
    TRY(rust_open_elements(&left, &one) ?: rust_open_elements(&right, &other));
    state->depth++;
    struct error *error = is_list(&one) && is_list(&other)
                              ? compare_lists(state, &one, &other, order)
                              : compare_structures(state, &left, &right, order);
    state->depth--;
    return error;
}

struct error *rust_compare(enum rust_comparison how, struct value left, struct value right,
                           int *order)
{
    return compare_any(&(struct comparison_walk){.how = how}, left, right, order);
}

static struct error *order_key(const struct value *key, const void *wanted, int *order)
{
    return rust_compare(RUST_ORDER, *(const struct value *)wanted, *key, order);
}

/* A hash function is the program's own, so a table is searched from end to end. */
struct error *rust_search(struct viewed *viewed, const struct value *key, bool *is_found,
                          struct value *result)
{
    struct value_context *context = key->context;
    struct comparison_walk state = {.how = RUST_KEY_EQUALITY};
    struct value element = value_at(context, viewed->element, 0), own;
    enum rust_class class = rust_class_of(viewed->object.type);
    bool is_done = context->types_only;
    *is_found = is_done;
    if (!is_done && (class == RUST_TREE_MAP || class == RUST_TREE_SET))
        is_done = !error_occurred(rust_tree_find(viewed, order_key, key, is_found, &element));
    for (uint64_t index = 0; !is_done && index < viewed->count; index++) {
        int order;
        if (state.spent >= MOST_VALUES)
            return error_format("the search gave up after %llu elements",
                                (unsigned long long)index);
        TRY(value_view_child_at(viewed, index, &element, NULL));
        if (!viewed->view->split_entry || !viewed->view->split_entry(&element, &own, result))
            own = element;
        TRY(compare_any(&state, own, *key, &order));
        is_done = *is_found = order == 0;
    }
    if (!viewed->view->split_entry || !viewed->view->split_entry(&element, &own, result))
        *result = element;
    return NULL;
}
