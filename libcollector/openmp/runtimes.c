/* Wraps the functions that open a parallel region, in libgomp and in LLVM's and Intel's runtime.
 *
 * They are rebound and not exported, because a process may hold several runtimes, each private to
 * the plug-ins that brought it. Each runtime gets a set of wrappers of its own. A wrapper passes on
 * a body of the library's in place of the program's, so that every thread of the team is seen. */
#include "libcollector/core/dynamic_tables.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/openmp/regions.h"
#include "libcollector/stacks/stack_capture.h"

#include <stdarg.h>
#include <string.h>

/* clang-format off */
#define GNU_OPENERS(X, n) \
    X(n, GOMP_parallel) X(n, GOMP_parallel_reductions) X(n, GOMP_parallel_sections) \
    X(n, GOMP_parallel_loop_static) X(n, GOMP_parallel_loop_dynamic) \
    X(n, GOMP_parallel_loop_guided) X(n, GOMP_parallel_loop_runtime) \
    X(n, GOMP_parallel_loop_nonmonotonic_dynamic) X(n, GOMP_parallel_loop_nonmonotonic_guided) \
    X(n, GOMP_parallel_loop_nonmonotonic_runtime) \
    X(n, GOMP_parallel_loop_maybe_nonmonotonic_runtime)
#define LLVM_OPENERS(X, n) X(n, __kmpc_fork_call) X(n, __kmpc_fork_teams)
#define OPENERS(X, n) GNU_OPENERS(X, n) LLVM_OPENERS(X, n)
#define EACH_RUNTIME(X) X(0) X(1) X(2)
/* clang-format on */

#define OPENER_INDEX(n, name) INDEX_##name,
enum { OPENERS(OPENER_INDEX, 0) OPENER_COUNT };

/* Each of GNU_OPENERS takes at most six more integers, which are passed along. */
typedef unsigned long gnu_opener(void (*body)(void *), void *data, long, long, long, long, long,
                                 long);
typedef void llvm_body(int *thread, int *member, ...);
typedef void llvm_opener(void *place, int count, llvm_body *body, ...);

struct openmp_runtime {
    void *openers[OPENER_COUNT];
    struct openmp_queries queries;
    /* Calls a body with any number of arguments. It stores its frame's address for tools. */
    int (*invoke)(llvm_body *body, int thread, int member, int count, void **arguments,
                  void **frame);
};

#define ONE_MORE(n) +1
static struct openmp_runtime runtimes[0 EACH_RUNTIME(ONE_MORE)];
static _Atomic bool has_callers_to_rebind;

struct gnu_region {
    void *reductions; /* GOMP_parallel_reductions reads this from the start of the body's data */
    void (*body)(void *);
    void *data;
    struct openmp_region region;
};

static void run_gnu_body(void *context)
{
    const struct gnu_region *call = context;
    openmp_region_enter(&call->region);
    call->body(call->data);
}

#define DEFINE_GNU_WRAPPER(n, name)                                                                \
    static unsigned long wrap_##name##_##n(void (*body)(void *), void *data, long a, long b,       \
                                           long c, long d, long e, long f)                         \
    {                                                                                              \
        return open_gnu_region(&runtimes[n], INDEX_##name, MACHINE_FRAME(), body, data,            \
                               (const long[]){a, b, c, d, e, f});                                  \
    }

static __attribute__((noinline)) unsigned long open_gnu_region(const struct openmp_runtime *runtime,
                                                               size_t index,
                                                               const struct machine_frame *frame,
                                                               void (*body)(void *), void *data,
                                                               const long *more)
{
    struct gnu_region call = {.body = body, .data = data, .region.queries = &runtime->queries};
    if (index == INDEX_GOMP_parallel_reductions)
        call.reductions = *(void **)data;
    openmp_region_open(&call.region, frame);
    gnu_opener *open = (gnu_opener *)runtime->openers[index];
    unsigned long result =
        open(run_gnu_body, &call, more[0], more[1], more[2], more[3], more[4], more[5]);
    openmp_region_close(&call.region);
    return result;
}

struct llvm_region {
    const struct openmp_runtime *runtime;
    llvm_body *body;
    int count;
    void **arguments;
    struct openmp_region region;
};

static void run_llvm_body(const int *thread, const int *member, const struct llvm_region *call)
{
    void *frame;
    openmp_region_enter(&call->region);
    call->runtime->invoke(call->body, *thread, *member, call->count, call->arguments, &frame);
}

#define DEFINE_LLVM_WRAPPER(n, name)                                                               \
    static void wrap_##name##_##n(void *place, int count, llvm_body *body, ...)                    \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, body);                                                                 \
        open_llvm_region(&runtimes[n], INDEX_##name, MACHINE_FRAME(), place, count, body,          \
                         arguments);                                                               \
        va_end(arguments);                                                                         \
    }

static __attribute__((noinline)) void open_llvm_region(const struct openmp_runtime *runtime,
                                                       size_t index,
                                                       const struct machine_frame *frame,
                                                       void *place, int count, llvm_body *body,
                                                       va_list list)
{
    void *arguments[count + 1];
    for (int i = 0; i < count; i++)
        arguments[i] = va_arg(list, void *);
    struct llvm_region call = {runtime, body, count, arguments, {.queries = &runtime->queries}};
    openmp_region_open(&call.region, frame);
    ((llvm_opener *)runtime->openers[index])(place, 1, (llvm_body *)(void *)run_llvm_body, &call);
    openmp_region_close(&call.region);
}

#define DEFINE_WRAPPERS(n) GNU_OPENERS(DEFINE_GNU_WRAPPER, n) LLVM_OPENERS(DEFINE_LLVM_WRAPPER, n)
EACH_RUNTIME(DEFINE_WRAPPERS)

#define OPENER_NAME(n, name) #name,
static const char *const opener_names[] = {OPENERS(OPENER_NAME, 0)};

#define WRAPPER_ADDRESS(n, name) (void *)wrap_##name##_##n,
#define WRAPPERS_OF(n) {OPENERS(WRAPPER_ADDRESS, n)},
static void *const wrappers[][OPENER_COUNT] = {EACH_RUNTIME(WRAPPERS_OF)};

/* False if the object is no runtime, or has been wrapped already. */
static bool read_runtime(const struct dynamic_tables *tables, struct openmp_runtime *runtime)
{
    runtime->queries.thread_number = dynamic_tables_function_address(tables, "omp_get_thread_num");
    runtime->queries.team_size = dynamic_tables_function_address(tables, "omp_get_num_threads");
    runtime->invoke = dynamic_tables_function_address(tables, "__kmp_invoke_microtask");
    for (size_t i = 0; i < OPENER_COUNT; i++) {
        bool is_usable = i < INDEX___kmpc_fork_call || runtime->invoke;
        runtime->openers[i] =
            is_usable ? dynamic_tables_function_address(tables, opener_names[i]) : NULL;
        if (binding_range_holds(&library.binding.own, (uintptr_t)runtime->openers[i]))
            return false;
    }
    return runtime->queries.thread_number && runtime->queries.team_size;
}

/* A runtime that is unloaded and loaded again at the same address gets its old place. */
static struct openmp_runtime *claim_place(const struct openmp_runtime *found)
{
    for (struct openmp_runtime *each = runtimes; each < runtimes + COUNT_OF(runtimes); each++) {
        if (!each->queries.team_size)
            *each = *found;
        if (memcmp(each, found, sizeof *found) == 0)
            return each;
    }
    return NULL;
}

/* The global lock keeps two threads from changing the protection of one page. Returns whether the
 * object is a runtime that had not been wrapped. */
static bool redirect_runtime(const struct dynamic_tables *tables)
{
    struct openmp_runtime found;
    if (!read_runtime(tables, &found))
        return false;
    GLOBAL_LOCK_SCOPE();
    const struct openmp_runtime *runtime = claim_place(&found);
    for (size_t i = 0; runtime && i < OPENER_COUNT; i++)
        if (runtime->openers[i])
            dynamic_tables_redirect(tables, dynamic_tables_find_function(tables, opener_names[i]),
                                    wrappers[runtime - runtimes][i]);
    if (runtime)
        has_callers_to_rebind = true;
    return runtime;
}

static void *choose_wrapper(UNUSED void *context, const char *name, void *current)
{
    if (!current || (name[0] != 'G' && name[0] != '_'))
        return current;
    for (size_t runtime = 0; runtime < COUNT_OF(runtimes); runtime++)
        for (size_t i = 0; i < OPENER_COUNT; i++)
            if (runtimes[runtime].openers[i] == current && strcmp(opener_names[i], name) == 0)
                return wrappers[runtime][i];
    return current;
}

/* A runtime's calls of its own openers stay as they are. */
static void rebind_caller(const struct dynamic_tables *tables)
{
    GLOBAL_LOCK_SCOPE();
    if (!dynamic_tables_find_function(tables, "omp_get_num_threads"))
        dynamic_tables_rebind(tables, choose_wrapper, NULL);
}

static bool may_be_runtime(const char *path)
{
    const char *name = strrchr(path, '/');
    return strstr(name ?: path, "omp");
}

static int redirect_listed(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    struct dynamic_tables tables;
    if (may_be_runtime(info->dlpi_name) && dynamic_tables_of_loaded(&tables, info))
        redirect_runtime(&tables);
    return 0;
}

static int rebind_listed(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    struct dynamic_tables tables;
    if (dynamic_tables_of_loaded(&tables, info))
        rebind_caller(&tables);
    return 0;
}

void openmp_wrap_runtimes(void)
{
    dl_iterate_phdr(redirect_listed, NULL);
    if (atomic_exchange(&has_callers_to_rebind, false))
        dl_iterate_phdr(rebind_listed, NULL);
}

static bool open_tables(struct dynamic_tables *tables, const struct dl_find_object *found)
{
    dynamic_tables_init(tables, found->dlfo_link_map->l_addr, found->dlfo_link_map->l_ld);
    return tables->symbols && elf_headers_of_loaded(&tables->headers, found) &&
           !binding_range_holds(&library.binding.own, (uintptr_t)tables->symbols);
}

void openmp_wrap_starter(const void *routine, const struct machine_frame *frame)
{
    enum { MOST_CALLERS = 16 };
    struct dl_find_object found;
    struct dynamic_tables tables;
    if (_dl_find_object((void *)routine, &found) != 0 ||
        !may_be_runtime(found.dlfo_link_map->l_name) || !open_tables(&tables, &found) ||
        !redirect_runtime(&tables))
        return;
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    uint64_t callers[MOST_CALLERS];
    size_t count = stack_capture_addresses(thread, frame, callers, MOST_CALLERS);
    thread_leave(thread);
    const struct link_map *last = NULL;
    for (size_t i = 0; i < count; i++) {
        if (_dl_find_object((void *)callers[i], &found) != 0 || found.dlfo_link_map == last)
            continue;
        last = found.dlfo_link_map;
        if (open_tables(&tables, &found))
            rebind_caller(&tables);
    }
}
