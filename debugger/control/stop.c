#include "debugger/control/stop.h"

#include "debugger/values/format.h"

struct stop_cause stop_cause_copy(const struct stop_cause *cause)
{
    struct stop_cause copy = *cause;
    for (size_t index = 0; index < CAUSE_MOST_FIELDS; index++)
        copy.fields[index].text = string_copy(cause->fields[index].text);
    memset(&copy.items, 0, sizeof copy.items);
    ARRAY_FOREACH(item, &cause->items)
        ARRAY_PUSH(&copy.items, stop_cause_copy(item));
    return copy;
}

void stop_cause_deinit(struct stop_cause *copy)
{
    for (size_t index = 0; index < CAUSE_MOST_FIELDS; index++)
        free((char *)TAKE(copy->fields[index].text));
    ARRAY_FOREACH(item, &copy->items)
        stop_cause_deinit(item);
    ARRAY_DEINIT(&copy->items);
}

void stop_clear_causes(struct stop *stop)
{
    ARRAY_FOREACH(cause, &stop->causes)
        stop_cause_deinit(cause);
    ARRAY_DEINIT(&stop->causes);
}

struct stop_cause stop_cause_of_return(const char *kind, struct thread *thread, uint64_t address)
{
    struct module *module = process_module_at(thread->process, address);
    struct symbols *symbols = module_symbols(module);
    struct symbols_range range;
    const char *name =
        symbols ? symbols_code_at(symbols, address - module->bias, &range)->short_name : "??";
    return (struct stop_cause){
        kind, .fields = {CAUSE_TEXT("function", string_copy(name)),
                         CAUSE_TEXT("value", format_returned_value(thread, address))}};
}
