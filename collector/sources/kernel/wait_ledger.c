#include "collector/sources/kernel/wait_ledger.h"

static void write_record(struct wait_ledger *ledger, struct offcpu_wait wait, bool is_unplaced,
                         int64_t duration_ns, uint64_t time_ns)
{
    if (duration_ns > 0 && wait.reason != WAIT_FOR_DEBUGGER)
        STREAM_WRITE(tasks_stream(ledger->tasks, ledger->thread), offcpu, time_ns,
                     .stack = wait.stack, .reason = wait.reason,
                     .duration_ns = (uint64_t)duration_ns, .is_unplaced = is_unplaced);
}

void ledger_write(struct wait_ledger *ledger, struct offcpu_wait wait, int64_t duration_ns,
                  uint64_t time_ns)
{
    write_record(ledger, wait, false, duration_ns, time_ns);
    if (wait.reason != WAIT_FOR_DEBUGGER) {
        ledger->last_reason = wait.reason;
        ledger->has_seen_wait = true;
    }
}

void ledger_write_runnable(struct wait_ledger *ledger, uint32_t stack, int64_t duration_ns,
                           uint64_t time_ns)
{
    write_record(ledger, (struct offcpu_wait){stack, OFFCPU_RUNNABLE}, false, duration_ns, time_ns);
}

void ledger_write_unplaced(struct wait_ledger *ledger, bool is_runnable, int64_t duration_ns,
                           uint64_t time_ns)
{
    unsigned reason = ledger->has_seen_wait ? ledger->last_reason : OFFCPU_IDLE;
    write_record(ledger, (struct offcpu_wait){NODE_ROOT, is_runnable ? OFFCPU_RUNNABLE : reason},
                 true, duration_ns, time_ns);
}

static void forget_unseen(struct wait_ledger *ledger)
{
    ledger->unseen_blocked_ns = MIN(ledger->unseen_blocked_ns, 0);
    ledger->unseen_woken_ns = 0;
}

void ledger_place_unseen(struct wait_ledger *ledger, struct offcpu_wait brief, uint64_t time_ns)
{
    ledger_write(ledger, brief, ledger->unseen_blocked_ns, time_ns);
    write_record(ledger, (struct offcpu_wait){brief.stack, OFFCPU_RUNNABLE},
                 brief.stack == NODE_ROOT, ledger->unseen_woken_ns, time_ns);
    ledger->last_brief = brief;
    forget_unseen(ledger);
}

void ledger_give_up_unseen(struct wait_ledger *ledger, uint64_t time_ns)
{
    ledger_write_unplaced(ledger, false, ledger->unseen_blocked_ns, time_ns);
    ledger_write_unplaced(ledger, true, ledger->unseen_woken_ns, time_ns);
    ledger->last_brief.stack = NODE_ROOT;
    forget_unseen(ledger);
}
