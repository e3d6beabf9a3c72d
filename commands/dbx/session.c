#include "commands/dbx/session.h"

#include "common/array.h"
#include "common/units.h"
#include "debugger/control/debugger.h"

#include <assert.h>
#include <limits.h>

enum { STATUS_FOR_SIGNAL = 128 };

struct member {
    const struct session_family *family;
    void *state;
};

struct setting {
    const struct session_setting *description;
    char *value;
};

struct session_tables {
    ARRAY(struct member) members;
    ARRAY(struct setting) settings;
};

static int compare_members(const void *a, const void *b)
{
    const struct member *first = a, *second = b;

    return COMPARE(first->family->order, second->family->order)
               ?: strcmp(first->family->title ?: "", second->family->title ?: "");
}

static int compare_settings(const void *a, const void *b)
{
    const struct setting *first = a, *second = b;

    return strcmp(first->description->name, second->description->name);
}

static void add_families(struct session *session)
{
    struct session_tables *tables = session->tables;

    REGISTRY_FOREACH(family, session_families) {
        size_t size = (*family)->state_size;

        ARRAY_PUSH(&tables->members, (struct member){*family, size ? memory_allocate(size) : NULL});
        for (const struct session_setting *one = (*family)->settings; one && one->name; one++)
            ARRAY_PUSH(&tables->settings, (struct setting){one, string_copy(one->initial)});
    }
    ARRAY_SORT(&tables->members, compare_members);
    ARRAY_SORT(&tables->settings, compare_settings);

    ARRAY_FOREACH(member, &tables->members) {
        if (member->family->commands)
            shell_add_commands(session->shell, member->family->title, member->family->commands);
        if (member->family->init)
            member->family->init(session, member->state);
    }
}

static void quit_if_terminated(struct session *session)
{
    int signal = debugger_termination_signal(session->debugger);

    if (signal)
        shell_quit(session->shell, STATUS_FOR_SIGNAL + signal);
}

static bool is_interrupted(void *context)
{
    struct session *session = context;
    bool interrupted = debugger_take_interrupt(session->debugger);
    quit_if_terminated(session);
    return interrupted;
}

static bool wait_for_input(void *context, int descriptor)
{
    struct session *session = context;
    enum debugger_input input = debugger_wait_for_input(session->debugger, descriptor);

    quit_if_terminated(session);
    return input == DEBUGGER_INPUT_READY;
}

struct error *session_create(const struct options *options, struct session **result)
{
    struct debugger *debugger;

    TRY(debugger_create(&debugger));

    struct session *session = *result = memory_allocate(sizeof *session);
    session->debugger = debugger;
    session->options = options;
    session->tables = memory_allocate(sizeof *session->tables);
    session->shell = shell_create("cdbx", SHELL_ALIASES, session);
    shell_set_wait(session->shell, wait_for_input);
    shell_set_interrupt_check(session->shell, is_interrupted);
    add_families(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    struct session_tables *tables = session->tables;

    ARRAY_FOREACH(member, &tables->members) {
        if (member->family->finish)
            member->family->finish(session, member->state);
    }
    debugger_release(session->debugger);
    for (size_t i = tables->members.count; i-- > 0;) {
        const struct member *member = &tables->members.items[i];

        if (member->family->deinit)
            member->family->deinit(session, member->state);
    }
    debugger_destroy(session->debugger);
    shell_destroy(session->shell);

    ARRAY_FOREACH(member, &tables->members)
        free(member->state);
    ARRAY_FOREACH(setting, &tables->settings)
        free(setting->value);
    ARRAY_DEINIT(&tables->members);
    ARRAY_DEINIT(&tables->settings);
    free(tables);
    free(session);
}

void session_stop_shown(struct session *session)
{
    ARRAY_FOREACH(member, &session->tables->members) {
        if (member->family->stop_shown)
            member->family->stop_shown(session, member->state);
    }
}

void *session_state(const struct session *session, const struct session_family *family)
{
    ARRAY_FOREACH(member, &session->tables->members) {
        if (member->family == family)
            return member->state;
    }
    assert(!"the family is registered");
    abort();
}

static struct setting *find_setting(const struct session *session, const char *name)
{
    ARRAY_FOREACH(setting, &session->tables->settings) {
        if (strcmp(setting->description->name, name) == 0)
            return setting;
    }
    return NULL;
}

const char *session_setting(const struct session *session, const char *name)
{
    const struct setting *setting = find_setting(session, name);

    return setting ? setting->value : NULL;
}

bool session_setting_is_on(const struct session *session, const char *name)
{
    const char *value = session_setting(session, name);

    assert(value);
    return strcmp(value, "on") == 0;
}

long session_setting_number(const struct session *session, const char *name)
{
    const char *value = session_setting(session, name);

    assert(value);
    return strtol(value, NULL, 10);
}

size_t session_setting_count(const struct session *session)
{
    return session->tables->settings.count;
}

const struct session_setting *session_setting_at(const struct session *session, size_t index)
{
    return session->tables->settings.items[index].description;
}

/* Gives the value in the spelling that readers of the setting compare with. */
static struct error *parse_value(const struct session_setting *setting, const char *typed,
                                 char **value)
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

struct error *session_set(struct session *session, const struct session_setting *description,
                          const char *typed)
{
    struct setting *setting = find_setting(session, description->name);
    char *value = NULL;

    TRY(parse_value(description, typed, &value));
    free(setting->value);
    setting->value = value;
    if (description->changed)
        description->changed(session, value);
    return NULL;
}
