/* The Callgrind format, for KCachegrind and callgrind_annotate. Readers add up repeated entries,
 * so each stack writes its own cost and the call that leads to it. */
#include "analyzer/export/support.h"
#include "common/table.h"
#include "common/text.h"

#include <ctype.h>
#include <math.h>

struct callgrind {
    FILE *output;
    const struct stacks *stacks;
    number_array metrics;
    number_array named_objects, named_functions; /* a name is written once, then only its number */
    struct table files;                          /* by the address of the path */
};

static void put_name(struct callgrind *out, const char *key, uint64_t number, const char *new_name)
{
    AUTO_FREE char *safe = text_safe(new_name ? new_name : "");
    fprintf(out->output, "%s=(%lu)%s%s\n", key, number, new_name ? " " : "", safe);
}

static void put_file(struct callgrind *out, const char *key, const char *path)
{
    uint64_t *number = table_insert(&out->files, (uintptr_t)path);
    bool is_new = !*number;
    if (is_new)
        *number = out->files.count;
    put_name(out, key, *number, !is_new ? NULL : path ? path : "???");
}

/* `keys` name the object, the file and the function. */
static void put_function(struct callgrind *out, const char *const keys[3], uint32_t stack)
{
    uint32_t number = stacks_frame(out->stacks, stack)->function;
    const struct function *function = &out->stacks->functions.items[number];
    const char *path = out->stacks->objects.items[function->object].path;
    put_name(out, keys[0], function->object + 1,
             !export_mark(&out->named_objects, function->object) ? NULL
             : *path                                             ? path
                                                                 : "???");
    put_file(out, keys[1], function->file);
    put_name(out, keys[2], number + 1,
             export_mark(&out->named_functions, number) ? function->name : NULL);
}

/* A line of another file than the function's would make readers split the function in two. */
static uint32_t line_of(const struct stacks *stacks, uint32_t stack)
{
    const struct code_frame *frame = stacks_frame(stacks, stack);
    const struct function *function = stacks_function(stacks, stack);
    return frame->file == function->file ? frame->line : function->line;
}

static void put_costs(struct callgrind *out, uint32_t line, const struct sums *sums, uint32_t stack)
{
    fprintf(out->output, "%u", line);
    ARRAY_FOREACH(metric, &out->metrics)
        fprintf(out->output, " %lld", llround(sums_get(sums, *metric, stack)));
    putc('\n', out->output);
}

static bool is_recursive(const struct stacks *stacks, uint32_t stack)
{
    uint32_t function = stacks_frame(stacks, stack)->function;
    while ((stack = stacks->stacks.items[stack].parent) != ROOT_STACK)
        if (stacks_frame(stacks, stack)->function == function)
            return true;
    return false;
}

static void put_stack(struct callgrind *out, const struct grouping *costs, uint32_t stack)
{
    static const char *const own_keys[] = {"ob", "fl", "fn"}, *const callee_keys[] = {"cob", "cfl",
                                                                                      "cfn"};
    if (sums_has_any(&costs->exclusive, stack)) {
        put_function(out, own_keys, stack);
        put_costs(out, line_of(out->stacks, stack), &costs->exclusive, stack);
    }
    if (stack == ROOT_STACK || !sums_has_any(&costs->inclusive, stack))
        return;
    uint32_t caller = out->stacks->stacks.items[stack].parent;
    put_function(out, own_keys, caller);
    put_function(out, callee_keys, stack);
    /* Samples do not count calls. A recursive call costs nothing, so that it counts once. */
    fprintf(out->output, "calls=1 %u\n", stacks_function(out->stacks, stack)->line);
    put_costs(out, line_of(out->stacks, caller),
              is_recursive(out->stacks, stack) ? &(struct sums){0} : &costs->inclusive, stack);
}

static void put_header(struct callgrind *out, const struct catalog *catalog,
                       const struct profile *profile)
{
    fprintf(out->output, "# callgrind format\nversion: 1\ncreator: %s\npositions: line\nevents:",
            PACKAGE_STRING);
    ARRAY_FOREACH(metric, &out->metrics) {
        putc(' ', out->output);
        for (const char *next = catalog->metrics[*metric].name; *next; next++)
            putc(isalnum((unsigned char)*next) ? *next : '_', out->output);
        fputs(catalog->metrics[*metric].unit == UNIT_NANOSECONDS ? "_ns" : "", out->output);
    }
    fputs("\nsummary:", out->output);
    ARRAY_FOREACH(metric, &out->metrics)
        fprintf(out->output, " %lld", llround(profile->totals[*metric]));
    fputs("\n\n", out->output);
}

static void callgrind_deinit(struct callgrind *out)
{
    ARRAY_DEINIT(&out->metrics);
    ARRAY_DEINIT(&out->named_objects);
    ARRAY_DEINIT(&out->named_functions);
    table_deinit(&out->files);
}

static struct error *write_callgrind(const struct view *view, FILE *output)
{
    CLEANUP(callgrind_deinit)
    struct callgrind out = {.output = output, .stacks = analysis_stacks(view->analysis)};
    const struct profile *profile;
    TRY(export_metrics(view, &out.metrics));
    TRY(view_profile(view, &profile));
    size_t count = out.stacks->stacks.count;
    AUTO_FREE uint32_t *itself = memory_allocate_array(count, sizeof *itself);
    for (uint32_t stack = 0; stack < count; stack++)
        itself[stack] = stack;
    AUTO_GROUPING struct grouping costs;
    profile_group(profile, out.stacks, itself, count, &costs);

    put_header(&out, analysis_catalog(view->analysis), profile);
    for (uint32_t stack = 0; stack < count; stack++)
        put_stack(&out, &costs, stack);
    return NULL;
}

static const struct exporter callgrind = {
    .name = "callgrind",
    .write = write_callgrind,
};
REGISTRY_ADD(exporters, callgrind);
