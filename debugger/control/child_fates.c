/* Noticing that a child which runs free has died of a signal, from what its parent is told.
 *
 * SIGCHLD says so, and costs nothing more to look at. But it is not seen while the parent blocks
 * it, and several that come together count as one. Only then are the parent's waits watched too: a
 * site in the C library has the thread stop when its system call returns. */
#include "common/symbols/symbols.h"
#include "debugger/control/debugger_state.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <sys/syscall.h>
#include <sys/wait.h>

/* A parent that polls must not be slowed down for long, nor the tables grow without limit. */
enum { MOST_FRUITLESS_WAITS = 64, MOST_CHILDREN = 1 << 16 };

/* The C library's other functions for waiting call these. */
static const char *const wait_functions[CHILD_WAIT_FUNCTIONS] = {"wait4", "waitid"};

void debugger_report_child_deaths(struct debugger *debugger, bool reports)
{
    debugger->reports_child_deaths = reports;
}

static void watch_waits(struct process *process)
{
    struct child_fates *fates = &process->tracee->children;
    struct module *library = process->modules;
    while (library && !module_is_c_library(library))
        library = library->next;
    struct module *holder = library ?: process->modules;
    struct symbols *symbols = holder ? module_symbols(holder) : NULL;
    fates->fruitless_waits = 0;
    for (size_t index = 0; symbols && index < CHILD_WAIT_FUNCTIONS; index++) {
        struct symbols_symbol symbol;
        if (fates->sites[index] || !(library ? symbols_find_export : symbols_find_symbol)(
                                       symbols, wait_functions[index], &symbol))
            continue;
        uint64_t address = holder->bias + symbol.address;
        fates->sites[index] = error_occurred(site_acquire(process, address)) ? 0 : address;
    }
}

static void unwatch_waits(struct process *process)
{
    struct child_fates *fates = &process->tracee->children;
    for (size_t index = 0; index < CHILD_WAIT_FUNCTIONS; index++) {
        if (fates->sites[index])
            site_release(process, fates->sites[index]);
        fates->sites[index] = 0;
    }
}

void child_fates_forget(struct process *process)
{
    unwatch_waits(process);
    table_deinit(&process->tracee->children.running);
}

static void remember(struct table *table, pid_t pid)
{
    if (table->count >= MOST_CHILDREN)
        table_deinit(table);
    table_insert(table, (uint64_t)pid);
}

void child_fates_note_reported(struct debugger *debugger, pid_t pid)
{
    remember(&debugger->reported_deaths, pid);
}

void child_fates_expect(struct debugger *debugger, struct thread *parent,
                        const struct wait_event *fork)
{
    struct child_fates *fates = &parent->process->tracee->children;
    if (!debugger->reports_child_deaths || thread_is_gone(parent))
        return;
    table_remove(&debugger->reported_deaths, (uint64_t)fork->child, NULL);
    remember(&fates->running, fork->child);
    /* A site would make the parent's other threads wait for the exec of a vfork's child. */
    if (fork->shares_memory)
        unwatch_waits(parent->process);
    else if (fates->running.count > 1 || thread_blocks_signal(parent, SIGCHLD))
        watch_waits(parent->process);
}

/* `signal` is 0 for a child that has exited. */
static void note_end(struct debugger *debugger, pid_t pid, int signal)
{
    struct child_fates *fates = &debugger->tracee->children;
    table_remove(&fates->running, (uint64_t)pid, NULL);
    fates->fruitless_waits = 0;
    if (!fates->running.count)
        unwatch_waits(debugger->tracee->process);
    if (!signal || table_find(&debugger->reported_deaths, (uint64_t)pid))
        return;
    child_fates_note_reported(debugger, pid);
    NOTIFY(debugger, child_killed, pid, signal)
}

static void note_details(struct debugger *debugger, const siginfo_t *details)
{
    bool was_killed = details->si_code == CLD_KILLED || details->si_code == CLD_DUMPED;
    if (details->si_pid > 0 && (was_killed || details->si_code == CLD_EXITED))
        note_end(debugger, details->si_pid, was_killed ? details->si_status : 0);
}

/* For a thread that has just come back from a system call, which may be a wait. */
static void read_wait(struct debugger *debugger, struct thread *thread)
{
    long number = syscall_number(thread), result = syscall_result(thread);
    uint64_t address =
        thread_register(thread, registers_syscall_argument(number == SYS_wait4 ? 1 : 2));
    siginfo_t details;
    int status = 0;
    if (number == SYS_waitid && result == 0 &&
        process_try_read(thread->process, address, &details, sizeof details))
        note_details(debugger, &details);
    if (number == SYS_wait4 && result > 0 &&
        (!address || process_try_read(thread->process, address, &status, sizeof status)) &&
        (WIFEXITED(status) || WIFSIGNALED(status)))
        note_end(debugger, (pid_t)result, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

void child_fates_on_signal(struct debugger *debugger, struct thread *thread,
                           const siginfo_t *signal)
{
    if (!debugger->reports_child_deaths || signal->si_signo != SIGCHLD)
        return;
    note_details(debugger, signal);
    read_wait(debugger, thread);
    if (debugger->tracee->children.running.count)
        watch_waits(thread->process);
}

void child_fates_on_arrival(struct debugger *debugger, struct thread *thread, uint64_t pc)
{
    struct child_fates *fates = &debugger->tracee->children;
    for (size_t index = 0; index < CHILD_WAIT_FUNCTIONS; index++) {
        if (fates->sites[index] != pc)
            continue;
        thread->traces_next_call = true;
        if (++fates->fruitless_waits > MOST_FRUITLESS_WAITS)
            unwatch_waits(thread->process);
    }
}

void child_fates_on_return(struct debugger *debugger, struct thread *thread)
{
    if (thread->traces_next_call)
        read_wait(debugger, thread);
    thread->traces_next_call = false;
}
