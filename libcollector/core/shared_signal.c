#include "libcollector/core/shared_signal.h"

#include "libcollector/core/disk_fault.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/core/own_stack.h"

#include <errno.h>

#define CLOCK_BIT SIGNALS_BIT(CONTROL_CLOCK_SIGNAL)
#define FAULT_BIT SIGNALS_BIT(SIGBUS)

static const int shareable[] = {CONTROL_CLOCK_SIGNAL, SIGBUS};

/* The kernel's part of a signal set. */
static uint64_t *mask_of(sigset_t *set)
{
    return (uint64_t *)set;
}

static struct sigaction *wanted_for(int number)
{
    return number == SIGBUS ? &library.signals.wanted_fault : &library.signals.wanted_clock;
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

bool signals_guard_faults(void)
{
    return library.signals.shared & FAULT_BIT;
}

/* The caller may go on to store to the experiment, so a SIGBUS that is shared gets unblocked. */
uint64_t signals_block_asynchronous(void)
{
    return signals_change_mask(signals_guard_faults() ? SIG_SETMASK : SIG_BLOCK,
                               SIGNALS_ASYNCHRONOUS);
}

void signals_take_mask_from_slot(struct library_thread *thread, struct control_thread *slot)
{
    uint32_t flags = slot->flags & (CONTROL_THREAD_MASKED | CONTROL_THREAD_MASKED_FAULTS);
    if (!flags)
        return;
    atomic_fetch_and(&slot->flags, ~flags);
    thread->masked |= (flags & CONTROL_THREAD_MASKED ? CLOCK_BIT : 0) |
                      (flags & CONTROL_THREAD_MASKED_FAULTS ? FAULT_BIT : 0);
}

static uint64_t believed_blocked(void)
{
    struct library_thread *thread = thread_enter();
    if (thread) {
        signals_take_mask_from_slot(thread, thread->slot);
        thread_leave(thread);
    }
    return library_thread ? library_thread->masked : 0;
}

/* The signal is the target's own and must stay pending, so this thread really blocks it. If it is
 * the clock's, the thread is not sampled until it next changes its mask. */
static void keep_pending(int number, siginfo_t *info, ucontext_t *context)
{
    *mask_of(&context->uc_sigmask) |= SIGNALS_BIT(number);
    if (number == CONTROL_CLOCK_SIGNAL)
        signals_suspend_timer(library_thread, true);
    signals_change_mask(SIG_BLOCK, SIGNALS_BIT(number));
    /* The kernel accepts any si_code only if the caller names its own thread. rt_sigqueueinfo still
     * sends the signal to the whole process. */
    if (info->si_code == SI_TKILL)
        sandbox_call(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, (long)info);
    else
        sandbox_call(SYS_rt_sigqueueinfo, gettid(), number, (long)info, 0);
}

static struct sigaction take_disposition(int number)
{
    GLOBAL_LOCK_SCOPE();
    struct sigaction action = *wanted_for(number);
    if ((action.sa_flags & SA_RESETHAND) && action.sa_handler != SIG_IGN)
        wanted_for(number)->sa_handler = SIG_DFL;
    return action;
}

/* An instruction's own signal cannot be put off or ignored, and comes again after a return. */
static __attribute__((noinline)) void deliver_to_target(int number, siginfo_t *info,
                                                        ucontext_t *context)
{
    bool is_fault = number == SIGBUS && info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
    if (!is_fault && (!library_thread || !library_thread->busy))
        thread_attach(); /* thread_enter would mistake this handler's mask for the thread's */
    if (!is_fault && (believed_blocked() & SIGNALS_BIT(number))) {
        keep_pending(number, info, context);
        return;
    }
    struct sigaction action = take_disposition(number);
    if (has_handler(&action)) {
        uint64_t mask = *mask_of(&context->uc_sigmask) | *mask_of(&action.sa_mask);
        signals_change_mask(SIG_SETMASK,
                            action.sa_flags & SA_NODEFER ? mask : mask | SIGNALS_BIT(number));
        action.sa_sigaction(number, info, context);
    } else if (is_fault || action.sa_handler == SIG_DFL) {
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (!is_fault)
            raise(number);
    }
}

static void take_expiry(void *context)
{
    int saved_errno = errno;
    if (*mask_of(&((ucontext_t *)context)->uc_sigmask) & library.signals.shared & FAULT_BIT)
        signals_change_mask(SIG_UNBLOCK, FAULT_BIT);
    library.signals.timers->handle_expiry(context);
    errno = saved_errno;
}

static void handle_signal(int number, siginfo_t *info, void *context)
{
    library_mode();
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &library)
        own_stack_run_blocked(library_thread, take_expiry, context);
    else if (number != SIGBUS || info->si_code != BUS_ADRERR || !disk_fault_recover(info->si_addr))
        deliver_to_target(number, info, context);
}

/* This sigaction is libc's own: ThreadSanitizer's would put the signal off to a later moment. The
 * target's handler of SIGBUS runs on the stack that it asks for, and recovery can fault again. */
static bool install_handler(int number, struct sigaction *before)
{
    const struct sigaction *wanted = wanted_for(number);
    int flags = SA_RESTART | SA_ONSTACK;
    if (number == SIGBUS)
        flags = SA_NODEFER | (has_handler(wanted) ? flags & wanted->sa_flags : flags);
    struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = SA_SIGINFO | flags};
    *mask_of(&action.sa_mask) = SIGNALS_ASYNCHRONOUS;
    return sigaction(number, &action, before) == 0;
}

static bool share(int number)
{
    if (!(library.signals.shared & SIGNALS_BIT(number)) &&
        sigaction(number, NULL, wanted_for(number)) == 0 && install_handler(number, NULL))
        library.signals.shared |= SIGNALS_BIT(number);
    return library.signals.shared & SIGNALS_BIT(number);
}

void signals_install(const struct signals_timers *timers)
{
    library.signals.timers = timers;
    library.signals.installed = share(CONTROL_CLOCK_SIGNAL);
}

bool signals_take_faults(void)
{
    return share(SIGBUS);
}

void signals_return_faults(void)
{
    GLOBAL_LOCK_SCOPE();
    if (atomic_fetch_and(&library.signals.shared, ~FAULT_BIT) & FAULT_BIT)
        sigaction(SIGBUS, wanted_for(SIGBUS), NULL);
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
    if (connection_is_open() && collector > 0 && !library.identity.is_foreign)
        sandbox_call(SYS_kill, collector, number, 0, 0);
}

void signals_relay(int number)
{
    if (number && library.control.settings.relay_pid > 0 && !library.identity.is_foreign)
        sigaction(number, &(struct sigaction){.sa_handler = relay, .sa_flags = SA_RESTART}, NULL);
}

void signals_adopt_thread(struct library_thread *thread)
{
    uint64_t needed = library.signals.shared;
    if (library.signals.installed)
        signals_provide_stack(thread);
    if (thread->enrolment.is_timer_suspended)
        needed &= ~CLOCK_BIT;
    uint64_t blocked = needed ? signals_change_mask(SIG_BLOCK, 0) & needed : 0;
    thread->masked |= blocked;
    if (blocked)
        signals_change_mask(SIG_UNBLOCK, blocked);
}

uint64_t signals_reveal_mask(void)
{
    uint64_t masked = believed_blocked();
    return masked ? masked & ~signals_change_mask(SIG_BLOCK, masked) : 0;
}

void signals_conceal_mask(uint64_t revealed)
{
    if (revealed)
        signals_change_mask(SIG_UNBLOCK, revealed);
}

uint64_t signals_reveal_ignoring(void)
{
    uint64_t revealed = 0;
    for (size_t i = 0; i < COUNT_OF(shareable); i++) {
        int number = shareable[i];
        if ((library.signals.shared & SIGNALS_BIT(number)) &&
            wanted_for(number)->sa_handler == SIG_IGN &&
            sigaction(number, wanted_for(number), NULL) == 0)
            revealed |= SIGNALS_BIT(number);
    }
    return revealed;
}

void signals_conceal_ignoring(uint64_t revealed)
{
    for (size_t i = 0; i < COUNT_OF(shareable); i++)
        if (revealed & SIGNALS_BIT(shareable[i]))
            install_handler(shareable[i], NULL);
}

/* A child of vfork shares this memory, but has dispositions of its own. */
bool signals_is_shared(int number)
{
    library_mode();
    return number > 0 && number < NSIG && (library.signals.shared & SIGNALS_BIT(number)) &&
           library_owns_memory();
}

static void exchange_disposition(int number, const struct sigaction *action,
                                 struct sigaction *before)
{
    GLOBAL_LOCK_SCOPE();
    struct sigaction replaced = *wanted_for(number);
    if (action)
        *wanted_for(number) = *action;
    if (action && number == SIGBUS)
        install_handler(number, NULL);
    if (before)
        *before = replaced;
}

/* Takes the shared signals out of the mask of another signal's handler, so that the handler is
 * sampled; unless it may run on a small signal stack. Returns the bits that it has changed. */
static uint64_t adapt_mask(struct sigaction *action)
{
    uint64_t wished = *mask_of(&action->sa_mask);
    *mask_of(&action->sa_mask) &= ~library.signals.shared;
    if (library.signals.avoids_nesting && (action->sa_flags & SA_ONSTACK))
        *mask_of(&action->sa_mask) |= CLOCK_BIT;
    return wished ^ *mask_of(&action->sa_mask);
}

static void adapt_all_masks(UNUSED void *context)
{
    GLOBAL_LOCK_SCOPE();
    library.signals.avoids_nesting = true;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if ((library.signals.shared & SIGNALS_BIT(number)) ||
            sigaction(number, NULL, &action) != 0 || !has_handler(&action) ||
            !(action.sa_flags & SA_ONSTACK))
            continue;
        uint64_t changes = adapt_mask(&action);
        if (changes && sigaction(number, &action, NULL) == 0)
            library.signals.mask_changes[number] ^= changes;
    }
}

void signals_avoid_nesting(void)
{
    if (!library.signals.avoids_nesting)
        own_stack_run(adapt_all_masks, NULL);
}

static int change_other_action(int number, const struct sigaction *action, struct sigaction *before)
{
    uint64_t *changes = &library.signals.mask_changes[number];
    struct sigaction passed = action ? *action : (struct sigaction){0};
    uint64_t new_changes = adapt_mask(&passed);
    if (library.real.sigaction(number, action ? &passed : NULL, before) != 0)
        return -1;
    if (before)
        *mask_of(&before->sa_mask) ^= *changes;
    if (action && new_changes != *changes && library_owns_memory())
        *changes = new_changes;
    return 0;
}

int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    if (signals_is_shared(number)) {
        exchange_disposition(number, action, before);
        return 0;
    }
    if (library.signals.shared && number > 0 && number < NSIG)
        return change_other_action(number, action, before);
    return library.real.sigaction(number, action, before);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags,
                                sighandler_t (*const *real)(int, sighandler_t))
{
    if (!signals_is_shared(number) || handler == SIG_ERR) {
        sighandler_t replaced = (*real)(number, handler);
        if (replaced != SIG_ERR && library_owns_memory())
            library.signals.mask_changes[number] = 0;
        return replaced;
    }
    struct sigaction before;
    exchange_disposition(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags},
                         &before);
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
    *mask_of(&only) = SIGNALS_BIT(number);
    exchange_disposition(
        number, handler == SIG_HOLD ? NULL : &(struct sigaction){.sa_handler = handler}, &before);
    wrap_sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &mask);
    return *mask_of(&mask) & SIGNALS_BIT(number) ? SIG_HOLD : before.sa_handler;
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
    uint64_t shared = library.signals.shared, blocked = shared ? believed_blocked() : 0;
    struct library_thread *thread = library_thread;
    if (!shared || !thread || (unsigned)how > SIG_SETMASK)
        return real(how, set, before);
    sigset_t passed;
    if (set) {
        passed = *set;
        uint64_t named = *mask_of(&passed) & shared;
        thread->masked = how == SIG_SETMASK ? named
                         : how == SIG_BLOCK ? blocked | named
                                            : blocked & ~named;
        if ((named & CLOCK_BIT) || how == SIG_SETMASK)
            signals_suspend_timer(thread, false);
        if (how != SIG_UNBLOCK)
            *mask_of(&passed) &= ~shared;
    }
    int result = real(how, set ? &passed : NULL, before);
    if (result == 0 && before)
        *mask_of(before) |= blocked;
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

WRAPPED_SIGNALS(WRAPPED_EXPORT)
