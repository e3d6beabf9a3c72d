/* Runs a call of a function in the target. The called function returns to the program's entry
 * point, which never runs again, and where a breakpoint waits for it. */
#include "debugger/process/call.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/os/signal_names.h"
#include "common/units.h"
#include "debugger/control/debugger_state.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/thread_control.h"

#include <elf.h>
#include <inttypes.h>

/* How long the calling thread runs alone. Then the others start, in case it waits for one. */
#define ALONE_NS (100 * NS_PER_MS)

enum { POLL_MS = 10, MOST_NESTED_CALLS = 64 };

struct active_call *call_in_thread(UNUSED const struct debugger *debugger,
                                   const struct thread *thread)
{
    struct active_call *call = thread->process->tracee ? thread->process->tracee->call : NULL;
    while (call && call->thread != thread)
        call = call->outer;
    return call;
}

static struct error *await_return(struct debugger *debugger, struct active_call *active,
                                  const struct call *call)
{
    uint64_t start_ns = clock_now_ns();
    unsigned exec_count = debugger->tracee->exec_count;
    while (!active->finished) {
        uint64_t elapsed_ns = clock_now_ns() - start_ns;
        bool is_ending = debugger->tracee->phase == TRACEE_EXITING || !debugger_is_live(debugger);
        if (!debugger_is_live(debugger) || thread_is_gone(active->thread))
            return error_format("the %s ended during the call", is_ending ? "program" : "thread");
        if (debugger->tracee->exec_count != exec_count)
            return error_format("the call started another program");
        if (!call->is_uninterruptible && (debugger->interrupted || debugger->termination_signal))
            return error_of_kind(ERROR_INTERRUPTED,
                                 "the call was interrupted, and has been abandoned");
        if (call->timeout_ns && elapsed_ns > call->timeout_ns)
            return error_format("the call did not return within %s, and has been abandoned",
                                units_format_time(call->timeout_ns).text);
        bool is_alone = elapsed_ns < ALONE_NS && !is_ending;
        execution_advance(debugger, is_alone ? active->thread : NULL, POLL_MS);
    }
    if (active->fatal_signal)
        return error_format("the call got signal %s, and has been abandoned",
                            signals_name(active->fatal_signal).text);
    return NULL;
}

static struct error *perform(struct debugger *debugger, struct active_call *active,
                             struct call *call)
{
    struct thread *thread = active->thread;
    uint64_t data = call_data_address(thread, call->data_size);
    if (call->data_size)
        TRY(process_write(thread->process, data, call->data, call->data_size));
    TRY(context_begin_call(thread, call, active->return_address, &active->stack_pointer));
    TRY(await_return(debugger, active, call));
    call->registers = thread->registers;
    TRY(thread_float_registers(thread, &call->float_registers));
    return call->data_size ? process_read(thread->process, data, call->data, call->data_size)
                           : NULL;
}

/* If the call has begun to end the program, lets the program finish ending. */
static void await_end(struct debugger *debugger)
{
    while (debugger->tracee->phase == TRACEE_EXITING && debugger_is_live(debugger)) {
        run_drop_pending(debugger, NULL);
        execution_advance(debugger, NULL, POLL_MS);
    }
}

static struct error *call_and_restore(struct debugger *debugger, struct thread *thread,
                                      struct call *call)
{
    struct tracee *tracee = debugger->tracee;
    CLEANUP(suspension_deinit) struct suspension saved = {0};
    struct active_call active = {.outer = tracee->call,
                                 .thread = thread,
                                 .suspension = &saved,
                                 .return_address =
                                     process_auxiliary_value(thread->process, AT_ENTRY)};
    TRY(site_acquire(thread->process, active.return_address));
    struct error *error = thread_suspend(thread, &saved);
    if (!error) {
        unsigned exec_count = tracee->exec_count;
        tracee->call = &active;
        error = perform(debugger, &active, call);
        tracee->call = active.outer;
        if (tracee->exec_count !=
            exec_count) /* the saved state and the site were the old program's */
            return error;
        thread_reinstate(thread, &saved);
    }
    site_release(thread->process, active.return_address);
    return error;
}

struct error *debugger_call(void *data, struct thread *thread, struct call *call)
{
    struct debugger *debugger = data;
    DEBUGGER_VISIT(debugger, thread->process);
    TRY(debugger_require_live(debugger));
    unsigned depth = 0;
    for (const struct active_call *outer = debugger->tracee->call; outer; outer = outer->outer)
        depth++;
    if (depth > MOST_NESTED_CALLS)
        return error_format("too many calls are in progress");
    if (debugger->tracee->borrows_memory)
        return error_format("cannot call a function in the child of a vfork before its exec");
    thread_stop(thread);
    bool all_were_stopped = !process_has_running_thread(debugger->tracee->process);
    bool was_idle = debugger->state == RUN_IDLE;
    bool was_exiting = debugger->tracee->phase == TRACEE_EXITING;
    if (was_idle)
        execution_enter(debugger, RUN_INTERNAL);
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "calling %#" PRIx64 " in t@%d", call->function,
                thread->number);
    NOTIFY(debugger, calling, thread)
    struct error *error = call_and_restore(debugger, thread, call);
    if (was_idle && !was_exiting)
        await_end(debugger);
    if (all_were_stopped)
        execution_stop_threads(debugger);
    wait_stir(debugger->tracee->process);
    NOTIFY(debugger, called)
    if (was_idle) {
        execution_leave(debugger);
        debugger->interrupted = false;
    }
    return error;
}
