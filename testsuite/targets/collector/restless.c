/* Four threads allocate and dlopen without pause, until the end of input. With an argument, the
 * only thread stays inside the loader instead. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { THREADS = 4, BLOCKS = 64 };

static atomic_bool is_over;

__attribute__((noipa)) static void lap(void)
{
}

static void *churn(void *argument)
{
    while (!is_over) {
        unsigned char *blocks[BLOCKS];
        for (int i = 0; i < BLOCKS; i++)
            blocks[i] = memset(malloc(1 + i * 97), i, 1 + i * 97);
        void *library = dlopen("libm.so.6", RTLD_NOW);
        if (!library || !dlsym(library, "cos") || dlclose(library) != 0)
            abort();
        for (int i = 0; i < BLOCKS; i++) {
            if (blocks[i][i * 97] != i)
                abort();
            free(blocks[i]);
        }
        lap();
    }
    return argument;
}

static int wait_for_end(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)object, (void)size, (void)context;
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 1;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t threads[THREADS];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (argc > 1) {
        dl_iterate_phdr(wait_for_end, NULL);
    } else {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, churn, NULL);
        wait_for_end(NULL, 0, NULL);
        is_over = 1;
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    puts("ok");
    return 0;
}
