/* What an editor's tests step through. The first argument chooses what it does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct point {
    int x, y;
};

struct shape {
    struct point corner;
    unsigned small : 3;
    union {
        int number;
        char letters[4];
    };
    struct shape *next;
    const char *name;
};

int counter, calls, numbers[25000];
volatile int is_released, signals_seen;
pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, second_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_barrier_t barrier;

int twice(int n)
{
    calls++;
    return 2 * n; /* IN TWICE */
}

int plus_one(int n)
{
    return n + 1;
}

int forever(void)
{
    puts("in forever");
    while (!is_released)
        usleep(1000);
    return 0;
}

int work(int n)
{
    struct shape last = {{3, 4}, 1, {7}, NULL, "last"};
    struct shape shape = {{1, 2}, 5, {6}, &last, "first\033[31m"};
    int total = n, *pointer = &total;
    {
        int n = 100;
        total += n; /* IN WORK */
    }
    total = plus_one(twice(total)); /* TWO CALLS */
    /* NO CODE */
    total += shape.corner.x; /* AFTER CALLS */
    return *pointer;         /* END OF WORK */
}

int descend(int depth)
{
    return depth ? descend(depth - 1) + 1 : twice(0);
}

void count(void)
{
    for (int i = 1; i <= 10; i++)
        counter += i; /* IN LOOP */
}

void burn(long ms)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 100000; i++) /* HOT */
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < ms);
}

void on_signal(int signal)
{
    signals_seen++;
    if (signal == SIGTERM && write(STDOUT_FILENO, "cleaned up\n", 11))
        _exit(9);
}

void *worker(void *argument)
{
    long own = (long)argument;
    pthread_setname_np(pthread_self(), "worker");
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return (void *)own;
}

void run_threads(void)
{
    pthread_t threads[3];
    pthread_barrier_init(&barrier, NULL, 4);
    for (long i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, worker, (void *)(i + 10));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier); /* WITH THREADS */
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

void *lock_backwards(void *unused)
{
    pthread_mutex_lock(&second_lock);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&first_lock);
    return unused;
}

void deadlock(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_mutex_lock(&first_lock);
    pthread_create(&thread, NULL, lock_backwards, NULL);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&second_lock);
}

void run_child(void)
{
    struct point own = {1, 1};
    pid_t child = fork();
    if (child == 0) {
        own.x = 2;
        _exit(twice(own.x));
    }
    waitpid(child, NULL, 0);
}

void echo(void)
{
    struct winsize size = {0};
    char line[100];
    ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    printf("ready: %d columns, %s terminal\n", size.ws_col,
           isatty(STDIN_FILENO) && open("/dev/tty", O_RDWR) >= 0 ? "own" : "no");
    while (fgets(line, sizeof line, stdin))
        printf("got %s", line);
}

void write_much(void)
{
    fputs("Content-Length: 2\r\n\r\n{}\xff\n", stdout);
    fputs("to errors\n", stderr);
    for (int i = 0; i < 30000; i++)
        printf("%d \xe2\x82\xac\xe2\x82\xac\n", i);
    fputs("no newline", stdout);
}

void spin(void)
{
    puts("spinning");
    fflush(stdout);
    while (!is_released && access("release", F_OK) != 0) {
        counter++; /* IN SPIN */
        usleep(1000);
    }
    puts("released");
    fflush(stdout);
    fclose(fopen("ended", "w"));
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : ""; /* START OF MAIN */
    for (int i = 0; i < 25000; i++)
        numbers[i] = i;
    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, on_signal);
    signal(SIGTERM, on_signal);
    if (!*mode)
        printf("work gave %d\n", work(1));
    if (strcmp(mode, "count") == 0)
        count();
    if (strcmp(mode, "deep") == 0)
        descend(atoi(argv[2]));
    if (strcmp(mode, "burn") == 0)
        burn(200); /* CALLS BURN */
    if (strcmp(mode, "threads") == 0)
        run_threads();
    if (strcmp(mode, "deadlock") == 0)
        deadlock();
    if (strcmp(mode, "child") == 0)
        run_child();
    if (strcmp(mode, "echo") == 0)
        echo();
    if (strcmp(mode, "write") == 0)
        write_much();
    if (strcmp(mode, "spin") == 0)
        spin();
    if (strcmp(mode, "later") == 0)
        spin(), deadlock();
    if (strcmp(mode, "signals") == 0)
        return raise(SIGUSR1), raise(SIGUSR2), signals_seen;
    if (strcmp(mode, "crash") == 0)
        *(volatile int *)8 = 1; /* CRASH */
    if (strcmp(mode, "overrun") == 0)
        return ((volatile char *)malloc(8))[argc + 6]; /* OVERRUN */
    for (int i = 0; strcmp(mode, "grow") == 0 && i < 100; i++)
        *(volatile char *)malloc(1 << 20) = 1; /* GROWS */
    if (strcmp(mode, "load") == 0)
        return ((int (*)(int))dlsym(dlopen(argv[2], RTLD_NOW), "in_plugin"))(5);
    if (strcmp(mode, "show") == 0)
        printf("%s|%s|%s|%s\n", argv[2], getenv("SET"), getenv("HOME"), getcwd(NULL, 0));
    return 3; /* END OF MAIN */
}
