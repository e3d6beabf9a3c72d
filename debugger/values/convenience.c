#include "debugger/values/convenience.h"

#include "debugger/values/kept_value.h"

#include <inttypes.h>

/* The manual states these. */
enum {
    HISTORY_VALUES = 10000,
    HISTORY_BYTES = 64 << 20,
    HISTORY_VALUE_BYTES = 1 << 20,
    VARIABLE_BYTES = 64 << 20,
};

struct convenience_variable {
    char *name;
    struct kept_value *value;
};

struct convenience {
    convenience_provider *provider;
    void *data;
    struct type_pool types;
    ARRAY(struct convenience_variable) variables;
    struct kept_value *history[HISTORY_VALUES]; /* by number, in a ring */
    uint64_t dropped_count, last_number;
    size_t history_bytes;
    struct kept_value *result;
};

struct convenience *convenience_create(convenience_provider *provider, void *data)
{
    struct convenience *convenience = memory_allocate(sizeof *convenience);
    convenience->provider = provider;
    convenience->data = data;
    return convenience;
}

static void drop_oldest(struct convenience *convenience)
{
    struct kept_value *oldest = convenience->history[++convenience->dropped_count % HISTORY_VALUES];
    convenience->history_bytes -= kept_value_size(oldest);
    kept_value_destroy(oldest);
}

void convenience_destroy(struct convenience *convenience)
{
    while (convenience->dropped_count < convenience->last_number)
        drop_oldest(convenience);
    ARRAY_FOREACH(variable, &convenience->variables) {
        free(variable->name);
        kept_value_destroy(variable->value);
    }
    ARRAY_DEINIT(&convenience->variables);
    kept_value_destroy(convenience->result);
    type_pool_deinit(&convenience->types);
    free(convenience);
}

static struct kept_value *keep(struct convenience *convenience, const struct value *value,
                               size_t most_bytes, bool has_address)
{
    convenience->types.process = value->context->process;
    return kept_value_create(value, &convenience->types, most_bytes, has_address);
}

static uint64_t append(struct convenience *convenience, struct kept_value *kept)
{
    while (convenience->last_number - convenience->dropped_count == HISTORY_VALUES ||
           convenience->history_bytes > HISTORY_BYTES)
        drop_oldest(convenience);
    convenience->history[++convenience->last_number % HISTORY_VALUES] = kept;
    convenience->history_bytes += kept_value_size(kept);
    return convenience->last_number;
}

uint64_t convenience_record(struct convenience *convenience, const struct value *value)
{
    return append(convenience, keep(convenience, value, HISTORY_VALUE_BYTES, true));
}

uint64_t convenience_last_number(const struct convenience *convenience)
{
    return convenience->last_number;
}

void convenience_hold_result(struct convenience *convenience, const struct value *value)
{
    kept_value_destroy(convenience->result);
    convenience->result = value ? keep(convenience, value, HISTORY_VALUE_BYTES, true) : NULL;
}

uint64_t convenience_record_result(struct convenience *convenience)
{
    return convenience->result ? append(convenience, TAKE(convenience->result)) : 0;
}

bool convenience_is_history(const char *name)
{
    name += *name == '$';
    return name[strspn(name, "0123456789")] == '\0';
}

static struct convenience_variable *find_variable(const struct convenience *convenience,
                                                  const char *name)
{
    ARRAY_FOREACH(variable, &convenience->variables)
        if (strcmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

struct error *convenience_set(struct convenience *convenience, const char *name,
                              const struct value *value)
{
    struct convenience_variable *variable = find_variable(convenience, name);
    if (value && type_size(value->type) > VARIABLE_BYTES)
        return error_format("$%s can hold %d MB at most; assign the value's address", name,
                            VARIABLE_BYTES >> 20);
    struct kept_value *kept = value ? keep(convenience, value, VARIABLE_BYTES, false) : NULL;
    if (!variable)
        variable = ARRAY_PUSH(&convenience->variables,
                              (struct convenience_variable){.name = string_copy(name)});
    kept_value_destroy(variable->value);
    variable->value = kept;
    if (!kept) {
        free(variable->name);
        ARRAY_REMOVE(&convenience->variables, variable - convenience->variables.items);
    }
    return NULL;
}

const char *convenience_name(const struct convenience *convenience, size_t index)
{
    return index < convenience->variables.count ? convenience->variables.items[index].name : NULL;
}

static struct error *find_in_history(const struct convenience *convenience, const char *name,
                                     const struct kept_value **result)
{
    uint64_t last = convenience->last_number, number = strtoull(name + (*name == '$'), NULL, 10);
    if (*name == '$')
        number = last - MIN(name[1] ? number : 1, last);
    else if (number == 0)
        number = last;
    if (last == 0)
        return error_of_kind(ERROR_NOT_FOUND, "the history is empty; `print` adds to it");
    if (number == 0 || number > last)
        return error_of_kind(ERROR_NOT_FOUND, "$%s is outside the history, which ends at $%" PRIu64,
                             name, last);
    if (number <= convenience->dropped_count)
        return error_of_kind(ERROR_NOT_FOUND, "$%s is gone; the history now starts at $%" PRIu64,
                             name, convenience->dropped_count + 1);
    *result = convenience->history[number % HISTORY_VALUES];
    return NULL;
}

/* These exist before they have a value, as they do in gdb. */
static bool is_predefined(const char *name)
{
    static const char *const names[] = {
        "_", "__", "_exitcode", "_exitsignal", "_hit_bpnum", "_shell_exitcode", "bpnum"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (strcmp(names[index], name) == 0)
            return true;
    return false;
}

struct error *convenience_get(struct value_context *context, const struct frame *frame,
                              const char *name, bool as_contents, struct value *result)
{
    struct convenience *convenience = context->convenience;
    const struct kept_value *kept = NULL;
    *result = (struct value){0};
    if (convenience && convenience_is_history(name)) {
        TRY(find_in_history(convenience, name, &kept));
    } else if (convenience) {
        const struct convenience_variable *variable = find_variable(convenience, name);
        if (!variable || *name == '_')
            TRY(convenience->provider(convenience->data, context, frame, name, result));
        kept = variable && !result->type ? variable->value : NULL;
    }
    if (kept) {
        convenience->types.process = context->process;
        *result = kept_value_get(kept, context, as_contents);
    } else if (!result->type && is_predefined(name)) {
        *result = value_of_integer(context, type_builtin(context->types, BUILTIN_VOID), 0);
    }
    return result->type ? NULL
                        : error_of_kind(ERROR_NOT_FOUND,
                                        "there is no register or variable $%s; `set $%s = 0` makes "
                                        "a variable, and `regs` lists the registers",
                                        name, name);
}
