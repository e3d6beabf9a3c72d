#include "debugger/values/class_lookup.h"

#include "common/buffer.h"
#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/declaration.h"
#include "debugger/values/scoped_lookup.h"
#include "debugger/values/type_identity.h"

struct member_query {
    struct viewpoint *view;
    struct name_pattern pattern;
    bool wants_type;
    unsigned depth; /* of using-declarations and anonymous members */
};

static bool find_unqualified(struct member_query *query, struct type *class,
                             struct class_finding *result);

bool class_enumerator(struct symbols *symbols, Dwarf_Die *enumeration, const char *name,
                      struct binding *result)
{
    Dwarf_Die definition = die_in_type_unit(enumeration);
    DIE_FOREACH_CHILD(child, &definition) {
        if (die_is_named(&child, name)) {
            *result =
                (struct binding){BINDING_ENUMERATOR, symbols, child, .enumeration = definition};
            return true;
        }
    }
    return false;
}

bool class_unscoped_enumerator(struct symbols *symbols, Dwarf_Die *die, const char *name,
                               struct binding *result)
{
    if (dwarf_tag(die) != DW_TAG_enumeration_type)
        return false;
    Dwarf_Die definition = die_in_type_unit(die);
    return !die_flag(&definition, DW_AT_enum_class) && class_enumerator(symbols, die, name, result);
}

bool class_template_parameter(struct symbols *symbols, Dwarf_Die *instance, const char *name,
                              struct binding *result)
{
    DIE_FOREACH_CHILD(child, instance) {
        int tag = dwarf_tag(&child);
        struct binding found = {BINDING_VARIABLE, symbols, .die = child};
        if (tag == DW_TAG_template_type_parameter && die_reference(&child, DW_AT_type, &found.die))
            found.kind = BINDING_TYPE;
        if ((found.kind == BINDING_TYPE || tag == DW_TAG_template_value_parameter) &&
            die_is_named(&child, name)) {
            *result = found;
            return true;
        }
    }
    return false;
}

bool class_names_constructor(struct type *class, const char *name)
{
    class = type_complete(class);
    const char *own = class->symbols ? dwarf_diename(&class->die) : NULL;
    size_t length = own ? spelling_stem_length(own) : 0;
    return own && name && spelling_stem_length(name) == length && strncmp(own, name, length) == 0;
}

const struct member *class_captured_this(struct type *closure)
{
    ARRAY_FOREACH(member, type_members(closure))
        if (member->name &&
            (strcmp(member->name, "this") == 0 || strcmp(member->name, "__this") == 0))
            return member;
    return NULL;
}

static void chain(struct viewpoint *view, const struct binding **first, struct binding function)
{
    while (*first)
        first = (const struct binding **)&(*first)->next;
    function.next = NULL;
    *first = viewpoint_keep(view, &function);
}

static struct binding method_of(struct type *class, Dwarf_Die *die)
{
    return (struct binding){BINDING_FUNCTION, class->symbols, *die, .holder = class};
}

static const struct signature *signature_of(struct viewpoint *view, const struct binding *function)
{
    Dwarf_Die die = function->die;
    return type_signature(type_from_die(view->types, function->symbols, &die));
}

static bool is_overridden(struct viewpoint *view, const struct binding *own,
                          const struct binding *inherited)
{
    for (const struct signature *wanted = signature_of(view, inherited); own; own = own->next)
        if (signature_of(view, own)->qualifiers == wanted->qualifiers &&
            type_same_parameters(signature_of(view, own), wanted))
            return true;
    return false;
}

static bool find_data(struct member_query *query, struct type *class, struct class_finding *result)
{
    ARRAY_FOREACH(member, type_members(class)) {
        Dwarf_Die die = member->die;
        if (member->name && viewpoint_fits(&query->pattern, &die)) {
            result->member = member->is_static ? NULL : member;
            result->binding = member->is_static
                                  ? viewpoint_variable(query->view, class->symbols, &die)
                                  : (struct binding){BINDING_FIELD, class->symbols, .die = die};
            return true;
        }
        if (member->name || member->is_base || type_bare(member->type)->kind != TYPE_STRUCT ||
            result->place.length == SUBOBJECT_MAX_DEPTH || query->depth++ >= SUBOBJECT_MAX_DEPTH)
            continue;
        result->place.steps[result->place.length++] = member;
        bool is_inside = find_data(query, type_complete(member->type), result);
        query->depth--;
        if (is_inside)
            return true;
        result->place.length--;
    }
    return false;
}

/* What a using-declaration of the class brings in from a base. */
static bool find_imported(struct member_query *query, struct type *class, Dwarf_Die *declaration,
                          struct class_finding *result)
{
    Dwarf_Die imported, parent;
    if (!die_reference(declaration, DW_AT_import, &imported) ||
        !viewpoint_fits(&query->pattern, &imported) || !symbols_die_parent(&imported, &parent) ||
        query->depth >= DIE_MAX_DEPTH)
        return false;
    struct type *base = type_from_die(class->pool, class->symbols, &parent);
    struct subobject place = {.type = class};
    query->depth++;
    bool is_found =
        subobject_is_base(class, base) && !error_occurred(subobject_narrow(&place, base)) &&
        find_unqualified(query, base, result) && subobject_extend(&place, &result->place);
    query->depth--;
    result->place = place;
    return is_found;
}

static bool find_methods(struct member_query *query, struct type *class,
                         struct class_finding *result)
{
    const struct binding *methods = NULL;
    struct class_finding imported;
    DIE_FOREACH_CHILD(child, &class->die)
        if (dwarf_tag(&child) == DW_TAG_subprogram && viewpoint_fits(&query->pattern, &child))
            chain(query->view, &methods, method_of(class, &child));
    DIE_FOREACH_CHILD(child, &class->die) {
        if (dwarf_tag(&child) != DW_TAG_imported_declaration ||
            !find_imported(query, class, &child, &imported))
            continue;
        if (imported.binding.kind != BINDING_FUNCTION) {
            *result = imported;
            return true;
        }
        for (const struct binding *one = &imported.binding; one; one = one->next)
            if (!is_overridden(query->view, methods, one))
                chain(query->view, &methods, *one);
    }
    if (methods)
        result->binding = *methods;
    return methods != NULL;
}

static bool find_nested(struct member_query *query, struct type *class, struct binding *result)
{
    bool is_found = false;
    DIE_FOREACH_CHILD(child, &class->die) {
        int tag = dwarf_tag(&child);
        if (!query->wants_type &&
            class_unscoped_enumerator(class->symbols, &child, query->pattern.name, result))
            return true;
        if ((die_is_class(tag) || tag == DW_TAG_typedef || tag == DW_TAG_enumeration_type) &&
            viewpoint_fits(&query->pattern, &child)) {
            *result = (struct binding){BINDING_TYPE, class->symbols, .die = child};
            is_found = true;
        }
    }
    return is_found;
}

/* Looks at the class itself, and not at its bases. A class is a member of itself. */
static bool find_own(struct member_query *query, struct type *class, struct class_finding *result)
{
    *result = (struct class_finding){.place.type = class};
    if (class->kind != TYPE_STRUCT || !class->symbols)
        return false;
    if (!query->wants_type && find_data(query, class, result)) {
        result->binding.holder = class;
        return true;
    }
    if (class_names_constructor(class, query->pattern.name)) {
        result->binding = (struct binding){BINDING_TYPE, class->symbols, .die = class->die};
        return !query->pattern.spelled || viewpoint_fits(&query->pattern, &class->die);
    }
    return (!query->wants_type && find_methods(query, class, result)) ||
           find_nested(query, class, &result->binding);
}

static bool declares_name(struct type *class, void *query)
{
    return find_own(query, class, &(struct class_finding){0});
}

/* A name in a virtual base is hidden on every way to it if one class that has the base hides it. */
static bool is_dominated(const struct subobject *place, const subobject_array *all)
{
    struct type *root = subobject_virtual_base(place);
    ARRAY_FOREACH(other, all) {
        AUTO_ARRAY subobject_array roots = {0};
        if (root && other != place)
            subobject_list(other->type, root, &roots);
        ARRAY_FOREACH(found, &roots)
            if (found->length > 0 && found->steps[found->length - 1]->is_virtual)
                return true;
    }
    return false;
}

/* Whether two findings need no choice of subobject: one static member, type or enumerator. */
static bool are_alike(struct viewpoint *view, struct binding a, struct binding b)
{
    if (a.kind == BINDING_TYPE && b.kind == BINDING_TYPE)
        return type_same(type_from_die(view->types, a.symbols, &a.die),
                         type_from_die(view->types, b.symbols, &b.die));
    for (const struct binding *one = &a; one && one->kind == BINDING_FUNCTION; one = one->next)
        if (signature_of(view, one)->has_this)
            return false;
    return a.kind != BINDING_FIELD && a.die.addr == b.die.addr;
}

static const char *describe_ambiguity(struct member_query *query, struct type *class,
                                      const subobject_array *places)
{
    AUTO_BUFFER struct buffer choices = {0};
    ARRAY_FOREACH(place, places) {
        AUTO_FREE char *way = subobject_name(place);
        buffer_format(&choices, "%s%s::%s", choices.size ? " or " : "", way, query->pattern.name);
    }
    return viewpoint_text(query->view, "%s is ambiguous in %s; write %s", query->pattern.name,
                          declaration_name(type_bare(class)), choices.bytes);
}

static bool find_unqualified(struct member_query *query, struct type *class,
                             struct class_finding *result)
{
    AUTO_ARRAY subobject_array places = {0};
    struct class_finding own;
    subobject_search(class, declares_name, query, &places);
    ARRAY_REMOVE_IF(place, &places, is_dominated(place, &places));
    ARRAY_FOREACH(place, &places) {
        find_own(query, place->type, &own);
        if (place == places.items) {
            *result = own;
            result->place = *place;
            if (!subobject_extend(&result->place, &own.place))
                return false;
        } else if (!are_alike(query->view, result->binding, own.binding)) {
            result->binding.problem = describe_ambiguity(query, class, &places);
            break;
        }
    }
    return places.count > 0;
}

/* Each class of the qualifier that is a base of the one before it narrows the subobject, so that
 * `Left::Base::x` tells two bases apart. */
static bool follow_qualifier(struct viewpoint *view, struct type *class, const char *name,
                             struct class_finding *result)
{
    size_t last = spelling_qualifier_length(name);
    bool is_base = false;
    for (size_t end = spelling_component_length(name); end <= last && !result->binding.problem;
         end += 2 + spelling_component_length(name + end + 2)) {
        AUTO_FREE char *qualifier = string_copy_part(name, end);
        struct type *named = scoped_lookup_class(view, class, qualifier);
        struct type *current = result->place.type;
        if (!named || !(type_same(current, named) || subobject_is_base(current, named)))
            result->place = (struct subobject){.type = class};
        is_base = named && (type_same(class, named) || subobject_is_base(class, named));
        AUTO_ERROR struct error *error = is_base ? subobject_narrow(&result->place, named) : NULL;
        if (error)
            result->binding.problem = viewpoint_text(view, "%s", error->message);
    }
    return is_base;
}

static bool find(struct viewpoint *view, struct type *class, const char *name, bool wants_type,
                 struct class_finding *result)
{
    size_t length = spelling_qualifier_length(name);
    *result = (struct class_finding){.place.type = class};
    if (length > 0 && !follow_qualifier(view, class, name, result))
        return false;
    if (result->binding.problem)
        return true;
    struct subobject place = result->place;
    struct member_query query = {view, viewpoint_pattern(view, name + (length ? length + 2 : 0)),
                                 wants_type, 0};
    if (!find_unqualified(&query, place.type, result) || !subobject_extend(&place, &result->place))
        return false;
    result->place = place;
    return true;
}

/* Only a type of the viewpoint's own pool is sure to keep its address. */
static const struct class_finding *find_once(struct viewpoint *view, struct type *class,
                                             const char *name, bool wants_type)
{
    static const struct class_finding nothing;
    const void *unkept = NULL;
    class = type_complete(class);
    const void **known = class->pool == view->types
                             ? viewpoint_memo(view, (char *)class + wants_type, name)
                             : &unkept;
    if (!*known) {
        struct class_finding found;
        *known = &nothing;
        if (find(view, class, name, wants_type, &found))
            *known = arena_copy(&view->types->memory, &found, sizeof found);
    }
    return *known == &nothing ? NULL : *known;
}

const struct class_finding *class_find(struct viewpoint *view, struct type *class, const char *name)
{
    const struct class_finding *found = find_once(view, class, name, false);
    if (found || !type_is_closure(class))
        return found;
    /* GCC puts two underscores in front of the name of a capture. */
    AUTO_FREE char *capture = string_format("__%s", name);
    return find_once(view, class, capture, false);
}

const struct class_finding *class_find_type(struct viewpoint *view, struct type *class,
                                            const char *name)
{
    return find_once(view, class, name, true);
}

static bool is_destructor(UNUSED struct type *class, const char *name)
{
    return *name == '~';
}

static bool is_conversion(UNUSED struct type *class, const char *name)
{
    return text_starts_with(name, "operator ") && !text_starts_with(name, "operator new") &&
           !text_starts_with(name, "operator delete") && strcmp(name, "operator co_await") != 0;
}

static const struct binding *list_methods(struct viewpoint *view, struct type *class,
                                          bool (*is_wanted)(struct type *, const char *),
                                          const char *question)
{
    const struct binding *methods = NULL;
    class = type_complete(class);
    if (class->kind != TYPE_STRUCT || !class->symbols)
        return NULL;
    const void **known = class->pool == view->types ? viewpoint_memo(view, class, question) : NULL;
    if (known && *known)
        return *known;
    DIE_FOREACH_CHILD(child, &class->die)
        if (dwarf_tag(&child) == DW_TAG_subprogram && is_wanted(class, dwarf_diename(&child) ?: ""))
            chain(view, &methods, method_of(class, &child));
    if (known)
        *known = methods;
    return methods;
}

const struct binding *class_constructors(struct viewpoint *view, struct type *class)
{
    return list_methods(view, class, class_names_constructor, "<constructors>");
}

const struct binding *class_destructor(struct viewpoint *view, struct type *class)
{
    return list_methods(view, class, is_destructor, "<destructor>");
}

struct conversion_list {
    struct viewpoint *view;
    const struct binding *functions;
};

static bool is_hidden_conversion(const struct conversion_list *list, struct binding function)
{
    for (const struct binding *known = list->functions; known; known = known->next) {
        Dwarf_Die die = known->die;
        if (die.addr == function.die.addr || (die_is_named(&die, dwarf_diename(&function.die)) &&
                                              subobject_is_base(known->holder, function.holder)))
            return true;
    }
    return false;
}

static bool add_conversions(struct type *class, void *context)
{
    struct conversion_list *list = context;
    for (const struct binding *own = list_methods(list->view, class, is_conversion, "<own>"); own;
         own = own->next)
        if (!is_hidden_conversion(list, *own))
            chain(list->view, &list->functions, *own);
    return false;
}

const struct binding *class_conversions(struct viewpoint *view, struct type *class)
{
    AUTO_ARRAY subobject_array none = {0};
    struct conversion_list list = {.view = view};
    class = type_complete(class);
    const void **known =
        class->pool == view->types ? viewpoint_memo(view, class, "<conversions>") : NULL;
    if (known && *known)
        return *known;
    subobject_search(class, add_conversions, &list, &none);
    if (known)
        *known = list.functions;
    return list.functions;
}
