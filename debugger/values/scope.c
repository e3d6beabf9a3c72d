#include "debugger/values/scope.h"

#include "common/memory.h"
#include "common/symbols/names.h"

struct scope scope_global(struct process *process)
{
    return (struct scope){.process = process};
}

struct scope scope_at(struct process *process, uint64_t address, unsigned inline_depth)
{
    return (struct scope){process, process_module_at(process, address), address, inline_depth,
                          .is_file = false};
}

static size_t resolve(const struct scope *scope, struct symbols_frame levels[SYMBOLS_MAX_FRAMES])
{
    struct symbols *symbols = scope->module ? module_symbols(scope->module) : NULL;
    return symbols ? symbols_resolve(symbols, scope->address - scope->module->bias, levels) : 0;
}

struct scope scope_of_frame(const struct frame *frame)
{
    if (frame->kind == FRAME_PYTHON)
        return (struct scope){.process = frame->thread->process, .python = frame->python};
    return (struct scope){frame->thread->process, frame->module, frame->code_pc,
                          frame->inline_depth, .is_file = false};
}

bool scope_function(const struct scope *scope, struct symbols_frame *result)
{
    const struct symbols_function *python = scope->python.function;
    if (python) {
        *result = (struct symbols_frame){
            .function = python, .file = python->file, .line = scope->python.line};
        return true;
    }
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    size_t count = resolve(scope, levels);
    if (count)
        *result = levels[MIN(scope->inline_depth, count - 1)];
    return count > 0;
}

/* The scope of the best of `places`: the first that is not an inlined copy, if there is one. */
static struct scope scope_of_places(struct module *module, const struct symbols_place *places,
                                    size_t count)
{
    const struct symbols_place *place = places;
    for (size_t i = count; i-- > 0;)
        if (!places[i].is_inlined)
            place = &places[i];
    struct scope scope = {module->process, module, place->address + module->bias, 0,
                          .is_file = false};
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    size_t level_count = resolve(&scope, levels);
    while (scope.inline_depth + 1 < level_count &&
           levels[scope.inline_depth].function != place->function)
        scope.inline_depth++;
    return scope;
}

bool scope_find_function(struct process *process, const char *file, const char *name,
                         struct scope *result)
{
    for (struct module *module = process->modules; module; module = module->next) {
        AUTO_FREE struct symbols_place *places = NULL;
        struct symbols *symbols = module_searchable_symbols(module);
        size_t count = symbols ? symbols_find_function(symbols, name, &places) : 0, kept = 0;
        for (size_t i = 0; i < count; i++)
            if (!file || (places[i].file && symbols_path_matches(places[i].file, file)))
                places[kept++] = places[i];
        if (kept) {
            *result = scope_of_places(module, places, kept);
            return true;
        }
    }
    return false;
}

const char *scope_find_file(struct process *process, const char *file, struct scope *result)
{
    for (struct module *module = process->modules; module; module = module->next) {
        struct symbols *symbols = module_searchable_symbols(module);
        const char *path = symbols ? symbols_find_file(symbols, file) : NULL;
        if (!path)
            continue;
        AUTO_FREE struct symbols_place *places = NULL;
        size_t count = symbols_find_line(symbols, path, 1, &places);
        *result = count ? scope_of_places(module, places, count) : scope_global(process);
        result->is_file = true;
        return path;
    }
    return NULL;
}
