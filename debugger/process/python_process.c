#include "debugger/process/python_process.h"

#include "common/symbols/symbols.h"

static bool read_directly(void *process, uint64_t address, void *into, size_t size)
{
    return process_try_read(process, address, into, size);
}

static uint64_t find_export(struct module *module, const char *name)
{
    struct symbols *symbols = module_symbols(module);
    struct symbols_symbol symbol;
    return symbols && symbols_find_export(symbols, name, &symbol) ? symbol.address + module->bias
                                                                  : 0;
}

/* A program that holds the interpreter need not export it. */
static uint64_t find_in_module(struct module *module, const char *name)
{
    struct symbols *symbols = module_symbols(module);
    struct symbols_symbol symbol;
    uint64_t address = find_export(module, name);
    if (!address && symbols && module == module->process->modules &&
        symbols_find_symbol(symbols, name, &symbol))
        address = symbol.address + module->bias;
    return address;
}

static uint64_t find_symbol(void *context, const char *name)
{
    struct module *module = context;
    return find_export(module->process->modules, name) ?: find_in_module(module, name);
}

const struct python_interpreter *python_of_module(struct module *module)
{
    if (!module)
        return NULL;
    if (!module->has_sought_python && find_in_module(module, PYTHON_INTERPRETER_SYMBOL)) {
        struct python_reader reader = {.read = read_directly, .context = module->process};
        const char *problem = python_identify(&module->python, &reader, find_symbol, module);
        module->is_python = !problem;
        if (problem)
            process_warn(module->process,
                         error_format("the frames and objects of the Python in %s are not shown, "
                                      "since it is %s",
                                      module->name, problem));
    }
    module->has_sought_python = true;
    return module->is_python ? &module->python : NULL;
}

/* Opening every library would be slow, so one with an unusual name is known only once it has had a
 * frame. */
struct module *python_module(struct process *process)
{
    for (struct module *module = process ? process->modules : NULL; module; module = module->next)
        if ((module == process->modules || module->is_python || strstr(module->name, "ython")) &&
            python_of_module(module))
            return module;
    return NULL;
}

static bool read_cached(void *process, uint64_t address, void *into, size_t size)
{
    return process_read_cached(process, address, into, size);
}

bool python_memory_init(struct python_memory *memory, struct module *module)
{
    memory->process = module ? module->process : NULL;
    memory->reader = (struct python_reader){python_of_module(module), read_cached, memory->process};
    return memory->reader.interpreter;
}
