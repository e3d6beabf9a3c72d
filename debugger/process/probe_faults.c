#include "debugger/process/probe_faults.h"

#include "common/os/signal_names.h"
#include "debugger/process/address_space.h"
#include "debugger/process/context.h"
#include "debugger/process/forced_call.h"
#include "debugger/process/probe_area.h"
#include "debugger/process/probe_internal.h"
#include "debugger/process/probe_thread.h"
#include "debugger/process/thread_control.h"
#include "debugger/process/thread_filters.h"

#include <sys/syscall.h>

static const int fault_signals[PROBE_FAULT_SIGNALS] = {SIGSEGV, SIGBUS};

/* Sets the action from `*action` if `sets`, and otherwise reads it. */
static bool exchange(struct forced_calls *calls, int number, struct signal_action *action,
                     bool sets)
{
    struct process *process = calls->thread->process;
    uint64_t address = context_free_stack(calls->thread, sizeof *action);
    const uint64_t arguments[FORCED_CALL_ARGUMENTS] = {(uint64_t)number, sets ? address : 0,
                                                       sets ? 0 : address, sizeof action->mask};
    return (!sets || address_space_write_raw(process, address, action, sizeof *action)) &&
           forced_calls_make(calls, SYS_rt_sigaction, arguments) == 0 &&
           address_space_read_raw(process, address, action, sizeof *action) == sizeof *action;
}

/* A reset changes only the handler, so the rest tells it from a change by the program. */
static void repair(struct forced_calls *calls, int number, struct signal_action known,
                   struct signal_action *present)
{
    bool is_same = known.flags == present->flags && known.mask == present->mask &&
                   known.restorer == present->restorer;
    if (present->handler || (is_same && !known.handler))
        return;
    if (is_same && exchange(calls, number, &known, true)) {
        *present = known;
        if (known.handler != (uintptr_t)SIG_IGN)
            calls->mask |= THREAD_SIGNAL_BIT(number);
        return;
    }
    process_warn(
        calls->thread->process,
        error_format("a condition has followed a stray pointer; if t@%d blocked SIG%s, "
                     "the program has lost its handler (\"dbxenv probes off\" avoids that)",
                     calls->thread->number, signals_name(number).text));
}

/* `fault` is the signal that a filter has raised in the thread, or 0. */
static void renew_actions(struct thread *thread, int fault)
{
    struct signal_action *known = probes_of(thread->process)->fault_actions;
    uint64_t instruction = forced_calls_find_instruction(thread->process);
    struct forced_calls calls;
    if (!instruction || !thread_filters_permit(thread, CALL_SIGNAL_ACTION) ||
        !forced_calls_begin(&calls, thread, instruction))
        return;
    for (size_t index = 0; index < COUNT_OF(fault_signals); index++) {
        struct signal_action present;
        /* Another thread's fault, which is yet to be acted on, may have reset the handler. */
        if (!exchange(&calls, fault_signals[index], &present, false) ||
            (!present.handler && known[index].handler && fault_signals[index] != fault))
            continue;
        if (fault_signals[index] == fault)
            repair(&calls, fault, known[index], &present);
        known[index] = present;
    }
    forced_calls_end(&calls);
    probe_thread_flush(thread);
}

/* A program that has just been launched has no handlers yet, so its first hit is taken by a trap.
 * An attached one gets no such trap, since it must outlive a debugger that is killed. */
void probe_faults_expect(struct process *process, struct site *site)
{
    struct thread *thread = process->attached ? probe_area_find_caller(process) : NULL;
    site->awaits_first_hit = !process->attached;
    if (thread)
        renew_actions(thread, 0);
}

void probe_faults_notice_hit(struct thread *thread)
{
    int fault = thread->passage.fault;
    thread->passage.fault = 0;
    if (!probes_of(thread->process)->all.count && !fault)
        return;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    const struct site *site = site_find(thread->process, pc);
    if (!fault && !(site && site->awaits_first_hit))
        return;
    renew_actions(thread, fault);
    site_end_first_hit(thread->process, pc);
}

void probe_faults_notice_signal(struct process *process, int number)
{
    struct signal_action *known = probes_of(process)->fault_actions;
    for (size_t index = 0; index < COUNT_OF(fault_signals); index++)
        if (fault_signals[index] == number && known[index].flags & SA_RESETHAND)
            known[index].handler = 0;
}
