/* The program runs with no descriptor to spare, no right to grow a file, and an empty environment.
 */
#include "awkward.h"
#include <sys/resource.h>

KEEP static void *work(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        void *volatile block = malloc(24);
        free(block);
    }
    burn(0.1);
    return unused;
}

int main(void)
{
    expect("i.heapalloccnt", "work", 200000);
    pid_t child = fork();
    if (child == 0) {
        clearenv();
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}) == 0);
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0}) == 0);
        child = fork();
        pthread_join(start(work), NULL);
        if (child)
            reap(child);
        _exit(0);
    }
    reap(child);
    return ok();
}
