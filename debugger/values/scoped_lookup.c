#include "debugger/values/scoped_lookup.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/function_code.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/unqualified_lookup.h"

/* Bounds the types that are associated with one argument. */
enum { MAX_ASSOCIATED_TYPES = 256 };

static const struct binding global_namespace = {.kind = BINDING_NAMESPACE, .path = ""};

static struct type *type_of(struct viewpoint *view, const struct binding *binding)
{
    Dwarf_Die die = binding->die;
    return type_complete(type_from_die(view->types, binding->symbols, &die));
}

/* Leaves out those that the compiler has declared and not made. */
static bool find_constructors(struct viewpoint *view, struct type *class, struct binding *result)
{
    const struct binding *kept = NULL;
    for (const struct binding *one = class_constructors(view, class); one; one = one->next) {
        if (function_is_implicit(one) && !function_find_code(view, one, &(struct binding){0}))
            continue;
        *result = *one;
        result->next = kept;
        kept = viewpoint_keep(view, result);
    }
    return kept != NULL;
}

static bool find_in_type(struct viewpoint *view, struct type *type, const char *name,
                         enum scoped_wanted wanted, struct binding *result)
{
    if (type->kind == TYPE_ENUM)
        return wanted == SCOPED_ANY && class_enumerator(type->symbols, &type->die, name, result);
    if (!type_is_class(type))
        return false;
    if (wanted == SCOPED_ANY && class_names_constructor(type, name) &&
        find_constructors(view, type, result))
        return true;
    const struct class_finding *found =
        wanted == SCOPED_ANY ? class_find(view, type, name) : class_find_type(view, type, name);
    if (found)
        *result = unqualified_lookup_member(view, type, &found->binding);
    return found || class_template_parameter(type->symbols, &type->die, name, result);
}

/* Looks for one component in `holder`, or if that is NULL in the enclosing scopes. */
static bool find_component(struct viewpoint *view, const struct binding *holder, const char *name,
                           enum scoped_wanted wanted, enum scoped_reach reach,
                           struct binding *result)
{
    if (holder && holder->kind != BINDING_NAMESPACE)
        return holder->kind == BINDING_TYPE &&
               find_in_type(view, type_of(view, holder), name, wanted, result);
    struct name_pattern pattern = viewpoint_pattern(view, name);
    for (enum scoped_reach step = REACH_UNIT; step <= reach; step++) {
        CLEANUP(namespace_search_deinit)
        struct namespace_search search = {view, pattern, wanted, step, .is_qualified = holder};
        if (holder)
            namespace_search_qualified(&search, holder->path);
        if (holder ? namespace_search_result(&search, result) : unqualified_lookup(&search, result))
            return true;
    }
    return false;
}

/* `first`, unless NULL, is a class that is searched before the enclosing scopes. */
static bool find_qualified(struct viewpoint *view, struct type *first, const char *name,
                           enum scoped_wanted wanted, enum scoped_reach reach,
                           struct binding *result)
{
    struct binding holder = global_namespace;
    bool has_holder = text_starts_with(name, "::");
    for (name += has_holder ? 2 : 0;; name += 2, has_holder = true) {
        size_t length = spelling_component_length(name);
        const char *component = viewpoint_text(view, "%.*s", (int)length, name);
        name += length;
        const struct class_finding *member =
            first && !has_holder ? class_find_type(view, first, component) : NULL;
        if (member)
            *result = member->binding;
        else if (!find_component(view, has_holder ? &holder : NULL, component,
                                 *name ? SCOPED_QUALIFIER : wanted, reach, result))
            return false;
        if (!*name || result->problem)
            return true;
        holder = *result;
    }
}

static bool find_in_function(struct viewpoint *view, const char *name, enum scoped_wanted wanted,
                             struct binding *result)
{
    size_t length = spelling_qualifier_length(name);
    AUTO_FREE char *function = string_copy_part(name, length);
    return length > 0 && unqualified_lookup_static(view, function, name + length + 2, result) &&
           (wanted == SCOPED_ANY || result->kind == BINDING_TYPE);
}

bool scoped_lookup(struct viewpoint *view, const char *name, enum scoped_wanted wanted,
                   enum scoped_reach reach, struct binding *result)
{
    static const char questions[SCOPED_FUNCTION + 1][REACH_EVERYWHERE + 1];
    const void **known = viewpoint_memo(view, &questions[wanted][reach], name);
    if (!*known) {
        struct binding found;
        *known = &global_namespace;
        if (find_qualified(view, NULL, name, wanted, reach, &found) ||
            (reach == REACH_EVERYWHERE && find_in_function(view, name, wanted, &found)))
            *known = viewpoint_keep(view, &found);
    }
    const struct binding *binding = *known;
    if (binding->kind != BINDING_NAMESPACE)
        *result = *binding;
    return binding->kind != BINDING_NAMESPACE;
}

struct type *scoped_lookup_class(struct viewpoint *view, struct type *class, const char *qualifier)
{
    struct binding found;
    return find_qualified(view, class, qualifier, SCOPED_QUALIFIER, REACH_EVERYWHERE, &found) &&
                   found.kind == BINDING_TYPE && !found.problem
               ? type_of(view, &found)
               : NULL;
}

struct association {
    struct viewpoint *view;
    ARRAY(struct type *) types;
    ARRAY(const char *) paths;
};

/* The innermost namespace around a type that is not inline. */
static const char *namespace_of(struct viewpoint *view, struct type *type)
{
    Dwarf_Die scope = type->die;
    for (unsigned depth = 0; depth < DIE_MAX_DEPTH; depth++) {
        Dwarf_Die declaration = die_origin(&scope, true);
        if (!symbols_die_parent(&declaration, &scope))
            break;
        if (dwarf_tag(&scope) == DW_TAG_namespace &&
            !(dwarf_diename(&scope) && die_flag(&scope, DW_AT_export_symbols)))
            return viewpoint_namespace_path(view, type->symbols, &scope);
    }
    return "";
}

static void associate(struct association *association, struct type *type, bool with_arguments);

static void associate_arguments(struct association *association, struct type *class,
                                Dwarf_Die *list)
{
    DIE_FOREACH_CHILD(child, list) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            associate(association, type_of_die(class->pool, class->symbols, &child), true);
        else if (dwarf_tag(&child) == DW_TAG_GNU_template_parameter_pack && list == &class->die)
            associate_arguments(association, class, &child);
    }
}

static void associate(struct association *association, struct type *type, bool with_arguments)
{
    for (type = type_complete(type); type->kind != TYPE_ENUM && type->target;)
        type = type_complete(type->target);
    if (!type_may_overload(type) || association->types.count == MAX_ASSOCIATED_TYPES)
        return;
    ARRAY_FOREACH(known, &association->types)
        if (*known == type)
            return;
    ARRAY_PUSH(&association->types, type);
    const char *path = namespace_of(association->view, type);
    bool is_new = true;
    ARRAY_FOREACH(known, &association->paths)
        is_new &= strcmp(*known, path) != 0;
    if (is_new)
        ARRAY_PUSH(&association->paths, path);
    if (with_arguments)
        associate_arguments(association, type, &type->die);
    ARRAY_FOREACH(member, type_members(type))
        if (member->is_base)
            associate(association, member->type, false);
}

const struct binding *scoped_lookup_by_argument(struct viewpoint *view, const char *name,
                                                struct type *type)
{
    const void *unkept = NULL;
    AUTO_FREE char *question = string_format("<argument of> %s", name);
    const void **known = type->pool == view->types ? viewpoint_memo(view, type, question) : &unkept;
    if (!*known) {
        struct association association = {.view = view};
        struct binding found;
        CLEANUP(namespace_search_deinit)
        struct namespace_search search = {view, viewpoint_pattern(view, name), SCOPED_FUNCTION,
                                          .reach = view->is_cplusplus ? REACH_UNIT : REACH_MODULE};
        associate(&association, type, true);
        ARRAY_FOREACH(path, &association.paths)
            namespace_search_members(&search, *path);
        *known = namespace_search_result(&search, &found) ? viewpoint_keep(view, &found)
                                                          : &global_namespace;
        ARRAY_DEINIT(&association.types);
        ARRAY_DEINIT(&association.paths);
    }
    return *known == &global_namespace ? NULL : *known;
}
