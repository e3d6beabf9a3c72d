/* One thread waits for every signal, as servers arrange. It gets the program's and no other. */
#include "awkward.h"
#include <dirent.h>

static sigset_t all;

KEEP static void work(void)
{
    burn(0.1);
}

static void *take_signal(void *unused)
{
    int number;
    work();
    CHECK(sigwait(&all, &number) == 0 && number == SIGUSR1);
    return unused;
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

int main(void)
{
    CHECK(count_entries("/proc/self/task") == 1 && count_entries("/proc/self/fd") == 4);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_t thread = start(take_signal);
    work();
    work();
    kill(getpid(), SIGUSR1);
    pthread_join(thread, NULL);
    expect("i.totalcpu", "work", 0.3);
    return ok();
}
