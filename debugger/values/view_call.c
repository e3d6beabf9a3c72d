#include "debugger/values/view_call.h"

#include "common/symbols/die.h"
#include "common/text.h"
#include "debugger/values/arithmetic.h"
#include "debugger/values/characters.h"
#include "debugger/values/object.h"

#include <inttypes.h>

enum { MOST_COUNTED = 1 << 20 }; /* elements of a container that does not keep their number */

static const struct comparison {
    const char *name;
    enum operator_kind operation;
    bool holds[3]; /* if the left operand is less, equal or greater */
} comparisons[] = {
    {"operator==", OPERATOR_EQUAL, {false, true, false}},
    {"operator!=", OPERATOR_UNEQUAL, {true, false, true}},
    {"operator<", OPERATOR_LESS, {true, false, false}},
    {"operator<=", OPERATOR_AT_MOST, {true, true, false}},
    {"operator>", OPERATOR_GREATER, {false, false, true}},
    {"operator>=", OPERATOR_AT_LEAST, {false, true, true}},
};

static const struct comparison *comparison_of(const char *sign)
{
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (strcmp(comparisons[i].name + strlen("operator"), sign) == 0)
            return &comparisons[i];
    return NULL;
}

bool view_call_is(const struct view_call *call, const char *names, size_t argument_count)
{
    size_t wanted = strlen(call->name);
    for (size_t length; call->count == argument_count && *names;
         names += length + (names[length] == ' ')) {
        length = text_starts_with(names, "operator ") ? strlen(names) : strcspn(names, " ");
        if (length == wanted && strncmp(names, call->name, length) == 0)
            return true;
    }
    return false;
}

bool view_call_is_comparison(const struct view_call *call)
{
    return call->count == 1 && text_starts_with(call->name, "operator") &&
           comparison_of(call->name + strlen("operator"));
}

struct error *view_call_answer(struct view_call *call, struct value result)
{
    call->result = result;
    call->is_answered = true;
    return NULL;
}

struct error *view_call_answer_size(struct view_call *call, const struct viewed *viewed,
                                    uint64_t size)
{
    struct value_context *context = viewed->object.context;
    return view_call_answer(
        call, value_of_integer(context, type_builtin(context->types, BUILTIN_UNSIGNED_LONG), size));
}

struct error *view_call_answer_bool(struct view_call *call, const struct viewed *viewed,
                                    bool is_true)
{
    struct value_context *context = viewed->object.context;
    return view_call_answer(
        call, value_of_integer(context, type_builtin(context->types, BUILTIN_BOOL), is_true));
}

struct error *view_call_answer_order(struct view_call *call, const struct viewed *viewed, int order)
{
    const struct comparison *comparison = comparison_of(call->name + strlen("operator"));
    return view_call_answer_bool(call, viewed, comparison->holds[1 + COMPARE(order, 0)]);
}

struct error *view_call_position(const struct value *index, int64_t first, uint64_t count,
                                 uint64_t *position)
{
    struct value plain = *index;
    __int128 number;
    TRY(value_view_unwrap(&plain, VALUE_VIEW_WRAPPER));
    TRY(value_integer(&plain, &number));
    if (!type_is_integral(plain.type))
        return error_format("an index must be an integer");
    *position = (uint64_t)number - (uint64_t)first;
    if (*position < count || index->context->types_only)
        return NULL;
    return error_format("index %" PRId64 " is outside the %" PRIu64 " elements", (int64_t)number,
                        count);
}

static struct error *answer_element(struct viewed *viewed, struct view_call *call, uint64_t index)
{
    call->is_answered = true;
    if (viewed->count == 0 && !viewed->object.context->types_only)
        return error_format("the container is empty");
    return value_view_child_at(viewed, index, &call->result, NULL);
}

static struct error *container_method(struct viewed *viewed, struct view_call *call)
{
    bool has_ends = viewed->view->kind & (VALUE_VIEW_SEQUENCE | VALUE_VIEW_COLLECTION);
    bool needs_count = view_call_is(call, "size", 0) || (has_ends && view_call_is(call, "back", 0));
    value_view_count(viewed, needs_count ? MOST_COUNTED : 1);
    TRY(value_view_check(viewed));
    if (needs_count && viewed->has_more)
        return error_format("the list does not keep its length, and has over %d elements",
                            MOST_COUNTED);
    if (view_call_is(call, "size", 0))
        return view_call_answer_size(call, viewed, viewed->count);
    if (view_call_is(call, "empty", 0))
        return view_call_answer_bool(call, viewed, viewed->count == 0);
    if (has_ends && view_call_is(call, "front back", 0))
        return answer_element(viewed, call, needs_count ? viewed->count - 1 : 0);
    return NULL;
}

static struct error *search_text(struct viewed *viewed, struct view_call *call)
{
    const struct value *argument = call->arguments;
    struct characters whole, part = {.array = *argument, .count = 1};
    TRY(characters_open(&viewed->summary, &whole));
    if (type_is_integral(argument->type)) {
        TRY(arithmetic_convert(&part.array, viewed->element));
        part.width = whole.width;
    } else {
        TRY(characters_open(argument, &part));
    }
    enum characters_place place = view_call_is(call, "starts_with", 1) ? CHARACTERS_AT_START
                                  : view_call_is(call, "ends_with", 1) ? CHARACTERS_AT_END
                                                                       : CHARACTERS_ANYWHERE;
    uint64_t position;
    TRY(characters_find(&whole, &part, place, &position));
    return view_call_is(call, "find", 1)
               ? view_call_answer_size(call, viewed, position)
               : view_call_answer_bool(call, viewed, position != UINT64_MAX);
}

static struct error *sequence_method(struct viewed *viewed, struct view_call *call)
{
    if (view_call_is(call, "at", 1)) {
        uint64_t position;
        TRY(view_call_position(call->arguments, 0, viewed->count, &position));
        return answer_element(viewed, call, position);
    }
    if (viewed->view->summary &&
        (view_call_is(call, "data", 0) || (viewed->is_text && view_call_is(call, "c_str", 0)))) {
        struct value first = value_part(&viewed->summary, viewed->element, 0);
        return view_call_answer(call, value_view_pointer_to(&first));
    }
    if (viewed->is_text && view_call_is(call, "length", 0))
        return view_call_answer_size(call, viewed, viewed->count);
    if (viewed->is_text && !viewed->has_own_equality &&
        view_call_is(call, "find contains starts_with ends_with", 1))
        return search_text(viewed, call);
    return NULL;
}

static struct error *keyed_method(struct viewed *viewed, struct view_call *call)
{
    bool is_at = viewed->view->kind == VALUE_VIEW_MAP && view_call_is(call, "at", 1);
    if ((!is_at && !view_call_is(call, "count contains", 1)) ||
        !view_keys_are_comparable(viewed, call->arguments))
        return NULL;
    call->is_answered = true;
    if (is_at)
        return view_keys_mapped(viewed, call->arguments, &call->result);
    uint64_t count;
    TRY(view_keys_find(viewed, call->arguments, &count, &call->result));
    return view_call_is(call, "count", 1) ? view_call_answer_size(call, viewed, count)
                                          : view_call_answer_bool(call, viewed, count > 0);
}

static struct error *method_of_kind(struct viewed *viewed, struct view_call *call)
{
    enum value_view_kind kind = viewed->view->kind;
    if (kind & VALUE_VIEW_CONTAINER)
        TRY(container_method(viewed, call));
    if (kind == VALUE_VIEW_SEQUENCE)
        return sequence_method(viewed, call);
    if (kind == VALUE_VIEW_SET || kind == VALUE_VIEW_MAP)
        return keyed_method(viewed, call);
    if (kind == VALUE_VIEW_OPTIONAL && view_call_is(call, "operator bool", 0))
        return view_call_answer_bool(call, viewed, !viewed->no_target);
    return NULL;
}

static bool declares(struct type *class, const char *name)
{
    class = type_complete(class);
    if (class->symbols)
        DIE_FOREACH_CHILD(child, &class->die)
            if (die_is_named(&child, name))
                return true;
    return false;
}

static bool find_viewed_base(struct value *object, const char *name, unsigned depth)
{
    if (value_view_of_type(object->type))
        return true;
    ARRAY_FOREACH(member, type_members(object->type)) {
        struct value base;
        if (depth < DIE_MAX_DEPTH && member->is_base &&
            !error_occurred(object_member(object, member, &base)) &&
            find_viewed_base(&base, name, depth + 1) && !declares(object->type, name)) {
            *object = base;
            return true;
        }
    }
    return false;
}

void view_call_find_base(struct value *object, const char *name)
{
    find_viewed_base(object, name, 0);
}

/* The program's own method could make nothing of a damaged object either, and might crash. */
static struct error *ask_view(struct viewed *viewed, struct view_call *call)
{
    TRY(value_view_check(viewed));
    if (viewed->outer_view->method)
        TRY(viewed->outer_view->method(viewed, call));
    if (!call->is_answered && viewed->view != viewed->outer_view && viewed->view->method)
        TRY(viewed->view->method(viewed, call));
    if (!call->is_answered)
        TRY(method_of_kind(viewed, call));
    if (viewed->is_unknown)
        call->is_answered = false;
    return value_view_check(viewed);
}

/* Whether the view has the method at all, which holds for a damaged object too. */
static bool has_method(const struct value *object, struct view_call call)
{
    struct viewed viewed;
    object->context->types_only = true;
    bool has = value_view_open(&viewed, object, VALUE_VIEW_ANY) &&
               (error_occurred(ask_view(&viewed, &call)) || call.is_answered);
    object->context->types_only = false;
    return has;
}

struct error *view_call_method(const struct value *object, struct view_call *call)
{
    struct value part = *object;
    struct viewed viewed;
    view_call_find_base(&part, call->name);
    if (value_view_open(&viewed, &part, VALUE_VIEW_ANY) &&
        (!viewed.problem || object->context->types_only || has_method(&part, *call)))
        TRY(ask_view(&viewed, call));
    REGISTRY_FOREACH(provider, value_view_providers)
        if (!call->is_answered && (*provider)->users_method)
            TRY((*provider)->users_method(object, call));
    return NULL;
}

struct error *view_call_truth(struct value *value)
{
    struct view_call call = {.name = "operator bool"};
    if (type_bare(value->type)->kind == TYPE_STRUCT)
        TRY(view_call_method(value, &call));
    if (call.is_answered)
        *value = call.result;
    return NULL;
}

static unsigned kind_of(const struct value *value)
{
    const struct value_view *view = value_view_of_type(value->type);
    return view ? view->kind : 0;
}

/* Replaces an optional value with what it holds. Where only types matter, it holds something. */
static struct error *open_optional(struct value *value, bool *is_empty)
{
    struct viewed viewed;
    *is_empty = false;
    if (!value_view_open(&viewed, value, VALUE_VIEW_OPTIONAL))
        return NULL;
    TRY(value_view_check(&viewed));
    *is_empty = viewed.no_target && !value->context->types_only;
    return value_follow(&viewed.summary, value);
}

static bool is_string_object(const struct value *value)
{
    struct viewed viewed;
    return value_view_open(&viewed, value, VALUE_VIEW_SEQUENCE) &&
           (viewed.problem || (viewed.is_text && !viewed.has_own_equality));
}

static bool is_string(const struct value *value)
{
    return type_bare(value->type)->kind == TYPE_STRUCT ? is_string_object(value)
                                                       : characters_exist(value);
}

static struct error *compare_strings(const struct comparison *comparison, struct value *left,
                                     const struct value *right)
{
    struct characters one, other;
    int order;
    TRY(characters_open(left, &one));
    TRY(characters_open(right, &other));
    TRY(characters_compare(&one, &other, &order));
    *left = arithmetic_truth(left->context, comparison->holds[1 + order]);
    return NULL;
}

/* Replaces an iterator with the pointer that it stands for. */
static struct error *open_iterator(struct value *value)
{
    struct viewed viewed;
    if (!value_view_open(&viewed, value, VALUE_VIEW_ITERATOR | VALUE_VIEW_WRAPPER))
        return NULL;
    *value = viewed.summary;
    return value_view_check(&viewed);
}

static struct error *compare_iterators(const struct comparison *comparison, struct value *left,
                                       const struct value *right, bool *is_answered)
{
    struct value one = *left, other = *right;
    TRY(open_iterator(&one) ?: open_iterator(&other));
    *is_answered = comparison->operation <= OPERATOR_UNEQUAL &&
                   type_bare(one.type)->kind == TYPE_POINTER &&
                   type_bare(other.type)->kind == TYPE_POINTER;
    if (!*is_answered)
        return NULL;
    *left = one;
    TRY(arithmetic_binary(comparison->operation, left, other));
    return arithmetic_convert(left, type_builtin(left->context->types, BUILTIN_BOOL));
}

/* An empty optional value is less than any other. */
static struct error *compare_optionals(const struct comparison *comparison, struct value *left,
                                       const struct value *right, bool *is_answered)
{
    struct value one = *left, other = *right;
    bool lacks_one, lacks_other;
    TRY(open_optional(&one, &lacks_one) ?: open_optional(&other, &lacks_other));
    if (type_equal(one.type, left->type) && type_equal(other.type, right->type))
        return NULL;
    bool are_scalar = type_is_scalar(one.type) && type_is_scalar(other.type);
    if (lacks_one || lacks_other) {
        *is_answered = are_scalar || (characters_exist(&one) && characters_exist(&other));
        one = arithmetic_truth(left->context, comparison->holds[1 + lacks_other - lacks_one]);
    } else if (are_scalar) {
        *is_answered = true;
        TRY(arithmetic_binary(comparison->operation, &one, other));
    } else {
        TRY(view_call_operator(comparison->name + strlen("operator"), &one, &other, is_answered));
    }
    if (*is_answered)
        *left = one;
    return NULL;
}

struct error *view_call_operator(const char *sign, struct value *left, const struct value *right,
                                 bool *is_answered)
{
    unsigned kinds = kind_of(left) | kind_of(right);
    const struct comparison *comparison = kinds && sign ? comparison_of(sign) : NULL;
    *is_answered = false;
    if (!comparison)
        return NULL;
    struct view_call call = {.name = comparison->name, .arguments = right, .count = 1};
    if (kinds & (VALUE_VIEW_RECORD | VALUE_VIEW_OPTIONAL | VALUE_VIEW_ITERATOR))
        TRY(view_call_method(left, &call));
    if (call.is_answered) {
        *left = call.result;
        *is_answered = true;
        return NULL;
    }
    if (kinds & VALUE_VIEW_OPTIONAL)
        return compare_optionals(comparison, left, right, is_answered);
    if (kinds & VALUE_VIEW_ITERATOR)
        return compare_iterators(comparison, left, right, is_answered);
    struct value one = *left, other = *right;
    TRY(value_view_unwrap(&one, VALUE_VIEW_WRAPPER)
            ?: value_view_unwrap(&other, VALUE_VIEW_WRAPPER));
    if (kind_of(&one) | kind_of(&other)) {
        *is_answered = is_string(&one) && is_string(&other);
        return *is_answered ? compare_strings(comparison, left, right) : NULL;
    }
    *is_answered = type_is_scalar(one.type) && type_is_scalar(other.type);
    return *is_answered ? arithmetic_binary(comparison->operation, left, *right) : NULL;
}
