/* A server gives up its folder, its descriptors and, if it has it, root, and then forks workers. */
#include "awkward.h"
#include <sys/resource.h>

static void *volatile kept;

KEEP static void *serve(void *unused)
{
    for (int i = 0; i < 50000; i++)
        kept = malloc(2);
    burn(0.1);
    return unused;
}

int main(void)
{
    CHECK(chdir("/") == 0 && (getuid() != 0 || (setgid(65534) == 0 && setuid(65534) == 0)));
    CHECK(system("test -z \"$(env true 2>&1)\"") == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    for (int i = 0; i < 3; i++) {
        pid_t worker = fork();
        if (worker == 0)
            _exit(pthread_join(start(serve), NULL));
        reap(worker);
    }
    expect("i.heapalloccnt", "serve", 150000);
    expect("i.totalcpu", "serve", 0.3);
    return ok();
}
