/* Advice that the profile itself is not to be trusted. */
#include "analyzer/reports/advice/waiting.h"

#include <inttypes.h>
#include <math.h>

#define TRUNCATED_SHARE 0.05
#define UNATTRIBUTED_SHARE 0.25
#define STANDARD_ERRORS 1.96 /* for 95% confidence */
enum { FEWEST_SAMPLES = 100 };

static struct error *find_thin_data(struct advisor *advisor)
{
    uint64_t count = advisor->profile->clock_sample_count;
    double unattributed = advisor_cpu_share(
        advisor, sums_get(&advisor->profile->by_stack, METRIC_CPU, UNATTRIBUTED_STACK));
    if (!advisor->catalog->metrics[METRIC_CPU].is_recorded || waiting_explains_run(advisor))
        return NULL;
    /* The error is greatest for a share of one half. */
    if (count < FEWEST_SAMPLES)
        advisor_add(advisor, NULL, 1,
                    "The number of clock samples is only %" PRIu64
                    ", so a share may be off by %.0f points.",
                    count, MIN(100, 50 * STANDARD_ERRORS / sqrt((double)MAX(count, 1))));
    else if (unattributed >= UNATTRIBUTED_SHARE)
        advisor_add(advisor, NULL, unattributed,
                    "%.1f%% of the CPU time has no stack, because threads ended or stopped before "
                    "their next sample.",
                    100 * unattributed);
    return NULL;
}

static const struct advice_rule thin_rule = {
    .name = "thin-data",
    .title = "The data is too thin to trust",
    .remedy =
        "Record a longer run, select more of it, or sample more often with `collector profile "
        "timer hi` or `cdbx-collect -p hi`.",
    .is_about_data = true,
    .apply = find_thin_data,
};
REGISTRY_ADD(advice_rules, thin_rule);

static struct error *find_truncated_stacks(struct advisor *advisor)
{
    int metric = view_main_metric(advisor->view);
    if (metric < 0 || metric >= METRIC_LIMIT || advisor->profile->totals[metric] <= 0)
        return NULL;
    AUTO_GROUPING struct grouping functions;
    profile_by_function(advisor->profile, advisor->stacks, &functions);
    double share = sums_get(&functions.inclusive, metric, TRUNCATED_FUNCTION) /
                   advisor->profile->totals[metric];
    if (share >= TRUNCATED_SHARE)
        advisor_add(
            advisor, NULL, share,
            "%.1f%% of %s has a stack that ends early, so its outer functions show too little.",
            100 * share, advisor->catalog->metrics[metric].title);
    return NULL;
}

static const struct advice_rule truncated_rule = {
    .name = "truncated-stacks",
    .title = "Too many stacks are truncated to trust inclusive costs",
    .remedy = "Look under <Truncated-stack> in `calltree` for where they end. Build that code with "
              "-fasynchronous-unwind-tables, or give generated code frame pointers.",
    .is_about_data = true,
    .apply = find_truncated_stacks,
};
REGISTRY_ADD(advice_rules, truncated_rule);
