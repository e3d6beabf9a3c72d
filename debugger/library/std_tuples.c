/* tuple, and what it shares with pair. */
#include "debugger/library/std.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"

#include <inttypes.h>

enum { MOST_MEMBERS = 1024 };

bool std_split_pair(const struct value *pair, struct value *key, struct value *mapped)
{
    return std_find(pair, "first", key) && std_find(pair, "second", mapped);
}

/* Each member is in a base class that is named for its index, or if it is empty is a base of that.
 */
static bool find_leaf(const struct value *part, uint64_t wanted, unsigned depth,
                      struct value *result)
{
    uint64_t index;
    if (std_is(part->type, "_Head_base __tuple_leaf"))
        return template_argument_number(part->type, 0, &index) && index == wanted &&
               std_content(part, result);
    ARRAY_FOREACH(member, type_members(part->type)) {
        struct value inner = value_part(part, member->type, member->bit_offset / 8);
        if (!member->is_static && depth < MOST_MEMBERS &&
            find_leaf(&inner, wanted, depth + 1, result))
            return true;
    }
    return false;
}

bool std_tuple_member(const struct value *tuple, uint64_t index, struct value *result)
{
    if (std_is(tuple->type, "pair"))
        return index < 2 && std_find(tuple, index ? "second" : "first", result);
    return find_leaf(tuple, index, 0, result);
}

static bool is_same_type(struct type *one, struct type *other)
{
    one = type_bare(one);
    other = type_bare(other);
    return type_equal(one->kind == TYPE_REFERENCE ? one->target : one,
                      other->kind == TYPE_REFERENCE ? other->target : other) &&
           (one->kind != TYPE_INTEGER || one->size == 1 ||
            one->is_character == other->is_character);
}

struct error *std_choose(const struct value *argument, struct type *const *types, size_t count,
                         uint64_t *index)
{
    if (type_bare(argument->type)->kind != TYPE_POINTER) {
        TRY(value_as_integer(argument, index));
        return *index < count
                   ? NULL
                   : error_format("index %" PRIu64 " is outside the %zu types", *index, count);
    }
    struct type *wanted = type_bare(argument->type)->target;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (is_same_type(types[i], wanted) && found++ == 0)
            *index = i;
    return found == 1
               ? NULL
               : error_format("%s is %s of the types%s", declaration_name(wanted),
                              found ? "more than one" : "none", found ? "; give an index" : "");
}

struct error *std_tuple_get(const struct value *tuple, struct view_call *call)
{
    AUTO_ARRAY ARRAY(struct type *) types = {0};
    struct value member;
    uint64_t index = 0;
    while (types.count < MOST_MEMBERS && std_tuple_member(tuple, types.count, &member))
        ARRAY_PUSH(&types, member.type);
    TRY(std_choose(call->arguments, types.items, types.count, &index));
    call->is_answered = std_tuple_member(tuple, index, &call->result);
    return NULL;
}

/* The name tells the number of members even if the class of one of them is not defined. */
static bool count_tuple(struct viewed *viewed)
{
    const struct value *tuple = &viewed->object;
    struct value member;
    while (viewed->field_count < MOST_MEMBERS &&
           std_tuple_member(tuple, viewed->field_count, &member))
        viewed->field_count++;
    const char *next = template_argument_text(tuple->type, viewed->field_count);
    if (value_problem(tuple))
        viewed->problem = value_problem(tuple);
    return !next || *next == '>';
}

static struct error *tuple_field(struct viewed *viewed, uint64_t index, const char **name,
                                 struct value *result)
{
    *name =
        arena_adopt(&viewed->object.context->scratch.memory, string_format("[%" PRIu64 "]", index));
    return std_tuple_member(&viewed->object, index, result) ? NULL : value_view_too_far();
}

static struct error *tuple_method(struct viewed *viewed, struct view_call *call)
{
    return view_call_is(call, "std::get", 1) ? std_tuple_get(&viewed->object, call) : NULL;
}

static const struct std_class classes[] = {
    {"tuple", .view = {VALUE_VIEW_RECORD, .child_count = count_tuple, .field_at = tuple_field,
                       .method = tuple_method}},
};
STD_CLASSES(classes);
