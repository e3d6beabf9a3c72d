/* Ways in which a probe could harm a program. The argument names one. */
#define _GNU_SOURCE
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

enum { PAGE = 4096, STACK = 16 * PAGE, THREADS = 8 };

static long calls;
static _Atomic bool is_done;

KEPT void greet(const char *name, long number)
{
    __atomic_fetch_add(&calls, name || number, __ATOMIC_RELAXED);
}

static char *stack_floor;
static long spare;

static void *greet_near_floor(void *unused)
{
    volatile char *rest =
        alloca((size_t)((char *)__builtin_frame_address(0) - stack_floor - spare));
    for (long i = 0; i < 3000; i++)
        greet("a name", 1234567890123456789 + i);
    rest[0] = 0;
    return unused;
}

/* Leaves `spare` bytes above a guard page, in a thread and then in a coroutine. */
static void cramped(void)
{
    char *guard = mmap(NULL, PAGE + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_floor = guard + PAGE;
    mprotect(stack_floor, STACK, PROT_READ | PROT_WRITE);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack_floor, STACK);
    pthread_create(&thread, &attributes, greet_near_floor, NULL);
    pthread_join(thread, NULL);

    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack_floor, .ss_size = STACK};
    there.uc_link = &here;
    makecontext(&there, (void (*)(void))greet_near_floor, 0);
    swapcontext(&here, &there);
}

static char *volatile page;

static void *greet_page(void *unused)
{
    while (!is_done && calls < 1000000)
        greet(page, 1);
    return unused;
}

/* Takes away the text that another thread passes on and never reads. */
static void vanishing(void)
{
    pthread_t thread;
    page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_create(&thread, NULL, greet_page, NULL);
    for (int round = 0; calls < 100000; round++) {
        mprotect(page, PAGE, PROT_READ | PROT_WRITE);
        memset(page, 'x', 100);
        if (round % 2)
            mprotect(page, PAGE, PROT_NONE);
        else
            page = mmap(page, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    }
    is_done = true;
    pthread_join(thread, NULL);
}

static void *outermost;
static volatile int traces, broken_traces;

static void *find_outermost(void)
{
    void *frames[64];
    return frames[backtrace(frames, 64) - 1];
}

static void trace_back(int number)
{
    (void)number;
    broken_traces += find_outermost() != outermost;
    if (++traces < 1000)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 30}}, NULL);
}

/* Most signals arrive inside probes. */
static void backtraces(void)
{
    outermost = find_outermost();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = trace_back}, NULL);
    raise(SIGALRM);
    while (traces < 1000 && calls < 2000000)
        greet("a name", 1);
    printf("truth broken %d\n", broken_traces);
}

static int greet_often(void *unused)
{
    for (int i = 0; i < 50000; i++)
        greet("a name", 1);
    return unused != NULL;
}

/* The tasks share the thread-local storage of the main thread. */
static void cloned(void)
{
    static _Alignas(16) char stacks[2][STACK];
    for (int i = 0; i < 2; i++)
        clone(greet_often, stacks[i] + STACK, CLONE_VM | SIGCHLD, NULL);
    greet_often(NULL);
    for (int i = 0, status; i < 2; i++)
        if (wait(&status) < 0 || status != 0)
            abort();
}

static pthread_barrier_t barrier;

KEPT void churn(void)
{
    static _Thread_local volatile long turns;
    turns++;
}

static void greet_on_signal(int number)
{
    greet("signal", number);
}

static volatile int round_number;

/* Churns between rounds, so that probes come and go while it is inside them. */
static void *work(void *unused)
{
    for (int round = 1;; round++) {
        while (round_number < round) {
            for (int i = 0; i < 200; i++)
                churn();
            usleep(2000);
        }
        for (int i = 0; i < 100; i++)
            greet("work", i);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

/* For each line, greets 100 times in each thread, once in each thread's handler and 10 times in a
 * child. Answers whether greet() has a jump. */
static void rounds(void)
{
    static char code[16];
    pthread_t threads[THREADS];
    memcpy(code, greet, sizeof code);
    signal(SIGUSR1, greet_on_signal);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    setlinebuf(stdout);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        if (*line == 'r') {
            for (int i = 0; i < THREADS; i++)
                pthread_kill(threads[i], SIGUSR1);
            round_number++;
            if (fork() == 0) {
                for (int i = 0; i < 10; i++)
                    greet("child", i);
                _exit(0);
            }
            wait(NULL);
            pthread_barrier_wait(&barrier);
            while (__atomic_load_n(&calls, __ATOMIC_RELAXED) < round_number * THREADS * 101L)
                usleep(100);
        }
        puts(memcmp(code, (const char *)greet, sizeof code) ? "patched" : "original");
    }
}

int main(int argc, char **argv)
{
    spare = argc > 2 ? atol(argv[2]) : 0;
    if (strcmp(argv[1], "cramped") == 0)
        cramped();
    else if (strcmp(argv[1], "vanishing") == 0)
        vanishing();
    else if (strcmp(argv[1], "backtraces") == 0)
        backtraces();
    else if (strcmp(argv[1], "cloned") == 0)
        cloned();
    else
        rounds();
    printf("truth calls %ld\n", calls);
    return 0;
}
