#include "engine/code_places.h"

#include "engine/session_state.h"

static struct module *module_with_symbols(const struct session *session, uint64_t address)
{
    const struct process *process = debugger_process(session->debugger);
    struct module *module = process ? process_module_at(process, address) : NULL;
    return module_symbols(module) ? module : NULL;
}

struct source_position session_line_at(struct session *session, uint64_t address)
{
    struct module *module = module_with_symbols(session, address);
    struct symbols_line line;
    if (!module || !symbols_line_at(module_symbols(module), address - module->bias, &line) ||
        line.line == 0)
        return (struct source_position){0};
    return (struct source_position){line.file, line.line};
}

uint64_t session_function_start(struct session *session, uint64_t address)
{
    struct module *module = module_with_symbols(session, address);
    struct symbols_range range;
    if (!module)
        return 0;
    symbols_code_at(module_symbols(module), address - module->bias, &range);
    return range.start + module->bias;
}

struct error *session_find_function_in(struct session *session, const char *file, const char *name,
                                       struct source_position *result)
{
    struct scope scope;
    struct symbols_frame place;
    TRY(session_need_program(session));
    if (!scope_find_function(debugger_process(session->debugger), file, name, &scope) ||
        !scope_function(&scope, &place))
        return error_of_kind(ERROR_NOT_FOUND, "there is no function %s in %s", name, file);
    *result = (struct source_position){place.function->file, place.function->line};
    return NULL;
}
