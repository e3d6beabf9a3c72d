/* Threads are running, with every signal blocked, before the library is loaded. Each round they
 * allocate and work, and the main thread calls a plug-in that it loads only then. */
#include "../awkward/awkward.h"
#include <dlfcn.h>

static void *volatile kept;

#ifdef PLUGIN
void in_plugin(void)
{
    kept = malloc(5);
}
#else
enum { THREADS = 2, ROUNDS = 2 };

static pthread_barrier_t barrier;

KEEP static void work(void)
{
    for (int i = 0; i < 1000; i++) {
        kept = NULL;
        void *volatile block = calloc(1, 10);
        free(block);
    }
    burn(0.2);
}

static void *serve(void *unused)
{
    sigset_t mask;
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        work();
        pthread_sigmask(SIG_SETMASK, NULL, &mask);
        for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
            CHECK(sigismember(&mask, number));
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

KEEP void between_rounds(void)
{
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    sigset_t all, before;
    if (argc > 1) {
        work();
        return 0;
    }
    sigfillset(&all);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(serve);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        char command[4200];
        between_rounds();
        pthread_barrier_wait(&barrier);
        void *plugin = dlopen("./plugin.so", RTLD_LAZY);
        CHECK(plugin);
        ((void (*)(void))dlsym(plugin, "in_plugin"))();
        dlclose(plugin);
        snprintf(command, sizeof command, "'%s' child", argv[0]);
        CHECK(system(command) == 0);
        pthread_barrier_wait(&barrier);
    }
    between_rounds();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return ok();
}
#endif
