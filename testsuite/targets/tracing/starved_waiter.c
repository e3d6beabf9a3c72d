/* A thread starts to wait for a mutex and then gets no turn until the mutex has been released,
 * as on a busy machine. A signal handler stands in for the scheduler. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { HOLD_US = 100000, CONTENDED = 2 };

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_released;

static void starve(int number)
{
    (void)number;
    while (!is_released)
        poll(NULL, 0, 1);
}

KEEP static void *victim(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

KEEP static void let_go(void)
{
    pthread_mutex_unlock(&gate);
    is_released = 1;
}

int main(void)
{
    pthread_t thread;
    signal(SIGUSR1, starve);
    pthread_mutex_lock(&gate);
    pthread_create(&thread, NULL, victim, NULL);
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) != CONTENDED)
        usleep(1000);
    pthread_kill(thread, SIGUSR1);
    usleep(HOLD_US);
    let_go();
    return pthread_join(thread, NULL);
}
