#include "debugger/values/overload.h"

#include "common/buffer.h"
#include "common/symbols/die.h"
#include "common/symbols/spelling.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/declaration.h"
#include "debugger/values/function_code.h"
#include "debugger/values/scoped_lookup.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/written_defaults.h"

enum { MAX_LISTED = 8 };

struct ranking {
    const struct binding *function;
    struct conversion conversions[OVERLOAD_MAX_ARGUMENTS + 1]; /* the object's comes first */
    enum conversion_rank worst;
    bool is_instance;
    bool may_lack_arguments; /* it is viable only with defaults that cannot be read */
    /* One bit for each conversion that would give the template other arguments. */
    uint64_t deduced;
};

typedef ARRAY(struct ranking) ranking_array;

static bool is_same_function(const struct binding *a, const struct binding *b)
{
    Dwarf_Die one = a->die, other = b->die;
    return die_origin(&one, true).addr == die_origin(&other, true).addr ||
           (!a->holder && die_flag(&one, DW_AT_external) && die_flag(&other, DW_AT_external) &&
            strcmp(die_linked_name(&one), die_linked_name(&other)) == 0);
}

void overload_add(overload_array *candidates, const struct binding *chain)
{
    for (size_t known = candidates->count; chain; chain = chain->next) {
        bool is_new = true;
        for (size_t i = 0; i < known && is_new; i++)
            is_new = !is_same_function(candidates->items[i], chain);
        if (is_new)
            ARRAY_PUSH(candidates, chain);
    }
}

void overload_add_associated(overload_array *candidates, const struct overload_call *call)
{
    for (size_t i = !call->object; i <= call->count; i++) {
        struct type *type = i ? call->arguments[i - 1].type : call->object->type;
        for (type = type_bare(type); type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY;)
            type = type_bare(type->target);
        if (type_may_overload(type))
            overload_add(candidates, scoped_lookup_by_argument(call->view, call->name, type));
    }
}

static struct type *innermost(struct type *type)
{
    for (type = type_bare(type); type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;)
        type = type_bare(type->target);
    return type;
}

static bool is_template_argument(struct type *function, Dwarf_Die *list, struct type *type)
{
    DIE_FOREACH_CHILD(child, list) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_template_type_parameter
                ? type_same(innermost(type_of_die(function->pool, function->symbols, &child)), type)
                : tag == DW_TAG_GNU_template_parameter_pack &&
                      is_template_argument(function, &child, type))
            return true;
    }
    return false;
}

/* The debug information does not say which parameters a template's arguments are deduced from, so
 * each that has the type of one is taken to be. No conversion applies to such a parameter. */
static void check_deduction(struct ranking *ranking, struct type *function, size_t slot,
                            const struct value *value)
{
    struct conversion *conversion = &ranking->conversions[slot];
    if (conversion->rank == CONVERSION_EXACT || !conversion->result)
        return;
    Dwarf_Die declaration = die_origin(&function->die, true);
    struct type *core = innermost(conversion->result);
    bool is_template_class = core->name && core->name[spelling_stem_length(core->name)];
    if (is_template_argument(function, &declaration, core)) {
        bool could_fit = type_bare(conversion->result)->kind != TYPE_POINTER ||
                         innermost(value->type) != type_bare(value->type);
        ranking->deduced |= (uint64_t)could_fit << slot;
        conversion->rank = could_fit ? CONVERSION_EXACT : CONVERSION_NONE;
    } else if (is_template_class && conversion->rank >= CONVERSION_USER) {
        conversion->rank = CONVERSION_NONE;
    }
}

static bool takes_count(const struct signature *signature, size_t count)
{
    return count == signature->count || (count > signature->count && signature->is_variadic);
}

static void rank(const struct overload_call *call, struct ranking *ranking)
{
    struct type *function = conversion_function_type(call->view, ranking->function);
    const struct signature *signature = type_signature(function);
    size_t first = call->is_operator && !ranking->function->holder ? 0 : 1;
    bool is_short = !call->is_operator && call->count < signature->count;
    ranking->worst =
        is_short || takes_count(signature, call->count + 1 - first) ? 0 : CONVERSION_NONE;
    if (ranking->worst == CONVERSION_NONE)
        return;
    ranking->is_instance = function_is_instance(ranking->function);
    bool deduces = ranking->is_instance && !call->name[spelling_stem_length(call->name)];
    if (signature->has_this && call->object)
        *ranking->conversions = conversion_of_object(call->object, call->class, signature);
    ranking->worst = ranking->conversions->rank;
    for (size_t slot = first; slot <= call->count && ranking->worst != CONVERSION_NONE; slot++) {
        const struct value *value = slot ? &call->arguments[slot - 1] : call->object;
        struct conversion *conversion = &ranking->conversions[slot];
        conversion->rank = CONVERSION_ELLIPSIS;
        if (slot - first < signature->count)
            *conversion = conversion_find(call->view, value, signature->parameters[slot - first],
                                          ALLOW_IMPLICIT);
        if (deduces)
            check_deduction(ranking, function, slot, value);
        ranking->worst = MAX(ranking->worst, conversion->rank);
    }
    if (!is_short || ranking->worst == CONVERSION_NONE)
        return;
    const struct written_defaults *defaults = written_defaults_of(call->view, ranking->function);
    ranking->may_lack_arguments = call->count < defaults->required;
    if (ranking->may_lack_arguments && defaults->is_complete)
        ranking->worst = CONVERSION_NONE;
}

static bool is_better(const struct ranking *a, const struct ranking *b, size_t count)
{
    bool is_ahead = !a->is_instance && b->is_instance;
    for (size_t slot = 0; slot <= count; slot++) {
        int order = conversion_compare(&a->conversions[slot], &b->conversions[slot]);
        if (order > 0)
            return false;
        is_ahead |= order < 0;
    }
    return is_ahead;
}

static const char *describe_call(const struct overload_call *call)
{
    AUTO_BUFFER struct buffer list = {0};
    if (call->is_operator)
        buffer_append_string(&list, declaration_name(call->object->type));
    for (size_t i = 0; i < call->count; i++)
        buffer_format(&list, "%s%s", list.size ? ", " : "",
                      declaration_name(call->arguments[i].type));
    return viewpoint_text(call->view, "%s(%s)", call->name, buffer_string(&list));
}

static const char *list_candidates(struct viewpoint *view, const overload_array *candidates)
{
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < MIN(candidates->count, MAX_LISTED); i++)
        buffer_format(&list, "%s%s", i ? "; " : "",
                      function_description(view, candidates->items[i]));
    if (candidates->count > MAX_LISTED)
        buffer_format(&list, "; and %zu more", candidates->count - MAX_LISTED);
    return viewpoint_text(view, "%s", buffer_string(&list));
}

struct error *overload_needs_signature(struct viewpoint *view, const char *name,
                                       const struct binding *chain)
{
    AUTO_ARRAY overload_array candidates = {0};
    overload_add(&candidates, chain);
    return error_format("%s is overloaded; write one of: %s", name,
                        list_candidates(view, &candidates));
}

/* Clang does not record a class's using-declarations, so a base's method may or may not be hidden.
 * It is marked as a rival: an answer is given only if that makes no difference. */
static bool is_doubtful(const struct overload_call *call, const struct binding *function)
{
    return function->holder && call->class && !type_same(function->holder, call->class) &&
           !die_is_from_gcc(&type_complete(call->class)->die);
}

static struct error *check_best(const struct overload_call *call, const ranking_array *viable,
                                const struct ranking *best)
{
    AUTO_ARRAY overload_array rivals = {0};
    const struct binding *own = NULL;
    ARRAY_FOREACH(other, viable) {
        if (other == best || !is_better(best, other, call->count))
            ARRAY_PUSH(&rivals, other->function);
        if (other->function->holder && !is_doubtful(call, other->function))
            own = other->function;
    }
    if (rivals.count > 1)
        return error_format("%s is ambiguous; cast an argument to choose among: %s",
                            describe_call(call), list_candidates(call->view, &rivals));
    if (own && is_doubtful(call, best->function))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "cannot tell whether %s hides %s, since Clang records no `using` in a "
                             "class; put the class's name in front of the method's",
                             function_description(call->view, own),
                             function_description(call->view, best->function));
    return NULL;
}

/* Whether the compiler would have made another instance of a template, and preferred it. */
static bool lacks_instance(const struct ranking *best, uint64_t deduced)
{
    for (size_t slot = 0; best && deduced >> slot; slot++)
        if ((deduced >> slot & 1) && best->conversions[slot].rank != CONVERSION_EXACT)
            return true;
    return !best && deduced;
}

/* Refuses if the compiler may have chosen a function with default arguments that cannot be read.
 * The object does not count, or `int size() const` could not be told from `void size(int)`. */
static struct error *check_unknown_defaults(const struct overload_call *call,
                                            const ranking_array *doubtful,
                                            const struct ranking *best)
{
    ARRAY_FOREACH(other, doubtful) {
        struct ranking rival = *other;
        *rival.conversions = *best->conversions;
        rival.is_instance = true;
        if (rival.worst <= CONVERSION_ELLIPSIS &&
            (best->worst > CONVERSION_ELLIPSIS || is_better(&rival, best, call->count)))
            return error_of_kind(ERROR_UNAVAILABLE,
                                 "cannot tell whether %s has default arguments; give them all, or "
                                 "cast the arguments to choose %s",
                                 function_description(call->view, rival.function),
                                 function_description(call->view, best->function));
    }
    return NULL;
}

struct error *overload_choose(const struct overload_call *call, const overload_array *candidates,
                              enum conversion_rank worst, const struct binding **chosen)
{
    AUTO_ARRAY ranking_array viable = {0};
    AUTO_ARRAY ranking_array doubtful = {0};
    const struct ranking *best = NULL;
    uint64_t deduced = 0;
    ARRAY_FOREACH(function, candidates) {
        struct ranking ranking = {.function = *function};
        rank(call, &ranking);
        if (ranking.may_lack_arguments)
            ARRAY_PUSH(&doubtful, ranking);
        else if (ranking.worst <= worst && !ranking.deduced)
            ARRAY_PUSH(&viable, ranking);
        else if (ranking.worst <= worst && !call->is_operator)
            deduced |= ranking.deduced;
    }
    ARRAY_FOREACH(ranking, &viable)
        if (!best || is_better(ranking, best, call->count))
            best = ranking;
    *chosen = best ? best->function : NULL;
    if (lacks_instance(best, deduced))
        return error_of_kind(ERROR_UNAVAILABLE,
                             "the program has no instance of the template for %s; it has: %s",
                             describe_call(call), list_candidates(call->view, candidates));
    return best ? check_unknown_defaults(call, &doubtful, best) ?: check_best(call, &viable, best)
                : NULL;
}

static struct error *explain(const struct overload_call *call, const struct binding *function)
{
    const struct signature *signature =
        type_signature(conversion_function_type(call->view, function));
    struct ranking ranking = {.function = function};
    const struct written_defaults *defaults = written_defaults_of(call->view, function);
    bool is_short = call->count < defaults->required;
    size_t count = is_short ? defaults->required : signature->count;
    if (is_short || (call->count > count && !signature->is_variadic))
        return error_format("%s takes %s%zu argument%s, not %zu%s", call->name,
                            signature->is_variadic || count < signature->count ? "at least " : "",
                            count, count == 1 ? "" : "s", call->count,
                            is_short && !defaults->is_complete ? "; default arguments are not known"
                                                               : "");
    rank(call, &ranking);
    for (size_t i = 0; i < MIN(signature->count, call->count); i++)
        if (ranking.conversions[i + 1].rank == CONVERSION_NONE)
            return error_format("argument %zu of %s: cannot convert %s to %s", i + 1, call->name,
                                declaration_name(call->arguments[i].type),
                                declaration_name(signature->parameters[i]));
    return error_format("%s needs a temporary object", function_description(call->view, function));
}

struct error *overload_require(const struct overload_call *call, const overload_array *candidates,
                               const struct binding **chosen)
{
    *chosen = NULL;
    for (enum conversion_rank worst = CONVERSION_ELLIPSIS; !*chosen && worst < CONVERSION_NONE;
         worst++)
        TRY(overload_choose(call, candidates, worst, chosen));
    if (*chosen)
        return NULL;
    if (candidates->count == 1)
        return explain(call, *candidates->items);
    return error_format("no overload suits %s; there are: %s", describe_call(call),
                        list_candidates(call->view, candidates));
}

static bool is_redeclared(const struct overload_call *call, const overload_array *candidates,
                          const struct binding *method)
{
    const struct signature *own = type_signature(conversion_function_type(call->view, method));
    ARRAY_FOREACH(known, candidates) {
        const struct signature *other =
            type_signature(conversion_function_type(call->view, *known));
        if (own->qualifiers == other->qualifiers && type_same_parameters(own, other))
            return true;
    }
    return false;
}

static void add_doubtful(overload_array *candidates, const struct overload_call *call,
                         struct type *class, unsigned depth)
{
    ARRAY_FOREACH(member, type_members(class)) {
        const struct class_finding *found = member->is_base && depth < DIE_MAX_DEPTH
                                                ? class_find(call->view, member->type, call->name)
                                                : NULL;
        if (!found || found->binding.kind != BINDING_FUNCTION)
            continue;
        for (const struct binding *one = &found->binding; one; one = one->next)
            if (!is_redeclared(call, candidates, one))
                ARRAY_PUSH(candidates, one);
        add_doubtful(candidates, call, found->place.type, depth + 1);
    }
}

struct error *overload_add_methods(overload_array *candidates, struct overload_call *call)
{
    const struct class_finding *found = class_find(call->view, call->object->type, call->name);
    if (found && found->binding.problem)
        return error_format("%s", found->binding.problem);
    if (!found || found->binding.kind != BINDING_FUNCTION)
        return NULL;
    call->class = found->place.type;
    overload_add(candidates, &found->binding);
    if (!die_is_from_gcc(&call->class->die) && !spelling_qualifier_length(call->name) &&
        strcmp(call->name, "operator=") != 0)
        add_doubtful(candidates, call, call->class, 0);
    return NULL;
}
