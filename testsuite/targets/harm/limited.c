/* Uses nearly all of something that is limited. Prints "ok" if it got what it gets alone.
 *
 * usage: limited MODE [NUMBER]; see main.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

enum { PAGE = 4096, ROUNDS = 3000, PAINT = 0x5a };

void *volatile sink;
static pthread_barrier_t barrier;
static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static ucontext_t home, fibre;

__attribute__((noinline)) void spin(long turns)
{
    while (turns-- > 0)
        __asm__ volatile("");
}

static void *wait_twice(void *unused)
{
    free(sink = malloc(100));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void start_threads(int count)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 10);
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&thread, &attributes, wait_twice, NULL) == 0);
    pthread_barrier_wait(&barrier);
}

static void start_threads_that_queue_signals(void)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &only, NULL);
    start_threads(100);
}

static int count_queued_signals(int with_timers)
{
    timer_t timer;
    int count = 0;
    start_threads_that_queue_signals();
    while (with_timers ? timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0
                       : sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0)
        count++;
    return count;
}

static void lower_signal_limit(void)
{
    start_threads_that_queue_signals();
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){64, 64}) == 0);
    for (int i = 0; i < 40; i++)
        CHECK(pthread_kill(pthread_self(), SIGRTMIN) == 0);
}

static void *map(size_t size, int protection)
{
    void *address = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(address != MAP_FAILED);
    return address;
}

static void use_all_mappings_but(long spare)
{
    long limit = 0;
    CHECK(fscanf(fopen("/proc/sys/vm/max_map_count", "r"), "%ld", &limit) == 1);
    char *pages = map((limit - spare) * PAGE, PROT_NONE);
    for (long page = 0; page < limit - spare; page += 2)
        CHECK(mprotect(pages + page * PAGE, PAGE, PROT_READ) == 0);
}

__attribute__((noinline)) void in_fibre(void)
{
    for (;;) {
        pthread_mutex_lock(&outer);
        pthread_mutex_lock(&inner);
        free(sink = malloc(32));
        pthread_mutex_unlock(&inner);
        pthread_mutex_unlock(&outer);
        spin(30000);
        swapcontext(&fibre, &home);
    }
}

static void check_paint(const char *bytes)
{
    for (int i = 0; i < PAGE; i++)
        CHECK(bytes[i] == PAINT);
}

/* The page below `stack` must stay untouched. */
static void run_fibre(char *stack, size_t size, int waits)
{
    memset(stack - PAGE, PAINT, PAGE);
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    makecontext(&fibre, in_fibre, 0);
    free(sink = malloc(32));
    if (waits)
        CHECK(puts("ready") >= 0 && fflush(stdout) == 0 && getchar() == '\n');
    for (int round = 0; round < ROUNDS; round++)
        swapcontext(&home, &fibre);
    check_paint(stack - PAGE);
}

static void *run_fibre_later(void *size)
{
    run_fibre((char *)map(2 * PAGE, PROT_READ | PROT_WRITE) + PAGE, (size_t)size, 1);
    return NULL;
}

static char *handler_frame;

static void on_signal(int number)
{
    handler_frame = __builtin_frame_address(0);
    free(sink = malloc(number));
    spin(100000000);
}

/* With a size of 0, the stack has room for one signal and 1 KB more. */
static void use_signal_stack(size_t size)
{
    char *memory = map(32 * PAGE, PROT_READ | PROT_WRITE);
    stack_t stack = {.ss_sp = memory + PAGE, .ss_size = 16 * PAGE}, seen;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaltstack(&stack, NULL);
    raise(SIGUSR1);
    stack.ss_size = size ? size : (size_t)(memory + 17 * PAGE - handler_frame) + 1024;
    memset(memory, PAINT, PAGE);
    CHECK(sigaltstack(&stack, NULL) == 0);
    spin(100000000);
    if (!size)
        raise(SIGUSR1);
    check_paint(memory);
    CHECK(sigaltstack(NULL, &seen) == 0 && seen.ss_sp == stack.ss_sp);
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && !sigismember(&action.sa_mask, 60));
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    char in_frame[2 * PAGE];
    pthread_t thread;
    if (strcmp(mode, "signals") == 0 || strcmp(mode, "timers") == 0) {
        printf("%d\n", count_queued_signals(mode[0] == 't'));
    } else if (strcmp(mode, "lower") == 0) {
        lower_signal_limit();
    } else if (strcmp(mode, "memory") == 0) {
        start_threads(300);
        map(number << 20, PROT_READ | PROT_WRITE);
    } else if (strcmp(mode, "locked") == 0) {
        CHECK(mlockall(MCL_FUTURE) == 0);
        start_threads(100);
    } else if (strcmp(mode, "mappings") == 0) {
        use_all_mappings_but(2000);
        start_threads(700);
    } else if (strcmp(mode, "fibre") == 0) {
        run_fibre((char *)map(2 * PAGE, PROT_READ | PROT_WRITE) + PAGE, number, 0);
    } else if (strcmp(mode, "fibre-in-frame") == 0) {
        run_fibre(in_frame + PAGE, number, 0);
    } else if (strcmp(mode, "fibre-later") == 0) {
        pthread_create(&thread, NULL, run_fibre_later, (void *)number);
        pthread_join(thread, NULL);
    } else {
        use_signal_stack(number);
    }
    puts("ok");
    return 0;
}
