#include "debugger/values/type_identity.h"

#include "common/symbols/demangle.h"
#include "common/symbols/die.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/language.h"
#include "debugger/values/locals.h"

/* GCC describes `f(...)` as `f()`. */
static bool takes_only_ellipsis(Dwarf_Die *function)
{
    const char *linked = die_linked_name(function) ?: "";
    AUTO_FREE char *name = text_ends_with(linked, "z") ? demangle(linked, true) : NULL;
    return name && strstr(name, "(...)");
}

static const struct signature *read_signature(struct type *function)
{
    AUTO_ARRAY die_array parameters = {0};
    Dwarf_Die declaration = die_origin(&function->die, true);
    struct arena *memory = &function->pool->memory;
    struct signature *signature = arena_allocate(memory, sizeof *signature);
    signature->is_variadic =
        locals_parameters(&declaration, &parameters) || takes_only_ellipsis(&declaration);
    signature->needs_lvalue = die_flag(&declaration, DW_AT_reference);
    signature->needs_rvalue = die_flag(&declaration, DW_AT_rvalue_reference);
    signature->parameters = arena_allocate(memory, (parameters.count + 1) * sizeof(void *));
    ARRAY_FOREACH(parameter, &parameters) {
        struct type *type = type_of_die(function->pool, function->symbols, parameter);
        if (!die_flag(parameter, DW_AT_artificial)) {
            signature->parameters[signature->count++] = type;
        } else if (parameter == parameters.items && type_bare(type)->kind == TYPE_POINTER) {
            signature->has_this = true;
            signature->qualifiers = type_qualifiers(type_bare(type)->target);
        }
    }
    return signature;
}

const struct signature *type_signature(struct type *type)
{
    type = type_bare(type);
    if (type->kind == TYPE_FUNCTION && type->symbols && !type->signature)
        type->signature = read_signature(type);
    return type->signature;
}

unsigned type_qualifiers(struct type *type)
{
    unsigned qualifiers = 0;
    for (; type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED || type->kind == TYPE_ARRAY;
         type = type->target)
        if (type->kind == TYPE_QUALIFIED)
            qualifiers |= strcmp(type->name, "const") == 0      ? QUALIFIER_CONST
                          : strcmp(type->name, "volatile") == 0 ? QUALIFIER_VOLATILE
                                                                : 0;
    return qualifiers;
}

struct type *type_qualified(struct type *type, unsigned qualifiers)
{
    qualifiers &= ~type_qualifiers(type);
    for (unsigned one = QUALIFIER_VOLATILE; one; one >>= 1)
        if (qualifiers & one)
            type = type_create(type->pool,
                               &(struct type){.kind = TYPE_QUALIFIED,
                                              .name = one == QUALIFIER_CONST ? "const" : "volatile",
                                              .target = type});
    return type;
}

struct type *type_reference_to(struct type *target, bool is_rvalue)
{
    if (type_bare(target)->kind == TYPE_REFERENCE && is_rvalue)
        return target;
    return type_create(target->pool, &(struct type){.kind = TYPE_REFERENCE,
                                                    .name = is_rvalue ? "&&" : "&",
                                                    .size = sizeof(uint64_t),
                                                    .target = type_referred(target)});
}

struct type *type_referred(struct type *type)
{
    return type_bare(type)->kind == TYPE_REFERENCE ? type_bare(type)->target : type;
}

bool type_is_rvalue_reference(struct type *type)
{
    type = type_bare(type);
    return type->kind == TYPE_REFERENCE && strcmp(type->name, "&&") == 0;
}

bool type_is_nullptr(struct type *type)
{
    type = type_bare(type);
    return type->kind == TYPE_POINTER && strcmp(type->name ?: "", "decltype(nullptr)") == 0;
}

bool type_may_overload(struct type *type)
{
    type = type_bare(type);
    return (type->kind == TYPE_STRUCT || type->kind == TYPE_ENUM) &&
           language_of_type(type)->has_overloading;
}

bool type_is_class(struct type *type)
{
    return type_bare(type)->kind == TYPE_STRUCT && type_may_overload(type);
}

bool type_is_closure(struct type *type)
{
    type = type_bare(type);
    if (type->kind != TYPE_STRUCT || type->name || !type->symbols)
        return false;
    DIE_FOREACH_CHILD(child, &type->die)
        if (text_starts_with(dwarf_diename(&child) ?: "", "operator()"))
            return true;
    return false;
}

bool type_name_is_private(const char *name)
{
    return strstr(name, "(anonymous namespace)");
}

/* Compilers spell a name in different ways, but one unit has only one spelling for a class. */
static bool have_same_name(const struct type *a, const struct type *b)
{
    if (a->symbols && b->symbols && a->die.cu != b->die.cu && type_name_is_private(a->name))
        return false;
    if (strcmp(a->name, b->name) == 0)
        return true;
    if (a->kind == TYPE_STRUCT && a->symbols && b->symbols && a->die.cu == b->die.cu)
        return false;
    AUTO_FREE char *one = spelling_of_type(a->name, NULL, NULL);
    AUTO_FREE char *other = spelling_of_type(b->name, NULL, NULL);
    return strcmp(one, other) == 0;
}

/* Each unit has its own entry for a class from a header. */
static bool are_same_unnamed(struct type *a, struct type *b)
{
    return a->die.addr == b->die.addr ||
           (a->symbols && b->symbols && a->die.cu != b->die.cu && a->size == b->size &&
            die_number(&a->die, DW_AT_decl_line) == die_number(&b->die, DW_AT_decl_line));
}

static bool are_same_with_qualifiers(struct type *a, struct type *b)
{
    return type_qualifiers(a) == type_qualifiers(b) && type_same(a, b);
}

bool type_same_parameters(const struct signature *a, const struct signature *b)
{
    bool is_same = a->count == b->count && a->is_variadic == b->is_variadic;
    for (size_t i = 0; is_same && i < a->count; i++)
        is_same = type_same(a->parameters[i], b->parameters[i]);
    return is_same;
}

static bool are_same_functions(struct type *a, struct type *b)
{
    const struct signature *one = type_signature(a), *other = type_signature(b);
    return type_same(a->target, b->target) &&
           (!one || !other ||
            (one->qualifiers == other->qualifiers && type_same_parameters(one, other)));
}

bool type_same(struct type *a, struct type *b)
{
    a = type_bare(a);
    b = type_bare(b);
    if (a == b || a->kind != b->kind)
        return a == b;
    switch (a->kind) {
    case TYPE_STRUCT:
    case TYPE_ENUM:
        return a->name && b->name ? have_same_name(a, b)
                                  : a->name == b->name && are_same_unnamed(a, b);
    case TYPE_INTEGER:
        return type_equal(a, b) && have_same_name(a, b);
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        return type_is_nullptr(a) == type_is_nullptr(b) &&
               type_is_rvalue_reference(a) == type_is_rvalue_reference(b) &&
               are_same_with_qualifiers(a->target, b->target);
    case TYPE_MEMBER_POINTER:
        return type_same(a->holder, b->holder) && are_same_with_qualifiers(a->target, b->target);
    case TYPE_ARRAY:
        return a->count == b->count && type_same(a->target, b->target);
    case TYPE_FUNCTION:
        return are_same_functions(a, b);
    default:
        return type_equal(a, b);
    }
}

/* Compilers store an enumeration that has no negative value as `unsigned`, although C++ promotes it
 * to `int` if that holds its values. One that is declared `: unsigned` looks the same. */
struct type *type_promoted_enumeration(struct type *type)
{
    type = type_bare(type);
    if (type->promoted)
        return type->promoted;
    bool is_signed = type->is_signed || type->size <= sizeof(int);
    DIE_FOREACH_CHILD(child, &type->die)
        is_signed &= type->is_signed || die_constant(&child, DW_AT_const_value, 0) <= INT32_MAX;
    return type->promoted = type_integer(type->pool, MAX(type->size, sizeof(int)), is_signed);
}
