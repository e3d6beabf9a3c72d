/* usage: sanitized CASE
 * Each case has one kind of fault for a sanitizer to find; any other word has none. */
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int shared, has_written;
static void *volatile kept;

static void overflow(int index)
{
    char *block = malloc(2);
    block[index] = 1; /* overflow */
    free(block);
}

static void copy(int size)
{
    char *block = malloc(1);
    memcpy(block, "ab", size); /* copy */
    free(block);
}

static void wild(int address)
{
    *(volatile char *)(long)address = 1; /* wild */
}

static void undefined(int two)
{
    int sum = INT_MAX;
    sum += two;       /* undefined */
    sum <<= 20 * two; /* undefined again */
}

static void *write_shared(void *unused)
{
    shared = 1;
    __atomic_store_n(&has_written, 1, __ATOMIC_RELAXED);
    return unused;
}

static void race(int value)
{
    pthread_t thread;
    pthread_create(&thread, NULL, write_shared, NULL);
    while (!__atomic_load_n(&has_written, __ATOMIC_RELAXED))
        usleep(1000);
    shared = value; /* race */
    pthread_join(thread, NULL);
}

static void leak(int size)
{
    for (int index = 0; index < 10; index++)
        kept = malloc(size);
}

static void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void threads(int count)
{
    pthread_t thread;
    while (count--)
        pthread_create(&thread, NULL, idle, NULL);
}

static void forks(int code)
{
    int status;
    if (fork() == 0)
        exit(code);
    wait(&status);
    printf("child %d\n", WEXITSTATUS(status));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(int two);
    } cases[] = {{"overflow", overflow},   {"copy", copy},   {"wild", wild}, {"race", race},
                 {"undefined", undefined}, {"forks", forks}, {"leak", leak}, {"threads", threads}};
    for (size_t index = 0; argc == 2 && index < sizeof cases / sizeof *cases; index++)
        if (strcmp(argv[1], cases[index].name) == 0)
            cases[index].run(argc);
    return 0;
}
