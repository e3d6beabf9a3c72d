/* Advice that comes from reading the hot machine code. */
#include "analyzer/reports/advice/advisor.h"
#include "analyzer/reports/call_costs.h"

#define OVERHEAD_SHARE 0.25 /* of a small function's own time */
#define UNOPTIMIZED_SHARE 0.10
#define DIVISION_SHARE 0.05
#define BRIEF_CALL_NS 15.0 /* The call itself is a good part of so short a time. */
enum { MOST_INSTRUCTIONS_TO_INLINE = 32 };

/* The source line to name for an instruction of a hot function. For inlined code this is the
 * instruction's own line, if a recorded stack has it and it is not in a system header; otherwise it
 * is the line of the inlined call. */
static struct code_frame place_of(const struct advisor *advisor, const struct hot_function *hot,
                                  size_t index)
{
    const struct listed_instruction *item = &hot->code.instructions.items[index];
    const struct function *holder = &advisor->stacks->functions.items[hot->function];
    struct code_frame place = {.function = hot->function,
                               .file = item->own_file,
                               .line = item->own_line,
                               .address = item->instruction.address};
    if (!item->innermost.is_inlined || source_is_from_system(item->innermost.file))
        return place;
    for (uint32_t number = 0; number < advisor->stacks->functions.count; number++) {
        const struct function *function = &advisor->stacks->functions.items[number];
        if (function->object == holder->object &&
            strcmp(function->name, item->innermost.function->name) == 0) {
            place.function = number;
            place.file = item->innermost.file;
            place.line = item->innermost.line;
        }
    }
    return place;
}

static bool is_unoptimized(const struct hot_function *hot)
{
    return symbols_optimization_at(hot->code.symbols,
                                   hot->code.instructions.items[0].instruction.address) ==
           SYMBOLS_UNOPTIMIZED;
}

/* Whether the code loops or calls itself. Such a function may do much work in a call, however short
 * its code is. */
static bool repeats(const struct machine_code *code)
{
    ARRAY_FOREACH(item, &code->instructions)
        if (item->instruction.target <= item->instruction.address &&
            machine_code_find(code, item->instruction.target))
            return true;
    return false;
}

/* A sample's address is that of the instruction after the one that was running. So a sample at the
 * entry is time spent in the call instruction. */
static double entry_and_exit_ns(const struct hot_function *hot)
{
    const struct listed_instruction *items = hot->code.instructions.items;
    double total_ns = hot->instruction_ns[0];
    for (size_t i = 1; i < hot->code.instructions.count; i++) {
        enum instruction_kind before = items[i - 1].instruction.kind;
        enum instruction_kind own = items[i].instruction.kind;
        if (before == INSTRUCTION_FRAME ||
            (before != INSTRUCTION_DIVIDE &&
             (own == INSTRUCTION_RETURN || own == INSTRUCTION_FRAME)))
            total_ns += hot->instruction_ns[i];
    }
    return total_ns;
}

/* Counted calls tell how long one takes. Without them, that is guessed from where the samples fall.
 * Returns the evidence, or NULL if calls do not matter. */
static char *judge_calls(const struct hot_function *hot, const struct counted_costs *costs)
{
    double calls = call_costs_count(costs, hot->function);
    double call_ns = call_costs_ns(costs, hot->function, true);
    if (calls > 0)
        return call_ns > BRIEF_CALL_NS
                   ? NULL
                   : string_format("it was called %.0f times, for %.1f ns a call", calls, call_ns);
    double overhead = entry_and_exit_ns(hot) / hot->cpu_ns;
    return repeats(&hot->code) || overhead < OVERHEAD_SHARE
               ? NULL
               : string_format("%.0f%% of that is in its entry and exit", 100 * overhead);
}

static struct error *find_small_functions(struct advisor *advisor)
{
    CLEANUP(call_costs_deinit) struct counted_costs costs;
    call_costs_init(&costs, advisor->view, advisor->profile);
    ARRAY_FOREACH(hot, &advisor->hot) {
        size_t count = hot->code.instructions.count;
        if (count == 0 || count > MOST_INSTRUCTIONS_TO_INLINE || is_unoptimized(hot) ||
            hot->code.instructions.items[0].innermost.function->kind != SYMBOLS_FUNCTION_NAMED)
            continue;
        AUTO_FREE char *evidence = judge_calls(hot, &costs);
        if (!evidence)
            continue;
        const struct function *function = &advisor->stacks->functions.items[hot->function];
        struct code_frame place = {.function = hot->function,
                                   .file = function->file,
                                   .line = function->line,
                                   .address = hot->code.instructions.items[0].instruction.address};
        double share = advisor_cpu_share(advisor, hot->cpu_ns);
        advisor_add(advisor, &place, share,
                    "%s has %zu instructions and takes %.1f%% of the CPU time; %s.",
                    advisor_name(advisor, hot->function), count, 100 * share, evidence);
    }
    return NULL;
}

static const struct advice_rule inline_rule = {
    .name = "inline-candidate",
    .title = "A small hot function is worth inlining",
    .remedy = "Define it as `static inline` where its callers see it, or link with -flto. If it is "
              "called through a pointer, call it directly or hand it many items at once.",
    .apply = find_small_functions,
};
REGISTRY_ADD(advice_rules, inline_rule);

static void check_optimization(struct advisor *advisor, uint32_t object)
{
    const struct stacks *stacks = advisor->stacks;
    struct symbols *symbols = stacks->objects.items[object].symbols;
    AUTO_FREE double *costs = memory_allocate_array(stacks->functions.count, sizeof *costs);
    const struct code_frame *hottest = NULL;
    double total_ns = 0;
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        double cost = sums_get(&advisor->profile->by_stack, METRIC_CPU, stack);
        const struct code_frame *frame = stacks_frame(stacks, stack);
        if (cost == 0 || stacks_function(stacks, stack)->object != object ||
            symbols_optimization_at(symbols, frame->address) != SYMBOLS_UNOPTIMIZED)
            continue;
        total_ns += cost;
        costs[frame->function] += cost;
        if (!hottest || costs[frame->function] > costs[hottest->function])
            hottest = frame;
    }
    if (!hottest || !advisor_is_hot(advisor, total_ns, UNOPTIMIZED_SHARE))
        return;
    const struct function *function = &stacks->functions.items[hottest->function];
    struct symbols_range range;
    symbols_code_at(symbols, hottest->address, &range);
    struct code_frame place = {.function = hottest->function,
                               .file = function->file,
                               .line = function->line,
                               .address = range.start};
    double share = advisor_cpu_share(advisor, total_ns);
    advisor_add(
        advisor, &place, share,
        "%.1f%% of the CPU time is in code of %s that was compiled with -O0, most of all in %s.",
        100 * share, stacks->objects.items[object].name, advisor_name(advisor, place.function));
}

static struct error *find_unoptimized_code(struct advisor *advisor)
{
    for (uint32_t object = 0; object < advisor->stacks->objects.count; object++)
        if (advisor->stacks->objects.items[object].symbols)
            check_optimization(advisor, object);
    return NULL;
}

static const struct advice_rule optimization_rule = {
    .name = "unoptimized",
    .title = "Hot code was built without optimisation",
    .remedy = "Build with -O2 -g and measure again before changing any code.",
    .apply = find_unoptimized_code,
};
REGISTRY_ADD(advice_rules, optimization_rule);

/* The timer interrupts only after a division has ended, so its samples have the address of the next
 * instruction. */
static double division_ns(const struct hot_function *hot, size_t index)
{
    const struct listed_instruction *items = hot->code.instructions.items;
    if (items[index].instruction.kind != INSTRUCTION_DIVIDE)
        return 0;
    bool has_next = index + 1 < hot->code.instructions.count &&
                    items[index + 1].instruction.kind != INSTRUCTION_DIVIDE;
    return hot->instruction_ns[index] + (has_next ? hot->instruction_ns[index + 1] : 0);
}

static struct error *find_divisions(struct advisor *advisor)
{
    ARRAY_FOREACH(hot, &advisor->hot) {
        double total_ns = 0;
        size_t hottest = 0;
        for (size_t i = 0; i < hot->code.instructions.count; i++) {
            total_ns += division_ns(hot, i);
            hottest = division_ns(hot, i) > division_ns(hot, hottest) ? i : hottest;
        }
        if (!advisor_is_hot(advisor, total_ns, DIVISION_SHARE))
            continue;
        struct code_frame place = place_of(advisor, hot, hottest);
        double share = advisor_cpu_share(advisor, total_ns);
        advisor_add(advisor, &place, share,
                    "Division in %s takes %.1f%% of the CPU time, most of all `%s`.",
                    advisor_name(advisor, hot->function), 100 * share,
                    hot->code.instructions.items[hottest].instruction.text);
    }
    return NULL;
}

static const struct advice_rule division_rule = {
    .name = "hot-division",
    .title = "A division is hot",
    .remedy = "Make the divisor a constant or a power of two, multiply by a reciprocal that is "
              "computed once, or divide outside the loop.",
    .apply = find_divisions,
};
REGISTRY_ADD(advice_rules, division_rule);
