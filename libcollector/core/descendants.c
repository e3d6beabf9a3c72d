#include "libcollector/core/descendants.h"

#include "libcollector/core/connection.h"
#include "libcollector/core/library_state.h"

#include <errno.h>

static void count_down(_Atomic uint32_t *counter)
{
    uint32_t count = *counter;
    while (count > 0 && !atomic_compare_exchange_weak(counter, &count, count - 1))
        continue;
}

void descendants_expect_fork(void)
{
    if (connection_is_following())
        library.control.forks_expected++;
}

void descendants_end_fork(void)
{
    count_down(&library.control.forks_expected);
}

bool descendants_expect_program(void)
{
    bool follows = connection_is_following();
    if (follows)
        library.control.losses.images_expected++;
    return follows;
}

void descendants_name_process(pid_t pid)
{
    for (size_t i = 0; pid && i < CONTROL_AWAITED_PIDS; i++) {
        int32_t listed = library.control.awaited_pids[i];
        if ((!listed ||
             (!library.identity.is_foreign && sandbox_call(SYS_kill, listed, 0, 0, 0) == -ESRCH)) &&
            atomic_compare_exchange_strong(&library.control.awaited_pids[i], &listed, pid))
            return;
    }
    library.control.awaits_unknown_pid = true;
}

void descendants_end_program(pid_t pid)
{
    count_down(&library.control.losses.images_expected);
    for (size_t i = 0; pid && i < CONTROL_AWAITED_PIDS; i++)
        if (library.control.awaited_pids[i] == pid)
            atomic_compare_exchange_strong(&library.control.awaited_pids[i], &(int32_t){pid}, 0);
}
