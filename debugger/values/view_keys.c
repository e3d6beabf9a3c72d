/* The search of a set or map. It compares each key in turn, since the container's own order or hash
 * would need code in the target. */
#include "debugger/values/arithmetic.h"
#include "debugger/values/characters.h"
#include "debugger/values/declaration.h"
#include "debugger/values/view_call.h"

enum { MAX_KEYS = 1 << 22 }; /* that are compared; a damaged map may be a cycle */

static bool is_literal(const struct value *value)
{
    return type_bare(value->type)->kind == TYPE_ARRAY && value->place != VALUE_IN_MEMORY;
}

static struct error *test_key(const struct viewed *container, const struct value *key,
                              const struct value *wanted, bool *is_wanted)
{
    if (type_is_arithmetic(key->type) || (type_is_scalar(key->type) && !is_literal(wanted))) {
        struct value own = *key, converted = *wanted;
        TRY(value_view_unwrap(&converted, VALUE_VIEW_WRAPPER));
        if (!type_is_scalar(converted.type) && type_is_arithmetic(key->type))
            return error_format("the keys of this map have type %s", declaration_name(key->type));
        if (!container->has_transparent_keys)
            TRY(arithmetic_convert(&converted, key->type));
        TRY(arithmetic_binary(OPERATOR_EQUAL, &own, converted));
        return arithmetic_test(own, is_wanted);
    }
    struct characters own, text;
    struct viewed viewed;
    if (key->context->types_only) {
        if (!characters_exist(key) ||
            (!type_is_scalar(key->type) &&
             (!value_view_open(&viewed, key, VALUE_VIEW_SEQUENCE) || viewed.has_own_equality)))
            return error_format("keys of type %s cannot be compared; print the whole map",
                                declaration_name(key->type));
        if (!characters_exist(wanted))
            return error_format("the keys of this map are strings");
    }
    TRY(characters_open(key, &own));
    TRY(characters_open(wanted, &text));
    return characters_equal(&own, &text, is_wanted);
}

static struct error *test_element(const struct viewed *viewed, const struct value *element,
                                  const struct value *wanted, bool *is_wanted)
{
    struct value key = *element, mapped;
    if (viewed->view->split_entry && !viewed->view->split_entry(element, &key, &mapped))
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines %s",
                             declaration_name(element->type));
    return test_key(viewed, &key, wanted, is_wanted);
}

static struct error *check_types(const struct viewed *viewed, const struct value *key)
{
    struct value_context *context = viewed->object.context;
    struct value element = value_at(context, viewed->element, 0);
    bool was_types_only = context->types_only, is_wanted;
    context->types_only = true;
    struct error *error = test_element(viewed, &element, key, &is_wanted);
    context->types_only = was_types_only;
    return error;
}

bool view_keys_are_comparable(const struct viewed *viewed, const struct value *key)
{
    return !viewed->has_own_equality && !error_occurred(check_types(viewed, key));
}

struct error *view_keys_find(struct viewed *viewed, const struct value *key, uint64_t *count,
                             struct value *element)
{
    TRY(check_types(viewed, key));
    *element = value_at(viewed->object.context, viewed->element, 0);
    *count = viewed->object.context->types_only;
    for (uint64_t i = 0; !viewed->object.context->types_only && i < viewed->count; i++) {
        struct value each;
        bool is_wanted = false;
        if (error_occurred(value_view_child_at(viewed, i, &each, NULL)))
            return error_of_kind(ERROR_UNAVAILABLE, "the map is damaged");
        if (i == MAX_KEYS)
            return error_format("the key is not among the map's first %d", MAX_KEYS);
        TRY(test_element(viewed, &each, key, &is_wanted));
        if (is_wanted && ++*count == 1)
            *element = each;
        /* Equal keys stand together. */
        if (*count > 0 && (!is_wanted || !viewed->view->has_equal_keys))
            break;
    }
    return NULL;
}

struct error *view_keys_mapped(struct viewed *viewed, const struct value *key, struct value *mapped)
{
    struct value element, own;
    uint64_t count;
    TRY(view_keys_find(viewed, key, &count, &element));
    if (count > 0 && viewed->view->split_entry(&element, &own, mapped))
        return NULL;
    return error_of_kind(ERROR_NOT_FOUND, "the map has no such key%s",
                         viewed->has_own_equality ? ", though its own comparison may find one"
                                                  : "");
}
