#include "debugger/control/step_position.h"

#include <unistd.h>

/* A system library may have debug information installed without its source. */
static bool is_system_code(const struct module *module, const char *file)
{
    return module_is_system(module) && access(file, R_OK) != 0;
}

void step_position_find(struct process *process, uint64_t address, struct step_position *result)
{
    struct module *module = process_module_at(process, address);
    struct symbols *symbols = module_symbols(module);
    result->module = module;
    result->has_source = false;
    result->thunk = THUNK_NONE;
    result->depth = 0;
    result->row = (struct symbols_line){0};
    if (!symbols)
        return;
    result->address = address - module->bias;
    result->depth = symbols_resolve(symbols, result->address, result->frames);
    if (!symbols_line_at(symbols, result->address, &result->row))
        result->row = (struct symbols_line){0};
    result->thunk = thunk_kind_at(symbols, result->address);
    struct symbols_line first;
    const char *file = result->row.file;
    if (!file && symbols_line_at(symbols, step_position_frame(result, 0)->entry, &first))
        file = step_position_frame(result, 0)->function->file;
    result->has_source = file && !module->is_hidden && !is_system_code(module, file);
}

bool step_position_is_in_loader(const struct step_position *position)
{
    const struct process *process = position->module ? position->module->process : NULL;
    return process && position->module != process->modules &&
           position->module == process_module_at(process, process->loader_hook);
}

static bool is_same_call(const struct symbols_frame *one, const struct symbols_frame *other)
{
    return one->function == other->function &&
           (!one->is_inlined || one->die.addr == other->die.addr);
}

size_t step_position_common_depth(const struct step_position *one,
                                  const struct step_position *other)
{
    size_t level = 0;
    while (level < one->depth && level < other->depth &&
           is_same_call(step_position_frame(one, level), step_position_frame(other, level)))
        level++;
    return level;
}

unsigned step_position_starting_inlines(const struct step_position *position)
{
    if (position->depth < 2)
        return 0;
    struct step_position before;
    before.depth = symbols_resolve(position->module->symbols, position->address - 1, before.frames);
    size_t shared = step_position_common_depth(position, &before);
    unsigned count = 0;
    while (count + 1 < position->depth &&
           (position->depth - count > shared || position->frames[count].entry == position->address))
        count++;
    return count;
}
