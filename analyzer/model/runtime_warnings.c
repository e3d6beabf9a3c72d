/* Says what a profile of Go, Java or node lacks, and how to get it. */
#include "analyzer/model/model.h"

#include "common/buffer.h"
#include "common/format/data_kinds.h"
#include "common/symbols/symbols.h"

#include <inttypes.h>

#define WARN(model, ...) ARRAY_PUSH(&(model)->catalog.warnings, string_format(__VA_ARGS__))

enum runtime_bits { RUNS_JAVA = 1, RUNS_NODE = 2 };

struct runtime_search {
    const struct model *model;
    unsigned runtimes;
    const char *go_object;
};

static void examine_object(void *context, const struct mapped_range *mapping)
{
    struct runtime_search *search = context;
    const struct load_object *object =
        &search->model->builder.stacks.objects.items[mapping->data[0]];
    if (!strcmp(object->name, "libjvm.so"))
        search->runtimes |= RUNS_JAVA;
    if (!object->symbols)
        return;
    struct symbols_symbol symbol;
    symbols_lock(object->symbols);
    if (symbols_is_go(object->symbols))
        search->go_object = object->name;
    else if (strstr(object->name, "node") &&
             symbols_find_export(object->symbols, "node_module_register", &symbol))
        search->runtimes |= RUNS_NODE;
    symbols_unlock(object->symbols);
}

static struct runtime_search find_runtimes(const struct model *model, uint32_t process)
{
    struct runtime_search search = {.model = model};
    range_map_each(&model->processes.items[process].objects, examine_object, &search);
    return search;
}

static const char *explain_unknown_code(const struct model *model, uint32_t process)
{
    unsigned runtimes = find_runtimes(model, process).runtimes;
    bool has_map = model->processes.items[process].perf_map.perf_map_bytes > 0;
    if (runtimes & RUNS_JAVA)
        return has_map ? "Java's map lacks the code that was freed before it was written or "
                         "compiled after; `jcmd PID Compiler.perfmap` writes it again"
                       : "to name Java's code, start it with `java -XX:+UnlockDiagnosticVMOptions "
                         "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer`, or run `jcmd PID "
                         "Compiler.perfmap` before it ends";
    if (runtimes & RUNS_NODE)
        return has_map ? "`node --no-short-builtin-calls` keeps V8 from running an unnamed copy of "
                         "its built-ins"
                       : "to name JavaScript's code, start it with `node --perf-basic-prof "
                         "--interpreted-frames-native-stack`, or put these flags in NODE_OPTIONS";
    return "generated code gets names from collector_func_load or from /tmp/perf-PID.map";
}

static void warn_of_unknown_code(struct model *model)
{
    AUTO_NUMBERING struct numbering remedies = {0};
    AUTO_BUFFER struct buffer text = {0};
    for (uint32_t process = 0; process < model->processes.count; process++)
        if (model->processes.items[process].has_unknown_code)
            numbering_get(&remedies,
                          (struct key){.first = (uintptr_t)explain_unknown_code(model, process)});
    ARRAY_FOREACH(remedy, &remedies.keys)
        buffer_format(&text, "; %s", (const char *)remedy->first);
    WARN(model, "%" PRIu64 " frames lie in no known code and are named <Unknown>%s",
         model->unknown_frames, buffer_string(&text));
}

static void warn_of_java_stacks(struct model *model)
{
    for (uint32_t process = 0; process < model->processes.count; process++) {
        const struct process_state *state = &model->processes.items[process];
        if (state->has_truncated_code && (find_runtimes(model, process).runtimes & RUNS_JAVA) &&
            !strstr(model->catalog.processes.items[process].command, "+PreserveFramePointer")) {
            WARN(model, "stacks through Java's compiled code are cut or skip callers unless it is "
                        "started with `java -XX:+PreserveFramePointer`");
            return;
        }
    }
}

static void warn_of_go(struct model *model)
{
    for (uint32_t process = 0; process < model->processes.count; process++) {
        unsigned contents = catalog_experiment_of(&model->catalog, process)->contents;
        const char *object = contents & (DATA_HEAP | DATA_LOCKS | DATA_DEADLOCKS)
                                 ? find_runtimes(model, process).go_object
                                 : NULL;
        if (object) {
            WARN(model,
                 "%s holds Go code, whose heap, locks and channels are not seen: only those of C "
                 "code are. Go's package runtime/pprof records them",
                 object);
            return;
        }
    }
}

void model_warn_of_runtimes(struct model *model)
{
    if (model->unknown_frames)
        warn_of_unknown_code(model);
    warn_of_java_stacks(model);
    warn_of_go(model);
}
