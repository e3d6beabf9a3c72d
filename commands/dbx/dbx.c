#include "commands/dbx/dbx.h"

#include "commands/dbx/stops.h"
#include "commands/print/interpreter.h"
#include "commands/shell/terminal.h"
#include "engine/costs.h"

#include <assert.h>

enum { STATUS_FOR_SIGNAL = 128 };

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

static void quit_if_terminated(struct dbx *dbx)
{
    int signal = session_termination_signal(dbx->session);

    if (signal)
        shell_quit(dbx->shell, STATUS_FOR_SIGNAL + signal);
}

static bool is_interrupted(void *context)
{
    struct dbx *dbx = context;
    bool interrupted = session_take_interrupt(dbx->session);
    quit_if_terminated(dbx);
    return interrupted;
}

static bool wait_for_input(void *context, int descriptor)
{
    struct dbx *dbx = context;
    bool is_ready = session_wait_for_input(dbx->session, descriptor);

    quit_if_terminated(dbx);
    return is_ready;
}

struct error *dbx_create(const struct options *options, struct dbx **result)
{
    AUTO_FREE struct dbx *dbx = memory_allocate(sizeof *dbx);

    TRY(session_create(&(struct session_options){options->buildid_dir, stops_listen, dbx},
                       &dbx->session));
    dbx->printer = print_interpreter_create(session_view(dbx->session));
    dbx->shell = shell_create("cdbx", SHELL_ALIASES, dbx);
    shell_set_hooks(dbx->shell, (struct shell_hooks){wait_for_input, is_interrupted});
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

bool dbx_setting_is_on(const struct dbx *dbx, const char *name)
{
    return strcmp(setting_text(dbx, name), "on") == 0;
}

long dbx_setting_number(const struct dbx *dbx, const char *name)
{
    return strtol(setting_text(dbx, name), NULL, 10);
}
