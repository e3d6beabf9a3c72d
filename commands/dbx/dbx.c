#include "commands/dbx/dbx.h"

#include "commands/dbx/stops.h"
#include "common/array.h"
#include "common/units.h"

#include <assert.h>
#include <limits.h>

enum { STATUS_FOR_SIGNAL = 128 };

struct family_state {
    const struct dbx_family *family;
    void *state;
};

struct setting_value {
    const struct dbx_setting *description;
    char *value;
};

struct dbx_tables {
    ARRAY(struct family_state) families;
    ARRAY(struct setting_value) settings;
};

static int compare_families(const void *a, const void *b)
{
    const struct family_state *first = a, *second = b;

    return COMPARE(first->family->order, second->family->order)
               ?: strcmp(first->family->title ?: "", second->family->title ?: "");
}

static int compare_settings(const void *a, const void *b)
{
    const struct setting_value *first = a, *second = b;

    return strcmp(first->description->name, second->description->name);
}

static void add_families(struct dbx *dbx)
{
    struct dbx_tables *tables = dbx->tables;

    REGISTRY_FOREACH(family, dbx_families) {
        size_t size = (*family)->state_size;

        ARRAY_PUSH(&tables->families,
                   (struct family_state){*family, size ? memory_allocate(size) : NULL});
        for (const struct dbx_setting *one = (*family)->settings; one && one->name; one++)
            ARRAY_PUSH(&tables->settings, (struct setting_value){one, string_copy(one->initial)});
    }
    ARRAY_SORT(&tables->families, compare_families);
    ARRAY_SORT(&tables->settings, compare_settings);

    ARRAY_FOREACH(each, &tables->families) {
        if (each->family->commands)
            shell_add_commands(dbx->shell, each->family->title, each->family->commands);
        if (each->family->init)
            each->family->init(dbx, each->state);
    }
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
    dbx->options = options;
    dbx->tables = memory_allocate(sizeof *dbx->tables);
    dbx->shell = shell_create("cdbx", SHELL_ALIASES, dbx);
    shell_set_wait(dbx->shell, wait_for_input);
    shell_set_interrupt_check(dbx->shell, is_interrupted);
    add_families(dbx);
    *result = TAKE(dbx);
    return NULL;
}

void dbx_destroy(struct dbx *dbx)
{
    struct dbx_tables *tables = dbx->tables;

    ARRAY_FOREACH(each, &tables->families) {
        if (each->family->deinit)
            each->family->deinit(dbx, each->state);
    }
    session_destroy(dbx->session);
    shell_destroy(dbx->shell);

    ARRAY_FOREACH(each, &tables->families)
        free(each->state);
    ARRAY_FOREACH(setting, &tables->settings)
        free(setting->value);
    ARRAY_DEINIT(&tables->families);
    ARRAY_DEINIT(&tables->settings);
    free(tables);
    free(dbx);
}

void dbx_stop_shown(struct dbx *dbx)
{
    ARRAY_FOREACH(each, &dbx->tables->families) {
        if (each->family->stop_shown)
            each->family->stop_shown(dbx, each->state);
    }
}

void *dbx_state(const struct dbx *dbx, const struct dbx_family *family)
{
    ARRAY_FOREACH(each, &dbx->tables->families) {
        if (each->family == family)
            return each->state;
    }
    assert(!"the family is registered");
    abort();
}

static struct setting_value *find_setting(const struct dbx *dbx, const char *name)
{
    ARRAY_FOREACH(setting, &dbx->tables->settings) {
        if (strcmp(setting->description->name, name) == 0)
            return setting;
    }
    return NULL;
}

const char *dbx_setting(const struct dbx *dbx, const char *name)
{
    const struct setting_value *setting = find_setting(dbx, name);

    return setting ? setting->value : NULL;
}

bool dbx_setting_is_on(const struct dbx *dbx, const char *name)
{
    const char *value = dbx_setting(dbx, name);

    assert(value);
    return strcmp(value, "on") == 0;
}

long dbx_setting_number(const struct dbx *dbx, const char *name)
{
    const char *value = dbx_setting(dbx, name);

    assert(value);
    return strtol(value, NULL, 10);
}

size_t dbx_setting_count(const struct dbx *dbx)
{
    return dbx->tables->settings.count;
}

const struct dbx_setting *dbx_setting_at(const struct dbx *dbx, size_t index)
{
    return dbx->tables->settings.items[index].description;
}

/* Gives the value in the spelling that readers of the setting compare with. */
static struct error *parse_value(const struct dbx_setting *setting, const char *typed, char **value)
{
    if (!setting->choices) {
        uint64_t number;

        TRY(error_prefix(units_parse_count(typed, 0, INT_MAX, &number), "%s", setting->name));
        *value = string_format("%d", (int)number);
        return NULL;
    }

    AUTO_FREE char *choices = string_copy(setting->choices);
    for (char *rest = choices; rest;) {
        const char *choice = strsep(&rest, "|");

        if (strcasecmp(choice, typed) == 0) {
            *value = string_copy(choice);
            return NULL;
        }
    }
    return error_format("%s cannot be \"%s\"; it takes %s", setting->name, typed, setting->choices);
}

struct error *dbx_set(struct dbx *dbx, const struct dbx_setting *description, const char *typed)
{
    struct setting_value *setting = find_setting(dbx, description->name);
    char *value = NULL;

    TRY(parse_value(description, typed, &value));
    free(setting->value);
    setting->value = value;
    if (description->changed)
        description->changed(dbx, value);
    return NULL;
}
