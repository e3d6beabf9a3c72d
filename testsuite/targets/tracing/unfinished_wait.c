/* A thread is still waiting for a mutex when the program is killed. */
#include "../awkward/awkward.h"
#include <sys/syscall.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

/* The fourth argument of futex is its time limit. */
static void *kill_when_blocked(void *unused)
{
    pthread_mutex_lock(&held);
    for (unsigned long call = 0, limit = 1; call != SYS_futex || limit != 0; usleep(1000)) {
        FILE *file = fopen("/proc/self/syscall", "r");
        CHECK(file);
        if (fscanf(file, "%lu %*x %*x %*x %lx", &call, &limit) != 2)
            call = 0;
        fclose(file);
    }
    raise(SIGKILL);
    return unused;
}

KEEP static void stuck(void)
{
    pthread_mutex_lock(&held);
    NO_TAIL_CALL();
}

int main(void)
{
    start(kill_when_blocked);
    while (pthread_mutex_trylock(&held) == 0)
        pthread_mutex_unlock(&held), usleep(1000);
    stuck();
    return 1;
}
