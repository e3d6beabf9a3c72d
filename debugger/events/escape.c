#include "debugger/events/escape.h"

#include "common/symbols/symbols.h"
#include "debugger/process/context.h"

static void watch_function(struct escapes *escapes, struct module *module, const char *name,
                           bool is_longjmp)
{
    struct symbols *symbols = module_symbols(module);
    struct symbols_symbol symbol;
    bool is_program = module == module->process->modules;
    if (!symbols ||
        !(is_program ? symbols_find_symbol : symbols_find_export)(symbols, name, &symbol))
        return;
    struct escape escape = {module->bias + symbol.address, is_longjmp};
    AUTO_ERROR struct error *error = site_acquire(module->process, escape.address);
    if (!error)
        ARRAY_PUSH(&escapes->functions, escape);
}

void escapes_watch(struct escapes *escapes, struct process *process, bool with_exceptions)
{
    static const char *const longjmps[] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"};
    if (escapes->are_watched)
        return;
    escapes->are_watched = true;
    for (struct module *module = process->modules; module; module = module->next) {
        for (size_t index = 0; index < COUNT_OF(longjmps); index++)
            watch_function(escapes, module, longjmps[index], true);
        /* A personality routine passes it the landing pad. */
        if (with_exceptions)
            watch_function(escapes, module, "_Unwind_SetIP", false);
    }
}

void escapes_release(struct escapes *escapes, struct process *process)
{
    ARRAY_FOREACH(escape, &escapes->functions)
        site_release(process, escape->address);
    ARRAY_DEINIT(&escapes->functions);
    escapes->are_watched = false;
}

bool escapes_find_landing(const struct escapes *escapes, struct thread *thread,
                          struct landing *result)
{
    ARRAY_FOREACH(escape, &escapes->functions) {
        if (escape->address != thread_register(thread, REGISTER_PC))
            continue;
        *result = (struct landing){.address = thread_register(thread, registers_argument(1))};
        if (escape->is_longjmp)
            context_longjmp_target(thread, &result->address, &result->stack_pointer);
        return true;
    }
    return false;
}
