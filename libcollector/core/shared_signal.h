/* Shares the clock's signal with the target. The library keeps its handler installed, the signal
 * unblocked and a signal stack in place; the target sees, and gets, what it asked for. */
#pragma once

#include "common/format/control_block.h"
#include "libcollector/arch/arch.h"

#include <signal.h>

struct library_thread;

#define SIGNALS_BIT(number) (UINT64_C(1) << ((number)-1))

/* Blocking a signal that an instruction raises would reset its handler. */
#define SIGNALS_ASYNCHRONOUS                                                                       \
    (~(SIGNALS_BIT(SIGSEGV) | SIGNALS_BIT(SIGBUS) | SIGNALS_BIT(SIGTRAP) | SIGNALS_BIT(SIGSYS)))

/* The CPU timers that send the signal, with the address of `library` as its value. */
struct signals_timers {
    void (*handle_expiry)(const ucontext_t *context);
    /* Follows a change of `is_timer_suspended`. The global lock is held. */
    void (*rearm)(struct library_thread *thread);
};

struct shared_signal {
    const struct signals_timers *timers;
    bool installed;          /* never undone, since a timer's signal may still be on its way */
    struct sigaction wanted; /* the target's disposition of the clock's signal */
    /* The signals whose handlers the target believes to run with the clock's signal blocked. */
    _Atomic uint64_t masking_handlers;
};

/* Changes the kernel's mask of the calling thread, and returns the one before. */
static inline uint64_t signals_change_mask(int how, uint64_t mask)
{
    uint64_t before = 0;
    machine_call(SYS_rt_sigprocmask, how, (long)&mask, (long)&before, sizeof mask);
    return before;
}

/* Installs the handler, and sets `installed` if that succeeds. Needs the global lock. */
void signals_install(const struct signals_timers *timers);

/* Stops the calling thread's timer, or lets it run again. `thread` may be NULL. */
void signals_suspend_timer(struct library_thread *thread, bool suspended);

/* Whether the library keeps the target's disposition of `number`, in place of the kernel. */
bool signals_is_shared(int number);

/* Changes the mask as the target sees it, through `real`, which works like sigprocmask. */
int signals_change_believed_mask(int how, const sigset_t *set, sigset_t *before,
                                 int (*real)(int, const sigset_t *, sigset_t *));

/* Catches `number`, unless it is 0, and sends it on to the collector. */
void signals_relay(int number);

/* Unblocks the signal in a thread that has just been attached, and gives it a signal stack. */
void signals_adopt_thread(struct library_thread *thread);

/* Around a call that passes the caller's mask on to a new thread or program: makes the kernel's
 * mask what the target believes it to be, and returns what signals_conceal_mask must undo. */
bool signals_reveal_mask(void);
void signals_conceal_mask(bool revealed);

/* Around exec: if the target believes that it ignores the signal, the new program must inherit
 * that. */
bool signals_reveal_ignoring(void);
void signals_conceal_ignoring(bool revealed);
