/* Advice about a lock that threads queue for. */
#include "analyzer/model/lock_profile.h"
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/advice/advisor.h"
#include "common/format/records.h"
#include "common/units.h"

#include <inttypes.h>

#define WAITING_SHARE 0.10 /* of the time for which the process ran */

struct lock {
    const struct contention *worst;
    struct wait_totals totals;
};

static void judge_lock(struct advisor *advisor, const struct lock *lock)
{
    const struct contention *worst = lock->worst;
    const struct catalog_process *process = &advisor->catalog->processes.items[worst->process];
    uint64_t run_ns = catalog_selected_ns(
        catalog_experiment_of(advisor->catalog, worst->process), &advisor->view->selection,
        worst->process, worst->thread, (struct time_interval){process->start_ns, process->end_ns});
    double share = lock->totals.total_ns / (double)MAX(run_ns, 1);
    if (share < WAITING_SHARE)
        return;
    AUTO_FREE char *name =
        analysis_variable_name(advisor->view->analysis, worst->process, worst->wait.object);
    if (!name)
        name = string_format("the lock at 0x%" PRIx64, worst->wait.object);
    const struct code_frame *waiter =
        stacks_frame(advisor->stacks, advisor_own_stack(advisor, worst->wait.stack));
    AUTO_FREE char *holder =
        worst->wait.release_stack == ROOT_STACK
            ? NULL
            : view_describe_frame(advisor->view,
                                  advisor_own_stack(advisor, worst->wait.release_stack));
    advisor_add(
        advisor, waiter, MIN(share, 1),
        "Threads waited %" PRIu64 " times for %s, %s in all during a run of %s, longest in %s%s%s.",
        lock->totals.count, name, units_format_time(whole_number(lock->totals.total_ns)).text,
        units_format_time(run_ns).text, advisor_name(advisor, waiter->function),
        holder ? "; it was released in " : "", holder ? holder : "");
}

static struct error *find_contended_locks(struct advisor *advisor)
{
    AUTO_NUMBERING struct numbering keys = {0};
    AUTO_ARRAY ARRAY(struct lock) locks = {0};
    ARRAY_FOREACH(contention, &advisor->profile->locks->contentions) {
        if (!record_wait_is_for_lock(contention->wait.kind))
            continue;
        uint32_t number = numbering_get(
            &keys, (struct key){.first = contention->process, .second = contention->wait.object});
        struct lock *lock = number < locks.count
                                ? &locks.items[number]
                                : ARRAY_PUSH(&locks, (struct lock){.worst = contention});
        wait_totals_add(&lock->totals, &contention->totals);
        if (contention->totals.total_ns > lock->worst->totals.total_ns)
            lock->worst = contention;
    }
    ARRAY_FOREACH(lock, &locks)
        judge_lock(advisor, lock);
    return NULL;
}

static const struct advice_rule lock_rule = {
    .name = "contended-lock",
    .title = "A lock is contended",
    .remedy =
        "Do less while holding it, split it by key, or let each thread work on its own copy and "
        "merge them at the end. `locks` shows the stacks.",
    .apply = find_contended_locks,
};
REGISTRY_ADD(advice_rules, lock_rule);
