/* Has markup in the name of a function, of a thread and of its own command line; also a heap and a
 * contended lock, so that the page draws every lane. </script><img onerror=alert(1) src=x> */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;

/* The test renames it. */
__attribute__((noinline)) void placeholder(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

__attribute__((noinline)) void *pass_gate(void *unused)
{
    prctl(PR_SET_NAME, "<img src=x>");
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

__attribute__((noinline)) void leak(void)
{
    for (int i = 0; i < 100; i++) {
        kept = malloc(10000);
        usleep(500);
    }
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&gate);
    pthread_create(&thread, NULL, pass_gate, NULL);
    leak();
    placeholder();
    pthread_mutex_unlock(&gate);
    return pthread_join(thread, NULL);
}
