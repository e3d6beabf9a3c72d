#include "analyzer/model/stack_builder.h"

#include "common/symbols/addresses.h"

enum address_kind { IN_OBJECT, IN_FUNCTION, IN_MODULES };

static uint32_t add_stack(struct stack_builder *builder, struct stack_node node)
{
    ARRAY_PUSH(&builder->stacks.stacks, node);
    ARRAY_PUSH(&builder->first_children, ROOT_STACK);
    return builder->stacks.stacks.count - 1;
}

static uint32_t call_frame(struct stack_builder *builder, uint32_t parent, uint32_t frame)
{
    const struct stack_node *nodes = builder->stacks.stacks.items;
    struct stack_node node = {parent, frame, nodes[parent].depth + 1};
    uint32_t first = builder->first_children.items[parent];
    if (first == ROOT_STACK) {
        first = add_stack(builder, node);
        return builder->first_children.items[parent] = first;
    }
    if (nodes[first].frame == frame)
        return first;
    uint64_t *child = table_insert(&builder->later_children, (uint64_t)parent << 32 | frame);
    if (!*child)
        *child = add_stack(builder, node);
    return *child;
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
    add_stack(builder, (struct stack_node){0});
    stack_builder_call_function(builder, ROOT_STACK, TRUNCATED_FUNCTION, 0, 0);
    stack_builder_call_function(builder, ROOT_STACK, UNATTRIBUTED_FUNCTION, 0, 0);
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
    table_deinit(&builder->later_children);
    ARRAY_DEINIT(&builder->first_children);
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

/* The run of an address. A new one is empty, and starts at the next frame to be added. */
static struct frame_run *find_run(struct stack_builder *builder, enum address_kind kind,
                                  uint32_t owner, uint64_t address, uint32_t line)
{
    struct key key = {(uint64_t)kind << 32 | owner, address, line};
    uint32_t number = numbering_get(&builder->addresses, key);
    if (number == builder->runs.count)
        ARRAY_PUSH(&builder->runs, (struct frame_run){.first = builder->stacks.frames.count});
    return &builder->runs.items[number];
}

static uint32_t call_single(struct stack_builder *builder, uint32_t parent, struct frame_run *run,
                            struct code_frame frame)
{
    if (!run->count) {
        ARRAY_PUSH(&builder->stacks.frames, frame);
        run->count = 1;
    }
    return call_frame(builder, parent, run->first);
}

uint32_t stack_builder_call_function(struct stack_builder *builder, uint32_t parent,
                                     uint32_t function, uint64_t address, uint32_t line)
{
    const char *file = line ? builder->stacks.functions.items[function].file : NULL;
    struct code_frame frame = {
        .function = function, .line = line, .file = file, .address = address};
    return call_single(builder, parent, find_run(builder, IN_FUNCTION, function, address, line),
                       frame);
}

static uint32_t symbol_function(struct stack_builder *builder, uint32_t object,
                                const struct symbols_function *symbol)
{
    uint64_t *number = table_insert(&builder->symbol_functions, (uintptr_t)symbol);
    if (!*number)
        *number = stack_builder_function(builder, object, symbol->name, symbol->file, symbol->line);
    return *number;
}

static uint32_t add_frames(struct stack_builder *builder, uint32_t object, uint64_t address)
{
    struct symbols_frame levels[SYMBOLS_MAX_FRAMES];
    size_t count = symbols_resolve(builder->stacks.objects.items[object].symbols, address, levels);
    for (size_t i = count; i--;) {
        struct code_frame frame = {.function = symbol_function(builder, object, levels[i].function),
                                   .line = levels[i].file ? levels[i].line : 0,
                                   .file = name_pool_add(&builder->names, levels[i].file),
                                   .address = address,
                                   .is_inlined = levels[i].is_inlined};
        ARRAY_PUSH(&builder->stacks.frames, frame);
    }
    return count;
}

uint32_t stack_builder_call_address(struct stack_builder *builder, uint32_t parent, uint32_t object,
                                    uint64_t address)
{
    struct frame_run *run = find_run(builder, IN_OBJECT, object, address, 0);
    if (!run->count)
        run->count = add_frames(builder, object, address);
    for (uint32_t i = 0; i < run->count; i++)
        parent = call_frame(builder, parent, run->first + i);
    return parent;
}

static uint32_t add_module(struct stack_builder *builder, uint32_t set, uint32_t object)
{
    for (uint32_t rest = set; rest; rest = builder->stacks.module_sets.items[rest].rest)
        if (builder->stacks.module_sets.items[rest].object == object)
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
        return call_frame(builder, parent, frame);
    uint32_t modules = stacks_frame(stacks, parent)->modules;
    if (modules)
        parent = stacks->stacks.items[parent].parent;
    modules = add_module(builder, modules, object);
    return call_single(builder, parent, find_run(builder, IN_MODULES, modules, 0, 0),
                       (struct code_frame){.function = EXTERNAL_FUNCTION, .modules = modules});
}
