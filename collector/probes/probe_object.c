#include "collector/probes/probe_object.h"

#include "common/probes/probe_machine.h"

typedef ARRAY(struct probe_hook) hook_array;

/* Hooks that are planned together. */
struct probe_group {
    hook_array hooks; /* own their data */
    struct probe_plan plan;
    bool is_merging; /* Its bytes are free for the group that will take its place. */
};

/* A hook further than this from a group's bytes cannot share a window with it. */
enum { NEARBY_BYTES = 24 };

static struct probe_group *owner_of(const struct probe_object *object, uint64_t address)
{
    const uint64_t *owner = table_find(&object->owners, address);
    return owner ? (struct probe_group *)(uintptr_t)*owner : NULL;
}

static bool is_taken(void *context, struct symbols_range range)
{
    for (uint64_t address = range.start; address < range.end; address++) {
        const struct probe_group *owner = owner_of(context, address);
        if (owner && !owner->is_merging)
            return true;
    }
    return false;
}

static void set_owner(struct probe_object *object, const struct probe_plan *plan,
                      struct probe_group *owner)
{
    ARRAY_FOREACH(window, &plan->windows) {
        for (size_t i = 0; i < (size_t)window->size + window->padding; i++)
            *table_insert(&object->owners, window->start + i) = (uintptr_t)owner;
        for (size_t i = 0; window->relay && i < probe_machine_jumps.size; i++)
            *table_insert(&object->owners, window->relay + i) = (uintptr_t)owner;
    }
}

static void empty_group(struct probe_group *group)
{
    ARRAY_FOREACH(hook, &group->hooks)
        free((void *)hook->data);
    ARRAY_DEINIT(&group->hooks);
    probe_plan_deinit(&group->plan);
}

static void copy_hooks(hook_array *to, const struct probe_hook *hooks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(to, hooks[i])->data =
            hooks[i].size ? memory_copy(hooks[i].data, hooks[i].size) : NULL;
}

static enum probe_refusal plan_group(struct probe_object *object, struct probe_group *group)
{
    AUTO_ARRAY probe_point_array points = {0};
    ARRAY_FOREACH(hook, &group->hooks)
        ARRAY_PUSH(&points, hook->point);
    return probe_plan_make(object->planner, points.items, points.count,
                           &(struct probe_limits){.is_taken = is_taken, .context = object},
                           &group->plan);
}

/* Plans `group` anew, with the hooks of the groups that are in its way before its own. */
static enum probe_refusal merge(struct probe_object *object, struct probe_group *group,
                                const struct probe_hook *hooks, size_t count)
{
    AUTO_ARRAY ARRAY(struct probe_group *) others = {0};
    empty_group(group);
    for (size_t i = 0; i < count * 2 * NEARBY_BYTES; i++) {
        uint64_t address = hooks[i / (2 * (size_t)NEARBY_BYTES)].point.address;
        struct probe_group *other =
            owner_of(object, address - NEARBY_BYTES + i % (2 * (size_t)NEARBY_BYTES));
        if (!other || other->is_merging)
            continue;
        other->is_merging = true;
        ARRAY_PUSH(&others, other);
        copy_hooks(&group->hooks, other->hooks.items, other->hooks.count);
    }
    copy_hooks(&group->hooks, hooks, count);
    enum probe_refusal refusal = plan_group(object, group);
    ARRAY_FOREACH(other, &others) {
        (*other)->is_merging = false;
        if (!refusal) {
            set_owner(object, &(*other)->plan, NULL);
            empty_group(*other);
        }
    }
    return refusal;
}

enum probe_refusal probe_object_add(struct probe_object *object, const struct probe_hook *hooks,
                                    size_t count)
{
    struct probe_group *group = memory_allocate(sizeof *group);
    copy_hooks(&group->hooks, hooks, count);
    enum probe_refusal refusal = plan_group(object, group);
    if (refusal == PROBE_TAKEN || refusal == PROBE_NO_ROOM)
        refusal = merge(object, group, hooks, count);
    if (refusal) {
        empty_group(group);
        free(group);
        return refusal;
    }
    set_owner(object, &group->plan, group);
    ARRAY_PUSH(&object->groups, group);
    return PROBE_ACCEPTED;
}

void probe_object_warn(struct probe_object *object, const char *format, ...)
{
    ARRAY_PUSH(&object->warnings, STRING_FORMAT_ARGUMENTS(format));
}

void probe_object_forget_plan(struct probe_object *object)
{
    ARRAY_FOREACH(group, &object->groups) {
        empty_group(*group);
        free(*group);
    }
    ARRAY_DEINIT(&object->groups);
    table_deinit(&object->owners);
    string_array_deinit(&object->warnings);
}

/* The loader calls this function, for debuggers, whenever its list of objects changes. */
static void watch_loader(struct probe_object *object)
{
    struct symbols_symbol symbol;
    enum probe_refusal refusal = PROBE_NO_FUNCTION;
    if (symbols_find_export(object->symbols, "_dl_debug_state", &symbol))
        refusal = probe_object_add(
            object, &(struct probe_hook){{.address = symbol.address}, .entry = PROBE_ENTRY_LOADER},
            1);
    if (refusal)
        probe_object_warn(object, "libraries that are loaded later will have no probes: in %s, %s",
                          symbols_name(object->symbols), probe_refusal_text(refusal));
}

void probe_object_plan(struct probe_object *object)
{
    probe_object_forget_plan(object);
    if (object->is_loader)
        watch_loader(object);
    REGISTRY_FOREACH(provider, probe_providers)
        if (!(*provider)->kinds || ((*provider)->kinds & object->recording->settings.kinds))
            (*provider)->plan(object);
}

struct group_emission {
    const struct probe_group *group;
    const struct probe_request *request;
};

static void emit_hook(void *context, struct probe_code *code, size_t point)
{
    const struct group_emission *emission = context;
    const struct probe_hook *hook = &emission->group->hooks.items[point];
    probe_emit_call(code, emission->request->entries[hook->entry], hook->data, hook->size);
}

/* Whether the patch at the link-time `address` is a relay, or makes room for one. */
static bool serves_relay(const struct probe_plan *plan, uint64_t address)
{
    uint64_t end = address + 1;
    ARRAY_FOREACH(window, &plan->windows)
        if (window->start == address)
            end = address + window->size + window->padding;
    ARRAY_FOREACH(window, &plan->windows)
        if (window->relay >= address && window->relay < end)
            return true;
    return false;
}

static int compare_jumps(const void *a, const void *b)
{
    return COMPARE(((const struct image_jump *)a)->address,
                   ((const struct image_jump *)b)->address);
}

static uint32_t append_aligned(struct buffer *image, const void *bytes, size_t size)
{
    while (image->size % 8)
        buffer_append_char(image, 0);
    size_t offset = image->size;
    if (size)
        buffer_append(image, bytes, size);
    return (uint32_t)offset;
}

bool probe_object_emit(const struct probe_object *object, const struct probe_request *request,
                       struct buffer *image, struct probe_layout *layout)
{
    CLEANUP(probe_code_deinit) struct probe_code code = {.base = request->base, .has_gates = true};
    AUTO_ARRAY ARRAY(struct image_jump) jumps = {0};
    ARRAY_FOREACH(group, &object->groups) {
        if ((*group)->hooks.count &&
            !probe_code_emit(&code, &(*group)->plan, request->bias, emit_hook,
                             &(struct group_emission){*group, request}))
            return false;
        while (jumps.count < code.patches.count) {
            const struct probe_patch *patch = &code.patches.items[jumps.count];
            bool is_relay = serves_relay(&(*group)->plan, patch->address - request->bias);
            struct image_jump *jump =
                ARRAY_PUSH(&jumps, (struct image_jump){patch->address, patch->origin, patch->length,
                                                       .is_relay = is_relay});
            memcpy(jump->original, patch->original, sizeof jump->original);
            memcpy(jump->replacement, patch->replacement, sizeof jump->replacement);
        }
    }
    ARRAY_SORT(&jumps, compare_jumps);
    *layout = (struct probe_layout){.code_size = (uint32_t)code.bytes.size,
                                    .row_count = (uint32_t)code.rows.count,
                                    .jump_count = (uint32_t)jumps.count};
    append_aligned(image, code.bytes.bytes, code.bytes.size);
    layout->rows_offset =
        append_aligned(image, code.rows.items, code.rows.count * sizeof *code.rows.items);
    layout->jumps_offset = append_aligned(image, jumps.items, jumps.count * sizeof *jumps.items);
    layout->size = (uint32_t)image->size;
    return true;
}
