#include "debugger/values/default_argument.h"

#include "common/symbols/die.h"
#include "common/symbols/names.h"
#include "common/symbols/spelling.h"
#include "common/text.h"
#include "debugger/values/class_expression.h"
#include "debugger/values/class_lookup.h"
#include "debugger/values/implicit_conversion.h"
#include "debugger/values/language.h"
#include "debugger/values/scoped_lookup.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/written_defaults.h"

struct parsed_default {
    struct syntax syntax;
    struct scope_names names;
    struct viewpoint *view;
    const struct binding *function;
    bool is_running;
};

static bool find_in_scope(struct viewpoint *view, struct symbols *symbols, Dwarf_Die *scope,
                          const char *name, struct binding *result)
{
    if (class_template_parameter(symbols, scope, name, result))
        return true;
    if (die_is_class(dwarf_tag(scope)) && !spelling_qualifier_length(name)) {
        const struct class_finding *found =
            class_find(view, type_from_die(view->types, symbols, scope), name);
        if (found)
            *result = found->binding;
        return found;
    }
    const char *path = dwarf_tag(scope) == DW_TAG_namespace
                           ? viewpoint_namespace_path(view, symbols, scope)
                           : symbols_die_name(symbols, scope);
    return dwarf_tag(scope) != DW_TAG_subprogram &&
           scoped_lookup(view, viewpoint_text(view, "::%s::%s", path, name), SCOPED_ANY,
                         REACH_EVERYWHERE, result);
}

/* A name means what it does at the declaration, and not at the call. */
static bool find_name(const struct scope_names *names, const char *name, struct binding *result)
{
    const struct parsed_default *parsed = CONTAINER_OF(names, struct parsed_default, names);
    Dwarf_Die scope = parsed->function->die;
    for (unsigned depth = 0; *name != ':' && depth < DIE_MAX_DEPTH; depth++) {
        Dwarf_Die declaration = die_origin(&scope, true);
        if (find_in_scope(parsed->view, parsed->function->symbols, &declaration, name, result))
            return true;
        if (!symbols_die_parent(&declaration, &scope))
            break;
    }
    return false;
}

static struct error *parse(struct viewpoint *view, const struct binding *function, const char *text,
                           struct parsed_default **result)
{
    const void **known = viewpoint_memo(view, text, "<parsed>");
    if ((*result = (struct parsed_default *)*known))
        return NULL;
    struct parsed_default *parsed = *result = arena_allocate(&view->types->memory, sizeof *parsed);
    *parsed = (struct parsed_default){.syntax.types.process = view->types->process,
                                      .names = {find_name},
                                      .view = view,
                                      .function = function};
    struct scope scope = scope_global(view->types->process);
    Dwarf_Die die = function->die;
    scope.names = &parsed->names;
    type_pool_adopt(view->types, &parsed->syntax.types);
    TRY(language_of_die(&die)->parse(&scope, text, &parsed->syntax));
    *known = parsed;
    return NULL;
}

static struct error *evaluate_text(const struct evaluation *evaluation,
                                   const struct binding *function, const char *text,
                                   struct value *result)
{
    struct parsed_default *parsed;
    TRY(parse(viewpoint_home(evaluation->context->types), function, text, &parsed));
    if (parsed->is_running)
        return error_format("it needs itself");
    parsed->is_running = true;
    struct error *error = evaluate_node(evaluation, parsed->syntax.root, result);
    parsed->is_running = false;
    return error;
}

struct error *default_argument_evaluate(const struct evaluation *evaluation,
                                        const struct binding *function, size_t index,
                                        struct value *result)
{
    struct viewpoint *view = viewpoint_home(evaluation->context->types);
    const char *text = written_defaults_of(view, function)->texts[index];
    struct type *type = type_signature(conversion_function_type(view, function))->parameters[index];
    /* The debug information seldom has this constant, and the parser knows it. */
    if (strcmp(text, "npos") == 0 && function->holder &&
        text_starts_with(type_bare(function->holder)->name ?: "", "std::"))
        text = "std::string::npos";
    struct syntax_node empty = {.type = type_referred(type)};
    return error_prefix(
        strcmp(text, "{}") == 0 ? class_evaluate_construction(evaluation, &empty, result)
                                : evaluate_text(evaluation, function, text, result),
        "give argument %zu, since its default `%s` cannot be used", index + 1, text);
}
