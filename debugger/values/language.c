/* The choice of a language, and the functions that only pass a request on to it. */
#include "debugger/values/language.h"

#include "common/symbols/die.h"
#include "debugger/values/declaration.h"
#include "debugger/values/expression_tree.h"

#include <assert.h>

enum { NO_CODE = -1 };

static const struct language *language_of_code(int code)
{
    const struct language *fallback = NULL;
    REGISTRY_FOREACH(language, languages) {
        if (!*(*language)->codes)
            fallback = *language;
        for (const int *own = (*language)->codes; *own; own++)
            if (*own == code)
                return *language;
    }
    assert(fallback);
    return fallback;
}

const struct language *language_of_die(Dwarf_Die *die)
{
    return language_of_code(die_language(die));
}

/* Link-time optimization puts code of several languages into one unit, so the unit of the original
 * entry decides. That may be a partial unit, which names no language. */
const struct language *language_of_function(Dwarf_Die *function)
{
    Dwarf_Die origin = die_origin(function, false);
    return language_of_die(die_language(&origin) > 0 ? &origin : function);
}

const struct language *language_of_overloading(void)
{
    return language_of_code(DW_LANG_C_plus_plus);
}

const struct language *language_of_type(struct type *type)
{
    while (!type->language && type->target)
        type = type->target;
    return type->language ?: language_of_code(NO_CODE);
}

static const struct language *language_of_program(struct process *process)
{
    if (process && module_symbols(process->modules)) {
        REGISTRY_FOREACH(language, languages)
            if ((*language)->owns_program && (*language)->owns_program(process))
                return *language;
    }
    return language_of_code(NO_CODE);
}

const struct language *language_of_scope(const struct scope *scope)
{
    struct symbols_frame function;
    if (scope->python.function)
        return language_of_code(LANGUAGE_OF_PYTHON_FRAMES);
    return scope_function(scope, &function) && function.has_die
               ? language_of_function(&function.die)
               : language_of_program(scope->process);
}

/* Text with no scope may be in any language. C's complaint is the one that is reported. */
static struct error *parse_unbound(const char *text, struct syntax *result)
{
    AUTO_ERROR struct error *error = language_of_code(NO_CODE)->parse(NULL, text, result);
    REGISTRY_FOREACH(language, languages)
        if (!error || !error_occurred((*language)->parse(NULL, text, result)))
            return NULL;
    return TAKE(error);
}

struct error *syntax_parse(const struct scope *scope, const char *text, struct syntax *result)
{
    *result = (struct syntax){.types.process = scope ? scope->process : NULL};
    return scope ? language_of_scope(scope)->parse(scope, text, result)
                 : parse_unbound(text, result);
}

char *declaration_of(struct type *type, const char *name)
{
    return language_of_type(type)->declare(type, name);
}

char *declaration_statement(struct type *type, const char *name)
{
    AUTO_FREE char *declaration = declaration_of(type, name);
    return string_format("%s%s", declaration, language_of_type(type)->terminator ?: "");
}

char *declaration_in_full(struct type *type)
{
    return language_of_type(type)->declare_in_full(type);
}

const char *declaration_name(struct type *type)
{
    return arena_adopt(&type->pool->memory, declaration_of(type, ""));
}
