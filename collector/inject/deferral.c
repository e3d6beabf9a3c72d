#include "collector/inject/deferral.h"

#include "collector/inject/safe_point.h"
#include "common/clock.h"
#include "common/macros.h"

static const uint64_t poll_period_ns = 5 * NS_PER_MS;

static void retry(void *context)
{
    struct deferral *deferral = context;
    debugger_hold(deferral->debugger);
    if (deferral->timer && debugger_is_live(deferral->debugger))
        deferral->retry(deferral->context);
}

static void on_return(void *context, struct thread *thread)
{
    struct deferral_watch *watch = context;
    watch->watch = NULL;
    if (thread)
        retry(watch->deferral);
}

void deferral_arm(struct deferral *deferral)
{
    struct debugger *debugger = deferral->debugger;
    const struct process *process = debugger_process(debugger);
    if (deferral->timer || !process->thread_count)
        return;
    deferral->since_ns = clock_now_ns();
    deferral->timer = loop_add_timer(debugger_loop(debugger), poll_period_ns, retry, deferral);
    /* The mappings affect only the verdict on the stack's size, which has no exit address. */
    const struct process_mappings mappings = {0};
    struct deferral_watch *watch = deferral->watches;
    for (size_t i = 0;
         i < process->thread_count && watch < deferral->watches + DEFERRAL_WATCH_LIMIT; i++) {
        struct safe_point point = safe_point_judge(process->threads[i], &mappings);
        if (!point.exit_address)
            continue;
        watch->deferral = deferral;
        /* If the watch cannot be set, the timer still retries. */
        error_destroy(return_watch_create(debugger, process->threads[i], point.exit_address,
                                          point.exit_stack_pointer, on_return, watch,
                                          &watch->watch));
        watch++;
    }
}

void deferral_disarm(struct deferral *deferral)
{
    if (!deferral->timer)
        return;
    deferral->waited_ns += clock_now_ns() - deferral->since_ns;
    loop_remove(TAKE(deferral->timer));
    for (size_t i = 0; i < DEFERRAL_WATCH_LIMIT; i++)
        return_watch_cancel(TAKE(deferral->watches[i].watch));
}

bool deferral_is_overdue(const struct deferral *deferral)
{
    return deferral->waited_ns >= DEFERRAL_TIMEOUT_S * NS_PER_S;
}

struct thread *deferral_thread_to_keep(struct debugger *debugger)
{
    enum stop_reason reason = debugger_last_stop(debugger)->reason;
    return reason == STOP_ATTACHED || reason == STOP_INTERRUPTED ? NULL : debugger_thread(debugger);
}
