#include "analyzer/model/model.h"

#include "common/symbols/symbols.h"
#include "common/text.h"

enum runtime_holder { HOLDER_UNKNOWN, HOLDS_NONE, HOLDS_ONLY_RUNTIME, HOLDS_LINKED_RUNTIME };

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (text_starts_with(text, *prefixes))
            return true;
    return false;
}

static bool holds_any(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (strstr(text, *words))
            return true;
    return false;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

void openmp_paths_deinit(struct openmp_paths *paths)
{
    ARRAY_DEINIT(&paths->holders);
    ARRAY_DEINIT(&paths->shapes);
    numbering_deinit(&paths->placings);
    ARRAY_DEINIT(&paths->placed);
    table_deinit(&paths->recorded);
    numbering_deinit(&paths->opener_keys);
    ARRAY_DEINIT(&paths->openers);
    ARRAY_DEINIT(&paths->frames);
}

static enum runtime_holder judge_object(const struct load_object *object)
{
    if (starts_with_any(object->name,
                        WORDS("libgomp.", "libgomp-", "libomp.", "libomp-", "libomp5", "libiomp5")))
        return HOLDS_ONLY_RUNTIME;
    if (!object->symbols)
        return HOLDS_NONE;
    struct symbols_symbol symbol;
    symbols_lock(object->symbols);
    const struct symbols_facts *facts = symbols_facts(object->symbols);
    bool is_linked =
        facts->is_static && (symbols_find_symbol(object->symbols, "GOMP_parallel", &symbol) ||
                             symbols_find_symbol(object->symbols, "__kmpc_fork_call", &symbol));
    symbols_unlock(object->symbols);
    return is_linked ? HOLDS_LINKED_RUNTIME : HOLDS_NONE;
}

void openmp_note_object(struct model *model, uint32_t object)
{
    uint8_t *holder = ARRAY_EXTEND_TO(&model->openmp.holders, object);
    if (*holder != HOLDER_UNKNOWN)
        return;
    *holder = judge_object(&model->builder.stacks.objects.items[object]);
    model->openmp.is_used |= *holder != HOLDS_NONE;
}

static const char *name_of(struct model *model, uint32_t path)
{
    return stack_builder_path_end(&model->builder, path).name;
}

static const char *object_name_of(const struct model *model, uint32_t path)
{
    return model->builder.stacks.objects.items[stack_builder_path_object(&model->builder, path)]
        .name;
}

static enum runtime_holder holder_of(const struct model *model, uint32_t path)
{
    uint32_t object = stack_builder_path_object(&model->builder, path);
    return object < model->openmp.holders.count ? model->openmp.holders.items[object] : HOLDS_NONE;
}

static bool is_runtime(struct model *model, uint32_t path)
{
    enum runtime_holder holder = holder_of(model, path);
    return holder == HOLDS_ONLY_RUNTIME ||
           (holder == HOLDS_LINKED_RUNTIME &&
            starts_with_any(name_of(model, path),
                            WORDS("GOMP_", "gomp_", "omp_", "__kmp", "kmp_")));
}

/* The runtime calls these for its own ends, and they hold no region's body. */
static bool is_in_c_library(const struct model *model, uint32_t path)
{
    return starts_with_any(object_name_of(model, path),
                           WORDS("libc.so", "libpthread", "ld-musl", "libtsan", "libasan"));
}

static bool may_be_body(const struct model *model, uint32_t path)
{
    return !is_in_c_library(model, path) &&
           !starts_with_any(object_name_of(model, path), WORDS("ld-", "libcollector"));
}

/* The main thread starts in the program, so its first frame is never one of these. */
static bool starts_thread(struct model *model, uint32_t path)
{
    if (holder_of(model, path) == HOLDS_LINKED_RUNTIME)
        return holds_any(name_of(model, path), WORDS("clone", "start_thread"));
    return is_in_c_library(model, path);
}

/* Whether the runtime calls this code as a way to wait. The program's own functions may have any
 * name, so names count only in an object that may hold the C library's. */
static bool serves_wait(struct model *model, uint32_t path)
{
    const char *object = object_name_of(model, path), *name = name_of(model, path);
    if (!strcmp(object, "[kernel]") || !strcmp(object, "[vdso]") || !strcmp(name, "<Collector>"))
        return true;
    bool may_be_c_library =
        !may_be_body(model, path) || holder_of(model, path) == HOLDS_LINKED_RUNTIME;
    return may_be_c_library && !openmp_is_body(name) &&
           holds_any(name, WORDS("syscall", "sched_yield", "pthread_cond_", "pthread_mutex_",
                                 "gettime", "__tls_get_addr"));
}

/* A stripped runtime has no names for the functions that its entry points jump to, so the name
 * comes from the caller's instruction if it can. */
static const char *entry_name(struct model *model, uint32_t first_of_runtime)
{
    uint32_t caller = model->builder.paths.items[first_of_runtime].parent;
    const char *callee = stack_builder_callee_name(&model->builder, caller);
    return callee && starts_with_any(callee, WORDS("GOMP_", "omp_", "__kmp"))
               ? callee
               : name_of(model, first_of_runtime);
}

static bool opens_region(const char *entry)
{
    return starts_with_any(entry, WORDS("GOMP_parallel", "__kmpc_fork_"));
}

static struct openmp_shape extend_shape(struct model *model, struct openmp_shape caller,
                                        uint32_t path)
{
    struct openmp_shape shape = caller;
    shape.is_runtime = is_runtime(model, path);
    shape.has_runtime |= shape.is_runtime;
    if (shape.is_runtime && !caller.has_program)
        shape.is_worker = true;
    else if (shape.is_runtime && !caller.is_runtime && opens_region(entry_name(model, path)))
        shape.opener = model->builder.paths.items[path].parent;
    bool leaves_runtime = !shape.is_runtime && caller.is_runtime && !serves_wait(model, path);
    if (leaves_runtime && may_be_body(model, path))
        shape.body = name_of(model, path);
    if (!shape.is_runtime && !caller.has_program)
        shape.has_program = shape.is_worker ? leaves_runtime : !starts_thread(model, path);
    return shape;
}

struct openmp_shape openmp_shape_of(struct model *model, uint32_t path)
{
    struct openmp_paths *paths = &model->openmp;
    for (uint32_t next = paths->shapes.count; next <= path; next++) {
        struct path each = model->builder.paths.items[next];
        /* Only recorded paths are asked about, and each of them has a run. */
        struct openmp_shape shape = {.has_program = next != ROOT_PATH};
        if (next > UNATTRIBUTED_PATH && each.run)
            shape = extend_shape(model, paths->shapes.items[each.parent], next);
        ARRAY_PUSH(&paths->shapes, shape);
    }
    return paths->shapes.items[path];
}

static const char *name_wait(const char *entry)
{
    if (opens_region(entry) ||
        holds_any(entry, WORDS("barrier", "GOMP_loop_end", "GOMP_sections_end", "GOMP_single_copy",
                               "_reduce", "copyprivate")))
        return strstr(entry, "nowait") ? "<OpenMP runtime>" : "<OpenMP barrier>";
    if (holds_any(entry, WORDS("taskwait", "taskgroup_end", "end_taskgroup", "wait_deps")))
        return "<OpenMP task wait>";
    if (holds_any(entry, WORDS("critical", "_lock", "GOMP_atomic")))
        return "<OpenMP lock>";
    if (holds_any(entry, WORDS("GOMP_ordered", "kmpc_ordered", "doacross")))
        return "<OpenMP ordered wait>";
    return "<OpenMP runtime>";
}

static uint32_t call_named(struct model *model, uint32_t parent, const char *name)
{
    uint32_t function = stack_builder_function(&model->builder, NO_OBJECT, name, NULL, 0);
    return stack_builder_call_function(&model->builder, parent, function, 0, 0);
}

static uint32_t rebuild_path(struct model *model, uint32_t path, uint32_t region, bool is_time)
{
    struct openmp_paths *paths = &model->openmp;
    bool is_worker = paths->shapes.items[path].is_worker;
    /* The call that leads into the program, and the frames from there inwards. */
    paths->frames.count = 0;
    for (; path != ROOT_PATH && (!is_worker || paths->shapes.items[path].has_program);
         path = model->builder.paths.items[path].parent)
        ARRAY_PUSH(&paths->frames, path);
    if (is_worker && region == ROOT_PATH)
        return call_named(model, ROOT_PATH, "<OpenMP idle>");
    uint32_t shown = is_worker ? region : ROOT_PATH;
    const char *wait = is_worker ? "<OpenMP barrier>" : NULL; /* set inside the runtime */
    while (paths->frames.count) {
        uint32_t frame = paths->frames.items[--paths->frames.count];
        if (paths->shapes.items[frame].is_runtime) {
            wait = wait ?: name_wait(entry_name(model, frame));
            continue;
        }
        if (wait && serves_wait(model, frame))
            break;
        wait = NULL;
        shown = stack_builder_call_as(&model->builder, shown, frame);
    }
    return wait ? call_named(model, shown, is_time ? wait : "<OpenMP runtime>") : shown;
}

uint32_t openmp_place(struct model *model, uint32_t path, uint32_t region, bool is_time)
{
    struct openmp_paths *paths = &model->openmp;
    uint32_t number = numbering_get(&paths->placings, (struct key){path, region, is_time});
    if (number == paths->placed.count) {
        uint32_t shown =
            stack_builder_copy_path(&model->builder, rebuild_path(model, path, region, is_time));
        ARRAY_PUSH(&paths->placed, shown);
        *table_insert(&paths->recorded, shown) = path;
    }
    return paths->placed.items[number];
}

uint32_t openmp_recorded_path(const struct openmp_paths *paths, uint32_t path)
{
    const uint64_t *recorded = path == ROOT_PATH ? NULL : table_find(&paths->recorded, path);
    return recorded ? (uint32_t)*recorded : path;
}
