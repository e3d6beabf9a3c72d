#include "debugger/events/handler_probes.h"

#include "common/name_pool.h"
#include "debugger/control/breakpoint.h"
#include "debugger/control/family.h"
#include "debugger/control/observer.h"
#include "debugger/events/handler_filter.h"
#include "debugger/process/probe.h"

/* Sites within this many bytes of each other may need the same window, so they share a probe. */
enum { CLUSTER_BYTES = 8, LARGEST_CLUSTER = 16 };

struct handler_probes {
    struct handler_set *set;
    struct debugger *debugger;
    bool has_retry;          /* a refusal may not hold at the next stop */
    uint64_t retries;        /* counts the resumptions at which one was due */
    uint64_t module_changes; /* in any process */
    struct handler_budgets budgets;
    struct name_pool reasons;
};

/* One place of one handler. */
struct site_use {
    struct breakpoint_location location;
    struct handler *handler;
    uint64_t key; /* 0 if the handler wants no filter */
};

typedef ARRAY(struct site_use) site_use_array;

/* The uses of sites that are close together. */
struct site_cluster {
    const struct site_use *first, *end;
    uint64_t key;
};

struct cluster_build {
    struct handler_probes *probes;
    struct process *process;
    ARRAY(struct site_filter) filters;
    struct filter_clause *clauses; /* room for every use */
    size_t clause_count;
    ARRAY(struct probe_program) programs;
    bool depends_on_modules, is_temporary;
};

static uint64_t mix(uint64_t key, uint64_t part)
{
    return hash_number(key + part + 1) | 1;
}

/* Why the process can have no filter now, or NULL. */
static const char *find_obstacle(const struct handler_probes *probes, const struct process *process)
{
    if (!debugger_uses_probes(probes->debugger))
        return "\"dbxenv probes\" is off";
    if (!debugger_is_linked(probes->debugger))
        return "the program is still being loaded";
    if (sites_are_shared(process))
        return "the memory is shared with the child of a vfork";
    return process->soft.ranges.count ? "a watch without a debug register is set" : NULL;
}

/* Whether the handler wants a filter is part of the result, and so are its places. */
static uint64_t list_uses(const struct handler_probes *probes, struct process *process,
                          site_use_array *uses)
{
    uint64_t all = 0;
    struct handler *handler;
    for (size_t index = 0; (handler = handler_at(probes->set, index)); index++) {
        if (!handler->breakpoint || !handler->breakpoint->enabled)
            continue;
        uint64_t key =
            handler_filter_is_wanted(handler) ? mix(handler_filter_key(handler, process), 0) : 0;
        all = mix(mix(mix(all, (uint64_t)handler->id), key), handler->breakpoint->locations.count);
        for (size_t at = 0; uses && at < handler->breakpoint->locations.count; at++)
            ARRAY_PUSH(uses,
                       (struct site_use){handler->breakpoint->locations.items[at], handler, key});
    }
    return all;
}

/* Only the last clause at a site may count. */
static int compare_uses(const void *left, const void *right)
{
    const struct site_use *a = left, *b = right;
    return COMPARE(a->location.address, b->location.address)
               ?: COMPARE(handler_filter_counts(a->handler), handler_filter_counts(b->handler))
                      ?: COMPARE(a->handler->id, b->handler->id);
}

static struct site_cluster cluster_from(const struct site_use *first, const site_use_array *uses)
{
    struct site_cluster cluster = {first, first, 0};
    for (size_t sites = 0; cluster.end < uses->items + uses->count; cluster.end++) {
        uint64_t address = cluster.end->location.address;
        uint64_t distance = cluster.end > first ? address - cluster.end[-1].location.address : 0;
        if (distance > CLUSTER_BYTES || (distance && ++sites == LARGEST_CLUSTER))
            break;
        cluster.key = mix(mix(cluster.key, address), cluster.end->key);
    }
    return cluster;
}

static const struct site_use *next_site(const struct site_use *use, const struct site_use *end)
{
    uint64_t address = use->location.address;
    while (use < end && use->location.address == address)
        use++;
    return use;
}

static void refuse(struct cluster_build *build, uint64_t address, struct error *error)
{
    struct site *site = site_find(build->process, address);
    if (site)
        site->obstacle = name_pool_add(&build->probes->reasons, error->message);
    build->depends_on_modules = true;
    build->is_temporary |= error->kind == ERROR_STATE;
    error_destroy(error);
}

static struct error *add_filter(struct cluster_build *build, const struct site_use *use,
                                const struct site_use *end)
{
    struct site_filter filter = {use->location.address,
                                 .clauses = build->clauses + build->clause_count};
    bool is_partial = false;
    for (const struct site_use *each = use; each < end; each++)
        if (!each->key)
            return error_format("handler %d needs every hit there", each->handler->id);
    for (; use < end; use++, filter.count++) {
        struct handler_clause made;
        struct error *error =
            handler_filter_make(use->handler, build->process, &use->location,
                                use + 1 == end ? &build->probes->budgets : NULL, &made);
        ARRAY_PUSH(&build->programs, made.program);
        TRY(error);
        build->clauses[build->clause_count++] = made.clause;
        build->depends_on_modules |= made.program.is_bound;
        is_partial |= made.program.is_partial;
    }
    struct site *site = site_find(build->process, filter.address);
    if (!site || !site->users)
        return error_format("the breakpoint could not be set");
    site->is_filtered_in_part = is_partial;
    ARRAY_PUSH(&build->filters, filter);
    return NULL;
}

static void plant(struct cluster_build *build)
{
    struct process *process = build->process;
    struct site_filter *filters = build->filters.items;
    size_t count = build->filters.count;
    struct module *module = process_module_at(process, filters->address);
    /* A process that the debugger has launched is killed with it. */
    uint64_t owner_word =
        process->attached ? handler_budgets_owner_word(&build->probes->budgets, process) : 0;
    ARRAY_FOREACH(filter, &build->filters)
        filter->owner_word = owner_word;
    if (count > 1 && !error_occurred(probe_add_filters(module, filters, count)))
        return;
    ARRAY_FOREACH(filter, &build->filters) {
        struct error *error = probe_add_filters(module, filter, 1);
        if (error)
            refuse(build, filter->address, error);
    }
}

static void build_cluster(struct handler_probes *probes, struct process *process,
                          struct site_cluster cluster)
{
    struct cluster_build build = {
        probes, process,
        .clauses = memory_allocate((size_t)(cluster.end - cluster.first) * sizeof *build.clauses)};
    for (const struct site_use *use = cluster.first, *end; use < cluster.end; use = end) {
        end = next_site(use, cluster.end);
        struct error *error = add_filter(&build, use, end);
        if (error)
            refuse(&build, use->location.address, error);
    }
    if (build.filters.count)
        plant(&build);
    uint64_t key =
        build.depends_on_modules ? mix(cluster.key, probes->module_changes) : cluster.key;
    for (const struct site_use *use = cluster.first; use < cluster.end; use++) {
        struct site *site = site_find(process, use->location.address);
        if (site)
            site->filter_key = build.is_temporary ? 0 : key;
    }
    probes->has_retry |= build.is_temporary;
    ARRAY_FOREACH(program, &build.programs)
        probe_program_deinit(program);
    ARRAY_DEINIT(&build.programs);
    ARRAY_DEINIT(&build.filters);
    free(build.clauses);
}

static bool is_current(const struct handler_probes *probes, const struct process *process,
                       struct site_cluster cluster)
{
    for (const struct site_use *use = cluster.first; use < cluster.end; use++) {
        const struct site *site = site_find(process, use->location.address);
        if (!site || (site->filter_key != cluster.key &&
                      site->filter_key != mix(cluster.key, probes->module_changes)))
            return false;
    }
    return true;
}

#define CLUSTER_FOREACH(cluster, uses)                                                             \
    for (struct site_cluster cluster = cluster_from((uses)->items, uses);                          \
         (cluster).first != (cluster).end; (cluster) = cluster_from((cluster).end, uses))

/* Returns false if the process has changed meanwhile. */
static bool remove_stale(const struct handler_probes *probes, struct process *process,
                         const site_use_array *uses)
{
    CLEANUP(table_deinit) struct table kept = {0};
    AUTO_ARRAY ARRAY(uint64_t) stale = {0};
    CLUSTER_FOREACH(cluster, uses)
    if (is_current(probes, process, cluster))
        for (const struct site_use *use = cluster.first; use < cluster.end; use++)
            table_insert(&kept, use->location.address);
    ARRAY_FOREACH(site, &process->sites.all) {
        if (table_find(&kept, site->patch.address))
            continue;
        site->filter_key = 0;
        if (site->filter)
            ARRAY_PUSH(&stale, site->patch.address);
    }
    if (stale.count && !probes_stop_threads(process))
        return false;
    ARRAY_FOREACH(address, &stale)
        if (site_find(process, *address)->filter)
            probe_remove(process, site_find(process, *address)->filter);
    return true;
}

static void rebuild(struct handler_probes *probes, struct process *process)
{
    AUTO_ARRAY site_use_array uses = {0};
    ARRAY_RESERVE(&uses, 1);
    if (!find_obstacle(probes, process))
        list_uses(probes, process, &uses);
    ARRAY_SORT(&uses, compare_uses);
    if (!remove_stale(probes, process, &uses))
        return;
    CLUSTER_FOREACH(cluster, &uses)
    if (!is_current(probes, process, cluster))
        build_cluster(probes, process, cluster);
    for (const struct site_use *use = uses.items, *end; use < uses.items + uses.count; use = end) {
        end = next_site(use, uses.items + uses.count);
        site_trust_filter(process, use->location.address, (unsigned)(end - use));
    }
}

struct handler_means handler_probes_means_at(const struct handler_probes *probes,
                                             const struct handler *handler, uint64_t address)
{
    const struct process *process = debugger_process(probes->debugger);
    if (!process_is_live(process) || !handler_filter_is_wanted(handler))
        return (struct handler_means){0};
    const struct site *site = site_find(process, address);
    if (site && site->filter && site->users <= site->filtered_users)
        return (struct handler_means){.probe_count = 1, .is_partial = site->is_filtered_in_part};
    const char *reason = find_obstacle(probes, process)
                             ?: site && !site->filter ? site->obstacle
                                                      : "the debugger itself needs every hit there";
    return (struct handler_means){.trap_count = 1, .reason = reason ?: "the probe had to give way"};
}

static void note_means(const struct handler_probes *probes, struct handler *handler)
{
    struct handler_means all = {0};
    for (size_t at = 0; handler->breakpoint && at < handler->breakpoint->locations.count; at++) {
        struct handler_means one = handler_probes_means_at(
            probes, handler, handler->breakpoint->locations.items[at].address);
        all.probe_count += one.probe_count;
        all.trap_count += one.trap_count;
        all.is_partial |= one.is_partial;
        all.reason = all.reason ?: one.reason;
    }
    handler->probing.means = all;
}

static uint64_t find_signature(const struct handler_probes *probes, struct process *process)
{
    const uint64_t parts[] = {(uintptr_t)find_obstacle(probes, process), probes->retries,
                              probes->module_changes, process->sites.probes.changes};
    uint64_t signature = list_uses(probes, process, NULL);
    for (size_t index = 0; index < COUNT_OF(parts); index++)
        signature = mix(signature, parts[index]);
    return signature;
}

static bool wants_filters(const struct handler_probes *probes)
{
    struct handler *handler;
    for (size_t index = 0; (handler = handler_at(probes->set, index)); index++)
        if (handler_filter_is_wanted(handler))
            return true;
    return false;
}

static void arm(struct handler_probes *probes, struct process *process)
{
    handler_budgets_check(&probes->budgets, process);
    if (!wants_filters(probes) && !probes_have_filter(process))
        return;
    uint64_t signature = find_signature(probes, process);
    if (signature == process->sites.probes.signature)
        return;
    rebuild(probes, process);
    process->sites.probes.signature = signature;
    struct handler *handler;
    for (size_t index = 0; (handler = handler_at(probes->set, index)); index++)
        note_means(probes, handler);
}

void handler_probes_prepare(struct handler_probes *probes)
{
    struct process *process = debugger_process(probes->debugger);
    if (process_is_live(process) && !process_has_running_thread(process))
        arm(probes, process);
}

struct handler_means handler_probes_means(const struct handler_probes *probes,
                                          struct handler *handler)
{
    if (handler->find_means && debugger_is_live(probes->debugger))
        return handler->find_means(handler);
    if (!handler_filter_is_wanted(handler))
        return (struct handler_means){0};
    if (debugger_is_live(probes->debugger))
        note_means(probes, handler);
    return handler->probing.means;
}

static void on_arming(void *data, struct process *process)
{
    struct handler_probes *probes = data;
    arm(probes, process);
    probes->budgets.is_granting = debugger_state(probes->debugger) == RUN_RUNNING;
    handler_budgets_renew(&probes->budgets);
}

static void request_arming(void *data)
{
    debugger_request_arming(((struct handler_probes *)data)->debugger);
}

static void on_resuming(void *data)
{
    struct handler_probes *probes = data;
    probes->retries += probes->has_retry;
    probes->has_retry = false;
    request_arming(probes);
}

static void on_held(void *data)
{
    struct handler_budgets *budgets = handler_probes_budgets(data);
    budgets->is_granting = false;
    handler_budgets_renew(budgets);
}

static void on_stopped(void *data, UNUSED const struct stop *stop)
{
    on_held(data);
}

static void on_calling(void *data, UNUSED struct thread *thread)
{
    handler_probes_budgets(data)->calls++;
    handler_budgets_renew(handler_probes_budgets(data));
}

static void on_called(void *data)
{
    handler_probes_budgets(data)->calls--;
    handler_budgets_renew(handler_probes_budgets(data));
}

static void on_module(void *data, UNUSED struct module *module)
{
    ((struct handler_probes *)data)->module_changes++;
    request_arming(data);
}

static void on_linked(void *data, UNUSED struct process *process)
{
    on_module(data, NULL);
}

static void on_started(void *data, UNUSED struct process *process, UNUSED enum start_origin origin)
{
    handler_budgets_forget(handler_probes_budgets(data), NULL);
    request_arming(data);
}

static void on_executed(void *data, struct process *process)
{
    handler_budgets_forget(handler_probes_budgets(data), process);
    request_arming(data);
}

static void on_process_left(void *data, struct process *process, UNUSED const struct stop *how)
{
    on_executed(data, process);
}

static const struct observer observer = {.started = on_started,
                                         .linked = on_linked,
                                         .resuming = on_resuming,
                                         .arming = on_arming,
                                         .stopped = on_stopped,
                                         .calling = on_calling,
                                         .called = on_called,
                                         .module_loaded = on_module,
                                         .module_unloaded = on_module,
                                         .process_left = on_process_left,
                                         .executed = on_executed,
                                         .held = on_held,
                                         .released = request_arming};

struct handler_probes *handler_probes_create(struct handler_set *set, struct debugger *debugger)
{
    struct handler_probes *probes = memory_allocate(sizeof *probes);
    *probes = (struct handler_probes){set, debugger, .budgets.set = set};
    debugger_subscribe(debugger, &observer, probes);
    return probes;
}

void handler_probes_destroy(struct handler_probes *probes)
{
    debugger_unsubscribe(probes->debugger, &observer, probes);
    handler_budgets_deinit(&probes->budgets);
    name_pool_deinit(&probes->reasons);
    free(probes);
}

struct handler_budgets *handler_probes_budgets(struct handler_probes *probes)
{
    return &probes->budgets;
}
