/* Advice about filling, copying and allocating memory. */
#include "analyzer/model/heap_profile.h"
#include "analyzer/model/numbering.h"
#include "analyzer/reports/advice/advisor.h"
#include "common/arch/arch.h"
#include "common/clock.h"
#include "common/text.h"

#define COPYING_SHARE 0.20        /* of the CPU time, for all callers together */
#define COPYING_CALLER_SHARE 0.05 /* and for one to be named */
#define SHORT_LIVED_SHARE 0.10    /* of all allocations, from one line */
enum {
    FEWEST_SHORT_LIVED = 10000,
    LONGEST_CPU_NS_PER_ALLOCATION = 20 * NS_PER_US,
    RESOLVER_COUNT = 4
};

struct advised_site {
    const struct code_frame *frame;
    const char *routine;
    double amount, bytes;
    uint32_t costliest_stack;
    double costliest_amount;
};

/* The indirect functions of a C library that fill or copy. */
struct resolvers {
    struct symbols *symbols;
    struct symbols_symbol list[RESOLVER_COUNT];
};

/* Sums by source line or, without one, by address. */
struct advised_sites {
    struct numbering keys;
    ARRAY(struct advised_site) list;
};

static struct advised_site *sites_get(struct advised_sites *sites, const struct code_frame *frame,
                                      const char *routine)
{
    struct key key = {frame->function, frame->line ? frame->line : frame->address,
                      (uintptr_t)routine};
    uint32_t number = numbering_get(&sites->keys, key);
    if (number == sites->list.count)
        ARRAY_PUSH(&sites->list, (struct advised_site){.frame = frame, .routine = routine});
    return &sites->list.items[number];
}

static void sites_deinit(struct advised_sites *sites)
{
    numbering_deinit(&sites->keys);
    ARRAY_DEINIT(&sites->list);
}

/* What a name such as "__memmove_avx_unaligned_erms" or "memset@plt" comes down to, or NULL. */
static const char *routine_of_name(const char *name)
{
    static const char fill[] = "memset";
    static const char copy[] = "memcpy or memmove";
    static const char *const routines[][2] = {
        {"memset", fill}, {"bzero", fill}, {"memcpy", copy}, {"memmove", copy}, {"mempcpy", copy}};
    bool is_internal = name[0] == '_';
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(routines); i++) {
        if (!text_starts_with(name, routines[i][0]))
            continue;
        char next = name[strlen(routines[i][0])];
        if (next == '\0' || next == '@' || (next == '_' && is_internal))
            return routines[i][1];
    }
    return NULL;
}

/* In a stripped C library the implementations of memcpy and memset have no symbols, but the
 * resolvers that choose among them do. */
static const char *routine_of_unnamed(struct resolvers *resolvers, struct symbols *symbols,
                                      uint64_t address)
{
    static const char *const names[RESOLVER_COUNT] = {"memset", "memcpy", "memmove", "mempcpy"};
    if (resolvers->symbols != symbols) {
        *resolvers = (struct resolvers){.symbols = symbols};
        for (size_t i = 0; i < RESOLVER_COUNT; i++)
            symbols_find_export(symbols, names[i], &resolvers->list[i]);
    }
    for (size_t i = 0; i < RESOLVER_COUNT; i++)
        if (symbols_is_variant_of(symbols, &resolvers->list[i], address))
            return routine_of_name(names[i]);
    return NULL;
}

static bool is_in_libc(const struct stacks *stacks, uint32_t stack)
{
    return text_starts_with(stacks->objects.items[stacks_function(stacks, stack)->object].name,
                            "libc.so");
}

/* The routine that the innermost frame of `stack` is running, or NULL. */
static const char *routine_of_stack(const struct stacks *stacks, struct resolvers *resolvers,
                                    uint32_t stack)
{
    const struct function *function = stacks_function(stacks, stack);
    const struct load_object *object = &stacks->objects.items[function->object];
    uint64_t address = stacks_frame(stacks, stack)->address;
    const char *routine = routine_of_name(function->name);
    struct instruction instruction;
    if (routine || !object->symbols)
        return routine;
    /* The compiler may have expanded memset or memcpy in line. */
    if (symbols_decode(object->symbols, address, &instruction)) {
        if (instruction.kind == INSTRUCTION_FILL)
            return routine_of_name("memset");
        if (instruction.kind == INSTRUCTION_COPY)
            return routine_of_name("memcpy");
    }
    return function->name[0] == '<' && is_in_libc(stacks, stack)
               ? routine_of_unnamed(resolvers, object->symbols, address)
               : NULL;
}

/* Skips kernel frames, so that a page fault counts towards the copy that caused it, and a copy
 * inside the kernel does not count as the program's. */
static uint32_t outside_kernel(const struct stacks *stacks, uint32_t stack)
{
    while (stack != ROOT_STACK && arch_is_kernel_address(stacks_frame(stacks, stack)->address))
        stack = stacks->stacks.items[stack].parent;
    return stack;
}

static struct error *find_copying(struct advisor *advisor)
{
    const struct stacks *stacks = advisor->stacks;
    CLEANUP(sites_deinit) struct advised_sites sites = {0};
    double total_ns = 0;
    struct resolvers resolvers = {0};
    for (uint32_t sampled = 0; sampled < stacks->stacks.count; sampled++) {
        double cost = sums_get(&advisor->profile->by_stack, METRIC_CPU, sampled);
        uint32_t stack = outside_kernel(stacks, sampled);
        const char *routine = cost > 0 ? routine_of_stack(stacks, &resolvers, stack) : NULL;
        if (!routine)
            continue;
        /* In a static program, or with a private C library, the routine counts as own code. */
        bool is_called =
            routine_of_name(stacks_function(stacks, stack)->name) || is_in_libc(stacks, stack);
        uint32_t caller =
            advisor_own_stack(advisor, is_called ? stacks->stacks.items[stack].parent : stack);
        sites_get(&sites, stacks_frame(stacks, caller), routine)->amount += cost;
        total_ns += cost;
    }
    if (!advisor_is_hot(advisor, total_ns, COPYING_SHARE))
        return NULL;
    ARRAY_FOREACH(site, &sites.list) {
        double share = advisor_cpu_share(advisor, site->amount);
        if (share >= COPYING_CALLER_SHARE)
            advisor_add(advisor, site->frame, share,
                        "%.1f%% of the CPU time is in %s, called from %s.", 100 * share,
                        site->routine, advisor_name(advisor, site->frame->function));
    }
    return NULL;
}

static const struct advice_rule copying_rule = {
    .name = "memset-memcpy",
    .title = "Filling or copying memory dominates",
    .remedy =
        "Clear or copy only the part that is used, pass a pointer in place of a copy, or keep "
        "the buffer from one use to the next.",
    .apply = find_copying,
};
REGISTRY_ADD(advice_rules, copying_rule);

/* The library function that the program's own code called on the way to `stack`, or NULL. */
static const char *library_entry(struct advisor *advisor, uint32_t stack)
{
    const struct stacks *stacks = advisor->stacks;
    uint32_t own = advisor_own_stack(advisor, stack);
    if (own == stack)
        return NULL;
    while (stacks->stacks.items[stack].parent != own)
        stack = stacks->stacks.items[stack].parent;
    return advisor_name(advisor, stacks_frame(stacks, stack)->function);
}

static struct error *find_short_lived(struct advisor *advisor)
{
    const struct heap_profile *heap = advisor->profile->heap;
    CLEANUP(sites_deinit) struct advised_sites sites = {0};
    struct analysis *analysis = advisor->view->analysis;
    for (uint32_t path = 0; path < analysis_path_count(analysis); path++) {
        struct heap_amount amount = heap_profile_short_lived(heap, path);
        if (amount.count == 0)
            continue;
        uint32_t stack = analysis_path_stack(analysis, path);
        struct advised_site *site = sites_get(
            &sites, stacks_frame(advisor->stacks, advisor_own_stack(advisor, stack)), NULL);
        site->amount += amount.count;
        site->bytes += amount.bytes;
        if (amount.count > site->costliest_amount) {
            site->costliest_amount = amount.count;
            site->costliest_stack = stack;
        }
    }
    const double *totals = advisor->profile->totals;
    ARRAY_FOREACH(site, &sites.list) {
        double share = site->amount / totals[METRIC_HEAP_ALLOC_COUNT];
        if (site->amount < FEWEST_SHORT_LIVED || share < SHORT_LIVED_SHARE ||
            totals[METRIC_CPU] / site->amount > LONGEST_CPU_NS_PER_ALLOCATION)
            continue;
        const char *library = library_entry(advisor, site->costliest_stack);
        advisor_add(advisor, site->frame, share,
                    "%s allocates %.0f blocks of %.0f bytes on average that are released almost at "
                    "once: %.1f%% of all allocations%s%s.",
                    advisor_name(advisor, site->frame->function), site->amount,
                    site->bytes / site->amount, 100 * share, library ? ". It does so through " : "",
                    library ? library : "");
    }
    return NULL;
}

static const struct advice_rule short_lived_rule = {
    .name = "short-lived-allocations",
    .title = "A hot path makes short-lived allocations",
    .remedy = "Allocate once outside the loop and reuse the block, or use the stack or an arena.",
    .apply = find_short_lived,
};
REGISTRY_ADD(advice_rules, short_lived_rule);
