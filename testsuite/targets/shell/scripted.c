/* A target for scripts that drive cdbx --json. Its argument chooses what it does. */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TWICE(number) (2 * (number))

enum { FLOOD_LINES = 100000, BLOCK_BYTES = 1 << 20 };

enum colour { RED = -1, GREEN, BLUE = 200 };

struct point {
    int x;
};

struct node {
    char tag;
    struct node *next;
    const char *name;
    struct point at;
};

struct node ring = {'a', &ring, "caf\xc3\xa9\n\x1b[2J\xff", {7}};
uint64_t largest = UINT64_MAX;
int64_t inexact = -(INT64_C(1) << 53) - 1, exact = (INT64_C(1) << 53) - 1;
double sum = 0.1 + 0.2, infinite = 1.0 / 0.0;
enum colour shade = RED;
int cube[100][100][100];
char word[64] = "word";
unsigned char raw[3] = {1, 0, 255};
void *volatile kept;
static pthread_barrier_t started;

int twice(int number)
{
    struct point p = {1};
    int result = TWICE(number) * p.x;
    return result; /* twice returns */
}

int flood(void)
{
    for (int i = 0; i < FLOOD_LINES; i++)
        printf("%d \xe2\x82\xac\xe2\x82\xac\xe2\x82\xac\n", i);
    fflush(stdout);
    return FLOOD_LINES;
}

void write_block(void)
{
    static char block[BLOCK_BYTES];
    memset(block, 'b', sizeof block);
    if (write(STDOUT_FILENO, block, sizeof block) != sizeof block) /* one large write */
        exit(1);
}

static void *idle(void *unused)
{
    pthread_barrier_wait(&started);
    for (;;)
        pause();
    return unused;
}

static void start_threads(void)
{
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 3);
    pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, idle, NULL);
    pthread_barrier_wait(&started);
}

static void write_bytes(void)
{
    for (int byte = 0; byte < 256; byte++)
        putchar(byte);
    fputs("\xe2\x80\xa8\xed\xa0\x80\xf4\x90\x80\x80\xc0\x80\xe2\x82", stdout);
    fflush(stdout);
}

static void copy_input(void)
{
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    fflush(stdout);
}

/* Writes more than a pipe holds once the file `go` exists, and then makes the file `survived`. */
static void write_later(void)
{
    while (access("go", F_OK) != 0)
        usleep(1000);
    flood();
    fclose(fopen("survived", "w"));
}

void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
}

static void allocate(void)
{
    for (int i = 0; i < 10; i++)
        kept = malloc(1000);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    allocate();
    puts("ready");
    fflush(stdout);
    if (strcmp(mode, "unflushed") == 0)
        puts("not flushed");
    fputs("careful\n", stderr);
    if (strcmp(mode, "threads") == 0 || strcmp(mode, "crash") == 0)
        start_threads();
    if (strcmp(mode, "flood") == 0)
        flood();
    if (strcmp(mode, "block") == 0)
        write_block();
    if (strcmp(mode, "bytes") == 0)
        write_bytes();
    if (strcmp(mode, "input") == 0)
        copy_input();
    if (strcmp(mode, "fork") == 0 && fork() == 0)
        _exit(twice(2));
    wait(NULL);
    while (strcmp(mode, "endless") == 0)
        flood();
    descend(20);
    int total = 0;
    for (int i = 1; i <= 3; i++)
        total += twice(i);
    if (strcmp(mode, "crash") == 0)
        *(volatile int *)8 = total; /* crashes */
    if (strcmp(mode, "later") == 0)
        write_later();
    puts("done");
    return 0;
}
