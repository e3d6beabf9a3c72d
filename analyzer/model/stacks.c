#include "analyzer/model/stacks.h"

#include "common/symbols/names.h"
#include "common/text.h"

const char *stacks_object_name(const struct stacks *stacks, uint32_t function)
{
    uint32_t object = stacks->functions.items[function].object;
    return object == NO_OBJECT ? NULL : stacks->objects.items[object].name;
}

uint32_t stacks_outside_inlining(const struct stacks *stacks, uint32_t stack)
{
    while (stacks_frame(stacks, stack)->is_inlined)
        stack = stacks->stacks.items[stack].parent;
    return stack;
}

uint32_t *stacks_merge_by_function(const struct stacks *stacks, struct numbering *nodes)
{
    uint32_t *node_of = memory_allocate_array(stacks->stacks.count, sizeof *node_of);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        struct key key = {.first = node_of[stacks->stacks.items[stack].parent],
                          .second = stacks_frame(stacks, stack)->function};
        node_of[stack] = numbering_get(nodes, key);
    }
    return node_of;
}

bool source_is_from_system(const char *path)
{
    static const char *const folders[] = {
        "/usr/include/", "/usr/local/include/", "/usr/lib/",      "/usr/bin/../",
        "/rustc/",       "/rust/deps/",         "/usr/src/rustc-"};
    if (!path)
        return false;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (text_starts_with(path, folders[i]))
            return true;
    return strstr(path, "/include/c++/") || strstr(path, "/compiler-rt/");
}

bool function_is_called(const struct function *function, const char *wanted)
{
    return !strcmp(function->name, wanted) || symbols_name_matches(function->name, wanted);
}
