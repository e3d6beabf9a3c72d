#include "commands/dbx/dbx.h"

#include "commands/dbx/gdb_vocabulary.h"
#include "commands/dbx/script_hooks.h"
#include "commands/dbx/stops.h"
#include "commands/print/interpreter.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/terminal.h"
#include "engine/costs.h"

#include <assert.h>

static int compare_families(const void *a, const void *b)
{
    const struct family_state *first = a, *second = b;

    return COMPARE(first->family->order, second->family->order);
}

static int compare_settings(const void *a, const void *b)
{
    const struct setting_value *first = a, *second = b;

    return strcmp(first->description->name, second->description->name);
}

static void add_families(struct dbx *dbx)
{
    REGISTRY_FOREACH(family, dbx_families) {
        ARRAY_PUSH(&dbx->families,
                   (struct family_state){*family, memory_allocate((*family)->state_size)});
        for (const struct dbx_setting *one = (*family)->settings; one && one->name; one++)
            ARRAY_PUSH(&dbx->settings, (struct setting_value){one, string_copy(one->initial)});
    }
    ARRAY_SORT(&dbx->families, compare_families);
    ARRAY_SORT(&dbx->settings, compare_settings);

    ARRAY_FOREACH(each, &dbx->families)
        if (each->family->commands)
            shell_add_commands(dbx->shell, each->family->title, each->family->commands);
}

struct error *dbx_create(const struct options *options, struct dbx **result)
{
    AUTO_FREE struct dbx *dbx = memory_allocate(sizeof *dbx);

    TRY(session_create(&(struct session_options){options->buildid_dir, stops_listen, dbx},
                       &dbx->session));
    standard_output_install();
    dbx->printer = print_interpreter_create(session_view(dbx->session));
    dbx->shell = shell_create("cdbx", SHELL_ALIASES | SHELL_SCRIPTING, dbx);
    shell_set_vocabulary(dbx->shell, &gdb_vocabulary);
    script_hooks_install(dbx);
    add_families(dbx);
    *result = TAKE(dbx);
    return NULL;
}

void dbx_destroy(struct dbx *dbx)
{
    terminal_error(stops_trace_to(dbx, NULL));
    terminal_error(print_interpreter_destroy(dbx->printer));
    session_destroy(dbx->session);
    shell_destroy(dbx->shell);

    ARRAY_FOREACH(each, &dbx->families) {
        if (each->family->deinit)
            each->family->deinit(each->state);
        free(each->state);
    }
    ARRAY_FOREACH(setting, &dbx->settings)
        free(setting->text);
    stops_forget_commands(dbx);
    ARRAY_DEINIT(&dbx->families);
    ARRAY_DEINIT(&dbx->settings);
    free(dbx);
}

void *dbx_state(const struct dbx *dbx, const struct dbx_family *family)
{
    ARRAY_FOREACH(each, &dbx->families) {
        if (each->family == family)
            return each->state;
    }
    assert(!"the family is registered");
    abort();
}

static const char *setting_text(const struct dbx *dbx, const char *name)
{
    ARRAY_FOREACH(setting, &dbx->settings) {
        if (strcmp(setting->description->name, name) == 0)
            return setting->text;
    }
    assert(!"the setting is registered");
    abort();
}

bool dbx_setting_is(const struct dbx *dbx, const char *name, const char *value)
{
    return strcmp(setting_text(dbx, name), value) == 0;
}

bool dbx_setting_is_on(const struct dbx *dbx, const char *name)
{
    return dbx_setting_is(dbx, name, "on");
}

long dbx_setting_number(const struct dbx *dbx, const char *name)
{
    return strtol(setting_text(dbx, name), NULL, 10);
}

struct error *dbx_run_formatted(struct shell *shell, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);

    return shell_run_text(shell, text);
}
