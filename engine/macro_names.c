#include "engine/macro_names.h"

#include "debugger/values/macro.h"
#include "engine/session_state.h"

static struct error *read_macros(struct session *session, macro_table *table)
{
    struct scope scope = focus_scope(session);
    TRY(session_need_program(session));
    macro_visible(&scope, table);
    return table->count > 0
               ? NULL
               : error_of_kind(ERROR_UNAVAILABLE,
                               "this code has no record of its macros; compile it with -g3, or "
                               "with Clang's -fdebug-macro");
}

struct error *session_each_macro(struct session *session, const char *name,
                                 void (*visit)(void *context, const struct macro_definition *macro),
                                 void *context)
{
    AUTO_ARRAY macro_table table = {0};
    TRY(error_prefix(read_macros(session, &table), "cannot show %s", name ?: "the macros"));
    const struct macro_entry *wanted = name ? macro_table_find(&table, name, strlen(name)) : NULL;
    if (name && !wanted)
        return error_of_kind(ERROR_NOT_FOUND, "there is no macro %s at this line", name);
    ARRAY_FOREACH(entry, &table)
        if (entry == (wanted ?: macro_table_find(&table, entry->text, strcspn(entry->text, " ("))))
            visit(context, &(struct macro_definition){entry->text, entry->file, (int)entry->line});
    return NULL;
}

struct error *session_expand_macros(struct session *session, const char *text, char **result)
{
    AUTO_ARRAY macro_table table = {0};
    struct scope scope = focus_scope(session);
    TRY(read_macros(session, &table) ?: macro_expand(&scope, text, result));
    *result = *result ?: string_copy(text);
    return NULL;
}
