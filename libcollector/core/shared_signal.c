#include "libcollector/core/shared_signal.h"

#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"

#include <errno.h>

#define CLOCK_BIT SIGNALS_BIT(CONTROL_CLOCK_SIGNAL)

/* The kernel's part of a signal set. */
static uint64_t *mask_of(sigset_t *set)
{
    return (uint64_t *)set;
}

/* A debugger that loads the library late unblocks the signal itself, and says so in the slot. */
static bool believed_blocked(void)
{
    struct library_thread *thread = thread_enter();
    if (thread) {
        uint32_t flags = thread->slot->flags;
        if (flags & CONTROL_THREAD_MASKED) {
            atomic_fetch_and(&thread->slot->flags, ~(uint32_t)CONTROL_THREAD_MASKED);
            thread->masks_clock = true;
        }
        thread_leave(thread);
    }
    return library_thread && library_thread->masks_clock;
}

/* The signal is the target's own and must stay pending, so this thread really blocks it, and is
 * not sampled until it next changes its mask. */
static void keep_pending(siginfo_t *info, ucontext_t *context)
{
    *mask_of(&context->uc_sigmask) |= CLOCK_BIT;
    signals_suspend_timer(library_thread, true);
    /* The kernel accepts any si_code only if the caller names its own thread. rt_sigqueueinfo still
     * sends the signal to the whole process. */
    if (info->si_code == SI_TKILL)
        machine_call(SYS_rt_tgsigqueueinfo, getpid(), gettid(), CONTROL_CLOCK_SIGNAL, (long)info);
    else
        machine_call(SYS_rt_sigqueueinfo, gettid(), CONTROL_CLOCK_SIGNAL, (long)info, 0);
}

static struct sigaction take_disposition(void)
{
    GLOBAL_LOCK_SCOPE();
    struct sigaction action = library.signals.wanted;
    if ((action.sa_flags & SA_RESETHAND) && action.sa_handler != SIG_IGN)
        library.signals.wanted.sa_handler = SIG_DFL;
    return action;
}

static __attribute__((noinline)) void deliver_to_target(siginfo_t *info, ucontext_t *context)
{
    if (!library_thread || !library_thread->busy)
        thread_attach(); /* thread_enter would mistake this handler's mask for the thread's */
    if (believed_blocked()) {
        keep_pending(info, context);
        return;
    }
    struct sigaction action = take_disposition();
    if (action.sa_handler == SIG_DFL) {
        sigaction(CONTROL_CLOCK_SIGNAL, &action, NULL);
        raise(CONTROL_CLOCK_SIGNAL);
    } else if (action.sa_handler != SIG_IGN) {
        uint64_t mask = *mask_of(&context->uc_sigmask) | *mask_of(&action.sa_mask);
        signals_change_mask(SIG_SETMASK, action.sa_flags & SA_NODEFER ? mask : mask | CLOCK_BIT);
        action.sa_sigaction(CONTROL_CLOCK_SIGNAL, info, context);
    }
}

static void handle_signal(UNUSED int number, siginfo_t *info, void *context)
{
    library_mode();
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &library) {
        int saved_errno = errno;
        library.signals.timers->handle_expiry(context);
        errno = saved_errno;
    } else {
        deliver_to_target(info, context);
    }
}

/* This sigaction is libc's own: ThreadSanitizer's would put the signal off to a later moment. */
static bool install_handler(struct sigaction *before)
{
    struct sigaction action = {.sa_sigaction = handle_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    *mask_of(&action.sa_mask) = SIGNALS_ASYNCHRONOUS;
    return sigaction(CONTROL_CLOCK_SIGNAL, &action, before) == 0;
}

void signals_install(const struct signals_timers *timers)
{
    library.signals.timers = timers;
    if (!library.signals.installed)
        library.signals.installed = install_handler(&library.signals.wanted);
}

void signals_suspend_timer(struct library_thread *thread, bool suspended)
{
    if (!library.signals.installed || !thread || thread->enrolment.is_timer_suspended == suspended)
        return;
    GLOBAL_LOCK_SCOPE();
    if (!thread_is_enrolled(thread) || !library_owns_memory())
        return;
    thread->enrolment.is_timer_suspended = suspended;
    library.signals.timers->rearm(thread);
}

static void relay(int number)
{
    pid_t collector = library.control.settings.relay_pid;
    if (connection_is_open() && collector > 0)
        machine_call(SYS_kill, collector, number, 0, 0);
}

void signals_relay(int number)
{
    if (number && library.control.settings.relay_pid > 0)
        sigaction(number, &(struct sigaction){.sa_handler = relay, .sa_flags = SA_RESTART}, NULL);
}

static void provide_signal_stack(struct library_thread *thread)
{
    stack_t current, ours = {.ss_sp = thread->signal_stack, .ss_size = sizeof thread->signal_stack};
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        sigaltstack(&ours, NULL);
}

void signals_adopt_thread(struct library_thread *thread)
{
    if (!library.signals.installed)
        return;
    provide_signal_stack(thread);
    if (!thread->enrolment.is_timer_suspended && (signals_change_mask(SIG_BLOCK, 0) & CLOCK_BIT)) {
        thread->masks_clock = true;
        signals_change_mask(SIG_UNBLOCK, CLOCK_BIT);
    }
}

bool signals_reveal_mask(void)
{
    return believed_blocked() && !(signals_change_mask(SIG_BLOCK, CLOCK_BIT) & CLOCK_BIT);
}

void signals_conceal_mask(bool revealed)
{
    if (revealed)
        signals_change_mask(SIG_UNBLOCK, CLOCK_BIT);
}

bool signals_reveal_ignoring(void)
{
    return library.signals.installed && library.signals.wanted.sa_handler == SIG_IGN &&
           sigaction(CONTROL_CLOCK_SIGNAL, &library.signals.wanted, NULL) == 0;
}

void signals_conceal_ignoring(bool revealed)
{
    if (revealed)
        install_handler(NULL);
}

/* A child of vfork shares this memory, but has dispositions of its own. */
bool signals_is_shared(int number)
{
    library_mode();
    return number == CONTROL_CLOCK_SIGNAL && library.signals.installed && library_owns_memory();
}

static void exchange_disposition(const struct sigaction *action, struct sigaction *before)
{
    GLOBAL_LOCK_SCOPE();
    struct sigaction replaced = library.signals.wanted;
    if (action)
        library.signals.wanted = *action;
    if (before)
        *before = replaced;
}

/* Takes the clock's signal out of the mask of another signal's handler, so that the handler is
 * sampled, and puts it back in what the target reads. */
static int change_other_action(int number, const struct sigaction *action, struct sigaction *before)
{
    _Atomic uint64_t *masking = &library.signals.masking_handlers;
    struct sigaction passed = action ? *action : (struct sigaction){0};
    bool masks = *mask_of(&passed.sa_mask) & CLOCK_BIT, masked = *masking & SIGNALS_BIT(number);
    *mask_of(&passed.sa_mask) &= ~CLOCK_BIT;
    if (library.real.sigaction(number, action ? &passed : NULL, before) != 0)
        return -1;
    if (before && masked)
        *mask_of(&before->sa_mask) |= CLOCK_BIT;
    if (action && masks != masked && library_owns_memory())
        atomic_fetch_xor(masking, SIGNALS_BIT(number));
    return 0;
}

int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    if (signals_is_shared(number)) {
        exchange_disposition(action, before);
        return 0;
    }
    if (library.signals.installed && number > 0 && number < NSIG)
        return change_other_action(number, action, before);
    return library.real.sigaction(number, action, before);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags,
                                sighandler_t (*const *real)(int, sighandler_t))
{
    if (!signals_is_shared(number) || handler == SIG_ERR) {
        sighandler_t replaced = (*real)(number, handler);
        if (replaced != SIG_ERR && library_owns_memory())
            atomic_fetch_and(&library.signals.masking_handlers, ~SIGNALS_BIT(number));
        return replaced;
    }
    struct sigaction before;
    exchange_disposition(&(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &before);
    return before.sa_handler;
}

sighandler_t wrap_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESTART, &library.real.signal);
}

sighandler_t wrap_bsd_signal(int number, sighandler_t handler)
{
    return wrap_signal(number, handler);
}

sighandler_t wrap_ssignal(int number, sighandler_t handler)
{
    return wrap_signal(number, handler);
}

sighandler_t wrap_sigset(int number, sighandler_t handler)
{
    if (!signals_is_shared(number))
        return library.real.sigset(number, handler);
    sigset_t only = {0}, mask;
    struct sigaction before;
    *mask_of(&only) = CLOCK_BIT;
    exchange_disposition(handler == SIG_HOLD ? NULL : &(struct sigaction){.sa_handler = handler},
                         &before);
    wrap_sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &mask);
    return *mask_of(&mask) & CLOCK_BIT ? SIG_HOLD : before.sa_handler;
}

int wrap_sigignore(int number)
{
    return wrap_sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

sighandler_t wrap_sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER, &library.real.sysv_signal);
}

/* What `signal` becomes under a strict standard. */
sighandler_t wrap___sysv_signal(int number, sighandler_t handler)
{
    return wrap_sysv_signal(number, handler);
}

int signals_change_believed_mask(int how, const sigset_t *set, sigset_t *before,
                                 int (*real)(int, const sigset_t *, sigset_t *))
{
    bool blocked = library.signals.installed && believed_blocked();
    struct library_thread *thread = library_thread;
    if (!library.signals.installed || !thread || (unsigned)how > SIG_SETMASK)
        return real(how, set, before);
    sigset_t passed;
    if (set) {
        passed = *set;
        bool named = *mask_of(&passed) & CLOCK_BIT;
        if (named || how == SIG_SETMASK) {
            thread->masks_clock = named && how != SIG_UNBLOCK;
            signals_suspend_timer(thread, false);
        }
        if (how != SIG_UNBLOCK)
            *mask_of(&passed) &= ~CLOCK_BIT;
    }
    int result = real(how, set ? &passed : NULL, before);
    if (result == 0 && before && blocked)
        *mask_of(before) |= CLOCK_BIT;
    return result;
}

int wrap_sigprocmask(int how, const sigset_t *set, sigset_t *before)
{
    library_mode();
    return signals_change_believed_mask(how, set, before, library.real.sigprocmask);
}

int wrap_pthread_sigmask(int how, const sigset_t *set, sigset_t *before)
{
    library_mode();
    return signals_change_believed_mask(how, set, before, library.real.pthread_sigmask);
}

int wrap_sigaltstack(const stack_t *stack, stack_t *before)
{
    library_mode();
    struct library_thread *thread = library_thread;
    int result = library.real.sigaltstack(stack, before);
    if (result != 0 || !thread || !library.signals.installed)
        return result;
    if (before && before->ss_sp == thread->signal_stack)
        *before = (stack_t){.ss_flags = SS_DISABLE};
    if (stack)
        provide_signal_stack(thread);
    return 0;
}

WRAPPED_SIGNALS(WRAPPED_EXPORT)
