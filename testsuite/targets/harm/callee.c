/* Calls one function: once, in a thread that outlives main, or for each line of input. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

long shadow[64];

int callee(int value)
{
    return value + 1;
}

void caller(void)
{
    __asm__ volatile("call_site: call callee\nafter_call:" ::: "rax", "rdi", "memory");
    callee(0);
}

static void *outlive_main(void *main_thread)
{
    int status = -1;
    pthread_join((pthread_t)main_thread, NULL);
    caller();
    if (fork() == 0)
        _exit(callee(-1));
    wait(&status);
    printf("child %d\n", status);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    char line[16];
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc > 1 && strcmp(argv[1], "leave") == 0) {
        pthread_create(&thread, NULL, outlive_main, (void *)pthread_self());
        pthread_exit(NULL);
    }
    puts("ready");
    while (argc > 1 && fgets(line, sizeof line, stdin))
        printf("%d\n", callee(1));
    caller();
    return 0;
}
