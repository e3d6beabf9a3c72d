/* Takes locks in the way that its argument names. Threads run one after another, so only the modes
 * that start with `hang` ever block. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define KEEP __attribute__((noipa))

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER,
                audit = PTHREAD_MUTEX_INITIALIZER, gate = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER, catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both_hold;
static const char *mode;

static int is_mode(const char *name)
{
    return !strcmp(mode, name);
}

KEEP static void *forward(void *argument)
{
    pthread_mutex_t **locks = argument;
    if (is_mode("gated"))
        pthread_mutex_lock(&gate);
    pthread_mutex_lock(locks[0]); /* forward holds */
    if (is_mode("hang"))
        pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(locks[1]); /* forward wants */
    pthread_mutex_unlock(locks[1]);
    pthread_mutex_unlock(locks[0]);
    if (is_mode("gated"))
        pthread_mutex_unlock(&gate);
    return NULL;
}

KEEP static void *backward(void *argument)
{
    pthread_mutex_t **locks = argument;
    if (is_mode("gated"))
        pthread_mutex_lock(&gate);
    pthread_mutex_lock(locks[1]); /* backward holds */
    if (is_mode("hang"))
        pthread_barrier_wait(&both_hold);
    if (!is_mode("tried") || pthread_mutex_trylock(locks[0]) != 0)
        pthread_mutex_lock(locks[0]); /* backward wants */
    pthread_mutex_unlock(locks[0]);
    pthread_mutex_unlock(locks[1]);
    if (is_mode("gated"))
        pthread_mutex_unlock(&gate);
    return NULL;
}

KEEP static void *share(void *argument)
{
    pthread_rwlock_t **locks = argument;
    pthread_rwlock_rdlock(locks[0]);
    (is_mode("readers") ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(locks[1]);
    pthread_rwlock_unlock(locks[1]);
    pthread_rwlock_unlock(locks[0]);
    return NULL;
}

static void run(void *(*function)(void *), void *first, void *second)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, (void *[]){first, second});
    pthread_join(thread, NULL); /* joins */
}

static void hang(void)
{
    pthread_t thread;
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_create(&thread, NULL, forward, (void *[]){&accounts, &journal});
    run(backward, &accounts, &journal);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    mode = argv[argc - 1];
    if (is_mode("hang")) {
        hang();
    } else if (is_mode("hang-self")) {
        forward((void *[]){&accounts, &accounts});
    } else if (is_mode("hang-join")) {
        pthread_mutex_lock(&journal);
        run(forward, &accounts, &journal);
    } else if (is_mode("three")) {
        run(forward, &accounts, &journal);
        run(forward, &journal, &audit);
        run(forward, &audit, &accounts);
    } else if (is_mode("readers") || is_mode("writers")) {
        run(share, &table, &catalog);
        run(share, &catalog, &table);
    } else if (is_mode("alone")) {
        forward((void *[]){&accounts, &journal});
        backward((void *[]){&accounts, &journal});
    } else {
        run(forward, &accounts, &journal);
        if (is_mode("renewed"))
            accounts = journal = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        run(is_mode("ordered") ? forward : backward, &accounts, &journal);
    }
    puts("ok");
    return 0;
}
