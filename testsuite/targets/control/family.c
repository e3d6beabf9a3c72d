/* usage: family fork|vfork|system|leader|exec|dlopen LIBRARY|echo... */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t leader;

__attribute__((noinline)) int shared(int value)
{
    __asm__ volatile("");
    return value + 1;
}

static void *outlive(void *unused)
{
    pthread_join(leader, NULL);
    /* Since glibc 2.43 the join can end before the leader has. Its links then go too. */
    while (access("/proc/self/exe", F_OK) == 0)
        usleep(1000);
    printf("worker %d\n", shared(1));
    return unused;
}

static void *replace(void *program)
{
    execl(program, program, "again", (char *)NULL);
    return NULL;
}

static void have_child(int borrows)
{
    int status;
    pid_t child = borrows ? vfork() : fork(); // NOLINT(*fork)
    if (child == 0)
        _exit(shared(41)); // NOLINT(*Vfork): the child must meet a breakpoint
    waitpid(child, &status, 0);
    printf("child status %#x, parent %d\n", status, shared(0));
}

static void use_library(const char *path)
{
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(path, RTLD_LAZY);
        ((int (*)(int))dlsym(library, "plugin_work"))(round);
        dlclose(library);
    }
}

static void echo(char **words)
{
    char line[64] = "", folder[4096];
    for (; *words; words++)
        printf("[%s]", *words);
    printf(" %s %s %s\n", getenv("GREETING"), getcwd(folder, sizeof folder),
           fgets(line, sizeof line, stdin) ? line : "no input");
    fputs("to errors\n", stderr);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t worker;
    leader = pthread_self();
    if (!strcmp(mode, "fork") || !strcmp(mode, "vfork"))
        have_child(mode[0] == 'v');
    if (!strcmp(mode, "system"))
        printf("system %#x\n", system("exit 3"));
    if (!strcmp(mode, "leader")) {
        pthread_create(&worker, NULL, outlive, NULL);
        pthread_exit(NULL);
    }
    if (!strcmp(mode, "exec")) {
        pthread_create(&worker, NULL, replace, argv[0]);
        pause();
    }
    if (!strcmp(mode, "again"))
        return shared(8);
    if (!strcmp(mode, "dlopen"))
        use_library(argv[2]);
    if (!strcmp(mode, "echo"))
        echo(argv + 2);
    return 0;
}
