/* For leaving loops and calls early, for signals, and for steps among threads. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct pair {
    long whole;
    double part;
};

static volatile int sink, handled, started, calls;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int leaf(int value)
{
    calls++; /* in leaf */
    return value + 1;
}

static int middle(int first, int second)
{
    return leaf(first) + second; /* in middle */
}

static struct pair split(struct pair other)
{
    return (struct pair){other.whole + 1, 0};
}

static double half(void)
{
    return 0.5;
}

static int depth(int levels)
{
    if (levels > 0)
        depth(levels - 1); /* recurse */
    return levels;         /* after recursion */
}

static void on_signal(int number)
{
    handled = number;
}

static void tick(void)
{
    sink++; /* in tick */
}

static void *worker(void *unused)
{
    while (!started)
        usleep(100);
    pthread_mutex_lock(&lock);
    handled = 1;
    tick();
    pthread_mutex_unlock(&lock);
    return unused;
}

static void await_worker(void)
{
    while (!handled)
        usleep(100);
    usleep(100000);
}

static int threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    started = 1, await_worker(); /* start worker */
    sink = 5;                    /* worker waits */
    pthread_mutex_lock(&lock);   /* needs worker */
    return pthread_join(thread, NULL);
}

/* These have the names of the helpers that newer versions of glibc wait in. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
static void __syscall_cancel_arch(void)
{
    __builtin_trap();
}

static void await_input(void)
{
    __syscall_cancel_arch();
}

static int signals(void)
{
    signal(SIGTERM, on_signal);
    raise(SIGTERM); /* raise */
    printf("handled %d\n", handled);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "wait") == 0)
        await_input();
    if (argc > 1)
        return strcmp(argv[1], "threads") == 0 ? threads() : signals(); /* choose */
    for (int index = 0; index < 3000000; index++)                       /* loop head */
        sink = index;                                                   /* loop body */
    int sum = middle(leaf(1), 10);                                      /* after loop */
    struct pair pair = split((struct pair){4, 2.5});
    depth(3);
    printf("%d %d %ld %g %g\n", sum, calls, pair.whole, pair.part, half()); /* report */
    return 0;                                                               /* last line */
}
