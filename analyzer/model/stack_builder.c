#include "analyzer/model/stack_builder.h"

#include "analyzer/model/call_sites.h"
#include "analyzer/model/split_functions.h"

enum address_kind { IN_OBJECT, IN_FUNCTION, IN_MODULES };

uint32_t stack_builder_call_frame(struct stack_builder *builder, uint32_t parent, uint32_t frame)
{
    struct stacks *stacks = &builder->stacks;
    uint32_t stack = branches_get(&builder->stack_branches, parent, frame, stacks->stacks.count);
    if (stack == stacks->stacks.count)
        ARRAY_PUSH(&stacks->stacks,
                   (struct stack_node){parent, frame, stacks->stacks.items[parent].depth + 1});
    return stack;
}

static uint32_t call_run(struct stack_builder *builder, uint32_t parent, uint32_t run)
{
    uint32_t path = branches_get(&builder->path_branches, parent, run, builder->paths.count);
    if (path == builder->paths.count)
        ARRAY_PUSH(&builder->paths, (struct path){.parent = parent, .run = run});
    return path;
}

void stack_builder_init(struct stack_builder *builder)
{
    static const char *const made_up[] = {
        [TOTAL_FUNCTION] = "<Total>",
        [TRUNCATED_FUNCTION] = "<Truncated-stack>",
        [UNATTRIBUTED_FUNCTION] = "<Unattributed>",
        [EXTERNAL_FUNCTION] = "[External Code]",
    };
    *builder = (struct stack_builder){0};
    struct stacks *stacks = &builder->stacks;
    ARRAY_PUSH(&stacks->objects, (struct load_object){.name = "", .path = "", .build_id = ""});
    for (size_t i = 0; i < COUNT_OF(made_up); i++)
        stack_builder_function(builder, NO_OBJECT, made_up[i], NULL, 0);
    ARRAY_PUSH(&stacks->frames, (struct code_frame){.function = TOTAL_FUNCTION});
    ARRAY_PUSH(&stacks->stacks, (struct stack_node){0});
    ARRAY_PUSH(&builder->paths, (struct path){0});
    stack_builder_call_function(builder, ROOT_PATH, TRUNCATED_FUNCTION, 0, 0);
    stack_builder_call_function(builder, ROOT_PATH, UNATTRIBUTED_FUNCTION, 0, 0);
    stack_builder_resolve(builder, TRUNCATED_PATH);
    stack_builder_resolve(builder, UNATTRIBUTED_PATH);
    numbering_get(&builder->module_sets, (struct key){0});
    ARRAY_PUSH(&stacks->module_sets, (struct module_set){0});
}

void stack_builder_deinit(struct stack_builder *builder)
{
    ARRAY_DEINIT(&builder->stacks.objects);
    ARRAY_DEINIT(&builder->stacks.functions);
    ARRAY_DEINIT(&builder->stacks.frames);
    ARRAY_DEINIT(&builder->stacks.stacks);
    ARRAY_DEINIT(&builder->stacks.module_sets);
    ARRAY_DEINIT(&builder->runs);
    name_pool_deinit(&builder->names);
    numbering_deinit(&builder->functions);
    numbering_deinit(&builder->addresses);
    numbering_deinit(&builder->module_sets);
    table_deinit(&builder->symbol_functions);
    branches_deinit(&builder->stack_branches);
    ARRAY_DEINIT(&builder->paths);
    branches_deinit(&builder->path_branches);
    table_deinit(&builder->paths_of_stacks);
    ARRAY_DEINIT(&builder->unresolved);
}

uint32_t stack_builder_function(struct stack_builder *builder, uint32_t object, const char *name,
                                const char *file, uint32_t line)
{
    struct function function = {.name = name_pool_add(&builder->names, name),
                                .object = object,
                                .file = name_pool_add(&builder->names, file),
                                .line = line};
    struct key key = {(uint64_t)line << 32 | object, (uintptr_t)function.name,
                      (uintptr_t)function.file};
    uint32_t number = numbering_get(&builder->functions, key);
    if (number == builder->stacks.functions.count)
        ARRAY_PUSH(&builder->stacks.functions, function);
    return number;
}

/* The run of an address. A new one is empty. */
static uint32_t find_run(struct stack_builder *builder, enum address_kind kind, uint32_t owner,
                         uint64_t address, uint32_t line)
{
    struct key key = {(uint64_t)kind << 32 | owner, address, line};
    uint32_t run = numbering_get(&builder->addresses, key);
    if (run == builder->runs.count)
        ARRAY_PUSH(&builder->runs, (struct frame_run){0});
    return run;
}

/* Makes `frame` all of a run that is still empty, and returns the run's frame. */
static uint32_t fill_run(struct stack_builder *builder, uint32_t run, struct code_frame frame)
{
    if (!builder->runs.items[run].count) {
        builder->runs.items[run] =
            (struct frame_run){.first = builder->stacks.frames.count, .count = 1};
        ARRAY_PUSH(&builder->stacks.frames, frame);
    }
    return builder->runs.items[run].first;
}

uint32_t stack_builder_call_function(struct stack_builder *builder, uint32_t parent,
                                     uint32_t function, uint64_t address, uint32_t line)
{
    const char *file = line ? builder->stacks.functions.items[function].file : NULL;
    struct code_frame frame = {
        .function = function, .line = line, .file = file, .address = address};
    uint32_t run = find_run(builder, IN_FUNCTION, function, address, line);
    fill_run(builder, run, frame);
    return call_run(builder, parent, run);
}

uint32_t stack_builder_made_up_frame(struct stack_builder *builder, const char *name)
{
    uint32_t function = stack_builder_function(builder, NO_OBJECT, name, NULL, 0);
    return fill_run(builder, find_run(builder, IN_FUNCTION, function, 0, 0),
                    (struct code_frame){.function = function});
}

uint32_t stack_builder_call_address(struct stack_builder *builder, uint32_t parent, uint32_t object,
                                    uint64_t address)
{
    return call_run(builder, parent, find_run(builder, IN_OBJECT, object, address, 0));
}

uint32_t stack_builder_call_as(struct stack_builder *builder, uint32_t parent, uint32_t model)
{
    return model == TRUNCATED_PATH ? model
                                   : call_run(builder, parent, builder->paths.items[model].run);
}

uint32_t stack_builder_copy_path(struct stack_builder *builder, uint32_t path)
{
    struct path copy = builder->paths.items[path];
    ARRAY_PUSH(&builder->paths, copy);
    return builder->paths.count - 1;
}

uint32_t stack_builder_original_path(struct stack_builder *builder, uint32_t path)
{
    return path == ROOT_PATH
               ? path
               : stack_builder_call_as(builder, builder->paths.items[path].parent, path);
}

static uint32_t symbol_function(struct stack_builder *builder, uint32_t object,
                                const struct symbols_function *symbol)
{
    uint64_t *number = table_insert(&builder->symbol_functions, (uintptr_t)symbol);
    if (!*number)
        *number = stack_builder_function(builder, object, symbol->name, symbol->file, symbol->line);
    return *number;
}

/* `run` must be of kind IN_OBJECT, as every run that is still empty is. */
static uint32_t object_of_run(const struct stack_builder *builder, size_t run)
{
    return (uint32_t)builder->addresses.keys.items[run].first;
}

static struct prefetch_place place_of_run(const struct stack_builder *builder, size_t run)
{
    return (struct prefetch_place){
        builder->stacks.objects.items[object_of_run(builder, run)].symbols,
        builder->addresses.keys.items[run].second};
}

void stack_builder_prefetch(struct stack_builder *builder)
{
    if (!prefetch_is_idle(&builder->prefetch))
        return;
    /* The newest addresses go first. The oldest are in the C library, whose lock the reading thread
     * needs too. */
    for (size_t run = builder->runs.count; run-- > builder->prefetched_runs;)
        if (!builder->runs.items[run].count)
            ARRAY_PUSH(&builder->prefetch.places, place_of_run(builder, run));
    builder->prefetched_runs = builder->runs.count;
    prefetch_start(&builder->prefetch);
}

static uint32_t add_frames(struct stack_builder *builder, uint32_t run)
{
    struct prefetch_place place = place_of_run(builder, run);
    uint32_t object = object_of_run(builder, run);
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    symbols_lock(place.symbols);
    size_t count =
        split_drop_inlined_heads(levels, symbols_resolve(place.symbols, place.address, levels));
    symbols_unlock(place.symbols);
    for (size_t i = count; i--;) {
        struct code_frame frame = {.function = symbol_function(builder, object, levels[i].function),
                                   .line = levels[i].file ? levels[i].line : 0,
                                   .file = name_pool_add(&builder->names, levels[i].file),
                                   .address = place.address,
                                   .is_inlined = levels[i].is_inlined};
        ARRAY_PUSH(&builder->stacks.frames, frame);
    }
    return count;
}

static struct frame_run look_up_run(struct stack_builder *builder, uint32_t number)
{
    struct frame_run *run = &builder->runs.items[number];
    if (!run->count) {
        run->first = builder->stacks.frames.count;
        run->count = add_frames(builder, number);
    }
    return *run;
}

struct path_end stack_builder_path_end(struct stack_builder *builder, uint32_t path)
{
    uint32_t run = builder->paths.items[path].run;
    struct key key = builder->addresses.keys.items[run];
    if (key.first >> 32 == IN_OBJECT)
        return (struct path_end){prefetch_code_name(&builder->prefetch, place_of_run(builder, run)),
                                 object_of_run(builder, run)};
    const struct function *function = &builder->stacks.functions.items[(uint32_t)key.first];
    return (struct path_end){function->name, function->object};
}

uint32_t stack_builder_path_object(const struct stack_builder *builder, uint32_t path)
{
    struct key key = builder->addresses.keys.items[builder->paths.items[path].run];
    uint32_t owner = (uint32_t)key.first;
    return key.first >> 32 == IN_OBJECT ? owner : builder->stacks.functions.items[owner].object;
}

const char *stack_builder_callee_name(struct stack_builder *builder, uint32_t path)
{
    uint32_t run = builder->paths.items[path].run;
    if (builder->addresses.keys.items[run].first >> 32 != IN_OBJECT)
        return NULL;
    struct prefetch_place place = place_of_run(builder, run);
    symbols_lock(place.symbols);
    const char *name = call_site_callee_name(place.symbols, place.address);
    symbols_unlock(place.symbols);
    return name;
}

/* Whether the innermost frame of the resolved path `caller` is the head of a split function, whose
 * part is the outermost frame of `callee`. */
static bool is_head_of(struct stack_builder *builder, uint32_t caller, struct frame_run callee)
{
    const struct path *path = &builder->paths.items[caller];
    const struct code_frame *frame = stacks_frame(&builder->stacks, path->stack);
    if (frame->function != builder->stacks.frames.items[callee.first].function ||
        builder->addresses.keys.items[path->run].first >> 32 != IN_OBJECT)
        return false;
    struct frame_run *run = &builder->runs.items[path->run];
    if (run->call == RUN_UNEXAMINED) {
        struct prefetch_place place = place_of_run(builder, path->run);
        symbols_lock(place.symbols);
        run->call = split_is_call_of_part(place.symbols, place.address, frame->is_inlined)
                        ? RUN_CALLS_PART
                        : RUN_CALLS_WHOLE;
        symbols_unlock(place.symbols);
    }
    return run->call == RUN_CALLS_PART;
}

uint32_t stack_builder_resolve(struct stack_builder *builder, uint32_t path)
{
    struct path *paths = builder->paths.items;
    for (; path != ROOT_PATH && paths[path].stack == ROOT_STACK; path = paths[path].parent)
        ARRAY_PUSH(&builder->unresolved, path);
    uint32_t stack = paths[path].stack;
    while (builder->unresolved.count) {
        path = builder->unresolved.items[--builder->unresolved.count];
        struct frame_run run = look_up_run(builder, paths[path].run);
        if (is_head_of(builder, paths[path].parent, run))
            stack = builder->stacks.stacks.items[stack].parent;
        for (uint32_t i = 0; i < run.count; i++)
            stack = stack_builder_call_frame(builder, stack, run.first + i);
        paths[path].stack = stack;
    }
    return stack;
}

uint32_t stack_builder_path_of(struct stack_builder *builder, uint32_t stack)
{
    if (stack <= UNATTRIBUTED_STACK)
        return stack;
    uint64_t *path = table_insert(&builder->paths_of_stacks, stack);
    if (!*path) {
        *path = builder->paths.count;
        ARRAY_PUSH(&builder->paths, (struct path){.stack = stack});
    }
    return *path;
}

static uint32_t add_module(struct stack_builder *builder, uint32_t set, uint32_t object)
{
    for (uint32_t each = set; each; each = builder->stacks.module_sets.items[each].next)
        if (builder->stacks.module_sets.items[each].object == object)
            return set;
    uint32_t number = numbering_get(&builder->module_sets, (struct key){set, object, 0});
    if (number == builder->stacks.module_sets.count)
        ARRAY_PUSH(&builder->stacks.module_sets, (struct module_set){object, set});
    return number;
}

uint32_t stack_builder_call_folded(struct stack_builder *builder, uint32_t parent, uint32_t frame)
{
    const struct stacks *stacks = &builder->stacks;
    uint32_t object = stacks->functions.items[stacks->frames.items[frame].function].object;
    if (!stacks->objects.items[object].is_external)
        return stack_builder_call_frame(builder, parent, frame);
    uint32_t modules = stacks_frame(stacks, parent)->modules;
    if (modules)
        parent = stacks->stacks.items[parent].parent;
    modules = add_module(builder, modules, object);
    struct code_frame folded = {.function = EXTERNAL_FUNCTION, .modules = modules};
    return stack_builder_call_frame(
        builder, parent, fill_run(builder, find_run(builder, IN_MODULES, modules, 0, 0), folded));
}
