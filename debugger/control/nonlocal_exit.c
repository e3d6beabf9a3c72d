#include "debugger/control/nonlocal_exit.h"

#include "common/symbols/symbols.h"
#include "debugger/process/context.h"

static void watch_function(struct nonlocal_exits *exits, struct module *module, const char *name,
                           bool is_longjmp)
{
    struct symbols *symbols = module_symbols(module);
    struct symbols_symbol symbol;
    bool is_program = module == module->process->modules;
    if (!symbols ||
        !(is_program ? symbols_find_symbol : symbols_find_export)(symbols, name, &symbol))
        return;
    struct nonlocal_exit function = {module->bias + symbol.address, is_longjmp};
    struct error *error = site_acquire(module->process, function.address);
    if (error)
        process_warn(module->process,
                     error_prefix(error, "a jump through %s will be missed", name));
    else
        ARRAY_PUSH(&exits->functions, function);
}

void nonlocal_exits_watch(struct nonlocal_exits *exits, struct process *process,
                          bool with_exceptions)
{
    static const char *const longjmps[] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"};
    if (exits->are_watched)
        return;
    exits->are_watched = true;
    for (struct module *module = process->modules; module; module = module->next) {
        for (size_t index = 0; index < COUNT_OF(longjmps); index++)
            watch_function(exits, module, longjmps[index], true);
        /* A personality routine passes the landing pad to this function. */
        if (with_exceptions)
            watch_function(exits, module, "_Unwind_SetIP", false);
    }
}

void nonlocal_exits_release(struct nonlocal_exits *exits, struct process *process)
{
    ARRAY_FOREACH(function, &exits->functions)
        site_release(process, function->address);
    ARRAY_DEINIT(&exits->functions);
    exits->are_watched = false;
}

bool nonlocal_exits_find_landing(const struct nonlocal_exits *exits, struct thread *thread,
                                 struct nonlocal_landing *result)
{
    ARRAY_FOREACH(function, &exits->functions) {
        if (function->address != thread_register(thread, REGISTER_PC))
            continue;
        *result =
            (struct nonlocal_landing){.address = thread_register(thread, registers_argument(1))};
        if (function->is_longjmp)
            context_longjmp_target(thread, &result->address, &result->stack_pointer);
        return true;
    }
    return false;
}
