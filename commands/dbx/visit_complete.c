/* Tab completion of the program's own names. */
#include "commands/dbx/visit.h"

#include "common/symbols/names.h"
#include "common/text.h"
#include "debugger/values/locals.h"

#include <ctype.h>

typedef void completer(struct symbols *symbols, const char *prefix, symbols_offer *offer,
                       void *context);

/* The word being completed, split where the name in it starts. */
struct request {
    struct completion *completion;
    int head_length;
};

static void offer(const char *name, void *context)
{
    const struct request *request = context;
    AUTO_FREE char *word =
        string_format("%.*s%s", request->head_length, request->completion->prefix, name);
    completion_offer(request->completion, word);
}

/* Only the program and the module being visited: the rest would bury them. */
static void offer_from_modules(struct session *session, completer *complete,
                               struct request *request)
{
    struct scope scope = visit_scope(session);
    for (struct module *module = scope.process ? scope.process->modules : NULL; module;
         module = module->next)
        if ((module == scope.process->modules || module == scope.module) && module_symbols(module))
            complete(module_symbols(module), request->completion->prefix + request->head_length,
                     offer, request);
}

static void offer_members(struct type *type, unsigned depth, struct request *request)
{
    enum { MAX_DEPTH = 16 };
    const struct member *members;
    type = type_complete(type);
    if (type->kind != TYPE_STRUCT || depth == MAX_DEPTH)
        return;
    for (size_t i = 0, count = type_members(type, &members); i < count; i++) {
        if (members[i].name)
            offer(members[i].name, request);
        else
            offer_members(members[i].type, depth + 1, request);
    }
}

static void complete_member(const struct scope *scope, const char *holder, struct request *request)
{
    struct expression *expression;
    struct type *type;
    AUTO_ERROR struct error *error =
        expression_compile(scope, holder + strspn(holder, "*&!-("), &expression)
            ?: expression_type(expression, NULL, &type);
    if (!error) {
        while (type_bare(type)->kind == TYPE_POINTER || type_bare(type)->kind == TYPE_REFERENCE)
            type = type_bare(type)->target;
        offer_members(type, 0, request);
    }
    expression_destroy(expression);
}

static void offer_locals(const struct scope *scope, struct request *request)
{
    AUTO_ARRAY die_array visible = {0};
    struct symbols_frame function;
    if (scope_function(scope, &function) && function.has_die)
        locals_visible(&function.die, scope->address - scope->module->bias, &visible);
    ARRAY_FOREACH(die, &visible)
        if (locals_is_variable(die) && dwarf_diename(die))
            offer(dwarf_diename(die), request);
}

void visit_complete_expression(struct shell *shell, struct completion *completion)
{
    const char *word = completion->prefix;
    size_t length = strlen(word);
    while (length > 0 &&
           (isalnum((unsigned char)word[length - 1]) || strchr("_:", word[length - 1])))
        length--;
    struct request request = {completion, (int)length};
    struct scope scope = visit_scope(session_of(shell));
    AUTO_FREE char *head = string_copy_part(word, length);
    if (text_ends_with(head, ".") || text_ends_with(head, "->")) {
        head[length - (text_ends_with(head, ".") ? 1 : 2)] = '\0';
        complete_member(&scope, head, &request);
        return;
    }
    offer_locals(&scope, &request);
    if (word[length]) {
        offer_from_modules(session_of(shell), symbols_complete_variable, &request);
        offer_from_modules(session_of(shell), symbols_complete_function, &request);
    }
}

void visit_complete_function(struct shell *shell, struct completion *completion)
{
    offer_from_modules(session_of(shell), symbols_complete_function,
                       &(struct request){completion, 0});
}

void visit_complete_file(struct shell *shell, struct completion *completion)
{
    offer_from_modules(session_of(shell), symbols_complete_file, &(struct request){completion, 0});
}
