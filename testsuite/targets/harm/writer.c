/* For each line of input, allocates and computes in a thread that blocks every signal. At the end,
 * checks that a SIGBUS of its own reaches its own handler; or, with an argument, dies of one. */
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

void *volatile sink;
static sigjmp_buf escape;
static volatile int is_expected;

static void on_bus_error(int number)
{
    if (!is_expected)
        abort();
    siglongjmp(escape, number);
}

__attribute__((noinline)) void work(void)
{
    for (int i = 0; i < 1000; i++) {
        free(sink = malloc(64));
        for (int j = 0; j < 60000; j++)
            __asm__ volatile("");
    }
}

static void *serve(void *unused)
{
    char line[16];
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    puts("ready");
    while (fgets(line, sizeof line, stdin)) {
        work();
        puts("done");
    }
    pthread_sigmask(SIG_BLOCK, NULL, &all);
    return sigismember(&all, SIGBUS) ? unused : escape;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    void *result = argv;
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc == 1 && signal(SIGBUS, on_bus_error) != SIG_DFL)
        return 1;
    pthread_create(&thread, NULL, serve, NULL);
    pthread_join(thread, &result);
    is_expected = 1;
    if (sigsetjmp(escape, 1) == 0)
        return 2 + *(volatile char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("", 0), 0);
    puts(result ? "SIGBUS was unblocked" : "ok");
    return 0;
}
