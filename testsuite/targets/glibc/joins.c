/* Joins a thread that wants the main thread's mutex. With an argument the main thread waits as a
 * join does since glibc 2.43: for the value 2, in a word of the other thread's descriptor. */
#include "../awkward/awkward.h"
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *want(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

int main(int count, __attribute__((unused)) char **arguments)
{
    enum { PADDING_OFFSET = 0x2b8 }; /* unused, at the end of the descriptor's header */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_mutex_lock(&mutex);
    pthread_t thread = start(want);
    ok();
    if (count == 1)
        return pthread_join(thread, NULL);
    int *state = (int *)(thread + PADDING_OFFSET); /* NOLINT(performance-no-int-to-ptr) */
    *state = 2;
    for (;;)
        syscall(SYS_futex, state, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 2, NULL, NULL,
                FUTEX_BITSET_MATCH_ANY);
}
