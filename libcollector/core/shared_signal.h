/* Shares the clock's signal with the target. The library keeps its handler installed, the signal
 * unblocked and a signal stack in place; the target sees, and gets, what it asked for.
 * Where the experiment's file system makes that necessary, SIGBUS is shared in the same way: see
 * disk_fault.h. */
#pragma once

#include "common/format/control_block.h"
#include "libcollector/arch/arch.h"
#include "libcollector/core/sandbox.h"

#include <errno.h>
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
    /* Deletes the thread's timer, and returns whether it had one. The global lock is held. */
    bool (*release)(struct library_thread *thread);
};

struct shared_signal {
    const struct signals_timers *timers;
    bool installed; /* the clock's; never undone, since a timer's signal may still be on its way */
    bool avoids_nesting;
    _Atomic uint64_t shared;                     /* the signals whose handler is the library's */
    struct sigaction wanted_clock, wanted_fault; /* the target's dispositions */
    /* For each other signal, the bits in which its handler's mask differs from the target's wish.
     */
    uint64_t mask_changes[NSIG];
};

/* Changes the kernel's mask of the calling thread, and returns the one before. */
static inline uint64_t signals_change_mask(int how, uint64_t mask)
{
    uint64_t before = 0;
    sandbox_call(SYS_rt_sigprocmask, how, (long)&mask, (long)&before, sizeof mask);
    return before;
}

/* Blocks SIGNALS_ASYNCHRONOUS, and returns the mask before. */
uint64_t signals_block_asynchronous(void);

/* Asks for an invalid change of the signal mask. The kernel reads the set first, so it answers
 * EFAULT for an unreadable page and EINVAL for any other. */
static inline bool signals_can_read_page(uintptr_t page)
{
    return page != 0 &&
           sandbox_call(SYS_rt_sigprocmask, -1, (long)page, 0, sizeof(uint64_t)) == -EINVAL;
}

/* Starts to share SIGBUS, and returns whether that succeeded. Needs the global lock. */
bool signals_take_faults(void);
bool signals_guard_faults(void);

/* Gives SIGBUS back to the target, once no thread can store to an experiment. */
void signals_return_faults(void);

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

/* Unblocks the shared signals in a thread that has just been attached, and gives it a signal stack.
 */
void signals_adopt_thread(struct library_thread *thread);

/* A debugger that loads the library late unblocks the signals itself, and says so in the slot. */
void signals_take_mask_from_slot(struct library_thread *thread, struct control_thread *slot);

/* Gives the calling thread the library's signal stack, unless it has one that a sample fits in. */
void signals_provide_stack(struct library_thread *thread);

/* The target has a small signal stack, so no sample may interrupt a handler that runs on it. */
void signals_avoid_nesting(void);

/* Around a call that passes the caller's mask on to a new thread or program: makes the kernel's
 * mask what the target believes it to be, and returns what signals_conceal_mask must undo. */
uint64_t signals_reveal_mask(void);
void signals_conceal_mask(uint64_t revealed);

/* Around exec: if the target believes that it ignores a shared signal, the new program must inherit
 * that. */
uint64_t signals_reveal_ignoring(void);
void signals_conceal_ignoring(uint64_t revealed);
