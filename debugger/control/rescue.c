/* Letting go of an attached process when the debugger itself crashes. A thread that is stopped at
 * a breakpoint or is in a call needs its registers put back, which only its tracer can do. */
#include "debugger/control/debugger_state.h"
#include "debugger/process/attach.h"
#include "debugger/process/context.h"
#include "debugger/process/thread_control.h"

#include <unistd.h>

/* The crash may have left a lock held or a list damaged. Then the process's watchdog takes over. */
enum { PATIENCE_S = 5, STACK_BYTES = 256 * 1024 };

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGSYS, SIGTRAP};

/* A signal handler has no other way to its state. */
static struct {
    struct debugger *debugger;
    pid_t tracer;
    struct sigaction earlier[COUNT_OF(crashes)];
} cover;

static void let_go(void)
{
    struct debugger *debugger = cover.debugger;
    rescue_cover(NULL);
    if (!debugger || gettid() != cover.tracer || !debugger_is_live(debugger))
        return;
    sigset_t deadline;
    sigemptyset(&deadline);
    sigaddset(&deadline, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &deadline, NULL);
    alarm(PATIENCE_S);
    process_stop_threads(debugger->process);
    for (const struct active_call *call = debugger->call; call; call = call->outer) {
        thread_leave_kernel(call->thread);
        context_restore(call->thread, call->context);
    }
    attach_release(debugger->process);
    alarm(0);
}

static void on_crash(int number, siginfo_t *signal, UNUSED void *context)
{
    /* One that is sent can come in the middle of anything, so it waits for the loop. */
    bool was_sent = signal->si_code <= 0 && signal->si_pid != getpid();
    if (was_sent && cover.debugger && !cover.debugger->termination_signal) {
        cover.debugger->termination_signal = number;
        kill(getpid(), SIGCHLD);
        return;
    }
    let_go();
    raise(number);
}

static void prepare(void)
{
    static char stack[STACK_BYTES];
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    atexit(let_go); /* as for want of memory */
    cover.tracer = gettid();
}

void rescue_cover(struct debugger *debugger)
{
    struct sigaction action = {.sa_sigaction = on_crash,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    if (debugger && !cover.tracer)
        prepare();
    for (size_t index = 0; index < COUNT_OF(crashes); index++) {
        if (debugger && !cover.debugger)
            sigaction(crashes[index], &action, &cover.earlier[index]);
        else if (!debugger && cover.debugger)
            sigaction(crashes[index], &cover.earlier[index], NULL);
    }
    cover.debugger = debugger;
}
