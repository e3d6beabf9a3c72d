/* Calls of every shape that a probe must follow. The argument names one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile long sink;

KEPT void nap(long milliseconds)
{
    usleep(1000 * milliseconds);
    sink++;
}

KEPT long descend(long depth)
{
    long below = depth ? descend(depth - 1) : 0;
    sink += below;
    return below + 1;
}

static void (*volatile napper)(long) = nap;

KEPT void forward(int way)
{
    sink++;
    if (way == 0)
        nap(20);
    else if (way == 1)
        usleep(20000);
    else
        napper(20);
}

static void tails(void)
{
    for (int way = 0; way < 3; way++)
        forward(way);
    sink++;
}

static void tail_by_pointer(void)
{
    void (*volatile function)(int) = forward;
    function(2);
}

static jmp_buf escape;

KEPT void leap(int number)
{
    if (number % 3)
        leap(number + 1);
    else if (number < 6)
        longjmp(escape, 1);
    sink++;
}

static void jumps(void)
{
    if (!setjmp(escape))
        leap(1);
    nap(50);
    leap(5);
}

static ucontext_t contexts[3];

KEPT void yield_in(int number)
{
    swapcontext(&contexts[number], &contexts[0]);
    sink++;
}

static void coroutines(void)
{
    for (int number = 1; number <= 2; number++) {
        getcontext(&contexts[number]);
        contexts[number].uc_stack = (stack_t){.ss_sp = malloc(1 << 18), .ss_size = 1 << 18};
        contexts[number].uc_link = &contexts[0];
        makecontext(&contexts[number], (void (*)(void))yield_in, 1, number);
    }
    for (int turn = 0; turn < 4; turn++)
        swapcontext(&contexts[0], &contexts[1 + turn % 2]);
}

enum colour { RED, GREEN, BLUE, GREY };

struct request {
    long number;
    const char *path;
    char tag[4];
    enum colour colour;
    bool is_urgent;
    char letter;
    unsigned bits : 3;
    double weight;
};

KEPT void serve(const struct request *request)
{
    sink += request != NULL;
}

static void labels(void)
{
    char *page = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    serve(&(struct request){-1234567890123, "a\tb\"c", "full", BLUE, true, '\n', 5, 0.5});
    serve(&(struct request){100000000, NULL, "x", 9, false, 'q', 0, 2});
    serve(&(struct request){.path = strcpy(page, "mapped")});
    munmap(page, 1 << 16);
    serve(&(struct request){.path = page});
    serve(NULL);
}

KEPT double blend(double one, double other, long double wide, long count)
{
    sink += count;
    return one * other + (double)wide;
}

KEPT long look_back(void)
{
    void *frames[16];
    Dl_info caller = {0};
    dladdr(__builtin_return_address(0), &caller);
    return backtrace(frames, 16) * 1000L + (caller.dli_fname && strstr(caller.dli_fname, "shapes"));
}

static void results(void)
{
    double total = 0;
    for (long i = 0; i < 20000; i++)
        total += blend((double)i, 0.25, 1.5L, i);
    printf("%.2f %ld\n", total, look_back());
}

KEPT void tick(long *calls)
{
    __atomic_fetch_add(calls, 1, __ATOMIC_RELAXED);
}

static long ticks;

static void on_signal(int number)
{
    (void)number;
    tick(&ticks);
}

/* A timer's signals arrive anywhere in the thread, and so mostly inside probes. */
static void *tick_often(void *unused)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    timer_t timer;
    event._sigev_un._tid = gettid();
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 200000}, {0, 1000}}, NULL);
    for (int i = 0; i < 5000; i++)
        tick(&ticks);
    timer_delete(timer);
    return unused;
}

static void threads(void)
{
    pthread_t all[8];
    signal(SIGUSR1, on_signal);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 8; i++)
            pthread_create(&all[i], NULL, tick_often, NULL);
        for (int i = 0; i < 8; i++)
            pthread_join(all[i], NULL);
    }
    printf("truth ticks %ld\n", ticks);
}

static void tick_times(int count)
{
    while (count--)
        tick(&ticks);
}

static void family(void)
{
    tick_times(1);
    if (fork() == 0) {
        tick_times(10);
        execl("/proc/self/exe", "shapes", "hundred", NULL);
    }
    wait(NULL);
    tick_times(1000);
}

static void hundred(void)
{
    tick_times(100);
}

KEPT void perish(int number)
{
    tick_times(7);
    kill(getpid(), number);
    sink++;
}

static void killed(void)
{
    perish(SIGKILL);
}

static void plugins(void)
{
    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen("./plugin.so", RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "plugged"))(round);
        dlclose(plugin);
    }
}

static inline __attribute__((always_inline)) void stir(long number)
{
    sink += number;
    sink ^= descend(1);
}

static void inlined(void)
{
    for (volatile long number = 1; number <= 3; number++)
        stir(number);
}

static void deep(void)
{
    descend(3000);
}

static void many(void)
{
    tick_times(400000);
}

/* Forbids making memory executable, and then loads a library. */
static void hardened(void)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    printf("truth hardened %d\n", prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0);
    plugins();
}

static void *spin(void *unused)
{
    for (;; usleep(200))
        descend(30);
    return unused;
}

/* Ticks as often as each line says, while other threads keep entering descend(). */
static void server(void)
{
    static char code[64];
    pthread_t thread;
    memcpy(code, descend, sizeof code);
    for (int i = 0; i < 2; i++)
        pthread_create(&thread, NULL, spin, NULL);
    setlinebuf(stdout);
    puts("ready");
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        tick_times(atoi(line));
        puts(memcmp(code, (const char *)descend, sizeof code) ? "patched" : "original");
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"tails", tails},     {"tail_by_pointer", tail_by_pointer},
                  {"jumps", jumps},     {"coroutines", coroutines},
                  {"labels", labels},   {"results", results},
                  {"threads", threads}, {"family", family},
                  {"hundred", hundred}, {"killed", killed},
                  {"plugins", plugins}, {"deep", deep},
                  {"many", many},       {"hardened", hardened},
                  {"server", server},   {"inlined", inlined}};
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(argv[1], shapes[i].name) == 0)
            shapes[i].run();
    return 0;
}
