/* OpenMP regions of several shapes. Work is measured in each thread's own CPU time, so the shares
 * do not depend on the machine. Compiles as C and as C++. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile int calls;
static void *volatile kept;

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static APART void work(double ms)
{
    for (double end = cpu_ms() + ms; cpu_ms() < end;)
        for (volatile int i = 0; i < 5000;)
            i = i + 1;
}

/* Only the worker works, so the opener's own samples say nothing of the callers. */
static APART void shared_region(double ms, int bytes)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        work(ms);
        kept = malloc(bytes);
    }
    calls = 1;
}

static APART void *heavy_caller(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++)
        shared_region(15, 1000);
    return NULL;
}

static APART void *light_caller(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++)
        shared_region(5, 10);
    return NULL;
}

static APART void uneven(int slope)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 2; i++) {
        double ms = 10 + slope * (2 * i - 1);
        work(ms);
        calls = 2; /* the end of the loop */
    }
}

/* Its name is like those of the functions in which a runtime waits. */
static APART void inner_syscalls(void)
{
#pragma omp parallel num_threads(2)
    work(25);
    calls = 1;
}

static APART void outer(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        inner_syscalls();
        calls = 1;
    }
    calls = 1;
}

static APART long sum_by_tasks(int depth)
{
    if (depth == 0) {
        work(5);
        return 1;
    }
    long left, right;
#pragma omp task shared(left)
    left = sum_by_tasks(depth - 1);
#pragma omp task shared(right)
    right = sum_by_tasks(depth - 1);
#pragma omp taskwait
    return left + right;
}

static APART void tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    printf("%ld leaves\n", sum_by_tasks(5));
    calls = 1;
}

/* The opener starts to sleep only when the worker is about to wait for it. */
static void sleep_after(const volatile int *stage, int wanted)
{
    struct timespec moment = {0, 1000000}, pause = {0, 200000000};
    while (*stage < wanted)
        nanosleep(&moment, NULL);
    nanosleep(&pause, NULL);
}

/* LLVM's runtime spins at a lock and never sleeps. On a busy machine it gets little CPU time, so
 * the lock is held until that is enough to be sampled. */
static void let_spin(clockid_t worker)
{
#ifdef KMP_VERSION_MAJOR
    struct timespec moment = {0, 10000000}, now;
    double end_ms = 0;
    for (int i = 0; i < 6000 && clock_gettime(worker, &now) == 0; i++) {
        double ms = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
        end_ms = end_ms ? end_ms : ms + 20;
        if (ms >= end_ms)
            break;
        nanosleep(&moment, NULL);
    }
#else
    (void)worker;
#endif
}

static APART void waits(void)
{
    volatile int stage = 0, is_held = 0;
    clockid_t worker = 0;
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            sleep_after(&stage, 1);
        else
            stage = 1;
#pragma omp barrier
        if (omp_get_thread_num() == 1) {
            while (!is_held)
                continue;
            pthread_getcpuclockid(pthread_self(), &worker);
            stage = 2;
        }
#pragma omp critical
        if (omp_get_thread_num() == 0) {
            is_held = 1;
            sleep_after(&stage, 2);
            let_spin(worker);
        }
        calls = 1;
    }
    sleep_after(&stage, 0);
#pragma omp parallel num_threads(2)
    calls = 1;
    calls = 1;
}

/* Every way of opening a region must pass its arguments on. */
static APART void results(int count)
{
    long a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, sum = 0, task_sum = 0;
    static long cells[100];
#pragma omp parallel for schedule(dynamic, 7)
    for (int i = 3; i < 100; i += 2)
        cells[i] += i;
#pragma omp parallel for schedule(guided, 3)
    for (int i = 99; i > 5; i -= 3)
        cells[i] += 2 * i;
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 50; i++)
        cells[i] += 1;
#pragma omp parallel sections
    {
#pragma omp section
        cells[0] += 1000;
#pragma omp section
        cells[1] += 2000;
    }
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += cells[i] * i + a + b * c + d * e + f * g + h;
#pragma omp parallel reduction(task, + : task_sum) num_threads(2)
    {
#pragma omp task in_reduction(+ : task_sum)
        task_sum += 21;
    }
    printf("%ld %ld\n", sum, task_sum);
}

static APART void teams(void)
{
    long sum = 0;
#pragma omp teams num_teams(2) reduction(+ : sum)
#pragma omp parallel reduction(+ : sum) num_threads(1)
    sum += 5 + omp_get_team_num();
    printf("%ld\n", sum);
}

static APART void concurrent(void)
{
    pthread_t other;
    pthread_create(&other, NULL, light_caller, (void *)20);
    heavy_caller((void *)20);
    pthread_join(other, NULL);
}

#ifdef __cplusplus
extern "C"
#endif
    void
    run(const char *shape)
{
    for (int i = atoi(getenv("ROUNDS") ?: "20"); i > 0; i--) {
        if (!strcmp(shape, "callers")) {
            heavy_caller((void *)1);
            light_caller((void *)1);
        } else if (!strcmp(shape, "uneven") || !strcmp(shape, "even")) {
            uneven(shape[0] == 'u' ? 8 : 0);
        }
    }
    if (!strcmp(shape, "concurrent"))
        concurrent();
    else if (!strcmp(shape, "nested"))
        outer();
    else if (!strcmp(shape, "tasks"))
        tasks();
    else if (!strcmp(shape, "waits"))
        waits();
    else if (!strcmp(shape, "results"))
        results(100);
    else if (!strcmp(shape, "teams"))
        teams();
    calls = 1;
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        run(arguments[i]);
    return 0;
}
