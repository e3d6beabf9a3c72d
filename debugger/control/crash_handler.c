/* Detaching from an attached process when the debugger itself crashes. A thread that is stopped at
 * a breakpoint or is in a call needs its registers put back, which only its tracer can do. */
#include "common/format/store_fault.h"
#include "debugger/control/debugger_state.h"
#include "debugger/process/attach.h"
#include "debugger/process/call.h"
#include "debugger/process/thread_control.h"

#include <unistd.h>

/* The crash may have left a lock held or a list damaged. Then the process's watchdog takes over. */
enum { TIME_LIMIT_S = 5, STACK_BYTES = 256 * 1024 };

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS, SIGTRAP};

/* A signal handler has no other way to its state. */
static struct {
    struct debugger *debugger;
    pid_t tracer;
    struct sigaction earlier[COUNT_OF(crashes)];
} crash_state;

static void emergency_detach(void)
{
    struct debugger *debugger = crash_state.debugger;
    crash_handler_set(NULL);
    if (!debugger || gettid() != crash_state.tracer)
        return;
    sigset_t deadline;
    sigemptyset(&deadline);
    sigaddset(&deadline, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &deadline, NULL);
    alarm(TIME_LIMIT_S);
    execution_stop_family(debugger);
    TRACEE_FOREACH(each, debugger)
    {
        for (const struct active_call *call = each->call; call; call = call->outer)
            thread_reinstate(call->thread, call->suspension);
        sites_lift(each->process);
    }
    TRACEE_FOREACH(each, debugger)
    if (process_is_live(each->process))
        attach_release(each->process);
    alarm(0);
}

static void on_crash(int number, siginfo_t *signal, UNUSED void *context)
{
    if (store_fault_recover(signal))
        return;
    /* A signal from another process can come at any moment, so the loop is left to act on it. */
    bool was_sent = signal->si_code <= 0 && signal->si_pid != getpid();
    if (was_sent && crash_state.debugger && !crash_state.debugger->termination_signal) {
        crash_state.debugger->termination_signal = number;
        kill(getpid(), SIGCHLD);
        return;
    }
    emergency_detach();
    raise(number);
}

static void prepare(void)
{
    static char stack[STACK_BYTES];
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    atexit(emergency_detach); /* the debugger exits at once when it runs out of memory */
    store_fault_install();    /* now, so that it is among the handlers that are put back */
    crash_state.tracer = gettid();
}

void crash_handler_set(struct debugger *debugger)
{
    struct sigaction action = {.sa_sigaction = on_crash,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    if (debugger && !crash_state.tracer)
        prepare();
    for (size_t index = 0; index < COUNT_OF(crashes); index++) {
        if (debugger && !crash_state.debugger)
            sigaction(crashes[index], &action, &crash_state.earlier[index]);
        else if (!debugger && crash_state.debugger)
            sigaction(crashes[index], &crash_state.earlier[index], NULL);
    }
    crash_state.debugger = debugger;
}
