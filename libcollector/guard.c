#include "libcollector/guard.h"

#include "libcollector/library.h"

#include <errno.h>
#include <linux/futex.h>

enum { FREE, HELD, CONTENDED };

struct guard guard_take(void)
{
    _Atomic uint32_t *word = &library.process.guard;
    struct guard guard = {.saved_errno = errno};
    uint32_t expected = FREE;
    guard.saved_mask = signals_change_mask(SIG_BLOCK, SIGNALS_ASYNCHRONOUS);
    if (!atomic_compare_exchange_strong(word, &expected, HELD))
        while (atomic_exchange(word, CONTENDED) != FREE)
            machine_call(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
    return guard;
}

void guard_release(const struct guard *guard)
{
    _Atomic uint32_t *word = &library.process.guard;
    if (atomic_exchange(word, FREE) == CONTENDED)
        machine_call(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, 1, 0);
    signals_change_mask(SIG_SETMASK, guard->saved_mask);
    errno = guard->saved_errno;
}
