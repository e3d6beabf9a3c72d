#include "libcollector/core/global_lock.h"

#include "libcollector/core/library_state.h"

#include <errno.h>
#include <linux/futex.h>

enum { FREE, HELD, CONTENDED };

struct global_lock_holder global_lock_take(void)
{
    _Atomic uint32_t *word = &library.process.global_lock;
    struct global_lock_holder holder = {.saved_errno = errno};
    uint32_t expected = FREE;
    holder.saved_mask = signals_block_asynchronous();
    library_depth++;
    if (!atomic_compare_exchange_strong(word, &expected, HELD))
        while (atomic_exchange(word, CONTENDED) != FREE)
            sandbox_call(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, CONTENDED, 0);
    return holder;
}

void global_lock_release(const struct global_lock_holder *holder)
{
    _Atomic uint32_t *word = &library.process.global_lock;
    if (atomic_exchange(word, FREE) == CONTENDED)
        sandbox_call(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, 1, 0);
    library_depth--;
    signals_change_mask(SIG_SETMASK, holder->saved_mask);
    errno = holder->saved_errno;
}
