/* Follows what each process has loaded, and turns the reader's nodes into paths. */
#include "analyzer/model/model.h"

#include "common/arch/arch.h"
#include "common/clock.h"
#include "common/format/experiment.h"
#include "common/format/python_address.h"
#include "common/text.h"

/* A perf map this much older than the experiment is of an earlier process with the same ID. */
enum { PERF_MAP_SLACK_S = 2 };

static const char *keep(struct model *model, const char *text)
{
    return *text ? name_pool_add(&model->builder.names, text) : NULL;
}

/* The experiment's copy is tried first, since files in /tmp are deleted and process IDs are
 * reused. */
static void read_perf_map(struct model *model, uint32_t index)
{
    const struct catalog_process *process = &model->catalog.processes.items[index];
    const struct catalog_experiment *experiment = catalog_experiment_of(&model->catalog, index);
    struct process_state *state = &model->processes.items[index];
    if (state->perf_map_update == model->update_count)
        return;
    state->perf_map_update = model->update_count;
    AUTO_FREE char *kept =
        string_format("%s/" EXPERIMENT_PERF_MAP_NAME, experiment->path, process->pid);
    AUTO_FREE char *live = string_format(LIVE_PERF_MAP_PATH, process->pid);
    if (!code_map_read_perf_map(&state->perf_map, &model->builder.names, kept, INT64_MIN))
        code_map_read_perf_map(&state->perf_map, &model->builder.names, live,
                               (int64_t)(experiment->realtime_ns / NS_PER_S) - PERF_MAP_SLACK_S);
}

static uint32_t call_place(struct model *model, uint32_t parent, struct code_place place,
                           uint64_t address)
{
    bool is_kernel = arch_is_kernel_address(address);
    uint32_t object = object_finder_add_fileless(&model->finder,
                                                 is_kernel ? "[kernel]" : "[generated]", is_kernel);
    uint32_t function = stack_builder_function(&model->builder, object, place.name, place.file, 0);
    return stack_builder_call_function(&model->builder, parent, function, address, place.line);
}

static uint32_t call_object(struct model *model, uint32_t parent,
                            const struct mapped_range *mapping, uint64_t address)
{
    uint32_t object = mapping->data[0];
    address -= mapping->data[1];
    bool has_symbols = object_finder_symbols(&model->finder, object);
    openmp_note_object(model, object);
    if (has_symbols)
        return stack_builder_call_address(&model->builder, parent, object, address);
    AUTO_FREE char *name = string_format("<%s>", model->builder.stacks.objects.items[object].name);
    uint32_t function = stack_builder_function(&model->builder, object, name, NULL, 0);
    return stack_builder_call_function(&model->builder, parent, function, address, 0);
}

static uint32_t call(struct model *model, uint32_t experiment, uint32_t process, uint32_t parent,
                     uint64_t address)
{
    struct code_place place = {.name = "<Kernel>"};
    if (arch_is_kernel_address(address)) {
        code_map_find(&model->experiments.items[experiment].kernel, address, &place);
        return call_place(model, parent, place, address);
    }
    if (python_address_is_one(address) && model_call_python(model, &parent, address))
        return parent;
    if (process != ANY_PROCESS) {
        struct process_state *state = &model->processes.items[process];
        if (code_map_find(&state->code, address, &place))
            return call_place(model, parent, place, address);
        const struct mapped_range *mapping = range_map_find(&state->objects, address);
        if (mapping)
            return call_object(model, parent, mapping, address);
        read_perf_map(model, process);
        if (code_map_find(&state->perf_map, address, &place)) {
            state->has_truncated_code |= parent == TRUNCATED_PATH;
            return call_place(model, parent, place, address);
        }
        state->has_unknown_code = true;
    }
    model->unknown_frames++;
    uint32_t unknown = stack_builder_function(&model->builder, NO_OBJECT, "<Unknown>", NULL, 0);
    return stack_builder_call_function(&model->builder, parent, unknown, address, 0);
}

static bool is_in_collector(const struct model *model, uint32_t process, uint64_t address)
{
    const struct mapped_range *mapping =
        process == ANY_PROCESS ? NULL
                               : range_map_find(&model->processes.items[process].objects, address);
    if (!mapping)
        return false;
    /* The MPI wrappers are in libcollector-openmpi.so and the like. */
    const char *name = model->builder.stacks.objects.items[mapping->data[0]].name;
    return !strcmp(name, "libcollector.so") || text_starts_with(name, "libcollector-");
}

/* Whether the collector called the code at the end of `path` for its own work, and not on behalf of
 * the target. */
static bool serves_collector(struct stack_builder *builder, uint32_t path)
{
    static const char *const helpers[] = {"clock_gettime", "_dl_find_object", "syscall", "__mem",
                                          "__errno_location"};
    struct path_end end = stack_builder_path_end(builder, path);
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        if (strstr(end.name, helpers[i]))
            return true;
    return !strcmp(builder->stacks.objects.items[end.object].name, "[vdso]");
}

/* Adds one frame to a path. The collector's own frames become one, <Collector>, which can call only
 * the kernel. Where the collector only passes a call on, as from the target to malloc, it leaves no
 * frame at all. */
static struct path_node extend(struct model *model, uint32_t experiment, uint32_t process,
                               struct path_node parent, uint64_t address)
{
    struct stack_builder *builder = &model->builder;
    struct path_node node = parent;
    node.is_in_collector = is_in_collector(model, process, address);
    if (node.is_in_collector && !parent.is_in_collector) {
        uint32_t function = stack_builder_function(builder, NO_OBJECT, "<Collector>", NULL, 0);
        node.path = stack_builder_call_function(builder, parent.path, function, 0, 0);
    } else if (!node.is_in_collector) {
        bool may_be_passed_on = parent.is_in_collector && !arch_is_kernel_address(address);
        uint32_t caller = may_be_passed_on ? builder->paths.items[parent.path].parent : parent.path;
        node.path = call(model, experiment, process, caller, address);
        if (may_be_passed_on && serves_collector(builder, node.path))
            return parent;
    }
    return node;
}

static void note_frame(struct model *model, uint32_t experiment, uint32_t process,
                       const struct record_frame *frame)
{
    struct path_node node = extend(model, experiment, process,
                                   *model_node(model, experiment, frame->parent), frame->address);
    struct experiment_state *state = &model->experiments.items[experiment];
    *ARRAY_EXTEND_TO(&state->nodes, frame->node) = node;
}

static uint64_t identity_key(struct model *model, const char *path, uint64_t fingerprint)
{
    return (hash_number((uintptr_t)keep(model, path)) + fingerprint) >> 1;
}

/* A load with no fingerprint gets the last file that was archived from its path. */
static void note_identity(struct model *model, struct table *identities,
                          const struct record_object_identity *record)
{
    uintptr_t identity = (uintptr_t)keep(model, record->identity);
    *table_insert(identities, identity_key(model, record->path, 0)) = identity;
    *table_insert(identities, identity_key(model, record->path, record->fingerprint)) = identity;
}

static void note_object(struct model *model, uint32_t experiment, struct process_state *state,
                        const struct record_object_load *load)
{
    const uint64_t *identity = table_find(&model->experiments.items[experiment].identities,
                                          identity_key(model, load->path, load->fingerprint));
    uint32_t object =
        object_finder_add(&model->finder, load, identity ? (const char *)*identity : NULL);
    range_map_add(&state->objects,
                  (struct mapped_range){load->start, load->end, {object, load->bias}});
}

static void load_code(struct model *model, struct code_map *map,
                      const struct record_code_load *load)
{
    /* In the kernel, which is C, a dot starts a clone's suffix: f.isra.0. */
    AUTO_FREE char *name =
        string_copy_part(load->name, strcspn(load->name, load->is_kernel ? "." : ""));
    code_map_load(map, load->start, load->size, keep(model, name) ?: "<Unknown>",
                  keep(model, load->file));
}

static void note_process_code(struct model *model, uint32_t experiment, struct process_state *state,
                              const struct record *record)
{
    if (record->kind == RECORD_OBJECT_LOAD) {
        note_object(model, experiment, state, &record->object_load);
    } else if (record->kind == RECORD_OBJECT_UNLOAD) {
        const struct mapped_range *mapping =
            range_map_find(&state->objects, record->object_unload.start);
        if (mapping)
            range_map_remove(&state->objects, mapping->start, mapping->end, NULL, NULL);
    } else if (record->kind == RECORD_CODE_LOAD) {
        load_code(model, &state->code, &record->code_load);
    } else if (record->kind == RECORD_CODE_LINE) {
        code_map_set_line(&state->code, record->code_line.start + record->code_line.offset,
                          record->code_line.line);
    } else if (record->kind == RECORD_CODE_UNLOAD) {
        code_map_unload(&state->code, record->code_unload.start);
    }
}

void model_note_code(struct model *model, uint32_t experiment, uint32_t process,
                     const struct record *record)
{
    struct experiment_state *state = &model->experiments.items[experiment];
    if (record->kind == RECORD_FRAME)
        note_frame(model, experiment, process, &record->frame);
    else if (record->kind == RECORD_OBJECT_IDENTITY)
        note_identity(model, &state->identities, &record->object_identity);
    else if (record->kind == RECORD_PYTHON_FUNCTION || record->kind == RECORD_PYTHON_INTERPRETER)
        model_note_python(model, process, record);
    else if (record->kind == RECORD_CODE_LOAD && record->code_load.is_kernel)
        load_code(model, &state->kernel, &record->code_load);
    else if (process != ANY_PROCESS)
        note_process_code(model, experiment, &model->processes.items[process], record);
}
