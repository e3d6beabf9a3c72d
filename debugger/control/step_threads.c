/* Keeps a step with its thread, or in Go with its goroutine. */
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/symbols/die.h"
#include "debugger/control/debugger_state.h"
#include "debugger/control/step_state.h"
#include "debugger/process/context.h"

#include <sys/syscall.h>

/* How long a step may keep other threads waiting: while its thread is blocked on a lock, a
 * condition or a child, and in any case, since the thread may also be polling. */
enum { BLOCKED_PATIENCE_S = 1, PATIENCE_S = 5, CHECK_MS = 100 };

/* Go's `g` structure starts with the bounds of the goroutine's stack. */
struct goroutine_stack {
    uint64_t low, high;
};

static bool read_goroutine(struct thread *thread, struct goroutine_stack *stack)
{
    uint64_t stack_pointer = thread_register(thread, REGISTER_SP);
    return process_try_read(thread->process, context_goroutine(thread), stack, sizeof *stack) &&
           stack_pointer >= stack->low && stack_pointer < stack->high;
}

void step_find_goroutine(struct step *step)
{
    struct step_position here;
    struct goroutine_stack stack;
    step_position_find(step->thread->process, step_pc(step), &here);
    if (here.depth && here.frames[0].has_die && die_language(&here.frames[0].die) == DW_LANG_Go &&
        read_goroutine(step->thread, &stack)) {
        step->goroutine = context_goroutine(step->thread);
        step->stack_top = stack.high;
    }
}

static bool is_own(const struct step *step, struct thread *thread)
{
    return step->goroutine ? context_goroutine(thread) == step->goroutine : thread == step->thread;
}

bool step_claim_thread(struct step *step, struct thread *thread)
{
    struct goroutine_stack stack;
    if (!step->goroutine || !(step->goal.address || step->line_exits.count))
        return thread == step->thread;
    if (!is_own(step, thread) || !read_goroutine(thread, &stack))
        return false;
    uint64_t moved = stack.high - step->stack_top;
    step->thread = thread;
    step->stack_top = stack.high;
    step->goal.stack_pointer += moved;
    step->call_return.stack_pointer += moved;
    step->line_cfa += moved;
    return true;
}

static struct step *user_step(const struct debugger *debugger)
{
    struct step *step = debugger->tracee->step;
    return step && !step->is_automatic && debugger->tracee->phase != TRACEE_EXITING ? step : NULL;
}

bool step_defers(const struct debugger *debugger, const struct pending_stop *pending)
{
    const struct step *step = user_step(debugger);
    const struct step_options *options = &debugger->step_options;
    if (step && pending->thread->process != step->thread->process)
        return !step->has_stopped_deferring && !pending->is_action &&
               (pending->cause.handler || pending->reason == STOP_SIGNAL);
    return step && (options->defers_hits || options->holds_threads) &&
           !step->has_stopped_deferring && pending->reason == STOP_HANDLER &&
           pending->cause.handler && !pending->is_action && !is_own(step, pending->thread);
}

bool step_holds(const struct debugger *debugger, const struct thread *thread)
{
    const struct step *step = debugger->step_options.holds_threads ? user_step(debugger) : NULL;
    return step && !step->has_stopped_holding && !debugger->tracee->call &&
           thread != step->thread && thread->pending.event.kind == WAIT_NONE &&
           thread->halt != HALT_EXIT;
}

static bool has_waited_too_long(const struct step *step, uint64_t waited_s)
{
    struct procfs_call call;
    if (waited_s >= PATIENCE_S || waited_s < BLOCKED_PATIENCE_S)
        return waited_s >= PATIENCE_S;
    bool has_family = debugger_process_count(step->debugger) > 1;
    return step->thread->lends_memory ||
           (procfs_read_call(step->thread->process->pid, step->thread->tid, &call) &&
            (call.number == SYS_futex ||
             (has_family && (call.number == SYS_wait4 || call.number == SYS_waitid))));
}

int step_limit_wait(struct debugger *debugger, int timeout_ms)
{
    struct step *step = user_step(debugger);
    bool holds = step && debugger->step_options.holds_threads && !step->has_stopped_holding &&
                 debugger->tracee->process->thread_count > 1;
    if (!step || !(holds || debugger->pending.count))
        return timeout_ms;
    uint64_t now_ns = clock_now_ns();
    step->waiting_since_ns = step->waiting_since_ns ?: now_ns;
    uint64_t waited_s = (now_ns - step->waiting_since_ns) / NS_PER_S;
    if (!has_waited_too_long(step, waited_s))
        return timeout_ms < 0 ? CHECK_MS : MIN(timeout_ms, CHECK_MS);
    step->waiting_since_ns = 0;
    step->has_stopped_deferring = !holds;
    step->has_stopped_holding = true;
    wait_stir(step->thread->process);
    debugger_warn(debugger,
                  error_format("the step of t@%d has not ended after %d s and may need another "
                               "thread, so %s",
                               step->thread->number, (int)waited_s,
                               holds ? "all threads run now" : "a stop that was waiting ends it"));
    return 0;
}
