#include "debugger/values/implicit_conversion.h"

#include "common/symbols/die.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/function_code.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/value_view.h"
#include "debugger/values/written_defaults.h"

bool conversion_is_rvalue(const struct value *value)
{
    return value->is_rvalue || value->place == VALUE_COMPUTED;
}

bool conversion_is_null(const struct value *value)
{
    static const uint8_t zeros[PIECE_BYTES];
    struct type *type = type_bare(value->type);
    return type_is_nullptr(type) ||
           (value->is_literal && (type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER) &&
            !type->is_character && memcmp(value->bytes, zeros, sizeof zeros) == 0);
}

unsigned conversion_qualifiers(const struct value *value)
{
    bool is_string = value->is_literal && type_bare(value->type)->kind == TYPE_ARRAY;
    return value->place == VALUE_COMPUTED
               ? 0
               : type_qualifiers(value->type) |
                     (value->is_const || is_string ? QUALIFIER_CONST : 0);
}

struct type *conversion_function_type(struct viewpoint *view, const struct binding *function)
{
    Dwarf_Die die = function->die;
    return type_from_die(view->types, function->symbols, &die);
}

const struct binding *conversion_select(struct viewpoint *view, const struct binding *overloads,
                                        struct type *type)
{
    struct type *target = type_bare(type_referred(type));
    if (target->kind == TYPE_POINTER || target->kind == TYPE_MEMBER_POINTER)
        target = target->target;
    while (overloads && !type_same(conversion_function_type(view, overloads), target))
        overloads = overloads->next;
    return overloads;
}

static struct conversion ranked(enum conversion_rank rank)
{
    return (struct conversion){.rank = rank, .standard_rank = rank};
}

/* Whether `to` is `from` with the same or more qualifiers at each level, as C++ allows them. */
static bool is_qualification(struct type *from, struct type *to, bool is_outer_const, bool *adds)
{
    unsigned own = type_qualifiers(from), wanted = type_qualifiers(to);
    *adds |= own != wanted;
    if ((own & ~wanted) || (own != wanted && !is_outer_const))
        return false;
    if (type_bare(from)->kind != TYPE_POINTER || type_bare(to)->kind != TYPE_POINTER)
        return type_same(from, to);
    return is_qualification(type_bare(from)->target, type_bare(to)->target,
                            is_outer_const && (wanted & QUALIFIER_CONST), adds);
}

static struct conversion to_pointer(const struct value *value, struct type *to)
{
    struct type *from = type_bare(value->type);
    if (conversion_is_null(value))
        return ranked(type_is_nullptr(from) && type_is_nullptr(to) ? CONVERSION_EXACT
                                                                   : CONVERSION_STANDARD);
    if (type_is_nullptr(to) ||
        (from->kind != TYPE_POINTER && from->kind != TYPE_ARRAY && from->kind != TYPE_FUNCTION))
        return ranked(type_is_arithmetic(from) ? CONVERSION_FORCED : CONVERSION_NONE);
    struct type *own = from->kind == TYPE_FUNCTION ? from : from->target;
    unsigned qualifiers =
        from->kind == TYPE_ARRAY ? conversion_qualifiers(value) : type_qualifiers(own);
    struct conversion result = ranked(CONVERSION_EXACT);
    if (!type_same(own, to->target) &&
        !is_qualification(own, to->target, true, &result.adds_qualifiers)) {
        bool is_void = type_bare(to->target)->kind == TYPE_VOID;
        if (is_void ? type_bare(own)->kind == TYPE_FUNCTION : !subobject_is_base(own, to->target))
            return ranked(CONVERSION_FORCED);
        result = ranked(CONVERSION_STANDARD);
        result.base = to->target;
    }
    result.adds_qualifiers |= qualifiers != type_qualifiers(to->target);
    return qualifiers & ~type_qualifiers(to->target) ? ranked(CONVERSION_UNQUALIFIED) : result;
}

static struct conversion to_member_pointer(const struct value *value, struct type *to)
{
    struct type *from = type_bare(value->type);
    if (conversion_is_null(value))
        return ranked(CONVERSION_STANDARD);
    if (from->kind != TYPE_MEMBER_POINTER || !type_same(from->target, to->target))
        return ranked(CONVERSION_NONE);
    return ranked(type_same(from->holder, to->holder)           ? CONVERSION_EXACT
                  : subobject_is_base(to->holder, from->holder) ? CONVERSION_STANDARD
                                                                : CONVERSION_NONE);
}

static struct type *promotion_of(const struct value *value)
{
    struct type *type = type_bare(value->type);
    struct type_pool *types = value->context->types;
    if (type->kind == TYPE_ENUM)
        return type_promoted_enumeration(type);
    if (type->kind == TYPE_FLOAT)
        return type->size < sizeof(double) ? type_builtin(types, BUILTIN_DOUBLE) : type;
    if (type->size < sizeof(int) || (value->bit_size && value->bit_size < 32))
        return type_builtin(types, BUILTIN_INT);
    return type->is_character ? type_integer(types, type->size, type->is_signed) : type;
}

static struct conversion to_arithmetic(const struct value *value, struct type *to)
{
    struct type *from = type_bare(value->type);
    struct conversion result = ranked(CONVERSION_STANDARD);
    if (!type_is_arithmetic(from)) {
        bool is_address = from->kind == TYPE_POINTER || from->kind == TYPE_ARRAY ||
                          from->kind == TYPE_FUNCTION || from->kind == TYPE_MEMBER_POINTER;
        result.is_pointer_test = is_address && to->kind == TYPE_BOOL && !conversion_is_null(value);
        return result.is_pointer_test ? result
                                      : ranked(is_address ? CONVERSION_FORCED : CONVERSION_NONE);
    }
    if (to->kind == TYPE_ENUM ||
        (from->kind == TYPE_ENUM && die_flag(&from->die, DW_AT_enum_class)))
        return ranked(CONVERSION_FORCED);
    bool is_to_underlying =
        from->kind == TYPE_ENUM && from->size != sizeof(int) && type_same(from->target, to);
    if (is_to_underlying || type_same(promotion_of(value), to))
        result = ranked(CONVERSION_PROMOTION);
    result.is_to_underlying = is_to_underlying;
    return result;
}

static struct conversion standard(struct viewpoint *view, const struct value *value,
                                  struct type *type)
{
    struct type *from = type_bare(value->type), *to = type_bare(type);
    if (value->overloads)
        return ranked(conversion_select(view, value->overloads, to) ? CONVERSION_EXACT
                                                                    : CONVERSION_NONE);
    if (from->kind == TYPE_UNKNOWN)
        return ranked(CONVERSION_FORCED);
    if (to->kind == TYPE_POINTER)
        return to_pointer(value, to);
    if (type_same(from, to))
        return ranked(CONVERSION_EXACT);
    if (to->kind == TYPE_MEMBER_POINTER)
        return to_member_pointer(value, to);
    if (type_is_arithmetic(to))
        return to_arithmetic(value, to);
    if (to->kind == TYPE_COMPLEX && (from->kind == TYPE_COMPLEX || type_is_arithmetic(from)))
        return ranked(CONVERSION_STANDARD);
    struct conversion result =
        ranked(subobject_is_base(from, to) ? CONVERSION_STANDARD : CONVERSION_NONE);
    result.base = to;
    return result;
}

/* The choice among the functions that can convert one value. */
struct user_choice {
    struct conversion best, argument; /* after and before the best function */
};

static void consider(struct user_choice *choice, const struct binding *function,
                     struct conversion before, struct conversion after)
{
    if (before.rank > CONVERSION_STANDARD || after.rank > CONVERSION_STANDARD)
        return;
    int order = choice->best.rank == CONVERSION_NONE
                    ? -1
                    : conversion_compare(&before, &choice->argument)
                          ?: COMPARE(after.rank, choice->best.standard_rank);
    choice->best.is_ambiguous |= order == 0;
    if (order >= 0)
        return;
    choice->argument = before;
    choice->best = after;
    choice->best.rank = CONVERSION_USER;
    choice->best.function = function;
}

static bool is_allowed(const struct binding *function, enum conversion_allowed allowed)
{
    Dwarf_Die die = function->die;
    return allowed == ALLOW_EXPLICIT || !die_flag(&die, DW_AT_explicit);
}

static void consider_constructors(struct viewpoint *view, const struct value *value,
                                  struct type *class, struct user_choice *choice)
{
    for (const struct binding *one = class_constructors(view, class); one; one = one->next) {
        const struct signature *signature = type_signature(conversion_function_type(view, one));
        if (signature->count == 0 || !is_allowed(one, ALLOW_IMPLICIT))
            continue;
        struct conversion before =
            conversion_find(view, value, *signature->parameters, ALLOW_STANDARD);
        if (before.rank <= (function_is_instance(one) ? CONVERSION_EXACT : CONVERSION_STANDARD) &&
            (signature->count == 1 || written_defaults_of(view, one)->required <= 1))
            consider(choice, one, before, ranked(CONVERSION_EXACT));
    }
}

static void consider_conversions(struct viewpoint *view, const struct value *value,
                                 struct type *type, enum conversion_allowed allowed,
                                 struct user_choice *choice)
{
    for (const struct binding *one = class_conversions(view, value->type); one; one = one->next) {
        struct type *function = conversion_function_type(view, one);
        struct value result = value_at(value->context, type_referred(function->target), 0);
        result.is_rvalue =
            result.type == function->target || type_is_rvalue_reference(function->target);
        struct conversion after = conversion_find(view, &result, type, ALLOW_STANDARD);
        bool must_be_exact = !is_allowed(one, ALLOW_IMPLICIT) || function_is_instance(one);
        if (is_allowed(one, allowed) && (after.rank == CONVERSION_EXACT || !must_be_exact))
            consider(choice, one,
                     conversion_of_object(value, value->type, type_signature(function)), after);
    }
}

static bool is_text(const struct value *value)
{
    struct type *type = type_bare(value->type);
    return (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY) &&
           type_same(type->target, type_builtin(value->context->types, BUILTIN_CHAR));
}

/* `type` may be a reference, and `makes_object` tells whether it can take a new object. */
static struct conversion by_function(struct viewpoint *view, const struct value *value,
                                     struct type *type, bool makes_object,
                                     enum conversion_allowed allowed)
{
    struct user_choice choice = {.best = ranked(CONVERSION_NONE)};
    struct type *to = type_referred(type);
    const struct value_view *shown = value_view_of_type(value->type);
    if (shown && shown->kind == VALUE_VIEW_WRAPPER && type_is_scalar(to))
        return ranked(CONVERSION_FORCED);
    if (allowed == ALLOW_STANDARD)
        return choice.best;
    if (makes_object && is_text(value) && function_string_symbol(to, STRING_FROM_TEXT))
        return (struct conversion){.rank = CONVERSION_USER};
    if (makes_object && type_is_class(to))
        consider_constructors(view, value, to, &choice);
    if (type_is_class(value->type))
        consider_conversions(view, value, type, allowed, &choice);
    return choice.best;
}

static bool can_bind(const struct value *value, unsigned qualifiers, bool is_rvalue_reference)
{
    if (conversion_qualifiers(value) & ~qualifiers)
        return false;
    return is_rvalue_reference ? conversion_is_rvalue(value)
                               : !conversion_is_rvalue(value) || qualifiers == QUALIFIER_CONST;
}

static struct conversion to_reference(struct viewpoint *view, const struct value *value,
                                      struct type *type, enum conversion_allowed allowed)
{
    struct type *to = type_referred(type);
    bool is_rvalue_reference = type_is_rvalue_reference(type);
    bool takes_temporary = is_rvalue_reference || type_qualifiers(to) == QUALIFIER_CONST;
    bool is_related = type_same(value->type, to) || subobject_is_base(value->type, to);
    struct conversion result = standard(view, value, to);
    if (is_related && !can_bind(value, type_qualifiers(to), is_rvalue_reference)) {
        /* The function could empty an object that the program still needs. */
        bool would_move = is_rvalue_reference && type_bare(to)->kind == TYPE_STRUCT;
        result = ranked(would_move ? CONVERSION_NONE : CONVERSION_UNQUALIFIED);
    } else if (result.rank == CONVERSION_NONE) {
        result = by_function(view, value, type, takes_temporary, allowed);
    } else if (!is_related && !takes_temporary && !value->overloads) {
        result = ranked(CONVERSION_FORCED);
    }
    result.is_reference = result.tells_rvalues = true;
    result.is_rvalue_binding = is_rvalue_reference;
    return result;
}

struct conversion conversion_find(struct viewpoint *view, const struct value *value,
                                  struct type *type, enum conversion_allowed allowed)
{
    bool is_reference = type_bare(type)->kind == TYPE_REFERENCE;
    struct conversion result =
        is_reference ? to_reference(view, value, type, allowed) : standard(view, value, type);
    if (!is_reference && result.rank == CONVERSION_NONE)
        result = by_function(view, value, type, true, allowed);
    result.result = type_referred(type);
    return result;
}

struct conversion conversion_of_object(const struct value *object, struct type *class,
                                       const struct signature *method)
{
    bool is_own = type_same(object->type, class);
    bool tells_rvalues = method->needs_lvalue || method->needs_rvalue;
    struct conversion result = ranked(is_own ? CONVERSION_EXACT : CONVERSION_STANDARD);
    if (tells_rvalues ? !can_bind(object, method->qualifiers, method->needs_rvalue)
                      : conversion_qualifiers(object) & ~method->qualifiers)
        result = ranked(method->needs_rvalue ? CONVERSION_NONE : CONVERSION_UNQUALIFIED);
    result.base = is_own ? NULL : class;
    result.result = type_bare(class);
    result.object_qualifiers = method->qualifiers;
    result.is_reference = true;
    result.tells_rvalues = tells_rvalues;
    result.is_rvalue_binding = method->needs_rvalue;
    return result;
}

static int compare_qualifiers(unsigned a, unsigned b)
{
    return ((a & ~b) != 0) - ((b & ~a) != 0);
}

static int compare_bases(struct type *a, struct type *b)
{
    if (!a || !b || type_same(a, b))
        return 0;
    return (type_bare(a)->kind == TYPE_VOID || subobject_is_base(b, a)) -
           (type_bare(b)->kind == TYPE_VOID || subobject_is_base(a, b));
}

static int compare_pointers(const struct conversion *a, const struct conversion *b)
{
    struct type *one = type_bare(a->result), *other = type_bare(b->result);
    if (one->kind != TYPE_POINTER || other->kind != TYPE_POINTER ||
        !type_equal(one->target, other->target) || !(a->adds_qualifiers || b->adds_qualifiers))
        return 0;
    return a->adds_qualifiers - b->adds_qualifiers
               ?: compare_qualifiers(type_qualifiers(one->target), type_qualifiers(other->target));
}

static int compare_references(const struct conversion *a, const struct conversion *b)
{
    if (!a->is_reference || !b->is_reference)
        return 0;
    if (a->tells_rvalues && b->tells_rvalues && a->is_rvalue_binding != b->is_rvalue_binding)
        return b->is_rvalue_binding - a->is_rvalue_binding;
    return type_same(a->result, b->result)
               ? compare_qualifiers(type_qualifiers(a->result) | a->object_qualifiers,
                                    type_qualifiers(b->result) | b->object_qualifiers)
               : 0;
}

static bool have_same_function(const struct conversion *a, const struct conversion *b)
{
    return a->function && b->function ? a->function->die.addr == b->function->die.addr
                                      : a->function == b->function;
}

int conversion_compare(const struct conversion *a, const struct conversion *b)
{
    if (!a->result || !b->result)
        return (a->rank >= CONVERSION_ELLIPSIS) - (b->rank >= CONVERSION_ELLIPSIS);
    if (a->rank != b->rank || a->rank > CONVERSION_USER || !have_same_function(a, b))
        return COMPARE(a->rank, b->rank);
    return COMPARE(a->standard_rank, b->standard_rank)
               ?: a->is_pointer_test - b->is_pointer_test
               ?: b->is_to_underlying - a->is_to_underlying
               ?: compare_bases(a->base, b->base)
               ?: compare_pointers(a, b)
               ?: compare_references(a, b);
}

struct type *conversion_scalar_type(struct viewpoint *view, struct type *class)
{
    struct type *found = NULL;
    for (const struct binding *one = class_conversions(view, class); one; one = one->next) {
        struct type *type = type_referred(conversion_function_type(view, one)->target);
        if (!is_allowed(one, ALLOW_IMPLICIT) || !type_is_scalar(type))
            continue;
        if (found && !type_same(found, type))
            return NULL;
        found = type;
    }
    return found;
}
